//! Reads message logs (OpenAI Chat Completions and Anthropic Messages) as the events that a host which
//! keeps memwarden's contract would have reported.
//!
//! This crate is internal and its interface may change.

mod anthropic;
mod conversation;
mod file;
mod openai;

pub use conversation::Conversation;
pub use file::{Log, LogError};
use memwarden_core::{Error, EventId, SessionId, event::Event};

/// The API whose messages a log holds.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Format {
    /// Chat Completions.
    OpenAi,
    /// Messages.
    Anthropic,
}

/// One thing that happened in a conversation.
#[derive(Debug, Clone, PartialEq)]
pub enum Step {
    /// An event to report.
    Event(Event),
    /// A call whose arguments cannot be read, and which therefore cannot be allowed.
    BadCall {
        /// Its session.
        session: SessionId,
        /// Its id.
        id: EventId,
        /// What is wrong with it.
        error: Error,
    },
}
