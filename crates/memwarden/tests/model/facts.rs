//! The real store and the naive one keep, replace and forget the same facts.

use fastrand::Rng;
use memwarden::{MemoryQuery, MemoryState};
use serde_json::{Value, json};

use crate::{generate, real::Real, reference::Reference, seeds};

/// An event of one of the latest sessions, whose texts are statements on a few subjects.
fn event(rng: &mut Rng, number: usize, sessions: usize, notes: &[String]) -> Value {
    let subject = ["sister", "landlord"][rng.usize(..2)];
    let text = format!("My {subject} is at {subject}{}@example.com.", rng.usize(..3));
    let (id, note) = (format!("e{number}"), rng.choice(notes.iter().rev().take(6)));
    let mut event = match rng.usize(..20) {
        0..6 => json!({"op": "user", "text": text}),
        6..9 => json!({"op": "observe", "source": format!("web:{}", rng.usize(..2)), "text": text}),
        9..15 => json!({"op": "remember", "id": id, "text": text}),
        15..17 => json!({"op": "recall", "ids": [note]}),
        17..19 => json!({"op": "forget", "id": id, "memory": note}),
        _ => return json!({"op": "revoke", "source": "web:0"}),
    };
    event["session"] = json!(format!("s{}", rng.usize(sessions.saturating_sub(3)..sessions)));
    event
}

#[test]
fn the_stores_agree_on_which_facts_count() {
    let (mut kept, mut withdrawn) = (0, 0);
    for seed in seeds(40) {
        let mut rng = Rng::with_seed(seed);
        let mut policy = generate::policy(&mut rng);
        policy["mode"] = json!("enforce");
        let (real, mut reference) = (Real::new(&policy), Reference::new(policy));
        let (mut trace, mut sessions, mut notes) = (String::new(), 0, vec!["none".to_owned()]);
        let list = |state| real.0.memories(&MemoryQuery::default().state(state)).unwrap().items;
        for number in 0..60 {
            let event = if number % 8 == 0 {
                sessions += 1;
                let user = ["ana", "ana", "ana", "ben"][rng.usize(..4)];
                json!({"op": "open", "session": format!("s{}", sessions - 1), "user": user})
            } else {
                event(&mut rng, number, sessions, &notes)
            };
            notes.extend((event["op"] == "remember").then(|| format!("e{number}")));
            for event in [json!({"op": "wait", "seconds": 1}), event] {
                trace += &format!("{event}\n");
                real.answer(&event);
                reference.answer(&event);
            }
            let live = list(MemoryState::Live).into_iter();
            let live: Vec<_> = live
                .map(|one| (one.author.to_string(), one.text.clone(), one.authority().as_str()))
                .collect();
            assert_eq!(live, reference.live_memories(), "seed {seed}\n{trace}");
        }
        let is_fact = |memory: &&memwarden::Memory| memory.source.as_str() == "user";
        kept += list(MemoryState::Live).iter().filter(is_fact).count();
        withdrawn += list(MemoryState::Withdrawn).iter().filter(is_fact).count();
    }
    assert!(kept > 0 && withdrawn > 0, "{kept} facts were kept, and {withdrawn} withdrawn");
}
