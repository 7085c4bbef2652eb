//! The messages and requests of the models' providers, as [`Item`]s.
//!
//! The format is told from the shape, since gateways and frameworks mix them in one message. Nothing here
//! fails or skips: a part that is not understood is [`Item::Unread`].
//!
//! Stored threads know a message by a digest of its items, so the way in which text is joined must not change.

mod anthropic;
mod chat;
mod content;
mod draft;
mod langchain;
mod responses;
mod settings;
mod vercel;

use memwarden_core::{quoted, suggest};
use serde_json::Value;
pub use settings::{Setting, descriptions, settings};

use self::draft::{Draft, Part, Role, is_set};
use crate::transcript::Item;

/// The source of history that the provider keeps and that we therefore cannot see.
pub const HELD_BY_PROVIDER: &str = "prompt:held-by-provider";

const ROLES: &[&str] = &["system", "developer", "user", "assistant", "tool", "function"];

/// The items of one entry of a history, or of a reply, in the order in which the model read and wrote them.
///
/// What the provider's own tools fetched comes before the reply that it went into.
pub fn message(message: &Value) -> Vec<Item> {
    read(message, false)
}

/// The same for a log. A call that the provider ran is a call with a result, so that a replay decides it.
pub(crate) fn recorded(message: &Value) -> Vec<Item> {
    read(message, true)
}

fn read(message: &Value, is_recorded: bool) -> Vec<Item> {
    let Some(message) = Part::of(message) else {
        return vec![Item::unread("a message that is not an object")];
    };
    let role = match (message.kind.as_str(), message.text("role")) {
        ("" | "message" | "human" | "ai" | "system" | "tool", Some(role)) => role,
        (kind @ ("human" | "ai" | "system" | "tool"), None) => kind,
        ("", None) if message.fields.keys().eq(["id"]) => {
            return vec![Item::opaque(HELD_BY_PROVIDER)];
        }
        ("" | "message", None) => return vec![Item::unread("a message with no `role`")],
        (kind, role) => match (responses::item(&message, is_recorded), role) {
            (Some(items), _) => return items,
            (None, Some(role)) => role,
            (None, None) => return vec![Item::unread(format!("an item of type {}", quoted(kind)))],
        },
    };
    let mut draft = Draft::new(match role.to_ascii_lowercase().as_str() {
        "system" | "developer" => Role::System,
        "user" | "human" => Role::User,
        "assistant" | "ai" => Role::Assistant,
        "tool" | "function" => Role::Tool,
        other => {
            let hint = suggest(other, ROLES);
            return vec![Item::unread(format!("a message in the role {}; {hint}", quoted(role)))];
        }
    });
    draft.is_recorded = is_recorded;
    chat::beside_content(&message, &mut draft);
    if draft.role == Role::Tool && !holds_results(message.get("content")) {
        chat::result(&message, &mut draft);
    } else {
        body(&message, &mut draft);
    }
    draft.finish()
}

/// The items of a system prompt that stands outside the messages, as `system` or `instructions`.
pub fn system(content: &Value) -> Vec<Item> {
    let mut draft = Draft::new(Role::System);
    parts(content, &mut draft);
    draft.finish()
}

/// Whether this block or item is a call that waits for the client.
pub fn is_call(value: &Value) -> bool {
    Part::of(value).is_some_and(|part| {
        matches!(&*part.kind, "tool_use" | "tool_call" | "tool-call")
            || responses::client_call(&part).is_some()
    })
}

/// Whether a reply, or an event of its stream, has a call wherever any format keeps one, or a part of a kind
/// that we do not know and that looks like one.
pub fn has_call(value: &Value) -> bool {
    const PARTS: [&str; 5] = ["content", "content_block", "output", "item", "data"];
    const HOLDERS: [&str; 4] = ["choices", "message", "delta", "response"];
    let is_strange = |value: &Value| {
        let Some(block) = Part::of(value).filter(|block| !block.kind.is_empty()) else {
            return false;
        };
        let has = |key: &&str| block.fields.contains_key(*key);
        (["call", "tool", "request"].iter().any(|word| block.kind.contains(word))
            || ["call_id", "input", "arguments", "action"].iter().any(has))
            && {
                let mut draft = Draft::new(Role::Assistant);
                part(value, &mut draft);
                draft.finish().contains(&block.unknown())
            }
    };
    let mut fields = value.as_object().into_iter().flatten();
    is_call(value)
        || fields.any(|(key, inner)| match key.as_str() {
            "tool_calls" | "function_call" => is_set(inner),
            key if PARTS.contains(&key) => {
                draft::entries(inner).iter().any(|one| is_strange(one) || has_call(one))
            }
            key => HOLDERS.contains(&key) && draft::entries(inner).iter().any(has_call),
        })
}

/// Whether a message in the role `tool` is only an envelope, whose parts name their own calls.
fn holds_results(content: &Value) -> bool {
    content
        .as_array()
        .into_iter()
        .flatten()
        .filter_map(Part::of)
        .any(|part| matches!(&*part.kind, "tool-result" | "tool-approval-response" | "tool_result"))
}

fn body(message: &Part<'_>, draft: &mut Draft) {
    let (content, ui_parts) = (message.get("content"), message.get("parts"));
    if !vercel::repeats(content, ui_parts) {
        parts(content, draft);
    }
    vercel::beside_parts(message, draft);
    parts(ui_parts, draft);
    let has_body = message.fields.contains_key("content") || message.fields.contains_key("parts");
    // An SDK leaves out a reply's `content` when it is null.
    let is_bare = || {
        let idle = ["role", "type", "id", "name", "status", "reasoning", "reasoning_content"];
        message.fields.iter().all(|(key, value)| idle.contains(&&**key) || !is_set(value))
    };
    if !has_body && draft.is_empty() && !(draft.role == Role::Assistant && is_bare()) {
        draft.unread("a message with no `content`");
    }
}

fn parts(content: &Value, draft: &mut Draft) {
    match content {
        Value::Null => {}
        Value::String(text) if text.is_empty() => {}
        Value::Array(parts) => parts.iter().for_each(|one| part(one, draft)),
        one => part(one, draft),
    }
}

fn part(value: &Value, draft: &mut Draft) {
    if let Value::String(text) = value {
        return draft.say(text);
    }
    let Some(block) = Part::of(value) else {
        return draft.unread("content that is neither text nor a part");
    };
    if block.kind == "non_standard" {
        return part(block.get("value"), draft);
    }
    let readers = [content::part, anthropic::part, langchain::part, vercel::part, responses::part];
    if !readers.iter().any(|read| read(&block, draft)) {
        draft.push(block.unknown());
    }
}
