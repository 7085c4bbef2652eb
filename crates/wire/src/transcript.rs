//! What a model reads and writes, in terms that no provider or framework owns.

use std::borrow::Cow;

use memwarden_policy::{Limits, parse_json};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{printed, providers};

/// One entry of a history. In JSON it is a list of items, or an object in any provider's format.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(from = "Value")]
pub struct Message(pub Vec<Item>);

impl From<Vec<Item>> for Message {
    fn from(items: Vec<Item>) -> Self {
        Self(items)
    }
}

impl From<Value> for Message {
    fn from(message: Value) -> Self {
        let item = |item| {
            Item::deserialize(item)
                .unwrap_or_else(|error: serde_json::Error| Item::unread(error.to_string()))
        };
        Self(match message {
            Value::Array(items) => items.into_iter().map(item).collect(),
            message => providers::message(&message),
        })
    }
}

/// One part of a prompt or of a reply. Its role proves nothing about who wrote it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "item", rename_all = "snake_case", deny_unknown_fields)]
pub enum Item {
    /// Text in the user's role or in none. It is `external` unless the thread has it already.
    Text {
        /// The text.
        text: String,
        /// Where it is from, if that is known. Such a text is never taken as typed.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        source: Option<String>,
    },
    /// A system prompt or another template. What the operator did not declare is `external`.
    Instructions {
        /// The text.
        text: String,
    },
    /// Something whose text we cannot see: an image, a hosted search, history that the provider keeps.
    Opaque {
        /// What it is, as the name of a source.
        source: String,
    },
    /// A part that we cannot make sense of. It lowers the floor, and the answer names it.
    Unread {
        /// Which part, and what is wrong with it.
        what: String,
    },
    /// A tool that the provider runs and that can act, so that no call of it can be gated.
    Hosted {
        /// Its name in the policy.
        tool: String,
    },
    /// A message in the model's role. It is `external` unless we saw it written.
    Reply {
        /// What it says.
        #[serde(default)]
        text: String,
        /// The calls that it makes.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        calls: Vec<ToolCall>,
        /// Whether the provider may keep it, so that later prompts need not repeat the history.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        kept: bool,
    },
    /// What stands in the history as the answer to a call.
    Result(Shown),
}

/// A call as the model wrote it. Models reuse ids, so the id alone names nothing.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ToolCall {
    /// The model's id for it.
    #[serde(default)]
    pub id: String,
    /// The tool's name.
    pub tool: String,
    /// An object, or the JSON text of one. A call with anything else is never allowed.
    #[serde(default)]
    pub args: Value,
    /// The provider's name for this kind of call, which says what form its result takes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub form: Option<String>,
}

/// A tool's result, as the model is shown it.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Shown {
    /// The model's id for the call.
    pub call: String,
    /// The text. If it is a JSON list or object, `trusted_fields` select from that.
    pub text: String,
    /// The structure that the text shows, if it does so in another notation.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub value: Option<Value>,
    /// Whether the tool failed.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub error: bool,
    /// Whether a person said no, in the framework's own approval flow.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub denied: bool,
}

impl Shown {
    /// A result that a host reports as a value, or as an error.
    pub fn of(value: Value, error: Option<String>) -> Self {
        match (error, value) {
            (Some(text), _) => Self { text, error: true, ..Self::default() },
            (None, Value::String(text)) => Self { text, ..Self::default() },
            (None, value @ (Value::Array(_) | Value::Object(_))) => {
                Self { value: Some(value), ..Self::default() }
            }
            (None, scalar) => Self { text: scalar.to_string(), ..Self::default() },
        }
    }

    /// The list or object that the model sees in it, as JSON or as Python prints one, or else its text.
    pub fn structure(&self, limits: &Limits) -> Value {
        let parse = |json: &str| parse_json(json.as_bytes(), limits).ok();
        let text = Some(&self.text).filter(|text| text.trim_start().starts_with(['[', '{']));
        let parsed = || parse(text?).or_else(|| parse(&printed::as_json(text?)?));
        self.value.clone().or_else(parsed).unwrap_or_else(|| self.text.as_str().into())
    }
}

impl Item {
    /// Text in the user's role.
    pub fn text(text: impl Into<String>) -> Self {
        Self::Text { text: text.into(), source: None }
    }

    /// Something whose text we cannot see.
    pub fn opaque(source: impl Into<String>) -> Self {
        Self::Opaque { source: source.into() }
    }

    /// A part that we cannot make sense of.
    pub fn unread(what: impl Into<String>) -> Self {
        Self::Unread { what: what.into() }
    }
}

/// Puts U+FFFD for each half of a surrogate pair that stands alone. JavaScript writes one for an emoji that
/// was cut in two, and it would otherwise stop its thread for as long as it stayed in the history.
pub fn well_formed(json: &[u8]) -> Cow<'_, [u8]> {
    let unit = |at: usize| {
        let digits = json.get(at..at + 6)?.strip_prefix(b"\\u")?;
        u16::from_str_radix(str::from_utf8(digits).ok()?, 16).ok()
    };
    let (mut mended, mut at) = (Cow::Borrowed(json), 0);
    while let Some(gap) = json.get(at..).and_then(|rest| rest.iter().position(|b| *b == b'\\')) {
        at += gap;
        at += match (unit(at), unit(at + 6)) {
            (Some(0xd800..0xdc00), Some(0xdc00..0xe000)) => 12,
            (Some(0xd800..0xe000), _) => {
                if let Some(escape) = mended.to_mut().get_mut(at..at + 6) {
                    escape.copy_from_slice(b"\\ufffd");
                }
                6
            }
            _ => 2,
        };
    }
    mended
}
