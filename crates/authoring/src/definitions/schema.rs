//! The arguments that a JSON Schema describes.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use percent_encoding::percent_decode_str;
use serde_json::Value;

/// One argument of a tool. For a list, it describes the items.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Parameter {
    pub name: String,
    pub description: String,
    pub types: BTreeSet<String>,
    pub format: String,
    /// The values that it is limited to, if it is.
    pub choices: Vec<Value>,
    pub default: Option<Value>,
    pub is_required: bool,
    /// The keys of the objects inside it.
    pub keys: BTreeSet<String>,
}

impl Parameter {
    pub fn may_be(&self, kind: &str) -> bool {
        self.types.contains(kind) || self.types.is_empty()
    }
}

pub(super) fn text<'v>(value: &'v Value, key: &str) -> &'v str {
    value.get(key).and_then(Value::as_str).unwrap_or_default()
}

pub(super) fn list<'v>(value: &'v Value, key: &str) -> &'v [Value] {
    value.get(key).and_then(Value::as_array).map_or(&[], Vec::as_slice)
}

/// Reads the schemas of one tool.
pub(super) struct Schemas<'d> {
    root: &'d Value,
    /// Whether a reference could not be followed, or any key is allowed.
    pub is_incomplete: bool,
}

/// The most schemas that are read for one argument. In a large API everything refers to everything.
const VISITS: usize = 500;

impl<'d> Schemas<'d> {
    pub fn new(root: &'d Value) -> Self {
        Self { root, is_incomplete: false }
    }

    /// What a `$ref` in this document points to.
    pub fn target(&mut self, value: &'d Value) -> Option<&'d Value> {
        let pointer = value.get("$ref")?.as_str()?.strip_prefix('#');
        let decoded = |pointer| percent_decode_str(pointer).decode_utf8_lossy();
        let target = pointer.and_then(|pointer| self.root.pointer(&decoded(pointer)));
        self.is_incomplete |= target.is_none();
        target
    }

    /// The end of a chain of references.
    pub fn resolve(&mut self, value: &'d Value) -> &'d Value {
        let chain = std::iter::successors(Some(value), |value| self.target(value));
        chain.take(VISITS).last().unwrap_or(value)
    }

    /// A schema and those that it is made of, with those of a list's items if `items`.
    fn parts(
        &mut self,
        schema: &'d Value,
        items: bool,
        seen: &mut HashSet<*const Value>,
    ) -> Vec<&'d Value> {
        let (mut parts, mut waiting) = (Vec::new(), vec![schema]);
        while let Some(part) = waiting.pop().filter(|_| seen.len() < VISITS) {
            if seen.insert(part) {
                parts.push(part);
                waiting.extend(self.target(part));
                waiting.extend(["allOf", "anyOf", "oneOf"].iter().flat_map(|key| list(part, key)));
                waiting.extend(part.get("items").filter(|_| items));
            }
        }
        parts
    }

    /// Each property of an object.
    pub fn properties(&mut self, schema: &'d Value) -> Vec<Parameter> {
        let mut all = BTreeMap::new();
        let required: HashSet<_> =
            list(self.resolve(schema), "required").iter().filter_map(Value::as_str).collect();
        for part in self.parts(schema, false, &mut HashSet::new()) {
            self.is_incomplete |=
                part.get("additionalProperties").is_some_and(|more| more != false);
            for (name, schema) in
                part.get("properties").and_then(Value::as_object).into_iter().flatten()
            {
                all.entry(name).or_insert(schema);
            }
        }
        let parameter = |(name, schema): (&String, _)| Parameter {
            is_required: required.contains(name.as_str()),
            ..self.parameter(name, schema)
        };
        all.into_iter().map(parameter).collect()
    }

    /// The objects that are a result, or are in a list at its top: the JSONPath of each, and its fields.
    pub fn objects(&mut self, result: &'d Value) -> Vec<(String, BTreeSet<String>)> {
        let properties = self.properties(result);
        if properties.is_empty() {
            return vec![("$[*]".into(), self.parameter("", result).keys)];
        }
        let own = ("$".into(), properties.iter().map(|one| one.name.clone()).collect());
        let is_plain = |c: char| c.is_ascii_alphabetic() || c == '_';
        let lists = properties
            .into_iter()
            .filter(|one| !one.name.is_empty() && one.name.chars().all(is_plain));
        std::iter::once(own)
            .chain(lists.map(|one| (format!("$.{}[*]", one.name), one.keys)))
            .collect()
    }

    pub fn parameter(&mut self, name: &str, schema: &'d Value) -> Parameter {
        let mut seen = HashSet::new();
        let mut parts = self.parts(schema, true, &mut seen);
        let first = |key| parts.iter().map(|part| text(part, key)).find(|text| !text.is_empty());
        let mut parameter = Parameter {
            name: name.into(),
            description: first("description").unwrap_or_default().into(),
            format: first("format").unwrap_or_default().into(),
            default: parts.iter().find_map(|part| part.get("default")).cloned(),
            ..Parameter::default()
        };
        for part in &parts {
            let types = list(part, "type").iter().chain(part.get("type")).filter_map(Value::as_str);
            parameter
                .types
                .extend(types.filter(|kind| !["null", "array"].contains(kind)).map(Into::into));
            parameter.choices.extend(list(part, "enum").iter().chain(part.get("const")).cloned());
        }
        while let Some(part) = parts.pop() {
            for (key, inner) in
                part.get("properties").and_then(Value::as_object).into_iter().flatten()
            {
                parameter.keys.insert(key.clone());
                parts.extend(self.parts(inner, true, &mut seen));
            }
        }
        parameter
    }
}
