//! LangChain's standard content blocks.

use super::{
    content,
    draft::{Draft, Part},
    settings,
};

pub(super) fn part(block: &Part<'_>, draft: &mut Draft) -> bool {
    match &*block.kind {
        "tool_call" | "tool_call_chunk" | "invalid_tool_call" => {
            draft.call(
                "function",
                block.id(&["id"]),
                block.text("name"),
                block.get("args").clone(),
            );
        }
        "server_tool_call" | "server_tool_call_chunk" => match Part::of(block.get("extras")) {
            Some(extras) if block.get("name") == "remote_mcp" => {
                let names = [extras.any(&["server_label", "server_name"]), extras.get("tool_name")];
                let names: Vec<_> = names.iter().filter_map(|name| name.as_str()).collect();
                draft.hosted(if names.is_empty() { "mcp".into() } else { names.join(".") });
            }
            _ => settings::ran(block.text("name"), draft),
        },
        "server_tool_result" => {
            content::quote("prompt:server_tool_result", block.get("output"), draft);
        }
        _ => return false,
    }
    true
}
