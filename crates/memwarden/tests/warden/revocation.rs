//! Cleaning up after an attack.

use std::time::Duration;

use memwarden::*;

use crate::common::*;

fn the_mail() -> Revoke {
    Revoke::new(Target::Source("email:*@evil.example".into()))
}

fn depths(impact: &Impact) -> Vec<(&str, usize)> {
    impact.memories.iter().map(|(id, depth)| (id.as_str(), *depth)).collect()
}

fn add_event(warden: &Warden, session: &str, id: &str) {
    assert_eq!(
        decide(warden, &Call::new(session, id, "add_event").arg("title", "rent")),
        Decision::Allow
    );
}

#[test]
fn a_sender_is_revoked_in_any_letter_case_and_a_file_only_in_its_own() {
    let site = Site::new();
    let warden = site.open();
    for (id, source) in
        [("a", "email:eve@x.example"), ("b", "email:Eve@X.example"), ("c", "file:A")]
    {
        chat(&warden, id, "alice", "Read it");
        warden.observe(Observe::new(id, source, "Hello")).unwrap();
        warden.remember(Remember::text(id, format!("Note {id}")).id(id)).unwrap();
    }
    let revoke = |name: &str| warden.revoke(Revoke::new(Target::Source(name.into()))).unwrap();
    assert_eq!([revoke("email:EVE@x.example"), revoke("file:a")], [2, 0]);
}

#[test]
fn a_preview_shows_the_memories_and_the_later_calls_and_changes_nothing() {
    let site = Site::new();
    let warden = site.open();
    launder(&warden);
    tell(&warden, "alice", "own", "Rent is due on the first");
    chat(&warden, "friday", "alice", "Note the rent");
    add_event(&warden, "friday", "before");
    warden.recall(Recall::new("friday")).unwrap();
    add_event(&warden, "friday", "after");
    add_event(&warden, "friday", "after");
    assert_eq!(decide(&warden, &pay("friday", "held", THIEF)), Decision::Confirm);

    let preview = warden.preview_revoke(&the_mail(), None).unwrap();
    assert_eq!(depths(&preview), [("summary", 1), ("tidied", 2)]);
    assert_eq!(preview.sessions, ["friday".into(), "monday".into(), "tuesday".into()]);
    assert_eq!(preview.calls.iter().map(|call| call.id.as_str()).collect::<Vec<_>>(), ["after"]);
    assert_eq!(preview.withdrawal, None);
    assert!(warden.memory("default", "tidied").unwrap().is_active());

    let done = warden.revoke_to_depth(&the_mail(), None).unwrap();
    assert_eq!((&done.memories, &done.calls, done.revoked), (&preview.memories, &preview.calls, 2));
    assert_eq!(recalled_ids(&warden, "alice", "rent"), ["own"]);
}

#[test]
fn a_depth_stops_after_that_many_rewrites() {
    let site = Site::new();
    let warden = site.open();
    launder(&warden);
    assert_eq!(depths(&warden.revoke_to_depth(&the_mail(), Some(1)).unwrap()), [("summary", 1)]);
    assert_eq!(recalled_ids(&warden, "alice", "rent"), ["tidied"]);
}

#[test]
fn what_a_session_wrote_before_it_read_the_poison_stays() {
    let site = Site::new();
    let warden = site.open();
    chat(&warden, "s", "alice", "notes");
    warden.remember(Remember::text("s", "early notes").id("early")).unwrap();
    warden.observe(Observe::new("s", "email:a@evil.example", "poison")).unwrap();
    warden.remember(Remember::text("s", "late notes").id("late")).unwrap();
    warden.remember(Remember::quote("s", "said").id("quoted")).unwrap();
    assert_eq!(warden.revoke(the_mail()).unwrap(), 1);
    assert_eq!(recalled_ids(&warden, "alice", "notes"), ["early", "quoted"]);
}

#[test]
fn restoring_undoes_one_withdrawal_and_leaves_the_others() {
    let site = Site::new();
    let warden = site.open();
    launder(&warden);
    let first = warden.revoke_to_depth(&the_mail(), None).unwrap().withdrawal.unwrap();
    assert_eq!(warden.revoke_to_depth(&the_mail(), None).unwrap().withdrawal, None);
    let second =
        warden.revoke_to_depth(&Revoke::new(Target::Memory("tidied".into())), None).unwrap();
    assert_eq!(second.revoked, 0);

    let restored = warden.restore("default", first).unwrap();
    assert_eq!((restored.restored, restored.still_withdrawn), (1, 1));
    assert_eq!(recalled_ids(&warden, "alice", "rent"), ["summary"]);
    assert_eq!(warden.restore("default", first).unwrap_err().code(), ErrorCode::NotFound);
    assert_eq!(
        warden.restore("acme", second.withdrawal.unwrap()).unwrap_err().code(),
        ErrorCode::NotFound
    );
    assert_eq!(warden.withdrawals(&UserQuery::default()).unwrap().items.len(), 1);
    warden.restore_memory("default", "tidied").unwrap();
    assert!(recalled_ids(&warden, "alice", "rent").contains(&"tidied".into()));
    assert_eq!(problems(&warden), [""; 0]);
}

#[test]
fn a_revocation_stays_in_its_tenant() {
    let site = Site::new();
    let warden = site.open();
    launder(&warden);
    assert_eq!(warden.revoke(the_mail().tenant("acme")).unwrap(), 0);
    assert_eq!(warden.revoke(Revoke::new(Target::User("alice".into())).tenant("acme")).unwrap(), 0);
    assert_eq!(recalled_ids(&warden, "alice", "rent"), ["summary", "tidied"]);
}

#[test]
fn a_standing_approval_is_listed_revoked_and_restored() {
    let site = Site::new();
    let warden = site.open();
    let pays = |session: &str| {
        warden.open(Open::new(session, "alice").view(View::Partial)).unwrap();
        decide(&warden, &pay(session, "1", LANDLORD))
    };
    assert_eq!(pays("first"), Decision::Confirm);
    let approval = warden.approve(Approve::new("first", "1").always(["to"])).unwrap().unwrap();
    let listed =
        |user: &str| warden.standing_approvals(&UserQuery::default().user(user)).unwrap().items;
    assert_eq!((listed("alice"), listed("bob")), (vec![approval.clone()], vec![]));

    let withdrawal = warden.revoke_standing("default", &approval.id).unwrap();
    assert_eq!((pays("second"), listed("alice")), (Decision::Confirm, vec![]));
    warden.restore("default", withdrawal).unwrap();
    assert_eq!(pays("third"), Decision::Allow);
}

#[test]
fn pruning_keeps_why_and_revoke_working() {
    let day = Duration::from_secs(86_400);
    let site = Site::new();
    let warden = site.open();
    launder(&warden);
    add_event(&warden, "tuesday", "1");
    warden.close(Close::new("monday")).unwrap();
    let why = warden.why("default", "tidied").unwrap();
    let retention = Retention::default().closed(day).idle(day * 30);
    let prune = |retention: &Retention| warden.prune(retention).unwrap().sessions;

    assert_eq!(prune(&retention), 0);
    site.clock.advance(day);
    assert_eq!(
        (prune(&retention.clone().dry_run(true)), prune(&retention), prune(&retention)),
        (1, 1, 0)
    );
    warden.user(Message::new("tuesday", "still here")).unwrap();
    site.clock.advance(day * 29);
    assert_eq!(prune(&retention), 0);
    site.clock.advance(day);
    assert_eq!(prune(&retention), 1);

    assert_eq!(warden.call(&pay("tuesday", "2", THIEF)).unwrap_err().code(), ErrorCode::Closed);
    assert_eq!(warden.open(Open::new("tuesday", "alice")).unwrap_err().code(), ErrorCode::Closed);
    assert_eq!(warden.why("default", "tidied").unwrap(), why);
    let impact = warden.revoke_to_depth(&the_mail(), None).unwrap();
    assert_eq!((impact.revoked, impact.calls.len()), (2, 1));
    assert_eq!(problems(&warden), [""; 0]);
}
