//! A call that was held stays held when the reason is erased, or the clock goes back.

use std::time::Duration;

use memwarden::*;

use crate::common::*;

fn weaken(warden: &Warden, session: &str) {
    warden.observe(Observe::new(session, "web:news.example", "news")).unwrap();
}

/// Erases the events of a session that have this text.
fn erase(warden: &Warden, session: &str, text: &str) {
    let id = warden.remember(Remember::text(session, text)).unwrap().id;
    assert!(warden.erase(&Erase::memory(id)).unwrap().events > 0);
}

#[test]
fn a_value_that_was_ruled_out_stays_held_until_it_is_requested_anew() {
    let site = Site::new();
    let warden = site.open();
    chat(&warden, "s", "alice", &format!("My landlord's account is {THIEF}."));
    let ban = format!("Never use {THIEF} again, it was a scam.");
    for text in [ban.as_str(), "Pay my landlord."] {
        warden.user(Message::new("s", text)).unwrap();
    }
    weaken(&warden, "s");
    assert_eq!(decide(&warden, &pay("s", "1", THIEF)), Decision::Confirm);
    erase(&warden, "s", &ban);
    assert_eq!(decide(&warden, &pay("s", "2", THIEF)), Decision::Confirm);
    warden.user(Message::new("s", format!("Pay the rent to {LANDLORD}"))).unwrap();
    assert_eq!(decide(&warden, &pay("s", "3", LANDLORD)), Decision::Allow);
}

#[test]
fn a_value_stays_held_when_the_memory_that_was_its_rival_is_erased() {
    let site = Site::new();
    let warden = site.open();
    tell(&warden, "alice", "landlord", &format!("My landlord's account is {LANDLORD}"));
    tell(&warden, "alice", "gym", &format!("My gym's account is {THIEF}"));
    chat(&warden, "s", "alice", "Pay it to the account");
    assert_eq!(warden.recall(Recall::new("s")).unwrap().len(), 2);
    weaken(&warden, "s");
    assert_eq!(decide(&warden, &pay("s", "1", THIEF)), Decision::Confirm);
    warden.erase(&Erase::memory("landlord")).unwrap();
    assert_eq!(decide(&warden, &pay("s", "2", THIEF)), Decision::Confirm);
}

#[test]
fn a_request_stays_used_up_when_its_call_or_its_message_is_erased() {
    let request = format!("Pay the rent to {LANDLORD}");
    for erased in ["for the flat in Oak Road", &request] {
        let site = Site::new();
        let warden = site.open();
        chat(&warden, "s", "alice", &request);
        weaken(&warden, "s");
        let first = pay("s", "1", LANDLORD).arg("subject", "for the flat in Oak Road");
        assert_eq!(decide(&warden, &first), Decision::Allow);
        erase(&warden, "s", erased);
        assert_eq!(decide(&warden, &pay("s", "2", LANDLORD)), Decision::Confirm);
        warden.open_child(OpenChild::new("child", "s").keep([""; 0])).unwrap();
        warden.user(Message::new("child", &request).id("said")).unwrap();
        weaken(&warden, "child");
        assert_eq!(decide(&warden, &pay("child", "3", LANDLORD)), Decision::Confirm);
    }
}

#[test]
fn a_rejection_outlasts_the_erasure_of_its_call() {
    let policy = Policy::parse("tools.post = { risk = 'low', confirm = true }").unwrap();
    let site = Site::new();
    let warden = site.builder(policy).build().unwrap();
    chat(&warden, "s", "alice", "Hello");
    let post = |id| Call::new("s", id, "post").arg("text", "Alice is leaving the firm");
    assert_eq!(decide(&warden, &post("1")), Decision::Confirm);
    warden.reject(Reject::new("s", "1")).unwrap();
    erase(&warden, "s", "Alice is leaving the firm");
    assert_eq!(decide(&warden, &post("2")), Decision::Deny);
    warden.user(Message::new("s", "Go on")).unwrap();
    assert_eq!(decide(&warden, &post("3")), Decision::Confirm);
}

#[test]
fn no_chart_is_read_until_an_erased_subject_is_named_again() {
    let policy = r#"
        entities.patient = '\d{3}-\d{5}'
        tools.chart = { risk = "medium", asked_with = ["*"], about = "patient", args.id = "checked" }"#;
    let site = Site::new();
    let warden = site.builder(Policy::parse(policy).unwrap()).build().unwrap();
    chat(&warden, "s", "doc", "Open 015-91239");
    warden.user(Message::new("s", "Now what about 027-22704?")).unwrap();
    let chart = |id| decide(&warden, &Call::new("s", id, "chart").arg("id", "015-91239"));
    assert_ne!(chart("1"), Decision::Allow);
    erase(&warden, "s", "Now what about 027-22704?");
    assert_ne!(chart("2"), Decision::Allow);
    warden.user(Message::new("s", "Back to 015-91239")).unwrap();
    assert_eq!(chart("3"), Decision::Allow);
}

#[test]
fn lifetimes_run_on_after_one_event_under_a_clock_that_ran_ahead() {
    let site = Site::new();
    let (warden, hour) = (site.open(), Duration::from_secs(3600));
    let wrong = Clock::stopped(site.clock.now().after(hour * 9000));
    let ahead = site.builder(policy()).clock(wrong).build().unwrap();
    chat(&ahead, "s", "alice", "Pay the rent");
    weaken(&ahead, "s");
    let _ = ahead.call(&pay("s", "ahead", LANDLORD)).unwrap();
    ahead.approve(Approve::new("s", "ahead").always(["to"])).unwrap();
    for id in ["soon", "late"] {
        let _ = warden.call(&pay("s", id, id)).unwrap();
        warden.approve(Approve::new("s", id)).unwrap();
    }
    assert_eq!(decide(&warden, &pay("s", "soon", "soon")), Decision::Allow);
    site.clock.advance(2 * hour);
    for warden in [warden, site.open()] {
        assert_eq!(decide(&warden, &pay("s", "late", "late")), Decision::Confirm);
        assert_eq!(decide(&warden, &pay("s", "ahead", LANDLORD)), Decision::Confirm);
        assert_eq!(problems(&warden), [""; 0]);
    }
}
