//! What stands in the place of a call that the client does not get, and how the provider is told of it.
//!
//! A provider that has stored a call wants its result, and refuses reasoning whose call is missing. So the id
//! of a notice in Responses names the stored call, which takes the notice's place again on the way up.

use memwarden::host::Passed;
use serde_json::{Value, json};

use crate::dialect::{Dialect, Json};

const PREFIX: &str = "msg_mw_";
/// The only result that a `computer_call` takes is a picture.
const BLANK: &str = "data:image/png;base64,iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";

/// The item of Responses that takes a call's place.
pub fn item(call: &Value, notice: &str, is_stored: bool) -> Value {
    let (id, call_id) = (call.text("id"), call.get("call_id").unwrap_or(call.at("id")));
    let names = json!([
        is_stored && !id.is_empty(),
        call.text("type"),
        id,
        call_id.as_str().unwrap_or_default()
    ]);
    json!({
        "type": "message",
        "id": format!("{PREFIX}{}", hex::encode(names.to_string())),
        "role": "assistant",
        "status": "completed",
        "content": [{"type": "output_text", "text": notice, "annotations": [], "logprobs": []}],
    })
}

pub fn may_be_in(entry: &[u8]) -> bool {
    str::from_utf8(entry).is_ok_and(|entry| entry.contains(PREFIX))
}

/// What the provider gets in place of an item, if that is a notice or refers to one.
pub fn restored(item: Value, has_it: bool) -> Option<Vec<Value>> {
    let names = hex::decode(item.text("id").strip_prefix(PREFIX)?).ok()?;
    let (is_stored, form, id, call): (bool, String, String, String) =
        serde_json::from_slice(&names).ok()?;
    let notice = item.pointer("/content/0/text").and_then(Value::as_str).unwrap_or(Passed::NOT_RUN);
    Some(if is_stored && !has_it {
        vec![json!({"type": "item_reference", "id": id}), result(&form, &call, notice)]
    } else {
        vec![json!({"role": "assistant", "content": notice})]
    })
}

/// The entries that answer those of a stored reply's calls that the client did not get.
pub fn results(dialect: Dialect, calls: &[Passed]) -> Vec<Value> {
    let answer = |call: &Passed| Some(result(call.form.as_ref()?, &call.id, call.notice.as_ref()?));
    let results: Vec<_> = calls.iter().filter_map(answer).collect();
    match dialect {
        Dialect::Messages if !results.is_empty() => {
            vec![json!({"role": "user", "content": results})]
        }
        _ => results,
    }
}

fn result(form: &str, id: &str, text: &str) -> Value {
    let output =
        |output: Value| json!({"type": format!("{form}_output"), "call_id": id, "output": output});
    match form {
        "tool_use" => {
            json!({"type": "tool_result", "tool_use_id": id, "content": text, "is_error": true})
        }
        "shell_call" => output(
            json!([{"stdout": "", "stderr": text, "outcome": {"type": "exit", "exit_code": 1}}]),
        ),
        "computer_call" => output(json!({"type": "computer_screenshot", "image_url": BLANK})),
        "local_shell_call" => json!({"type": "local_shell_call_output", "id": id, "output": text}),
        "apply_patch_call" => {
            json!({"type": "apply_patch_call_output", "call_id": id, "status": "failed", "output": text})
        }
        "tool_search_call" => {
            json!({"type": "tool_search_output", "call_id": id, "execution": "client", "tools": []})
        }
        "mcp_approval_request" => {
            json!({"type": "mcp_approval_response", "approval_request_id": id, "approve": false, "reason": text})
        }
        _ => output(text.into()),
    }
}
