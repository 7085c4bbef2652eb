//! Each operation of an OpenAPI 3 or Swagger 2 document, as a tool.

use heck::ToSnakeCase;
use memwarden_core::quoted;
use serde_json::Value;

use super::{
    schema::{Parameter, Schemas, list, text},
    tool::Definition,
};

const METHODS: [&str; 8] = ["get", "head", "options", "trace", "post", "put", "patch", "delete"];

pub(super) fn operations(document: &Value, notes: &mut Vec<String>) -> Vec<Definition> {
    let mut tools = Vec::new();
    for (path, item) in document.get("paths").and_then(Value::as_object).into_iter().flatten() {
        let item = Schemas::new(document).resolve(item);
        if item.get("$ref").is_some() {
            notes.push(format!(
                "the operations of {} are not in this document, and are left out; bundle it into one file",
                quoted(path)
            ));
        }
        for (method, operation) in METHODS.into_iter().filter_map(|m| Some((m, item.get(m)?))) {
            let mut schemas = Schemas::new(document);
            let mut parameters = parameters(&mut schemas, item, operation);
            let mut names = std::collections::HashSet::new();
            parameters.retain(|parameter| names.insert(parameter.name.clone()));
            let name = match text(operation, "operationId") {
                "" => format!("{method} {path}").to_snake_case(),
                id => id.into(),
            };
            let about = ["summary", "description"].map(|key| text(operation, key));
            tools.push(Definition {
                name,
                description: about
                    .into_iter()
                    .find(|text| !text.is_empty())
                    .unwrap_or_default()
                    .into(),
                parameters,
                result: Vec::new(),
                method: Some(method.into()),
                read_only: Some(matches!(method, "get" | "head" | "options")),
                is_destructive: method == "delete",
                is_incomplete: schemas.is_incomplete,
            });
        }
    }
    tools
}

/// The operation's parameters, then the path's, with the properties of the body beside them.
fn parameters<'d>(
    schemas: &mut Schemas<'d>,
    item: &'d Value,
    operation: &'d Value,
) -> Vec<Parameter> {
    let mut all = Vec::new();
    for parameter in list(operation, "parameters").iter().chain(list(item, "parameters")) {
        let parameter = schemas.resolve(parameter);
        let (name, schema) =
            (text(parameter, "name"), parameter.get("schema").unwrap_or(parameter));
        if text(parameter, "in") == "body" {
            all.extend(body(schemas, name, schema));
        } else if !name.is_empty() {
            let description = text(parameter, "description").into();
            let is_required = parameter.get("required") == Some(&Value::Bool(true));
            all.push(Parameter { description, is_required, ..schemas.parameter(name, schema) });
        }
    }
    let content =
        operation.get("requestBody").and_then(|body| schemas.resolve(body).get("content"));
    if let Some(content) = content.and_then(Value::as_object)
        && let Some(media) = content.get("application/json").or(content.values().next())
    {
        all.extend(body(schemas, "body", media.get("schema").unwrap_or(media)));
    }
    all
}

fn body<'d>(schemas: &mut Schemas<'d>, name: &str, schema: &'d Value) -> Vec<Parameter> {
    let properties = schemas.properties(schema);
    if properties.is_empty() { vec![schemas.parameter(name, schema)] } else { properties }
}
