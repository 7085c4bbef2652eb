//! What must not grow without bound, and what tenants must not share.

use memwarden::*;

use crate::common::*;

#[test]
fn the_arguments_of_any_call_count_towards_its_session() {
    let policy = Policy::parse("limits.session_bytes = 10000\ntools.search.risk = 'low'").unwrap();
    let site = Site::new();
    let warden = site.builder(policy).build().unwrap();
    chat(&warden, "s", "alice", "Hello");
    let call = |id| warden.call(&Call::new("s", id, "search").arg("q", "y".repeat(6000)));
    let _ = call("1").unwrap();
    assert_eq!(call("2").unwrap_err().code(), ErrorCode::Limit);
}

#[test]
fn objects_and_arrays_count_towards_an_event() {
    let site = Site::new();
    let warden =
        site.builder(Policy::parse("limits.event_scalars = 400").unwrap()).build().unwrap();
    let (limits, unit) = (warden.policy().limits().clone(), r#"{"":[{"":[1]}]}"#);
    for (units, is_taken) in [(49, true), (51, false)] {
        let value = format!("[{}]", vec![unit; units].join(","));
        let line = format!(r#"{{"op":"result","session":"s","call":"c","value":{value}}}"#);
        assert_eq!(trace::Line::parse(line.as_bytes(), &limits).is_ok(), is_taken);
        let value: serde_json::Value = serde_json::from_str(&value).unwrap();
        assert_eq!(limits.check_values([&value].into_iter(), 1).is_ok(), is_taken);
    }
}

fn grant(warden: &Warden, session: &str, to: &str) -> String {
    warden.open(Open::new(session, "alice").view(View::Partial)).unwrap();
    assert_eq!(decide(warden, &pay(session, "1", to).arg("unlisted", 1)), Decision::Confirm);
    warden.approve(Approve::new(session, "1").always(["to"])).unwrap().unwrap().id
}

#[test]
fn a_long_list_of_grants_follows_what_another_process_does() {
    let site = Site::new();
    let (warden, other) = (site.open(), site.open());
    let sessions = std::cell::Cell::new(0);
    let passes = |to: &str| {
        let session = format!("call-{}", sessions.replace(sessions.get() + 1));
        warden.open(Open::new(session.as_str(), "alice").view(View::Partial)).unwrap();
        decide(&warden, &pay(&session, "1", to)) == Decision::Allow
    };
    (0..20).for_each(|n| drop(grant(&other, &format!("s{n}"), &format!("payee{n}"))));
    assert!(passes("payee7") && !passes("Payee7") && !passes(LANDLORD));
    let id = grant(&other, "rent", LANDLORD);
    assert!(passes("DE89 3704 0044 0532 0130 00"));
    let withdrawal = other.revoke_standing("default", &id).unwrap();
    grant(&other, "one more", "payee20");
    assert!(!passes(LANDLORD) && passes("payee20"));
    other.restore("default", withdrawal).unwrap();
    assert!(passes(LANDLORD));
    other.erase(&Erase::user("alice")).unwrap();
    assert!(!passes(LANDLORD));
}

#[test]
fn to_grant_a_recipient_twice_leaves_one_grant_whose_revocation_holds_its_calls() {
    let site = Site::new();
    let warden = site.open();
    for (session, to) in [("a", LANDLORD), ("b", "DE89 3704 0044 0532 0130 00")] {
        chat(&warden, session, "alice", "Pay the rent");
        warden.observe(Observe::new(session, "email:x", to)).unwrap();
        assert_eq!(decide(&warden, &pay(session, "1", to)), Decision::Confirm);
    }
    for session in ["a", "b"] {
        warden.approve(Approve::new(session, "1").always(["to"])).unwrap();
    }
    let all = warden.standing_approvals(&UserQuery::default()).unwrap().items;
    assert_eq!(all.len(), 1);
    warden.revoke_standing("default", &all[0].id).unwrap();
    for session in ["a", "b"] {
        let again = pay(session, "2", LANDLORD).arg("subject", "rent");
        assert_eq!(decide(&warden, &again), Decision::Confirm);
    }
}

#[cfg(not(on_postgres))]
#[test]
fn expired_memories_are_passed_over_once_and_then_leave_the_index() {
    let site = Site::new();
    let warden = site.open();
    chat(&warden, "s", "alice", "tea");
    let soon = site.clock.now().after(std::time::Duration::from_secs(60));
    for n in 0..50 {
        warden.remember(Remember::text("s", format!("tea {n}")).expires(soon)).unwrap();
    }
    warden.remember(Remember::text("s", "She takes her tea with a little milk").id("m")).unwrap();
    site.clock.advance(std::time::Duration::from_secs(60));
    assert_eq!(recalled_ids(&warden, "alice", "tea"), ["m"]);
    let db = rusqlite::Connection::open(site.db()).unwrap();
    assert_eq!(db.query_row("SELECT count(*) FROM shelved", [], |row| row.get(0)), Ok(1_i64));
    assert_eq!(problems(&warden), [""; 0]);
}

#[test]
fn each_tenant_has_its_own_dimension_and_its_own_session_of_one_name() {
    let site = Site::new();
    let warden = site.open();
    let send = |tenant: &str, event: Event| warden.apply(warden.event_in(&tenant.into(), event)?);
    let remember = |size| Remember::text("chat", format!("{size}")).vector(vec![1.0; size]);
    assert_eq!(send("b", remember(2).into()).unwrap_err().code(), ErrorCode::NotFound);
    for (tenant, size) in [("a", 3), ("b", 4)] {
        send(tenant, Open::new("chat", "alice").tenant(tenant).into()).unwrap();
        send(tenant, remember(size).into()).unwrap();
    }
    for (tenant, size, other) in [("a", 3, 4), ("b", 4, 3)] {
        let recall = |size| send(tenant, Recall::new("chat").vector(vec![1.0; size]).into());
        let Answer::Recalled { memories, .. } = recall(size).unwrap() else { panic!() };
        assert_eq!(memories.iter().map(|one| &one.text).collect::<Vec<_>>(), [&size.to_string()]);
        assert_eq!(recall(other).unwrap_err().code(), ErrorCode::Malformed);
        assert_eq!(send(tenant, remember(other).into()).unwrap_err().code(), ErrorCode::Malformed);
    }
}

#[test]
fn a_refused_read_lowers_its_own_tenants_session_of_that_name() {
    let site = Site::new();
    let (warden, b) = (site.open(), TenantId::from("b"));
    let read =
        |name: &str| trace::RefusedRead { session: name.into(), kind: trace::ReadKind::Text };
    warden.refusals(Some(&b)).record(&read("early")).unwrap();
    for name in ["early", "deferred"] {
        warden.open(Open::new(name, "alice").tenant("a")).unwrap();
        warden
            .apply(warden.event_in(&b, Open::new(name, "bob").tenant(&b).into()).unwrap())
            .unwrap();
    }
    warden.refusals(Some(&b)).defer([&read("deferred")], None);
    for name in ["early", "deferred"] {
        let (own, _) = warden.session_in(&b, &name.into()).unwrap();
        assert_eq!(warden.floor(own).unwrap().authority(), Authority::External);
        assert_eq!(warden.floor(name).unwrap().authority(), Authority::User);
    }
}

#[test]
fn a_message_that_was_turned_away_ends_the_request_unless_another_replica_has_recorded_it() {
    let site = Site::new();
    let (busy, other) = (site.open(), site.open());
    for (session, id, decision) in
        [("s", "said", Decision::Allow), ("t", "lost", Decision::Confirm)]
    {
        other.open(Open::new(session, "alice")).unwrap();
        let kind = trace::ReadKind::Message(Some(id.into()));
        busy.refusals(None).defer([&trace::RefusedRead { session: session.into(), kind }], None);
        other.apply(Message::new(session, format!("Pay {LANDLORD}")).id("said")).unwrap();
        assert_eq!(decide(&busy, &pay(session, "1", LANDLORD)), decision);
    }
}
