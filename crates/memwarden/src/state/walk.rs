//! Every row of a store, in batches that could be written to another.

use std::collections::BTreeMap;

use memwarden_store::{AuditFilter, Batch, MemoryFilter, Read, RecordFilter};

use crate::{Result, TenantId};

/// How many small rows are read at a time.
const SMALL: usize = 5000;

/// How many rows that may be large.
const LARGE: usize = 256;

/// About how many bytes of journals are in a batch.
const BYTES: usize = 4 << 20;

pub(crate) struct Walk<'w> {
    pub from: &'w mut dyn Read,
    pub to: &'w mut dyn FnMut(Batch) -> Result<()>,
}

impl Walk<'_> {
    fn write(&mut self, batch: Batch) -> Result<()> {
        (self.to)(batch)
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

    pub fn families(&mut self) -> Result<()> {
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

    pub fn sessions(&mut self) -> Result<()> {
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
    pub fn memories(&mut self, with_vectors: bool) -> Result<()> {
        let mut filter = MemoryFilter::default();
        filter.span.limit = LARGE;
        loop {
            let memories = self.from.memories(&filter)?;
            let Some(last) = memories.last() else { return Ok(()) };
            filter.span.after = Some(last.number);
            let (mut ids, mut vectors) = (BTreeMap::<_, Vec<_>>::new(), Vec::new());
            for row in memories.iter().filter(|_| with_vectors) {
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

    pub fn edges(&mut self) -> Result<()> {
        let mut after = None;
        loop {
            let edges = self.from.edges(after.as_ref(), SMALL)?;
            let Some(last) = edges.last() else { return Ok(()) };
            after = Some(last.clone());
            self.write_by_tenant(edges, |batch| &mut batch.edges)?;
        }
    }

    pub fn records(&mut self) -> Result<()> {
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
    pub fn audit(&mut self) -> Result<u64> {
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
