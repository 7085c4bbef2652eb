//! Storage and revocation when each memory derives from ten earlier ones, in a session of its own.
//!
//! `cargo bench --workspace --bench lineage -- [MEMORIES]`
#![allow(clippy::unwrap_used)]

use std::{env, fs, time::Instant};

use memwarden::*;

fn timed<T>(work: impl FnOnce() -> Result<T>) -> (T, f64) {
    let start = Instant::now();
    (work().unwrap(), start.elapsed().as_secs_f64())
}

fn write(warden: &Warden, random: &mut fastrand::Rng, number: usize) -> Result<()> {
    let session = SessionId::from(format!("s{number}"));
    warden.open(Open::new(&session, "alice"))?;
    if number < 10 {
        warden.observe(Observe::new(&session, "web:evil", "The account has changed"))?;
    } else {
        let mut earlier = std::collections::BTreeSet::new();
        while earlier.len() < 10 {
            earlier.insert(format!("m{}", random.usize(..number)));
        }
        assert_eq!(warden.recall(Recall::new(&session).ids(earlier).limit(10))?.len(), 10);
    }
    let words: Vec<_> =
        (0..12).map(|_| format!("w{}", 50_000_f64.powf(random.f64()) as u32)).collect();
    warden.remember(Remember::text(&session, words.join(" ")).id(format!("m{number}")))?;
    warden.close(Close::new(session))
}

fn main() {
    let size = env::args().find_map(|word| word.replace('_', "").parse().ok()).unwrap_or(100_000);
    let (folder, mut random) = (tempfile::tempdir().unwrap(), fastrand::Rng::with_seed(1));
    let db = folder.path().join("store.db");
    let open = || Warden::builder(Policy::parse("").unwrap()).db(&db).build().unwrap();
    println!(
        "Bytes on disk for each memory, with its session and audit records (target: constant)"
    );
    let mut written = 0;
    for stop in [size / 10, size / 2, size] {
        let warden = open();
        let ((), seconds) =
            timed(|| (written..stop).try_for_each(|n| write(&warden, &mut random, n)));
        // Closing folds the log into the file.
        drop(warden);
        let (each, rate) =
            (fs::metadata(&db).unwrap().len() / stop as u64, (stop - written) as f64 / seconds);
        println!("  at {stop}: {each} bytes, {rate:.0} sessions a second");
        written = stop;
    }
    let (warden, revoke) = (open(), Revoke::new(Target::Source("web:evil".into())));
    let (why, seconds) = timed(|| warden.why("default", format!("m{}", size - 1)));
    assert_eq!(why.sources, [Source::from("web:evil")]);
    println!("why, of the last memory: {seconds:.2} s");
    let (revoked, seconds) = timed(|| warden.revoke(revoke.clone()));
    assert_eq!(revoked, size);
    println!("revoking {revoked} descendants: {seconds:.1} s (target at 100,000: seconds)");
    let (restored, seconds) = timed(|| warden.undo_revoke(&revoke));
    println!("restoring {}: {seconds:.1} s", restored.restored);
    let status = fs::read_to_string("/proc/self/status").unwrap_or_default();
    if let Some(peak) = status.lines().find_map(|line| line.strip_prefix("VmHWM:")) {
        println!("peak memory: {}", peak.trim());
    }
}
