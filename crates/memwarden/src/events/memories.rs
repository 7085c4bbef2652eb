//! Storing, forgetting and confirming memories.

use memwarden_core::session::Step;
use memwarden_store::Need;

use crate::{
    Cause, Confirm, Decision, Forget, Memory, Remember, Remembered, Result, Verdict, Warden,
    state::{Op, Work, fingerprint},
};

impl Warden {
    /// Stores a memory, with no more authority than what it was made from.
    pub fn remember(&self, event: Remember) -> Result<Remembered> {
        self.in_session(
            Op::Other("remember"),
            &event.session,
            Need::Memories,
            |session, head, work| {
                let plan =
                    session.remember(&event, head.audit_seq, |at| work.read().entry(head, at))?;
                if let Some(stored) = work.read().find_memory(&head.tenant, &plan.memory.id)? {
                    stored.check_repeat(&plan.memory)?;
                    return Ok(Step::unchanged(stored.remembered()));
                }
                let twin = if event.id.is_none() { twin_of(&plan.memory, work)? } else { None };
                let answer = twin.as_ref().unwrap_or(&plan.memory).remembered();
                let edges = vec![plan.edge(&answer.id)];
                work.must_record = true;
                work.outcome(answer.authority.as_str());
                work.note("memory", &answer.id);
                work.note("risk", &answer.risk);
                if twin.is_none() {
                    let commitment = work.put_memory(plan.memory)?;
                    work.note("commitment", &hex::encode(commitment));
                }
                Ok(Step { answer, entry: None, edges })
            },
        )
    }

    /// Withdraws one of the session's user's memories, unless the verdict holds it.
    pub fn forget(&self, event: Forget) -> Result<Verdict> {
        self.in_session(
            Op::Other("forget"),
            &event.session,
            Need::Memories,
            |session, head, work| {
                event.memory.check()?;
                work.note_id(Some(&event.id));
                work.note("memory", &event.memory);
                let memory = work.read().find_memory(&head.tenant, &event.memory)?;
                let step = session.forget(&event, memory.as_ref())?;
                work.note_verdict(session, &step.answer);
                if step.entry.is_some() && step.answer.decision() == Decision::Allow {
                    work.withdraw(
                        Cause::Forgotten { session: event.session.clone() },
                        memory.into_iter().collect(),
                        Vec::new(),
                    )?;
                }
                Ok(step)
            },
        )
    }

    /// Records that a person saw a memory and vouches for it.
    pub fn confirm(&self, event: Confirm) -> Result<()> {
        event.tenant.check().and(event.memory.check()).and(event.by.check())?;
        self.in_tenant("confirm", &event.tenant, |work| {
            work.audit.user = event.by.to_string();
            work.note("memory", &event.memory);
            let mut memory = work.read().memory(&event.tenant, &event.memory)?;
            if let Some(edge) = memory.confirm(&work.policy, &event.by, work.now)? {
                work.batch.edges.push(edge);
                work.put_memory(memory)?;
            }
            Ok(())
        })
    }
}

/// The live memory that is the same as this one, if any.
fn twin_of(memory: &Memory, work: &mut Work<'_>) -> Result<Option<Memory>> {
    let rows = work.read().db.twins(&memory.tenant, fingerprint(memory))?;
    let mut stored = rows.into_iter().map(|row| work.keys.open_memory(row));
    Ok(stored.find(|other| other.is_live(work.now) && other.fingerprint() == memory.fingerprint()))
}
