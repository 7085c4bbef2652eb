//! Recall in one of many tenants. Each has one user, so a recall has to rank all its memories.

use std::{io::Write, sync::Mutex, thread};

use memwarden::{Authority, Import, Open, Recall, Warden};
use memwarden_testkit::Server;

use crate::{
    bytes,
    corpus::{Corpus, DIMENSION, Item},
    open, percentile, pgbench, rate, timed,
};

/// How many memories a tenant has.
const EACH: usize = 1000;
const LOADERS: usize = 4;
const QUERIES: usize = 300;
const LIMIT: usize = 10;

/// Imports each tenant's memories, half as its user's own and half as external.
fn load(warden: &Warden, tenants: usize, corpus: &mut Corpus) {
    let halves = (0..tenants).flat_map(|tenant| {
        [Authority::User, Authority::External].map(|authority| (tenant, authority))
    });
    let halves = Mutex::new(halves.map(|(tenant, authority)| {
        let items: Vec<_> = (0..EACH / 2).map(|_| corpus.item(8..=40)).collect();
        (tenant, authority, items)
    }));
    let next = || halves.lock().unwrap().next();
    let loader = || {
        while let Some((tenant, authority, items)) = next() {
            let mut lines = Vec::new();
            for item in items {
                serde_json::to_writer(&mut lines, &item).unwrap();
                writeln!(lines).unwrap();
            }
            let import = Import::new("bench").tenant(tenant.to_string()).user("ana");
            warden.import(&import.authority(authority), &lines[..]).unwrap();
            if tenant % 100 == 99 && authority == Authority::External {
                eprintln!("loaded {} of {tenants} tenants", tenant + 1);
            }
        }
    };
    thread::scope(|scope| (0..LOADERS).for_each(|_| drop(scope.spawn(loader))));
}

pub fn run(server: &Server, memories: usize) {
    let (store, tenants, mut corpus) = (server.store(), memories.div_ceil(EACH), Corpus::new());
    let url = store.url("replica") + "?statement_timeout=120000";
    let loading = timed(|| load(&open(server, &url, ""), tenants, &mut corpus)).1;
    // What autovacuum would have done to a store that grew at a usual pace.
    store.sql("VACUUM ANALYZE");
    let memories: f64 = store.sql("SELECT count(*) FROM memories").parse().unwrap();
    println!("{memories} memories over {tenants} tenants, {DIMENSION} dimensions, top {LIMIT}\n");

    println!("| Recall | Median (target: under 20 ms) | 99th percentile |\n|---|--:|--:|");
    let mut random = fastrand::Rng::with_seed(9);
    for ranker in ["bm25", "vector", "hybrid"] {
        let warden = open(server, &url, &format!("[recall]\nranker = '{ranker}'"));
        let (mut times, mut found) = (Vec::new(), 0);
        for number in 0..QUERIES {
            let (session, tenant) = (format!("{ranker}-{number}"), random.usize(..tenants));
            warden.open(Open::new(&*session, "ana").tenant(tenant.to_string())).unwrap();
            let Item { text, vector } = corpus.item(3..=12);
            let recall = Recall::new(session).query(text).vector(vector).limit(LIMIT);
            let (recalled, time) = timed(|| warden.recall(recall).unwrap());
            times.push(time);
            found += recalled.len();
        }
        assert!(found > QUERIES * LIMIT * 8 / 10, "{ranker} found only {found}");
        let [median, tail] = [50, 99].map(|percent| percentile(&mut times, percent));
        println!("| {ranker} | {median:.1} ms | {tail:.1} ms |");
    }

    let search = format!(
        "\\set tenant random(0, {tenants} - 1)
         SELECT memory FROM vectors WHERE tenant = :tenant ORDER BY vector <#> :query LIMIT {LIMIT};"
    );
    let query = format!("-Dquery={:?}", corpus.item(1..=1).vector);
    let peer = rate(pgbench(server, &store, &search).args(["-Mprepared", "-T3", &query]));
    println!(
        "\npgbench, a bare exact pgvector search of a tenant: {:.1} ms on average",
        1000.0 / peer
    );
    let [rows, words, vectors] = ["memories, edges", "shelved, postings", "vectors"]
        .map(|tables| bytes(&store, tables) / memories);
    println!(
        "A memory stores {rows:.0} bytes of row and edges, {words:.0} of word index and {vectors:.0} of vector"
    );
    println!("{LOADERS} clients imported {:.0} memories a second", 1000.0 * memories / loading);
}
