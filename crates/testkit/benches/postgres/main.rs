//! Decisions and recall on PostgreSQL, each beside pgbench.
//!
//! `cargo bench --workspace --bench postgres -- [decisions | recall] [MEMORIES]`
#![allow(clippy::unwrap_used, clippy::indexing_slicing)]

#[allow(dead_code, reason = "the benchmark on SQLite uses the rest")]
#[path = "../../../memwarden/benches/recall/corpus.rs"]
mod corpus;
mod decisions;
mod recall;

use std::{env, fs, process::Command, time::Instant};

use memwarden::{Policy, Warden};
use memwarden_testkit::{Database, Server, output};

/// The server waits for the disk at each commit, as it does by default.
const SETTINGS: [&str; 2] = ["shared_buffers=2GB", "max_wal_size=8GB"];

fn open(server: &Server, url: &str, policy: &str) -> Warden {
    let builder = Warden::builder(Policy::parse(policy).unwrap());
    builder.db(url).key_file(server.path("key")).build().unwrap()
}

/// pgbench with this script, as the same role and over the same socket as memwarden.
fn pgbench(server: &Server, database: &Database<'_>, script: &str) -> Command {
    fs::write(server.path("script"), script).unwrap();
    let mut pgbench = server.client("pgbench");
    // Its plans are held to the indexes, as memwarden's are.
    pgbench.env("PGOPTIONS", "-c search_path=memwarden,public -c enable_seqscan=off");
    pgbench.args(["--no-vacuum", "--file"]).arg(server.path("script")).arg(database.url("replica"));
    pgbench
}

/// The transactions a second that pgbench reports.
fn rate(pgbench: &mut Command) -> f64 {
    let report = output(pgbench);
    report.split_once("tps = ").unwrap().1.split(' ').next().unwrap().parse().unwrap()
}

/// What some work gives, and the milliseconds that it took.
fn timed<T>(work: impl FnOnce() -> T) -> (T, f64) {
    let start = Instant::now();
    (work(), start.elapsed().as_secs_f64() * 1000.0)
}

fn percentile(figures: &mut [f64], percent: usize) -> f64 {
    figures.sort_by(f64::total_cmp);
    figures[figures.len() * percent / 100]
}

/// The bytes of these tables, with their indexes.
fn bytes(database: &Database<'_>, tables: &str) -> f64 {
    let sizes = "SELECT sum(pg_total_relation_size(name)) FROM unnest";
    database.sql(&format!("{sizes}('{{{tables}}}'::regclass[]) name")).parse().unwrap()
}

fn main() {
    let is_named = |part: &str| env::args().any(|word| word == part);
    let memories = env::args().find_map(|word| word.replace('_', "").parse().ok());
    let server = Server::new(&SETTINGS).started();
    println!("PostgreSQL {}, on this machine\n", server.sql("postgres", "SHOW server_version"));
    if !is_named("recall") {
        decisions::run(&server);
    }
    if !is_named("decisions") {
        recall::run(&server, memories.unwrap_or(30_000));
    }
}
