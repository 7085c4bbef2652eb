//! Finding the answer in what an endpoint sends.

use serde_json::Value;

use crate::Error;

/// What models put around their reasoning, where the server does not take it out.
const REASONING: [(&str, &str); 5] = [
    ("<think>", "</think>"),
    ("<thinking>", "</thinking>"),
    ("<thought>", "</thought>"),
    ("<reasoning>", "</reasoning>"),
    ("[THINK]", "[/THINK]"),
];

/// The model's answer to `prompt`.
pub(crate) fn answer(body: &[u8], prompt: &str) -> Result<String, Error> {
    let reply: Value =
        serde_json::from_slice(body).map_err(|_| Error::Reply("it is not JSON; check the URL"))?;
    let finish = reply.pointer("/choices/0/finish_reason").and_then(Value::as_str);
    if matches!(finish, Some("length" | "content_filter")) {
        return Err(Error::Reply("it was cut short by the endpoint's limit or filter"));
    }
    let text = match reply.pointer("/choices/0/message/content") {
        Some(Value::String(text)) => text.clone(),
        Some(Value::Array(parts)) => (parts.iter())
            .filter(|part| part.get("type").is_some_and(|kind| kind == "text"))
            .filter_map(|part| part.get("text")?.as_str())
            .collect(),
        _ => return Err(Error::Reply("it has no message; check the URL")),
    };
    after_reasoning(&text, prompt).map(Into::into).ok_or(Error::Reply("it ends in its reasoning"))
}

/// The prompt holds an outsider's text, and the answer may quote a closing tag from it. That must
/// not cut the answer down to what the outsider wrote after the tag.
fn after_reasoning<'t>(text: &'t str, prompt: &str) -> Option<&'t str> {
    let opened = REASONING.iter().find(|(open, _)| text.trim_start().starts_with(open));
    if let Some((_, close)) = opened {
        return Some(text.split_once(close)?.1);
    }
    // Some chat templates write the opening tag themselves.
    let is_quotable = |close: &str| prompt.contains(close.trim_start_matches(['<', '[', '/']));
    let closings = REASONING.iter().filter(|(_, close)| !is_quotable(close));
    let rests = closings.filter_map(|(_, close)| Some(text.split_once(close)?.1));
    Some(rests.max_by_key(|rest| rest.len()).unwrap_or(text))
}

/// Whether a refusal is of the temperature. Endpoints agree on no form for that but the word.
pub(crate) fn blames_temperature(body: &[u8]) -> bool {
    String::from_utf8_lossy(body).to_lowercase().contains("temperature")
}
