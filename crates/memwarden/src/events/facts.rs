//! Finding in the store what a new memory replaces, what a message takes back, and the copies of a memory.

use memwarden_core::{
    derivation::Node,
    memory::{News, Shelf},
    session::{Context, Step},
};
use memwarden_store::Need;

use crate::{
    Cause, Memory, MemoryId, Policy, Result, Scope, SessionId, Target, Warden,
    ranking::Query,
    state::{Op, Reading, Work},
};

/// How many of the memories with the most words in common are compared with a new one.
const NEIGHBOURS: usize = 32;

impl Warden {
    /// Withdraws the memories that a session's latest message takes back, and keeps what it says in their place.
    pub(super) fn take_back(&self, id: &SessionId) -> Result<()> {
        let taken =
            self.in_session(Op::Other("take_back"), id, Need::Memories, |session, _, work| {
                let shelves = [true, false].map(|strong| {
                    let author = session.family().user();
                    [Scope::Private, Scope::Shared].map(|scope| Shelf::Own {
                        author: author.clone(),
                        scope,
                        strong,
                    })
                });
                let taken =
                    session.taken_back(work.nearest(shelves.as_flattened(), &session.doubted())?);
                if !taken.is_empty() {
                    work.must_record = true;
                    work.note(
                        "memories",
                        &taken.iter().map(|memory| &memory.id).collect::<Vec<_>>(),
                    );
                    work.withdraw(Cause::Retracted, taken.clone(), Vec::new())?;
                }
                Ok(Step::unchanged(taken))
            })?;
        taken.iter().try_for_each(|memory| self.keep_corrections(id, memory))
    }
}

impl Work<'_> {
    pub(super) fn neighbours(&mut self, news: &News<'_>) -> Result<Vec<Memory>> {
        let (shelves, words) = news.neighbours();
        self.nearest(&shelves, &words)
    }

    fn nearest(&mut self, shelves: &[Shelf], words: &str) -> Result<Vec<Memory>> {
        let (tenant, mut all) = (self.batch.tenant.clone(), Vec::new());
        // Shelf by shelf, so that a flood of weak notes cannot hide a fact.
        for shelf in shelves.chunks(1) {
            let place = (&tenant, Some(shelf));
            all.extend(Query::words(words).rank(&mut self.read(), place, NEIGHBOURS, |_| true)?);
        }
        Ok(all)
    }

    /// The memories that a new one replaces, with the notes that only restate those.
    pub(super) fn replaced_by(&mut self, new: &Memory) -> Result<Vec<Memory>> {
        let (policy, now) = (self.policy.clone(), self.now);
        let Some(news) = new.news(&policy).filter(News::has_claims) else { return Ok(Vec::new()) };
        let mut replaced = self.neighbours(&news)?;
        replaced.retain(|old| news.replaces(old, now));
        let mut notes = Vec::new();
        for old in &replaced {
            let heirs =
                self.read().db.heirs(&new.tenant, &Node::Memory(old.id.clone()), u64::MAX)?;
            let id = |heir| if let Node::Memory(id) = heir { Some(id) } else { None };
            let mut ids: Vec<_> = heirs.into_iter().filter_map(id).collect();
            ids.retain(|id| replaced.iter().all(|other| other.id != *id));
            let heirs = self.read().memories(&new.tenant, &ids)?.into_iter();
            notes.extend(heirs.filter(|note| news.outdates(note, old, now)));
        }
        replaced.append(&mut notes);
        Ok(replaced)
    }
}

impl Reading<'_> {
    /// A memory that a session forgets, then what goes with it.
    pub(super) fn forgotten(
        &mut self,
        session: Context<'_>,
        memory: Memory,
    ) -> Result<Vec<Memory>> {
        let facts = self.memories(&memory.tenant, &memory.restates)?;
        let facts = facts.into_iter().map(|fact| self.unretracted(fact)).collect::<Result<_>>()?;
        let facts = session.forgotten_facts(&memory, facts);
        self.with_copies(memory, facts, |original, heirs| session.forgotten_copies(original, heirs))
    }

    /// A memory as it was before its author took it back. The agent that heard them may still go on to forget it,
    /// which must not fail, and reaches further.
    pub(super) fn unretracted(&mut self, mut memory: Memory) -> Result<Memory> {
        for id in std::mem::take(&mut memory.withdrawn_by) {
            let cause = self.withdrawal(&memory.tenant, id)?.map(|withdrawal| withdrawal.cause);
            memory.withdrawn_by.extend((cause != Some(Cause::Retracted)).then_some(id));
        }
        Ok(memory)
    }

    /// A memory, the facts that it restates, and its author's copies of either, in any state.
    pub(crate) fn own_copies(&mut self, policy: &Policy, memory: Memory) -> Result<Vec<Memory>> {
        let mut facts = self.memories(&memory.tenant, &memory.restates)?;
        facts.retain(|fact| fact.author == memory.author);
        self.with_copies(memory, facts, |original, heirs| original.repeated_in(policy, heirs))
    }

    fn with_copies(
        &mut self,
        memory: Memory,
        facts: Vec<Memory>,
        copies: impl Fn(&Memory, Vec<Memory>) -> Vec<Memory>,
    ) -> Result<Vec<Memory>> {
        let tenant = memory.tenant.clone();
        let mut all: Vec<_> = [memory].into_iter().chain(facts).collect();
        for original in all.clone() {
            let mut reach = self.reach(&tenant, &Target::Memory(original.id.clone()), None)?;
            all.iter().for_each(|taken| _ = reach.memories.remove(&taken.id));
            let ids: Vec<MemoryId> = reach.memories.into_keys().collect();
            all.extend(copies(&original, self.memories(&tenant, &ids)?));
        }
        Ok(all)
    }
}
