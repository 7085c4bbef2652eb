//! Recall among one user's memories, beside LangGraph's `SqliteStore`.
//!
//! `cargo bench --workspace --bench recall -- [MEMORIES]`
#![allow(clippy::unwrap_used, clippy::indexing_slicing)]

mod corpus;

use std::{
    env,
    fs::{self, File},
    io::{BufWriter, Write},
    path::Path,
    process::{Command, Stdio},
    time::{Duration, Instant},
};

use corpus::{Corpus, DIMENSION, ExactWords, Item, dot, recall_at_ten};
use memwarden::*;
use serde_json::{Value, json};

const QUERIES: usize = 100;
const CHUNK: usize = 10_000;

/// A ranker is timed for no longer than this.
const BUDGET: Duration = Duration::from_secs(3);

fn open(folder: &Path) -> Warden {
    Warden::builder(Policy::parse("").unwrap()).db(folder.join("store.db")).build().unwrap()
}

fn run(command: &mut Command) -> Vec<u8> {
    let output = command.stderr(Stdio::inherit()).output().unwrap();
    assert!(output.status.success(), "{command:?} failed");
    output.stdout
}

/// Imports the memories, half as the user's and half as external, and writes them for the peer too.
/// Gives the seconds that importing took, and each query's exact cosines.
fn load(
    folder: &Path,
    size: usize,
    queries: &[Item],
    corpus: &mut Corpus,
    words: &mut ExactWords,
) -> (f64, Vec<Vec<f32>>) {
    let file = |name| BufWriter::new(File::create(folder.join(name)).unwrap());
    let (warden, mut texts, mut vectors) = (open(folder), file("texts"), file("vectors"));
    let (mut seconds, mut cosines) = (0.0, vec![Vec::new(); queries.len()]);
    for (turn, first) in (0..size).step_by(CHUNK).enumerate() {
        let mut lines = Vec::new();
        for number in first..size.min(first + CHUNK) {
            let Item { text, vector } = corpus.item(8..=40);
            words.add(&text);
            cosines
                .iter_mut()
                .zip(queries)
                .for_each(|(all, query)| all.push(dot(&query.vector, &vector)));
            writeln!(texts, "{text}").unwrap();
            vector.iter().for_each(|x| vectors.write_all(&x.to_ne_bytes()).unwrap());
            let (vector, group) = (serde_json::to_string(&vector).unwrap(), number % 100);
            let fields =
                format!(r#""id":"{number}","text":"{text}","metadata":{{"group":{group}}}"#);
            writeln!(lines, r#"{{{fields},"vector":{vector}}}"#).unwrap();
        }
        let authority = [Authority::User, Authority::External][turn % 2];
        let start = Instant::now();
        warden
            .import(&Import::new("bench").user("alice").authority(authority), &lines[..])
            .unwrap();
        seconds += start.elapsed().as_secs_f64();
    }
    (seconds, cosines)
}

/// Runs in a process of its own, so that its peak memory is that of recalling alone.
fn measure(folder: &Path) -> Value {
    let queries: Vec<Item> =
        serde_json::from_slice(&fs::read(folder.join("queries.json")).unwrap()).unwrap();
    let (warden, mut sessions, mut figures) = (open(folder), 0, json!({}));
    let mut recall = |query: &Item, filter: &Fields| {
        sessions += 1;
        let session = sessions.to_string();
        warden.open(Open::new(session.as_str(), "alice")).unwrap();
        let recall = Recall::new(session).query(&*query.text).vector(&*query.vector).limit(10);
        let start = Instant::now();
        let found = warden.recall(recall.metadata(filter.clone())).unwrap();
        let numbers = found.iter().map(|memory| memory.id.as_str().parse().unwrap());
        (start.elapsed().as_secs_f64() * 1000.0, numbers.collect::<Vec<usize>>())
    };
    let (all, rare) = (Fields::new(), Fields::from_iter([("group".into(), 7.into())]));
    for ranker in ["bm25", "vector", "hybrid", "levenshtein"] {
        let policy =
            |more| Policy::parse(&format!("[recall]\nranker = '{ranker}'\n{more}")).unwrap();
        warden.set_policy(policy(""));
        let first = recall(&queries[0], &all).0;
        let [times, filtered] = [&all, &rare].map(|filter| {
            let start = Instant::now();
            let timed =
                queries.iter().enumerate().take_while(|(n, _)| *n < 5 || start.elapsed() < BUDGET);
            let mut times: Vec<_> = timed.map(|(_, query)| recall(query, filter).0).collect();
            times.sort_by(f64::total_cmp);
            times
        });
        figures[ranker] = json!({
            "first": first,
            "median": times[times.len() / 2],
            "p95": times[times.len() * 95 / 100],
            "filtered": filtered[filtered.len() / 2],
        });
        if matches!(ranker, "bm25" | "vector") {
            // Exact search keeps no places for strong memories.
            warden.set_policy(policy("strong_places = false"));
            figures[ranker]["found"] = queries.iter().map(|query| recall(query, &all).1).collect();
        }
    }
    let status = fs::read_to_string("/proc/self/status").unwrap_or_default();
    let peak =
        status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.split_whitespace().next());
    figures["peak_mb"] = json!(peak.map(|kb| kb.parse::<f64>().unwrap() / 1024.0));
    figures
}

fn mean_recall(figures: &Value, exact: impl Fn(usize) -> Vec<f32>) -> f64 {
    let found: Vec<Vec<usize>> = serde_json::from_value(figures["found"].clone()).unwrap();
    let each = found.iter().enumerate().map(|(query, found)| recall_at_ten(&exact(query), found));
    each.sum::<f64>() / found.len() as f64
}

fn main() {
    if let Some(folder) = env::var_os("RECALL_BENCH_FOLDER") {
        return println!("{}", measure(folder.as_ref()));
    }
    let size = env::args().find_map(|word| word.replace('_', "").parse().ok()).unwrap_or(100_000);
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    run(Command::new(root.join("scripts/venv"))
        .arg("recall-peer")
        .arg(root.join("benchmarks/recall_peer.txt")));
    let temporary = tempfile::tempdir().unwrap();
    let (folder, mut corpus) = (temporary.path(), Corpus::new());
    let queries: Vec<_> = (0..QUERIES).map(|_| corpus.item(3..=12)).collect();
    fs::write(folder.join("queries.json"), serde_json::to_vec(&queries).unwrap()).unwrap();
    let mut words = ExactWords::new(&queries);
    let (seconds, cosines) = load(folder, size, &queries, &mut corpus, &mut words);
    let bytes = fs::metadata(folder.join("store.db")).unwrap().len() as f64;

    let figures = |command: &mut Command| serde_json::from_slice::<Value>(&run(command)).unwrap();
    let ours =
        figures(Command::new(env::current_exe().unwrap()).env("RECALL_BENCH_FOLDER", folder));
    let mut python = Command::new(root.join(".tools/recall-peer/bin/python"));
    let peer = figures(
        python.arg(root.join("benchmarks/recall_peer.py")).arg(folder).arg(DIMENSION.to_string()),
    );

    let number = |value: &Value| value.as_f64().unwrap_or(f64::NAN);
    println!("{size} memories of one user, {DIMENSION} dimensions, top 10, in ms");
    println!("{:<12}{:>9}{:>9}{:>9}{:>18}", "ranker", "median", "p95", "first", "1% match filter");
    for ranker in ["bm25", "vector", "hybrid", "levenshtein"] {
        let [median, p95, first, filtered] =
            ["median", "p95", "first", "filtered"].map(|key| number(&ours[ranker][key]));
        println!("{ranker:<12}{median:>9.2}{p95:>9.2}{first:>9.1}{filtered:>18.1}");
    }
    println!("{:<12}{:>9.2}\n", "SqliteStore", number(&peer["median"]));
    let (bm25, ratio) = (
        number(&ours["bm25"]["median"]),
        number(&peer["median"]) / number(&ours["vector"]["median"]),
    );
    println!("BM25 median: {bm25:.2} ms (target at 100,000: 5 or less)");
    println!(
        "vector recall: {ratio:.1} times as fast as SqliteStore (target at 100,000: 20 or more)"
    );
    let [own, peers] =
        [&ours["vector"], &peer].map(|figures| mean_recall(figures, |n| cosines[n].clone()));
    println!(
        "vector recall@10 against exact search: {own:.3} (target: 0.95 or more; SqliteStore {peers:.3})"
    );
    let agreement = mean_recall(&ours["bm25"], |n| words.scores(&queries[n].text));
    println!("BM25 recall@10 against exact BM25: {agreement:.3}");
    for (name, seconds, bytes, peak) in [
        ("memwarden", seconds, bytes, &ours["peak_mb"]),
        ("SqliteStore", number(&peer["load_seconds"]), number(&peer["bytes"]), &peer["peak_mb"]),
    ] {
        let (rate, each, peak) = (size as f64 / seconds, bytes / size as f64, number(peak));
        println!(
            "{name}: loads {rate:.0} a second, {each:.0} bytes each on disk, peak memory {peak:.0} MiB"
        );
    }
}
