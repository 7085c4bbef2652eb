//! What a model reads and writes, in terms that no provider or framework owns.

use serde::{Deserialize, Serialize};
use serde_json::Value;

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
