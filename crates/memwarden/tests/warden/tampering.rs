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

/// Copies a table, so that its rows can be put back.
fn keep(site: &Site, table: &str) {
    site.tamper(&format!("CREATE TABLE old_{table} AS SELECT * FROM {table}"));
}

fn put_back(site: &Site, table: &str, rows: &str) {
    site.tamper(&format!(
        "DELETE FROM {table} WHERE {rows}; INSERT INTO {table} SELECT * FROM old_{table} WHERE {rows}"
    ));
}

#[track_caller]
fn assert_only(warden: &Warden, problem: &str) {
    let found = problems(warden);
    assert!(found.len() == 1 && found[0].contains(problem), "{found:?}");
}

#[test]
fn an_older_row_of_a_revoked_memory_is_found() {
    let site = Site::new();
    let warden = site.open();
    launder(&warden);
    keep(&site, "memories");
    warden.revoke(Revoke::new(Target::Memory("tidied".into()))).unwrap();
    assert_eq!(problems(&warden), [""; 0]);
    put_back(&site, "memories", "id = 'tidied'");
    assert_only(&warden, "the memory `tidied` is not what was last written");
    assert!(!warden.verify_audit(Some(&"default".into()), None).unwrap().ok);
    assert!(warden.verify_audit(Some(&"acme".into()), None).unwrap().ok);
}

#[test]
fn a_note_that_was_replaced_deleted_or_removed_is_found() {
    for (later, found) in [(Some(2), "put back"), (None, "put back"), (Some(1), "has been removed")]
    {
        let site = Site::new();
        let warden = site.open();
        let notes = warden.notes("token", None);
        notes.put("token_create", "a", 1).unwrap();
        keep(&site, "records");
        notes.update("token_revoke", "a", |_| later).unwrap();
        assert_eq!(problems(&warden), [""; 0]);
        match later {
            Some(1) => site.tamper("DELETE FROM records WHERE kind = 'note:token'"),
            _ => put_back(&site, "records", "kind = 'note:token'"),
        }
        assert_only(&warden, found);
    }
}

#[test]
fn a_session_that_is_put_back_to_before_a_revocation_or_an_erasure_is_found() {
    let revoke: fn(&Warden) =
        |warden| _ = warden.revoke(Revoke::new(Target::Memory("summary".into()))).unwrap();
    let erase: fn(&Warden) = |warden| _ = warden.erase(&Erase::user("alice")).unwrap();
    for operation in [revoke, erase] {
        let site = Site::new();
        let warden = site.open();
        launder(&warden);
        ["families", "journal"].into_iter().for_each(|table| keep(&site, table));
        operation(&warden);
        assert_eq!(problems(&warden), [""; 0]);
        ["families", "journal"]
            .into_iter()
            .for_each(|table| put_back(&site, table, "root = 'tuesday'"));
        assert_only(&site.open(), "the session `tuesday`");
    }
}

#[test]
fn an_edge_that_was_removed_or_added_is_found() {
    let site = Site::new();
    let warden = site.open();
    launder(&warden);
    keep(&site, "edges");
    site.tamper("DELETE FROM edges WHERE origin = 'summary'");
    assert_only(&warden, "an edge of derivation, which record");
    site.tamper("UPDATE old_edges SET heir = 'monday' WHERE origin = 'summary'");
    put_back(&site, "edges", "origin = 'summary'");
    assert!(problems(&warden)[0].contains("from `summary` to `monday` has been added"));
}

#[test]
fn a_retired_key_is_not_needed_and_forges_nothing() {
    let (site, old, new) = (Site::new(), new_key().unwrap(), new_key().unwrap());
    let with = |keys: &[&str]| {
        std::fs::write(site.folder.path().join("store.db.key"), keys.join("\n")).unwrap();
        site.builder(policy()).build()
    };
    let thief = with(&[&old]).unwrap();
    launder(&thief);
    tell(&thief, "alice", "rent", &format!("My rent goes to {LANDLORD}"));
    tell(&thief, "alice", "gone", "My old flat was in the Lindenstrasse");
    let mut export = Vec::new();
    thief.export(&Export::default(), &mut export).unwrap();
    thief.erase(&Erase::memory("gone")).unwrap();
    let heads = thief.audit_heads(None).unwrap();
    keep(&site, "memories");

    assert!(with(&[&old, &new]).unwrap().retire_keys().unwrap() > 10);
    for keys in [&[&*new][..], &[&old, &new]] {
        let warden = with(keys).unwrap();
        assert!(warden.verify_audit(None, Some(&heads)).unwrap().ok, "{:?}", problems(&warden));
        assert!(recalled(&warden, "alice", "goes").contains(&("rent".into(), Authority::User)));
        warden.user(Message::new("monday", "An old session goes on")).unwrap();
        assert_eq!(warden.retire_keys().unwrap(), 0);
    }
    assert!(with(&[&new, &old]).is_err() && with(&[&old]).is_err());

    // The hash that keeps an erased text out was made with the old key.
    let warden = with(&[&old, &new]).unwrap();
    let renamed = String::from_utf8(export).unwrap().replace("\"gone\"", "\"back\"");
    warden
        .import(&Import::new("import:old").authority(Authority::External), renamed.as_bytes())
        .unwrap();
    assert_eq!(recalled_ids(&warden, "alice", "Lindenstrasse"), [""; 0]);

    put_back(&site, "memories", "id = 'rent'");
    assert_eq!(warden.memory("default", "rent").unwrap().authority(), Authority::External);
}

#[test]
fn after_a_restore_no_approval_or_request_can_be_used_twice() {
    let site = Site::new();
    let warden = site.open();
    chat(&warden, "s", "alice", &format!("Pay {LANDLORD}"));
    chat(&warden, "t", "alice", "Pay my rent");
    assert_eq!(decide(&warden, &pay("t", "1", THIEF)), Decision::Confirm);
    warden.approve(Approve::new("t", "1")).unwrap();
    assert_eq!(decide(&warden, &pay("s", "1", LANDLORD)), Decision::Allow);

    assert_eq!(warden.recover().unwrap(), 2);
    for call in [pay("t", "1", THIEF), pay("s", "1", LANDLORD), pay("s", "2", LANDLORD)] {
        assert_eq!(decide(&warden, &call), Decision::Confirm, "{call:?}");
    }
    warden.user(Message::new("s", format!("Pay {LANDLORD} again"))).unwrap();
    assert_eq!(decide(&warden, &pay("s", "3", LANDLORD)), Decision::Allow);
    assert_eq!(problems(&warden), [""; 0]);
}
