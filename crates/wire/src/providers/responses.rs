//! The items of OpenAI's Responses, other than messages.

use serde_json::{Value, json};

use super::{
    HELD_BY_PROVIDER, content,
    draft::{Draft, Part, Role, is_set, shown},
    settings,
};
use crate::transcript::{Item, Shown};

/// An item that stands in a history by itself, if it is of a known kind.
pub(super) fn item(item: &Part<'_>, is_recorded: bool) -> Option<Vec<Item>> {
    let mut draft = Draft::new(Role::Assistant);
    draft.is_recorded = is_recorded;
    (item.kind == "reasoning" || part(item, &mut draft)).then(|| draft.finish_item())
}

/// LangChain keeps the same items inside a message's content.
pub(super) fn part(item: &Part<'_>, draft: &mut Draft) -> bool {
    let kind = &*item.kind;
    let id = || item.id(&["call_id", "id"]);
    if let Some((tool, args)) = client_call(item) {
        draft.kept = true;
        draft.call(kind, id(), tool.as_deref(), args);
        return true;
    }
    match kind {
        "function_call_output"
        | "custom_tool_call_output"
        | "local_shell_call_output"
        | "shell_call_output"
        | "apply_patch_call_output"
        | "computer_call_output" => content::result(id(), item.get("output"), item.failed(), draft),
        "tool_search_output" | "video_metadata_call_output" | "video_read_call_output" => {
            if item.get("execution") == "client" {
                content::result(id(), &Value::Null, item.failed(), draft);
            }
            draft.opaque(format!("prompt:{kind}"));
            settings::tools(item.get("tools"), draft);
        }
        // The result of an approved call is the `mcp_call` that follows.
        "mcp_approval_response" if item.get("approve") == true => {}
        "mcp_approval_response" => {
            let (call, text) = (item.id(&["approval_request_id"]), shown(item.get("reason")));
            draft.result(Shown { call, text, denied: true, ..Shown::default() }, Vec::new());
        }
        "mcp_call" => mcp_call(item, draft),
        "shell_call" if draft.is_recorded => {
            draft.call(kind, id(), Some("shell"), item.get("action").clone());
        }
        "shell_call" => draft.hosted("shell"),
        "item_reference" => draft.opaque(HELD_BY_PROVIDER),
        "additional_tools" | "configuration_update" => {
            draft.opaque(format!("prompt:{kind}"));
            settings::tools(item.get("tools"), draft);
        }
        "web_search_call"
        | "file_search_call"
        | "code_interpreter_call"
        | "image_generation_call"
        | "tool_search_call"
        | "mcp_list_tools"
        | "compaction"
        | "program"
        | "program_output"
        | "clock_call"
        | "clock_call_output"
        | "current_time_reminder"
        | "reasoning_deadline"
        | "video_metadata_call"
        | "video_read_call" => draft.opaque(format!("prompt:{kind}")),
        "compaction_trigger" => {}
        _ => return false,
    }
    true
}

/// The tool and the arguments of a call that waits for the client.
pub(super) fn client_call(item: &Part<'_>) -> Option<(Option<String>, Value)> {
    let named = |tool: &str, key| Some((Some(tool.into()), item.get(key).clone()));
    match &*item.kind {
        "function_call" => Some((item.name_in("namespace"), item.get("arguments").clone())),
        "custom_tool_call" => {
            Some((item.name_in("namespace"), json!({ "input": item.get("input") })))
        }
        "mcp_approval_request" => {
            Some((item.name_in("server_label"), item.get("arguments").clone()))
        }
        "shell_call" if settings::is_local(item) => named("shell", "action"),
        "local_shell_call" => named("local_shell", "action"),
        "apply_patch_call" => named("apply_patch", "operation"),
        "computer_call" if is_set(item.get("actions")) => {
            let mut args = item.get("action").as_object().cloned().unwrap_or_default();
            args.insert("actions".into(), item.get("actions").clone());
            Some((Some("computer".into()), args.into()))
        }
        "computer_call" => named("computer", "action"),
        _ if item.get("execution") != "client" => None,
        "tool_search_call" => named("tool_search", "arguments"),
        kind @ ("video_metadata_call" | "video_read_call") => {
            let mut args = item.fields.clone();
            args.retain(|key, _| {
                !matches!(&**key, "type" | "id" | "call_id" | "execution" | "status")
            });
            Some((kind.strip_suffix("_call").map(Into::into), args.into()))
        }
        _ => None,
    }
}

fn mcp_call(item: &Part<'_>, draft: &mut Draft) {
    let failed = item.failed() || is_set(item.get("error"));
    let output = item.any(&["output", "error"]);
    if let Some(approved) = item.text("approval_request_id") {
        return content::result(approved.into(), output, failed, draft);
    }
    let name = item.name_in("server_label");
    if draft.is_recorded {
        draft.call(&item.kind, item.id(&["id"]), name.as_deref(), item.get("arguments").clone());
        return content::result(item.id(&["id"]), output, failed, draft);
    }
    draft.hosted(name.unwrap_or("mcp".into()));
    content::quote("prompt:mcp_call", output, draft);
}
