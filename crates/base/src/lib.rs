//! The names, keywords, instants and errors that all of memwarden shares.
//!
//! This crate is internal and its interface may change.

mod error;
mod levels;
mod names;
mod time;
mod visible;

pub use error::{Error, ErrorCode, Result, quoted, suggest};
pub use levels::{Authority, Decision, Risk};
pub use names::{EventId, MemoryId, SessionId, Source, TenantId, ToolName, UserId};
pub use time::Timestamp;
pub use visible::{is_invisible, visible};
