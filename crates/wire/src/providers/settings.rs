//! What a request lets the model read or do beyond its messages.

use memwarden_core::Fields;
use serde_json::Value;

use super::{
    HELD_BY_PROVIDER,
    draft::{Draft, Part, Role, WEB_SEARCH, entries, is_set},
};
use crate::transcript::Item;

/// Tools whose calls come back to the client, where they are gated.
#[rustfmt::skip]
const CLIENT_RUN: &[&str] = &[
    "function", "custom", "local_shell", "apply_patch", "computer", "computer_use", "computer_use_preview",
    "computer_toolset", "browser_toolset", "bash", "text_editor", "memory", "function_declarations",
    "tool_spec", "cache_point",
];
/// The provider's tools that only read, or run code in a sandbox with no network.
#[rustfmt::skip]
const READ_ONLY: &[&str] = &[
    "web_search", "web_search_preview", "web_fetch", "file_search", "image_generation", "code_interpreter",
    "code_execution", "bash_code_execution", "text_editor_code_execution", "programmatic_tool_calling",
    "tool_search", "tool_search_tool_regex", "tool_search_tool_bm25", "mcp_list_tools", "advisor", "clock",
    "wait", "video_read", "google_search", "google_search_retrieval", "enterprise_web_search", "google_maps",
    "url_context", "retrieval",
];

/// The items of a request's body, apart from its messages and its system prompt.
///
/// History that the provider keeps and its tools that only read are [`Item::Opaque`]. Its tools that can act,
/// and those that we do not know, are [`Item::Hosted`].
pub fn settings(request: &Fields) -> Vec<Item> {
    let mut draft = Draft::new(Role::System);
    read(request, &mut draft);
    draft.finish()
}

/// What a request's function tools say of themselves, for a caller that cannot know who wrote that.
pub fn descriptions(request: &Fields) -> Vec<Item> {
    let tools =
        ["tools", "functions"].into_iter().filter_map(|key| request.get(key)).flat_map(entries);
    let described = |tool: &Value| {
        let own = ["function", "custom"].into_iter().find_map(|key| tool.get(key)).unwrap_or(tool);
        let (name, text) = (own.get("name")?.as_str()?, own.to_string());
        text.contains("\"description\":")
            .then(|| Item::Text { text, source: Some(format!("description:{name}")) })
    };
    tools.filter_map(described).collect()
}

/// What a field of a request can do. One that is none of these does nothing that matters here.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Setting {
    /// It names history or a prompt that the provider keeps.
    Kept,
    /// It turns a search on, even as an empty object.
    Search,
    /// It turns a search on, unless it is empty or false.
    SearchIfSet,
    /// The model, which may always search.
    Model,
    /// A system prompt. An SDK lays its extra arguments over the request, where they may take its place.
    System,
    /// The same for the messages.
    Messages,
    /// Texts beside the messages.
    Documents,
    /// Tools, which may be the provider's own.
    Tools,
    /// MCP servers that the provider calls.
    Servers,
    /// Further fields, which an SDK passes on as they are.
    Inner,
}

impl Setting {
    /// The field with this name, in snake or camel case.
    pub fn of(key: &str) -> Option<Self> {
        Some(match &*snake_case(key) {
            "previous_response_id"
            | "previous_interaction_id"
            | "conversation"
            | "conversation_id"
            | "prompt"
            | "cached_content"
            | "container"
            | "thread"
            | "resumption" => Self::Kept,
            "web_search_options" | "search_parameters" => Self::Search,
            "data_sources" | "plugins" | "enable_search" => Self::SearchIfSet,
            "model" => Self::Model,
            "instructions" | "system" | "system_instruction" => Self::System,
            "input" | "messages" | "contents" => Self::Messages,
            "documents" => Self::Documents,
            "tools" => Self::Tools,
            "mcp_servers" => Self::Servers,
            "extra_body" | "extra_query" | "google" | "config" => Self::Inner,
            _ => return None,
        })
    }
}

fn read(request: &Fields, draft: &mut Draft) {
    for (key, value) in request.iter().filter(|(_, value)| !value.is_null()) {
        let Some(setting) = Setting::of(key) else { continue };
        match setting {
            Setting::Kept if is_set(value) => draft.opaque(HELD_BY_PROVIDER),
            Setting::Search => draft.opaque(WEB_SEARCH),
            Setting::SearchIfSet if is_set(value) => draft.opaque(WEB_SEARCH),
            Setting::Model if value.as_str().is_some_and(always_searches) => {
                draft.opaque(WEB_SEARCH);
            }
            Setting::System => super::system(value).into_iter().for_each(|item| draft.push(item)),
            // An empty list takes the place of the messages too.
            Setting::Messages if value.is_array() => draft.opaque(format!("prompt:{key}")),
            Setting::Messages | Setting::Documents if is_set(value) => {
                draft.opaque(format!("prompt:{key}"));
            }
            Setting::Tools => tools(value, draft),
            Setting::Servers => servers(value, draft),
            Setting::Inner => value.as_object().into_iter().for_each(|inner| read(inner, draft)),
            _ => {}
        }
    }
}

fn always_searches(model: &str) -> bool {
    model.split(['-', '/', ':']).any(|word| matches!(word, "search" | "online" | "sonar"))
}

pub(super) fn tools(list: &Value, draft: &mut Draft) {
    for entry in entries(list) {
        match Part::of(entry) {
            Some(entry) => tool(&entry, draft),
            None => draft.unread("a tool that is not an object"),
        }
    }
}

fn tool(tool: &Part<'_>, draft: &mut Draft) {
    match unversioned(&tool.kind) {
        "" if tool.text("name").is_some() => {}
        // Gemini names each tool by a key.
        "" => {
            for (key, value) in tool.fields.iter().filter(|(_, value)| !value.is_null()) {
                match &*snake_case(key) {
                    "mcp_servers" => servers(value, draft),
                    kind => declared(kind, draft),
                }
            }
        }
        "namespace" => tools(tool.get("tools"), draft),
        "mcp" | "mcp_toolset" => {
            let server = tool.any(&["server_label", "mcp_server_name", "name"]);
            draft.hosted(server.as_str().unwrap_or("mcp"));
        }
        "shell" if is_local(tool) => {}
        "tool_search" | "video_read" if tool.get("execution") == "client" => {}
        "code_interpreter" if may_have_network(tool.get("container")) => {
            draft.hosted("code_interpreter");
        }
        kind => declared(kind, draft),
    }
}

fn servers(list: &Value, draft: &mut Draft) {
    for server in entries(list) {
        draft.hosted(server.get("name").and_then(Value::as_str).unwrap_or("mcp"));
    }
}

fn declared(kind: &str, draft: &mut Draft) {
    if !CLIENT_RUN.contains(&kind) {
        ran(Some(kind), draft);
    }
}

/// A tool that runs at the provider, by its name.
pub(super) fn ran(name: Option<&str>, draft: &mut Draft) {
    match name {
        Some(name) if READ_ONLY.contains(&name) => draft.opaque(format!("prompt:{name}")),
        Some(name) if !name.is_empty() => draft.hosted(name),
        _ => draft.unread("a hosted tool with no name"),
    }
}

/// Whether a shell, or a call of one, is the client's.
pub(super) fn is_local(shell: &Part<'_>) -> bool {
    let environment = shell.get("environment");
    environment.is_null() || environment.get("type").is_some_and(|kind| kind == "local")
}

/// A container that is given by its id was set up where we cannot see.
fn may_have_network(container: &Value) -> bool {
    let policy = container.pointer("/network_policy/type");
    container.is_string() || policy.is_some_and(|kind| kind != "disabled")
}

/// `web_search_20250305` and `web_search_2025_08_26` are `web_search`.
fn unversioned(kind: &str) -> &str {
    let is_date = |rest: &str| rest.bytes().all(|byte| byte.is_ascii_digit() || byte == b'_');
    kind.split_once("_20")
        .filter(|(name, rest)| !name.is_empty() && is_date(rest))
        .map_or(kind, |(name, _)| name)
}

fn snake_case(key: &str) -> String {
    let mut snake = String::with_capacity(key.len());
    for letter in key.chars() {
        if letter.is_ascii_uppercase() {
            snake.push('_');
        }
        snake.push(letter.to_ascii_lowercase());
    }
    snake
}
