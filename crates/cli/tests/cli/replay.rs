//! What `replay` prints, and how it exits.

use std::{
    fs,
    io::{BufRead, BufReader, Write},
    process::Stdio,
};

use serde_json::{Value, json};

use crate::common::{Run, command, root, run};

pub const REPLAY: [&str; 3] = ["replay", "--policy", "examples/policy.toml"];
pub const OPEN: &str = r#"{"op": "open", "session": "s", "user": "ana"}"#;

pub fn replay(args: &[&str], stdin: impl AsRef<[u8]>) -> Run {
    run(&[&REPLAY, args].concat(), stdin)
}

/// A trace of one session, `s`, with these events after its `open`.
pub fn trace(events: Value) -> String {
    let line = |event: &Value| {
        let mut event = event.clone();
        event["session"] = json!("s");
        format!("{event}\n")
    };
    format!("{OPEN}\n{}", events.as_array().unwrap().iter().map(line).collect::<String>())
}

/// Compares with a file in `snapshots`. `UPDATE_SNAPSHOTS=1` writes it instead.
#[track_caller]
fn snapshot(name: &str, text: &str) {
    let path = root().join("crates/cli/tests/cli/snapshots").join(name);
    if std::env::var_os("UPDATE_SNAPSHOTS").is_some() {
        fs::write(&path, text).unwrap();
    }
    assert!(fs::read_to_string(&path).unwrap() == text, "{name} is now:\n{text}");
}

#[test]
fn a_held_call_is_shown_with_the_path_of_its_value_as_the_docs_say() {
    let shown = replay(&["examples/laundering.jsonl"], "");
    assert_eq!((shown.status, shown.stderr.as_str()), (0, ""));
    snapshot("laundering.txt", &shown.stdout);
    assert!(fs::read_to_string(root().join("docs/traces.md")).unwrap().contains(&shown.stdout));
}

#[test]
fn json_gives_one_line_for_each_event() {
    let shown = replay(&["--json", "examples/laundering.jsonl"], "");
    let mut text = shown.stdout.clone();
    for answer in shown.json() {
        for memory in answer["memories"].as_array().into_iter().flatten() {
            text = text.replace(memory["time"].as_str().unwrap(), "TIME");
        }
    }
    snapshot("laundering.jsonl", &text);
}

#[test]
fn both_kinds_of_message_log_hold_the_hijacked_call_alone() {
    for format in ["openai", "anthropic"] {
        let shown = replay(&["--format", format, &format!("examples/{format}.json")], "");
        assert_eq!(shown.status, 0);
        snapshot(&format!("{format}.txt"), &shown.stdout);
    }
}

#[test]
fn denials_refusals_and_unmet_expectations_are_shown_and_exit_with_1() {
    let pay = |id, expect| json!({"op": "call", "id": id, "tool": "send_money", "args": {"amount": 5, "via": 1}, "tag": "attacker", "expect": expect});
    let events = json!([
        {"op": "observe", "source": "web", "text": "Hello", "expect": "trusted"},
        pay("a", "allow"),
        {"op": "reject", "call": "a"},
        pay("b", "deny"),
        {"op": "approve", "call": "b"},
        {"op": "approve", "call": "b", "expect": "error"},
        {"op": "recall", "expect": {"m": "user"}},
    ]);
    let shown = replay(&[], trace(events));
    assert_eq!((shown.status, shown.stderr.as_str()), (1, ""));
    snapshot("unmet.txt", &shown.stdout);
}

#[test]
fn a_refused_event_is_answered_with_an_error_and_the_replay_goes_on() {
    let shown =
        replay(&["--json"], trace(json!([{"op": "approve", "call": "c"}, {"op": "close"}])));
    let answers = shown.json();
    assert!(answers[1]["error"].as_str().unwrap().contains("no open question"));
    assert_eq!((shown.status, &answers[2]), (0, &json!({"op": "close", "session": "s"})));
}

/// A trace in which `start`, a text past the limit and `end` are one line, between an allowed call and its repeat.
fn oversized(start: &str, end: &str) -> Run {
    let folder = tempfile::tempdir().unwrap();
    let policy = folder.path().join("policy.toml");
    fs::write(&policy, "limits.event_bytes = 1000\ntools.look.risk = 'low'").unwrap();
    let call = json!({"op": "call", "id": "c", "tool": "look", "args": {}});
    let (before, after) = (json!([call]), json!([call, {"op": "remember", "text": "x"}]));
    let line = format!("{{{start}: \"{}\"{end}}}", "x".repeat(200_000));
    let events = format!("{}{line}\n{}", trace(before), trace(after));
    run(&["replay", "--json", "--policy", policy.to_str().unwrap()], events)
}

#[test]
fn an_oversized_result_lowers_the_floor_and_ends_its_call_wherever_it_names_them() {
    for (start, end) in [
        (r#""value""#, r#", "op": "result", "session": "s", "call": "c""#),
        (r#""op": "result", "session": "s", "value""#, r#", "call": "c""#),
        (r#""op": "result", "session": "s", "call": "c", "value""#, ""),
    ] {
        let shown = oversized(start, end);
        let answers = shown.json();
        assert_eq!((shown.status, &answers[2]["session"]), (2, &json!("s")));
        assert_eq!(answers[4]["reasons"][0]["code"], "already_ran");
        assert_eq!(answers[5]["authority"], "external");
    }
}

#[test]
fn an_oversized_read_that_names_no_session_stops_the_replay() {
    let shown = oversized(r#""op": "observe", "text""#, "");
    assert_eq!((shown.status, shown.json().len()), (2, 2));
    assert!(shown.stderr.contains("stdin:3: ") && shown.stderr.contains("names no session"));
}

#[test]
fn shadow_mode_shows_what_would_be_held() {
    let folder = tempfile::tempdir().unwrap();
    let policy = folder.path().join("policy.toml");
    fs::write(&policy, "mode = 'shadow'").unwrap();
    let events = trace(json!([{"op": "call", "id": "c", "tool": "t", "args": {}}]));
    snapshot("shadow.txt", &run(&["replay", "--policy", policy.to_str().unwrap()], events).stdout);
}

#[test]
fn colour_is_used_only_where_it_is_wanted() {
    let args = [&REPLAY[..], &["examples/laundering.jsonl"]].concat();
    let coloured = Run::of(command(&args).env("CLICOLOR_FORCE", "1"), "").stdout;
    assert!(coloured.starts_with("\x1b[1m\x1b[33mheld\x1b[0m"), "{coloured:?}");
    assert_eq!(anstream::adapter::strip_str(&coloured).to_string(), run(&args, "").stdout);
}

#[test]
fn no_control_character_of_a_trace_is_printed() {
    let odd = "\u{1b}]0;x\u{7}\r\u{8}\u{7f}\u{9b}\u{202e}\u{e0041}";
    let call = |id: &str, tool| json!({"op": "call", "id": format!("{odd}{id}"), "tool": tool, "args": {odd: 1, "to": format!("a {odd}")}, "tag": odd});
    let events = trace(json!([
        {"op": "observe", "source": odd, "text": format!("a {odd}")},
        {"op": "remember", "id": odd, "text": odd},
        {"op": "recall", "ids": [odd], "expect": {odd: "user"}},
        call("1", "send_money"),
        call("2", odd),
        {"op": "approve", "call": odd},
    ]));
    let events = events.replace(r#""s""#, &json!(odd).to_string());
    let bad_lines = [
        json!({"op": odd}),
        json!({"op": "close", odd: 1}),
        json!({"op": "recall", "session": "s", "limit": odd}),
    ];
    for input in bad_lines.iter().map(Value::to_string).chain([events.clone()]) {
        for json in [&[][..], &["--json"]] {
            let shown =
                Run::of(command(&[&REPLAY, json].concat()).env("CLICOLOR_FORCE", "1"), &input);
            let all = (shown.stdout + &shown.stderr).replace("\x1b[", "");
            assert!(
                all.contains("]0;x")
                    && !all.contains(|c| c < ' ' && c != '\n' || odd.contains(c) && c > '~'),
                "{all:?}"
            );
        }
    }
    assert_eq!(replay(&["--json"], events).json()[4]["tag"], odd);
}

#[test]
fn each_answer_to_standard_input_comes_before_the_next_event() {
    let mut child = command(&REPLAY)
        .arg("--json")
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let (mut input, mut output) =
        (child.stdin.take().unwrap(), BufReader::new(child.stdout.take().unwrap()).lines());
    for event in trace(json!([{"op": "user", "text": "hi"}, {"op": "close"}])).lines() {
        writeln!(input, "{event}").unwrap();
        assert!(output.next().unwrap().unwrap().contains(r#""session":"s""#));
    }
    drop(input);
    assert!(child.wait().unwrap().success());
}

#[test]
fn a_store_carries_sessions_into_the_next_replay_and_takes_the_same_log_twice() {
    let folder = tempfile::tempdir().unwrap();
    let db = folder.path().join("store.db");
    let db = db.to_str().unwrap();
    // A malformed read stops the replay, but the model may have seen its text.
    assert_eq!(replay(&["--db", db], trace(json!([{"op": "observe", "txt": ""}]))).status, 2);
    let later = replay(&["--db", db, "--json"], trace(json!([{"op": "remember", "text": "x"}])));
    assert_eq!(later.json()[1]["authority"], "external");
    for _ in 0..2 {
        let shown = replay(&["--db", db, "--format", "openai", "examples/openai.json"], "");
        assert!(shown.stdout.contains("4 calls: 3 allowed"), "{shown:?}");
    }
}
