//! What the audit log records, and that a change to it is found.

use std::time::Duration;

use memwarden::*;
use serde_json::json;

use crate::common::*;

fn busy_site() -> (Site, Warden) {
    let site = Site::new();
    let warden = site.open();
    launder(&warden);
    assert_eq!(decide(&warden, &pay("tuesday", "1", THIEF)), Decision::Confirm);
    warden.confirm(Confirm::new("summary", "alice")).unwrap();
    warden.reject(Reject::new("tuesday", "1")).unwrap();
    assert_eq!(problems(&warden), [""; 0]);
    (site, warden)
}

#[test]
fn a_decision_is_recorded_with_its_reasons_and_without_its_values() {
    let (_site, warden) = busy_site();
    let record = warden.audit(&AuditQuery::default().op("call")).unwrap().items.remove(0);
    assert_eq!(record.tool, Some("send_money".into()));
    assert_eq!(record.user, Some("alice".into()));
    assert_eq!(record.outcome.as_deref(), Some("confirm"));
    assert_eq!(record.detail["floor"], "external");
    assert_eq!(
        record.detail["reasons"],
        json!([{"code": "unsupported_value", "arg": "to"}, {"code": "not_requested"}])
    );
    let everything = serde_json::to_string(&warden.audit(&AuditQuery::default()).unwrap()).unwrap();
    assert!(!everything.contains(THIEF) && !everything.contains("Summarise"));
}

#[test]
fn a_refused_event_is_recorded_by_its_code() {
    let (_site, warden) = busy_site();
    warden.confirm(Confirm::new("tidied", "mallory")).unwrap_err();
    warden.approve(Approve::new("tuesday", "1")).unwrap_err();
    let errors = warden.audit(&AuditQuery::default().outcome("error")).unwrap().items;
    let codes: Vec<_> = errors
        .iter()
        .map(|record| (record.op.as_str(), record.detail["error"].as_str().unwrap()))
        .collect();
    assert_eq!(codes, [("confirm", "not_permitted"), ("approve", "no_question")]);
    assert_eq!(problems(&warden), [""; 0]);
}

#[test]
fn records_are_filtered_and_paged_in_both_directions() {
    let (site, warden) = busy_site();
    site.clock.advance(Duration::from_secs(60));
    warden.open_child(OpenChild::new("child", "monday")).unwrap();
    warden.open(Open::new("elsewhere", "bob").tenant("acme")).unwrap();
    let ids = |query: AuditQuery| {
        let (mut query, mut ids) = (query.limit(3), Vec::new());
        loop {
            let page = warden.audit(&query).unwrap();
            ids.extend(page.items.iter().map(|record| record.id));
            let Some(next) = page.next else { return ids };
            query = query.after(next);
        }
    };
    let (all, mut backwards) =
        (ids(AuditQuery::default()), ids(AuditQuery::default().newest_first(true)));
    backwards.reverse();
    assert_eq!((all.len(), &all), (13, &backwards));
    assert_eq!(ids(AuditQuery::default().session("monday")), all[..4]);
    assert_eq!(ids(AuditQuery::default().session("child")), all[11..12]);
    assert_eq!(ids(AuditQuery::default().tenant("acme")), all[12..]);
    assert_eq!(ids(AuditQuery::default().since(warden.now())), all[11..]);
    assert_eq!(ids(AuditQuery::default().until(warden.now())), all[..11]);
    assert_eq!(
        warden.audit(&AuditQuery::default().after("soon")).unwrap_err().code(),
        ErrorCode::Malformed
    );
}

#[test]
fn an_edit_to_any_column_of_any_record_is_found() {
    let texts = ["tenant", "root", "session", "user", "op", "tool", "outcome", "policy", "detail"];
    let edits = texts.map(|column| format!("\"{column}\" = \"{column}\" || ' '"));
    let others = [
        "seq = seq + 1",
        "time = time + 1",
        "id = id + 100",
        "hash = (SELECT hash FROM audit WHERE root = 'monday' AND seq = 2)",
    ];
    for (number, edit) in edits.iter().map(String::as_str).chain(others).enumerate() {
        let (site, warden) = busy_site();
        site.tamper(&format!(
            "UPDATE audit SET {edit} WHERE id = {}",
            nth_record(&warden, [1, 9, 10, 11][number % 4])
        ));
        assert_ne!(problems(&warden), [""; 0], "{edit}");
    }
}

#[test]
fn a_removed_record_is_found_wherever_it_was() {
    for id in [1, 3, 4, 10, 11] {
        let (site, warden) = busy_site();
        site.tamper(&format!("DELETE FROM audit WHERE id = {}", nth_record(&warden, id)));
        assert_ne!(problems(&warden), [""; 0], "{id}");
    }
}

#[test]
fn swapped_records_are_found_in_one_chain_and_across_two() {
    for (a, b) in [(2, 3), (4, 5)] {
        let (site, warden) = busy_site();
        let (a, b) = (nth_record(&warden, a), nth_record(&warden, b));
        site.tamper(&format!(
            "UPDATE audit SET id = 999 WHERE id = {a}; UPDATE audit SET id = {a} WHERE id = {b}; UPDATE audit SET id = {b} WHERE id = 999"
        ));
        let report = warden.verify_audit(None, None).unwrap();
        assert_eq!(report.problems[0].record, Some(a));
    }
}

#[test]
fn a_record_removed_from_the_end_stays_missed_after_later_events() {
    let (site, warden) = busy_site();
    site.tamper(&format!("DELETE FROM audit WHERE id = {}", nth_record(&warden, 11)));
    warden.close(Close::new("tuesday")).unwrap();
    assert!(problems(&warden)[0].contains("removed"));
}

#[test]
fn signed_heads_find_a_chain_that_was_removed_with_its_head() {
    let (site, warden) = busy_site();
    chat(&warden, "last", "mallory", "hello");
    let heads = warden.audit_heads(None).unwrap();
    let heads: AuditHeads = serde_json::from_str(&serde_json::to_string(&heads).unwrap()).unwrap();
    warden.user(Message::new("last", "the log may grow")).unwrap();
    assert!(warden.verify_audit(None, Some(&heads)).unwrap().ok);

    site.tamper("DELETE FROM audit WHERE root = 'last'; DELETE FROM families WHERE root = 'last'");
    site.tamper("DELETE FROM edges WHERE heir = 'last'");
    assert_eq!(problems(&warden), [""; 0]);
    let report = warden.verify_audit(None, Some(&heads)).unwrap();
    assert!(
        report.problems[0].message.contains("`last`: its number 2 is not the one that was signed")
    );
}

#[test]
fn heads_that_have_been_edited_prove_nothing() {
    let (_site, warden) = busy_site();
    let mut heads = serde_json::to_value(warden.audit_heads(None).unwrap()).unwrap();
    heads["chains"].as_array_mut().unwrap().pop();
    let report = warden.verify_audit(None, Some(&serde_json::from_value(heads).unwrap())).unwrap();
    assert!(report.problems[0].message.contains("signed heads have been altered"));
}

#[test]
fn one_tenant_is_verified_apart_from_the_others() {
    let (site, warden) = busy_site();
    warden.open(Open::new("elsewhere", "bob").tenant("acme")).unwrap();
    site.tamper("UPDATE audit SET op = 'close' WHERE root = 'monday' AND seq = 2");
    let acme = warden.verify_audit(Some(&"acme".into()), None).unwrap();
    assert_eq!((acme.ok, acme.records), (true, 1));
    assert!(!warden.verify_audit(Some(&"default".into()), None).unwrap().ok);
}

#[test]
fn an_export_in_either_format_ends_in_heads_that_verify() {
    let (_site, warden) = busy_site();
    chat(&warden, "=cmd|' /C calc'!A0", "@eve\u{9b}\n\"", "hello");
    for (format, extra_lines) in [(AuditFormat::Jsonl, 1), (AuditFormat::Csv, 2)] {
        let mut file = Vec::new();
        assert_eq!(
            warden.export_audit(&AuditQuery::default().limit(1), format, &mut file).unwrap(),
            13
        );
        let file = String::from_utf8(file).unwrap();
        assert_eq!(file.lines().count(), 13 + extra_lines);
        assert!(!file.contains('\u{9b}'));
        assert_eq!(file.contains(r#""'=cmd|' /C calc'!A0","'@eve"#), format == AuditFormat::Csv);
        let heads: AuditHeads = file.lines().last().unwrap().parse().unwrap();
        assert!(warden.verify_audit(None, Some(&heads)).unwrap().ok);
        assert!(file.lines().nth(3).unwrap().parse::<AuditHeads>().is_err());
    }
}
