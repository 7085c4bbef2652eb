use memwarden::*;
use serde_json::json;

use crate::common::{LANDLORD, Site, THIEF, chat, pay};

#[test]
fn another_process_sees_a_familys_ids_and_labels_but_no_text() {
    let site = Site::new();
    let warden = site.open();
    chat(&warden, "s", "ana", &format!("Pay {LANDLORD}"));
    warden.observe(Observe::new("s", "email:eve", THIEF).id("mail")).unwrap();
    for (id, to) in [("held", THIEF), ("paid", LANDLORD)] {
        let _ = warden.call(&pay("s", id, to)).unwrap();
    }
    warden.result(ToolResult::value("s", "paid", "Paid.")).unwrap();
    warden.open_child(OpenChild::new("trimmed", "s").keep(["said"])).unwrap();

    let said = json!({"id": "said", "authority": "user"});
    let events = json!([
        said,
        {"id": "mail", "authority": "external"},
        {"id": "held", "state": "asked"},
        {"id": "paid", "authority": "external", "state": "ran"},
    ]);
    let expected = json!([
        {"id": "s", "floor": "external", "closed": false, "waiting": true, "events": events},
        {"id": "trimmed", "parent": "s", "floor": "user", "closed": false, "waiting": false, "events": [said]},
    ]);
    assert_eq!(json!(site.open().outline("trimmed").unwrap()), expected);
    assert_eq!(warden.outline("other").unwrap_err().code(), ErrorCode::NotFound);
}

#[test]
fn a_session_waits_until_its_approval_is_used() {
    let site = Site::new();
    let warden = site.open();
    warden.open(Open::new("s", "ana").view(View::Partial)).unwrap();
    let now = || {
        let session = warden.outline("s").unwrap().remove(0);
        (session.waiting, session.events[0].state.unwrap())
    };
    let _ = warden.call(&pay("s", "c", THIEF)).unwrap();
    warden.approve(Approve::new("s", "c")).unwrap();
    assert_eq!(now(), (true, Progress::Held));
    let _ = warden.call(&pay("s", "c", THIEF)).unwrap();
    assert_eq!(now(), (false, Progress::Allowed));
}
