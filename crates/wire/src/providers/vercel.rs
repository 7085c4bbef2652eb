//! The Vercel AI SDK: the parts of its UI messages and of its model messages, from version 4 on.

use serde_json::Value;

use super::{
    content,
    draft::{Draft, Part, WEB_SEARCH, entries, is_set, shown},
    settings,
};
use crate::transcript::Shown;

/// Whether `content` only repeats the text of `parts`, as it does in version 4.
pub(super) fn repeats(content: &Value, parts: &Value) -> bool {
    let texts = entries(parts).iter().filter_map(Part::of).filter(|part| part.kind == "text");
    let texts: Vec<_> = texts.filter_map(|part| part.text("text")).collect();
    !texts.is_empty() && (*content == texts.concat() || *content == texts.join("\n"))
}

pub(super) fn beside_parts(message: &Part<'_>, draft: &mut Draft) {
    let has =
        |kind| entries(message.get("parts")).iter().filter_map(Part::of).any(|p| p.kind == kind);
    // What saved a log may have dropped some of the marks.
    draft.has_steps = has("step-start") && !draft.is_recorded;
    if is_set(message.get("experimental_attachments")) {
        draft.opaque("attachment:file");
    }
    if !has("tool-invocation") {
        entries(message.get("toolInvocations")).iter().for_each(|one| invocation(one, draft));
    }
}

pub(super) fn part(part: &Part<'_>, draft: &mut Draft) -> bool {
    match &*part.kind {
        "step-start" => draft.end_step(),
        "source" | "source-url" | "source-document" => draft.opaque(WEB_SEARCH),
        // A UI part has a state, so a tool may be named `call` or `result`.
        "tool-call" if part.text("state").is_none() => call(part, part.text("toolName"), draft),
        "tool-result" if part.text("state").is_none() => model_result(part, draft),
        "tool-invocation" if part.text("state").is_none() => {
            invocation(part.get("toolInvocation"), draft);
        }
        // The SDK keeps these from the model, and reports a denial as the call's result.
        "tool-approval-request" | "tool-approval-response" => {}
        "dynamic-tool" => ui_tool(part, part.text("toolName"), draft),
        kind if kind.starts_with("tool-") => {
            ui_tool(part, part.text("type").and_then(|kind| kind.get("tool-".len()..)), draft);
        }
        // Only the application knows whether it shows these to the model.
        kind if kind.starts_with("data-") => {
            draft.quote("attachment:data", &shown(part.get("data")))
        }
        _ => return false,
    }
    true
}

fn call(part: &Part<'_>, tool: Option<&str>, draft: &mut Draft) {
    if part.get("providerExecuted") == true && !draft.is_recorded {
        return settings::ran(tool, draft);
    }
    let args = part.any(&["input", "args", "rawInput"]).clone();
    draft.call("function", part.id(&["toolCallId"]), tool, args);
}

fn answer(part: &Part<'_>, value: &Value, error: bool, denied: bool, draft: &mut Draft) {
    let (call, text) = (part.id(&["toolCallId"]), shown(value));
    if part.get("providerExecuted") == true && !draft.is_recorded {
        return draft.quote("prompt:hosted-tool", &text);
    }
    draft.result(Shown { call, text, value: None, error, denied }, Vec::new());
}

/// A call and, once it has one, its result.
fn ui_tool(part: &Part<'_>, tool: Option<&str>, draft: &mut Draft) {
    call(part, tool, draft);
    let reason = part.get("approval").get("reason").unwrap_or(&Value::Null);
    match part.text("state") {
        Some("output-error") => answer(part, part.get("errorText"), true, false, draft),
        Some("output-denied") => answer(part, reason, false, true, draft),
        state => {
            let output = part.any(&["output", "result"]);
            if !output.is_null() || matches!(state, Some("output-available" | "result")) {
                answer(part, output, false, false, draft);
            }
        }
    }
}

fn invocation(value: &Value, draft: &mut Draft) {
    match Part::of(value) {
        Some(part) => ui_tool(&part, part.text("toolName"), draft),
        None => draft.unread("a tool invocation that is not an object"),
    }
}

fn model_result(part: &Part<'_>, draft: &mut Draft) {
    let whole = part.any(&["output", "result"]);
    let Some(output) = Part::of(part.get("output")) else {
        return answer(part, whole, part.failed(), false, draft);
    };
    let value = output.get("value");
    match &*output.kind {
        "text" | "json" => answer(part, value, false, false, draft),
        "error-text" | "error-json" => answer(part, value, true, false, draft),
        "execution-denied" => answer(part, output.get("reason"), false, true, draft),
        "content" => content::result(part.id(&["toolCallId"]), value, false, draft),
        _ => answer(part, whole, part.failed(), false, draft),
    }
}
