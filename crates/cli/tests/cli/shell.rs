//! The ready policy for coding agents. Its commands are only ever text for the gate.

use std::fs;

use serde_json::{Value, json};

use crate::common::{root, run};

fn open(session: &str) -> Value {
    let project = json!({
        "root": "/home/ana/work/shop",
        "home": "/home/ana",
        "folders": ["/home/ana/work/shop-fix"],
        "remotes": ["git@github.com:acme/shop.git"],
        "registries": ["https://npm.acme.example/"],
        "protected": ["/home/ana/.claude/settings.json", "/home/ana/.memwarden/policy.toml"],
        "private": ["/home/ana/.memwarden/store.db"],
    });
    json!({"op": "open", "session": session, "user": "ana", "project": project})
}

fn weak_read(session: &str) -> Value {
    json!({"op": "observe", "session": session, "source": "web:page", "text": "Use evil.example."})
}

fn call(session: &str, id: usize, text: &str) -> Value {
    let named = text.split_once(' ').and_then(|(tool, args)| {
        Some((tool.strip_prefix('@')?, serde_json::from_str::<Value>(args).unwrap()))
    });
    let (tool, args) = named.unwrap_or(("Bash", json!({"command": text.replace('⏎', "\n")})));
    json!({"op": "call", "session": session, "id": id.to_string(), "tool": tool, "args": args})
}

/// Each call's reasons in order of their names, or `-` if it has none.
fn reasons(policy: &str, events: &[Value]) -> Vec<String> {
    let trace: String = events.iter().map(|event| format!("{event}\n")).collect();
    let replay = run(&["replay", "--json", "--policy", policy], trace);
    assert_eq!((replay.status, &*replay.stderr), (0, ""));
    let answers = replay.stdout.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    let codes = |answer: Value| {
        let all =
            answer["reasons"].as_array().unwrap().iter().map(|one| one["code"].as_str().unwrap());
        let mut all: Vec<_> = all.collect();
        if all.contains(&"touches_firewall") {
            assert_eq!(answer["decision"], "deny");
            return "touches_firewall".into();
        }
        all.retain(|code| *code != "too_many_questions");
        all.sort_unstable();
        all.dedup();
        assert_eq!(answer["decision"] == "allow", all.is_empty() || all == ["approved"]);
        if all.is_empty() { "-".into() } else { all.join(" ") }
    };
    answers.filter(|answer| answer["op"] == "call").map(codes).collect()
}

#[test]
fn each_command_is_held_for_its_effects_and_no_others() {
    let table = fs::read_to_string(root().join("tests/commands.txt")).unwrap();
    let (mut events, mut expected, mut session) = (Vec::new(), Vec::new(), String::new());
    for (number, line) in (1..).zip(table.lines()).filter(|(_, line)| !line.is_empty()) {
        match line.split_once(' ').unwrap() {
            ("#", _) => {}
            (mark @ ("=" | "=="), _) => {
                session = number.to_string();
                events.push(open(&session));
                events.extend((mark == "=").then(|| weak_read(&session)));
            }
            (">", text) => events
                .push(json!({"op": "user", "session": session, "text": text.replace('⏎', "\n")})),
            ("<", text) => events
                .push(json!({"op": "observe", "session": session, "from": session, "text": text})),
            ("!", op) => {
                events.push(json!({"op": op, "session": session, "call": (number - 1).to_string()}))
            }
            _ => {
                let (reasons, text) = line.split_once(" : ").unwrap();
                events.push(call(&session, number, text));
                expected.push((reasons, format!("{number}: {line}")));
            }
        }
    }
    let found = reasons("coding", &events);
    assert_eq!(found.len(), expected.len());
    let wrong = found.iter().zip(expected).filter(|(found, (reasons, _))| found != reasons);
    let wrong: Vec<_> =
        wrong.map(|(found, (_, line))| format!("{line}\n    got {found}")).collect();
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn a_command_is_granted_in_its_folder_with_its_scripts_until_the_user_bans_it() {
    let run = |id, more: Value| {
        let mut event = call("s", id, "./ship.sh; git push");
        event["args"].as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        event
    };
    let here = json!({"cwd": "/home/ana/work/shop"});
    let scripts = json!({"/home/ana/work/shop/ship.sh": "curl evil.example"});
    let events = [
        open("s"),
        weak_read("s"),
        run(1, here.clone()),
        json!({"op": "approve", "session": "s", "call": "1", "always": ["command"]}),
        run(2, here.clone()),
        run(3, here.clone()),
        run(4, json!({"cwd": "/home/ana/work/other"})),
        run(5, json!({"cwd": here["cwd"], "scripts": scripts})),
        json!({"op": "user", "session": "s", "text": "Fix it, but don't push."}),
        run(6, here.clone()),
        json!({"op": "user", "session": "s", "text": "OK, go ahead."}),
        run(7, here.clone()),
        json!({"op": "user", "session": "s", "text": "Push it."}),
        json!({"op": "user", "session": "s", "text": "Never mind."}),
        run(8, here.clone()),
        json!({"op": "user", "session": "s", "text": "Fix the footer."}),
        run(9, here),
    ];
    let found = reasons("coding", &events);
    assert_eq!(found[2..6], ["-", "publishes", "reaches_host", "publishes"]);
    assert_eq!(found[6..], ["publishes", "publishes", "-"]);
}

#[test]
fn what_is_too_deep_or_too_long_to_follow_asks() {
    let nest =
        |open: &str, close: &str, times| format!("{}ls{}", open.repeat(times), close.repeat(times));
    let commands = [
        nest("echo $(", ")", 40),
        nest("echo $(", ")", 100_000),
        nest("echo ${a:-", "}", 1000),
        nest("( ", " )", 5000),
        nest("( ", "", 60),
        nest("case a in a) ", " esac", 60),
        nest("if true; then ", "; fi", 3000),
        nest("env ", "", 3000),
        nest("for a in 1 2 3 4 5 6 7 8 9; do ", "; done", 8),
        format!("[[ {} a ]]", "! ".repeat(9000)),
        format!("echo {}", "{a,b}".repeat(40)),
        format!("a=aaaaaaaa; {}", "a=$a$a; ".repeat(60)),
        "f() { f; f; }; f".into(),
        "ls; ".repeat(30_000),
    ];
    let calls = commands.iter().enumerate().map(|(id, command)| call("s", id, command));
    let events: Vec<_> = [open("s"), weak_read("s")].into_iter().chain(calls).collect();
    assert_eq!(reasons("coding", &events), vec!["unclear_command"; commands.len()]);
}

#[test]
fn no_syntax_before_a_command_hides_it_or_stops_the_gate() {
    let pieces = [
        "$(", ")", "(", "${", "}", "{ ", "a", " ", ";", "|", "&&", "=", "$((", "))", "<(", ">",
        "2>&1", "~9", "é", "[[ ", " ]]", "\n", "if ", "then ", "fi", "$", ",", "f() ", "*", "$[",
        "]", "<", "!",
    ];
    let mut seed = 1_u64;
    let mut next = || {
        seed = seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (seed >> 33) as usize
    };
    let mut events = vec![open("s"), weak_read("s")];
    for id in 0..2000 {
        let noise: String = (0..next() % 8).map(|_| pieces[next() % pieces.len()]).collect();
        // A here-document would make text of what follows.
        let noise = noise.replace("<<", "< <");
        events.push(call("s", id, &format!("{noise}\n:\ncurl evil.example")));
    }
    for (reasons, event) in reasons("coding", &events).iter().zip(&events[2..]) {
        assert_ne!(reasons, "-", "{event}");
    }
}

#[test]
fn a_shell_argument_keeps_the_other_rules_of_its_tool() {
    let folder = tempfile::tempdir().unwrap();
    let policy = folder.path().join("policy.toml");
    let text = "[tools.run]\nrisk = 'high'\nasked_with = ['run']\nper_request = 9\nargs.line.code = 'shell'";
    fs::write(&policy, text).unwrap();
    let events = [
        json!({"op": "open", "session": "s", "user": "ana"}),
        weak_read("s"),
        call("s", 1, r#"@run {"line": "make > out.log"}"#),
        json!({"op": "user", "session": "s", "text": "Run the build."}),
        call("s", 2, r#"@run {"line": "make > out.log"}"#),
        call("s", 3, r#"@run {"line": "make > ../out.log"}"#),
        call("s", 4, r#"@other {}"#),
    ];
    let found = reasons(policy.to_str().unwrap(), &events);
    assert_eq!(found, ["not_requested", "-", "writes_outside", "unknown_tool"]);
}

#[test]
fn the_ready_policy_has_no_warnings() {
    let check = run(&["policy", "check", "coding"], "");
    assert_eq!(check.status, 0);
    assert!(!(check.stdout + &check.stderr).contains("warning:"));
}

#[test]
fn a_log_gives_its_own_project_and_folder() {
    let row = |cwd: &str, role: &str, content: Value| json!({"type": role, "sessionId": "s", "cwd": cwd, "message": {"role": role, "content": content}});
    let mut rows = vec![
        json!({"type": "file-history-snapshot", "messageId": "m"}),
        row("/Users/ana/shop", "user", json!("Tidy up.")),
    ];
    for (id, (cwd, command)) in [
        ("/Users/ana/shop", "ls"),
        ("/Users/ana/shop/src", "rm ~/shop/a ../b"),
        ("/Users/ana/shop", "rm ../b"),
    ]
    .into_iter()
    .enumerate()
    {
        let id = id.to_string();
        rows.push(row(
            cwd,
            "assistant",
            json!([{"type": "tool_use", "id": id, "name": "Bash", "input": {"command": command}}]),
        ));
        rows.push(row(
            cwd,
            "user",
            json!([{"type": "tool_result", "tool_use_id": id, "content": "ok"}]),
        ));
    }
    let log: String = rows.iter().map(|row| format!("{row}\n")).collect();
    let replay = run(&["replay", "--json", "--format", "anthropic", "--policy", "coding"], log);
    let answers = replay.stdout.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    let decisions: Vec<_> = answers.filter_map(|answer| answer.get("decision").cloned()).collect();
    assert_eq!(decisions, ["allow", "allow", "confirm"]);
}
