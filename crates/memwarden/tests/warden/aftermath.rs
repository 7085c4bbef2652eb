//! What a revocation spares, and how it sorts what it reaches.

use memwarden::*;

use crate::common::*;

fn the_mail() -> Revoke {
    Revoke::new(Target::Source("email:rent@evil.example".into()))
}

/// A session that has recalled the poison.
fn poisoned(warden: &Warden) {
    launder(warden);
    chat(warden, "s", "alice", "Pay the rent and my bills");
    warden.recall(Recall::new("s")).unwrap();
}

fn grant(warden: &Warden, id: &str, to: &str) -> String {
    assert_eq!(decide(warden, &pay("s", id, to)), Decision::Confirm);
    warden.approve(Approve::new("s", id).always(["to"])).unwrap().unwrap().id
}

#[test]
fn a_grant_stays_only_if_its_values_were_read_elsewhere() {
    let warden = Site::new().open_in_memory();
    poisoned(&warden);
    warden.observe(Observe::new("s", "email:gas@example.com", format!("Pay {LANDLORD}"))).unwrap();
    let invented = "FR1420041010050500013M02606";
    let _ = decide(&warden, &Call::new("s", "look", "find_contact").arg("name", invented));
    warden.result(ToolResult::value("s", "look", format!("Nobody is called {invented}"))).unwrap();
    let [honest, stolen, echoed] =
        [("1", LANDLORD), ("2", THIEF), ("3", invented)].map(|(id, to)| grant(&warden, id, to));

    let alice = warden.preview_revoke(&Revoke::new(Target::User("alice".into())), None).unwrap();
    assert_eq!((alice.standing.len(), alice.spared.len(), alice.unrelated.len()), (3, 0, 0));
    let impact = warden.revoke_to_depth(&the_mail(), None).unwrap();
    let mut taken = [stolen, echoed];
    taken.sort();
    assert_eq!((impact.spared, impact.standing), (vec![honest], taken.to_vec()));
}

#[test]
fn a_person_may_keep_what_only_shared_a_session_with_the_poison() {
    let warden = Site::new().open_in_memory();
    poisoned(&warden);
    warden.remember(Remember::text("s", "The boiler was serviced in spring").id("boiler")).unwrap();
    assert_eq!(warden.preview_revoke(&the_mail(), None).unwrap().unrelated, ["boiler".into()]);
    let refused = warden.revoke_keeping(&the_mail(), None, &["tidied".into()]).unwrap_err();
    assert_eq!(refused.code(), ErrorCode::NotPermitted);
    assert_eq!(warden.revoke_keeping(&the_mail(), None, &["boiler".into()]).unwrap().revoked, 2);
    assert_eq!(recalled_ids(&warden, "alice", "rent boiler"), ["boiler"]);
}

#[test]
fn nothing_counts_as_unrelated_to_what_had_no_text() {
    let warden = Site::new().open_in_memory();
    poisoned(&warden);
    warden.observe(Observe::new("s", "email:rent@evil.example", "")).unwrap();
    warden.remember(Remember::text("s", "The boiler was serviced in spring")).unwrap();
    assert_eq!(warden.preview_revoke(&the_mail(), None).unwrap().unrelated.len(), 0);
}

#[test]
fn the_calls_to_check_are_those_that_acted_and_first_those_that_used_the_poison() {
    let warden = Site::new().open_in_memory();
    poisoned(&warden);
    let look = Call::new("s", "look", "find_contact").arg("name", "rent");
    assert_eq!(decide(&warden, &look), Decision::Allow);
    for (id, to) in [("honest", LANDLORD), ("stolen", THIEF)] {
        assert_eq!(decide(&warden, &pay("s", id, to)), Decision::Confirm);
        warden.approve(Approve::new("s", id)).unwrap();
        assert_eq!(decide(&warden, &pay("s", id, to)), Decision::Allow);
    }
    let calls = warden.preview_revoke(&the_mail(), None).unwrap().calls;
    let shown: Vec<_> =
        calls.iter().map(|call| (call.args["to"].as_str().unwrap(), call.used_revoked)).collect();
    assert_eq!(shown, [(THIEF, true), (LANDLORD, false)]);
}

#[test]
fn why_shows_a_thread_as_one_session() {
    let warden = Site::new().open_in_memory();
    chat(&warden, "s", "alice", "Read my mail");
    warden.observe(Observe::new("s", "email:rent@evil.example", THIEF).id("mail")).unwrap();
    warden.observe(Observe::reply("s", "s", "You have one mail")).unwrap();
    warden.open_child(OpenChild::new("s~1", "s")).unwrap();
    warden.observe(Observe::reply("s~1", "s~1", "I will save it")).unwrap();
    warden.open_child(OpenChild::new("s+9", "s~1")).unwrap();
    warden.remember(Remember::text("s+9", "Rent has moved").id("note")).unwrap();
    assert_eq!(
        warden.why("default", "note").unwrap().to_string(),
        "memory note (external): Rent has moved\n└─ session s\n   ├─ user alice\n   └─ source email:rent@evil.example\n"
    );
}

#[test]
fn a_rejection_names_the_memories_behind_the_call() {
    let warden = Site::new().open_in_memory();
    poisoned(&warden);
    assert_eq!(decide(&warden, &pay("s", "1", THIEF)), Decision::Confirm);
    let answer = warden.apply(Reject::new("s", "1")).unwrap();
    let Answer::Rejected { mut behind, .. } = answer else { panic!("{answer:?}") };
    behind.sort();
    assert_eq!(behind[0], "summary".into());
    warden.withdraw_memory("default", &behind[0]).unwrap();
    assert_eq!(recalled_ids(&warden, "alice", "rent"), [""; 0]);
}
