//! Copying a whole store into another. Rows move as they are, so every seal and chain still holds.

use std::{collections::BTreeMap, path::Path};

use memwarden_core::refuse;
use memwarden_store::{
    AuditFilter, Batch, Lock, MemoryFilter, Read, RecordFilter, SqliteOptions, Store,
};
use serde::Serialize;

use crate::{
    Result, TenantId, Warden,
    place::Place,
    state::{kind, whole_store},
};

/// How many small rows are copied at a time.
const SMALL: usize = 5000;

/// How many rows that may be large.
const LARGE: usize = 256;

/// About how many bytes of journals are written at a time.
const BYTES: usize = 4 << 20;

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

struct Copier<'c> {
    from: &'c mut dyn Read,
    to: &'c dyn Store,
    copied: Copied,
    progress: &'c mut dyn FnMut(&Copied),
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

        let from = &mut *self.0.store.snapshot()?;
        let mut copier =
            Copier { from, to: &*place.store, copied: Copied::default(), progress: &mut progress };
        copier.families()?;
        copier.sessions()?;
        copier.memories()?;
        copier.edges()?;
        copier.records()?;
        let last = copier.audit()?;
        let mut end = Batch { deleted: vec![unfinished], sync: true, ..Batch::default() };
        if !self.0.store.numbers_densely() {
            end.records.push(keys.seal_record(
                kind::key(&whole_store(), kind::GAPS, ""),
                "",
                "",
                &last,
            )?);
        }
        copier.write(end)?;
        Ok(copier.copied)
    }
}

impl Copier<'_> {
    fn write(&mut self, batch: Batch) -> Result<()> {
        self.to.begin(Lock::Tenant(&whole_store()))?.commit(&batch)?;
        let copied = &mut self.copied;
        copied.sessions += batch.sessions.len();
        copied.events += batch.journal.len();
        copied.memories += batch.memories.len();
        copied.edges += batch.edges.len();
        copied.others += batch.records.len();
        copied.audit_records += batch.audit.len();
        (self.progress)(copied);
        Ok(())
    }

    /// Writes rows of which a batch can have only one tenant's.
    fn write_by_tenant<R>(
        &mut self,
        rows: impl IntoIterator<Item = (TenantId, R)>,
        part: impl Fn(&mut Batch) -> &mut Vec<R>,
    ) -> Result<()> {
        let mut batches = BTreeMap::<TenantId, Batch>::new();
        for (tenant, row) in rows {
            part(batches.entry(tenant).or_default()).push(row);
        }
        batches.into_iter().try_for_each(|(tenant, batch)| self.write(Batch { tenant, ..batch }))
    }

    fn families(&mut self) -> Result<()> {
        let mut after = None;
        loop {
            let heads = self.from.heads(None, after.as_ref(), LARGE)?;
            let Some(last) = heads.last() else { return Ok(()) };
            after = Some(last.root.clone());
            let (mut batch, mut bytes) = (Batch::default(), 0);
            for head in heads {
                let mut next = Some(0);
                while let Some(at) = next {
                    let rows = self.from.journal(&head, at, LARGE)?;
                    next = rows.last().filter(|_| rows.len() == LARGE).map(|row| row.seq + 1);
                    bytes += rows.iter().map(|row| row.body.len()).sum::<usize>();
                    batch.journal.extend(rows);
                    if bytes > BYTES {
                        self.write(std::mem::take(&mut batch))?;
                        bytes = 0;
                    }
                }
                batch.heads.push(head);
            }
            self.write(batch)?;
        }
    }

    fn sessions(&mut self) -> Result<()> {
        let mut after = None;
        loop {
            let rows = self.from.sessions(after.as_ref(), 10 * SMALL)?;
            let Some((_, last, _)) = rows.last() else { return Ok(()) };
            after = Some(last.clone());
            let rows = rows.into_iter().map(|(tenant, session, root)| (tenant, (session, root)));
            self.write_by_tenant(rows, |batch| &mut batch.sessions)?;
        }
    }

    /// In the order in which they were stored, since that breaks ties in a recall.
    fn memories(&mut self) -> Result<()> {
        let mut filter = MemoryFilter::default();
        filter.span.limit = LARGE;
        loop {
            let memories = self.from.memories(&filter)?;
            let Some(last) = memories.last() else { return Ok(()) };
            filter.span.after = Some(last.number);
            let (mut ids, mut vectors) = (BTreeMap::<_, Vec<_>>::new(), Vec::new());
            for row in &memories {
                ids.entry(row.tenant.clone()).or_default().push(row.id.clone());
            }
            for (tenant, ids) in ids {
                let found = self.from.vectors(&tenant, &ids)?;
                let found = ids.into_iter().zip(found).filter(|(_, vector)| vector.is_some());
                vectors.extend(found.map(|row| (tenant.clone(), row)));
            }
            self.write(Batch { memories, ..Batch::default() })?;
            self.write_by_tenant(vectors, |batch| &mut batch.vectors)?;
        }
    }

    fn edges(&mut self) -> Result<()> {
        let mut after = None;
        loop {
            let edges = self.from.edges(after.as_ref(), SMALL)?;
            let Some(last) = edges.last() else { return Ok(()) };
            after = Some(last.clone());
            self.write_by_tenant(edges, |batch| &mut batch.edges)?;
        }
    }

    fn records(&mut self) -> Result<()> {
        for kind in self.from.kinds()? {
            let mut last: Option<memwarden_store::RecordKey> = None;
            loop {
                let after = last.as_ref().map(|key| (key.tenant.as_str(), key.name.as_str()));
                let filter = RecordFilter {
                    kind: &kind,
                    after,
                    limit: Some(LARGE),
                    ..RecordFilter::default()
                };
                let records = self.from.records(&filter)?;
                let Some(row) = records.last() else { break };
                last = Some(row.key.clone());
                self.write(Batch { records, ..Batch::default() })?;
            }
        }
        Ok(())
    }

    /// Gives the id of the last record.
    fn audit(&mut self) -> Result<u64> {
        let mut filter = AuditFilter::default();
        filter.span.limit = SMALL;
        loop {
            let audit = self.from.audit(&filter)?;
            let Some(last) = audit.last() else { return Ok(filter.span.after.unwrap_or(0)) };
            filter.span.after = Some(last.id);
            self.write(Batch { audit, ..Batch::default() })?;
        }
    }
}
