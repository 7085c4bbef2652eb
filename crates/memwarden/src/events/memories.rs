//! Storing, forgetting and confirming memories.

use memwarden_core::session::Step;
use memwarden_store::Need;

use super::screening::Planned;
use crate::{
    Cause, Confirm, Decision, Forget, Memory, Remember, Remembered, Result, Screened, VectorModel,
    Verdict, Warden,
    state::{Op, Work, fingerprint},
    vectors::{never_recalled, unit},
};

/// What must be done, with no lock held, before a memory can be stored.
enum Wanted {
    /// The `bool` is whether the text is screened as the user's own note. A read in between can end that.
    Screening(String, bool),
    Vector(String),
    /// The store has no vectors yet, and this is the model of its first.
    Model(VectorModel),
}

impl Warden {
    /// Stores a memory, with no more authority than what it was made from.
    pub fn remember(&self, event: Remember) -> Result<Remembered> {
        let (mut screened, mut embedded) = (None, None);
        loop {
            match self.plan_memory(&event, screened.as_ref(), embedded.as_deref())? {
                Planned::Answered(answer) => return Ok(answer),
                Planned::Awaits(Wanted::Screening(text, is_own)) => {
                    screened = Some((self.screen().memory_of(&text, is_own), is_own))
                }
                Planned::Awaits(Wanted::Vector(text)) => {
                    embedded = self.embed_for_store(&[&text])?.pop()
                }
                Planned::Awaits(Wanted::Model(model)) => self.settle_model(&model)?,
            }
        }
    }

    fn plan_memory(
        &self,
        event: &Remember,
        screened: Option<&(Screened, bool)>,
        embedded: Option<&[f32]>,
    ) -> Result<Planned<Remembered, Wanted>> {
        self.in_session(
            Op::Other("remember"),
            &event.session,
            Need::Memories,
            |session, head, work| {
                let mut plan =
                    session.remember(event, head.audit_seq, |at| work.read().entry(head, at))?;
                if let Some(stored) = work.read().find_memory(&head.tenant, &plan.memory.id)? {
                    stored.check_repeat(&plan.memory)?;
                    return Ok(Planned::answered(Step::unchanged(stored.remembered())));
                }
                let is_own = plan.memory.is_own_note();
                let screened =
                    screened.filter(|(_, as_own)| *as_own == is_own).map(|(screened, _)| screened);
                if let Some(screened) = screened {
                    plan.memory.screen(&work.policy, screened);
                    work.note("screen", screened);
                }
                let twin = if event.id.is_none() { twin_of(&plan.memory, work)? } else { None };
                if twin.is_none() && screened.is_none() && work.policy.screening().is_some() {
                    return Ok(Step::unchanged(Planned::Awaits(Wanted::Screening(
                        plan.memory.text,
                        is_own,
                    ))));
                }
                let memory = twin.as_ref().unwrap_or(&plan.memory);
                let vector = event.vector.as_deref().or(embedded);
                if let Some(wanted) = self.plan_vector(work, memory, twin.is_some(), vector)? {
                    return Ok(Step::unchanged(Planned::Awaits(wanted)));
                }
                let edges = vec![plan.edge(&memory.id)];
                let answer = match twin {
                    Some(twin) => twin.remembered(),
                    None => work.put_new_memory(plan.memory)?,
                };
                work.must_record = true;
                work.outcome(answer.authority.as_str());
                work.note("memory", &answer.id);
                work.note("risk", &answer.risk);
                Ok(Step { answer: Planned::Answered(answer), entry: None, edges })
            },
        )
    }

    /// Adds a memory's vector to the work, unless something must be done first.
    fn plan_vector(
        &self,
        work: &mut Work<'_>,
        memory: &Memory,
        is_stored: bool,
        vector: Option<&[f32]>,
    ) -> Result<Option<Wanted>> {
        let (vectors, policy) = (&self.0.vectors, work.policy.clone());
        let can_embed = vectors.has_embedder(&policy);
        let vector = vector.map(unit).transpose()?;
        if let Some(vector) = &vector {
            let model = vectors.model_of(&policy, vector)?;
            if !vectors.admits(&mut work.read(), &model)? {
                return Ok(Some(Wanted::Model(model)));
            }
        } else if !can_embed && !policy.recall().needs_vectors() {
            return Ok(None);
        }
        let id = std::slice::from_ref(&memory.id);
        if is_stored && work.read().db.vectors(&memory.tenant, id)?.pop().flatten().is_some() {
            return Ok(None);
        }
        match vector {
            Some(vector) => work.batch.vectors.push((memory.id.clone(), Some(vector))),
            None if memory.text.trim().is_empty() => {}
            None if can_embed => return Ok(Some(Wanted::Vector(memory.text.clone()))),
            None => return Err(never_recalled()),
        }
        Ok(None)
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

impl Work<'_> {
    /// Stores a memory, in quarantine if the screen said so.
    fn put_new_memory(&mut self, mut memory: Memory) -> Result<Remembered> {
        let held = memory.trust.as_mut().filter(|trust| trust.quarantined);
        let is_held = held.is_some();
        if let Some(trust) = held {
            trust.withdrawal = Some(self.audit_id()?);
        }
        let answer = memory.remembered();
        if is_held {
            self.withdraw(Cause::Quarantined, vec![memory], Vec::new())?;
        } else {
            self.put_memory(memory)?;
        }
        self.note("commitment", &self.batch.memories.last().map(|row| hex::encode(row.seal)));
        Ok(answer)
    }
}

/// The live memory that is the same as this one, if any.
fn twin_of(memory: &Memory, work: &mut Work<'_>) -> Result<Option<Memory>> {
    let rows = work.read().db.twins(&memory.tenant, fingerprint(memory))?;
    let mut stored = rows.into_iter().map(|row| work.keys.open_memory(row));
    Ok(stored.find(|other| other.is_live(work.now) && other.fingerprint() == memory.fingerprint()))
}
