//! What became of a question. This only informs: a host runs nothing until the call itself is allowed.

use std::collections::HashSet;

use memwarden_core::keywords;
use serde::Serialize;
use serde_json::Value;

use crate::{AuditQuery, AuditRecord, EventId, Result, SessionId, UserId, Warden};

keywords! {
    /// Where a question stands.
    #[non_exhaustive]
    QuestionState, "a question's state" {
        /// It waits for a person.
        Open = "open",
        /// A person approved the call, or an equal one.
        Approved = "approved",
        /// A person rejected the call, or an equal one.
        Rejected = "rejected",
        /// The call came again, and needed no answer: the user had typed its value meanwhile, for example.
        Allowed = "allowed",
        /// The call came again, and was denied.
        Denied = "denied",
        /// Its time ran out, its session was closed, or it made way for another.
        Lapsed = "lapsed",
    }
}

/// What became of a question.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Fate {
    /// Where it stands.
    pub state: QuestionState,
    /// Who answered.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub by: Option<UserId>,
    /// The place in the journal at which it ended, if an event ended it.
    #[serde(skip)]
    pub(super) ended: Option<u64>,
    /// The place at which it was asked.
    #[serde(skip)]
    pub(super) asked: u64,
}

impl Warden {
    /// What became of the latest question about this call. `None` if nobody was asked.
    pub fn fate(
        &self,
        session: impl Into<SessionId>,
        call: impl Into<EventId>,
    ) -> Result<Option<Fate>> {
        self.fate_of(&session.into(), &call.into(), u64::MAX)
    }

    /// The same for the question that was open at this place of the journal.
    pub(super) fn fate_of(
        &self,
        session: &SessionId,
        call: &EventId,
        place: u64,
    ) -> Result<Option<Fate>> {
        session.check()?;
        let open = self.look(session, |context, _, _| {
            Ok(context
                .decided_at(call)
                .filter(|_| context.questions().any(|one| one.call == *call)))
        })?;
        if let Some(asked) = open.filter(|asked| *asked <= place) {
            return Ok(Some(Fate { state: QuestionState::Open, by: None, ended: None, asked }));
        }
        let equals = self.look(session, |context, _, _| {
            Ok(context.equals(call).map(ToString::to_string).collect())
        })?;
        let (mut query, mut end) =
            (AuditQuery::default().session(session).newest_first(true), None);
        loop {
            let page = self.audit(&query)?;
            for record in page.items {
                let is_own = record.detail.get("id").is_some_and(|id| id == call.as_str());
                let is_held = record.outcome.as_deref() == Some("confirm")
                    && !record.detail.contains_key("shadow");
                if is_own && is_held && at(&record) <= place {
                    return Ok(Some(self.ended(&record, end, open.is_some())));
                }
                end = ending(&record, is_own, &equals).map(|state| (state, record)).or(end);
            }
            let Some(next) = page.next else { return Ok(None) };
            query = query.after(next);
        }
    }

    fn ended(
        &self,
        held: &AuditRecord,
        end: Option<(QuestionState, AuditRecord)>,
        is_open: bool,
    ) -> Fate {
        let is_in_time = |(_, end): &(_, AuditRecord)| {
            end.op == "approve"
                || end.op == "reject"
                || held.time > self.policy().questions_lapsed_before(end.time)
        };
        let (state, end) = end.filter(is_in_time).unzip();
        Fate {
            state: state.unwrap_or(if is_open {
                QuestionState::Open
            } else {
                QuestionState::Lapsed
            }),
            by: end.as_ref().and_then(|end| Some(end.detail.get("by")?.as_str()?.into())),
            ended: end.as_ref().map(at),
            asked: at(held),
        }
    }
}

fn at(record: &AuditRecord) -> u64 {
    record.detail.get("at").and_then(Value::as_u64).unwrap_or_default()
}

/// How this event would end a question about a call that has had these ids.
fn ending(record: &AuditRecord, is_own: bool, equals: &HashSet<String>) -> Option<QuestionState> {
    let also = record.detail.get("also").and_then(Value::as_array).into_iter().flatten();
    let mut ids = also.chain(record.detail.get("id")).filter_map(Value::as_str);
    // An event that only repeats an earlier one has no entry, and ends nothing.
    record.detail.get("commitment")?;
    let is_about_it = ids.any(|id| equals.contains(id));
    Some(match (record.op.as_str(), record.outcome.as_deref()) {
        ("approve", None) if is_about_it => QuestionState::Approved,
        ("reject", None) if is_about_it => QuestionState::Rejected,
        ("call" | "forget", Some("allow")) if is_about_it => QuestionState::Allowed,
        ("call" | "forget", Some("deny")) if is_own => QuestionState::Denied,
        ("dismiss", None) if is_own => QuestionState::Lapsed,
        ("close", None) => QuestionState::Lapsed,
        _ => return None,
    })
}
