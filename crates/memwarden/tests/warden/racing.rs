//! Events that race, through several firewalls on one store.

use std::{sync::Barrier, thread};

use memwarden::*;

use crate::common::*;

const RACERS: usize = 6;

/// Runs `work` on that many threads at once, each with a firewall of its own.
fn race<T: Send>(site: &Site, work: impl Fn(&Warden, usize) -> T + Sync) -> Vec<T> {
    let start = Barrier::new(RACERS);
    let racer = |number| {
        let warden = site.builder(policy()).build();
        start.wait();
        work(&warden.unwrap(), number)
    };
    thread::scope(|scope| {
        let racers: Vec<_> = (0..RACERS).map(|number| scope.spawn(move || racer(number))).collect();
        racers.into_iter().map(|racer| racer.join().unwrap()).collect()
    })
}

#[test]
fn a_new_store_opened_by_many_at_once_gets_one_key() {
    let site = Site::new();
    race(&site, |warden, number| tell(warden, "alice", &format!("note-{number}"), "a note"));
    let warden = site.open();
    assert_eq!(
        recalled(&warden, "alice", "note")
            .iter()
            .filter(|(_, authority)| *authority == Authority::User)
            .count(),
        RACERS
    );
    assert_eq!(problems(&warden), [""; 0]);
}

#[test]
fn one_approval_allows_one_call_and_one_request_one_payment() {
    let site = Site::new();
    let warden = site.open();
    for session in ["approved", "asked"] {
        chat(&warden, session, "alice", &format!("Pay {LANDLORD}"));
        warden.observe(Observe::new(session, "web:news.example", THIEF)).unwrap();
    }
    assert_eq!(decide(&warden, &pay("approved", "held", THIEF)), Decision::Confirm);
    warden.approve(Approve::new("approved", "held")).unwrap();
    for (session, to) in [("approved", THIEF), ("asked", LANDLORD)] {
        let decisions =
            race(&site, |warden, number| decide(warden, &pay(session, &number.to_string(), to)));
        assert_eq!(
            decisions.iter().filter(|decision| **decision == Decision::Allow).count(),
            1,
            "{session}"
        );
    }
    assert_eq!(problems(&warden), [""; 0]);
}

#[test]
fn a_memory_that_races_with_a_revocation_is_withdrawn_or_weak() {
    let site = Site::new();
    let warden = site.open();
    tell(&warden, "alice", "root", "the root fact");
    for number in 1..RACERS {
        chat(&warden, &format!("s{number}"), "alice", "root");
        warden.recall(Recall::new(format!("s{number}"))).unwrap();
    }
    race(&site, |warden, number| match number {
        0 => drop(warden.revoke(Revoke::new(Target::Memory("root".into()))).unwrap()),
        _ => (0..10).for_each(|round| {
            drop(
                warden
                    .remember(Remember::text(
                        format!("s{number}"),
                        format!("fact {number} {round}"),
                    ))
                    .unwrap(),
            )
        }),
    });
    let memories = warden.memories(&MemoryQuery::default()).unwrap().items;
    assert_eq!(memories.len(), 51);
    assert!(
        memories
            .iter()
            .all(|memory| !memory.is_active() || memory.authority() == Authority::External)
    );
}

#[test]
fn sessions_that_hear_each_other_at_once_do_not_deadlock() {
    let site = Site::new();
    let warden = site.open();
    (0..RACERS).for_each(|number| chat(&warden, &format!("s{number}"), "alice", "hello"));
    let heard = race(&site, |_, number| {
        let reply = Observe::reply(format!("s{number}"), format!("s{}", number ^ 1), "news");
        (0..20).map(|_| warden.observe(reply.clone()).unwrap()).min()
    });
    assert_eq!(heard, [Some(Authority::User); RACERS]);
}
