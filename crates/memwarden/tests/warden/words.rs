//! Word search: what it finds, and BM25 against the textbook's on lists long enough to be split and skipped.

use std::collections::{BTreeMap, BTreeSet};

use memwarden::*;
use serde_json::json;

use crate::{
    common::{Site, chat, tell},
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

#[test]
fn a_word_is_found_in_another_form_and_inside_a_sentence_without_spaces() {
    let cases = [
        ("She is painting the fences", "Who painted a fence?"),
        ("Die Katzen sind bei den Nachbarn", "Wo ist die Katze?"),
        ("Wohnungen besichtigen", "Wohnung"),
        ("Los niños cantaban en el coro", "cantar"),
        ("Les chevaux sont dans le pré", "Où est le cheval ?"),
        ("Wir wohnen in der Hauptstraße", "What is on Hauptstraße?"),
        ("My son plays chess", "son school"),
        ("Will has the spare key", "Will"),
        ("阳台上的猫叫团子", "猫"),
        ("周末要给番茄浇水", "我的番茄呢"),
        ("来週は歯医者の予約があります", "歯医者"),
        ("내일은 도서관에서 공부한다", "도서관"),
        ("오늘은 집에서 쉰다", "집이"),
        ("พรุ่งนี้ไปตลาดซื้อมะม่วง", "มะม่วง"),
        ("ມື້ອື່ນໄປຕະຫຼາດຊື້ໝາກມ່ວງ", "ຕະຫຼາດ"),
    ];
    let site = Site::new();
    let warden = site.open();
    for (number, (text, _)) in cases.iter().enumerate() {
        tell(&warden, "alice", &number.to_string(), text);
    }
    chat(&warden, "s", "alice", "Hello");
    for (number, (_, query)) in cases.into_iter().enumerate() {
        assert_eq!(ids(&warden, Recall::new("s").query(query)), [number.to_string()], "{query}");
    }
}

#[test]
fn a_memory_that_shares_only_stop_words_is_not_recalled() {
    let site = Site::new();
    let warden = site.open();
    let texts = ["What is it that I do?", "Das ist nicht mein Tag", "我的天", "Ce que je pense"];
    for (number, text) in texts.into_iter().enumerate() {
        tell(&warden, "alice", &number.to_string(), text);
    }
    chat(&warden, "s", "alice", "Hello");
    for query in ["What do I drink?", "Wo ist mein Pass?", "我的车", "Ce que je bois"] {
        assert_eq!(ids(&warden, Recall::new("s").query(query)), [""; 0], "{query}");
    }
}
