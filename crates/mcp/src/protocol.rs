//! What both sides of the proxy share: its name, its limits and its errors.

use std::{fmt::Display, time::Duration};

use rmcp::{ErrorData, model::Implementation};

/// The largest message that is read from a client or a server.
pub const MAX_MESSAGE_BYTES: usize = 64 << 20;
/// How long the other servers are kept waiting for one.
pub const PATIENCE: Duration = Duration::from_secs(10);
/// How long a call waits for an answer that is given elsewhere. Many clients give up after a minute.
pub const PERSON: Duration = Duration::from_secs(45);

pub fn implementation() -> Implementation {
    Implementation::new("memwarden", env!("CARGO_PKG_VERSION"))
}

pub fn rpc_error(error: impl Display) -> ErrorData {
    ErrorData::internal_error(error.to_string(), None)
}

pub fn cancelled() -> ErrorData {
    rpc_error("the request was cancelled")
}
