//! Merging and shortening a user's memories, each label apart.

mod summariser;

use std::collections::BTreeMap;

use memwarden_core::{
    derivation::{Edge, Node},
    refuse, setters,
};
use memwarden_store::MemoryFilter;
use serde::Serialize;
pub use summariser::Summariser;

use crate::{Cause, ErrorCode, Memory, MemoryId, Result, TenantId, UserId, Warden, state::new_id};

/// How much a summariser gets at a time. Each result derives from all of it, so this bounds the edges too.
const BATCH: usize = 32;
const BATCH_BYTES: usize = 16 << 10;

/// After this many failures of the summariser in a row, the rest is not tried.
const PATIENCE: usize = 3;

/// Whose memories to consolidate.
#[derive(Debug, Clone)]
pub struct Consolidate {
    user: UserId,
    tenant: TenantId,
    dry_run: bool,
}

impl Consolidate {
    /// This user's own memories.
    pub fn user(user: impl Into<UserId>) -> Self {
        Self { user: user.into(), tenant: TenantId::default(), dry_run: false }
    }

    setters! {
        /// The user's tenant.
        tenant: TenantId;
        /// Asks the summariser, and stores nothing.
        dry_run: bool;
    }
}

/// What a consolidation did. Any memory that is not among the originals of a merge is as it was.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Consolidated {
    /// What was replaced, and by what.
    pub merges: Vec<Merge>,
    /// What could not be.
    pub failures: Vec<MergeFailure>,
}

/// Some memories, and those that took their place.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Merge {
    /// The memories that were withdrawn.
    pub originals: Vec<MemoryId>,
    /// The new ones. Each derives from all the originals.
    pub memories: Vec<Memory>,
    /// The withdrawal by which to restore the originals; `None` in a dry run.
    pub withdrawal: Option<u64>,
}

/// Memories that were left as they were.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct MergeFailure {
    /// Their ids.
    pub originals: Vec<MemoryId>,
    /// What went wrong.
    pub reason: String,
}

fn ids(memories: &[Memory]) -> Vec<MemoryId> {
    memories.iter().map(|memory| memory.id.clone()).collect()
}

impl Warden {
    /// Has `summariser` merge and shorten a user's memories. It sees one authority, risk label, scope,
    /// metadata and expiry at a time, and what it returns gets the same. Confirmed memories, worked
    /// examples and those that the screen flagged are left alone.
    ///
    /// A summariser that fails, hangs or returns nothing loses no memory: see [`Consolidated::failures`].
    pub fn consolidate(&self, what: &Consolidate, summariser: &Summariser) -> Result<Consolidated> {
        what.tenant.check().and(what.user.check())?;
        let (mut done, mut failed_in_a_row) = (Consolidated::default(), 0);
        let mut batches = self.batches(what)?.into_iter();
        while let Some(batch) = batches.next() {
            let Some(originals) = self.still_mergeable(&what.tenant, &batch)? else { continue };
            let texts = originals.iter().map(|memory| memory.text.clone()).collect();
            let summary = summariser.summarise(texts);
            failed_in_a_row = if summary.is_ok() { 0 } else { failed_in_a_row + 1 };
            match summary.and_then(|texts| self.merge(what, originals, texts)) {
                Ok(merge) => done.merges.extend(merge),
                Err(error) if error.is_fault() && error.code() != ErrorCode::Model => {
                    return Err(error);
                }
                Err(error) => {
                    done.failures.push(MergeFailure { originals: batch, reason: error.to_string() })
                }
            }
            if failed_in_a_row == PATIENCE && batches.len() > 0 {
                let reason =
                    format!("not tried, as the summariser had failed {PATIENCE} times in a row");
                done.failures.push(MergeFailure { originals: batches.flatten().collect(), reason });
                break;
            }
        }
        Ok(done)
    }

    /// The user's memories by kind, strongest first, and within a kind in the order of storing.
    fn batches(&self, what: &Consolidate) -> Result<Vec<Vec<MemoryId>>> {
        let (policy, now) = (self.policy(), self.now());
        let filter = MemoryFilter {
            tenant: Some(what.tenant.clone()),
            author: Some(what.user.clone()),
            active: Some(true),
            ..MemoryFilter::default()
        };
        let mut kinds = BTreeMap::<_, Vec<(Vec<MemoryId>, usize)>>::new();
        self.reading(|read| {
            read.each_memory(filter, |row| {
                let memory = self.0.keys.open_memory(row);
                let Some(kind) = memory.merge_kind(&policy, now) else { return Ok(true) };
                let (batches, size) = (kinds.entry(kind).or_default(), memory.text.len());
                match batches.last_mut() {
                    Some((ids, bytes)) if ids.len() < BATCH && *bytes + size <= BATCH_BYTES => {
                        ids.push(memory.id);
                        *bytes += size;
                    }
                    _ => batches.push((vec![memory.id], size)),
                }
                Ok(true)
            })
        })?;
        let batches: Vec<_> = kinds.into_values().flatten().map(|(ids, _)| ids).collect();
        if !self.0.vectors.has_embedder(&policy) {
            for batch in &batches {
                let vectors = self.reading(|read| read.db.vectors(&what.tenant, batch))?;
                if vectors.iter().any(Option::is_some) {
                    refuse!(
                        Model,
                        "these memories have vectors, and their summaries would have none to be \
                         recalled by; give an embedder"
                    );
                }
            }
        }
        Ok(batches)
    }

    /// Those of a batch that are still of its kind, if any. Earlier batches may have taken minutes.
    fn still_mergeable(
        &self,
        tenant: &TenantId,
        batch: &[MemoryId],
    ) -> Result<Option<Vec<Memory>>> {
        let (policy, now) = (self.policy(), self.now());
        let mut memories = self.reading(|read| read.memories(tenant, batch))?;
        let kind = memories.iter().find_map(|memory| memory.merge_kind(&policy, now));
        memories.retain(|memory| memory.merge_kind(&policy, now) == kind);
        Ok(kind.map(|_| memories))
    }

    /// Stores the texts and withdraws the originals in one transaction, if that gains anything.
    fn merge(
        &self,
        Consolidate { tenant, user, dry_run }: &Consolidate,
        originals: Vec<Memory>,
        texts: Vec<String>,
    ) -> Result<Option<Merge>> {
        let before: usize = originals.iter().map(|memory| memory.text.trim().len()).sum();
        if texts.len() == originals.len() && texts.iter().map(String::len).sum::<usize>() >= before
        {
            return Ok(None);
        }
        let (policy, is_own) = (self.policy(), originals.iter().all(Memory::is_own_note));
        let merged = |text: String| {
            let screened = self.screen().memory_of(&text, is_own);
            Memory::merged(&policy, &originals, (new_id()?, text), &screened)
        };
        let memories = texts.into_iter().map(merged).collect::<Result<Vec<_>>>()?;
        let merge = Merge { originals: ids(&originals), memories, withdrawal: None };
        if *dry_run {
            return Ok(Some(merge));
        }
        let texts: Vec<_> = merge.memories.iter().map(|memory| memory.text.as_str()).collect();
        let vectors = if self.0.vectors.has_embedder(&policy) {
            self.embed_for_store(&texts)?
        } else {
            Vec::new()
        };
        let withdrawal = self.in_tenant("consolidate", tenant, |work| {
            work.audit.user = user.to_string();
            // Otherwise a revocation that came meanwhile would miss the summary.
            if work.read().memories(tenant, &merge.originals)? != originals {
                refuse!(NotFound, "one of the memories changed while they were being summarised");
            }
            for memory in &merge.memories {
                let heir = Node::Memory(memory.id.clone());
                let edge =
                    |id: &MemoryId| Edge { origin: Node::Memory(id.clone()), heir: heir.clone() };
                work.batch.edges.extend(merge.originals.iter().map(edge));
                work.put_memory(memory.clone())?;
                work.outcome(memory.label.authority().as_str());
            }
            work.batch
                .vectors
                .extend(ids(&merge.memories).into_iter().zip(vectors.into_iter().map(Some)));
            work.note("originals", &merge.originals);
            work.note("memories", &ids(&merge.memories));
            work.withdraw(Cause::Consolidated, originals, Vec::new())
        })?;
        Ok(Some(Merge { withdrawal: Some(withdrawal), ..merge }))
    }
}
