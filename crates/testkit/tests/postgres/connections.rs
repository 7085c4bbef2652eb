//! Round trips, the pool, and a network that fails.

use std::thread;

use memwarden::*;
use memwarden_testkit::{Relay, Server};

use crate::{common::*, running::until};

fn relayed(options: &str) -> (Site, Relay, Warden) {
    let (site, relay) = (Site::new(), Relay::new(Server::shared().port));
    let warden = site.by_way_of(relay.port, options);
    (site, relay, warden)
}

#[test]
fn a_decision_takes_two_round_trips_whatever_the_replica_has_seen() {
    let (site, relay, warden) = relayed("?pool_size=1");
    let other = site.open();
    chat(&warden, "warm-up", "alice", "hello");
    tell(&other, "alice", "rent", &format!("My rent goes to {LANDLORD}"));
    chat(&other, "s", "alice", "Pay my rent");
    other.recall(Recall::new("s")).unwrap();
    other.observe(Observe::new("s", "web:evil.example", THIEF)).unwrap();
    other.open_child(OpenChild::new("child", "s")).unwrap();
    let in_two_trips = |call: Call| {
        relay.trips();
        let decision = decide(&warden, &call);
        assert_eq!(relay.trips(), 2, "{call:?}");
        decision
    };
    assert_eq!(in_two_trips(pay("s", "cold", LANDLORD)), Decision::Allow);
    assert_eq!(in_two_trips(pay("s", "warm", THIEF)), Decision::Confirm);
    other.approve(Approve::new("s", "warm").always(["to"])).unwrap();
    assert_eq!(in_two_trips(pay("s", "warm", THIEF)), Decision::Allow);
    other.user(Message::new("s", "Pay again")).unwrap();
    assert_eq!(in_two_trips(pay("child", "standing", THIEF)), Decision::Allow);
}

#[test]
fn an_event_whose_commit_went_unanswered_is_an_error_and_its_retry_has_no_second_effect() {
    let (site, relay, warden) = relayed("");
    launder(&warden);
    assert_eq!(decide(&warden, &pay("monday", "1", THIEF)), Decision::Confirm);
    let events: [Event; 5] = [
        Message::new("monday", "Pay them").into(),
        Approve::new("monday", "1").into(),
        Remember::text("monday", "A note").into(),
        Revoke::new(Target::Memory("tidied".into())).into(),
        Close::new("tuesday").into(),
    ];
    let records = || site.database.sql("SELECT count(*) FROM audit WHERE op != 'refuse'");
    for (key, event) in events.into_iter().enumerate() {
        let before = records();
        relay.lose_next_commit();
        let error = warden.apply_once(&key.to_string(), event.clone()).unwrap_err();
        assert!(error.is_fault() && error.to_string().contains("may or may not"), "{error}");
        let after = records();
        warden.apply_once(&key.to_string(), event.clone()).unwrap();
        assert!(before != after && after == records(), "{event:?}");
    }
    relay.lose_next_commit();
    warden.call(&pay("monday", "1", THIEF)).unwrap_err();
    assert_eq!(decide(&site.open(), &pay("monday", "1", THIEF)), Decision::Allow);
    assert_eq!(problems(&warden), [""; 0]);
}

#[test]
fn a_connection_that_was_cut_while_idle_costs_no_event() {
    let (site, relay, warden) = relayed("");
    chat(&warden, "s", "alice", &format!("Pay {LANDLORD}"));
    relay.cut();
    assert_eq!(decide(&warden, &pay("s", "1", LANDLORD)), Decision::Allow);
    site.tamper("SELECT pg_terminate_backend(pid, 9000) FROM pg_stat_activity WHERE usename = 'replica' AND datname = current_database()");
    assert_eq!(decide(&warden, &pay("s", "2", LANDLORD)), Decision::Allow);
}

#[test]
fn a_replica_that_is_cut_off_gives_up_and_its_lock_is_freed() {
    let (site, relay, warden) = relayed("?statement_timeout=2000");
    chat(&warden, "s", "alice", &format!("Pay {LANDLORD}"));
    relay.set_silent(true);
    let message = warden.call(&pay("s", "1", LANDLORD)).unwrap_err().to_string();
    assert!(message.contains("did not answer in 4.0s"), "{message}");
    assert_eq!(decide(&site.open(), &pay("s", "2", LANDLORD)), Decision::Allow);
    relay.set_silent(false);
    assert_eq!(decide(&warden, &pay("s", "1", LANDLORD)), Decision::Allow);
}

#[test]
fn the_pool_opens_no_more_connections_than_its_size() {
    let site = Site::new();
    let warden = site.by_way_of(Server::shared().port, "?pool_size=2");
    thread::scope(|scope| {
        for number in 0..12 {
            let warden = &warden;
            scope.spawn(move || tell(warden, "alice", &number.to_string(), "a note"));
        }
    });
    let count = "SELECT count(*) FROM pg_stat_activity WHERE usename = 'replica' AND datname = current_database()";
    assert_eq!(site.database.sql(count), "2");
    drop(warden);
    until(|| site.database.sql(count) == "0");
}

#[test]
fn a_wait_for_a_full_pool_ends() {
    let site = Site::new();
    let warden = site.by_way_of(Server::shared().port, "?pool_size=1&statement_timeout=2000");
    let while_leased = |_| {
        assert!(warden.ping().unwrap_err().to_string().contains("raise `pool_size`"));
        Some(1)
    };
    warden.notes("test", None).update("note", "lease", while_leased).unwrap();
    warden.ping().unwrap();
}
