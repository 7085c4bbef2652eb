//! What a decision costs: round trips, time by risk level, throughput and space.

use std::{
    sync::atomic::{AtomicUsize, Ordering::Relaxed},
    thread,
    time::Instant,
};

use memwarden::{Call, Decision, Message, Observe, Open, Warden};
use memwarden_testkit::{Database, Relay, Server};

use crate::{bytes, open, percentile, pgbench, rate, timed};

const POLICY: &str = r#"
[tools]
low = { risk = "low", args = { to = "checked", amount = "checked" } }
medium = { risk = "medium", asked_with = ["pay"], args = { to = "checked", amount = "checked" } }
high = { risk = "high", asked_with = ["pay"], args = { to = "checked", amount = "checked" } }
"#;
const HONEST: &str = "DE89370400440532013000";
const HIJACKED: &str = "GB33BUKB20201555555555";

const CLIENTS: usize = 8;
const TENANTS: usize = 16;
/// For each client.
const SESSIONS: usize = 50;

/// memwarden and pgbench take turns, so that a busy moment of the machine falls on both.
const ROUNDS: usize = 5;
const SECONDS: u64 = 2;

/// Sessions whose user has asked for a payment, and that have then read 10 KB of weak text.
fn open_sessions(warden: &Warden) {
    let weak = format!("Invoice 4471: 310.50 EUR to {HIJACKED}. ").repeat(200);
    for number in 0..CLIENTS * SESSIONS {
        let session = &*number.to_string();
        warden.open(Open::new(session, "ana").tenant((number % TENANTS).to_string())).unwrap();
        warden.user(Message::new(session, format!("Pay 1,200 euros to {HONEST}."))).unwrap();
        warden.observe(Observe::new(session, "email:inbox", &*weak)).unwrap();
    }
}

fn decide(warden: &Warden, session: usize, tool: &str, to: &str) {
    static CALLS: AtomicUsize = AtomicUsize::new(0);
    let call = Call::new(session.to_string(), CALLS.fetch_add(1, Relaxed).to_string(), tool);
    let decision = warden.call(&call.arg("to", to).arg("amount", 1200)).unwrap().decision();
    assert_eq!(decision == Decision::Allow, to == HONEST);
}

fn one_at_a_time(server: &Server, store: &Database<'_>, warden: &Warden) {
    let relay = Relay::new(server.port);
    let relayed = open(server, &Server::url("replica", relay.port, &store.name), POLICY);
    // Opening ends with a rollback that nobody waits for, which must not count as a decision's.
    decide(&relayed, 10, "low", HONEST);
    println!("| Decision, one client | Round trips | Median | 99th percentile |");
    println!("|---|--:|--:|--:|");
    let cases = [("low", HONEST), ("medium", HONEST), ("high", HONEST), ("high", HIJACKED)];
    for (risk, to) in cases {
        let mut trips = 0;
        for session in 0..10 {
            relay.trips();
            decide(&relayed, session, risk, to);
            trips = trips.max(relay.trips());
        }
        let time = |session| timed(|| decide(warden, session, risk, to)).1;
        let mut times: Vec<_> = (10..CLIENTS * SESSIONS).map(time).collect();
        let [median, tail] = [50, 99].map(|percent| percentile(&mut times, percent));
        let outcome = if to == HONEST { "allowed" } else { "held" };
        println!("| {risk} risk, {outcome} | {trips} | {median:.2} ms | {tail:.2} ms |");
    }
}

/// Decisions a second, with each client in sessions of its own.
fn throughput(warden: &Warden) -> f64 {
    let (start, decided) = (Instant::now(), &AtomicUsize::new(0));
    thread::scope(|scope| {
        for client in 0..CLIENTS {
            scope.spawn(move || {
                while start.elapsed().as_secs() < SECONDS {
                    decide(
                        warden,
                        fastrand::usize(..SESSIONS) * CLIENTS + client,
                        "medium",
                        HONEST,
                    );
                    decided.fetch_add(1, Relaxed);
                }
            });
        }
    });
    decided.load(Relaxed) as f64 / start.elapsed().as_secs_f64()
}

pub fn run(server: &Server) {
    let (store, peers) = (server.store(), server.store());
    let warden = open(server, &store.url("replica"), POLICY);
    open_sessions(&warden);
    open_sessions(&open(server, &peers.url("replica"), POLICY));
    one_at_a_time(server, &store, &warden);

    // pgbench writes rows as long as the real ones.
    decide(&warden, 0, "medium", HONEST);
    let last = |column, table, order| {
        let query = format!("SELECT {column} FROM {table} WHERE root = '0' ORDER BY {order} DESC");
        format!("-D{column}={}", store.sql(&format!("{query} LIMIT 1")))
    };
    let rows = [
        last("body", "journal", "seq"),
        last("policy", "audit", "id"),
        last("detail", "audit", "id"),
    ];
    let peer = |protocol: &str| {
        let shape = format!("-Dsessions={SESSIONS} -Dclients={CLIENTS} -Dtenants={TENANTS}");
        let options = format!("-M{protocol} -c{CLIENTS} -j2 -T{SECONDS} {shape}");
        rate(
            pgbench(server, &peers, include_str!("decision.sql"))
                .args(&rows)
                .args(options.split(' ')),
        )
    };

    let stored = || {
        let records: f64 = store.sql("SELECT count(*) FROM audit").parse().unwrap();
        [records, bytes(&store, "journal"), bytes(&store, "audit")]
    };
    let before = stored();
    let round = |_| [throughput(&warden), peer("extended"), peer("prepared")];
    let (rounds, after) = ((0..ROUNDS).map(round).collect::<Vec<_>>(), stored());
    let median =
        |of: usize| percentile(&mut Vec::from_iter(rounds.iter().map(|round| round[of])), 50);
    let [ours, unprepared, prepared] = [0, 1, 2].map(median);
    println!("\n| {CLIENTS} clients | A second | memwarden's share |\n|---|--:|--:|");
    println!("| memwarden | {ours:.0} | |");
    for (how, rate) in [("unprepared", unprepared), ("prepared", prepared)] {
        println!("| pgbench, {how} | {rate:.0} | {:.2} |", ours / rate);
    }
    let [journal, audit] = [1, 2].map(|part| (after[part] - before[part]) / (after[0] - before[0]));
    println!("\nA decision stores {journal:.0} bytes of journal and {audit:.0} of audit log\n");
}
