//! Records that say which families to ask about open questions and running calls. The families are the truth.

use memwarden_core::session::{Change, Context, Entry, OpenQuestion};
use memwarden_store::RecordKey;

use super::{Work, kind};
use crate::{Decision, EventId, Result, Timestamp};

/// How the name of a question's record starts.
pub(crate) fn name_at(time: Timestamp) -> String {
    format!("{:016}", time.millis())
}

fn name_of(session: Context<'_>, call: &EventId) -> String {
    let hash = blake3::Hasher::new()
        .update(session.id().as_str().as_bytes())
        .update(&[0])
        .update(call.as_str().as_bytes())
        .finalize();
    format!("{:.24}", hash.to_hex().as_str())
}

fn question(session: Context<'_>, call: &EventId, time: Timestamp) -> RecordKey {
    let name = format!("{}-{}", name_at(time), name_of(session, call));
    kind::key(session.family().tenant(), kind::QUESTION, name)
}

fn running(session: Context<'_>, call: &EventId) -> RecordKey {
    kind::key(session.family().tenant(), kind::RUNNING, name_of(session, call))
}

/// A question is explained by its policy, which a local console has no other way to know. Each process
/// writes it once, which saves a round trip to see whether it is there.
fn keep_policy(work: &mut Work<'_>, session: Context<'_>) -> Result<()> {
    let policy = work.policy.clone();
    let key = kind::key(session.family().tenant(), kind::POLICY, policy.hash());
    if work.shared.kept_policies.lock().contains(&key) {
        Ok(())
    } else {
        work.put(key, "", "", &policy.text())
    }
}

/// Keeps the records in step with an entry that is about to be added to a session.
pub(super) fn keep_up(work: &mut Work<'_>, session: Context<'_>, entry: &Entry) -> Result<()> {
    let answered = |call: &EventId| match &entry.change {
        Change::Answered { call: first, also, .. } => call == first || also.contains(call),
        _ => false,
    };
    let answered: Vec<_> = session.questions().filter(|open| answered(&open.call)).collect();
    let ends = |question: &&OpenQuestion| match &entry.change {
        Change::Decided { id, request, decision, .. } => {
            question.call == *id || (*decision == Decision::Allow && question.request == *request)
        }
        Change::Answered { .. } => answered.iter().any(|own| own.request == question.request),
        change => matches!(change, Change::Closed),
    };
    let ended = session.questions().filter(ends);
    work.batch.deleted.extend(ended.map(|open| question(session, &open.call, open.time)));
    let (key, call) = match &entry.change {
        Change::Decided { id, asked: true, .. } => {
            keep_policy(work, session)?;
            (question(session, id, entry.time), id)
        }
        Change::Started { call } => (running(session, call), call),
        change => {
            let calls = match change {
                Change::Returned { call, .. } | Change::Stopped { call } => {
                    std::slice::from_ref(call)
                }
                Change::Lost { calls } => calls,
                _ => &[],
            };
            let started = calls.iter().filter(|call| session.has_started(call));
            work.batch.deleted.extend(started.map(|call| running(session, call)));
            return Ok(());
        }
    };
    work.put(key, session.family().user().as_str(), "", &(session.id(), call))
}
