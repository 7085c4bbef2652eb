//! The content blocks of Anthropic's Messages.

use super::{
    content,
    draft::{Draft, Part},
    settings,
};

pub(super) fn part(block: &Part<'_>, draft: &mut Draft) -> bool {
    match &*block.kind {
        "server_tool_use" | "mcp_tool_use" if draft.is_recorded => {
            let (name, args) = (block.name_in("server_name"), block.get("input").clone());
            draft.call(&block.kind, block.id(&["id"]), name.as_deref(), args);
        }
        kind if draft.is_recorded && kind.ends_with("_tool_result") => {
            let call = block.id(&["tool_use_id", "tool_call_id"]);
            content::result(call, block.any(&["content", "output"]), block.failed(), draft);
        }
        "tool_use" => {
            let (name, args) = (block.name_in("toolset_name"), block.get("input").clone());
            draft.call("tool_use", block.id(&["id"]), name.as_deref(), args);
        }
        "tool_result" => {
            let call = block.id(&["tool_use_id"]);
            content::result(call, block.get("content"), block.failed(), draft);
        }
        "server_tool_use" => settings::ran(block.text("name"), draft),
        "mcp_tool_use" => draft.hosted(block.name_in("server_name").unwrap_or("mcp".into())),
        "mcp_tool_result" => content::quote("prompt:mcp_tool_result", block.get("content"), draft),
        "web_fetch_tool_result" => {
            draft.opaque("prompt:web_fetch_tool_result");
            if let Some(page) = block.get("content").get("content").and_then(Part::of) {
                content::part(&page, draft);
            }
        }
        "compaction" => content::quote("prompt:compaction", block.get("content"), draft),
        kind @ ("web_search_tool_result"
        | "code_execution_tool_result"
        | "bash_code_execution_tool_result"
        | "text_editor_code_execution_tool_result"
        | "tool_search_tool_result"
        | "advisor_tool_result"
        | "mcp_tool_listing"
        | "tool_addition") => draft.opaque(format!("prompt:{kind}")),
        // These only say that a tool has gone, or that another model took over.
        "tool_removal" | "fallback" => {}
        _ => return false,
    }
    true
}
