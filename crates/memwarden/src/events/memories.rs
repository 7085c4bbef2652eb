//! Storing, forgetting and confirming memories.

use std::ops::ControlFlow::{self, Break, Continue};

use memwarden_core::{
    derivation::Node,
    session::{Context, RememberPlan, Step},
};
use memwarden_store::{Head, Need};

use super::screening::Planned;
use crate::{
    Cause, Confirm, Decision, Forget, Memory, MemoryId, Remember, Remembered, Result, Screened,
    SessionId, VectorModel, Verdict, Warden,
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

/// Which memory of a `remember` to store.
#[derive(Clone, Copy)]
enum Part<'a> {
    /// The event's own, with the facts that it restates, once those are kept.
    Own(Option<&'a [MemoryId]>),
    /// The fact with this id.
    Fact(&'a MemoryId),
    /// The latest thing that the user has said in place of the event's text.
    Correction,
}

enum Stored {
    Memory(Remembered),
    /// These facts are to be kept first.
    Restates(Vec<MemoryId>),
    /// There is no such fact, or it has been taken back meanwhile.
    Nothing,
}

impl Warden {
    /// Stores a memory, with no more authority than what it was made from. What it restates of the user's
    /// own statements is kept beside it, and the older memories that it replaces are withdrawn.
    pub fn remember(&self, event: Remember) -> Result<Remembered> {
        let mut kept = None;
        loop {
            let facts = match self.store(&event, Part::Own(kept.as_deref()))? {
                Stored::Memory(answer) => return Ok(answer),
                Stored::Restates(facts) => facts,
                Stored::Nothing => Vec::new(),
            };
            let kept: &mut Vec<_> = kept.insert(Vec::new());
            for fact in &facts {
                if let Stored::Memory(fact) = self.store(&event, Part::Fact(fact))?
                    && !kept.contains(&fact.id)
                {
                    kept.push(fact.id);
                }
            }
        }
    }

    pub(super) fn keep_corrections(&self, session: &SessionId, taken: &Memory) -> Result<()> {
        let mut event = Remember::text(session, taken.text.as_str()).risk(taken.label.risk());
        event.expires = taken.expires;
        self.store(&event, Part::Correction).map(drop)
    }

    fn store(&self, event: &Remember, part: Part<'_>) -> Result<Stored> {
        let (mut screened, mut embedded) = (None, None);
        loop {
            match self.plan_memory(event, part, screened.as_ref(), embedded.as_deref())? {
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
        part: Part<'_>,
        screened: Option<&(Screened, bool)>,
        embedded: Option<&[f32]>,
    ) -> Result<Planned<Stored, Wanted>> {
        let op = Op::Other(if let Part::Own(_) = part { "remember" } else { "keep_fact" });
        self.in_session(op, &event.session, Need::Memories, |session, head, work| {
            let mut plan = match prepare(event, part, session, head, work)? {
                Continue(plan) => plan,
                Break(stored) => return Ok(Planned::answered(Step::unchanged(stored))),
            };
            let is_own = plan.memory.is_own_note();
            let screened =
                screened.filter(|(_, as_own)| *as_own == is_own).map(|(screened, _)| screened);
            if let Some(screened) = screened {
                plan.memory.screen(&work.policy, screened);
                work.note("screen", screened);
            }
            let is_named = event.id.is_some() && matches!(part, Part::Own(_));
            let twin = if is_named { None } else { twin_of(&plan.memory, work)? };
            if twin.is_none() && screened.is_none() && work.policy.screening().is_some() {
                let wanted = Wanted::Screening(plan.memory.text, is_own);
                return Ok(Step::unchanged(Planned::Awaits(wanted)));
            }
            let memory = twin.as_ref().unwrap_or(&plan.memory);
            // The host's vector is of the note. It stands in for a fact's only where we can make none.
            let is_hosts =
                matches!(part, Part::Own(_)) || !self.0.vectors.has_embedder(&work.policy);
            let vector = event.vector.as_deref().filter(|_| is_hosts).or(embedded);
            if let Some(wanted) = self.plan_vector(work, memory, twin.is_some(), vector)? {
                return Ok(Step::unchanged(Planned::Awaits(wanted)));
            }
            let edges = plan.edges(&memory.id);
            let answer = match twin {
                Some(twin) => work.put_twin(twin, plan.memory.restates)?,
                None => work.put_new_memory(plan.memory)?,
            };
            work.must_record = true;
            work.outcome(answer.authority.as_str());
            work.note("memory", &answer.id);
            work.note("risk", &answer.risk);
            Ok(Step { answer: Planned::Answered(Stored::Memory(answer)), entry: None, edges })
        })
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

    /// Withdraws one of the session's user's memories and its copies, unless the verdict holds it.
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
                let memory = memory.map(|memory| work.read().unretracted(memory)).transpose()?;
                let step = session.forget(&event, memory.as_ref())?;
                work.note_verdict(session, &step.answer);
                let is_allowed = step.entry.is_some() && step.answer.decision() == Decision::Allow;
                if let Some(memory) = memory.filter(|_| is_allowed) {
                    let all = work.read().forgotten(session, memory)?;
                    let cause = Cause::Forgotten { session: event.session.clone() };
                    work.withdraw(cause, all, Vec::new())?;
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

/// The memory to store, or the answer if there is none to store now.
fn prepare(
    event: &Remember,
    part: Part<'_>,
    session: Context<'_>,
    head: &Head,
    work: &mut Work<'_>,
) -> Result<ControlFlow<Stored, RememberPlan>> {
    let kept = match part {
        Part::Own(kept) => kept,
        Part::Fact(id) => {
            return prepare_fact(
                session.facts(event).into_iter().find(|one| one.memory.id == *id),
                work,
            );
        }
        Part::Correction => return prepare_fact(session.corrections(event).pop(), work),
    };
    let mut plan = session.remember(event, head.audit_seq, |at| work.read().entry(head, at))?;
    if let Some(stored) = work.read().find_memory(&head.tenant, &plan.memory.id)? {
        stored.check_repeat(&plan.memory)?;
        return Ok(Break(Stored::Memory(stored.remembered())));
    }
    let facts = if kept.is_none() { session.facts(event) } else { Vec::new() };
    if !facts.is_empty() {
        return Ok(Break(Stored::Restates(facts.into_iter().map(|one| one.memory.id).collect())));
    }
    if let Some((reader, at)) = plan.read_at.take() {
        let read = work.read().db.origins(&head.tenant, &Node::Session(reader, at + 1), at)?;
        plan.origins.extend(read.into_iter().filter(|origin| matches!(origin, Node::Session(..))));
    }
    plan.memory.restates = kept.unwrap_or_default().to_vec();
    Ok(Continue(plan))
}

fn prepare_fact(
    plan: Option<RememberPlan>,
    work: &mut Work<'_>,
) -> Result<ControlFlow<Stored, RememberPlan>> {
    let Some(plan) = plan else { return Ok(Break(Stored::Nothing)) };
    if plan.is_spare && work.replaced_by(&plan.memory)?.is_empty() {
        return Ok(Break(Stored::Nothing));
    }
    let mut stored = work.read().find_memory(&plan.memory.tenant, &plan.memory.id)?;
    let (policy, now) = (work.policy.clone(), work.now);
    if let (None, Some(news)) = (&stored, plan.memory.news(&policy)) {
        stored = work.neighbours(&news)?.into_iter().find(|one| news.is_covered_by(one, now));
    }
    Ok(match stored {
        Some(stored) if stored.author != plan.memory.author => Break(Stored::Nothing),
        Some(stored) => Break(Stored::Memory(stored.remembered())),
        None => Continue(plan),
    })
}

impl Work<'_> {
    /// A note that is saved again may restate something that the user has only now said.
    fn put_twin(&mut self, mut twin: Memory, mut restates: Vec<MemoryId>) -> Result<Remembered> {
        let answer = twin.remembered();
        restates.retain(|id| !twin.restates.contains(id));
        if !restates.is_empty() {
            twin.restates.append(&mut restates);
            self.put_memory(twin)?;
        }
        Ok(answer)
    }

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
            let replaced = self.replaced_by(&memory)?;
            memory.replaces = replaced.iter().map(|old| old.id.clone()).collect();
            if !replaced.is_empty() {
                self.note("replaced", &memory.replaces);
                self.withdraw(Cause::Replaced { by: memory.id.clone() }, replaced, Vec::new())?;
            }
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
