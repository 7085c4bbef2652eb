//! The parts that all formats have: text, attachments, and the content of a result.

use serde_json::Value;

use super::draft::{Draft, Part, Role, WEB_SEARCH, entries, is_set, shown};
use crate::transcript::{Item, Shown};

const TEXTS: &[&str] = &["text", "input_text", "output_text"];
const THOUGHTS: &[&str] = &["thinking", "redacted_thinking", "reasoning", "reasoning_content"];
const DOCUMENTS: &[&str] = &["document", "text-plain", "search_result"];
#[rustfmt::skip]
const ATTACHMENTS: &[&str] = &[
    "image", "image_url", "input_image", "audio", "input_audio", "output_audio", "audio_url", "video",
    "video_url", "input_video", "file", "input_file", "media", "computer_screenshot", "container_upload",
    "browser_state", "tool_reference", "file-data", "file-url", "file-id", "image-data", "image-url",
    "image-file-id",
];

pub(super) fn part(part: &Part<'_>, draft: &mut Draft) -> bool {
    let (kind, is_reply) = (&*part.kind, draft.role == Role::Assistant);
    match kind {
        _ if TEXTS.contains(&kind) => {
            if is_set(part.get("annotations")) || is_set(part.get("citations")) {
                draft.opaque(WEB_SEARCH);
            }
            draft.kept |= kind == "output_text";
            match part.text("text") {
                Some(text) => draft.say(text),
                None => draft.unread("a text part with no `text`"),
            }
        }
        "refusal" if is_reply => draft.say(&shown(part.get("refusal"))),
        // Hosts drop or encrypt these when they send a reply back, so they cannot be part of its digest.
        _ if is_reply && THOUGHTS.contains(&kind) => {}
        _ if DOCUMENTS.contains(&kind) => document(part, draft),
        _ if ATTACHMENTS.contains(&kind) => draft.opaque(format!("attachment:{kind}")),
        _ => return false,
    }
    true
}

/// A document's text shows where a held value came from.
fn document(part: &Part<'_>, draft: &mut Draft) {
    let body = match Part::of(part.get("source")) {
        Some(source) if source.kind == "text" => source.get("data"),
        Some(source) => source.get("content"),
        None => part.any(&["text", "content"]),
    };
    quote(&format!("attachment:{}", part.kind), body, draft);
}

/// Content that a stranger wrote.
pub(super) fn quote(source: &str, content: &Value, draft: &mut Draft) {
    let (text, attached) = split(content);
    draft.quote(source, &text);
    attached.into_iter().for_each(|item| draft.push(item));
}

pub(super) fn result(call: String, content: &Value, error: bool, draft: &mut Draft) {
    let (text, attached) = split(content);
    draft.result(Shown { call, text, error, ..Shown::default() }, attached);
}

/// The text of some content, and its other parts. Logs also keep a result as the JSON that the tool returned.
fn split(content: &Value) -> (String, Vec<Item>) {
    let is_part = |part: Part<'_>| match &*part.kind {
        kind if TEXTS.contains(&kind) => part.text("text").is_some(),
        kind => DOCUMENTS.contains(&kind) || ATTACHMENTS.contains(&kind),
    };
    let parts = entries(content);
    if !parts.iter().filter_map(Part::of).any(is_part) && !parts.iter().all(Value::is_string) {
        return (shown(content), Vec::new());
    }
    let mut inner = Draft::new(Role::User);
    for value in parts {
        match Part::of(value) {
            Some(block) if part(&block, &mut inner) => {}
            Some(block) => inner.push(block.unknown()),
            None => inner.say(&shown(value)),
        }
    }
    let (mut texts, mut attached) = (Vec::new(), Vec::new());
    for item in inner.finish() {
        match item {
            Item::Text { text, source: None } => texts.push(text),
            other => attached.push(other),
        }
    }
    (texts.join("\n"), attached)
}
