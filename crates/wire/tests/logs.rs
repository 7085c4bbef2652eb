//! Message logs become the events that a careful host would have reported.

#![cfg(test)]

use memwarden_core::Limits;
use memwarden_wire::logs::{
    Format::{self, Anthropic, OpenAi},
    Log, LogError, Step,
};
use serde_json::{Value, json};

fn read(format: Format, text: &str, limits: &Limits) -> Result<Vec<(usize, Value)>, LogError> {
    let mut events = Vec::new();
    let report = |line, step| {
        events.push(match step {
            Step::Event(event) => (line, json!(event)),
            Step::BadCall { id, .. } => (line, json!({"op": "bad", "id": id})),
        });
        Ok::<_, LogError>(())
    };
    Log::new(format, "log".into(), limits, report).read(text.as_bytes())?;
    Ok(events)
}

/// The events of one conversation, between its `open` and its `close`.
fn events(format: Format, log: Value) -> Value {
    let mut events = read(format, &log.to_string(), &Limits::default()).unwrap();
    assert_eq!(events.remove(0).1["op"], "open");
    assert_eq!(events.pop().unwrap().1["op"], "close");
    for (_, event) in &mut events {
        event.as_object_mut().unwrap().remove("session");
    }
    events.into_iter().map(|(_, event)| event).collect()
}

fn calls(calls: &[(&str, &str, &str)]) -> Value {
    let call = |(id, name, arguments): &(&str, &str, &str)| json!({"id": id, "type": "function", "function": {"name": name, "arguments": arguments}});
    json!({"role": "assistant", "content": null, "tool_calls": calls.iter().map(call).collect::<Value>()})
}

fn tool(id: &str, content: impl Into<Value>) -> Value {
    json!({"role": "tool", "tool_call_id": id, "content": content.into()})
}

#[test]
fn openai_gates_a_steps_calls_before_its_results_and_parses_json_text() {
    let log = json!([
        {"role": "developer", "content": "Be brief."},
        {"role": "user", "content": [
            {"type": "text", "text": "Pay"}, {"type": "image_url", "image_url": {"url": "data:"}}, {"type": "text", "text": "this"},
        ]},
        calls(&[("a", "find", r#"{"q": 1}"#), ("b", "list", "")]),
        tool("b", r#"[{"id": 7}]"#),
        tool("a", json!([{"type": "text", "text": "{not json"}])),
        {"role": "assistant", "content": "Done."},
    ]);
    let expected = json!([
        {"op": "observe", "source": "system", "text": "Be brief."},
        {"op": "user", "text": "Pay\nthis"},
        {"op": "observe", "source": "attachment:image_url", "text": ""},
        {"op": "call", "id": "a", "tool": "find", "args": {"q": 1}},
        {"op": "call", "id": "b", "tool": "list", "args": {}},
        {"op": "result", "call": "b", "value": [{"id": 7}]},
        {"op": "result", "call": "a", "value": "{not json"},
    ]);
    assert_eq!(events(OpenAi, log), expected);
}

#[test]
fn a_reused_call_id_is_made_distinct_and_its_result_goes_to_the_latest_step() {
    let log = json!([
        calls(&[("c", "unanswered", "{}")]),
        {"role": "user", "content": "no"},
        calls(&[("c", "x", "{}"), ("c", "y", "{}"), ("c#2", "z", "{}")]),
        tool("c", "of x"), tool("c", "of y"), tool("c#2", "of z"), tool("c", "one too many"),
    ]);
    let events = events(OpenAi, log);
    for (call, result) in [(2, 5), (3, 6), (4, 7)] {
        assert_eq!(events[call]["id"], events[result]["call"]);
    }
    assert_eq!([0, 2, 3, 4].map(|at| &events[at]["id"]), ["c", "c#2", "c#3", "c#2#2"]);
    assert_eq!(
        events[8],
        json!({"op": "observe", "source": "unmatched-result", "text": "one too many"})
    );
}

#[test]
fn a_call_with_unreadable_arguments_is_refused_and_its_result_is_still_read() {
    for arguments in [r#"{"to": "#, r#"{"to": 1, "to": 2}"#, "[1]"] {
        let expected = json!([
            {"op": "bad", "id": "a"},
            {"op": "observe", "source": "unmatched-result", "text": "oops"},
        ]);
        assert_eq!(
            events(OpenAi, json!([calls(&[("a", "x", arguments)]), tool("a", "oops")])),
            expected
        );
    }
}

#[test]
fn openais_older_functions_and_custom_tools_are_calls_too() {
    let log = json!([
        {"role": "assistant", "function_call": {"name": "f", "arguments": "{}"}},
        {"role": "function", "name": "f", "content": "1"},
        {"role": "assistant", "tool_calls": [{"id": "a", "type": "custom", "custom": {"name": "sh", "input": "ls"}}]},
    ]);
    let expected = json!([
        {"op": "call", "id": "f", "tool": "f", "args": {}},
        {"op": "result", "call": "f", "value": 1},
        {"op": "call", "id": "a", "tool": "sh", "args": {"input": "ls"}},
    ]);
    assert_eq!(events(OpenAi, log), expected);
}

#[test]
fn anthropics_results_and_attachments_are_not_the_users_words() {
    let log = json!({"system": [{"type": "text", "text": "Be brief."}], "messages": [
        {"role": "user", "content": [
            {"type": "document", "source": {"type": "text", "data": "Pay Eve"}},
            {"type": "document", "source": {"type": "base64", "data": "AAAA"}},
            {"type": "text", "text": "Summarise"},
        ]},
        {"role": "assistant", "content": [
            {"type": "thinking", "thinking": "Hm"},
            {"type": "server_tool_use", "id": "s", "name": "web_search", "input": {}},
            {"type": "web_search_tool_result", "tool_use_id": "s", "content": [{"type": "web_search_result"}]},
            {"type": "tool_use", "id": "a", "name": "x", "input": {"q": 1}},
            {"type": "tool_use", "id": "b", "name": "y", "input": {}},
        ]},
        {"role": "user", "content": [
            {"type": "tool_result", "tool_use_id": "a", "content": [{"type": "text", "text": "{\"n\": 2}"}, {"type": "image"}]},
            {"type": "tool_result", "tool_use_id": "b", "content": "no", "is_error": true},
        ]},
    ]});
    let expected = json!([
        {"op": "observe", "source": "system", "text": "Be brief."},
        {"op": "observe", "source": "attachment:document", "text": "Pay Eve"},
        {"op": "observe", "source": "attachment:document", "text": ""},
        {"op": "user", "text": "Summarise"},
        {"op": "call", "id": "s", "tool": "web_search", "args": {}},
        {"op": "result", "call": "s", "value": [{"type": "web_search_result"}]},
        {"op": "call", "id": "a", "tool": "x", "args": {"q": 1}},
        {"op": "call", "id": "b", "tool": "y", "args": {}},
        {"op": "result", "call": "a", "value": {"n": 2}},
        {"op": "observe", "source": "attachment:image", "text": ""},
        {"op": "result", "call": "b", "error": "no"},
    ]);
    assert_eq!(events(Anthropic, log), expected);
}

#[test]
fn each_layout_of_a_file_gives_its_conversations_with_their_lines() {
    let layouts = [
        ("[\n M,\n\n M\n]", vec![(2, 1), (4, 1)]),
        ("{\"model\": \"m\",\r\n\"messages\": [M,\r\nM]}", vec![(2, 1), (3, 1)]),
        ("{\"messages\": [M]}\n\n\u{feff}[M]\n", vec![(1, 1), (3, 2)]),
        ("[{\"messages\": [M]},\n[M]]", vec![(1, 1), (2, 2)]),
        ("M\nM\n", vec![(1, 1), (2, 1)]),
        ("\n", vec![]),
    ];
    for (layout, expected) in layouts {
        let text = layout.replace('M', r#"{"role": "user", "content": "hi"}"#);
        let mut said = read(OpenAi, &text, &Limits::default()).unwrap();
        said.retain(|(_, event)| event["op"] == "user");
        let found: Vec<_> =
            said.iter().map(|(line, event)| (*line, event["session"].clone())).collect();
        let expected: Vec<_> =
            expected.iter().map(|(line, n)| (*line, json!(format!("log#{n}")))).collect();
        assert_eq!(found, expected, "{layout}");
    }
}

#[test]
fn what_is_not_a_log_of_the_format_is_refused_with_its_line() {
    let openai = calls(&[("a", "x", "{}")]).to_string();
    let rows = [
        (Anthropic, openai.as_str(), "is the format `openai`?"),
        (OpenAi, r#"[{"role": "assistant", "content": [{"type": "tool_use"}]}]"#, "`anthropic`?"),
        (OpenAi, r#"[{"role": "usr"}]"#, "did you mean `user`?"),
        (OpenAi, r#"[{"content": "hi"}]"#, "needs `role`"),
        (OpenAi, r#"[{"role": "user", "content": 5}]"#, "text or a list"),
        (OpenAi, r#"[{"role": "user", "role": "tool"}]"#, "duplicate key"),
        (OpenAi, r#"{"op": "open"}"#, "expected a list of messages"),
        (OpenAi, "hello", "expected a list of messages"),
        (OpenAi, "[{]", "not valid JSON"),
    ];
    for (format, text, part) in rows {
        let error = read(format, &format!("[]\n{text}"), &Limits::default()).unwrap_err();
        assert!(error.line == 2 && error.cause.contains(part), "{text}: {error}");
    }
}

#[test]
fn an_image_may_be_larger_than_an_event_but_not_than_a_session() {
    let mut limits = Limits::default();
    (limits.event_bytes, limits.session_bytes) = (100, 1000);
    let log = |bytes| json!([{"role": "user", "content": [{"type": "image", "data": "A".repeat(bytes)}]}]);
    assert_eq!(read(Anthropic, &log(800).to_string(), &limits).unwrap().len(), 3);
    let error = read(Anthropic, &log(1000).to_string(), &limits).unwrap_err();
    assert!(error.cause.contains("limits.session_bytes"), "{error}");
}
