//! Someone who can write to the database, but has no key, gains no authority.

use memwarden::*;

use crate::common::*;

#[test]
fn a_memory_whose_label_was_raised_counts_as_external() {
    let site = Site::new();
    launder(&site.open());
    site.tamper("UPDATE memories SET label = replace(label, '\"external\"', '\"user\"')");
    let warden = site.open();
    assert_eq!(recalled(&warden, "alice", "wants"), [("tidied".into(), Authority::External)]);
    assert!(problems(&warden)[0].contains("the memory `summary` has been edited"));
}

#[test]
fn a_strong_memory_whose_text_was_changed_supports_nothing() {
    let site = Site::new();
    let warden = site.open();
    tell(&warden, "alice", "rent", &format!("My rent goes to {LANDLORD}"));
    for session in ["before", "after"] {
        chat(&warden, session, "alice", "Pay my rent");
        warden.observe(Observe::new(session, "web:news.example", "news")).unwrap();
    }
    warden.recall(Recall::new("before").id("r")).unwrap();
    site.tamper(&format!("UPDATE memories SET text = 'My rent goes to {THIEF}'"));

    let warden = site.open();
    for session in ["before", "after"] {
        assert_eq!(
            warden.recall(Recall::new(session).id("r")).unwrap()[0].authority,
            Authority::External
        );
        assert_eq!(decide(&warden, &pay(session, "1", THIEF)), Decision::Confirm, "{session}");
    }
}

#[test]
fn a_label_cannot_be_moved_to_another_id_author_or_tenant() {
    for (edit, tenant, id) in [
        ("id = 'x'", "default", "x"),
        ("author = 'bob'", "default", "rent"),
        ("tenant = 'acme'", "acme", "rent"),
    ] {
        let site = Site::new();
        let warden = site.open();
        tell(&warden, "alice", "rent", "My rent is due");
        site.tamper(&format!("UPDATE memories SET {edit}"));
        assert_eq!(warden.memory(tenant, id).unwrap().authority(), Authority::External, "{edit}");
    }
}

#[test]
fn an_edited_memory_does_not_come_back_strong_by_being_revoked_and_restored() {
    let site = Site::new();
    let warden = site.open();
    tell(&warden, "alice", "rent", "My rent is due");
    site.tamper("UPDATE memories SET text = 'My rent is doubled'");
    warden.revoke(Revoke::new(Target::Memory("rent".into()))).unwrap();
    warden.restore_memory("default", "rent").unwrap();
    assert_eq!(recalled(&warden, "alice", "rent"), [("rent".into(), Authority::External)]);
}

#[test]
fn a_session_whose_weak_read_was_edited_or_removed_allows_nothing() {
    let edits = [
        "UPDATE journal SET body = replace(body, '\"external\"', '\"user\"')",
        "DELETE FROM journal WHERE seq = 2",
        "DELETE FROM journal WHERE seq = 2; UPDATE families SET entries = 2",
    ];
    for edit in edits {
        let site = Site::new();
        let warden = site.open();
        chat(&warden, "s", "alice", "Pay my rent");
        warden.observe(Observe::new("s", "web:evil.example", THIEF)).unwrap();
        site.tamper(edit);
        let warden = site.open();
        assert_eq!(
            warden.call(&pay("s", "1", THIEF)).unwrap_err().code(),
            ErrorCode::Damaged,
            "{edit}"
        );
        assert_ne!(problems(&warden), [""; 0], "{edit}");
    }
}

#[test]
fn an_edited_standing_approval_covers_nothing() {
    let site = Site::new();
    let warden = site.open();
    warden.open(Open::new("s", "alice").view(View::Partial)).unwrap();
    assert_eq!(decide(&warden, &pay("s", "1", LANDLORD)), Decision::Confirm);
    warden.approve(Approve::new("s", "1").always(["to"])).unwrap();
    site.tamper(&format!("UPDATE records SET body = replace(body, '{LANDLORD}', '{THIEF}')"));
    assert_eq!(decide(&warden, &pay("s", "2", THIEF)), Decision::Confirm);
    assert!(problems(&warden)[0].contains("`standing` record"));
}

#[test]
fn a_removed_memory_is_found() {
    let site = Site::new();
    let warden = site.open();
    launder(&warden);
    site.tamper("DELETE FROM memories WHERE id = 'summary'");
    let id = nth_record(&warden, 4);
    let problem = format!("the memory `summary`, which record {id} stored, has been removed");
    assert!(problems(&warden)[0].contains(&problem));
}

#[test]
fn a_store_that_fails_allows_nothing_and_a_lost_read_still_lowers_the_floor() {
    let site = Site::new();
    let warden = site.open();
    chat(&warden, "s", "alice", "Pay my rent");
    site.tamper("ALTER TABLE audit RENAME TO elsewhere");
    assert!(warden.call(&pay("s", "1", LANDLORD)).unwrap_err().is_fault());
    assert!(warden.observe(Observe::new("s", "web:evil.example", THIEF)).unwrap_err().is_fault());
    site.tamper("ALTER TABLE elsewhere RENAME TO audit");
    assert_eq!(decide(&warden, &pay("s", "2", THIEF)), Decision::Confirm);
    assert_eq!(problems(&warden), [""; 0]);
}
