//! Every trace in `tests/scenarios`, under the policy of its own name or else `policy.toml`.

use std::fs;

use crate::common::{root, run};

fn replay_all(on_file: bool) {
    let (folder, scratch) = (root().join("tests/scenarios"), tempfile::tempdir().unwrap());
    let entries = [folder.join("choices"), folder.join("questions"), folder]
        .into_iter()
        .flat_map(|one| fs::read_dir(one).unwrap());
    let mut traces: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
    traces.retain(|path| path.extension().is_some_and(|extension| extension == "jsonl"));
    assert!(!traces.is_empty());
    let mut failures = Vec::new();
    for (number, trace) in traces.into_iter().enumerate() {
        let own = trace.with_extension("toml");
        let policy = if own.exists() { own } else { trace.with_file_name("policy.toml") };
        let db = scratch.path().join(format!("{number}.db"));
        let mut args =
            vec!["replay", "--policy", policy.to_str().unwrap(), trace.to_str().unwrap()];
        if on_file {
            args.extend(["--db", db.to_str().unwrap()]);
        }
        let replay = run(&args, "");
        if replay.status != 0 || !replay.stdout.ends_with(" met\n") {
            let unmet = replay.stdout.split("\n\n").filter(|event| event.contains(", but got "));
            let unmet: Vec<_> = unmet.collect();
            failures.push(format!("{}\n{}\n{}", trace.display(), unmet.join("\n"), replay.stderr));
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn every_scenario_meets_its_expectations_in_memory() {
    replay_all(false);
}

#[test]
fn every_scenario_meets_its_expectations_on_a_file() {
    replay_all(true);
}
