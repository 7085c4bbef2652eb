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
        "server_tool_call" | "server_tool_call_chunk" => {
            let name = remote_name(block);
            let name = name.as_deref().or(block.text("name"));
            if draft.is_recorded {
                draft.call(&block.kind, block.id(&["id"]), name, block.get("args").clone());
            } else {
                settings::ran(name, draft);
            }
        }
        "server_tool_result" => {
            content::quote("prompt:server_tool_result", block.get("output"), draft);
        }
        _ => return false,
    }
    true
}

/// `SERVER.TOOL`, for a call to a hosted MCP server.
fn remote_name(block: &Part<'_>) -> Option<String> {
    let extras = Part::of(block.get("extras")).filter(|_| block.get("name") == "remote_mcp")?;
    let server = extras.any(&["server_label", "server_name"]).as_str().unwrap_or("mcp");
    Some(format!("{server}.{}", extras.text("tool_name")?))
}
