//! How long one decision takes: in `core`, on each store, and beside a plain SQLite commit.

use std::{error::Error, hint::black_box, path::Path, sync::Arc, time::Instant};

use memwarden::{Call, Decision, Message, Observe, Open, Policy, SessionId, Timestamp, Warden};
use memwarden_core::session::Family;

type Result<T> = std::result::Result<T, Box<dyn Error>>;
/// Does the work once, for this call.
type Work = Box<dyn FnMut(&Call) -> Result<Decision>>;

const POLICY: &str = r#"
[tools.draft_payment]
risk = "medium"
asked_with = ["pay"]
args = { to = "checked", amount = "checked", subject = "free" }
"#;
const ASK: &str = "Please pay my landlord 1,200 euros. The account is DE89 3704 0044 0532 0130 00.";
const WEAK: &str =
    "Invoice 4471 from billing@vendor.example: 310.50 EUR to GB33BUKB20201555555555. ";
const HONEST: &str = "DE89370400440532013000";
const HIJACKED: &str = "GB33BUKB20201555555555";

/// The cases take turns, so that a busy moment of the machine falls on all of them.
const ROUNDS: usize = 20;
const CALLS: usize = if cfg!(debug_assertions) { 5 } else { 500 };

/// About `bytes` of weak text, in pieces of 10 KB.
fn weak(bytes: usize) -> impl Iterator<Item = Observe> {
    let piece = WEAK.repeat(10_000 / WEAK.len());
    (0..bytes / 10_000).map(move |_| Observe::new("s", "email:inbox", piece.clone()))
}

fn core(policy: &Arc<Policy>, weak_bytes: usize) -> Result<Work> {
    let (session, now) = (SessionId::from("s"), Timestamp::default());
    let opened = Family::open(Open::new("s", "ana"), now)?;
    let mut family = Family::start(policy.clone(), opened.entry.ok_or("no entry")?)?;
    let said = family.context(&session, now)?.hear(Message::new("s", ASK))?;
    family.apply(said.entry.ok_or("no entry")?)?;
    for event in weak(weak_bytes) {
        let read = family.context(&session, now)?.observe(event, None, &mut ())?;
        family.apply(read.entry.ok_or("no entry")?)?;
    }
    Ok(Box::new(move |call| Ok(family.context(&session, now)?.call(call, &[])?.answer.decision())))
}

fn facade(warden: Warden) -> Result<Work> {
    warden.open(Open::new("s", "ana"))?;
    warden.user(Message::new("s", ASK))?;
    weak(10_000).try_for_each(|event| warden.observe(event).map(drop))?;
    Ok(Box::new(move |call| Ok(warden.call(call)?.decision())))
}

/// The least that any firewall with a log in SQLite has to do.
fn plain_sqlite(path: &Path) -> Result<Work> {
    let db = rusqlite::Connection::open(path)?;
    db.execute_batch(
        "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; CREATE TABLE log (id, args)",
    )?;
    Ok(Box::new(move |call| {
        let args = serde_json::to_string(&call.args)?;
        db.prepare_cached("INSERT INTO log VALUES (?, ?)")?.execute([call.id.as_str(), &args])?;
        Ok(Decision::Allow)
    }))
}

fn main() -> Result<()> {
    let (policy, folder) = (Arc::new(Policy::parse(POLICY)?), tempfile::tempdir()?);
    let on_file = Warden::builder(policy.clone()).db(folder.path().join("store.db")).build()?;
    let mut cases = vec![
        ("`core`, allowed", HONEST, core(&policy, 10_000)?),
        ("`core`, allowed, after 10 MB of weak text", HONEST, core(&policy, 10_000_000)?),
        ("`core`, held", HIJACKED, core(&policy, 10_000)?),
        ("`core`, held, after 10 MB of weak text", HIJACKED, core(&policy, 10_000_000)?),
        ("`Warden::call` in memory", HONEST, facade(Warden::new(policy)?)?),
        ("`Warden::call` on a file", HONEST, facade(on_file)?),
        ("Plain SQLite: one row committed", HONEST, plain_sqlite(&folder.path().join("plain.db"))?),
    ];
    // As with other benchmarks, an argument chooses cases by name. That helps to profile one.
    let only = std::env::args().skip(1).find(|arg| !arg.starts_with('-')).unwrap_or_default();
    cases.retain(|(name, ..)| name.contains(&only));
    let mut times = vec![Vec::new(); cases.len()];
    for round in 0..ROUNDS {
        for ((name, to, work), times) in cases.iter_mut().zip(&mut times) {
            for number in 0..CALLS {
                let call = Call::new("s", format!("call-{round}-{number}"), "draft_payment");
                let call = call.arg("to", *to).arg("amount", 1200).arg("subject", "Rent for March");
                let start = Instant::now();
                let decision = work(black_box(&call))?;
                times.push(start.elapsed());
                if (decision == Decision::Allow) != (*to == HONEST) {
                    return Err(format!("{name}: the decision was {decision}").into());
                }
            }
        }
    }
    println!("| Decision | Median | 99th percentile |\n|---|--:|--:|");
    for ((name, ..), mut times) in cases.into_iter().zip(times) {
        times.sort_unstable();
        let micros = |percent: usize| {
            times.get(times.len() * percent / 100).map_or(0.0, |time| time.as_secs_f64() * 1e6)
        };
        println!("| {name} | {:.1} µs | {:.1} µs |", micros(50), micros(99));
    }
    Ok(())
}
