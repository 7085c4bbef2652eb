//! One transaction, with its audit records.

use std::sync::Arc;

use memwarden_core::{quoted, refuse, session::Entry};
use memwarden_store::{AuditRow, Batch, Head, Lock, RecordFilter, RecordKey, Seal, Transaction};
use serde::{Deserialize, Serialize};

use super::{Keyring, Link, Reading, kind, listing};
use crate::{
    EventId, Memory, Policy, Result, SessionId, Shared, TenantId, Timestamp, Warden, retry::Once,
};

/// Where a tenant's own audit chain ends.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct ChainEnd {
    pub seq: u64,
    pub hash: Seal,
}

/// A transaction in the making. Its reads do not see its own writes.
pub(crate) struct Work<'w> {
    transaction: Box<dyn Transaction + 'w>,
    pub shared: &'w Shared,
    pub keys: &'w Keyring,
    /// Who is acting, if the caller said.
    pub actor: Option<&'w str>,
    pub policy: Arc<Policy>,
    pub now: Timestamp,
    pub batch: Batch,
    /// The audit record so far. It must hold no text that may have to be erased.
    pub audit: AuditRow,
    /// Whether to record the event even if it changes nothing.
    pub must_record: bool,
    /// Set if the event is to leave a receipt.
    pub once: Option<&'w Once>,
    detail: Vec<u8>,
    /// The id of the transaction's previous audit record, or 0.
    recorded: u64,
}

impl Warden {
    pub(crate) fn work(&self, lock: Lock<'_>, op: &str) -> Result<Work<'_>> {
        let known = || match lock {
            Lock::Family(session, _) => self.0.families.known(session),
            Lock::Tenant(_) => 0,
        };
        let transaction = self.0.store.resume(lock, &known)?;
        let (keys, policy, now) = (&self.0.keys, self.policy(), self.now());
        let audit = AuditRow { op: op.into(), ..AuditRow::default() };
        Ok(Work {
            transaction,
            shared: &self.0,
            actor: self.3.as_deref(),
            keys,
            policy,
            now,
            batch: Batch::default(),
            audit,
            must_record: false,
            once: self.1.as_deref().filter(|once| once.op == op),
            detail: Vec::with_capacity(256),
            recorded: 0,
        })
    }

    /// Runs an operation that has a tenant to itself. It is recorded in the tenant's chain, also if it is
    /// refused, and is on disk before this returns.
    pub(crate) fn in_tenant<T>(
        &self,
        op: &str,
        tenant: &TenantId,
        run: impl FnOnce(&mut Work<'_>) -> Result<T>,
    ) -> Result<T> {
        let mut work = self.work(Lock::Tenant(tenant), op)?;
        work.batch.tenant = tenant.clone();
        work.unless_done(tenant)?;
        let end = work.chain_end()?;
        if let Some(actor) = work.actor {
            work.note("by", actor);
        }
        let outcome = run(&mut work).and_then(|done| work.check_dimension().map(|()| done));
        if let Err(error) = &outcome {
            work.refused(error)?;
        }
        work.end_chain(&end)?;
        work.batch.sync = true;
        work.commit()?;
        outcome
    }

    /// Runs a step of an operation that has been recorded already. It leaves a record of its own if it has
    /// rows to list.
    pub(crate) fn in_step<T>(
        &self,
        tenant: &TenantId,
        run: impl FnOnce(&mut Work<'_>) -> Result<T>,
    ) -> Result<T> {
        let mut work = self.work(Lock::Tenant(tenant), "step")?;
        work.batch.tenant = tenant.clone();
        let done = run(&mut work)?;
        if !listing::of(&work.batch, true).is_empty() {
            let end = work.chain_end()?;
            work.end_chain(&end)?;
        }
        work.commit().map(|()| done)
    }
}

impl Work<'_> {
    pub fn read(&mut self) -> Reading<'_> {
        Reading { db: &mut *self.transaction, keys: self.keys }
    }

    /// Where the tenant's own chain ends.
    fn chain_end(&mut self) -> Result<ChainEnd> {
        let key = kind::key(&self.batch.tenant, kind::CHAIN, "");
        let stored = self.read().db.record(&key)?;
        match stored.map_or(Some(ChainEnd::default()), |row| self.keys.open_record(&row)) {
            Some(end) => Ok(end),
            None => refuse!(
                Damaged,
                "the audit chain of the tenant {} has been altered; run `memwarden audit verify`",
                quoted(&key.tenant)
            ),
        }
    }

    /// Finishes the audit record, as the next of that chain.
    fn end_chain(&mut self, end: &ChainEnd) -> Result<()> {
        let end = self.record(end)?;
        self.put(kind::key(&self.batch.tenant, kind::CHAIN, ""), "", "", &end)
    }

    /// The id that this transaction's audit record will have.
    pub fn audit_id(&mut self) -> Result<u64> {
        if self.audit.id == 0 {
            self.audit.id = self.transaction.audit_id(self.recorded)?;
        }
        Ok(self.audit.id)
    }

    /// Adds a field to the audit record's detail.
    pub fn note(&mut self, key: &'static str, value: &(impl Serialize + ?Sized)) {
        let start = self.detail.len();
        for part in [if start == 0 { "{\"" } else { ",\"" }, key, "\":"] {
            self.detail.extend_from_slice(part.as_bytes());
        }
        if serde_json::to_writer(&mut self.detail, value).is_err() {
            self.detail.truncate(start);
        }
    }

    /// Notes an event's id, unless it is too long to be one.
    pub fn note_id(&mut self, id: Option<&EventId>) {
        if let Some(id) = id.filter(|id| id.check().is_ok()) {
            self.note("id", id);
        }
    }

    /// Starts the audit record of the transaction's next event.
    pub(super) fn start(&mut self, op: &str) {
        self.audit = AuditRow { op: op.into(), ..AuditRow::default() };
        self.detail.clear();
        self.must_record = false;
    }

    pub fn outcome(&mut self, outcome: &str) {
        outcome.clone_into(&mut self.audit.outcome);
    }

    /// Drops the changes of an event that was refused, and notes why. A fault is passed on.
    pub(super) fn refused(&mut self, error: &crate::Error) -> Result<()> {
        if error.is_fault() {
            return Err(error.clone());
        }
        self.batch = Batch { tenant: self.batch.tenant.clone(), ..Batch::default() };
        (self.must_record, self.once) = (true, None);
        self.outcome("error");
        self.note("error", &error.code());
        Ok(())
    }

    /// Stores a memory, and gives the salted commitment to it.
    pub fn put_memory(&mut self, memory: Memory) -> Result<Seal> {
        let row = self.keys.seal_memory(memory)?;
        let seal = row.seal;
        self.batch.memories.push(row);
        Ok(seal)
    }

    pub fn put(
        &mut self,
        key: RecordKey,
        user: &str,
        topic: &str,
        body: &impl Serialize,
    ) -> Result<()> {
        self.batch.records.push(self.keys.seal_record(key, user, topic, body)?);
        Ok(())
    }

    /// Adds an entry to a journal, and gives the salted commitment to it. The caller then stores the head.
    pub fn append(&mut self, head: &mut Head, entry: &Entry) -> Result<Seal> {
        let row = self.keys.seal_entry(head, head.entries, entry)?;
        let seal = row.seal;
        self.batch.journal.push(row);
        head.entries += 1;
        Ok(seal)
    }

    /// Deletes a family's journal, and what leads to it.
    pub fn drop_journal(&mut self, root: &SessionId) -> Result<()> {
        let tenant = self.batch.tenant.clone();
        let (tenant, user, topic) = (Some(tenant.as_str()), Some(""), Some(root.as_str()));
        let filter = RecordFilter { kind: kind::TRAIL, tenant, user, topic, ..Default::default() };
        let trails = self.read().db.records(&filter)?;
        self.batch.deleted.extend(trails.into_iter().map(|row| row.key));
        self.batch.retired.push(root.clone());
        Ok(())
    }

    pub fn put_head(&mut self, head: Head) {
        self.batch.heads.push(self.keys.seal_head(head));
    }

    /// Finishes the audit record, as the next of a chain.
    pub(super) fn record(&mut self, end: &ChainEnd) -> Result<ChainEnd> {
        self.recorded = self.audit_id()?;
        let rows = listing::of(&self.batch, self.audit.root.is_empty());
        if !rows.is_empty() {
            self.note(listing::FIELD, &listing::encode(&rows));
        }
        let mut detail = std::mem::take(&mut self.detail);
        detail.extend(if detail.is_empty() { &b"{}"[..] } else { b"}" });
        let mut row = AuditRow {
            tenant: self.batch.tenant.to_string(),
            seq: end.seq + 1,
            time: self.now,
            policy: self.policy.hash().into(),
            detail: String::from_utf8(detail).unwrap_or_default(),
            ..std::mem::take(&mut self.audit)
        };
        row.hash = self.keys.seal(&Link(&end.hash, &row));
        let end = ChainEnd { seq: row.seq, hash: row.hash };
        self.leave_receipt(&row)?;
        self.batch.audit.push(row);
        Ok(end)
    }

    pub(super) fn commit(self) -> Result<()> {
        self.transaction.commit(&self.batch)?;
        for row in self.batch.records.into_iter().filter(|row| row.key.kind == kind::POLICY) {
            self.shared.kept_policies.lock().insert(row.key);
        }
        Ok(())
    }
}
