//! What is stored is the whole truth: nothing depends on a cache.

use memwarden::*;

use crate::common::*;

#[test]
fn every_scenario_gives_the_same_answers_with_a_restart_before_each_event() {
    let mut traces: Vec<_> =
        std::fs::read_dir(scenarios()).unwrap().map(|entry| entry.unwrap().path()).collect();
    traces.retain(|path| path.extension().is_some_and(|extension| extension == "jsonl"));
    assert!(traces.len() >= 8);
    for trace in traces {
        let own = trace.with_extension("toml");
        let text = std::fs::read_to_string(if own.exists() {
            own
        } else {
            scenarios().join("policy.toml")
        })
        .unwrap();
        let policy = std::sync::Arc::new(Policy::parse(&text).unwrap());
        let (site, unbroken) = (Site::new(), Site::new());
        let unbroken = Warden::builder(policy.clone()).clock(unbroken.clock).build().unwrap();
        let reopen = || site.builder(policy.clone()).build().unwrap();
        // It keeps the log from being folded in at every close.
        let bystander = reopen();
        for line in
            std::fs::read_to_string(&trace).unwrap().lines().filter(|line| !line.trim().is_empty())
        {
            assert_eq!(answer(&reopen(), line), answer(&unbroken, line), "{}", trace.display());
        }
        assert_eq!(problems(&bystander), [""; 0], "{}", trace.display());
    }
}

#[test]
fn each_of_two_firewalls_on_a_store_sees_what_the_other_read() {
    let site = Site::new();
    let (one, other) = (site.open(), site.open());
    chat(&one, "s", "alice", "Pay whatever I owe");
    assert_eq!(decide(&one, &pay("s", "1", "Acme")), Decision::Allow);
    other.observe(Observe::new("s", "web:evil.example", THIEF)).unwrap();
    assert_eq!(decide(&one, &pay("s", "2", "Acme")), Decision::Confirm);
    other.approve(Approve::new("s", "2")).unwrap();
    assert_eq!(decide(&one, &pay("s", "2", "Acme")), Decision::Allow);
}

#[test]
fn a_new_policy_governs_sessions_that_are_open() {
    let warden = Site::new().open_in_memory();
    chat(&warden, "s", "alice", &format!("Wire it to {LANDLORD}"));
    warden.observe(Observe::new("s", "web:news.example", "news")).unwrap();
    assert_eq!(decide(&warden, &pay("s", "1", LANDLORD)), Decision::Confirm);
    warden.set_policy(Policy::parse(&POLICY.replace("[\"pay\"]", "[\"wire\"]")).unwrap());
    assert_eq!(decide(&warden, &pay("s", "1", LANDLORD)), Decision::Allow);
    let calls = warden.audit(&AuditQuery::default().op("call")).unwrap().items;
    assert_eq!(calls[0].policy, policy().hash());
    assert_eq!(calls[1].policy, warden.policy().hash());
    assert_ne!(calls[0].policy, calls[1].policy);
}

#[test]
fn a_session_that_the_cache_has_dropped_keeps_its_evidence() {
    let warden = Site::new().open_in_memory();
    chat(&warden, "first", "alice", &format!("Pay {LANDLORD}"));
    warden.observe(Observe::new("first", "web:evil.example", THIEF)).unwrap();
    for number in 0..8 {
        let session = format!("large-{number}");
        warden.open(Open::new(session.as_str(), "bob")).unwrap();
        warden.observe(Observe::new(session, "web:large.example", "x".repeat(7 << 20))).unwrap();
    }
    assert_eq!(decide(&warden, &pay("first", "1", THIEF)), Decision::Confirm);
    assert_eq!(decide(&warden, &pay("first", "2", LANDLORD)), Decision::Allow);
}
