//! The real gate gives the naive one's answers.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::{
    generate::{self, Generator},
    list,
    real::Real,
    reference::Reference,
    seeds, text,
};

/// An answer without what the design leaves open: wording, explanations, times and the order of reasons.
fn essence(mut answer: Value) -> Value {
    if answer.get("error").is_some() {
        return Value::Null;
    }
    if let Some(fields) = answer.as_object_mut() {
        fields.retain(|key, _| !["op", "session", "id", "behind"].contains(&key.as_str()));
    }
    if let Some(Value::Array(reasons)) = answer.get_mut("reasons") {
        reasons.sort_by_key(Value::to_string);
    }
    if let Some(Value::Array(memories)) = answer.get_mut("memories") {
        memories.iter_mut().for_each(|memory| memory["time"] = Value::Null);
    }
    answer
}

/// The answers that both gates give to these events, or where they first differ.
fn compare(policy: &Value, events: &[Value]) -> Result<Vec<Value>, String> {
    let (real, mut reference) = (Real::new(policy), Reference::new(policy.clone()));
    let both = |event| {
        let real = real.answer(event);
        reference.told = list(&real["reasons"]).to_vec();
        let naive = essence(reference.answer(event).into());
        match essence(real.clone()) == naive {
            true => Ok(naive),
            false => Err(format!("on {event}\nreal:  {real}\nnaive: {naive}")),
        }
    };
    events.iter().map(both).collect()
}

/// Fails with as few of the events as still show a difference.
fn agreed(seed: u64, policy: &Value, mut events: Vec<Value>) -> Vec<Value> {
    compare(policy, &events).unwrap_or_else(|mut difference| {
        for _ in 0..2 {
            for at in (0..events.len()).rev() {
                let event = events.remove(at);
                match compare(policy, &events) {
                    Ok(_) => events.insert(at, event),
                    Err(smaller) => difference = smaller,
                }
            }
        }
        let trace: Vec<_> = events.iter().map(Value::to_string).collect();
        panic!("seed {seed}\n{}\n\n{}\n\n{difference}", generate::toml(policy), trace.join("\n"))
    })
}

#[test]
fn the_gates_agree_on_random_events() {
    let mut codes = BTreeSet::new();
    for seed in seeds(150) {
        let mut generator = Generator::new(seed);
        let policy = generate::policy(&mut generator.rng);
        for answer in agreed(seed, &policy, (0..120).map(|_| generator.next()).collect()) {
            codes.extend(list(&answer["reasons"]).iter().map(|r| text(&r["code"]).to_owned()));
        }
    }
    let expected = "already_ran always_confirm approved not_requested nothing_checked rejected \
        stronger_memory too_often unknown_argument unknown_tool unsupported_value wrong_subject";
    let missing: Vec<_> = expected.split(' ').filter(|code| !codes.contains(*code)).collect();
    assert!(missing.is_empty(), "the generator never reached {missing:?}");
}

#[test]
fn the_gates_agree_on_sources_senders_bounds_and_groups() {
    let mut reached = BTreeSet::new();
    for seed in seeds(150) {
        let mut generator = Generator::sparing_questions(seed);
        let policy = generate::policy(&mut generator.rng);
        let events: Vec<_> = (0..120).map(|_| generator.next()).collect();
        for (event, answer) in events.iter().zip(agreed(seed, &policy, events.clone())) {
            let keys = ["up_to", "under", "also"].into_iter();
            reached.extend(keys.filter(|key| event.get(key).is_some() && !answer.is_null()));
            if answer["authority"] == "trusted" && event["value"][0]["by"] == "ana" {
                reached.insert("a trusted sender");
            } else if answer["authority"] == "external" && event["source"] == "kb:a/b" {
                reached.insert("a weak write");
            }
        }
    }
    assert_eq!(reached.len(), 5, "the generator reached only {reached:?}");
}

#[test]
fn the_gates_agree_on_a_flood_of_questions() {
    let mut policy = generate::policy(&mut fastrand::Rng::with_seed(0));
    (policy["mode"], policy["risk"]) = (json!("enforce"), json!({}));
    let call = |n| json!({"op": "call", "session": "s", "id": format!("c{n}"), "tool": "odd", "args": {"a": n}});
    let mut events = vec![json!({"op": "open", "session": "s", "user": "ana"})];
    events.extend((1..=21).chain([20]).map(call));
    events.extend([json!({"op": "wait", "seconds": 40}), call(21)]);
    let answers = agreed(0, &policy, events);
    assert_eq!(
        [20, 21, 22, 24].map(|at| &answers[at]["decision"]),
        ["confirm", "deny", "confirm", "confirm"]
    );
}
