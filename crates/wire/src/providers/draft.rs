//! What every format's reader works with: a typed JSON object, and the items of a message so far.

use std::collections::HashMap;

use memwarden_core::{Fields, quoted};
use serde_json::Value;

use crate::transcript::{Item, Shown, ToolCall};

pub(super) const WEB_SEARCH: &str = "prompt:web-search";

/// A message, an item or a part of one.
pub(super) struct Part<'j> {
    /// Its `type` in lower case, or nothing.
    pub kind: String,
    pub fields: &'j Fields,
}

impl<'j> Part<'j> {
    pub fn of(value: &'j Value) -> Option<Self> {
        let fields = value.as_object()?;
        let kind = fields.get("type").and_then(Value::as_str).unwrap_or_default();
        Some(Self { kind: kind.to_ascii_lowercase(), fields })
    }

    pub fn get(&self, key: &str) -> &'j Value {
        self.fields.get(key).unwrap_or(&Value::Null)
    }

    /// The first of these that is not null.
    pub fn any(&self, keys: &[&str]) -> &'j Value {
        keys.iter().map(|key| self.get(key)).find(|value| !value.is_null()).unwrap_or(&Value::Null)
    }

    pub fn text(&self, key: &str) -> Option<&'j str> {
        self.get(key).as_str()
    }

    /// An id. Some servers use numbers.
    pub fn id(&self, keys: &[&str]) -> String {
        shown(self.any(keys))
    }

    /// Its `name`, after the namespace that `key` gives.
    pub fn name_in(&self, key: &str) -> Option<String> {
        let name = self.text("name")?;
        Some(match self.text(key).filter(|space| !space.is_empty() && *space != name) {
            Some(space) => format!("{space}.{name}"),
            None => name.into(),
        })
    }

    /// Whether, as a result, it says that the tool failed.
    pub fn failed(&self) -> bool {
        self.any(&["is_error", "isError"]) == true
            || matches!(self.text("status"), Some("failed" | "error"))
    }

    pub fn unknown(&self) -> Item {
        Item::unread(match &*self.kind {
            "" => "a part with no `type`".into(),
            kind => format!("a part of type {}", quoted(kind)),
        })
    }
}

/// Whether a field says anything. SDKs write absent ones as null, or as empty.
pub(super) fn is_set(value: &Value) -> bool {
    match value {
        Value::Null => false,
        Value::Bool(set) => *set,
        Value::Number(number) => number.as_u64() != Some(0),
        Value::String(text) => !text.is_empty(),
        Value::Array(items) => !items.is_empty(),
        Value::Object(fields) => fields.values().any(is_set),
    }
}

/// A value as a model is shown it.
pub(super) fn shown(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}

/// The entries of what should be a list. Anything else is its one entry, so that it is not passed over.
pub(super) fn entries(value: &Value) -> &[Value] {
    match value {
        Value::Null => &[],
        Value::Array(entries) => entries,
        one => std::slice::from_ref(one),
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    System,
    User,
    Assistant,
    Tool,
}

/// The items of one message. A reply stays open until a result or the end, so what was fetched precedes it.
pub(super) struct Draft {
    pub role: Role,
    pub kept: bool,
    /// Whether the message is from a log.
    pub is_recorded: bool,
    /// Whether the message marks its steps. If not, each call may have read the result before it.
    pub has_steps: bool,
    items: Vec<Item>,
    texts: Vec<String>,
    calls: Vec<ToolCall>,
    /// The calls that are listed beside the content, by id. LangChain repeats them in it.
    listed: HashMap<String, ToolCall>,
    /// The results of the open reply's calls.
    results: Vec<Item>,
    replied: bool,
}

impl Draft {
    pub fn new(role: Role) -> Self {
        let (items, texts, calls, listed, results) = Default::default();
        let (kept, is_recorded, has_steps, replied) = Default::default();
        Self { role, kept, is_recorded, has_steps, items, texts, calls, listed, results, replied }
    }

    pub fn is_empty(&self) -> bool {
        self.items.is_empty() && self.texts.is_empty() && self.calls.is_empty()
    }

    pub fn push(&mut self, item: Item) {
        if !matches!(item, Item::Opaque { .. }) || self.items.last() != Some(&item) {
            self.items.push(item);
        }
    }

    pub fn opaque(&mut self, source: impl Into<String>) {
        self.push(Item::opaque(source));
    }

    pub fn unread(&mut self, what: impl Into<String>) {
        self.push(Item::unread(what));
    }

    /// Text that the message's author did not write.
    pub fn quote(&mut self, source: &str, text: &str) {
        if text.is_empty() {
            return self.opaque(source);
        }
        self.push(Item::Text { text: text.into(), source: Some(source.into()) });
    }

    /// A tool that the provider ran. The model read its description and its result.
    pub fn hosted(&mut self, tool: impl Into<String>) {
        self.push(Item::Hosted { tool: tool.into() });
        self.opaque("prompt:hosted-tool");
    }

    /// Text in the message's own role.
    pub fn say(&mut self, text: &str) {
        match self.role {
            Role::System => self.push(Item::Instructions { text: text.into() }),
            Role::User => self.push(Item::text(text)),
            Role::Assistant => self.texts.push(text.into()),
            Role::Tool => self.quote("unmatched-result", text),
        }
    }

    pub fn call(&mut self, form: &str, id: String, tool: Option<&str>, args: Value) {
        let Some(tool) = tool.filter(|tool| !tool.is_empty()) else {
            return self.unread("a tool call with no name");
        };
        if self.role != Role::Assistant {
            return self.unread(format!("a call of {} outside a reply", quoted(tool)));
        }
        let is_repeat = self.listed.remove(&id).is_some_and(|listed| {
            listed.tool == tool && (!is_set(&args) || parsed(&args) == parsed(&listed.args))
        });
        if !is_repeat {
            self.calls.push(ToolCall { id, tool: tool.into(), args, form: Some(form.into()) });
        }
    }

    /// Notes that the content may repeat the calls so far.
    pub fn listed(&mut self) {
        let named = self.calls.iter().filter(|call| !call.id.is_empty());
        self.listed = named.map(|call| (call.id.clone(), call.clone())).collect();
    }

    /// A result, and what is attached to it.
    pub fn result(&mut self, result: Shown, attached: Vec<Item>) {
        self.results.push(Item::Result(result));
        self.results.extend(attached);
        if !self.has_steps {
            self.end_step();
        }
    }

    pub fn end_step(&mut self) {
        if !self.texts.is_empty() || !self.calls.is_empty() {
            self.reply();
        }
        self.items.append(&mut self.results);
    }

    fn reply(&mut self) {
        let text = std::mem::take(&mut self.texts).join("\n");
        let calls = std::mem::take(&mut self.calls);
        self.items.push(Item::Reply { text, calls, kept: self.kept });
        self.replied = true;
    }

    pub fn finish(mut self) -> Vec<Item> {
        self.end_step();
        if self.role == Role::Assistant && !self.replied {
            self.reply();
        }
        self.items
    }

    /// The items of something that is no reply unless it makes a call.
    pub fn finish_item(mut self) -> Vec<Item> {
        self.end_step();
        self.items
    }
}

fn parsed(args: &Value) -> Value {
    args.as_str().and_then(|json| serde_json::from_str(json).ok()).unwrap_or_else(|| args.clone())
}
