//! Between the rules and the store: sealing rows, loading families, and transactions.

mod aliases;
mod families;
mod grants;
mod indexes;
mod keys;
pub(crate) mod listing;
mod missed;
mod reading;
mod seals;
mod turn;
mod walk;
#[cfg(test)]
mod weights;
mod work;

pub(crate) use families::{Families, fill_in};
pub(crate) use grants::Grants;
pub(crate) use indexes::name_at;
pub(crate) use keys::Keyring;
pub use keys::new_key;
pub use missed::Refusals;
pub(crate) use missed::{Missed, Retry, Unrecorded};
pub(crate) use reading::Reading;
pub(crate) use seals::{Link, Sealable, Sealer, fingerprint};
pub(crate) use turn::{Op, Turn};
pub(crate) use walk::Walk;
pub(crate) use work::{ChainEnd, Work};

use crate::{MemoryId, Result, TenantId};

/// An id for a memory that no session writes.
pub(crate) fn new_id() -> Result<MemoryId> {
    Ok(format!("memory-{}", nonce()?).into())
}

/// A word that is not used twice.
pub(crate) fn nonce() -> Result<String> {
    keys::random::<8>().map(hex::encode)
}

/// The tenant of what belongs to none. No real one has an empty name.
pub(crate) fn whole_store() -> TenantId {
    "".into()
}

/// The kinds of record. Their names and JSON are part of the stored format.
pub(crate) mod kind {
    use memwarden_store::RecordKey;

    use crate::TenantId;

    /// Names a key that seals rows. Its body is `true` if the audit log lists every lasting row.
    pub const KEY_CHECK: &str = "key";
    /// The keys that no longer seal anything, under one that does.
    pub const RETIRED_KEYS: &str = "retired_keys";
    /// How the kinds of [`crate::Notes`] start.
    pub const NOTE: &str = "note:";
    /// Leads from something in a relayed request to its thread.
    pub const TRAIL: &str = "trail";
    /// Marks a store that is being copied into.
    pub const UNFINISHED: &str = "unfinished";
    /// The id of the last audit record from a store that numbers them with gaps.
    pub const GAPS: &str = "gaps";
    pub const RECEIPT: &str = "receipt";
    pub const CHAIN: &str = "chain";
    /// A read that was refused before its session was opened.
    pub const EARLY_READ: &str = "early_read";
    /// The floor that a session left on a source that it wrote to.
    pub const MARK: &str = "mark";
    /// The text of a policy under which a question was asked, by its hash.
    pub const POLICY: &str = "policy";
    pub const QUESTION: &str = "question";
    /// Says which family has a running call of a user's.
    pub const RUNNING: &str = "running";
    pub const STANDING: &str = "standing";
    /// Changes whenever a user's standing approvals do.
    pub const STANDING_VERSION: &str = "standing_version";
    /// An erasure or a revocation that is in force, and has work left.
    pub const PENDING: &str = "pending";
    /// A keyed hash of an erased memory, by which an import passes over it.
    pub const GONE: &str = "gone";
    /// Where the values of an imported memory were first read.
    pub const FOUND_IN: &str = "found_in";
    /// A coding agent's prompts that its transcript has yet to show as typed.
    pub const UNPROVED: &str = "unproved";
    /// An instruction, skill, memory or settings file that has labels.
    pub const FILE: &str = "file";
    pub const VECTOR_MODEL: &str = "vector_model";
    pub const WITHDRAWAL: &str = "withdrawal";

    pub fn key(tenant: &TenantId, kind: &str, name: impl Into<String>) -> RecordKey {
        RecordKey { tenant: tenant.clone(), kind: kind.into(), name: name.into() }
    }
}
