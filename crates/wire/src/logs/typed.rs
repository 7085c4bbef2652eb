//! What clients put in the user's role that the person did not type.

use crate::transcript::Item;

/// Tags around context that goes with a typed message.
#[rustfmt::skip]
const CONTEXT: &[&str] = &[
    "system-reminder", "ide_opened_file", "ide_selection", "ide_diagnostics", "session_context", "hook_context",
    "environment_context", "user_instructions", "environment_details", "file_content", "folder_content", "url_content",
    "attachments", "attached_files", "additional_data", "editorContext", "workspace_info", "context", "documents",
];
/// Tags around a message that a program sent.
#[rustfmt::skip]
const OUTPUT: &[&str] = &[
    "task-notification", "local-command-stdout", "local-command-stderr", "local-command-caveat", "bash-input",
    "bash-stdout", "bash-stderr", "bash-notification", "agent-message", "teammate-message",
    "cross-session-message", "user-prompt-submit-hook", "state_snapshot", "command-name", "command-message",
    "tool_response", "tool_result", "function_results", "user_shell_command", "subagent_notification",
];
/// How clients begin a text that a model or a file supplied.
const OPENINGS: &[(&str, &str)] = &[
    ("This session is being continued from a previous conversation", "prompt:summary"),
    ("Implement the following plan:", "prompt:plan"),
    ("Stop hook feedback:", "prompt:hook"),
    ("# AGENTS.md instructions for ", "prompt:instructions"),
];
const NOTICES: &[&str] =
    &["[Request interrupted by user]", "[Request interrupted by user for tool use]"];

/// Gives a source to the part of a text that was not typed.
pub fn split(item: Item) -> Vec<Item> {
    let Item::Text { text, source: None } = &item else { return vec![item] };
    let from =
        |source: &str, text: &str| Item::Text { text: text.into(), source: Some(source.into()) };
    if NOTICES.contains(&text.trim()) {
        return Vec::new();
    }
    if let Some((_, source)) =
        OPENINGS.iter().find(|(start, _)| text.trim_start().starts_with(start))
    {
        return vec![from(source, text)];
    }
    if let Some(command) = slash_command(text) {
        return vec![Item::text(command)];
    }
    let Some((start, tag)) = tags(text, "<").next() else { return vec![item] };
    // What is wrapped can forge a closing tag, but not the last one.
    let last = tags(text, "</").last().filter(|(_, last)| *last == tag && CONTEXT.contains(last));
    let end = last.map(|(at, _)| at + "</>".len() + tag.len()).filter(|end| *end > start);
    let (rest, after) = end.and_then(|end| text.split_at_checked(end)).unwrap_or((text, ""));
    let (before, wrapped) = rest.split_at_checked(start).unwrap_or(("", rest));
    let typed = [before, after].into_iter().map(str::trim).filter(|text| !text.is_empty());
    [from(&format!("prompt:{tag}"), wrapped)].into_iter().chain(typed.map(Item::text)).collect()
}

/// Where a client's tag follows `mark`, and which.
fn tags<'t>(text: &'t str, mark: &'t str) -> impl Iterator<Item = (usize, &'static str)> + 't {
    text.match_indices(mark).filter_map(move |(at, _)| {
        let rest = text.get(at + mark.len()..)?;
        let starts = |tag: &&&str| {
            rest.strip_prefix(**tag)
                .is_some_and(|rest| rest.starts_with(['>', ' ', '\t', '\r', '\n']))
        };
        Some((at, *CONTEXT.iter().chain(OUTPUT).find(starts)?))
    })
}

/// The line that the person typed, if the text is Claude Code's record of a slash command and nothing else.
fn slash_command(text: &str) -> Option<String> {
    let (mut rest, mut name, mut args) = (text.trim(), None, "");
    while !rest.is_empty() {
        let (field, inside) = rest.strip_prefix("<command-")?.split_once('>')?;
        let (value, after) = inside.split_once(&format!("</command-{field}>"))?;
        match field {
            "name" => name = Some(value),
            "args" => args = value,
            "message" => {}
            _ => return None,
        }
        rest = after.trim_start();
    }
    Some(format!("{} {args}", name?).trim_end().into())
}
