//! An event that is sent again with its key.

use std::time::Duration;

use memwarden::*;

use crate::common::*;

fn records(warden: &Warden) -> usize {
    warden.audit(&AuditQuery::default().limit(1000)).unwrap().items.len()
}

#[test]
fn every_event_sent_again_through_another_replica_has_its_first_answer_and_no_effect() {
    let site = Site::new();
    let (first, second) = (site.open(), site.open());
    launder(&first);
    for id in ["yes", "no"] {
        assert_eq!(decide(&first, &pay("monday", id, THIEF).arg("subject", id)), Decision::Confirm);
    }
    let events: [Event; 10] = [
        Open::new("later", "alice").into(),
        Message::new("later", "What about the rent?").into(),
        Recall::new("later").into(),
        Observe::new("later", "web:news", "Rents rise").into(),
        Remember::text("later", "Rents are rising").into(),
        Approve::new("monday", "yes").into(),
        Reject::new("monday", "no").into(),
        Confirm::new("tidied", "alice").into(),
        Revoke::new(Target::Source("email:*".into())).into(),
        Close::new("later").into(),
    ];
    for (key, event) in events.into_iter().enumerate() {
        let (key, before) = (key.to_string(), records(&first));
        let answer = first.apply_once(&key, event.clone()).unwrap();
        assert_eq!(second.apply_once(&key, event.clone()).unwrap(), answer, "{event:?}");
        assert_eq!(records(&first), before + 1, "{event:?}");
    }
    assert_eq!(problems(&first), [""; 0]);
}

#[test]
fn a_late_retry_neither_brings_back_a_revoked_memory_nor_undoes_a_restore() {
    let site = Site::new();
    let warden = site.open();
    launder(&warden);
    let (note, revoke) =
        (Remember::text("monday", "Rent note"), Revoke::new(Target::Source("email:*".into())));
    warden.apply_once("note", note.clone()).unwrap();
    warden.apply_once("revoke", revoke.clone()).unwrap();
    warden.apply_once("note", note).unwrap();
    assert_eq!(recalled_ids(&warden, "alice", "rent"), [""; 0]);

    let record = warden.audit(&AuditQuery::default().op("revoke")).unwrap().items.remove(0);
    warden.restore("default", record.id).unwrap();
    assert!(matches!(warden.apply_once("revoke", revoke), Ok(Answer::Revoked { revoked: 3, .. })));
    assert_eq!(recalled_ids(&warden, "alice", "rent").len(), 3);
}

#[test]
fn a_key_is_refused_on_another_event_and_is_not_used_up_by_a_refusal() {
    let site = Site::new();
    let warden = site.open();
    launder(&warden);
    let code = |key, event: Event| warden.apply_once(key, event).err().map(|error| error.code());
    assert_eq!(code("a", Remember::text("monday", "one").into()), None);
    assert_eq!(code("a", Remember::text("monday", "two").into()), Some(ErrorCode::IdReused));
    assert_eq!(code("a", Remember::text("tuesday", "two").into()), None);

    assert_eq!(code("b", Approve::new("monday", "1").into()), Some(ErrorCode::NoQuestion));
    assert_eq!(decide(&warden, &pay("monday", "1", THIEF)), Decision::Confirm);
    assert_eq!(code("b", Approve::new("monday", "1").into()), None);
    assert_eq!(decide(&warden, &pay("monday", "1", THIEF)), Decision::Allow);
}

#[test]
fn a_read_with_a_bad_key_lowers_the_floor() {
    let site = Site::new();
    let warden = site.open();
    chat(&warden, "chat", "alice", "Hello");
    let error = warden.apply_once("", Observe::new("chat", "web:x", "text")).unwrap_err();
    assert_eq!(error.code(), ErrorCode::Malformed);
    assert_eq!(warden.floor("chat").unwrap().authority(), Authority::External);
}

#[test]
fn pruning_keeps_a_key_for_a_day() {
    let site = Site::new();
    let warden = site.open();
    launder(&warden);
    let revoke =
        || warden.apply_once("key", Revoke::new(Target::Source("email:*".into()))).unwrap();
    let first = revoke();
    for (session, is_kept) in [("monday", true), ("tuesday", false)] {
        site.clock.advance(Duration::from_secs(13 * 3600));
        warden.close(Close::new(session)).unwrap();
        warden.prune(&Retention::default().closed(Duration::ZERO)).unwrap();
        assert_eq!(revoke() == first, is_kept);
    }
}
