//! What a store keeps. Each row comes back as it is stored, whether or not its seal holds.

use memwarden_core::{
    MemoryId, SessionId, Source, TenantId, Timestamp, UserId, derivation::Edge, memory::Shelf,
};

/// A keyed hash of a row.
pub type Seal = [u8; 32];

/// Goes into the seal of a row that has text, and is erased with that text.
pub type Salt = [u8; 16];

/// The state of a family: how long its journal is, and where its audit chain ends.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Head {
    /// Its root session.
    pub root: SessionId,
    /// Its tenant.
    pub tenant: TenantId,
    /// Its user.
    pub user: UserId,
    /// How many entries its journal has had.
    pub entries: u64,
    /// Rises when earlier entries, or the memories that they refer to, are erased.
    pub generation: u64,
    /// How many of its sessions are open.
    pub open: u64,
    /// Whether its journal has been deleted.
    pub retired: bool,
    /// The time of its latest event.
    pub touched: Timestamp,
    /// How many records its audit chain has.
    pub audit_seq: u64,
    /// The hash of the last of them.
    pub audit_hash: Seal,
    /// Covers all of the above.
    pub seal: Seal,
}

/// An entry of a journal.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct JournalRow {
    /// The family's tenant.
    pub tenant: TenantId,
    /// The family's root session.
    pub root: SessionId,
    /// Its place, from 0.
    pub seq: u64,
    /// The entry, as JSON.
    pub body: String,
    /// Its salt.
    pub salt: Salt,
    /// Covers all of the above.
    pub seal: Seal,
}

/// A memory. The fields after `seal` only help to find it.
#[derive(Debug, Clone, PartialEq)]
pub struct MemoryRow {
    /// Its tenant.
    pub tenant: TenantId,
    /// Its id.
    pub id: MemoryId,
    /// Its text.
    pub text: String,
    /// Its label and everything else about it, as JSON.
    pub label: String,
    /// Its salt.
    pub salt: Salt,
    /// Covers all of the above.
    pub seal: Seal,
    /// Its number in the order in which memories were first stored. The store gives it.
    pub number: u64,
    /// Its author.
    pub author: UserId,
    /// Its source.
    pub source: Source,
    /// When it was stored.
    pub time: Timestamp,
    /// Whether it is neither withdrawn nor erased.
    pub active: bool,
    /// The same for memories that are not stored twice.
    pub fingerprint: i64,
    /// The names of the shelves on which a search finds it.
    pub shelves: Vec<String>,
}

/// The name under which a shelf is stored.
pub fn shelf_name(shelf: &Shelf) -> String {
    match shelf {
        Shelf::Own { author, scope, strong } => {
            format!("{scope}:{}:{author}", if *strong { "strong" } else { "weak" })
        }
        Shelf::Common => "common".into(),
        Shelf::Vouched => "vouched".into(),
    }
}

/// Names a [`Record`].
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct RecordKey {
    /// Its tenant; empty if it belongs to the whole store.
    pub tenant: TenantId,
    /// What it is, such as `standing` or `withdrawal`.
    pub kind: String,
    /// Its name among those.
    pub name: String,
}

/// Any other small thing: a standing approval, an open question, a withdrawal, a token.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Record {
    /// Its name.
    pub key: RecordKey,
    /// The user by whom it can be found; may be empty.
    pub user: String,
    /// What else it can be found by, such as a tool; may be empty.
    pub topic: String,
    /// Its content, as JSON.
    pub body: String,
    /// Covers all of the above.
    pub seal: Seal,
}

/// A record of the audit log. Text that does not apply is empty.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct AuditRow {
    /// Its number in the store.
    pub id: u64,
    /// Its tenant.
    pub tenant: String,
    /// The root session whose chain it is in; without one, it is in the tenant's.
    pub root: String,
    /// Its place in that chain, from 1.
    pub seq: u64,
    /// When it was made.
    pub time: Timestamp,
    /// The event's session.
    pub session: String,
    /// The session's user, or the person who acted.
    pub user: String,
    /// The event or operation.
    pub op: String,
    /// The tool that was called.
    pub tool: String,
    /// The decision, the authority, or `error`.
    pub outcome: String,
    /// The hash of the policy.
    pub policy: String,
    /// The rest, as JSON.
    pub detail: String,
    /// Covers all of the above, and the hash of the record before it in its chain.
    pub hash: Seal,
}

/// All that one transaction writes. A row replaces the one with its key.
#[derive(Debug, Default)]
pub struct Batch {
    /// The tenant of the sessions, vectors, edges and deleted journals.
    pub tenant: TenantId,
    /// Heads, by root.
    pub heads: Vec<Head>,
    /// New sessions, each with its root. The commit fails if one exists.
    pub sessions: Vec<(SessionId, SessionId)>,
    /// Entries, by root and place.
    pub journal: Vec<JournalRow>,
    /// The roots whose journals are deleted.
    pub retired: Vec<SessionId>,
    /// Memories, by tenant and id.
    pub memories: Vec<MemoryRow>,
    /// After the memories are written: each one's new vector, or `None` to remove it. Otherwise a
    /// memory keeps its vector, also while it is on no shelf.
    pub vectors: Vec<(MemoryId, Option<Vec<f32>>)>,
    /// Edges, each kept once.
    pub edges: Vec<Edge>,
    /// Records to delete, before any is written.
    pub deleted: Vec<RecordKey>,
    /// Records, by key.
    pub records: Vec<Record>,
    /// New audit records.
    pub audit: Vec<AuditRow>,
    /// Whether the commit must be on disk before it returns.
    pub sync: bool,
}

impl Batch {
    /// Adds what a later event of the same transaction writes.
    pub fn extend(&mut self, later: Self) {
        self.records.retain(|record| !later.deleted.contains(&record.key));
        self.heads.extend(later.heads);
        self.sessions.extend(later.sessions);
        self.journal.extend(later.journal);
        self.retired.extend(later.retired);
        self.memories.extend(later.memories);
        self.vectors.extend(later.vectors);
        self.edges.extend(later.edges);
        self.deleted.extend(later.deleted);
        self.records.extend(later.records);
        self.audit.extend(later.audit);
        self.sync |= later.sync;
    }
}
