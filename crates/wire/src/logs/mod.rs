//! Finds the conversations in a message log, and says which of their texts a person typed.
//!
//! What the messages mean for a session is the host's business.

mod dialogue;
mod exchanges;
mod file;
mod json;
mod record;
mod rows;
mod typed;

pub use file::Log;
pub use typed::split;

use crate::transcript::Item;

/// Why a log cannot be read on.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{line}: {cause}")]
pub struct LogError {
    /// The line, from 1.
    pub line: usize,
    /// What is wrong there.
    pub cause: String,
}

/// One thing that happened in a log.
#[derive(Debug, Clone, PartialEq)]
pub struct Step {
    /// The conversation's number in the file, from 1. Several may be open at once. 0 is for all of them.
    pub conversation: usize,
    /// The line on which its message starts.
    pub line: usize,
    /// What happened.
    pub what: What,
}

/// What happened in a conversation.
#[derive(Debug, Clone, PartialEq)]
pub enum What {
    /// It began.
    Open {
        /// For a sub-agent, the conversation that started it.
        parent: Option<usize>,
    },
    /// A coding agent works in this folder from now on. It is said before its conversation opens.
    Folder(String),
    /// The person typed this.
    Typed(String),
    /// The model was shown this. It is never a reply.
    Read(Item),
    /// The model wrote these replies, with nothing read between them. Each has its line.
    Wrote(Vec<(usize, Item)>),
    /// It ended.
    Close,
}
