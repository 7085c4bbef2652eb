//! A power cut. A copy of an open store's files stands in for what had reached the disk.
#![cfg(all(not(on_postgres), any(target_os = "linux", target_os = "macos")))]

use std::{fs, process::Command};

use memwarden::*;

use crate::common::*;

const REBOOT: &str = "UPDATE boot SET name = 'an earlier one'";

fn copy(site: &Site) -> Site {
    let other = Site::new();
    let files =
        ["store.db", "store.db-wal", "store.db.key"].map(|name| site.folder.path().join(name));
    assert!(Command::new("cp").args(files).arg(other.folder.path()).status().unwrap().success());
    other
}

#[test]
fn what_a_lost_read_or_message_would_have_held_is_held() {
    let site = Site::new();
    let warden = site.open();
    chat(&warden, "s", "alice", &format!("Pay {LANDLORD} or whatever I owe"));
    site.tamper(REBOOT);
    let disk = copy(&site);

    // An open that fails folds the log in, and must not hide the cut.
    let wrong = Site::new();
    drop(wrong.open());
    assert!(
        disk.builder(policy()).key_file(wrong.folder.path().join("store.db.key")).build().is_err()
    );

    let warden = disk.open();
    assert_eq!(decide(&warden, &pay("s", "1", "Acme")), Decision::Confirm);
    assert_eq!(decide(&warden, &pay("s", "2", LANDLORD)), Decision::Confirm);
    warden.user(Message::new("s", format!("Pay {LANDLORD}"))).unwrap();
    let copied = "Our staff are paid on the last working day of each month by the finance office";
    let call = pay("s", "3", LANDLORD).arg("subject", copied);
    assert_eq!(decide(&warden, &call), Decision::Confirm);
    assert_eq!(decide(&warden, &pay("s", "4", LANDLORD)), Decision::Allow);

    chat(&warden, "later", "alice", "Pay whatever I owe");
    assert_eq!(decide(&disk.open(), &pay("later", "1", "Acme")), Decision::Allow);
    assert_eq!(problems(&warden), [""; 0]);
}

#[test]
fn a_killed_process_or_a_clean_reboot_costs_no_question() {
    let site = Site::new();
    let warden = site.open();
    chat(&warden, "s", "alice", "Pay whatever I owe");
    let killed = copy(&site);
    drop(warden);
    site.tamper(REBOOT);
    for site in [killed, site] {
        let (_first, second) = (site.open(), site.open());
        assert_eq!(decide(&second, &pay("s", "1", "Acme")), Decision::Allow);
    }
}

#[test]
fn what_cannot_be_made_up_for_waits_for_the_disk_and_a_weak_read_does_not() {
    let site = Site::new();
    let warden = site.open();
    tell(&warden, "alice", "tea", "I like tea");
    chat(&warden, "s", "alice", "Hello");
    // SQLite goes on writing to the log, and our sync of it fails.
    fs::rename(site.folder.path().join("store.db-wal"), site.folder.path().join("moved")).unwrap();
    let waits = |event: Event| {
        warden
            .apply(event)
            .inspect_err(|error| assert!(error.to_string().contains("sync")))
            .is_err()
    };
    assert!(waits(Open::new("new", "alice").into()));
    assert!(waits(Forget::new("s", "f", "tea").into()));
    assert!(!waits(Observe::new("s", "web:news.example", "Rain").into()));
    assert!(waits(Observe::new("s", "email:bank", "Your PIN is 4921").into()));
}
