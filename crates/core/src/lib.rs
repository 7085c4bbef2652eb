//! The rules of memwarden: labels, the policy, values, sessions, memory and the gate.
//!
//! Everything here is pure. It takes state, an event and the time, and gives an answer and the changes
//! to store; it has no I/O, clock or randomness. This crate is internal and its interface may change:
//! programs depend on `memwarden`.

mod answer;
pub mod derivation;
mod error;
pub mod event;
mod gate;
mod label;
pub mod memory;
mod names;
mod policy;
pub mod screening;
pub mod session;
mod standing;
mod time;
pub mod trace;
pub mod values;

pub use answer::{Answer, Decision, Permit, Reason, ReasonCode, Recollection, Remembered, Verdict};
pub use error::{Error, ErrorCode, Result, quoted, suggest};
pub use label::{Authority, Label, Risk};
pub use names::{EventId, MemoryId, SessionId, Source, TenantId, ToolName, UserId};
pub use policy::{Limits, Mode, Policy, PolicyError, PolicyProblem};
#[doc(hidden)]
pub use policy::{Ranker, RecallSettings};
#[doc(hidden)]
pub use policy::{ToolOutline, word_lists};
pub use standing::StandingApproval;
pub use time::Timestamp;

/// A JSON object: a call's arguments, or a memory's metadata.
pub type Fields = serde_json::Map<String, serde_json::Value>;
