//! The values inside JSON.

use std::borrow::Cow;

use serde_json::{Map, Number, Value};

use super::Decimal;

/// A scalar, or the key of an object.
#[derive(Debug, Clone, Copy)]
pub enum Leaf<'a> {
    Key(&'a str),
    Text(&'a str),
    Number(&'a Number),
    Bool(bool),
}

impl<'a> Leaf<'a> {
    pub fn text(self) -> Cow<'a, str> {
        match self {
            Self::Key(text) | Self::Text(text) => text.into(),
            Self::Number(number) => Decimal::of(number).as_str().to_owned().into(),
            Self::Bool(value) => if value { "true" } else { "false" }.into(),
        }
    }
}

/// Visits every key and scalar. A null is no value.
pub fn leaves<'a>(value: &'a Value, visit: &mut impl FnMut(Leaf<'a>)) {
    match value {
        Value::Null => {}
        Value::Bool(value) => visit(Leaf::Bool(*value)),
        Value::Number(number) => visit(Leaf::Number(number)),
        Value::String(text) => visit(Leaf::Text(text)),
        Value::Array(items) => items.iter().for_each(|item| leaves(item, visit)),
        Value::Object(fields) => field_leaves(fields, visit),
    }
}

pub fn field_leaves<'a>(fields: &'a Map<String, Value>, visit: &mut impl FnMut(Leaf<'a>)) {
    for (key, value) in fields {
        visit(Leaf::Key(key));
        leaves(value, visit);
    }
}

/// About how many bytes a value takes as JSON.
pub fn size(value: &Value) -> usize {
    match value {
        Value::String(text) => text.len() + 2,
        Value::Array(items) => items.iter().map(size).sum::<usize>() + 2,
        Value::Object(fields) => fields_size(fields),
        Value::Null | Value::Bool(_) | Value::Number(_) => 4,
    }
}

pub fn fields_size(fields: &Map<String, Value>) -> usize {
    fields.iter().map(|(key, value)| key.len() + 3 + size(value)).sum::<usize>() + 2
}

/// Tells events and arguments apart: equal when keys are the same in any order, and numbers by value.
pub type Digest = [u8; 32];

/// Builds a [`Digest`] from parts that cannot run into each other.
pub struct Digester(Vec<u8>);

impl Digester {
    pub fn new(kind: &str) -> Self {
        let mut digester = Self(Vec::with_capacity(256));
        digester.text(kind);
        digester
    }

    fn part(&mut self, kind: u8, bytes: &[u8]) -> &mut Self {
        let [a, b, c, d, e, ..] = (bytes.len() as u64).to_le_bytes();
        self.0.extend([kind, a, b, c, d, e]);
        self.0.extend_from_slice(bytes);
        self
    }

    pub fn text(&mut self, text: impl AsRef<str>) -> &mut Self {
        self.part(b's', text.as_ref().as_bytes())
    }

    pub fn maybe(&mut self, text: Option<impl AsRef<str>>) -> &mut Self {
        match text {
            Some(text) => self.text(text),
            None => self.part(b'0', &[]),
        }
    }

    pub fn list(&mut self, texts: Option<&[impl AsRef<str>]>) -> &mut Self {
        self.part(if texts.is_some() { b'[' } else { b'0' }, &[]);
        texts.into_iter().flatten().fold(self, |this, text| this.text(text)).part(b']', &[])
    }

    pub fn value(&mut self, value: &Value) -> &mut Self {
        match value {
            Value::Null => self.part(b'0', &[]),
            Value::Bool(value) => self.part(b'b', &[u8::from(*value)]),
            Value::Number(number) => self.part(b'n', Decimal::of(number).as_str().as_bytes()),
            Value::String(text) => self.text(text),
            Value::Array(items) => {
                items.iter().fold(self.part(b'[', &[]), Self::value).part(b']', &[])
            }
            Value::Object(fields) => self.fields(fields),
        }
    }

    pub fn fields(&mut self, fields: &Map<String, Value>) -> &mut Self {
        // Another crate in the program may have made `Map` keep the order of insertion.
        let mut sorted: Vec<_> = fields.iter().collect();
        sorted.sort_unstable_by_key(|(key, _)| *key);
        sorted
            .into_iter()
            .fold(self.part(b'{', &[]), |this, (key, value)| this.text(key).value(value))
            .part(b'}', &[])
    }

    pub fn finish(&self) -> Digest {
        blake3::hash(&self.0).into()
    }
}

/// Whether two values are the same, with numbers by value.
pub fn same(a: &Value, b: &Value) -> bool {
    match (a, b) {
        (Value::String(a), Value::String(b)) => a == b,
        _ => Digester::new("").value(a).finish() == Digester::new("").value(b).finish(),
    }
}
