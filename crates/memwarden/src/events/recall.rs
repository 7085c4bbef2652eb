//! Recalling memories.

use std::{cell::RefCell, collections::HashSet};

use memwarden_core::{
    memory::{Fetch, Search, Tier},
    session::{Context, RecallPlan, Step},
};
use memwarden_store::{Head, Need};

use super::screening::Planned;
use crate::{
    Label, Memory, MemoryId, Recall, Recollection, Result, Warden,
    ranking::{Embedded, Query},
    state::{Op, Reading, Work},
};

impl Warden {
    /// Fetches memories for a prompt, best first. They become the session's evidence.
    pub fn recall(&self, event: Recall) -> Result<Vec<Recollection>> {
        let mut embedded = None;
        loop {
            let planned = self.in_session(
                Op::Read("recall"),
                &event.session,
                Need::Journal,
                |session, head, work| {
                    self.plan_recall(&event, embedded.as_ref(), session, head, work)
                },
            );
            match planned? {
                Planned::Answered(memories) => return Ok(memories),
                Planned::Awaits(text) => embedded = Some(self.embed_query(text)?),
            }
        }
    }

    /// Only the session knows the default query, and the embedder must not run under its lock.
    pub(crate) fn plan_recall(
        &self,
        event: &Recall,
        embedded: Option<&Embedded>,
        session: Context<'_>,
        head: &Head,
        work: &mut Work<'_>,
    ) -> Result<Step<Planned<Vec<Recollection>, String>>> {
        work.note_id(event.id.as_ref());
        let search = match session.recall(event)? {
            RecallPlan::Search(search) => search,
            RecallPlan::Again(labels) => {
                let ids: Vec<_> = labels.iter().map(|(id, _)| id.clone()).collect();
                let going = self.going(&mut work.read(), &head.tenant)?;
                let stored = work.read().memories(&head.tenant, &ids)?.into_iter();
                let stored = stored.filter(|memory| !going.contains(&memory.id));
                let live = stored.filter_map(|memory| again(memory, &labels, work.now));
                return Ok(Step::unchanged(Planned::Answered(live.collect())));
            }
        };
        let (policy, asked) = (work.policy.clone(), (search.query(), event.vector.as_deref()));
        let query = match event.ids {
            Some(_) => Some(Query::words("")),
            None => self.query(&policy, &mut work.read(), asked, embedded)?,
        };
        let Some(query) = query else {
            return Ok(Step::unchanged(Planned::Awaits(search.query().into())));
        };
        let step = session.recalled(event, self.choose(&search, &query, &mut work.read())?)?;
        work.note("memories", &step.answer.iter().map(|memory| &memory.id).collect::<Vec<_>>());
        if let Some(weakest) = step.answer.iter().map(|memory| memory.authority).min() {
            work.outcome(weakest.as_str());
        }
        Ok(Planned::answered(step))
    }

    /// The results of a search, with their labels. The host's own `ids` take the place of `query`.
    pub(crate) fn choose(
        &self,
        search: &Search<'_>,
        query: &Query<'_>,
        read: &mut Reading<'_>,
    ) -> Result<Vec<(Memory, Label)>> {
        if let (Some(vector), None) = (&search.event().vector, &search.event().ids) {
            self.check_query(read, search.tenant(), vector)?;
        }
        let (going, now) = (self.going(read, search.tenant())?, self.now());
        let expired = RefCell::new(HashSet::new());
        let admits = |memory: &Memory, tier| {
            if memory.is_active() && !memory.is_live(now) {
                expired.borrow_mut().insert(memory.id.clone());
            }
            !going.contains(&memory.id) && search.admits(memory, tier)
        };
        let chosen = self.best(search, query, &admits, read)?;
        self.0.chores.met_expired(search.tenant(), expired.take());
        search.complete(chosen, |wanted| {
            let mut found = match wanted {
                Fetch::Ids(ids) => read.memories(search.tenant(), ids)?,
                Fetch::Strong(count) => {
                    let shelves = search.shelves(Tier::Strong);
                    let admits = |memory: &Memory| admits(memory, Tier::Strong);
                    query.rank(read, (search.tenant(), Some(&shelves)), count, admits)?
                }
            };
            found.retain(|memory| {
                !going.contains(&memory.id)
                    && !search.leaves_out(memory, |memory| self.redirects(memory))
            });
            Ok(found)
        })
    }

    fn redirects(&self, memory: &Memory) -> bool {
        self.screen().redirects(&memory.text, memory.is_own_note())
    }

    fn best(
        &self,
        search: &Search<'_>,
        query: &Query<'_>,
        admits: &dyn Fn(&Memory, Tier) -> bool,
        read: &mut Reading<'_>,
    ) -> Result<Vec<(Memory, Label)>> {
        let redirects = |memory: &Memory| self.redirects(memory);
        let Some(ids) = &search.event().ids else {
            return search.choose_by_trust(redirects, |tier, count| {
                let shelves = search.shelves(tier);
                let admits = |memory: &Memory| admits(memory, tier);
                query.rank(read, (search.tenant(), Some(&shelves)), count, admits)
            });
        };
        let mut seen = HashSet::new();
        let ids: Vec<_> =
            ids.iter().filter(|id| id.check().is_ok() && seen.insert(*id)).cloned().collect();
        search.choose_by_trust(redirects, |tier, count| {
            let mut best = Vec::new();
            for some in ids.chunks(128) {
                if best.len() < count {
                    best.extend(
                        read.memories(search.tenant(), some)?
                            .into_iter()
                            .filter(|memory| admits(memory, tier)),
                    );
                }
            }
            best.truncate(count);
            Ok(best)
        })
    }
}

/// A memory with the label that it had in the first answer, unless it has since gone or been edited.
pub(crate) fn again(
    memory: Memory,
    labels: &[(MemoryId, Label)],
    now: crate::Timestamp,
) -> Option<Recollection> {
    let (_, label) = labels.iter().find(|(id, _)| *id == memory.id)?;
    let label = if memory.confirmed_by.is_empty() {
        label.capped(memory.label.authority())
    } else {
        *label
    };
    memory.is_live(now).then(|| memory.recollection(label))
}
