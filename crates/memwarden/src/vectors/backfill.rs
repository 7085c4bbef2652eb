//! Giving vectors to memories that were stored without.

use memwarden_store::{MemoryFilter, Span};

use crate::{MemoryId, Result, TenantId, Warden};

const PAGE: usize = 256;

impl Warden {
    /// Has the embedder make a vector for each of a tenant's memories that lacks one, and gives how many
    /// did. If it fails, those that it has made stay, and another run goes on from there.
    pub fn embed_missing(&self, tenant: impl Into<TenantId>) -> Result<usize> {
        let tenant = tenant.into();
        tenant.check()?;
        self.0.vectors.embedder(&self.policy())?;
        let span = Span { limit: PAGE, ..Span::default() };
        let mut filter = MemoryFilter { tenant: Some(tenant.clone()), span, ..Default::default() };
        let mut count = 0;
        loop {
            let (rows, stored) = self.reading(|read| {
                let rows = read.db.memories(&filter)?;
                let ids: Vec<_> = rows.iter().map(|row| row.id.clone()).collect();
                Ok((rows, read.db.vectors(&tenant, &ids)?))
            })?;
            let Some(last) = rows.last() else { return Ok(count) };
            filter.span.after = Some(last.number);
            let (ids, texts): (Vec<_>, Vec<_>) = (rows.iter().zip(stored))
                .filter(|(row, vector)| vector.is_none() && !row.text.trim().is_empty())
                .map(|(row, _)| (row.id.clone(), row.text.as_str()))
                .unzip();
            if !ids.is_empty() {
                count += self.put_vectors(&tenant, &ids, self.embed_for_store(&texts)?)?;
            }
        }
    }

    fn put_vectors(
        &self,
        tenant: &TenantId,
        ids: &[MemoryId],
        made: Vec<Vec<f32>>,
    ) -> Result<usize> {
        self.in_tenant("embed", tenant, |work| {
            // A vector tells of its text, so one that was erased meanwhile gets none.
            let stored = work.read().memories(tenant, ids)?;
            let is_kept =
                |id: &MemoryId| stored.iter().any(|memory| memory.id == *id && !memory.erased);
            let vectors = ids.iter().cloned().zip(made.into_iter().map(Some));
            work.batch.vectors.extend(vectors.filter(|(id, _)| is_kept(id)));
            let count = work.batch.vectors.len();
            work.note("memories", &count);
            Ok(count)
        })
    }
}
