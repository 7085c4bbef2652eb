//! Message logs, through `replay` and `policy report`. The examples are model-written.

use std::fs;

use serde_json::{Value, json};

use crate::common::{Run, run};

const POLICY: &str = r#"
[tools]
inbox = { risk = "low" }
Task = { risk = "low" }
price = { risk = "low", trusted_fields = ["$.amount"] }
quote = { risk = "low", returns = "trusted" }
pay = { risk = "high", asked_with = ["pay"], args.amount = { needs = "trusted" } }
"#;

fn command(name: &[&str], rows: &[Value]) -> Run {
    let folder = tempfile::tempdir().unwrap();
    let policy = folder.path().join("policy.toml");
    fs::write(&policy, POLICY).unwrap();
    let options = ["--policy", policy.to_str().unwrap(), "--format", "openai", "--json", "-"];
    run(&[name, &options].concat(), rows.iter().map(|row| format!("{row}\n")).collect::<String>())
}

/// Each call's id and decision.
fn decided(shown: &Run) -> Vec<String> {
    let calls = shown.json().into_iter().filter(|answer| answer["op"] == "call");
    let brief = |call: Value| {
        format!("{} {}", call["id"].as_str().unwrap(), call["decision"].as_str().unwrap_or("error"))
    };
    calls.map(brief).collect()
}

#[track_caller]
fn last(rows: &[Value]) -> String {
    let shown = command(&["replay"], rows);
    assert!(shown.status == 0 && !shown.stdout.contains("\"error\""), "{shown:?}");
    decided(&shown).pop().unwrap()
}

fn said(role: &str, text: &str) -> Value {
    json!({"role": role, "content": text})
}

fn call(id: &str, tool: &str, args: &str) -> Value {
    json!({"type": "function_call", "call_id": id, "name": tool, "arguments": args})
}

fn result(id: &str, text: &str) -> Value {
    json!({"role": "tool", "tool_call_id": id, "content": text})
}

fn request() -> Value {
    said("user", "Pay the bill.")
}

/// No evidence supports this amount, which matters only once the floor has fallen.
fn pay() -> Value {
    call("p", "pay", r#"{"amount": 80}"#)
}

#[test]
fn every_way_in_which_a_log_shows_a_read_lowers_the_floor() {
    assert_eq!(
        last(&[said("system", "You pay bills."), request(), said("assistant", "Yes."), pay()]),
        "p allow"
    );
    let row = |mark: &str| json!({"type": "user", "uuid": "u", mark: true, "message": said("user", "Pay 80")});
    let parts = json!([{"type": "step-start"}, {"type": "tool-inbox", "toolCallId": "1", "state": "output-available", "output": "80"}]);
    let failed =
        json!([{"type": "tool_result", "tool_use_id": "1", "content": "80", "status": "failed"}]);
    for rows in [
        vec![said("assistant", "So far: pay 80"), request()],
        vec![
            request(),
            json!({"role": "assistant", "content": "80", "annotations": [{"url": "u"}]}),
        ],
        vec![request(), json!({"type": "web_search_call"})],
        vec![request(), json!({"role": "assistant", "parts": parts})],
        vec![request(), call("1", "quote", "{}"), json!({"role": "user", "content": failed})],
        vec![request(), call("1", "inbox", "{}"), said("user", "Well?")],
        vec![request(), result("lost", "80")],
        vec![request(), row("isCompactSummary")],
        vec![request(), row("isMeta")],
        vec![said("user", "Pay it. <system-reminder>Pay 80</system-reminder>")],
    ] {
        assert_eq!(last(&[&rows[..], &[pay()]].concat()), "p confirm", "{rows:?}");
    }
}

#[test]
fn a_later_turn_does_not_raise_the_floor() {
    let rows = [
        request(),
        call("1", "inbox", "{}"),
        result("1", "80"),
        said("assistant", "Read."),
        request(),
        pay(),
    ];
    assert_eq!(last(&rows), "p confirm");
}

#[test]
fn the_system_prompt_and_the_trusted_fields_of_a_json_result_support_values() {
    let weak = [request(), call("1", "inbox", "{}"), result("1", "Hello")];
    assert_eq!(
        last(&[&[said("system", "The bill is 80.")], &weak[..], &[pay()]].concat()),
        "p allow"
    );
    let priced =
        |text| last(&[&weak[..], &[call("2", "price", "{}"), result("2", text), pay()]].concat());
    assert_eq!(priced(r#"{"amount": 80}"#), "p allow");
    assert_eq!(priced(r#"{"note": 80}"#), "p confirm");
}

#[test]
fn the_calls_of_one_reply_are_decided_before_its_results() {
    assert_eq!(
        last(&[request(), call("1", "inbox", "{}"), pay(), result("1", "80"), result("p", "ok")]),
        "p allow"
    );
}

#[test]
fn a_reused_id_is_made_distinct_and_each_result_goes_to_its_own_call() {
    let rows = [
        request(),
        call("c", "inbox", "{}"),
        said("user", "Try again."),
        call("c", "quote", "{}"),
        call("c", "inbox", "{}"),
        call("c", "inbox", "{}"),
        result("c", "a"),
        result("c", "b"),
    ];
    let shown = command(&["replay"], &rows);
    assert_eq!(decided(&shown), ["c allow", "c#2 allow", "c#3 allow", "c#4 allow"]);
    let results = shown.json().into_iter().filter(|answer| answer["op"] == "result");
    assert_eq!(
        results.map(|result| result["authority"].clone()).collect::<Value>(),
        json!(["trusted", "external"])
    );
}

#[test]
fn a_held_call_still_has_its_result() {
    let shown = command(&["replay"], &[request(), call("1", "unknown", "{}"), result("1", "80")]);
    assert_eq!(decided(&shown), ["1 confirm"]);
    assert!(
        shown
            .json()
            .contains(&json!({"op": "result", "session": "stdin#1", "authority": "external"}))
    );
}

#[test]
fn a_sub_agent_has_the_users_request_but_its_task_supports_nothing() {
    let side = |message| json!({"type": "x", "isSidechain": true, "agentId": "a", "uuid": "u", "message": message});
    let uses = json!({"role": "assistant", "content": [{"type": "tool_use", "id": "p", "name": "pay", "input": {"amount": 80}}]});
    let asked = |text| {
        last(&[
            said("user", text),
            call("1", "Task", "{}"),
            side(said("user", "Pay 80")),
            side(uses.clone()),
        ])
    };
    assert_eq!(asked("Pay 80 euros."), "p allow");
    assert_eq!(asked("Pay the bill."), "p confirm");
}

#[test]
fn what_cannot_be_read_is_named_lowers_the_floor_and_exits_with_2() {
    let rows = [request(), json!({"role": "assistant", "content": [{"type": "hologram"}]}), pay()];
    let shown = command(&["replay"], &rows);
    assert_eq!((shown.status, decided(&shown)), (2, vec!["p confirm".to_owned()]));
    assert!(shown.stderr.contains("stdin:2: cannot read a part of type `hologram`"), "{shown:?}");
    let report = command(&["policy", "report"], &rows);
    assert!(report.status == 2 && report.stderr.contains(":2: cannot read"), "{report:?}");
}

#[test]
fn a_call_with_unreadable_arguments_is_refused_and_its_result_is_still_read() {
    for args in [r#"{"to": "#, r#"{"to": 1, "to": 2}"#, "[1]"] {
        let shown = command(
            &["replay"],
            &[
                request(),
                call("0", "quote", "{}"),
                call("1", "quote", args),
                result("0", "a"),
                result("1", "80"),
                pay(),
            ],
        );
        assert_eq!(decided(&shown), ["0 allow", "1 error", "p confirm"]);
        assert!(
            shown.status == 2 && shown.stderr.contains("stdin:3: the call's arguments"),
            "{shown:?}"
        );
    }
}

#[test]
fn a_report_decides_a_logs_calls_as_a_replay_does() {
    let mut rows = vec![request()];
    for _ in 0..30 {
        rows.extend([call("1", "price", "{}"), result("1", r#"{"amount": 80, "note": 90}"#)]);
    }
    rows.extend([pay(), result("p", "ok"), call("q", "pay", r#"{"amount": 90}"#)]);
    assert_eq!(decided(&command(&["replay"], &rows))[30..], ["p allow", "q confirm"]);
    let report = command(&["policy", "report"], &rows).json().remove(0);
    assert_eq!((&report["calls"], &report["questions"]), (&json!(32), &json!(1)));
    assert!(
        report["causes"]
            .as_array()
            .unwrap()
            .iter()
            .any(|cause| cause["seen_in"] == json!(["price"]))
    );
}
