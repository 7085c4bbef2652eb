//! Reading the lines of a trace.

#![cfg(test)]

use memwarden_core::{ErrorCode, Limits, event::Event};
use memwarden_wire::trace::{Action, Expect, Line};
use serde_json::{Value, json};

fn event(json: &str) -> Event {
    match Line::parse(json.as_bytes(), &Limits::default()).unwrap().action {
        Action::Event(event) => event,
        other => panic!("{other:?}"),
    }
}

#[test]
fn every_event_is_written_as_it_was_read() {
    let lines = json!([
        {"op": "open", "session": "s", "user": "u", "tenant": "t", "view": "partial", "user_authority": "trusted"},
        {"op": "open", "session": "s", "parent": "p", "keep": ["a"]},
        {"op": "user", "session": "s", "id": "a", "text": "hi", "tools": []},
        {"op": "observe", "session": "s", "text": "", "source": "web"},
        {"op": "observe", "session": "s", "text": "x", "from": "p"},
        {"op": "call", "session": "s", "id": "c", "tool": "t", "args": {"a": [1, 2.5, null]}},
        {"op": "result", "session": "s", "call": "c", "value": null},
        {"op": "result", "session": "s", "call": "c", "error": "no"},
        {"op": "remember", "session": "s", "id": "m", "quote": "a", "scope": "shared", "risk": "low"},
        {"op": "recall", "session": "s", "query": "q", "ids": ["m"], "limit": 2, "min_authority": "user"},
        {"op": "forget", "session": "s", "id": "f", "memory": "m"},
        {"op": "approve", "session": "s", "call": "c", "by": "u", "always": ["to"]},
        {"op": "reject", "session": "s", "call": "c"},
        {"op": "confirm", "memory": "m", "by": "u", "tenant": "t"},
        {"op": "revoke", "source": "web:*", "tenant": "t"},
        {"op": "close", "session": "s"},
    ]);
    for line in lines.as_array().unwrap() {
        assert_eq!(serde_json::to_value(event(&line.to_string())).unwrap(), *line);
    }
}

#[test]
fn keywords_are_read_in_any_case_and_a_null_is_an_absent_field() {
    assert_eq!(
        event(r#"{"op":"OPEN","session":"s","user":"u","view":"Full","tenant":null}"#),
        event(r#"{"op":"open","session":"s","user":"u"}"#)
    );
}

#[test]
fn a_malformed_line_is_refused_with_its_cause() {
    let rows = [
        (r#"{"op":"close","session":"s""#, "not valid JSON"),
        (r#"{"op":"close","session":"s"} x"#, "column 30"),
        ("[]", "a JSON object"),
        ("{}", "needs the key `op`"),
        (r#"{"op":"recal"}"#, "did you mean `recall`?"),
        (r#"{"op":"close","sesion":"s"}"#, "did you mean `session`?"),
        (r#"{"op":"close"}"#, "`close` needs the key `session`"),
        (r#"{"op":"close","session":7}"#, "`session`: invalid type"),
        (r#"{"op":"close","session":"a","session":"b"}"#, "duplicate key `session`"),
        (r#"{"op":"call","args":{"x":{"to":1,"t\u006f":2}}}"#, "duplicate key `to`"),
        (r#"{"op":"call","session":"s","id":"c","tool":"t"}"#, "needs the key `args`"),
        (r#"{"op":"call","session":"s","id":"c","tool":"t","args":"{}"}"#, "a JSON object"),
        (r#"{"op":"observe","session":"s","text":"","source":"a","from":"b"}"#, "exactly one of"),
        (r#"{"op":"result","session":"s","call":"c"}"#, "exactly one of `value` and `error`"),
        (r#"{"op":"revoke","user":"u","memory":"m"}"#, "exactly one of"),
        (r#"{"op":"open","session":"s","parent":"p","user":"u"}"#, "from the parent"),
        (r#"{"op":"open","session":"s","user":"u","keep":[]}"#, "needs a `parent`"),
        (r#"{"op":"recall","session":"s","limit":-1}"#, "a whole number"),
        (r#"{"op":"remember","session":"s","text":"","scope":"share"}"#, "did you mean `shared`?"),
        (r#"{"op":"wait","seconds":-1}"#, "negative or too large"),
        (r#"{"op":"wait","seconds":1e300}"#, "negative or too large"),
        (r#"{"op":"wait","seconds":1,"expect":"alow"}"#, "did you mean `allow`?"),
        (r#"{"op":"user","session":"s","text":"\ud800"}"#, "not valid JSON"),
    ];
    for (json, part) in rows {
        let error = Line::parse(json.as_bytes(), &Limits::default()).unwrap_err().error;
        assert_eq!(error.code(), ErrorCode::Malformed, "{json}");
        assert!(error.to_string().contains(part), "{json}: {error}");
    }
}

#[test]
fn a_line_past_a_limit_is_refused_by_the_limits_name_and_keeps_its_header() {
    let mut limits = Limits::default();
    (limits.event_bytes, limits.event_depth, limits.event_scalars) = (500, 4, 10);
    let line = |value: &Value| {
        let json = format!(
            r#"{{"op":"result","value":{value},"session":"s","call":"c","expect":"error"}}"#
        );
        Line::parse(json.as_bytes(), &limits)
    };
    for (within, past, name) in [
        (json!("x".repeat(400)), json!("x".repeat(500)), "limits.event_bytes"),
        (json!([[[1]]]), json!([[[[1]]]]), "limits.event_depth"),
        (json!(vec![1; 6]), json!(vec![1; 7]), "limits.event_scalars"),
    ] {
        assert!(line(&within).is_ok(), "{name}");
        let bad = line(&past).unwrap_err();
        assert_eq!(bad.error.code(), ErrorCode::Limit);
        assert!(bad.error.to_string().contains(name), "{}", bad.error);
        assert_eq!(
            (bad.header.session, bad.header.expect),
            (Some("s".into()), Some(Expect::Error))
        );
    }
}

#[test]
fn a_number_that_a_float_would_round_keeps_its_digits() {
    let Event::Call(call) = event(
        r#"{"op":"call","session":"s","id":"c","tool":"t","args":{"a":[123456789012345678901234, 0.1]}}"#,
    ) else {
        panic!()
    };
    assert_eq!(call.args["a"], json!(["123456789012345678901234", 0.1]));
}

#[test]
fn only_a_number_that_would_change_becomes_a_string() {
    let read = |number: &str| {
        let json = format!(r#"{{"a\"1": ["12345678901234567890123", {number}], "b": 0.5}}"#);
        let value = memwarden_wire::trace::parse_json(json.as_bytes(), &Limits::default()).unwrap();
        assert_eq!(value["a\"1"][0], "12345678901234567890123");
        value["a\"1"][1].clone()
    };
    let kept = "18446744073709551615 -9223372036854775808 0.10000000000000001 0.30000000000000004 \
                6.022e23 1E+300 5e-324 1.500000000000000000000 0.000000000000000000000001 -0.0";
    for number in kept.split(' ') {
        assert!(read(number).is_number(), "{number}");
    }
    let changed = "18446744073709551616 -9223372036854775809 1000000000000000000000000000000 \
                   9007199254740993.0 9007199254740993e0 1234567890123456.7 1e-400 \
                   1.00000000000000000001e2 0.1234567890123456789";
    for number in changed.split(' ') {
        assert_eq!(read(number), number);
    }
}
