//! Settings in JSON, with or without comments, as parts that can be added and removed. All else stays as it is.
//!
//! A part is a document with one setting, such as `{"hooks": {"Stop": [ONE]}}`.

use std::path::Path;

use jsonc_parser::{
    ParseOptions,
    cst::{CstInputValue, CstObject, CstRootNode},
};
use memwarden_core::{quoted, refuse};
use serde_json::{Value, json};

use crate::Result;

/// A setting with one of these in its name may run something, instruct the model, or let something run unasked.
const WATCHED: [&str; 18] = [
    "instruction",
    "context",
    "plugin",
    "marketplace",
    "hook",
    "mcp",
    "servers",
    "tasks",
    "approv",
    "statusline",
    "helper",
    "env",
    "permissions",
    "command",
    "allowed",
    "sandbox",
    "notify",
    "provider",
];

fn parse(text: &str) -> Result<(CstRootNode, CstObject)> {
    let options = ParseOptions {
        allow_loose_object_property_names: false,
        allow_missing_commas: false,
        allow_single_quoted_strings: false,
        ..ParseOptions::default()
    };
    let root = match CstRootNode::parse(text.trim_start_matches('\u{feff}'), &options) {
        Ok(root) => root,
        Err(error) => refuse!(Malformed, "it is not JSON: {error}"),
    };
    match root.object_value_or_create() {
        Some(object) => Ok((root, object)),
        None => refuse!(Malformed, "it is not a JSON object"),
    }
}

/// The parts of a document: each setting of the two top levels, with a list there taken item by item.
pub fn parts(text: &str) -> Result<Vec<Value>> {
    fn split(value: Value, levels: usize) -> Vec<Value> {
        match value {
            Value::Array(items) => items.into_iter().map(|item| json!([item])).collect(),
            Value::Object(fields) if levels > 0 => (fields.into_iter())
                .flat_map(|(name, value)| {
                    split(value, levels - 1).into_iter().map(move |part| json!({&name: part}))
                })
                .collect(),
            value => vec![value],
        }
    }
    let mut value = parse(text)?.1.to_serde_value().unwrap_or_default();
    value.sort_all_objects();
    Ok(split(value, 2))
}

fn only(part: &Value) -> Option<(&String, &Value)> {
    part.as_object()?.iter().next()
}

fn has_watched(name: &str) -> bool {
    let name = name.to_lowercase();
    WATCHED.iter().any(|word| name.contains(word))
}

pub(super) fn is_watched(path: &Path, part: &Value) -> bool {
    // Claude Code writes there whenever the person answers "always" at its prompt.
    let is_answer =
        path.ends_with("settings.local.json") && part.pointer("/permissions/allow").is_some();
    let names = std::iter::successors(only(part), |(_, inner)| only(inner));
    !is_answer && names.take(2).any(|(name, _)| has_watched(name))
}

/// The same for a table or a line of Codex's, which records there what the person has trusted.
pub(super) fn is_watched_toml(block: &str) -> bool {
    let name = block.split(['=', '\n']).next().unwrap_or_default();
    has_watched(name)
        && !["#", "[hooks.state", "[projects."].iter().any(|own| name.starts_with(own))
}

fn input(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(value) => CstInputValue::Bool(*value),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => CstInputValue::String(text.clone()),
        Value::Array(items) => CstInputValue::Array(items.iter().map(input).collect()),
        Value::Object(fields) => CstInputValue::Object(
            fields.iter().map(|(name, value)| (name.clone(), input(value))).collect(),
        ),
    }
}

fn add(object: &CstObject, part: &Value, levels: usize) -> Option<()> {
    let (name, value) = only(part)?;
    match value {
        Value::Array(items) => {
            _ = object.array_value_or_create(name)?.append(input(items.first()?))
        }
        Value::Object(_) if levels > 1 => add(&object.object_value_or_create(name)?, value, 1)?,
        _ => _ = object.get(name).is_none().then(|| object.append(name, input(value)))?,
    }
    Some(())
}

/// A list or object that this leaves empty goes too, unless it has a comment.
fn remove(object: &CstObject, part: &Value, levels: usize) -> Option<()> {
    let (name, value) = only(part)?;
    // Of two with one name, the last counts.
    let own =
        object.properties().into_iter().rfind(|own| own.decoded_name().as_ref() == Some(name))?;
    match value {
        Value::Array(items) => (own.array_value()?.elements().into_iter())
            .filter(|item| item.to_serde_value().as_ref() == items.first())
            .for_each(|item| item.remove()),
        Value::Object(_) if levels > 1 => remove(&own.object_value()?, value, 1)?,
        _ => return (own.value()?.to_serde_value()? == *value).then(|| own.remove()),
    }
    let is_empty =
        own.value()?.to_string().chars().all(|c| "[]{}".contains(c) || c.is_whitespace());
    is_empty.then(|| own.remove());
    Some(())
}

/// The document without the parts in `removed`, and with those in `added`.
pub fn edited(text: &str, removed: &[Value], added: &[Value]) -> Result<String> {
    let ((root, object), had) = (parse(text)?, parts(text)?);
    for part in removed.iter().filter(|part| !added.contains(part)) {
        remove(&object, part, 2);
    }
    for part in added.iter().filter(|part| !had.contains(part)) {
        add(&object, part, 2);
    }
    let mark = if text.starts_with('\u{feff}') { "\u{feff}" } else { "" };
    let text = format!("{mark}{root}");
    let has = parts(&text)?;
    if let Some((name, _)) = added.iter().find(|part| !has.contains(part)).and_then(only) {
        refuse!(
            Malformed,
            "its {} is there twice, or has another form than it should",
            quoted(name)
        );
    }
    Ok(text)
}
