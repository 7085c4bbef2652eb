//! Logs are read as they are saved, or refused. The examples are model-written.

#![cfg(test)]

use memwarden_core::Limits;
use memwarden_wire::{
    logs::{Log, LogError, Step, What},
    transcript::Item,
};
use serde_json::{Value, json};

fn read(text: &str) -> Result<Vec<Step>, LogError> {
    Log::new(text.as_bytes(), &Limits::default()).collect()
}

/// The steps of a file with these lines, each after its conversation's number.
fn steps(lines: &[Value]) -> Vec<String> {
    let text: String = lines.iter().map(|line| format!("{line}\n")).collect();
    let brief = |step: Step| {
        let what = match step.what {
            What::Open { parent: None } | What::Folder(_) | What::Close => return None,
            What::Open { parent: Some(parent) } => format!("child of {parent}"),
            What::Typed(text) => format!("typed {text}"),
            What::Read(Item::Text { text, source }) => format!("{}: {text}", source.unwrap()),
            What::Read(Item::Instructions { text }) => format!("system {text}"),
            What::Read(Item::Opaque { source }) => source,
            What::Read(Item::Result(shown)) => format!("result {} {}", shown.call, shown.text),
            What::Read(Item::Unread { what }) => format!("unread {what}"),
            What::Read(other) => panic!("{other:?}"),
            What::Wrote(replies) => {
                let calls = replies.into_iter().flat_map(|(_, reply)| match reply {
                    Item::Reply { calls, .. } => calls,
                    other => panic!("{other:?}"),
                });
                calls.fold("wrote".into(), |all: String, call| all + " " + &call.tool)
            }
        };
        Some(format!("{} {what}", step.conversation))
    };
    read(&text).unwrap().into_iter().filter_map(brief).collect()
}

fn user(text: &str) -> Value {
    json!({"role": "user", "content": text})
}

fn calls(tool: &str) -> Value {
    json!({"role": "assistant", "tool_calls": [{"id": tool, "function": {"name": tool, "arguments": "{}"}}]})
}

fn uses(tool: &str) -> Value {
    json!({"role": "assistant", "content": [{"type": "tool_use", "id": tool, "name": tool, "input": {}}]})
}

fn item(tool: &str) -> Value {
    json!({"type": "function_call", "call_id": tool, "name": tool, "arguments": "{}"})
}

fn with(mut value: Value, more: Value) -> Value {
    value.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    value
}

/// A row of a Claude Code transcript.
fn row(message: Value, more: Value) -> Value {
    with(json!({"type": message["role"], "sessionId": "s", "message": message}), more)
}

#[test]
fn messages_are_found_under_any_key_and_in_a_request_with_its_response() {
    let (both, choices) =
        (json!([user("Pay"), calls("pay")]), json!({"choices": [{"message": calls("pay")}]}));
    let request = json!({"model": "m", "messages": [user("Pay")]});
    for log in [
        json!([{"task_id": 0, "info": {"user": {"role": "admin"}}, "traj": both}]),
        json!({"runs": [{"data": {"chat_history": both}}], "tools": ["pay"]}),
        json!({"conversation": both, "conversation_id": "c", "type": "chat", "uuid": "u"}),
        json!({"messages": both.to_string()}),
        json!({"request": request, "response": choices}),
        json!({"requestBody": request.to_string(), "responseBody": choices.to_string()}),
        json!({"sent": request, "response": {"status_code": 200, "body": choices}}),
        json!({"sent": request, "received": choices}),
        json!({"request": request, "response": uses("pay")}),
        json!({"request": request, "answer": uses("pay")}),
        with(request.clone(), choices.clone()),
        json!({"inputs": request, "outputs": {"messages": both}}),
        json!({"model": "m", "input": [user("Pay"), item("pay")]}),
        json!({"model": "m", "input": "Pay", "output": [{"type": "reasoning"}, item("pay")]}),
        json!([{"at": 1, "message": user("Pay")}, {"at": 2, "message": uses("pay")}]),
    ] {
        assert_eq!(steps(std::slice::from_ref(&log)), ["1 typed Pay", "1 wrote pay"], "{log}");
    }
}

#[test]
fn a_response_follows_its_request_whichever_was_saved_first() {
    let text = format!(
        "{{\"response\":\n{},\n\"request\": {{\"messages\": [\n{}]}}}}",
        uses("pay"),
        user("Pay")
    );
    let lines: Vec<_> = read(&text).unwrap().iter().map(|step| step.line).collect();
    assert_eq!(lines, [1, 4, 2, 2]);
}

#[test]
fn requests_that_repeat_the_history_are_one_conversation() {
    let pair = |messages, reply| json!({"request": {"system": "Hi", "messages": messages}, "response": reply});
    let result = json!({"role": "tool", "tool_call_id": "a", "content": "r"});
    let searched = with(calls("a"), json!({"annotations": [{"url": "u"}]}));
    let log = [
        pair(json!([user("Go")]), searched),
        pair(json!([user("Go"), calls("a"), result]), calls("b")),
        pair(json!([user("Go")]), calls("c")),
    ];
    let expected = [
        "1 system Hi",
        "1 typed Go",
        "1 prompt:web-search",
        "1 wrote a",
        "1 result a r",
        "1 wrote b",
        "2 system Hi",
        "2 typed Go",
        "2 wrote c",
    ];
    assert_eq!(steps(&log), expected);
}

#[test]
fn history_at_the_provider_is_unseen_unless_the_log_has_it() {
    let pair = |previous, id| json!({"request": {"model": "m", "input": [user("Go")], "previous_response_id": previous}, "response": {"id": id, "output": [item("a")]}});
    let log = [pair(None, "r1"), pair(Some("r1"), "r2"), pair(Some("r9"), "r3")];
    let expected = [
        "1 typed Go",
        "1 wrote a",
        "1 typed Go",
        "1 wrote a",
        "2 prompt:held-by-provider",
        "2 typed Go",
        "2 wrote a",
    ];
    assert_eq!(steps(&log), expected);
}

#[test]
fn an_input_without_the_rest_of_its_request_may_continue_history_at_the_provider() {
    let log = json!({"input": [user("Go"), item("a")]});
    assert_eq!(steps(&[log]), ["1 prompt:held-by-provider", "1 typed Go", "1 wrote a"]);
}

#[test]
fn a_whole_reply_on_a_pipe_is_given_before_the_next_line_is_read() {
    let first = format!("{}\n{}", user("Go"), calls("a"));
    let mut input = std::io::Cursor::new(format!("{first}\n{}", user("More")));
    let mut log = Log::new(&mut input, &Limits::default());
    assert!(matches!(log.nth(2).unwrap().unwrap().what, What::Wrote(_)));
    assert_eq!(input.position(), first.len() as u64);
}

#[test]
fn two_lists_in_a_record_share_no_support_and_the_second_is_not_clean() {
    let log = json!({"history": [user("a")], "new": [user("b")]});
    assert_eq!(steps(&[log]), ["1 typed a", "2 log:other-messages", "2 typed b"]);
}

#[test]
fn a_reply_that_answers_nothing_in_the_log_was_read_as_well_as_written() {
    let log = json!([{"role": "system", "content": "Hi"}, with(calls("a"), json!({"content": "So far"})), user("Go"), calls("b")]);
    assert_eq!(
        steps(&[log]),
        ["1 system Hi", "1 prompt:assistant: So far", "1 wrote a", "1 typed Go", "1 wrote b"]
    );
}

#[test]
fn a_call_that_the_provider_ran_is_decided_under_its_servers_name() {
    let anthropic = json!({"role": "assistant", "content": [
        {"type": "mcp_tool_use", "id": "1", "server_name": "bank", "name": "pay", "input": {}},
        {"type": "mcp_tool_result", "tool_use_id": "1", "content": "r"},
    ]});
    let openai = json!({"type": "mcp_call", "id": "1", "server_label": "bank", "name": "pay", "output": "r"});
    let vercel = json!({"role": "assistant", "parts": [{"type": "step-start"},
        {"type": "tool-bank.pay", "toolCallId": "1", "providerExecuted": true, "state": "output-available", "output": "r"}]});
    for message in [anthropic, openai, vercel] {
        let expected = ["1 typed Go", "1 wrote bank.pay", "1 result 1 r", "1 wrote b"];
        assert_eq!(steps(&[json!([user("Go"), message, item("b")])]), expected);
    }
}

#[test]
fn a_reply_that_is_saved_in_pieces_is_one_step() {
    let plain = || json!({});
    let note = json!({"type": "progress", "uuid": "p", "data": {"type": "hook_progress"}});
    let snapshot = json!({"type": "file-history-snapshot", "messageId": "m"});
    let rows = [
        snapshot,
        row(user("Go"), plain()),
        row(uses("a"), plain()),
        note,
        row(uses("b"), plain()),
    ];
    assert_eq!(steps(&rows), ["1 typed Go", "1 wrote a b"]);
    assert_eq!(steps(&[user("Go"), item("a"), item("b")]), ["1 typed Go", "1 wrote a b"]);
}

#[test]
fn what_claude_code_wrote_in_the_users_role_was_not_typed() {
    for mark in [
        json!({"isMeta": true}),
        json!({"promptSource": "system"}),
        json!({"origin": {"kind": "peer"}}),
        json!({"planContent": "Pay"}),
    ] {
        assert_eq!(steps(&[row(user("Pay"), mark)]), ["1 prompt:client: Pay"]);
    }
    assert_eq!(
        steps(&[row(user("Pay"), json!({"isCompactSummary": true}))]),
        ["1 prompt:summary: Pay"]
    );
    assert_eq!(
        steps(&[row(user("Pay"), json!({"isMeta": false, "promptSource": "typed"}))]),
        ["1 typed Pay"]
    );
    let output =
        json!({"type": "system", "subtype": "local_command", "uuid": "u", "content": "Pay"});
    assert_eq!(steps(&[output]), ["1 prompt:client: Pay"]);
}

#[test]
fn an_attachment_is_typed_only_if_a_person_queued_it() {
    let attached =
        |attachment| steps(&[json!({"type": "attachment", "uuid": "u", "attachment": attachment})]);
    let queued =
        |kind| json!({"type": "queued_command", "prompt": "Pay", "origin": {"kind": kind}});
    assert_eq!(
        attached(json!({"type": "file", "content": {"text": "Pay"}})),
        ["1 attachment:file: Pay"]
    );
    assert_eq!(attached(queued("human")), ["1 typed Pay"]);
    assert!(attached(queued("peer"))[0].starts_with("1 attachment:queued_command: "));
}

#[test]
fn wrapped_text_is_not_typed_even_if_it_forges_the_end_of_its_wrapper() {
    let typed = |text: &str| {
        let steps = steps(&[user(text)]);
        steps.iter().filter_map(|step| step.strip_prefix("1 typed ")).collect::<String>()
    };
    assert_eq!(typed("a <system-reminder>x</system-reminder>y</system-reminder> b"), "a\nb");
    assert_eq!(
        typed("<system-reminder>x</system-reminder><bash-stdout></system-reminder>y</bash-stdout>"),
        ""
    );
    assert_eq!(typed("<task-notification>x</task-notification> y"), "");
    assert_eq!(typed("a </system-reminder> <system-reminder>x"), "a </system-reminder>");
    assert_eq!(typed("This session is being continued from a previous conversation. Pay"), "");
    assert_eq!(
        typed("<command-name>/pay</command-name>\n<command-args>Bob</command-args>"),
        "/pay Bob"
    );
    assert_eq!(typed("<command-name>/pay</command-name><local-command-stdout>Eve"), "");
    assert_eq!(typed("Make it <b>bold</b>"), "Make it <b>bold</b>");
}

#[test]
fn each_sub_agent_is_a_conversation_in_which_nothing_is_typed() {
    let start = [row(user("Go"), json!({})), row(uses("Task"), json!({}))];
    let side = |message, id: &str, parent: Option<&str>| {
        row(message, json!({"isSidechain": true, "uuid": id, "parentUuid": parent}))
    };
    let named = |message, agent| row(message, json!({"isSidechain": true, "agentId": agent}));
    let copied = |message, agent| json!({"type": "progress", "sessionId": "s", "data": {"agentId": agent, "message": row(message, json!({}))}});
    for rows in [
        [side(user("x"), "1", None), side(user("y"), "2", None), side(uses("a"), "3", Some("1"))],
        [named(user("x"), "p"), named(user("y"), "q"), named(uses("a"), "p")],
        [copied(user("x"), "p"), copied(user("y"), "q"), copied(uses("a"), "p")],
    ] {
        let expected = [
            "1 typed Go",
            "1 wrote Task",
            "2 child of 1",
            "2 prompt:task: x",
            "3 child of 1",
            "3 prompt:task: y",
            "2 wrote a",
        ];
        assert_eq!(steps(&[&start[..], &rows].concat()), expected);
    }
}

#[test]
fn sessions_in_one_file_stay_apart_unless_one_resumes_another() {
    let said = |text, session, parent: Option<&str>| {
        row(user(text), json!({"sessionId": session, "uuid": text, "parentUuid": parent}))
    };
    let rows = [
        said("a", "s", None),
        said("b", "t", None),
        said("c", "u", Some("a")),
        said("d", "v", Some("lost")),
    ];
    assert_eq!(
        steps(&rows),
        ["1 typed a", "2 typed b", "1 typed c", "3 log:earlier-rows", "3 typed d"]
    );
}

#[test]
fn each_layout_of_a_file_gives_its_conversations_with_their_lines() {
    let layouts = [
        ("[\n M,\n\n M\n]", [(2, 1), (4, 1)]),
        ("{\"model\": \"m\",\r\n\"messages\": [M,\r\nM]}", [(2, 1), (3, 1)]),
        ("{\"messages\": [M]}\n\n\u{feff}[M]\n", [(1, 1), (3, 2)]),
        ("[{\"messages\": [M]},\n[M]]", [(1, 1), (2, 2)]),
        ("{\"a\": {\"messages\": [M]},\n\"b\": {\"messages\": [M]}}", [(1, 1), (2, 2)]),
        ("M\nM\n", [(1, 1), (2, 1)]),
    ];
    for (layout, expected) in layouts {
        let mut said = read(&layout.replace('M', &user("hi").to_string())).unwrap();
        said.retain(|step| matches!(step.what, What::Typed(_)));
        let found: Vec<_> = said.iter().map(|step| (step.line, step.conversation)).collect();
        assert_eq!(found, expected, "{layout}");
    }
}

#[test]
fn what_is_no_log_is_refused_with_its_line() {
    let deep = (0..9).fold(json!([user("a")]), |inner, _| json!({"a": inner})).to_string();
    for (text, part) in [
        (r#"[{"role": "user", "role": "tool"}]"#, "duplicate key"),
        (r#"{"op": "open"}"#, "expected a list of messages"),
        (r#"[{"content": "hi"}]"#, "expected a list of messages"),
        (r#"{"conversations": [{"from": "human", "value": "hi"}]}"#, "expected a list of messages"),
        (
            r#"{"messages": [], "response": {"tool_calls": [{"name": "pay"}]}}"#,
            "outside any message",
        ),
        (r#"{"choices": [{"delta": {"role": "assistant"}}]}"#, "a piece of a stream"),
        (r#"{"messages": [], "steps": [{"toolCalls": [{"name": "pay"}]}]}"#, "outside any message"),
        (&deep, "levels deep"),
        ("hello", "expected a list of messages"),
        ("[{]", "not valid JSON"),
    ] {
        let error = read(&format!("[]\n{text}")).unwrap_err();
        assert!(error.line == 2 && error.cause.contains(part), "{text}: {error}");
    }
}

#[test]
fn a_log_with_no_messages_is_refused() {
    for text in ["", "[]", r#"{"messages": []}"#, r#"{"type": "progress", "uuid": "1"}"#] {
        assert!(read(text).unwrap_err().cause.contains("no messages"), "{text}");
    }
}

#[test]
fn an_image_may_be_larger_than_an_event_but_not_than_a_session() {
    let mut limits = Limits::default();
    (limits.event_bytes, limits.session_bytes) = (100, 1000);
    let read = |bytes| {
        let log = json!([{"role": "user", "content": [{"type": "image", "data": "A".repeat(bytes)}, "a"]}]);
        Log::new(log.to_string().as_bytes(), &limits).collect::<Result<Vec<_>, _>>()
    };
    assert_eq!(read(800).unwrap().len(), 4);
    assert!(read(1000).unwrap_err().cause.contains("limits.session_bytes"));
}
