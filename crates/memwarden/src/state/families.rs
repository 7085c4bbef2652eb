//! A bounded cache of families. The store is the truth: each use checks the head and fetches what is new.

use std::{sync::Arc, time::Duration};

use hashlink::LinkedHashMap;
use memwarden_core::{
    quoted, refuse,
    session::{Entry, Family},
};
use memwarden_store::Head;
use parking_lot::Mutex;

use super::{Reading, reading::damaged};
use crate::{Authority, MemoryId, Policy, Result, SessionId, host::ledger::Ledger};

/// How many bytes the cached families may take between them. Ten thousand short sessions fit.
const BUDGET: usize = 192 << 20;

/// About what an empty family takes.
const OVERHEAD: usize = 5000;

/// A family with more entries is dear to load. Of those that are loaded into a full cache, one in
/// `ADMITTED` counts as recently used.
const LONG: u64 = 32;
const ADMITTED: usize = 8;

/// How many child sessions' roots are kept in mind.
const CHILDREN: usize = 10_000;

#[derive(Default)]
pub(crate) struct Families(Mutex<Cache>);

#[derive(Default)]
struct Cache {
    /// By root, the least recently used first, each with its weight and how many entries it has.
    slots: LinkedHashMap<SessionId, (Arc<Mutex<Slot>>, usize, u64)>,
    /// The roots of the child sessions that were last used.
    roots: LinkedHashMap<SessionId, SessionId>,
    weight: usize,
    /// How many families have been loaded into a full cache.
    misses: usize,
}

/// A family as of some entry of its journal. Lock it only after the store, never before.
#[derive(Default)]
pub(crate) struct Slot {
    generation: u64,
    family: Option<Family>,
    /// What the host layer knows of its threads.
    pub ledger: Ledger,
    /// Whether it has entries that the store may lack, because their transaction has not been committed.
    pub(super) is_ahead: bool,
}

impl Families {
    pub(super) fn slot(&self, root: &SessionId) -> Arc<Mutex<Slot>> {
        let mut cache = self.0.lock();
        if let Some((slot, ..)) = cache.slots.to_back(root) {
            return slot.clone();
        }
        let slot = Arc::<Mutex<Slot>>::default();
        cache.slots.insert(root.clone(), (slot.clone(), 0, 0));
        slot
    }

    /// How many entries of this session's family are cached. It is only a hint.
    pub(super) fn known(&self, session: &SessionId) -> u64 {
        let cache = self.0.lock();
        cache
            .slots
            .get(cache.roots.get(session).unwrap_or(session))
            .map_or(0, |(.., entries)| *entries)
    }

    pub(super) fn note_root(&self, session: &SessionId, root: &SessionId) {
        if session != root {
            let roots = &mut self.0.lock().roots;
            if roots.to_back(session).is_none() {
                roots.insert(session.clone(), root.clone());
            }
            if roots.len() > CHILDREN {
                roots.pop_front();
            }
        }
    }

    /// Notes what a slot now holds, and makes room for it.
    pub(super) fn weigh(&self, root: &SessionId, slot: &Slot) {
        let Some(weight) =
            slot.family.as_ref().map(|family| family.weight() + slot.ledger.weight() + OVERHEAD)
        else {
            return self.evict(root);
        };
        let cache = &mut *self.0.lock();
        let Some((_, noted, entries)) = cache.slots.get_mut(root) else { return };
        let was_loaded =
            *noted == 0 && slot.family.as_ref().is_some_and(|own| own.entries() > LONG);
        *entries = slot.family.as_ref().filter(|_| !slot.is_ahead).map_or(0, Family::entries);
        cache.weight = cache.weight - std::mem::replace(noted, weight) + weight;
        let is_miss = was_loaded && cache.weight > BUDGET;
        while cache.weight > BUDGET && cache.slots.len() > 1 {
            cache.weight -= cache.slots.pop_front().map_or(0, |(_, (_, weight, _))| weight);
        }
        // When long sessions take turns and do not all fit, each would push out the next to be needed. So
        // most of them are the first to go, and those that fit stay.
        cache.misses += usize::from(is_miss);
        if is_miss && !cache.misses.is_multiple_of(ADMITTED) {
            cache.slots.to_front(root);
        }
    }

    #[cfg(test)]
    pub(super) fn weight(&self) -> usize {
        self.0.lock().weight
    }

    pub fn evict(&self, root: &SessionId) {
        let cache = &mut *self.0.lock();
        cache.weight -= cache.slots.remove(root).map_or(0, |(_, weight, _)| weight);
    }

    /// Looks at a family that the caller has not locked in the store, as of `head` or later.
    pub fn peek<T>(
        &self,
        read: &mut Reading<'_>,
        policy: &Arc<Policy>,
        head: &Head,
        look: impl FnOnce(&Family, &mut Reading<'_>) -> Result<T>,
    ) -> Result<T> {
        let slot = self.slot(&head.root);
        // Whoever has the slot may be waiting for one that the caller has.
        let Some(mut slot) = slot.try_lock_for(Duration::from_millis(20)) else {
            return look(Slot::default().load(read, policy, head)?, read);
        };
        let seen = slot.load(read, policy, head).and_then(|family| look(family, read));
        self.weigh(&head.root, &slot);
        seen
    }
}

impl Slot {
    /// The family, brought up to its head.
    pub(super) fn load(
        &mut self,
        read: &mut Reading<'_>,
        policy: &Arc<Policy>,
        head: &Head,
    ) -> Result<&Family> {
        let is_current = |family: &Family| {
            self.generation == head.generation && Arc::ptr_eq(family.policy(), policy)
        };
        if !self.family.as_ref().is_some_and(is_current) || head.retired || self.is_ahead {
            *self = Self { generation: head.generation, ..Self::default() };
        }
        if head.retired {
            refuse!(
                Closed,
                "the session {} has been closed and its record deleted; open a new one",
                quoted(&head.root)
            );
        }
        read.each_entry(
            head,
            self.family.as_ref().map_or(0, Family::entries),
            |read, _, mut entry| {
                fill_in(read, head, &mut entry)?;
                self.apply(policy, entry)
            },
        )?;
        self.family.as_ref().ok_or_else(|| damaged(&head.root))
    }

    pub fn family(&self) -> Option<&Family> {
        self.family.as_ref()
    }

    /// Applies the next entry.
    pub(super) fn apply(&mut self, policy: &Arc<Policy>, entry: Entry) -> Result<()> {
        self.ledger.apply(self.family.as_ref().map_or(0, Family::entries), &entry);
        match &mut self.family {
            Some(family) => family.apply(entry).inspect_err(|_| self.family = None),
            None => Family::start(policy.clone(), entry).map(|family| self.family = Some(family)),
        }
    }
}

/// Gives recalled memories their text, if it is still what was sealed.
pub(crate) fn fill_in(read: &mut Reading<'_>, head: &Head, entry: &mut Entry) -> Result<()> {
    let ids: Vec<MemoryId> = entry.strong_memories().map(|memory| memory.id.clone()).collect();
    if ids.is_empty() {
        return Ok(());
    }
    // A memory that has been edited comes back as `external`.
    let mut memories = read.memories(&head.tenant, &ids)?;
    memories.retain(|memory| {
        memory.label.authority() > Authority::External || !memory.confirmed_by.is_empty()
    });
    for recalled in entry.strong_memories() {
        recalled.text = memories
            .iter()
            .find(|memory| memory.id == recalled.id)
            .map(|memory| memory.text.clone());
    }
    Ok(())
}
