//! Erasing for good.

use memwarden::*;

use crate::common::*;

const SECRET: &str = "My diagnosis is xanthogranuloma";

fn spread_a_secret(warden: &Warden) {
    tell(warden, "alice", "secret", SECRET);
    chat(warden, "reader", "alice", "What is my diagnosis?");
    warden.recall(Recall::new("reader").id("r")).unwrap();
    let held = Call::new("reader", "1", "send_mail").arg("body", format!("Note: {SECRET}."));
    assert_eq!(decide(warden, &held), Decision::Confirm);
    warden.approve(Approve::new("reader", "1").always(["body"])).unwrap();
    warden.remember(Remember::text("reader", "Alice has a skin condition").id("derived")).unwrap();
    chat(warden, "stranger", "bob", "Read my mail");
    warden.observe(Observe::new("stranger", "email:alice", format!("Note: {SECRET}."))).unwrap();
}

#[test]
fn erased_text_is_in_no_file_and_the_log_still_verifies() {
    let site = Site::new();
    let (warden, other) = (site.open(), site.open());
    spread_a_secret(&warden);
    let heads = warden.audit_heads(None).unwrap();
    let preview = warden.erase(&Erase::memory("secret").dry_run(true)).unwrap();
    assert!(site.has("xanthogranuloma"));

    let erased = other.erase(&Erase::memory("secret")).unwrap();
    assert_eq!(erased, preview);
    assert_eq!((erased.memories, erased.events, erased.standing), (vec!["secret".into()], 3, 1));
    assert!(!site.has("xanthogranuloma") && site.has("skin condition"));
    assert!(warden.verify_audit(None, Some(&heads)).unwrap().ok);
    assert_eq!(warden.recall(Recall::new("reader").id("r")).unwrap(), []);
    assert_eq!(recalled_ids(&warden, "alice", "diagnosis"), [""; 0]);
    assert_eq!(
        warden.remember(Remember::quote("telling-secret", "said")).unwrap_err().code(),
        ErrorCode::NotFound
    );
    assert_eq!(warden.restore_memory("default", "secret").unwrap_err().code(), ErrorCode::NotFound);
    assert_eq!(warden.floor("stranger").unwrap().authority(), Authority::External);
}

#[test]
fn an_erased_value_no_longer_supports_a_call_in_a_session_that_had_recalled_it() {
    let site = Site::new();
    let (warden, other) = (site.open(), site.open());
    tell(&warden, "alice", "rent", &format!("My rent goes to {LANDLORD}"));
    chat(&warden, "s", "alice", "Pay my rent");
    warden.recall(Recall::new("s")).unwrap();
    warden.observe(Observe::new("s", "web:news.example", "news")).unwrap();
    other.erase(&Erase::memory("rent")).unwrap();
    assert_eq!(decide(&warden, &pay("s", "1", LANDLORD)), Decision::Confirm);
}

#[test]
fn what_derives_from_it_goes_too_if_asked_and_can_be_revoked_if_not() {
    let site = Site::new();
    let warden = site.open();
    spread_a_secret(&warden);
    warden.erase(&Erase::memory("secret")).unwrap();
    assert!(
        warden
            .why("default", "derived")
            .unwrap()
            .to_string()
            .contains("memory secret (user, erased)")
    );
    assert_eq!(
        warden.preview_revoke(&Revoke::new(Target::Memory("secret".into())), None).unwrap().revoked,
        1
    );
    assert_eq!(
        warden.erase(&Erase::memory("secret").derived(true)).unwrap().memories,
        ["derived".into()]
    );
    assert!(!site.has("skin condition"));
}

#[test]
fn erasing_a_user_takes_their_sessions_and_leaves_other_people_s() {
    let site = Site::new();
    let warden = site.open();
    spread_a_secret(&warden);
    tell(&warden, "bob", "bobs", "Bob likes tea");
    warden.open(Open::new("namesake", "alice").tenant("acme")).unwrap();
    warden.remember(Remember::text("namesake", "another Alice altogether")).unwrap();
    assert_eq!(warden.erase(&Erase::user("alice")).unwrap().memories.len(), 2);
    for gone in ["xanthogranuloma", "skin condition", "What is my diagnosis"] {
        assert!(!site.has(gone), "{gone}");
    }
    assert!(site.has("Read my mail") && site.has("another Alice"));
    assert_eq!(warden.user(Message::new("reader", "hello")).unwrap_err().code(), ErrorCode::Closed);
    assert_eq!(recalled_ids(&warden, "bob", "tea"), ["bobs"]);
    assert_eq!(problems(&warden), [""; 0]);
}

#[test]
fn another_memory_with_the_same_text_is_named() {
    let site = Site::new();
    let warden = site.open();
    tell(&warden, "alice", "secret", SECRET);
    tell(&warden, "alice", "again", &format!("As I said: {SECRET}"));
    assert_eq!(warden.erase(&Erase::memory("secret")).unwrap().copies_left, ["again".into()]);
}

#[test]
fn a_short_text_is_not_hunted_in_sessions_that_never_had_the_memory() {
    let site = Site::new();
    let warden = site.open();
    tell(&warden, "alice", "short", "tea");
    chat(&warden, "bobs", "bob", "Pay the team");
    assert_eq!(warden.erase(&Erase::memory("short")).unwrap().events, 1);
    assert!(site.has("Pay the team"));
}
