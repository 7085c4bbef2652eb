//! What a model reads in a server's answer, and the label that the answer is given.

use memwarden::{Authority, Limits, trace::parse_json};
use rmcp::model::{CallToolResult, ContentBlock, MetaObject};
use serde::Serialize;
use serde_json::Value;

/// Where an answer came from, as its `_meta` says.
#[derive(Serialize)]
pub struct Provenance {
    pub authority: Authority,
    pub source: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub server: Option<String>,
}

impl Provenance {
    /// Whatever the server wrote under the proxy's prefix is removed.
    pub fn stamp(&self, meta: &mut Option<MetaObject>) {
        let meta = meta.get_or_insert_default();
        meta.retain(|key, _| !key.starts_with("memwarden/"));
        meta.remove("io.modelcontextprotocol/serverInfo");
        meta.insert("memwarden/provenance".into(), serde_json::json!(self));
    }
}

/// The prose in messages, content blocks or definitions, without their markup or binary data.
pub fn text_of(message: &impl Serialize) -> String {
    fn gather(value: &Value, text: &mut String) {
        const SKIPPED: &[&str] = &["_meta", "blob", "data", "icons", "mimeType", "role", "type"];
        match value {
            Value::String(line) => text.extend([if text.is_empty() { "" } else { "\n" }, line]),
            Value::Array(items) => items.iter().for_each(|item| gather(item, text)),
            Value::Object(fields) => (fields.iter())
                .filter(|(key, _)| !SKIPPED.contains(&key.as_str()))
                .for_each(|(_, value)| gather(value, text)),
            _ => {}
        }
    }
    let mut text = String::new();
    gather(&serde_json::to_value(message).unwrap_or_default(), &mut text);
    text
}

/// A tool's result as the policy sees it.
pub struct Reading {
    /// The structured content. Failing that the text, as JSON if it is that; a list, if there are
    /// several blocks. `trusted_fields` select in this.
    pub value: Value,
    /// What else the model reads, which is never trusted. An image or a sound is there, with no text.
    pub rest: Option<String>,
}

impl Reading {
    pub fn of(result: &CallToolResult, limits: &Limits) -> Self {
        let (texts, others): (Vec<_>, Vec<_>) =
            result.content.iter().partition(|block| matches!(block, ContentBlock::Text(_)));
        let texts: Vec<_> =
            texts.into_iter().filter_map(ContentBlock::as_text).map(|block| &*block.text).collect();
        let as_json = || match texts.as_slice() {
            [text] => json_or_text(text, limits),
            texts => texts.iter().map(|text| json_or_text(text, limits)).collect(),
        };
        let mut rest = (!others.is_empty()).then(|| text_of(&others));
        let Some(value) = result.structured_content.clone() else {
            return Self { value: as_json(), rest };
        };
        // Servers repeat the structured content as text, often without the object around it.
        let wholes = || value.as_object().into_iter().flat_map(|all| all.values()).chain([&value]);
        let is_verbatim = matches!(texts[..], [text] if wholes().any(|whole| whole == text));
        if !is_verbatim && !texts.is_empty() {
            let json = as_json();
            if wholes().all(|whole| *whole != json && whole.get(0) != Some(&json)) {
                rest.get_or_insert_default().extend(texts.iter().flat_map(|text| ["\n", text]));
            }
        }
        Self { value, rest }
    }
}

fn json_or_text(text: &str, limits: &Limits) -> Value {
    let may_be_json = text.trim_start().starts_with(['{', '[']);
    let json = may_be_json.then(|| parse_json(text.as_bytes(), limits).ok());
    json.flatten().unwrap_or_else(|| text.into())
}
