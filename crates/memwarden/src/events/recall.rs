//! Recalling memories.

use std::collections::HashSet;

use memwarden_core::{
    memory::{Search, Tier},
    session::{RecallPlan, Step},
};
use memwarden_store::{Method, Need, Ranking};

use crate::{
    Label, Memory, MemoryId, Recall, Recollection, Result, Warden,
    state::{Op, Reading},
};

impl Warden {
    /// Fetches memories for a prompt, best first. They become the session's evidence.
    pub fn recall(&self, event: Recall) -> Result<Vec<Recollection>> {
        self.in_session(Op::Read("recall"), &event.session, Need::Journal, |session, head, work| {
            work.note_id(event.id.as_ref());
            let search = match session.recall(&event)? {
                RecallPlan::Search(search) => search,
                RecallPlan::Again(labels) => {
                    let ids: Vec<_> = labels.iter().map(|(id, _)| id.clone()).collect();
                    let stored = work.read().memories(&head.tenant, &ids)?;
                    return Ok(Step::unchanged(
                        stored
                            .into_iter()
                            .filter_map(|memory| again(memory, &labels, work.now))
                            .collect(),
                    ));
                }
            };
            let step = session.recalled(&event, self.choose(&search, &mut work.read())?)?;
            work.note("memories", &step.answer.iter().map(|memory| &memory.id).collect::<Vec<_>>());
            if let Some(weakest) = step.answer.iter().map(|memory| memory.authority).min() {
                work.outcome(weakest.as_str());
            }
            Ok(step)
        })
    }

    /// The results of a search, with their labels.
    pub(crate) fn choose(
        &self,
        search: &Search<'_>,
        read: &mut Reading<'_>,
    ) -> Result<Vec<(Memory, Label)>> {
        let redirects =
            |memory: &Memory| self.screen().redirects(&memory.text, memory.is_own_note());
        let Some(ids) = &search.event().ids else {
            return search
                .choose_by_trust(true, redirects, |tier, count| rank(search, read, tier, count));
        };
        let mut seen = HashSet::new();
        let ids: Vec<_> =
            ids.iter().filter(|id| id.check().is_ok() && seen.insert(*id)).cloned().collect();
        search.choose_by_trust(true, redirects, |tier, count| {
            let mut best = Vec::new();
            for some in ids.chunks(128) {
                if best.len() < count {
                    best.extend(
                        read.memories(search.tenant(), some)?
                            .into_iter()
                            .filter(|memory| search.admits(memory, tier)),
                    );
                }
            }
            best.truncate(count);
            Ok(best)
        })
    }
}

fn rank(
    search: &Search<'_>,
    read: &mut Reading<'_>,
    tier: Tier,
    count: usize,
) -> Result<Vec<Memory>> {
    let (keys, shelves) = (read.keys, search.shelves(tier));
    let ranking = Ranking {
        tenant: search.tenant(),
        shelves: Some(&shelves),
        method: Method::Words(search.query()),
        count,
    };
    let rows =
        read.db.rank(&ranking, &|row| search.admits(&keys.open_memory(row.clone()), tier))?;
    Ok(rows.into_iter().map(|hit| keys.open_memory(hit.row)).collect())
}

/// A memory with the label that it had in the first answer, unless it has since gone or been edited.
fn again(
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
