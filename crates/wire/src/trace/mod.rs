//! Traces: events as JSON Lines, each with what it expects.

mod expect;
mod fields;
mod header;
mod scan;

use std::time::Duration;

pub use expect::Expect;
pub use header::Header;
pub use memwarden_policy::parse_json;
pub use scan::{ReadKind, RefusedRead, Scanner};

use memwarden_core::{Error, Limits, Result, event::Event};

/// What a line of a trace does.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum Action {
    /// Reports an event.
    Event(Event),
    /// Moves a replay's clock.
    Wait(Duration),
}

/// One line of a trace.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Line {
    /// The fields that its answer repeats, and what it expects.
    pub header: Header,
    /// What it does.
    pub action: Action,
}

/// A line that is malformed or past a limit.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct BadLine {
    /// As much as could be read of it.
    pub header: Box<Header>,
    /// What is wrong.
    pub error: Error,
}

impl Line {
    /// Reads one event from its JSON.
    ///
    /// # Errors
    /// Bad JSON, an unknown, duplicate or missing key, a value of the wrong type, or a size past a limit.
    /// The model may have read the text all the same: pass the error to `Warden::refuse`.
    pub fn parse(json: &[u8], limits: &Limits) -> Result<Self, BadLine> {
        let line = parse_json(json, limits).and_then(fields::line);
        line.map_err(|error| BadLine { header: Box::new(Header::salvage(json)), error })
    }
}
