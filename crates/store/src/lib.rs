//! Transactions and search for memwarden, behind one trait.
//!
//! A store holds no rules and no key: it keeps rows that `memwarden` has sealed, and gives them back to
//! be checked. A transaction reads first and writes everything at its end, so that a store across a
//! network needs one round trip for each. This crate is internal and its interface may change.

pub mod bm25;
pub mod edits;
mod filters;
#[cfg(feature = "postgres")]
pub mod postgres;
mod ranking;
mod rows;
mod sqlite;
mod terms;

use std::path::Path;

pub use filters::{AuditFilter, MemoryFilter, RecordFilter, Span};
use memwarden_core::{
    MemoryId, Result, SessionId, Source, TenantId, ToolName,
    derivation::{Edge, Node},
};
pub use ranking::{Hit, Method, Ranking};
pub use rows::{
    AuditRow, Batch, Head, JournalRow, MemoryRow, Record, RecordKey, Salt, Seal, shelf_name,
};
pub use sqlite::{Sqlite, SqliteOptions};

/// What a transaction keeps others from changing.
#[derive(Debug, Clone, Copy)]
pub enum Lock<'a> {
    /// The family of this session, or the name if there is no such session. It also excludes a lock on
    /// the family's tenant.
    Family(&'a SessionId, Need<'a>),
    /// A tenant, with all its families and memories.
    Tenant(&'a TenantId),
}

/// What a transaction on a family is going to do, so that a store can prepare for it.
#[derive(Debug, Clone, Copy)]
pub enum Need<'a> {
    /// Read and extend the journal.
    Journal,
    /// Also read the standing approvals of the family's user for this tool.
    Standing(&'a ToolName),
    /// Also write memories of the family's user.
    Memories,
}

/// Where everything is kept.
pub trait Store: Send + Sync {
    /// Starts a transaction. Dropping it changes nothing.
    fn begin(&self, lock: Lock<'_>) -> Result<Box<dyn Transaction + '_>>;

    /// Starts a transaction whose caller has the first `known()` entries of the family's journal, so that a
    /// store across a network can send the rest along.
    fn resume(
        &self,
        lock: Lock<'_>,
        _known: &dyn Fn() -> u64,
    ) -> Result<Box<dyn Transaction + '_>> {
        self.begin(lock)
    }

    /// A consistent view that locks nothing. Drop it before starting a transaction.
    fn snapshot(&self) -> Result<Box<dyn Read + '_>>;

    /// Whether audit records are numbered without gaps.
    fn numbers_densely(&self) -> bool;

    /// Whether it lies where it cannot be written, so that every transaction fails.
    fn is_read_only(&self) -> bool {
        false
    }

    /// Runs `recover` if the machine has stopped with the store open, so that commits which did not wait for
    /// the disk may be lost. Until it succeeds, whoever opens the store next is asked again.
    fn after_power_cut(&self, _recover: &dyn Fn() -> Result<()>) -> Result<()> {
        Ok(())
    }

    /// Removes every trace of what has been overwritten or deleted, while others go on writing.
    fn purge(&self) -> Result<()>;

    /// Copies a consistent state to a new file, while others go on writing.
    fn backup(&self, to: &Path) -> Result<()>;
}

/// Reads under a lock, then one write.
pub trait Transaction: Read {
    /// The id for an audit record, higher than any in the chain that the transaction has locked. `after`
    /// is the id that it was last given, or 0.
    fn audit_id(&mut self, after: u64) -> Result<u64>;

    /// Writes all of the batch or none of it, and ends the transaction.
    fn commit(self: Box<Self>, batch: &Batch) -> Result<()>;
}

/// Everything that can be read.
pub trait Read {
    /// The head of the family that this session belongs to.
    fn head(&mut self, session: &SessionId) -> Result<Option<Head>>;

    /// Up to `limit` heads, in the order of their roots, from after this one.
    fn heads(
        &mut self,
        tenant: Option<&TenantId>,
        after: Option<&SessionId>,
        limit: usize,
    ) -> Result<Vec<Head>>;

    /// Up to `limit` sessions, in order, from after this one: the tenant, the session and its root.
    fn sessions(
        &mut self,
        after: Option<&SessionId>,
        limit: usize,
    ) -> Result<Vec<(TenantId, SessionId, SessionId)>>;

    /// Up to `limit` entries of a family's journal, in order, from this place.
    fn journal(&mut self, head: &Head, from: u64, limit: usize) -> Result<Vec<JournalRow>>;

    /// Those of these memories that exist, in this order.
    fn memories_by_id(&mut self, tenant: &TenantId, ids: &[MemoryId]) -> Result<Vec<MemoryRow>>;

    /// Memories in the order in which they were first stored.
    fn memories(&mut self, filter: &MemoryFilter) -> Result<Vec<MemoryRow>>;

    /// The active memories with this fingerprint.
    fn twins(&mut self, tenant: &TenantId, fingerprint: i64) -> Result<Vec<MemoryRow>>;

    /// The best memories that `admits` accepts, best first; among equals, the latest first.
    fn rank(
        &mut self,
        ranking: &Ranking<'_>,
        admits: &dyn Fn(&MemoryRow) -> bool,
    ) -> Result<Vec<Hit>>;

    /// The vector of each of these memories, if it has one.
    fn vectors(&mut self, tenant: &TenantId, ids: &[MemoryId]) -> Result<Vec<Option<Vec<f32>>>>;

    /// What derives directly from a node. For a session that is whatever derives from it at a place
    /// after the node's own, up to and including `until`.
    fn heirs(&mut self, tenant: &TenantId, node: &Node, until: u64) -> Result<Vec<Node>>;

    /// What a node derives from directly. For a session that is whatever it read at a place from
    /// `since`, and before the node's own, in that order.
    fn origins(&mut self, tenant: &TenantId, node: &Node, since: u64) -> Result<Vec<Node>>;

    /// Up to `limit` edges, tenant by tenant, from after this one.
    fn edges(
        &mut self,
        after: Option<&(TenantId, Edge)>,
        limit: usize,
    ) -> Result<Vec<(TenantId, Edge)>>;

    /// The sources that anything derives from, and that start with `prefix`.
    fn sources(&mut self, tenant: &TenantId, prefix: &str) -> Result<Vec<Source>>;

    /// The kinds of record that there are.
    fn kinds(&mut self) -> Result<Vec<String>>;

    /// One record.
    fn record(&mut self, key: &RecordKey) -> Result<Option<Record>>;

    /// Records of one kind, in the order of their tenants and then their names, as bytes.
    fn records(&mut self, filter: &RecordFilter<'_>) -> Result<Vec<Record>>;

    /// Audit records, in the order of their ids.
    fn audit(&mut self, filter: &AuditFilter) -> Result<Vec<AuditRow>>;
}
