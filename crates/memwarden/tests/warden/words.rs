//! BM25 against the textbook's, on lists of words that are long enough to be split and skipped.

use std::collections::{BTreeMap, BTreeSet};

use memwarden::*;
use serde_json::json;

use crate::{
    common::{Site, chat},
    rankers::{fields, ids, recall_policy},
};

const SOURCES: usize = 3;
const EACH: usize = 200;

fn words(random: &mut fastrand::Rng, most: usize) -> Vec<String> {
    (0..random.usize(1..=most)).map(|_| format!("w{}", 300_f64.powf(random.f64()) as u32)).collect()
}

/// Every memory's score, if it has a word of the query.
fn scores(memories: &BTreeMap<usize, Vec<String>>, query: &[String]) -> BTreeMap<usize, f64> {
    let size = memories.len() as f64;
    let average = memories.values().map(Vec::len).sum::<usize>() as f64 / size;
    let mut scores = BTreeMap::new();
    for word in query.iter().collect::<BTreeSet<_>>() {
        let holders: Vec<_> = memories.iter().filter(|(_, text)| text.contains(word)).collect();
        let rarity =
            (1.0 + (size - holders.len() as f64 + 0.5) / (holders.len() as f64 + 0.5)).ln();
        for (number, text) in holders {
            let count = text.iter().filter(|other| *other == word).count() as f64;
            *scores.entry(*number).or_default() +=
                rarity * count * 2.2 / (count + 1.2 * (0.25 + 0.75 * text.len() as f64 / average));
        }
    }
    scores
}

fn check(warden: &Warden, memories: &BTreeMap<usize, Vec<String>>, random: &mut fastrand::Rng) {
    for turn in 0..16 {
        let (query, is_filtered) = (words(random, 8), turn % 4 == 0);
        let mut exact = scores(memories, &query);
        exact.retain(|number, _| !is_filtered || number % 50 == 0);
        let filter = fields(if is_filtered { json!({"group": 0}) } else { json!({}) });
        let found = ids(warden, Recall::new("s").query(query.join(" ")).metadata(filter).limit(5));
        let mut best: Vec<_> = exact.values().copied().collect();
        best.sort_by(|a, b| b.total_cmp(a));
        assert_eq!(found.len(), best.len().min(5), "{query:?}");
        for (id, best) in found.iter().zip(best) {
            assert!((exact[&id.parse().unwrap()] - best).abs() < 1e-6, "{query:?} gave {found:?}");
        }
    }
}

#[test]
fn the_best_scores_are_found_as_memories_come_go_and_come_back() {
    let (site, mut random) = (Site::new(), fastrand::Rng::with_seed(7));
    let warden = site.builder(recall_policy("strong_places = false")).build().unwrap();
    chat(&warden, "s", "alice", "Hello");
    let mut memories = BTreeMap::new();
    for source in 0..SOURCES {
        let mut lines = String::new();
        for number in source * EACH..(source + 1) * EACH {
            let text = [words(&mut random, 20), vec![format!("own{number}")]].concat();
            let (id, metadata) = (number.to_string(), json!({"group": number % 50}));
            lines +=
                &format!("{}\n", json!({"id": id, "text": text.join(" "), "metadata": metadata}));
            memories.insert(number, text);
        }
        let import = Import::new(format!("file:{source}")).user("alice");
        warden.import(&import, lines.as_bytes()).unwrap();
    }
    check(&warden, &memories, &mut random);

    let revoke = |source| Revoke::new(Target::Source(format!("file:{source}")));
    let mut left = memories.clone();
    for source in [1, 2] {
        assert_eq!(warden.revoke(revoke(source)).unwrap(), EACH);
        left.retain(|number, _| number / EACH != source);
        check(&warden, &left, &mut random);
    }
    for source in [2, 1] {
        assert_eq!(warden.undo_revoke(&revoke(source)).unwrap().restored, EACH);
    }
    check(&warden, &memories, &mut random);
}
