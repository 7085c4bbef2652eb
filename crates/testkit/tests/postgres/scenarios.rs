//! Every scenario gets the same answers as on SQLite: directly, through a pooler, and on partitions.

use std::{fs, path::Path, thread};

use memwarden::*;
use memwarden_testkit::{Database, Pooler, Server, output};
use serde_json::Value;

use crate::{common::*, running::command};

/// A replay's answers, less the times of its memories and the numbers of their quarantines.
fn replay(trace: &Path, db: &str) -> Vec<Value> {
    let own = trace.with_extension("toml");
    let policy = if own.exists() { own } else { scenarios().join("policy.toml") };
    let folder = tempfile::tempdir().unwrap();
    let mut replay = command(folder.path(), &["replay", "--json", "--db", db, "--policy"]);
    let answer = |line| {
        let mut answer: Value = serde_json::from_str(line).unwrap();
        let memories = answer.get_mut("memories").and_then(Value::as_array_mut);
        memories.into_iter().flatten().for_each(|memory| memory["time"] = Value::Null);
        answer.pointer_mut("/trust/withdrawal").map(Value::take);
        answer
    };
    output(replay.args([&policy, trace])).lines().map(answer).collect()
}

fn compare(new_store: impl Fn() -> (Database<'static>, String)) {
    let mut traces: Vec<_> =
        fs::read_dir(scenarios()).unwrap().map(|entry| entry.unwrap().path()).collect();
    traces.retain(|path| path.extension().is_some_and(|extension| extension == "jsonl"));
    assert!(traces.len() >= 8);
    for trace in traces {
        let (_database, url) = new_store();
        assert_eq!(replay(&trace, &url), replay(&trace, "store.db"), "{}", trace.display());
    }
}

#[test]
fn every_scenario_is_decided_alike_through_a_transaction_mode_pooler() {
    let pooler = Pooler::new(Server::shared());
    compare(|| {
        let database = Server::shared().empty();
        let url = Server::url("owner", pooler.port, &database.name);
        (database, url)
    });
}

#[test]
fn every_scenario_is_decided_alike_on_tables_that_are_partitioned_by_tenant() {
    let template = Server::shared().store();
    template.sql(&format!(
        "SET ROLE owner; {}",
        include_str!("../../../../deploy/partition.sql").replace("16", "2").replace("15", "1")
    ));
    migrate(&template.url("owner"), Some("replica")).unwrap();
    assert_eq!(template.sql("SELECT count(*) FROM pg_partitioned_table"), "9");
    compare(|| {
        let database = Server::shared().create(&format!("TEMPLATE {}", template.name));
        let url = database.url("replica");
        (database, url)
    });
}

#[test]
fn calls_that_race_through_a_pooler_with_fewer_connections_get_one_allowance() {
    let (site, pooler) = (Site::new(), Pooler::new(Server::shared()));
    let warden = site.by_way_of(pooler.port, "");
    for session in ["a", "b", "c"] {
        chat(&warden, session, "alice", &format!("Pay {LANDLORD}"));
        warden.observe(Observe::new(session, "web:news.example", "news")).unwrap();
        let racer = |id: usize| {
            warden.floor(session).unwrap();
            warden.notes("token", None).get::<u8>("absent").unwrap();
            decide(&warden, &pay(session, &id.to_string(), LANDLORD))
        };
        let allowed = thread::scope(|scope| {
            let racers: Vec<_> = (0..10).map(|id| scope.spawn(move || racer(id))).collect();
            racers
                .into_iter()
                .map(|racer| racer.join().unwrap())
                .filter(|decision| *decision == Decision::Allow)
                .count()
        });
        assert_eq!(allowed, 1);
    }
    assert_eq!(problems(&warden), [""; 0]);
}
