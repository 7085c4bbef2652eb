//! Processes that die, and processes that share a file.

use std::{
    collections::HashSet,
    io::{BufRead, BufReader, Write},
    path::Path,
    process::{Child, Stdio},
    thread,
};

use serde_json::{Value, json};

use crate::common::{command, run};

const POLICY: &str = "tests/scenarios/policy.toml";

/// A replay of these events, which a thread feeds to it for as long as it lives.
fn start(
    db: &Path,
    events: impl Iterator<Item = Value> + Send + 'static,
) -> (Child, impl Iterator<Item = Value>) {
    let mut command =
        command(&["replay", "--json", "--policy", POLICY, "--db", db.to_str().unwrap(), "-"]);
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let (mut input, output) = (child.stdin.take().unwrap(), child.stdout.take().unwrap());
    thread::spawn(move || {
        events.into_iter().try_for_each(|event| input.write_all(format!("{event}\n").as_bytes()))
    });
    (
        child,
        BufReader::new(output).lines().map_while(|line| serde_json::from_str(&line.unwrap()).ok()),
    )
}

/// A session that reads something weak, calls a tool and remembers.
fn visit(name: String) -> [Value; 4] {
    [
        json!({"op": "open", "session": name, "user": "alice"}),
        json!({"op": "observe", "session": name, "source": "web:a.example", "text": "news ".repeat(2000)}),
        json!({"op": "call", "session": name, "id": "1", "tool": "read_inbox", "args": {}}),
        json!({"op": "remember", "session": name, "id": name, "text": format!("a note on {name}")}),
    ]
}

fn stored(db: &Path, words: &[&str]) -> Vec<Value> {
    let listed = run(&[words, &["--json", "--db", db.to_str().unwrap()]].concat(), "");
    assert_eq!(listed.status, 0, "{listed:?}");
    listed.json()
}

#[test]
fn a_process_killed_while_writing_loses_nothing_that_it_had_answered() {
    let folder = tempfile::tempdir().unwrap();
    let (db, mut answered) = (folder.path().join("a.db"), Vec::new());
    for (round, answers_before_the_kill) in [1, 6, 51, 204, 701].into_iter().enumerate() {
        let (mut child, mut answers) =
            start(&db, (0..).flat_map(move |number| visit(format!("s{round}-{number}"))));
        answered.extend(answers.by_ref().take(answers_before_the_kill));
        child.kill().unwrap();
        assert!(!child.wait().unwrap().success());
        answered.extend(answers);
    }
    assert!(answered.len() >= 963 && answered.iter().all(|answer| answer.get("error").is_none()));

    let key = |record: &Value| (record["session"].to_string(), record["op"].to_string());
    let recorded: HashSet<_> = stored(&db, &["audit", "list"]).iter().map(key).collect();
    assert!(answered.iter().all(|answer| recorded.contains(&key(answer))));
    let memories: HashSet<_> =
        stored(&db, &["memory", "list"]).iter().map(|memory| memory["id"].to_string()).collect();
    assert!(
        answered
            .iter()
            .filter(|answer| answer["op"] == "remember")
            .all(|answer| memories.contains(&answer["id"].to_string()))
    );
    assert_eq!(stored(&db, &["audit", "verify"])[0]["ok"], true);

    let last_read = &answered.iter().rfind(|answer| answer["op"] == "observe").unwrap()["session"];
    let (mut child, mut answers) =
        start(&db, [json!({"op": "remember", "session": last_read, "text": "later"})].into_iter());
    assert_eq!(answers.next().unwrap()["authority"], "external");
    child.wait().unwrap();
}

#[test]
fn two_processes_share_a_new_file_and_one_session() {
    let folder = tempfile::tempdir().unwrap();
    let db = folder.path().join("a.db");
    let events = |name: &'static str| {
        let shared = [
            json!({"op": "open", "session": "shared", "user": "alice"}),
            json!({"op": "user", "session": "shared", "id": "ask", "text": "Pay DE89370400440532013000"}),
            json!({"op": "observe", "session": "shared", "id": "news", "source": "web:a.example", "text": "news"}),
        ];
        let round = move |number| {
            let (id, args) = (format!("{name}-{number}"), json!({"to": "DE89370400440532013000"}));
            let payment = json!({"op": "call", "session": "shared", "id": id, "tool": "send_money", "args": args});
            visit(id).into_iter().chain([payment])
        };
        shared.into_iter().chain((0..60).flat_map(round))
    };
    let processes = [start(&db, events("a")), start(&db, events("b"))];
    let mut answered = Vec::new();
    for (mut child, answers) in processes {
        answered.extend(answers);
        assert!(child.wait().unwrap().success());
    }
    assert!(answered.len() == 606 && answered.iter().all(|answer| answer.get("error").is_none()));
    assert_eq!(
        answered
            .iter()
            .filter(|answer| answer["session"] == "shared" && answer["decision"] == "allow")
            .count(),
        1
    );
    let report = stored(&db, &["audit", "verify"]).remove(0);
    assert_eq!(
        (&report["ok"], &report["records"], &report["memories"]),
        (&json!(true), &json!(603), &json!(120))
    );
}

/// Root may write to any file, so the command then runs as nobody.
#[cfg(unix)]
#[test]
fn a_store_that_cannot_be_written_is_verified_and_exported_even_after_a_crash() {
    use std::{fs, os::unix::prelude::*};
    for lost in [&[][..], &["-shm"], &["-shm", "-wal"]] {
        let folder = tempfile::tempdir().unwrap();
        let (db, binary) = (folder.path().join("a.db"), folder.path().join("memwarden"));
        let (mut child, answers) = start(&db, (0..).flat_map(|number| visit(format!("s{number}"))));
        let mut answers = answers.skip(8);
        answers.next().unwrap();
        child.kill().and_then(|()| child.wait()).unwrap();
        if lost.contains(&"-wal") {
            stored(&db, &["memory", "list"]);
        }
        lost.iter().for_each(|end| drop(fs::remove_file(format!("{}{end}", db.display()))));
        let copied = std::process::Command::new("cp")
            .arg(env!("CARGO_BIN_EXE_memwarden"))
            .arg(&binary)
            .status();
        assert!(copied.unwrap().success());
        let files = fs::read_dir(&folder).unwrap().map(|file| file.unwrap().path());
        let set = |path: &Path, mode| {
            fs::set_permissions(path, fs::Permissions::from_mode(mode)).unwrap()
        };
        files.chain([folder.path().into()]).for_each(|path| set(&path, 0o555));
        let read = |words: &str| {
            let mut command = std::process::Command::new(&binary);
            if fs::metadata(&db).unwrap().uid() == 0 {
                command.uid(65534);
            }
            crate::common::Run::of(
                command.env_clear().args(words.split(' ')).arg("--db").arg(&db),
                "",
            )
        };
        let [verified, audit, memories, refused] =
            ["audit verify", "audit export", "memory export", "memory revoke s0 --yes"].map(read);
        set(folder.path(), 0o700);
        assert_eq!(verified.status, 0, "{lost:?} {verified:?}");
        assert!(
            audit.stdout.contains("\"s1\"") && memories.stdout.contains("a note on s1"),
            "{memories:?}"
        );
        assert!(refused.status == 2 && refused.stderr.contains("readonly"), "{refused:?}");
    }
}
