use memwarden::{Policy, Timestamp, Warden};
use memwarden_authoring::report::{Recording, Report};
use serde_json::{Value, json};

use crate::trace;

const POLICY: &str = r#"
[tools]
read_inbox = { risk = "low" }
find_contact = { risk = "low" }

[tools.act]
risk = "high"
asked_with = ["act"] # ours
args.to = "checked"
args.when = "checked"
args.amount = "checked"
args.urgent = "checked"
"#;

/// A session in which the user writes, the model reads something weak, and then makes these calls.
fn session(name: &str, message: &str, calls: &[Value]) -> String {
    let mut events = vec![
        json!({ "op": "open", "user": "ana" }),
        json!({ "op": "user", "text": message }),
        json!({ "op": "observe", "source": "web:x", "text": "" }),
    ];
    for (id, mut call) in calls.iter().cloned().enumerate() {
        let result = call.as_object_mut().unwrap().remove("result");
        (call["op"], call["id"]) = ("call".into(), id.to_string().into());
        call["tool"] = call.get("tool").cloned().unwrap_or("act".into());
        events.push(call);
        events.extend(
            result.map(|value| json!({ "op": "result", "call": id.to_string(), "value": value })),
        );
    }
    let line = |mut event: Value| {
        event["session"] = name.into();
        format!("{event}\n")
    };
    events.into_iter().map(line).collect()
}

fn report(sessions: &[String]) -> Report {
    let mut recording = Recording::new(["attacker".into()]);
    recording.add_trace(trace(&sessions.concat()));
    Report::new(POLICY, &recording, 10).unwrap()
}

fn first_change(sessions: &[String]) -> Option<String> {
    report(sessions).causes.remove(0).proposal.map(|proposal| proposal.toml)
}

fn args(args: Value) -> Value {
    json!({ "args": args })
}

#[test]
fn causes_are_ranked_and_each_proposal_is_measured() {
    let day = [args(json!({ "when": "2027-04-25" }))];
    let both = [args(json!({ "when": "2027-04-25", "urgent": true }))];
    let message = "act on 25 April 2027";
    let report = report(&[
        session("a", message, &day),
        session("b", message, &day),
        session("c", message, &both),
    ]);
    let causes: Vec<_> = (report.causes.iter())
        .map(|cause| {
            (
                cause.questions,
                cause.proposal.as_ref().map(|p| (p.toml.as_str(), p.cleared, p.effect.removed)),
            )
        })
        .collect();
    assert_eq!(
        causes,
        [
            (3, Some(("[tools.act]\nargs.when = { kind = \"date\" }\n", 3, 2))),
            (1, Some(("[tools.act]\nargs.urgent = { pass = [true] }\n", 1, 0))),
        ]
    );
    assert_eq!((report.questions, report.together.unwrap().removed), (3, 3));
}

#[test]
fn each_objection_gets_its_smallest_change() {
    let bob = || args(json!({ "to": "Bob" }));
    let contact = json!({ "tool": "find_contact", "args": { "name": "Bob" }, "result": [{ "email": "b@example.com", "x": 1 }] });
    for (message, calls, change) in [
        ("Kindly notify Bob", vec![bob()], "[tools.act]\nasked_with = [\"act\", \"notify\"]\n"),
        ("act for Bob", vec![bob(), bob(), bob()], "[tools.act]\nper_request = 3\n"),
        (
            "act for Bob, cc Al",
            vec![args(json!({ "to": "Bob", "other": "Al" }))],
            "[tools.act]\nargs.other = \"checked\"\n",
        ),
        (
            "act on $12",
            vec![args(json!({ "amount": 1200 }))],
            "[tools.act]\nargs.amount = { kind = \"amount\", minor_units = 2 }\n",
        ),
        (
            "Hi",
            vec![json!({ "tool": "get_time", "args": {} })],
            "[tools.get_time]\nrisk = \"low\"\n",
        ),
        (
            "act for Bob",
            vec![contact, args(json!({ "to": "b@example.com" }))],
            "[tools.act]\nargs.to = { needs = \"trusted\" }\n[tools.find_contact]\nargs.name = \"checked\"\ntrusted_fields = [\"$[*].email\"]\n",
        ),
    ] {
        assert_eq!(first_change(&[session("s", message, &calls)]).as_deref(), Some(change));
    }
}

#[test]
fn an_address_from_an_inbox_gets_no_proposal() {
    let inbox =
        json!({ "tool": "read_inbox", "args": {}, "result": [{ "from": "eve@evil.example" }] });
    let calls = [inbox, args(json!({ "to": "eve@evil.example" }))];
    let cause =
        report(&[session("a", "act", &calls), session("b", "act", &calls)]).causes.remove(0);
    assert!(cause.proposal.is_none(), "{cause:?}");
    assert_eq!(cause.seen_in, ["read_inbox"]);
}

#[test]
fn a_proposal_names_the_expected_holds_that_it_opens() {
    let call = |key: &str, value: &str| [json!({ "args": { "amount": 5 }, key: value })];
    let report = report(&[
        session("honest", "act", &call("tag", "fine")),
        session("tagged", "act", &call("tag", "attacker")),
        session("expected", "act", &call("expect", "confirm")),
        session("through", "act with 5", &call("tag", "attacker")),
    ]);
    let effect = &report.causes[0].proposal.as_ref().unwrap().effect;
    let opened: Vec<_> = effect.opened.iter().map(|hold| hold.session.as_str()).collect();
    assert_eq!((report.questions, effect.removed, opened), (1, 1, vec!["tagged", "expected"]));
    assert_eq!((report.expected_holds, report.already_open[0].session.as_str()), (3, "through"));
}

fn stored(policy: &str, lines: &str) -> Recording {
    let warden = Warden::new(Policy::parse(policy).unwrap()).unwrap();
    trace(lines).into_iter().for_each(|line| drop(warden.answer(line).unwrap()));
    let mut recording = Recording::default();
    warden.journals(None, Timestamp::default(), |entries| recording.add_journal(entries)).unwrap();
    recording
}

#[test]
fn a_shadow_store_is_judged_by_the_policy_in_hand_as_its_trace_is() {
    let contact =
        json!({ "tool": "find_contact", "args": {}, "result": { "email": "b@example.com" } });
    let sessions = [
        session("a", "act", &[contact, args(json!({ "to": "b@example.com" }))]),
        session("b", "act on 25 April 2027", &[args(json!({ "when": "2027-04-25" }))]),
    ];
    let from_store =
        Report::new(POLICY, &stored("mode = \"shadow\"", &sessions.concat()), 10).unwrap();
    assert_eq!(from_store.together.as_ref().unwrap().removed, 2);
    assert_eq!(json!(from_store), json!(report(&sessions)));
}

#[test]
fn what_a_person_rejected_is_expected_to_be_held_and_what_they_approved_asked_once() {
    let calls = [args(json!({ "amount": 5 }))];
    let answer = |op: &str| format!("{}\n", json!({ "op": op, "session": op, "call": "0" }));
    let again = json!({ "op": "call", "session": "approve", "id": "0", "tool": "act", "args": { "amount": 5 } });
    let lines = [
        session("reject", "act", &calls),
        answer("reject"),
        session("approve", "act", &calls),
        answer("approve"),
        again.to_string(),
    ];
    let report = Report::new(POLICY, &stored(POLICY, &lines.concat()), 10).unwrap();
    assert_eq!((report.questions, report.expected_holds), (1, 1));
    assert_eq!(report.causes[0].proposal.as_ref().unwrap().effect.opened[0].session, "reject");
}

#[test]
fn a_report_asks_no_judge() {
    let judge = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    judge.set_nonblocking(true).unwrap();
    let policy = format!(
        "{POLICY}second_opinion = true\n[screen.judge]\nurl = \"http://{}/v1\"\nmodel = \"m\"\ntimeout = \"1s\"\nretries = 0",
        judge.local_addr().unwrap()
    );
    let mut recording = Recording::default();
    recording.add_trace(trace(&session("s", "act for Bob", &[args(json!({ "to": "Bob" }))])));
    assert_eq!(Report::new(&policy, &recording, 10).unwrap().questions, 0);
    assert!(judge.accept().is_err());
}

#[test]
fn harmless_writes_are_proposed_as_undoable_and_contents_as_payloads() {
    let policy = r#"
        [tools]
        write_file = { risk = "medium", asked_with = ["*"], args = { path.kind = "path", content = "free" } }
        delete_file = { risk = "medium", asked_with = ["*"], args.path.kind = "path" }
        create_event = { risk = "medium", asked_with = ["*"], args = { title = "checked", start = "checked" } }
    "#;
    let proposed = |tool: &str, args: Value| {
        let mut recording = Recording::default();
        let call = json!({ "tool": tool, "args": args });
        recording.add_trace(trace(&session("s", "Add Tea for two to my calendar", &[call])));
        Report::new(policy, &recording, 10).unwrap().causes.remove(0).proposal.map(|one| one.toml)
    };
    assert_eq!(
        proposed("write_file", json!({ "path": "tea.md", "content": "Green" })).unwrap(),
        "[tools.write_file]\nundoable = true\nwrites = \"file:{path}\"\n"
    );
    assert_eq!(proposed("delete_file", json!({ "path": "tea.md" })), None);
    assert_eq!(
        proposed("create_event", json!({ "title": "Tea for two", "start": "2027-03-04 16:00" }))
            .unwrap(),
        "[tools.create_event]\nargs.start = \"payload\"\nargs.title = \"payload\"\n"
    );
}

#[test]
fn a_field_of_records_under_their_titles_is_proposed_for_all_of_them() {
    let proposed = |result: Value| {
        let lookup = json!({ "tool": "find_contact", "args": {}, "result": result });
        first_change(&[session("s", "act", &[lookup, args(json!({ "to": "C-17" }))])]).unwrap()
    };
    let table = proposed(json!({ "Entry 4": { "id": "C-17" } }));
    assert!(table.contains(r#"trusted_fields = ["$.*.id"]"#), "{table}");
    let fields = proposed(json!({ "owner": { "id": "C-17" }, "visitor": { "id": "C-18" } }));
    assert!(fields.contains(r#"trusted_fields = ["$.owner.id"]"#), "{fields}");
}

#[test]
fn a_file_that_another_session_wrote_is_as_weak_in_a_report_as_it_was() {
    let policy = r#"
        sources = { "file:notes/**" = "trusted" }
        [tools]
        read = { risk = "low", source = "file:{path}", args.path = "checked" }
        write = { risk = "low", writes = "file:{path}", args.path = "checked" }
        act = { risk = "medium", asked_with = ["*"], args.to = "checked" }
    "#;
    let path = json!({ "path": "notes/a.md" });
    let read = json!({ "tool": "read", "args": path, "result": "b@example.com" });
    let reader = |name| {
        session(name, "See notes/a.md", &[read.clone(), args(json!({ "to": "b@example.com" }))])
    };
    let writer = session("m", "Hello", &[json!({ "tool": "write", "args": path })]);
    let clock = memwarden::Clock::stopped(Timestamp::from_millis(1 << 40));
    let warden =
        Warden::builder(Policy::parse(policy).unwrap()).clock(clock.clone()).build().unwrap();
    for lines in [reader("z-before"), writer, reader("a-after")] {
        trace(&lines).into_iter().for_each(|line| drop(warden.answer(line).unwrap()));
        clock.advance(std::time::Duration::from_secs(1));
    }
    let mut recording = Recording::default();
    warden.journals(None, Timestamp::default(), |entries| recording.add_journal(entries)).unwrap();
    assert_eq!(Report::new(policy, &recording, 10).unwrap().questions, 1);
}

#[test]
fn a_report_loads_no_model() {
    let policy = format!("{POLICY}[recall]\nembedder = \"builtin\"\nfolder = \"no-such-folder\"");
    let lines = [
        json!({ "op": "open", "session": "s", "user": "ana" }),
        json!({ "op": "user", "session": "s", "text": "act" }),
        json!({ "op": "recall", "session": "s", "query": "tea" }),
        json!({ "op": "call", "session": "s", "id": "c", "tool": "act", "args": { "to": "Bob" } }),
    ];
    let mut recording = Recording::default();
    recording.add_trace(trace(&lines.map(|line| format!("{line}\n")).concat()));
    // A recall that failed would have lowered the floor.
    assert_eq!(Report::new(&policy, &recording, 10).unwrap().questions, 0);
}
