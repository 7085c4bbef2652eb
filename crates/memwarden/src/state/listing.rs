//! The rows that an audit record lists.
//!
//! A seal shows that a row was once written, and not that it is the latest; and an edge has no seal. So each
//! audit record lists the lasting rows that were written or deleted with it, and its chain seals that list. The
//! log then says what every such row should be now. The names and their encoding are part of the stored format.

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use memwarden_core::derivation::Edge;
use memwarden_store::{Batch, Head, JournalRow, MemoryRow, RecordKey, Seal};

use super::kind;
use crate::{MemoryId, SessionId, TenantId};

/// The field of a record's detail that has the list.
pub(crate) const FIELD: &str = "rows";

/// A row's sort and a hash of its key. A family's entries end with their places, and so stand together.
pub(crate) type Name = [u8; 12];

/// The start of a row's seal.
pub(crate) type State = [u8; 12];

/// The state of a row that has been deleted.
pub(crate) const DELETED: State = [0; 12];

/// The state of an edge, which never changes.
pub(crate) const PRESENT: State = [1; 12];

fn name(sort: u8, parts: &[&[u8]]) -> Name {
    let (mut hasher, mut name) = (blake3::Hasher::new(), [sort; 12]);
    for part in parts {
        hasher.update(&(part.len() as u64).to_le_bytes()).update(part);
    }
    hasher.finalize_xof().fill(&mut name[1..]);
    name
}

/// What kind of row has this name, in words.
pub(crate) fn sort_of([sort, ..]: &Name) -> &'static str {
    match sort {
        b'm' => "a memory",
        b'e' => "an edge of derivation",
        b'j' => "an event of a session",
        b'h' => "a deleted session's head",
        _ => "an approval, token, withdrawal or mark",
    }
}

pub(crate) fn state(seal: &Seal) -> State {
    seal.first_chunk().copied().unwrap_or_default()
}

pub(crate) fn memory(tenant: &TenantId, id: &MemoryId) -> Name {
    name(b'm', &[tenant.as_str().as_bytes(), id.as_str().as_bytes()])
}

pub(crate) fn edge(tenant: &TenantId, edge: &Edge) -> Name {
    let [(a, origin, at), (b, heir, to)] = [edge.origin.parts(), edge.heir.parts()];
    let names = [tenant.as_str(), origin, heir].map(str::as_bytes);
    name(b'e', &[names[0], names[1], names[2], &[a, b], &at.to_le_bytes(), &to.to_le_bytes()])
}

pub(crate) fn head(root: &SessionId) -> Name {
    name(b'h', &[root.as_str().as_bytes()])
}

pub(crate) fn entry(root: &SessionId, at: u64) -> Name {
    let mut name = name(b'j', &[root.as_str().as_bytes()]);
    name[8..].copy_from_slice(&u32::try_from(at).unwrap_or(u32::MAX).to_be_bytes());
    name
}

/// `None` for a record that is only an index, or that the next event replaces.
pub(crate) fn record(key: &RecordKey) -> Option<Name> {
    use kind::{FOUND_IN, GONE, MARK, NOTE, PENDING, STANDING, STANDING_VERSION, WITHDRAWAL};
    let is_lasting = [STANDING, STANDING_VERSION, WITHDRAWAL, PENDING, MARK, GONE, FOUND_IN]
        .contains(&key.kind.as_str())
        || key.kind.starts_with(NOTE);
    let parts = [key.tenant.as_str(), &key.kind, &key.name].map(str::as_bytes);
    is_lasting.then(|| name(b'r', &parts))
}

/// The lasting rows of a batch. A family's own chain pins the entries that it adds, so only those that are
/// written `from_outside` it are listed.
pub(crate) fn of(batch: &Batch, from_outside: bool) -> Vec<[[u8; 12]; 2]> {
    let of_memory = |row: &MemoryRow| [memory(&row.tenant, &row.id), state(&row.seal)];
    let of_entry = |row: &JournalRow| [entry(&row.root, row.seq), state(&row.seal)];
    let of_head = |row: &Head| row.retired.then(|| [head(&row.root), state(&row.seal)]);
    (batch.memories.iter().map(of_memory))
        .chain(batch.edges.iter().map(|one| [edge(&batch.tenant, one), PRESENT]))
        .chain(batch.deleted.iter().filter_map(|key| Some([record(key)?, DELETED])))
        .chain(batch.records.iter().filter_map(|row| Some([record(&row.key)?, state(&row.seal)])))
        .chain(batch.journal.iter().filter(|_| from_outside).map(of_entry))
        .chain(batch.heads.iter().filter_map(of_head))
        .collect()
}

pub(crate) fn encode(rows: &[[[u8; 12]; 2]]) -> String {
    URL_SAFE_NO_PAD.encode(rows.as_flattened().as_flattened())
}

pub(crate) fn decode(list: &str) -> Vec<[[u8; 12]; 2]> {
    URL_SAFE_NO_PAD.decode(list).unwrap_or_default().as_chunks().0.as_chunks().0.to_vec()
}
