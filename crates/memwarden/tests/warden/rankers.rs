//! Rankers, and the filters that come before each. Letter counts stand in for an embedding model.

use std::time::Duration;

use memwarden::*;
use serde_json::json;

use crate::common::{Site, answer, chat, problems, tell};

pub const RANKERS: [&str; 4] = ["bm25", "levenshtein", "vector", "hybrid"];

pub fn recall_policy(keys: &str) -> Policy {
    Policy::parse(&format!("[recall]\n{keys}")).unwrap()
}

pub fn letters(model: &str) -> Embedder {
    let counts = |text: &&str| ('a'..='z').map(|c| text.matches(c).count() as f32 + 0.01).collect();
    Embedder::new(model, move |texts| Ok(texts.iter().map(counts).collect()))
}

pub fn ranked_by(site: &Site, ranker: &str) -> Warden {
    let policy = recall_policy(&format!("ranker = '{ranker}'"));
    site.builder(policy).embedder(letters("letters")).build().unwrap()
}

pub fn ids(warden: &Warden, recall: Recall) -> Vec<String> {
    warden.recall(recall).unwrap().into_iter().map(|memory| memory.id.to_string()).collect()
}

pub fn fields(value: serde_json::Value) -> Fields {
    serde_json::from_value(value).unwrap()
}

fn flood(warden: &Warden, open: Open, text: &str, change: impl Fn(Remember) -> Remember) {
    let session = open.session.clone();
    warden.open(open).unwrap();
    for n in 0..70 {
        warden
            .remember(change(Remember::text(&session, text).id(format!("{session}{n}"))))
            .unwrap();
    }
}

#[test]
fn each_ranker_has_its_own_idea_of_nearness() {
    let site = Site::new();
    let warden = ranked_by(&site, "bm25");
    tell(&warden, "alice", "word", "a very long and wordy note about how you must listen");
    tell(&warden, "alice", "typo", "lisxen");
    tell(&warden, "alice", "anagram", "silent");
    chat(&warden, "s", "alice", "listen");
    for (ranker, best) in RANKERS.into_iter().zip(["word", "typo", "anagram", "word"]) {
        assert_eq!(ids(&ranked_by(&site, ranker), Recall::new("s"))[0], best, "{ranker}");
    }
    assert_eq!(ids(&ranked_by(&site, "hybrid"), Recall::new("s")), ["word", "anagram", "typo"]);
    assert_eq!(ids(&warden, Recall::new("s")), ["word"]);
    let found = ranked_by(&site, "vector").search("listen", &MemoryQuery::default()).unwrap();
    assert_eq!(found[0].id.as_str(), "anagram");
    assert_eq!(problems(&warden), [""; 0]);
}

#[test]
fn better_matches_that_a_filter_refuses_take_no_place_with_any_ranker() {
    let site = Site::new();
    let (warden, query) = (ranked_by(&site, "bm25"), "rent account");
    let home = || fields(json!({"topic": "home"}));
    let soon = warden.now().after(Duration::from_secs(60));
    let partial = Open::new("weak", "alice").view(View::Partial);
    flood(&warden, Open::new("tenant", "alice").tenant("other"), query, |m| m.metadata(home()));
    flood(&warden, Open::new("owner", "bob"), query, |m| m.metadata(home()).scope(Scope::Shared));
    flood(&warden, partial, query, |m| m.metadata(home()));
    flood(&warden, Open::new("topic", "alice"), query, |m| m.metadata(fields(json!({"topic": 1}))));
    flood(&warden, Open::new("expired", "alice"), query, |m| m.metadata(home()).expires(soon));
    chat(&warden, "s", "alice", query);
    let wanted = Remember::text("s", "I pay my rent by standing order").id("wanted");
    warden.remember(wanted.metadata(home())).unwrap();
    let recall = || Recall::new("s").metadata(home()).min_authority(Authority::User).limit(1);
    assert_eq!(ids(&warden, recall()), ["expired69"]);
    site.clock.advance(Duration::from_secs(60));
    for ranker in RANKERS {
        assert_eq!(ids(&ranked_by(&site, ranker), recall()), ["wanted"], "{ranker}");
    }
}

#[test]
fn strong_places_outlast_a_flood_unless_they_are_switched_off() {
    let site = Site::new();
    let warden = ranked_by(&site, "bm25");
    tell(&warden, "alice", "mine", "I pay my rent by standing order");
    flood(&warden, Open::new("weak", "alice").view(View::Partial), "rent account", |m| m);
    chat(&warden, "s", "alice", "rent account");
    for ranker in RANKERS {
        let warden = ranked_by(&site, ranker);
        assert_eq!(ids(&warden, Recall::new("s").limit(2)), ["weak69", "mine"], "{ranker}");
        warden.set_policy(recall_policy(&format!("ranker = '{ranker}'\nstrong_places = false")));
        assert_eq!(ids(&warden, Recall::new("s").limit(2)), ["weak69", "weak68"], "{ranker}");
        let chosen = warden.recall(Recall::new("s").query("standing order").limit(100)).unwrap();
        assert!(chosen.iter().all(|memory| memory.authority == Authority::External));
    }
}

#[test]
fn a_trace_carries_the_hosts_own_vectors_whose_length_does_not_count() {
    let warden = Site::new().open_in_memory();
    chat(&warden, "s", "alice", "hello");
    answer(&warden, r#"{"op":"remember","session":"s","id":"x","text":"a","vector":[0.1,0]}"#);
    answer(&warden, r#"{"op":"remember","session":"s","id":"y","text":"b","vector":[90,90]}"#);
    let reply = answer(&warden, r#"{"op":"recall","session":"s","vector":[5,1],"limit":1}"#);
    assert_eq!(reply["memories"][0]["id"], "x");
    let model = warden.vector_model().unwrap().unwrap();
    assert_eq!((model.name.as_str(), model.dimension), ("unnamed", 2));
}

#[test]
fn another_model_or_dimension_is_refused_and_stores_nothing() {
    let site = Site::new();
    let warden = site.builder(recall_policy("model = 'small'")).build().unwrap();
    chat(&warden, "s", "alice", "hello");
    let with = |vector: &[f32]| Remember::text("s", format!("{vector:?}")).vector(vector);
    warden.remember(Remember::text("nowhere", "a").vector([1.0])).unwrap_err();
    for bad in [&[][..], &[0.0, 0.0], &[f32::NAN, 1.0], &[f32::INFINITY, 1.0]] {
        assert_eq!(warden.remember(with(bad)).unwrap_err().code(), ErrorCode::Malformed);
    }
    assert_eq!(warden.remember(with(&[1.0; 8193])).unwrap_err().code(), ErrorCode::Limit);
    assert_eq!(warden.vector_model().unwrap(), None);
    warden.remember(with(&[1.0, 2.0])).unwrap();

    let longer = "the vector has 3 dimensions, but those of the model `small` have 2";
    assert_eq!(warden.remember(with(&[1.0; 3])).unwrap_err().to_string(), longer);
    assert_eq!(warden.recall(Recall::new("s").vector([1.0; 3])).unwrap_err().to_string(), longer);
    let refusals = [
        site.builder(recall_policy("model = 'large'")).build().unwrap_err(),
        site.builder(recall_policy("")).embedder(letters("large")).build().unwrap_err(),
        site.open().remember(with(&[2.0, 1.0])).unwrap_err(),
    ];
    for error in refusals {
        assert!(error.to_string().contains("come from the model `small`"), "{error}");
    }
    assert_eq!(warden.memories(&MemoryQuery::default()).unwrap().items.len(), 1);
}

#[test]
fn ranking_by_vector_without_one_is_refused() {
    let warden = Warden::new(recall_policy("ranker = 'vector'")).unwrap();
    chat(&warden, "s", "alice", "hello");
    let error = warden.remember(Remember::text("s", "a")).unwrap_err();
    assert!(error.to_string().contains("would never recall"), "{error}");
    warden.remember(Remember::text("s", "a").id("a").vector([1.0])).unwrap();
    assert_eq!(ids(&warden, Recall::new("s").ids(["a"])), ["a"]);
    let error = warden.recall(Recall::new("s")).unwrap_err();
    assert!(error.to_string().contains("needs the query's `vector`"), "{error}");
}

#[test]
fn an_embedder_that_fails_stores_nothing() {
    let broken = [
        (Embedder::new("m", |_| Err("offline".into())), "offline"),
        (Embedder::new("m", |_| Ok(Vec::new())), "0 vectors for 1 texts"),
        (Embedder::new("m", |_| Ok(vec![vec![f32::NAN]])), "finite"),
    ];
    for (embedder, cause) in broken {
        let warden = Warden::builder(recall_policy("")).embedder(embedder).build().unwrap();
        chat(&warden, "s", "alice", "hello");
        let stored = warden.remember(Remember::text("s", "a")).unwrap_err();
        for error in [stored, warden.recall(Recall::new("s")).unwrap_err()] {
            assert_eq!(error.code(), ErrorCode::Model);
            assert!(error.to_string().contains(cause), "{error}");
        }
        assert!(warden.memories(&MemoryQuery::default()).unwrap().items.is_empty());
    }
}

#[test]
fn older_memories_get_vectors_and_a_vector_follows_its_memory() {
    let site = Site::new();
    tell(&site.open(), "alice", "old", "silent");
    tell(&site.open(), "alice", "gone", "tinsel");
    let warden = ranked_by(&site, "vector");
    warden.erase(&Erase::memory("gone")).unwrap();
    chat(&warden, "s", "alice", "listen");
    assert_eq!(ids(&warden, Recall::new("s")), [""; 0]);
    assert_eq!([(); 2].map(|()| warden.embed_missing("default").unwrap()), [1, 0]);
    assert_eq!(ids(&warden, Recall::new("s")), ["old"]);
    site.open().revoke(Revoke::new(Target::Memory("old".into()))).unwrap();
    assert_eq!(ids(&warden, Recall::new("s")), [""; 0]);
    site.open().restore_memory("default", "old").unwrap();
    assert_eq!(ids(&warden, Recall::new("s")), ["old"]);
}

#[test]
fn a_bad_recall_table_is_refused_with_its_line() {
    let cases = [
        ("ranker = 'levenstein'", "did you mean `levenshtein`?"),
        ("strong_place = false", "did you mean `strong_places`?"),
        ("folder = '/models'", "needs `embedder = \"builtin\"`"),
        ("model = ''", "expected a name"),
    ];
    for (key, message) in cases {
        let error = Policy::parse(&format!("[recall]\n{key}")).unwrap_err().to_string();
        assert!(error.starts_with("line 2") && error.contains(message), "{error}");
    }
}
