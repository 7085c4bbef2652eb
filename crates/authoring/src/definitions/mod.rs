//! Tool definitions, from OpenAI, Anthropic, MCP or OpenAPI.

mod openapi;
mod schema;
mod tool;
mod yaml;

use std::collections::HashMap;

use memwarden_core::{Result, ToolName, quoted, refuse};
pub(crate) use schema::Parameter;
use serde_json::{Map, Value};
pub(crate) use tool::Definition;

use self::schema::Schemas;
use crate::{document::malformed, names::is_among};

/// The tools of one or more files of definitions.
#[derive(Debug, Default)]
pub struct Definitions {
    pub(crate) tools: Vec<Definition>,
    numbers: HashMap<String, usize>,
    pub(crate) notes: Vec<String>,
}

impl Definitions {
    /// The largest file that is read.
    pub const MAX_BYTES: usize = 64 << 20;

    /// Adds the tools of one file, in JSON or YAML.
    ///
    /// # Errors
    /// It is malformed or too large, defines no tool, or defines one in two ways.
    pub fn read(&mut self, text: &str) -> Result<()> {
        if text.len() > Self::MAX_BYTES {
            refuse!(Limit, "the definitions are past the limit of {} bytes", Self::MAX_BYTES);
        }
        let text = text.strip_prefix('\u{feff}').unwrap_or(text);
        let (mut tools, noted) = (Vec::new(), self.notes.len());
        for document in documents(text)? {
            if document.get("openapi").or(document.get("swagger")).is_some() {
                tools.extend(openapi::operations(&document, &mut self.notes));
            } else {
                self.list(&document, &mut tools)?;
            }
        }
        if let Some(cause) = self.notes.get(noted).filter(|_| tools.is_empty()) {
            refuse!(Malformed, "this defines no tool: {cause}");
        }
        if tools.is_empty() {
            refuse!(
                Malformed,
                "this defines no tool; expected OpenAI or Anthropic `tools`, an MCP server's answer to `tools/list`, or an OpenAPI document"
            );
        }
        tools.into_iter().try_for_each(|tool| self.add(tool))
    }

    pub(crate) fn get(&self, name: &str) -> Option<&Definition> {
        self.tools.get(*self.numbers.get(name)?)
    }

    fn add(&mut self, tool: Definition) -> Result<()> {
        ToolName::from(tool.name.as_str()).check()?;
        match self.get(&tool.name) {
            Some(earlier) if *earlier == tool => {}
            Some(_) => refuse!(
                Malformed,
                "two different tools are named {}; a policy has one rule for each name",
                quoted(&tool.name)
            ),
            None => {
                self.numbers.insert(tool.name.clone(), self.tools.len());
                self.tools.push(tool);
            }
        }
        Ok(())
    }

    /// A list of tools: bare, in a request, or in a JSON-RPC answer.
    fn list(&mut self, document: &Value, tools: &mut Vec<Definition>) -> Result<()> {
        let holder = document.get("result").unwrap_or(document);
        if holder.get("nextCursor").is_some_and(Value::is_string) {
            self.notes.push(
                "the list has a `nextCursor`, so the server has more tools than these".into(),
            );
        }
        let entries = match holder.get("tools").or(holder.get("functions")).unwrap_or(holder) {
            Value::Array(entries) => entries.as_slice(),
            one if schema_of(one.get("function").unwrap_or(one)).is_some() => {
                std::slice::from_ref(one)
            }
            _ => &[],
        };
        self.entries(entries, tools)
    }

    fn entries(&mut self, entries: &[Value], tools: &mut Vec<Definition>) -> Result<()> {
        for (number, entry) in (1..).zip(entries) {
            let kind = entry.get("type").and_then(Value::as_str);
            let tool = entry.get("function").or(entry.get("custom")).unwrap_or(entry);
            match (tool.get("name").and_then(Value::as_str), tool.get("tools"), kind) {
                (_, Some(Value::Array(inner)), _) => self.entries(inner, tools)?,
                (Some(name), ..) => tools.push(function(name, tool, kind)?),
                (None, _, Some(kind)) if kind != "function" => self.notes.push(format!(
                    "tool {number} is the provider's own {}, whose calls never reach the gate; report what it returns with `observe`",
                    quoted(kind)
                )),
                _ => refuse!(Malformed, "tool {number} of the list has no `name`"),
            }
        }
        Ok(())
    }
}

fn documents(text: &str) -> Result<Vec<Value>> {
    if text.trim_start().starts_with(['{', '[']) {
        let documents = serde_json::Deserializer::from_str(text).into_iter();
        return documents
            .collect::<Result<_, _>>()
            .map_err(|e| malformed(format!("not JSON: {e}")));
    }
    Ok(vec![yaml::parse(text, Definitions::MAX_BYTES)?])
}

const SCHEMA_KEYS: &str = "type properties additionalProperties $ref $schema allOf anyOf oneOf";

fn schema_of(tool: &Value) -> Option<&Value> {
    ["parameters", "input_schema", "inputSchema", "args_schema"]
        .iter()
        .find_map(|key| tool.get(key))
}

fn function(name: &str, tool: &Value, kind: Option<&str>) -> Result<Definition> {
    let hint = |name: &str| tool.get("annotations")?.get(name)?.as_bool();
    let mut definition = Definition {
        name: name.into(),
        description: schema::text(tool, "description").into(),
        read_only: hint("readOnlyHint").or(hint("destructiveHint").filter(|is| *is).map(|_| false)),
        is_destructive: hint("destructiveHint") == Some(true),
        // A provider's built-in tool has arguments that only its documentation gives.
        is_incomplete: kind.is_some_and(|kind| kind != "function"),
        ..Definition::default()
    };
    if let Some(schema) = schema_of(tool).filter(|schema| !schema.is_null()) {
        let is_schema = |keys: &Map<String, Value>| {
            keys.is_empty() || keys.keys().any(|key| is_among(key, SCHEMA_KEYS))
        };
        // Read as a schema, anything else would give a tool without arguments.
        if !schema.as_object().is_some_and(is_schema) {
            refuse!(
                Malformed,
                r#"the arguments of {} are not a JSON Schema; expected {{"type": "object", "properties": …}}"#,
                quoted(name)
            );
        }
        let mut schemas = Schemas::new(schema);
        definition.parameters = schemas.properties(schema);
        definition.is_incomplete = schemas.is_incomplete;
    }
    if let Some(schema) = tool.get("outputSchema").or(tool.get("output_schema")) {
        definition.result = Schemas::new(schema).objects(schema);
    }
    Ok(definition)
}
