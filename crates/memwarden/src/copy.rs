//! Copying a whole store into another. Rows move as they are, so every seal and chain still holds.

use std::path::Path;

use memwarden_core::refuse;
use memwarden_store::{Batch, Lock, SqliteOptions};
use serde::Serialize;

use crate::{
    Result, Warden,
    place::Place,
    state::{Walk, kind, whole_store},
};

/// How much has been copied.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Copied {
    /// Sessions, children included.
    pub sessions: usize,
    /// Their events.
    pub events: usize,
    /// Memories, each with its vector.
    pub memories: usize,
    /// Edges of derivation.
    pub edges: usize,
    /// Approvals, questions, withdrawals, tokens and the like.
    pub others: usize,
    /// Audit records.
    pub audit_records: usize,
}

impl Warden {
    /// Copies everything, as of one instant, into an empty store: a file or a `postgres://` URL.
    ///
    /// The copy has the same keys. If they are in this store's default place, they are also put in the
    /// copy's, where it has one. Until the copy is complete, it cannot be opened.
    pub fn copy_to(
        &self,
        db: impl AsRef<Path>,
        mut progress: impl FnMut(&Copied),
    ) -> Result<Copied> {
        let (place, keys) = (
            Place::open(db.as_ref(), SqliteOptions { create: true, sync_all: false })?,
            &self.0.keys,
        );
        let unfinished = kind::key(&whole_store(), kind::UNFINISHED, "");
        let mut start = place.store.begin(Lock::Tenant(&unfinished.tenant))?;
        if !start.kinds()?.is_empty() {
            refuse!(
                Store,
                "the store to copy into has been used; give a new file or an empty database"
            );
        }
        if let Some(path) = place.key_file.as_deref().filter(|_| !keys.is_given) {
            keys.save(path)?;
        }
        let records = vec![keys.seal_record(unfinished.clone(), "", "", &())?];
        start.commit(&Batch { records, sync: true, ..Batch::default() })?;

        let mut copied = Copied::default();
        let mut write = |batch: Batch| {
            place.store.begin(Lock::Tenant(&whole_store()))?.commit(&batch)?;
            copied.sessions += batch.sessions.len();
            copied.events += batch.journal.len();
            copied.memories += batch.memories.len();
            copied.edges += batch.edges.len();
            copied.others += batch.records.len();
            copied.audit_records += batch.audit.len();
            progress(&copied);
            Ok(())
        };
        let mut from = self.0.store.snapshot()?;
        let mut walk = Walk { from: &mut *from, to: &mut write };
        walk.families()?;
        walk.sessions()?;
        walk.memories(true)?;
        walk.edges()?;
        walk.records()?;
        let last = walk.audit()?;
        let mut end = Batch { deleted: vec![unfinished], sync: true, ..Batch::default() };
        if !self.0.store.numbers_densely() {
            end.records.push(keys.seal_record(
                kind::key(&whole_store(), kind::GAPS, ""),
                "",
                "",
                &last,
            )?);
        }
        write(end)?;
        Ok(copied)
    }
}
