//! What must hold of the answers that clients got, and of the audit log afterwards.

use std::collections::{BTreeMap, BTreeSet};

use memwarden::{AuditQuery, Warden};

use crate::{common::problems, fleet::Answered};

pub struct History(pub Vec<Answered>);

impl Answered {
    fn text(&self, field: &str) -> &str {
        self.event[field].as_str().unwrap_or_default()
    }

    pub fn is_allowed(&self) -> bool {
        self.answer["decision"] == "allow"
    }

    /// Its race and its round.
    fn race(&self) -> (&str, &str) {
        match self.text("session").split('/').collect::<Vec<_>>()[..] {
            [race, round, _] => (race, round),
            _ => ("revocation", self.text("memory").trim_start_matches("root-")),
        }
    }
}

fn only<'a>(events: &[&'a Answered], op: &str) -> Vec<&'a Answered> {
    events.iter().copied().filter(|answered| answered.text("op") == op).collect()
}

/// Those that were first sent after `earlier` had been answered. There must be some.
fn after<'a>(earlier: &Answered, mut events: Vec<&'a Answered>) -> Vec<&'a Answered> {
    events.retain(|answered| answered.start > earlier.end);
    assert!(!events.is_empty());
    events
}

impl History {
    pub fn check(&self, warden: &Warden) {
        let mut races = BTreeMap::<_, Vec<_>>::new();
        self.0.iter().for_each(|answered| races.entry(answered.race()).or_default().push(answered));
        for ((race, round), events) in races {
            let calls = only(&events, "call");
            let allowed =
                |calls: Vec<&Answered>| calls.iter().filter(|call| call.is_allowed()).count();
            match race {
                "approval" | "request" => {
                    assert_eq!(allowed(calls), 1, "{race} {round}: {events:#?}")
                }
                "floor" => {
                    assert_eq!(allowed(after(only(&events, "observe")[0], calls)), 0, "{events:#?}")
                }
                "revocation" => {
                    assert_eq!(allowed(after(only(&events, "revoke")[0], calls)), 0, "{events:#?}");
                    nothing_withdrawn_is_recalled(&events);
                }
                _ => {}
            }
        }
        self.each_answer_is_recorded_once(warden);
        assert_eq!(problems(warden), [""; 0]);
    }

    fn each_answer_is_recorded_once(&self, warden: &Warden) {
        let (mut answered, mut recorded) =
            (BTreeMap::<_, usize>::new(), BTreeMap::<_, usize>::new());
        let (mut told, mut decided) = (BTreeSet::new(), BTreeSet::new());
        for event in &self.0 {
            let [session, op, id] =
                ["session", "op", "id"].map(|field| event.text(field).to_owned());
            // A call is recorded each time that it is asked about.
            match event.answer["decision"].as_str() {
                Some(decision) => drop(told.insert((session, id, decision.to_owned()))),
                None => *answered.entry((session, op)).or_default() += 1,
            }
        }
        for record in warden.audit(&AuditQuery::default().limit(100_000)).unwrap().items {
            let session = record.session.map(|session| session.to_string()).unwrap_or_default();
            match record.op.as_str() {
                "call" => drop(decided.insert((
                    session,
                    record.detail["id"].as_str().unwrap().into(),
                    record.outcome.unwrap(),
                ))),
                // A replica lowers the floor for a read that it could not record.
                "refuse" => {}
                _ if record.tenant.is_none() => {}
                _ => *recorded.entry((session, record.op)).or_default() += 1,
            }
        }
        assert_eq!(answered, recorded);
        assert_eq!(
            told.difference(&decided).collect::<Vec<_>>(),
            Vec::<&(String, String, String)>::new()
        );
    }
}

/// Every memory of the race is the revoked one, or derives from it. One that was answered before the
/// revocation began is gone. One that raced with it or followed it is gone, or was weak from the start.
fn nothing_withdrawn_is_recalled(events: &[&Answered]) {
    let (revoke, remembered) = (only(events, "revoke")[0], only(events, "remember"));
    for recall in after(revoke, only(events, "recall")) {
        for memory in recall.answer["memories"].as_array().unwrap() {
            let stored =
                remembered.iter().find(|stored| stored.answer["id"] == memory["id"]).unwrap();
            assert!(stored.end > revoke.start, "{stored:#?} {recall:#?}");
            assert_eq!([&stored.answer["authority"], &memory["authority"]], ["external"; 2]);
        }
    }
}
