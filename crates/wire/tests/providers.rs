//! The providers' messages and requests become items. The examples are model-written, after the SDKs' types.

#![cfg(test)]

use memwarden_wire::{providers, transcript::Item};
use serde_json::{Value, json};

fn brief(items: Vec<Item>) -> Vec<String> {
    let brief = |item| match item {
        Item::Text { text, source: None } => format!("text {text}"),
        Item::Text { text, source: Some(source) } => format!("from {source}: {text}"),
        Item::Instructions { text } => format!("instructions {text}"),
        Item::Opaque { source } => format!("opaque {source}"),
        Item::Unread { what } => format!("unread {what}"),
        Item::Hosted { tool } => format!("hosted {tool}"),
        Item::Reply { text, calls, kept } => {
            let calls = calls.iter().map(|call| {
                format!(
                    " [{} {} {} {}]",
                    call.form.as_ref().unwrap(),
                    call.id,
                    call.tool,
                    call.args
                )
            });
            format!("{} {text}{}", if kept { "kept" } else { "reply" }, calls.collect::<String>())
        }
        Item::Result(shown) => {
            let kind = if shown.denied {
                "denied"
            } else if shown.error {
                "error"
            } else {
                "result"
            };
            format!("{kind} {}: {}", shown.call, shown.text)
        }
    };
    items.into_iter().map(brief).collect()
}

#[track_caller]
fn reads(message: Value, expected: &[&str]) {
    assert_eq!(brief(providers::message(&message)), expected, "{message}");
}

#[track_caller]
fn sets(request: Value, expected: &[&str]) {
    assert_eq!(brief(providers::settings(request.as_object().unwrap())), expected, "{request}");
}

fn text(text: &str) -> Value {
    json!({"type": "text", "text": text})
}

const READ: &str = "opaque prompt:hosted-tool";
const SEARCHED: &str = "opaque prompt:web-search";

#[test]
fn text_takes_the_role_of_its_message() {
    reads(json!({"role": "User", "content": [text("a"), "b"]}), &["text a", "text b"]);
    reads(json!({"role": "developer", "content": "a"}), &["instructions a"]);
    reads(json!({"role": "assistant", "content": [text("a"), text("b")]}), &["reply a\nb"]);
    reads(json!({"role": "assistant", "refusal": "No.", "annotations": []}), &["reply No."]);
    reads(json!({"role": "assistant"}), &["reply "]);
    reads(json!({"role": "user", "content": ""}), &[]);
    assert_eq!(brief(providers::system(&json!([text("a")]))), ["instructions a"]);
    assert_eq!(providers::system(&Value::Null), []);
}

#[test]
fn chat_completions_has_three_forms_of_call() {
    reads(
        json!({"role": "assistant", "content": null, "tool_calls": [
            {"id": "1", "type": "function", "function": {"name": "pay", "arguments": "{}"}},
            {"id": "1", "type": "custom", "custom": {"name": "sql", "input": "drop"}},
        ], "function_call": {"name": "old", "arguments": "{"}}),
        &[
            r#"reply  [function 1 pay "{}"] [custom 1 sql {"input":"drop"}] [legacy_function old old "{"]"#,
        ],
    );
    reads(json!({"role": "function", "name": "old", "content": "ok"}), &["result old: ok"]);
}

#[test]
fn a_result_is_its_texts_or_its_json_and_then_what_is_attached() {
    let result =
        |content| json!({"role": "tool", "tool_call_id": "1", "name": "n", "content": content});
    reads(
        result(json!([text("a"), {"type": "image_url"}, text("b")])),
        &["result 1: a\nb", "opaque attachment:image_url"],
    );
    reads(result(json!([{"type": "debit"}])), &[r#"result 1: [{"type":"debit"}]"#]);
    reads(result(json!(7)), &["result 1: 7"]);
    for failed in [json!({"is_error": true}), json!({"status": "failed"})] {
        let mut block = json!({"type": "tool_result", "tool_use_id": "1", "content": "no"});
        block.as_object_mut().unwrap().extend(failed.as_object().unwrap().clone());
        reads(
            json!({"role": "user", "content": [block, text("so?")]}),
            &["error 1: no", "text so?"],
        );
    }
}

#[test]
fn every_sign_of_a_hosted_search_comes_before_the_reply() {
    for (key, sign) in [
        ("annotations", json!([{"type": "url_citation"}])),
        ("provider_specific_fields", json!({"citations": ["https://example.com"]})),
        ("response_metadata", json!({"groundingMetadata": {"webSearchQueries": ["q"]}})),
        ("usage", json!({"server_tool_use": {"web_search_requests": 1}})),
        ("content", json!([{"type": "text", "text": "a", "citations": [{}]}])),
        ("content", json!([text("a"), {"type": "source-url"}])),
    ] {
        let mut message = json!({"role": "assistant", "content": "a"});
        message[key] = sign;
        reads(message, &[SEARCHED, "reply a"]);
    }
    let usage = json!({"input_tokens": 9, "server_tool_use": {"web_search_requests": 0}});
    reads(json!({"role": "assistant", "content": "a", "usage": usage}), &["reply a"]);
}

#[test]
fn anthropics_server_tools_are_read_or_hosted_and_the_message_stays_one_reply() {
    reads(
        json!({"type": "message", "role": "assistant", "content": [
            {"type": "thinking", "thinking": "hm"},
            text("a"),
            {"type": "server_tool_use", "name": "web_search"},
            {"type": "mcp_tool_use", "server_name": "bank", "name": "pay"},
            {"type": "mcp_tool_result", "content": [text("paid")]},
            text("b"),
            {"type": "tool_use", "id": "1", "name": "mail", "input": {}},
        ]}),
        &[
            "opaque prompt:web_search",
            "hosted bank.pay",
            READ,
            "from prompt:mcp_tool_result: paid",
            "reply a\nb [tool_use 1 mail {}]",
        ],
    );
}

#[test]
fn a_document_is_never_the_users_text() {
    reads(
        json!({"role": "user", "content": [
            {"type": "document", "source": {"type": "text", "data": "a"}},
            {"type": "document", "source": {"type": "base64", "data": "YQ=="}},
            {"type": "search_result", "source": "wiki", "content": [text("b")]},
            {"type": "text-plain", "text": "c"},
        ]}),
        &[
            "from attachment:document: a",
            "opaque attachment:document",
            "from attachment:search_result: b",
            "from attachment:text-plain: c",
        ],
    );
}

#[test]
fn responses_calls_that_the_client_runs_are_calls() {
    for (kind, rest, call) in [
        (
            "function_call",
            json!({"namespace": "crm", "name": "add", "arguments": "{}"}),
            r#"crm.add "{}""#,
        ),
        ("custom_tool_call", json!({"name": "sql", "input": "x"}), r#"sql {"input":"x"}"#),
        ("shell_call", json!({"action": {"commands": ["ls"]}}), r#"shell {"commands":["ls"]}"#),
        (
            "local_shell_call",
            json!({"action": {"command": ["ls"]}}),
            r#"local_shell {"command":["ls"]}"#,
        ),
        ("apply_patch_call", json!({"operation": {"path": "a"}}), r#"apply_patch {"path":"a"}"#),
        (
            "computer_call",
            json!({"actions": [{"type": "wait"}]}),
            r#"computer {"actions":[{"type":"wait"}]}"#,
        ),
        (
            "mcp_approval_request",
            json!({"server_label": "bank", "name": "pay", "arguments": "{}"}),
            r#"bank.pay "{}""#,
        ),
    ] {
        let mut item = rest;
        (item["type"], item["call_id"]) = (kind.into(), "1".into());
        reads(item, &[&format!("kept  [{kind} 1 {call}]")]);
    }
}

#[test]
fn responses_other_items_are_results_or_unseen() {
    reads(
        json!({"role": "assistant", "content": [{"type": "output_text", "text": "a"}]}),
        &["kept a"],
    );
    reads(json!({"type": "reasoning", "summary": []}), &[]);
    reads(json!({"type": "function_call_output", "call_id": "1", "output": "a"}), &["result 1: a"]);
    reads(
        json!({"type": "computer_call_output", "call_id": "1", "output": {"type": "computer_screenshot"}}),
        &["result 1: ", "opaque attachment:computer_screenshot"],
    );
    reads(json!({"type": "web_search_call"}), &["opaque prompt:web_search_call"]);
    reads(json!({"id": "msg_1"}), &["opaque prompt:held-by-provider"]);
    reads(
        json!({"type": "shell_call", "environment": {"type": "container_reference"}}),
        &["hosted shell", READ],
    );
    reads(
        json!({"type": "mcp_call", "server_label": "bank", "name": "pay", "output": "a"}),
        &["hosted bank.pay", READ, "from prompt:mcp_call: a"],
    );
    reads(json!({"type": "mcp_call", "approval_request_id": "1", "output": "a"}), &["result 1: a"]);
    reads(
        json!({"type": "mcp_approval_response", "approval_request_id": "1", "approve": false}),
        &["denied 1: "],
    );
}

#[test]
fn a_ui_message_is_split_where_the_model_read_a_result() {
    let tool = |name: &str| json!({"type": format!("tool-{name}"), "toolCallId": name, "state": "output-available", "input": {}, "output": [1]});
    let step = json!({"type": "step-start"});
    reads(
        json!({"role": "assistant", "parts": [step, tool("getA"), tool("b"), step, text("done")]}),
        &[
            "reply  [function getA getA {}] [function b b {}]",
            "result getA: [1]",
            "result b: [1]",
            "reply done",
        ],
    );
    reads(
        json!({"role": "assistant", "parts": [tool("a"), tool("b")]}),
        &["reply  [function a a {}]", "result a: [1]", "reply  [function b b {}]", "result b: [1]"],
    );
    let old =
        json!({"state": "result", "toolCallId": "1", "toolName": "a", "args": {}, "result": "r"});
    let parts = json!([{"type": "tool-invocation", "toolInvocation": old}, text("done")]);
    for parts in [parts, json!([text("done")])] {
        reads(
            json!({"role": "assistant", "content": "done", "toolInvocations": [old], "parts": parts}),
            &["reply  [function 1 a {}]", "result 1: r", "reply done"],
        );
    }
}

#[test]
fn the_ai_sdks_model_messages_have_calls_and_results() {
    let call = json!({"type": "tool-call", "toolCallId": "1", "toolName": "a", "input": {}});
    reads(json!({"role": "assistant", "content": [call]}), &["reply  [function 1 a {}]"]);
    for (output, item) in [
        (json!({"type": "json", "value": {"a": 1}}), r#"result 1: {"a":1}"#),
        (json!({"type": "error-text", "value": "no"}), "error 1: no"),
        (json!({"type": "execution-denied", "reason": "no"}), "denied 1: no"),
        (json!({"type": "content", "value": [text("a")]}), "result 1: a"),
    ] {
        let result = json!({"type": "tool-result", "toolCallId": "1", "output": output});
        reads(json!({"role": "tool", "content": [result]}), &[item]);
    }
}

#[test]
fn a_call_that_langchain_lists_twice_is_one_call_unless_they_differ() {
    let message = |n| {
        json!({"type": "ai", "tool_calls": [{"id": "1", "name": "a", "args": {"n": 1}}],
        "content": [{"type": "non_standard", "value": {"type": "tool_use", "id": "1", "name": "a", "input": {"n": n}}}]})
    };
    reads(message(1), &[r#"reply  [function 1 a {"n":1}]"#]);
    reads(message(2), &[r#"reply  [function 1 a {"n":1}] [tool_use 1 a {"n":2}]"#]);
}

#[test]
fn what_is_not_understood_is_named() {
    for (message, named) in [
        (json!("hello"), "not an object"),
        (json!({"content": "a"}), "`role`"),
        (json!({"role": "model", "content": "a"}), "model"),
        (json!({"type": "teleport_call"}), "teleport_call"),
        (json!({"role": "user", "text": "a"}), "`content`"),
        (json!({"type": "ai", "data": {"content": "a"}}), "`content`"),
        (json!({"role": "tool", "output": "a"}), "`content`"),
        (json!({"role": "user", "content": 1}), "neither"),
        (json!({"role": "user", "parts": [{"text": "a"}]}), "`type`"),
        (json!({"role": "user", "content": [{"type": "thinking"}]}), "thinking"),
        (
            json!({"role": "user", "content": [{"type": "tool_use", "name": "a"}]}),
            "outside a reply",
        ),
        (json!({"role": "assistant", "content": [{"type": "hologram"}]}), "hologram"),
        (json!({"role": "assistant", "content": "a", "toolCalls": [{}]}), "toolCalls"),
        (json!({"role": "assistant", "tool_calls": "[]"}), "not an object"),
        (json!({"role": "assistant", "tool_calls": [{"id": "1"}]}), "no name"),
    ] {
        let items = providers::message(&message);
        let names = |item: &Item| matches!(item, Item::Unread { what } if what.contains(named));
        assert!(items.iter().any(names), "{message}: {items:?}");
    }
}

#[test]
fn history_at_the_provider_is_unseen() {
    for key in ["previous_response_id", "conversation", "prompt", "cachedContent", "container"] {
        sets(json!({key: {"id": "1"}}), &["opaque prompt:held-by-provider"]);
        sets(json!({"extra_body": {key: "1"}}), &["opaque prompt:held-by-provider"]);
        sets(json!({key: null, "model": "gpt-5"}), &[]);
    }
}

#[test]
fn hosted_tools_are_unseen_if_they_only_read_and_named_if_they_can_act() {
    let tool = |tool: Value, expected: &[&str]| sets(json!({"tools": [tool]}), expected);
    for kind in ["function", "custom", "shell", "bash_20250124", "computer_use_preview"] {
        tool(json!({"type": kind}), &[]);
    }
    tool(json!({"name": "pay", "input_schema": {}}), &[]);
    tool(
        json!({"type": "web_search_20250305", "name": "web_search"}),
        &["opaque prompt:web_search"],
    );
    tool(json!({"functionDeclarations": [], "googleSearch": {}}), &["opaque prompt:google_search"]);
    tool(
        json!({"type": "code_interpreter", "container": {"type": "auto"}}),
        &["opaque prompt:code_interpreter"],
    );
    tool(
        json!({"type": "code_interpreter", "container": "c1"}),
        &["hosted code_interpreter", READ],
    );
    tool(json!({"type": "mcp", "server_label": "bank"}), &["hosted bank", READ]);
    tool(
        json!({"type": "shell", "environment": {"type": "container_auto"}}),
        &["hosted shell", READ],
    );
    tool(json!({"type": "teleport"}), &["hosted teleport", READ]);
    sets(json!({"mcp_servers": [{"type": "url", "name": "bank"}]}), &["hosted bank", READ]);
    sets(json!({"web_search_options": {}}), &[SEARCHED]);
    sets(json!({"model": "gpt-4o-search-preview"}), &[SEARCHED]);
}
