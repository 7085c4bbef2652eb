//! JSON that is parsed only as far as it is needed, and that knows its line.

use std::{collections::HashSet, fmt};

use memwarden_core::{Limits, quoted};
use memwarden_policy::parse_json;
use serde::de::{Deserializer, MapAccess, Visitor};
use serde_json::{Value, value::RawValue};

use super::LogError;

/// One JSON value of a file.
pub(super) struct Source<'j> {
    json: &'j RawValue,
    first_line: usize,
    line_ends: Vec<usize>,
    limits: &'j Limits,
}

impl<'j> Source<'j> {
    pub fn new(json: &'j RawValue, first_line: usize, limits: &'j Limits) -> Self {
        let line_ends = json.get().match_indices('\n').map(|(at, _)| at).collect();
        Self { json, first_line, line_ends, limits }
    }

    pub fn root(&self) -> Node<'_> {
        Node { json: self.json, source: self }
    }

    pub fn last_line(&self) -> usize {
        self.first_line + self.line_ends.len()
    }
}

/// A value inside a [`Source`].
#[derive(Clone, Copy)]
pub(super) struct Node<'j> {
    json: &'j RawValue,
    source: &'j Source<'j>,
}

impl<'j> Node<'j> {
    pub fn raw(self) -> &'j str {
        self.json.get()
    }

    pub fn line(self) -> usize {
        let at = self.raw().as_ptr().addr() - self.source.json.get().as_ptr().addr();
        self.source.first_line + self.source.line_ends.partition_point(|end| *end < at)
    }

    pub fn error(self, cause: impl ToString) -> LogError {
        LogError { line: self.line(), cause: cause.to_string() }
    }

    pub fn value(self) -> Result<Value, LogError> {
        parse_json(self.raw().as_bytes(), self.source.limits).map_err(|error| self.error(error))
    }

    pub fn text(self) -> Option<String> {
        serde_json::from_str(self.raw()).ok()
    }

    pub fn list(self) -> Option<Vec<Self>> {
        let list: Vec<&RawValue> = serde_json::from_str(self.raw()).ok()?;
        Some(list.into_iter().map(|json| Self { json, ..self }).collect())
    }

    pub fn object(self) -> Result<Option<Object<'j>>, LogError> {
        if !self.raw().starts_with('{') {
            return Ok(None);
        }
        let fields = serde_json::Deserializer::from_str(self.raw()).deserialize_map(InOrder);
        let fields = fields.map_err(|error| self.error(format!("not valid JSON: {error}")))?;
        let mut keys = HashSet::new();
        if let Some((key, _)) = fields.iter().find(|(key, _)| !keys.insert(key)) {
            return Err(self.error(format!("duplicate key {}", quoted(key))));
        }
        let set = fields.into_iter().filter(|(_, json)| json.get() != "null");
        Ok(Some(Object {
            node: self,
            fields: set.map(|(key, json)| (key, Self { json, ..self })).collect(),
        }))
    }

    /// Reads the list or object that this string spells, as databases and proxies save a body.
    pub fn unquoted<T>(self, read: impl FnOnce(Node<'_>) -> T) -> Option<T> {
        let text = self.text().filter(|text| text.trim_start().starts_with(['[', '{']))?;
        let json = serde_json::from_str(&text).ok()?;
        let (first_line, limits) = (self.line(), self.source.limits);
        Some(read(Source { json, first_line, line_ends: Vec::new(), limits }.root()))
    }
}

/// An object's fields that are not null, in the file's order.
pub(super) struct Object<'j> {
    pub node: Node<'j>,
    pub fields: Vec<(String, Node<'j>)>,
}

impl<'j> Object<'j> {
    pub fn get(&self, key: &str) -> Option<Node<'j>> {
        self.fields.iter().find(|(name, _)| name == key).map(|(_, node)| *node)
    }

    pub fn any(&self, keys: &[&str]) -> Option<Node<'j>> {
        keys.iter().find_map(|key| self.get(key))
    }

    pub fn text(&self, key: &str) -> Option<String> {
        self.get(key)?.text()
    }

    pub fn child(&self, key: &str) -> Result<Option<Self>, LogError> {
        self.get(key).map_or(Ok(None), Node::object)
    }

    /// Whether one of these is there, and is not false.
    pub fn flags(&self, keys: &[&str]) -> bool {
        keys.iter().filter_map(|key| self.get(key)).any(|node| node.raw() != "false")
    }

    /// Whether it is an entry of a history, by the look of it.
    pub fn is_message(&self) -> bool {
        let bodies = ["content", "parts", "tool_calls", "function_call", "toolInvocations"];
        let has_body = self.any(&bodies).is_some();
        (has_body && self.text("role").is_some()) || self.is_item() || {
            has_body && matches!(self.text("type").as_deref(), Some("human" | "ai" | "tool"))
        }
    }

    /// Whether it is an item of Responses, of which one reply has several.
    pub fn is_item(&self) -> bool {
        let Some(kind) = self.text("type") else { return false };
        let ends = ["_call", "_output", "_approval_request", "_approval_response"];
        let is_call = ends.iter().any(|end| kind.ends_with(end)) && kind != "tool_call";
        is_call
            || matches!(&*kind, "reasoning" | "item_reference" | "mcp_list_tools" | "compaction")
    }
}

struct InOrder;

impl<'de> Visitor<'de> for InOrder {
    type Value = Vec<(String, &'de RawValue)>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        std::iter::from_fn(|| map.next_entry().transpose()).collect()
    }
}
