//! Links to a question, and what became of one.

use std::time::Duration;

use memwarden::{
    QuestionState::{Allowed, Approved, Lapsed, Open},
    *,
};

use crate::common::*;

const OTHER: &str = "FR1420041010050500013M02606";

fn hold(warden: &Warden, id: &str, to: &str) {
    assert_eq!(decide(warden, &pay("s", id, to)), Decision::Confirm);
}

fn held(site: &Site) -> Warden {
    let warden = site.open();
    chat(&warden, "s", "alice", "Pay the bills.");
    warden.observe(Observe::new("s", "email:x", format!("{THIEF} or {OTHER}"))).unwrap();
    hold(&warden, "1", THIEF);
    warden
}

fn secret(warden: &Warden, call: &str) -> String {
    warden.link("s", call).unwrap().unwrap().split_once("/#link=").unwrap().1.into()
}

#[test]
fn any_process_makes_a_link_once_the_store_knows_a_console() {
    let site = Site::new();
    let warden = held(&site);
    assert_eq!(warden.link("s", "1").unwrap(), None);
    assert!(warden.set_console("warden.example.com").is_err());
    site.open().set_console("https://warden.example.com/").unwrap();
    let link = warden.link("s", "1").unwrap().unwrap();
    assert!(link.starts_with("https://warden.example.com/#link=mwq_"));
    assert_eq!(warden.link("s", "2").unwrap(), None);

    let secret = secret(&warden, "1");
    assert_eq!(site.open().open_link(&secret).unwrap().user.as_str(), "alice");
    assert!(!site.has(&secret));
    assert!(warden.open_link(secret.split_at(secret.len() - 4).0).is_err());
    assert!(held(&Site::new()).open_link(&secret).is_err());
    site.clock.advance(Duration::from_secs(86_400));
    assert_eq!(warden.open_link(&secret).unwrap_err().code(), ErrorCode::Closed);
}

#[test]
fn a_link_covers_its_question_and_no_later_one() {
    let site = Site::new();
    let warden = held(&site);
    warden.set_console("http://127.0.0.1:1").unwrap();
    let link = warden.open_link(&secret(&warden, "1")).unwrap();
    hold(&warden, "2", OTHER);
    assert_eq!(decide(&warden, &pay("s", "3", OTHER).arg("subject", "x")), Decision::Confirm);
    assert_eq!(warden.linked_calls(&link).unwrap(), ["1".into(), "2".into()]);
    warden.approve(Approve::new("s", "1")).unwrap();
    hold(&warden, "4", LANDLORD);
    assert_eq!(warden.linked_calls(&link).unwrap(), ["2".into()]);
    let state = |call: &str| warden.linked_fate(&link, &call.into()).unwrap().map(|one| one.state);
    assert_eq!(["1", "2", "3", "4"].map(state), [Some(Approved), Some(Open), None, None]);
}

#[test]
fn a_local_consoles_links_end_with_it() {
    let site = Site::new();
    let warden = held(&site);
    warden.set_local_console("http://127.0.0.1:1", true).unwrap();
    let secret = secret(&warden, "1");
    warden.open_link(&secret).unwrap();
    warden.set_local_console("http://127.0.0.1:1", false).unwrap();
    assert_eq!(warden.link("s", "1").unwrap(), None);
    warden.set_local_console("http://127.0.0.1:1", true).unwrap();
    assert!(warden.open_link(&secret).is_err());
}

#[test]
fn a_call_that_passes_when_it_comes_again_has_not_lapsed() {
    let site = Site::new();
    let warden = held(&site);
    hold(&warden, "2", OTHER);
    let state = |call| warden.fate("s", call).unwrap().map(|fate| fate.state);
    assert_eq!((state("1"), state("never")), (Some(Open), None));
    warden.user(Message::new("s", format!("Pay {THIEF}."))).unwrap();
    assert_eq!(decide(&warden, &pay("s", "1", THIEF)), Decision::Allow);
    site.clock.advance(Duration::from_secs(86_400));
    assert_eq!((state("1"), state("2")), (Some(Allowed), Some(Lapsed)));
}
