//! OpenAI's Chat Completions, and the servers that copy it: what a message has beside its content.

use memwarden_core::quoted;
use serde_json::{Value, json};

use super::{
    content,
    draft::{Draft, Part, WEB_SEARCH, entries, is_set, shown},
};

/// Where servers and frameworks note that the provider searched, without case and underscores.
#[rustfmt::skip]
const SEARCH_SIGNS: &[&str] = &[
    "annotations", "citations", "searchresults", "websearchresults", "executedtools", "groundingmetadata",
    "vertexaigroundingmetadata", "urlcontextmetadata", "vertexaiurlcontextmetadata", "servertooluse",
    "tooloutputs",
];
#[rustfmt::skip]
const METADATA: &[&str] = &[
    "usage", "context", "providerspecificfields", "additionalkwargs", "responsemetadata",
];

pub(super) fn beside_content(message: &Part<'_>, draft: &mut Draft) {
    for (key, value) in message.fields.iter().filter(|(_, value)| is_set(value)) {
        match &**key {
            "role" | "content" | "tool_calls" | "invalid_tool_calls" | "function_call" => {}
            "audio" | "images" | "attachments" | "files" | "documents" => {
                draft.opaque(format!("attachment:{key}"))
            }
            "refusal" => draft.say(&shown(value)),
            _ if shows_search(key, value) => draft.opaque(WEB_SEARCH),
            _ if matches!(&*plain(key), "toolcall" | "toolcalls" | "functioncall" | "tooluse") => {
                draft.unread(format!("calls under the key {}", quoted(key)));
            }
            // LangChain keeps the provider's form of a call here, beside its own.
            "additional_kwargs"
                if !is_set(message.get("tool_calls"))
                    && !is_set(message.get("invalid_tool_calls"))
                    && ["tool_calls", "function_call"]
                        .iter()
                        .any(|key| value.get(key).is_some_and(is_set)) =>
            {
                draft.unread("calls that are only under `additional_kwargs`");
            }
            _ => {}
        }
    }
    let lists = ["tool_calls", "invalid_tool_calls"];
    for listed in lists.iter().flat_map(|key| entries(message.get(key))) {
        match Part::of(listed) {
            Some(listed) => call(&listed, draft),
            None => draft.unread("a tool call that is not an object"),
        }
    }
    draft.listed();
    // The older form has no ids: its result names the function.
    let legacy = message.get("function_call");
    if is_set(legacy) {
        let name = legacy.get("name").and_then(Value::as_str);
        let args = legacy.get("arguments").cloned().unwrap_or_default();
        draft.call("legacy_function", name.unwrap_or_default().into(), name, args);
    }
}

fn plain(key: &str) -> String {
    key.replace('_', "").to_ascii_lowercase()
}

fn shows_search(key: &str, value: &Value) -> bool {
    let key = plain(key);
    let inside = || value.as_object().into_iter().flatten().any(|(k, v)| shows_search(k, v));
    (SEARCH_SIGNS.contains(&&*key) && is_set(value)) || (METADATA.contains(&&*key) && inside())
}

fn call(call: &Part<'_>, draft: &mut Draft) {
    let id = call.id(&["id", "call_id"]);
    if let Some(custom) = Part::of(call.get("custom")) {
        let args = json!({ "input": custom.get("input") });
        draft.call("custom", id.clone(), custom.text("name"), args);
        if !is_set(call.get("function")) {
            return;
        }
    }
    // LangChain and some logs put the name and the arguments in the call itself.
    let function = Part::of(call.get("function"));
    let function = function.as_ref().unwrap_or(call);
    let args = function.any(&["arguments", "args", "input", "parameters"]);
    draft.call("function", id, function.text("name"), args.clone());
}

/// A message in the role `tool` or `function`.
pub(super) fn result(message: &Part<'_>, draft: &mut Draft) {
    let call = message.id(&["tool_call_id", "toolCallId", "call_id", "name"]);
    content::result(call, message.get("content"), message.failed(), draft);
    if !message.fields.contains_key("content") {
        draft.unread("a result with no `content`");
    }
}
