//! `memwarden memory import`, `export`, `backup` and `consolidate`. A scripted server stands in for a model.

use serde_json::{Value, json};

use crate::common::{Run, command};

const NOTES: &str = r#"{"id": "tea", "user": "alice", "text": "Alice likes tea"}
{"id": "green", "user": "alice", "text": "Her tea is green"}
"#;

struct Folder(tempfile::TempDir);

impl Folder {
    fn with_notes() -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        folder.write("notes.jsonl", NOTES);
        let run = folder.run("import notes.jsonl --db a.db --authority user");
        assert_eq!(run.stdout, "Imported 2 memories.\n", "{run:?}");
        folder
    }

    fn write(&self, name: &str, text: &str) {
        std::fs::write(self.0.path().join(name), text).unwrap();
    }

    fn run(&self, words: &str) -> Run {
        let words: Vec<_> = ["memory"].into_iter().chain(words.split(' ')).collect();
        Run::of(command(&words).current_dir(self.0.path()).env("SUMMARY_KEY", "sesame"), "")
    }

    fn list(&self, store: &str) -> Vec<Value> {
        self.run(&format!("list --json --db {store}")).json()
    }
}

#[test]
fn an_export_and_a_backup_each_give_the_same_memories() {
    let folder = Folder::with_notes();
    let memories = folder.list("a.db");
    assert_eq!(memories[0]["source"], "import:notes.jsonl");
    assert_eq!(folder.run("export --db a.db -o all.jsonl --json").json(), [json!({"exported": 2})]);
    let refused = folder.run("import all.jsonl --db b.db");
    assert!(refused.status == 2 && refused.stderr.contains("--keep-labels"), "{refused:?}");
    assert!(["b.db", "b.db.key"].iter().all(|name| !folder.0.path().join(name).exists()));
    folder.run("import all.jsonl --db b.db --keep-labels");
    folder.write("piped.jsonl", &folder.run("export --db a.db").stdout);
    folder.run("import piped.jsonl --db c.db --key-file a.db.key");
    folder.run("backup d.db --db a.db");
    for store in ["b.db", "c.db --key-file a.db.key", "d.db --key-file a.db.key"] {
        assert_eq!(folder.list(store), memories, "{store}");
    }
    for words in ["export --db a.db -o a.db", "backup a.db --db a.db"] {
        assert!(folder.run(words).stderr.contains("a.db exists"));
    }
    assert_eq!(folder.list("a.db"), memories);
}

#[test]
fn a_bad_line_is_named_and_nothing_is_stored() {
    let folder = Folder::with_notes();
    folder.write("bad.jsonl", "{\"text\": \"fine\"}\n{\"text\": 1}\n");
    let run = folder.run("import bad.jsonl --db a.db --user bob");
    assert!(run.stderr.contains("nothing was imported from bad.jsonl: line 2: "), "{run:?}");
    assert_eq!((run.status, folder.list("a.db").len()), (2, 2));
}

#[test]
fn markdown_is_known_by_its_name_and_a_page_is_called_one() {
    let folder = Folder::with_notes();
    folder.write("MEMORY.MD", "- Likes figs");
    assert_eq!(folder.run("import MEMORY.MD --db a.db --user bob").stdout, "Imported 1 memory.\n");
    folder.write("page.json", r#"{"count": 9, "results": [{"memory": "Rows", "userId": "ivo"}]}"#);
    let run = folder.run("import page.json --db a.db --format mem0");
    assert!(run.stdout.contains("one page of a longer export, with 1 of its 9"), "{run:?}");
}

#[test]
fn search_ranks_as_the_policy_says() {
    let folder = Folder::with_notes();
    folder.write("policy.toml", "recall.ranker = 'levenshtein'");
    let search = "search Alise lykes tee --db a.db --json --as alice --limit 1";
    assert_eq!(folder.run(search).stdout, "");
    assert_eq!(folder.run(&format!("{search} --policy policy.toml")).json()[0]["id"], "tea");
    assert!(folder.run("embed --db a.db").stderr.contains("there is no embedder"));
}

#[cfg(feature = "embeddings")]
#[test]
fn the_model_is_fetched_on_first_use_and_a_failure_says_how_to_give_a_folder() {
    let (folder, hub) = (Folder::with_notes(), tiny_http::Server::http("127.0.0.1:0").unwrap());
    folder.write("policy.toml", "recall.embedder = 'builtin'");
    let run = |words: &[&str]| {
        let mut command =
            command(&[&["memory", "--db", "a.db", "--policy", "policy.toml"], words].concat());
        command.env("HF_ENDPOINT", format!("http://{}", hub.server_addr())).env("NO_PROXY", "*");
        Run::of(command.env("XDG_CACHE_HOME", folder.0.path()).current_dir(folder.0.path()), "")
    };
    let (listed, searched) = std::thread::scope(|scope| {
        // A request that is dropped gets the status 500.
        scope.spawn(|| hub.incoming_requests().for_each(drop));
        let runs = (run(&["list"]), run(&["search", "tea"]));
        hub.unblock();
        runs
    });
    assert_eq!(listed.status, 0, "{listed:?}");
    assert!(searched.stderr.contains(r#"set `folder = "PATH"` under [recall]"#), "{searched:?}");
}

#[test]
fn consolidate_keeps_the_memories_until_the_endpoint_gives_a_summary() {
    let folder = Folder::with_notes();
    let server = tiny_http::Server::http("127.0.0.1:0").unwrap();
    let words = format!(
        "consolidate --db a.db --user alice --url http://{}/v1 --model m --api-key-env SUMMARY_KEY",
        server.server_addr()
    );
    let run_against = |status: u16, content: &str| {
        std::thread::scope(|scope| {
            let run = scope.spawn(|| folder.run(&words));
            let mut request =
                server.recv_timeout(std::time::Duration::from_secs(60)).unwrap().unwrap();
            let sent: Value = serde_json::from_reader(request.as_reader()).unwrap();
            assert_eq!(sent["messages"][1]["content"], r#"["Alice likes tea","Her tea is green"]"#);
            assert!(request.headers().iter().any(|header| header.value == "Bearer sesame"));
            let reply = json!({"choices": [{"message": {"content": content}}]}).to_string();
            request
                .respond(tiny_http::Response::from_string(reply).with_status_code(status))
                .unwrap();
            run.join().unwrap()
        })
    };
    for (status, content, reason) in [
        (401, "", "status 401"),
        (200, "Sorry, I cannot help with that.", "not a JSON array"),
        (200, "[]", "returned nothing"),
    ] {
        let run = run_against(status, content);
        assert!(run.status == 1 && run.stdout.contains(reason), "{run:?}");
        assert_eq!(folder.list("a.db").len(), 2);
    }
    let run = run_against(200, "```json\n[\"Alice likes green tea\\u001b[2J\"]\n```");
    assert!(
        run.stdout.ends_with("Replaced 2 memories with 1.\n") && !run.stdout.contains('\u{1b}')
    );
    assert_eq!(folder.list("a.db")[0]["authority"], "user");

    let unanswered = folder.run(&format!("{words} --timeout 100ms"));
    assert_eq!((unanswered.status, folder.list("a.db").len()), (1, 1));
}
