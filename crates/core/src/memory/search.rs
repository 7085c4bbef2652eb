//! Which memories a recall may return, and which of those it does.

use super::{Memory, Reader, Shelf};
use crate::{Authority, Label, Policy, Result, TenantId, Timestamp, event::Recall};
use memwarden_policy::within;

/// The memories that one ranking covers.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Tier {
    /// All that the reader may see.
    All,
    /// Those that are `trusted` or higher for the reader.
    Strong,
}

/// One recall, for one reader. The store ranks; this decides.
#[derive(Debug)]
pub struct Search<'a> {
    pub(super) policy: &'a Policy,
    pub(super) reader: &'a Reader,
    event: &'a Recall,
    query: &'a str,
    cap: Authority,
    pub(super) now: Timestamp,
}

impl<'a> Search<'a> {
    /// A search for `query`, whose results count no higher than `cap`.
    pub fn new(
        policy: &'a Policy,
        reader: &'a Reader,
        event: &'a Recall,
        query: &'a str,
        cap: Authority,
        now: Timestamp,
    ) -> Result<Self> {
        let limits = &policy.limits;
        within(
            event.limit,
            limits.recall_memories,
            "recall_memories",
            "the number of memories asked for is",
        )?;
        limits.check_bytes(query.len())?;
        limits.check_scalars(event.ids.as_ref().map_or(0, Vec::len))?;
        limits.check_values(event.metadata.values(), 2)?;
        Ok(Self { policy, reader, event, query, cap, now })
    }

    /// The event.
    pub fn event(&self) -> &'a Recall {
        self.event
    }

    /// The text to rank by.
    pub fn query(&self) -> &'a str {
        self.query
    }

    /// The reader's tenant.
    pub fn tenant(&self) -> &'a TenantId {
        &self.reader.tenant
    }

    /// Where to look.
    pub fn shelves(&self, tier: Tier) -> Vec<Shelf> {
        if self.cap < self.event.min_authority {
            return Vec::new();
        }
        self.reader.shelves(
            self.policy,
            tier == Tier::Strong || self.event.min_authority > Authority::External,
        )
    }

    pub(super) fn label(&self, memory: &Memory, tier: Tier) -> Option<Label> {
        self.label_unfiltered(memory, tier).filter(|_| memory.has_metadata(&self.event.metadata))
    }

    /// Its label, whatever its metadata is.
    pub(super) fn label_unfiltered(&self, memory: &Memory, tier: Tier) -> Option<Label> {
        let label = self
            .reader
            .label(self.policy, memory)
            .filter(|label| tier == Tier::All || label.is_strong())?;
        let label = label.capped(self.cap);
        (memory.is_live(self.now)
            && memory.is_trusted_enough(self.policy, &self.reader.user, self.now)
            && label.authority() >= self.event.min_authority)
            .then_some(label)
    }

    /// Whether the memory may be among the results. Ask before ranking it.
    pub fn admits(&self, memory: &Memory, tier: Tier) -> bool {
        self.label(memory, tier).is_some()
    }

    /// Chooses and labels the results. `rank` gives that many of the best admitted memories of a tier.
    ///
    /// With `strong_places`, half the places are kept for strong memories, so that a flood of weak ones
    /// cannot push the user's own facts out of the prompt.
    pub fn choose(
        &self,
        mut rank: impl FnMut(Tier, usize) -> Result<Vec<Memory>>,
    ) -> Result<Vec<(Memory, Label)>> {
        let limit = self.event.limit;
        let mut chosen = rank(Tier::All, limit)?;
        let is_strong = |memory: &Memory| self.admits(memory, Tier::Strong);
        let owed = limit
            .div_ceil(2)
            .saturating_sub(chosen.iter().filter(|memory| is_strong(memory)).count());
        if self.policy.recall.strong_places && chosen.len() == limit && owed > 0 {
            let mut more = rank(Tier::Strong, limit.div_ceil(2))?;
            more.retain(|memory| chosen.iter().all(|other| other.id != memory.id));
            more.truncate(owed);
            for _ in &more {
                if let Some(worst) = chosen.iter().rposition(|memory| !is_strong(memory)) {
                    chosen.remove(worst);
                }
            }
            chosen.append(&mut more);
        }
        Ok(chosen
            .into_iter()
            .filter_map(|memory| self.label(&memory, Tier::All).map(|label| (memory, label)))
            .collect())
    }
}
