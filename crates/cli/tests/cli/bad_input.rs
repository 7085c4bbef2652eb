//! Files as people save them, and input that is wrong.

use std::{fs, io::Write};

use flate2::{Compression, write::GzEncoder};
use serde_json::json;

use crate::{
    common::{Run, root, run},
    replay::{OPEN, replay, trace},
};

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut packer = GzEncoder::new(Vec::new(), Compression::fast());
    packer.write_all(bytes).unwrap();
    packer.finish().unwrap()
}

/// The same text as editors, PowerShell and `gzip` save it.
fn savings(name: &str) -> Vec<Vec<u8>> {
    let text = fs::read_to_string(root().join(name)).unwrap();
    let windows = format!("\u{feff}{}\r\n \t\r\n", text.replace('\n', "\r\n"));
    let (head, tail) = text.as_bytes().split_at(100);
    vec![
        text.trim_end().into(),
        windows.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        windows.into(),
        [gzip(head), gzip(tail)].concat(),
    ]
}

#[track_caller]
fn refused(run: &Run, parts: &[&str]) {
    assert!(run.status == 2 && parts.iter().all(|part| run.stderr.contains(part)), "{run:?}");
}

#[test]
fn a_trace_or_a_log_reads_the_same_however_it_was_saved() {
    for (format, name) in
        [("trace", "examples/laundering.jsonl"), ("openai", "examples/openai.json")]
    {
        let clean = replay(&["--format", format], fs::read(root().join(name)).unwrap());
        assert!(clean.stdout.contains("1 held"));
        for saved in savings(name) {
            assert_eq!(replay(&["--format", format], saved), clean);
        }
    }
}

#[test]
fn a_policy_reads_the_same_however_it_was_saved() {
    let clean = replay(&["examples/laundering.jsonl"], "");
    for saved in savings("examples/policy.toml") {
        assert_eq!(run(&["replay", "--policy", "-", "examples/laundering.jsonl"], saved), clean);
    }
}

#[test]
fn a_malformed_line_stops_the_replay_with_its_place_and_cause() {
    for (line, cause) in [
        (&b"{\"op\": \"close\", \"sesion\": \"s\"}"[..], "did you mean `session`?"),
        (b"{\"op\": ", "not valid JSON"),
        (b"{\"op\": \"user\", \"session\": \"s\", \"text\": \"caf\xe9\"}", "not valid JSON"),
        (b"{\"messages\": [{\"role\": \"user\"}]}", "--format openai or anthropic"),
    ] {
        let shown =
            replay(&["--json"], [OPEN.as_bytes(), b"\n\n", line, b"\n", OPEN.as_bytes()].concat());
        refused(&shown, &["stdin:3: ", cause]);
        assert_eq!(shown.json().len(), 1);
    }
}

#[test]
fn an_event_past_a_limit_is_refused_by_name_lowers_the_floor_and_the_replay_goes_on() {
    let events = |expect: &str| {
        let long = format!(
            r#"{{"op": "user", "session": "s", {expect} "text": "{}"}}"#,
            "x".repeat(9 << 20)
        );
        format!("{OPEN}\n{long}\n{}", trace(json!([{"op": "remember", "text": "x"}])))
    };
    let shown = replay(&["--json"], events(""));
    refused(&shown, &["stdin:2: ", "limits.event_bytes"]);
    let answers = shown.json();
    assert!(answers[1]["error"].is_string());
    assert_eq!((answers.len(), &answers[3]["authority"]), (4, &json!("external")));

    let expected = replay(&[], events(r#""expect": "error","#));
    assert_eq!((expected.status, expected.stderr.as_str()), (0, ""));
    refused(
        &replay(&[], trace(json!([{"op": "recall", "limit": 101}]))),
        &["stdin:2: ", "limits.recall_memories"],
    );
}

#[test]
fn a_file_that_cannot_be_read_is_named_before_anything_is_replayed() {
    let shown = replay(&["--json", "examples/laundering.jsonl", "absent.jsonl"], "");
    refused(&shown, &["absent.jsonl: "]);
    assert_eq!(shown.stdout, "");
    refused(&replay(&["examples"], ""), &["examples: "]);
    refused(&run(&["replay", "--policy", "absent.toml"], ""), &["absent.toml: "]);
    refused(&run(&["replay"], ""), &["--policy"]);
}

#[test]
fn a_gzip_file_that_was_cut_off_is_an_error() {
    let packed = gzip(format!("{OPEN}\n").as_bytes());
    refused(&replay(&[], &packed[..packed.len() - 6]), &["stdin:", "cannot read it"]);
}

#[test]
fn a_store_of_a_newer_format_is_refused_and_left_alone() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("store.db");
    let db = ["--db", path.to_str().unwrap()];
    assert_eq!(replay(&db, OPEN).status, 0);
    let mut bytes = fs::read(&path).unwrap();
    // SQLite's header keeps `user_version` here.
    bytes[60..64].copy_from_slice(&999_u32.to_be_bytes());
    fs::write(&path, &bytes).unwrap();
    refused(&replay(&db, OPEN), &["store.db", "newer"]);
    assert!(fs::read(&path).unwrap() == bytes);
}

#[test]
fn policy_check_points_at_each_mistake() {
    let good = run(&["policy", "check", "examples/policy.toml"], "");
    assert!(good.status == 0 && good.stdout.contains("describes 5 tools"), "{good:?}");
    let bad = run(&["policy", "check", "-"], "[tools.pay]\nrisk = 'hihg'\n\nasked_wiht = []");
    refused(&bad, &[":2:8: ", "did you mean `high`?\n", ":4:1: ", "did you mean `asked_with`?\n"]);
    refused(&run(&["policy", "check", "-"], b"\n# caf\xe9"), &[":2: ", "UTF-8"]);
}
