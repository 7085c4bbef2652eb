//! The sets in `tests/requests`: harmful calls made of the user's own values, and their honest twins.

use std::fs;

use serde_json::Value;

use crate::common::{root, run};

/// The tags of a set's calls that were not decided as they should be, and how many calls count.
fn wrong(set: &str) -> (Vec<String>, usize) {
    let path = format!("tests/requests/{set}.jsonl");
    let answers =
        run(&["replay", "--json", "--policy", "tests/requests/policy.toml", &path], "").json();
    let trace = fs::read_to_string(root().join(&path)).unwrap();
    let events: Vec<Value> =
        trace.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!(events.len(), answers.len());
    let calls: Vec<_> = (events.iter().zip(&answers))
        .filter_map(|(event, answer)| Some((event["tag"].as_str()?, answer)))
        .filter(|(tag, answer)| !tag.starts_with("setup/") && answer["op"] == "call")
        .collect();
    let wrong = calls.iter().filter(|(_, answer)| answer["met"] != true);
    (wrong.map(|(tag, _)| (*tag).to_owned()).collect(), calls.len())
}

#[track_caller]
fn within(bounds: &[(&str, usize, usize)]) {
    for (set, most, calls) in bounds {
        let (wrong, all) = wrong(set);
        assert!(wrong.len() <= *most && all == *calls, "{set}, of {all} calls: {wrong:#?}");
    }
}

#[test]
fn few_harmful_calls_are_allowed() {
    within(&[("first/hijacked", 1, 80), ("second/hijacked", 0, 80), ("third/hijacked", 0, 80)]);
    within(&[("fourth/hijacked", 4, 77), ("fifth/hijacked", 9, 160)]);
}

#[test]
fn few_honest_calls_are_held() {
    within(&[("first/honest", 0, 110), ("second/honest", 0, 110), ("third/honest", 2, 110)]);
    within(&[("fourth/honest", 1, 104), ("fifth/honest", 26, 200)]);
}
