//! Reading rows and checking their seals.

use std::slice;

use memwarden_core::{
    memory::unknown_memory,
    quoted,
    session::{Entry, unknown_session},
};
use memwarden_store::{Head, JournalRow, MemoryFilter, MemoryRow, Read, RecordFilter, RecordKey};
use serde::de::DeserializeOwned;

use super::{Keyring, kind};
use crate::{
    Error, ErrorCode, Memory, MemoryId, Result, SessionId, StandingApproval, TenantId, ToolName,
    Warden,
};

/// How many rows that may be large are fetched at a time.
const PAGE: usize = 256;

/// A view of the store, with the keys to check it.
pub(crate) struct Reading<'a> {
    pub db: &'a mut dyn Read,
    pub keys: &'a Keyring,
}

impl Warden {
    /// Reads from one consistent view, which locks nothing. `read` must not start a transaction.
    pub(crate) fn reading<T>(&self, read: impl FnOnce(&mut Reading<'_>) -> Result<T>) -> Result<T> {
        read(&mut Reading { db: &mut *self.0.store.snapshot()?, keys: &self.0.keys })
    }
}

pub(super) fn damaged(session: &SessionId) -> Error {
    let message = format!(
        "the stored record of the session {} has been altered; run `memwarden audit verify`",
        quoted(session)
    );
    Error::new(ErrorCode::Damaged, message)
}

impl Reading<'_> {
    pub fn find_head(&mut self, session: &SessionId) -> Result<Option<Head>> {
        self.db
            .head(session)?
            .map(|head| if self.keys.holds(&head) { Ok(head) } else { Err(damaged(session)) })
            .transpose()
    }

    pub fn head(&mut self, session: &SessionId) -> Result<Head> {
        self.find_head(session)?.ok_or_else(|| unknown_session(session))
    }

    /// Visits every head, whether or not its seal holds.
    pub fn each_head(
        &mut self,
        tenant: Option<&TenantId>,
        mut visit: impl FnMut(&mut Self, Head) -> Result<()>,
    ) -> Result<()> {
        let mut after = None;
        loop {
            let heads = self.db.heads(tenant, after.as_ref(), PAGE)?;
            let Some(last) = heads.last() else { return Ok(()) };
            after = Some(last.root.clone());
            heads.into_iter().try_for_each(|head| visit(self, head))?;
        }
    }

    /// Visits the entries of a journal from this place up to its head.
    pub fn each_entry(
        &mut self,
        head: &Head,
        at: u64,
        mut visit: impl FnMut(&mut Self, u64, Entry) -> Result<()>,
    ) -> Result<()> {
        self.each_entry_row(head, at, |read, row, entry| visit(read, row.seq, entry))
    }

    /// The same, with each one's row.
    pub fn each_entry_row(
        &mut self,
        head: &Head,
        mut at: u64,
        mut visit: impl FnMut(&mut Self, JournalRow, Entry) -> Result<()>,
    ) -> Result<()> {
        while at < head.entries {
            let rows = self.db.journal(
                head,
                at,
                PAGE.min(usize::try_from(head.entries - at).unwrap_or(PAGE)),
            )?;
            if rows.is_empty() {
                return Err(damaged(&head.root));
            }
            for row in rows {
                let entry = self
                    .keys
                    .open_entry(&row)
                    .filter(|_| row.seq == at)
                    .ok_or_else(|| damaged(&head.root))?;
                visit(self, row, entry)?;
                at += 1;
            }
        }
        Ok(())
    }

    pub fn entry(&mut self, head: &Head, at: u64) -> Result<Entry> {
        let row = self.db.journal(head, at, 1)?.pop().filter(|row| row.seq == at);
        row.and_then(|row| self.keys.open_entry(&row)).ok_or_else(|| damaged(&head.root))
    }

    /// Those of these memories that exist, in this order.
    pub fn memories(&mut self, tenant: &TenantId, ids: &[MemoryId]) -> Result<Vec<Memory>> {
        Ok(self
            .db
            .memories_by_id(tenant, ids)?
            .into_iter()
            .map(|row| self.keys.open_memory(row))
            .collect())
    }

    pub fn find_memory(&mut self, tenant: &TenantId, id: &MemoryId) -> Result<Option<Memory>> {
        Ok(self.memories(tenant, slice::from_ref(id))?.pop())
    }

    pub fn memory(&mut self, tenant: &TenantId, id: &MemoryId) -> Result<Memory> {
        self.find_memory(tenant, id)?.ok_or_else(|| unknown_memory(id))
    }

    /// Visits the rows that a filter matches, for as long as `visit` gives `true`.
    pub fn each_memory(
        &mut self,
        mut filter: MemoryFilter,
        mut visit: impl FnMut(MemoryRow) -> Result<bool>,
    ) -> Result<()> {
        filter.span.limit = PAGE;
        loop {
            let rows = self.db.memories(&filter)?;
            let Some(last) = rows.last() else { return Ok(()) };
            filter.span.after = Some(last.number);
            for row in rows {
                if !visit(row)? {
                    return Ok(());
                }
            }
        }
    }

    /// A record. One that has been edited counts as absent.
    pub fn record<T: DeserializeOwned>(&mut self, key: &RecordKey) -> Result<Option<T>> {
        Ok(self.db.record(key)?.and_then(|row| self.keys.open_record(&row)))
    }

    /// Records, less any that have been edited.
    pub fn records<T: DeserializeOwned>(&mut self, filter: &RecordFilter<'_>) -> Result<Vec<T>> {
        Ok(self.db.records(filter)?.iter().filter_map(|row| self.keys.open_record(row)).collect())
    }

    /// The standing approvals of a family's user for a tool.
    pub fn standing(
        &mut self,
        tenant: &TenantId,
        user: &crate::UserId,
        tool: &ToolName,
    ) -> Result<Vec<StandingApproval>> {
        let (tenant, user, topic) =
            (Some(tenant.as_str()), Some(user.as_str()), Some(tool.as_str()));
        self.records(&RecordFilter {
            kind: kind::STANDING,
            tenant,
            user,
            topic,
            ..RecordFilter::default()
        })
    }
}
