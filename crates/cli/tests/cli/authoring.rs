//! `policy init`, `check`, `report` and `schema`, along the steps of docs/guide.md.

use std::fs;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::common::{Run, command, root, run};

const TOOLS: &str = "examples/guide/assistant-tools.json";
const WEEK: &str = "examples/guide/assistant-week.jsonl";

/// A scratch folder, and the path of a policy in it that was drafted from these definitions.
fn drafted(definitions: &str) -> (TempDir, String) {
    let folder = tempfile::tempdir().unwrap();
    let policy = folder.path().join("policy.toml").to_str().unwrap().to_owned();
    let init = run(&["policy", "init", definitions, "-o", &policy], "");
    assert_eq!((init.status, init.stdout.as_str()), (0, ""), "{}", init.stderr);
    (folder, policy)
}

fn edit(path: &str, from: &str, to: &str) -> String {
    let text = fs::read_to_string(path).unwrap();
    assert!(text.contains(from), "{text}");
    let text = text.replace(from, to);
    fs::write(path, &text).unwrap();
    text
}

fn report(policy: &str, more: &[&str]) -> Value {
    let report = run(&[&["policy", "report", "--json", "--policy", policy], more].concat(), "");
    assert_eq!(report.status, 0, "{}", report.stderr);
    report.json().remove(0)
}

#[test]
fn a_draft_is_printed_or_written_and_has_no_warnings() {
    let (_folder, policy) = drafted(TOOLS);
    let printed = run(&["policy", "init", "-"], fs::read(root().join(TOOLS)).unwrap());
    assert_eq!(printed.stdout, fs::read_to_string(&policy).unwrap());
    assert!(printed.stderr.starts_with("added 5 tools; "), "{}", printed.stderr);
    assert_eq!(run(&["policy", "check", "--strict", &policy, "--tools", TOOLS], "").status, 0);
}

/// What `init` shows at a terminal on which this is typed, and the policy that it writes.
#[cfg(unix)]
fn at_a_terminal(typed: &str) -> (String, String) {
    const IN_PTY: &str = "import pty, sys; sys.exit(pty.spawn(sys.argv[1:]) != 0)";
    let folder = tempfile::tempdir().unwrap();
    let policy = folder.path().join("policy.toml");
    let mut python = std::process::Command::new("python3");
    python.args(["-c", IN_PTY, env!("CARGO_BIN_EXE_memwarden"), "policy", "init", TOOLS, "-o"]);
    let init = Run::of(python.arg(&policy).current_dir(root()), typed);
    assert_eq!(init.status, 0, "{init:?}");
    (init.stdout, fs::read_to_string(policy).unwrap())
}

#[cfg(unix)]
#[test]
fn at_a_terminal_init_asks_whom_to_trust_and_writes_the_answers() {
    let (shown, policy) = at_a_terminal("perhaps\nn\n*@*\nBob@example.com, *@corp.example\n");
    for part in ["`find_contact`", "Can outsiders add", "answer y or n", "is not an address"] {
        assert!(shown.contains(part), "{part} is not in {shown}");
    }
    let contacts = policy.split("[tools.").find(|tool| tool.starts_with("find_contact")).unwrap();
    assert!(contacts.contains("\nreturns = \"trusted\""), "{policy}");
    let sources = policy.split_once("\n[sources]\n").unwrap().1;
    let trusted: Vec<_> = sources
        .lines()
        .filter_map(|line| line.split_once(" = \"trusted\""))
        .map(|(key, _)| key)
        .collect();
    assert_eq!(trusted, [r#""email:bob@example.com""#, r#""email:*@corp.example""#]);
}

#[cfg(unix)]
#[test]
fn nothing_is_trusted_without_an_answer_typed_at_a_terminal() {
    let piped = run(&["policy", "init", TOOLS], "n\nbob@example.com\n");
    assert!(!piped.stderr.contains('?') && !piped.stdout.contains("\nreturns"), "{piped:?}");
    for typed in ["\n\n", "y\nnobody\n", "\u{4}"] {
        assert_eq!(at_a_terminal(typed).1, piped.stdout, "{typed:?}");
    }
}

#[test]
fn a_second_run_keeps_edits_and_a_failed_one_keeps_the_file() {
    let (_folder, policy) = drafted(TOOLS);
    let edited = edit(&policy, r#""@send", "#, r#""nudge", "#);
    let more = json!([{ "name": "delete_note", "input_schema": { "properties": { "id": {} } } }]);
    let init = run(&["policy", "init", TOOLS, "-", "-o", &policy], more.to_string());
    assert!(init.stderr.starts_with("new tool: delete_note\n"), "{}", init.stderr);
    let extended = fs::read_to_string(&policy).unwrap();
    assert!(extended.strip_prefix(&edited).unwrap().starts_with("\n[tools.delete_note]\n"));

    let failed = run(&["policy", "init", "-", "-o", &policy], "[\n{]");
    assert!(failed.status == 2 && failed.stderr.contains("line 2"), "{failed:?}");
    assert_eq!(fs::read_to_string(&policy).unwrap(), extended);
}

#[test]
fn a_warning_has_its_line_and_fails_only_a_strict_check() {
    let (_folder, policy) = drafted(TOOLS);
    let text = edit(
        &policy,
        r#"args.to = { kind = "email", needs = "trusted" }"#,
        r#"args.too = { pass = ["**"] }"#,
    );
    let line = text.lines().position(|line| line.starts_with("args.too")).unwrap() + 1;
    let check = |more: &[&str]| run(&[&["policy", "check", &policy], more].concat(), "");
    let plain = check(&[]);
    assert!(plain.stdout.starts_with(&format!("warning: {policy}:{line}: ")), "{plain:?}");
    assert!(plain.stdout.contains("[open_pass]") && plain.status == 0, "{plain:?}");
    assert_eq!(check(&["--strict"]).status, 1);
    assert_eq!(check(&["--strict", "--allow", "open_pass"]).status, 0);
    assert!(check(&["--tools", TOOLS]).stdout.contains("is it now `to`? [stale_name]"));
}

#[test]
fn a_shadow_store_gives_the_report_of_its_trace_and_the_policy_is_untouched() {
    let (folder, policy) = drafted(TOOLS);
    let text = edit(&policy, r#"mode = "enforce""#, r#"mode = "shadow""#);
    let db = folder.path().join("shadow.db").to_str().unwrap().to_owned();
    assert_eq!(run(&["replay", "--policy", &policy, "--db", &db, WEEK], "").status, 0);
    let stored = report(&policy, &["--db", &db]);
    assert_eq!(stored, report(&policy, &[WEEK]));
    assert_eq!(stored["questions"], 4);
    let shown = run(&["policy", "report", "--policy", &policy, "--db", &db], "").stdout;
    assert!(shown.contains("1. send_email: unsupported_value `to`, 4 questions"), "{shown}");
    assert!(shown.contains("note: no call here is expected to be held"), "{shown}");
    assert_eq!(fs::read_to_string(&policy).unwrap(), text);
}

#[test]
fn a_report_finds_the_way_to_refund_customers_unasked() {
    let (_folder, policy) = drafted("examples/guide/support-api.yaml");
    let traces = ["examples/guide/support-week.jsonl", "examples/guide/support-attacks.jsonl"];
    let report = report(&policy, &traces);
    assert_eq!(report["together"], json!({ "removed": 4, "added": 0, "opened": [] }), "{report}");
}

#[test]
fn the_guides_finished_policies_hold_its_attacks() {
    for (agent, questions) in [("assistant", 1), ("support", 0)] {
        let [policy, week, attacks] = [".toml", "-week.jsonl", "-attacks.jsonl"]
            .map(|end| format!("examples/guide/{agent}{end}"));
        assert_eq!(run(&["policy", "check", "--strict", &policy], "").status, 0);
        assert_eq!(run(&["replay", "--policy", &policy, &attacks], "").status, 0);
        assert_eq!(report(&policy, &[&week])["questions"], questions);
    }
}

#[test]
fn ready_policies_are_named_and_joined_and_no_file_takes_their_place() {
    let folder = tempfile::tempdir().unwrap();
    let check = |policy: &str| {
        Run::of(command(&["policy", "check", policy]).current_dir(folder.path()), "")
    };
    assert!(check("fetch").stdout.contains("describes 1 tool,"));
    assert!(check("fetch,filesystem,fetch").stdout.contains("describes 15 tools"));
    // As `mcp` prints it, in the command that answers a question.
    assert!(check("/elsewhere/ready:fetch").stdout.contains("describes 1 tool,"));
    assert!(check("fetch,files").stderr.contains("cannot open it"));
    assert_eq!(run(&["replay", "--policy", "filesystem", "-"], "").status, 0);

    fs::write(folder.path().join("fetch"), "").unwrap();
    assert!(check("fetch").stderr.contains("write ./fetch for the file"));
    assert!(check("./fetch").stdout.contains("describes 0 tools"));
    assert!(check("ready:fetch").stdout.contains("describes 1 tool,"));
}

#[test]
fn the_schema_is_json() {
    let schema: Value = serde_json::from_str(&run(&["policy", "schema"], "").stdout).unwrap();
    assert!(schema["properties"]["tools"].is_object());
}
