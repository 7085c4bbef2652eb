//! What each kind of argument costs a decision in `core`, beside the same argument without a kind.

use std::{error::Error, hint::black_box, sync::Arc, time::Instant};

use memwarden::{Call, Decision, Message, Observe, Open, Policy, SessionId, Timestamp};
use memwarden_core::session::Family;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const ASK: &str = "On 25 April 2027 at 3pm, send $1.2k to bob@example.com and ring 030 12345678 \
    about the notes in docs/plan.md and on http://example.com/plan, as we agreed last week. ";
/// Each rule, with a value that `ASK` holds by it.
const CASES: [(&str, &str); 7] = [
    ("", "bob@example.com"),
    (r#"kind = "date""#, "2027-04-25T15:00:00"),
    (r#"kind = "amount""#, "1200"),
    (r#"kind = "email""#, "Bob Lee <bob@example.com>"),
    (r#"kind = "phone", region = "DE""#, "+493012345678"),
    (r#"kind = "path""#, "./docs/plan.md"),
    (r#"kind = "url""#, "https://example.com/plan"),
];
const CALLS: usize = if cfg!(debug_assertions) { 3 } else { 2001 };

fn session(policy: &Arc<Policy>, message: &str) -> Result<Family> {
    let (id, now) = (SessionId::from("s"), Timestamp::default());
    let opened = Family::open(Open::new("s", "ana"), now)?;
    let mut family = Family::start(policy.clone(), opened.entry.ok_or("no entry")?)?;
    let said = family.context(&id, now)?.hear(Message::new("s", message))?;
    family.apply(said.entry.ok_or("no entry")?)?;
    let read =
        family.context(&id, now)?.observe(Observe::new("s", "web:page", ""), None, &mut ())?;
    family.apply(read.entry.ok_or("no entry")?)?;
    Ok(family)
}

/// Microseconds.
fn decide(family: &Family, call: &Call) -> Result<f64> {
    let start = Instant::now();
    let step = family.context(&call.session, Timestamp::default())?.call(black_box(call), &[])?;
    let time = start.elapsed().as_secs_f64() * 1e6;
    if step.answer.decision() == Decision::Allow { Ok(time) } else { Err("a call was held".into()) }
}

fn median(count: usize, time: impl Fn() -> Result<f64>) -> Result<f64> {
    let mut times = (0..count).map(|_| time()).collect::<Result<Vec<_>>>()?;
    times.sort_by(f64::total_cmp);
    Ok(times.get(count / 2).copied().unwrap_or_default())
}

fn main() -> Result<()> {
    println!("| Rule | First in the process | First on a message | Later | First on 1 MB |");
    println!("|---|--:|--:|--:|--:|");
    for (rule, value) in CASES {
        let text = format!(
            r#"tools.t = {{ risk = "medium", asked_with = ["*"], args.a = {{ {rule} }} }}"#
        );
        let (policy, call) =
            (Arc::new(Policy::parse(&text)?), Call::new("s", "1", "t").arg("a", value));
        let family = session(&policy, ASK)?;
        let cold = decide(&family, &call)? / 1e3;
        let first = median(CALLS, || decide(&session(&policy, ASK)?, &call))?;
        let later = median(CALLS, || decide(&family, &call))?;
        let long = ASK.repeat(1_000_000 / ASK.len());
        let large = median(3, || decide(&session(&policy, &long)?, &call))? / 1e3;
        let name = if rule.is_empty() { "no kind".into() } else { format!("`{rule}`") };
        println!("| {name} | {cold:.2} ms | {first:.1} µs | {later:.1} µs | {large:.0} ms |");
    }
    Ok(())
}
