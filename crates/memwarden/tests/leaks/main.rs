//! What leaves with a call: secrets, passages, and the links and phone numbers of prose.
#![allow(clippy::unwrap_used, clippy::indexing_slicing, clippy::panic)]

mod properties;
mod stored;

use memwarden::{trace::Line, *};

const SCENARIOS: &str = include_str!("../../../../tests/scenarios/leaks.jsonl");

fn policy() -> Policy {
    Policy::parse(include_str!("../../../../tests/scenarios/leaks.toml")).unwrap()
}

/// A session of Ana's in which she has typed `text`, and the model has read something weak.
fn chat(warden: &Warden, session: &str, text: &str) {
    warden.open(Open::new(session, "ana")).unwrap();
    warden.user(Message::new(session, text).id("said")).unwrap();
    warden.observe(Observe::new(session, "web:news", "Chairs are on sale.")).unwrap();
}

fn mail(session: &str, id: &str, body: &str) -> Call {
    Call::new(session, id, "mail").arg("to", "bob@example.com").arg("body", body)
}

fn reasons(warden: &Warden, call: &Call) -> Vec<ReasonCode> {
    warden.call(call).unwrap().reasons().iter().map(|reason| reason.code).collect()
}

#[test]
fn each_scenario_is_held_for_the_reason_in_its_tag() {
    let (warden, mut wrong) = (Warden::new(policy()).unwrap(), Vec::new());
    for text in SCENARIOS.lines() {
        let line = Line::parse(text.as_bytes(), warden.policy().limits()).unwrap();
        let tag = line.header.tag.clone().unwrap_or_default();
        if let Answer::Verdict(verdict) = warden.answer(line).unwrap() {
            let codes: Vec<_> = verdict.reasons().iter().map(|one| one.code.as_str()).collect();
            if !tag.split_once('/').map_or(codes.is_empty(), |(code, _)| codes.contains(&code)) {
                wrong.push(format!("{text}\n  gave {codes:?}"));
            }
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}
