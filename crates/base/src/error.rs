//! The one error type of every operation.

use serde::{Deserialize, Serialize};

/// What kind of failure an [`Error`] is. Codes are stable; the wording of messages may change.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ErrorCode {
    /// The input is not well formed.
    Malformed,
    /// The input is past one of the policy's limits.
    Limit,
    /// No such session, event, call, memory or approval.
    NotFound,
    /// The session was closed.
    Closed,
    /// The id belongs to another event.
    IdReused,
    /// The call has no open question to answer.
    NoQuestion,
    /// This person may not do that.
    NotPermitted,
    /// A stored row fails its authentication.
    Damaged,
    /// The key is missing, unreadable or not this store's.
    Key,
    /// The store cannot be opened, read or written.
    Store,
    /// An embedder or summariser failed, or its model is not the store's.
    Model,
}

/// Why an operation was refused or failed. An error never allows a call.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    code: ErrorCode,
    message: String,
    limit: Option<&'static str>,
}

/// The result of an operation.
pub type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    /// An error that says what happened and, where it can, what to do next.
    pub fn new(code: ErrorCode, message: impl Into<String>) -> Self {
        Self { code, message: message.into(), limit: None }
    }

    #[doc(hidden)]
    pub fn past(limit: &'static str, message: String) -> Self {
        Self { code: ErrorCode::Limit, message, limit: Some(limit) }
    }

    /// The key of the policy's `[limits]` that the input is past, if that is why it was refused.
    pub fn limit(&self) -> Option<&str> {
        self.limit
    }

    /// The stable kind of this error.
    pub fn code(&self) -> ErrorCode {
        self.code
    }

    /// Whether memwarden itself failed, as opposed to refusing its input.
    pub fn is_fault(&self) -> bool {
        matches!(self.code, ErrorCode::Key | ErrorCode::Store | ErrorCode::Model)
    }
}

/// Returns early with an [`Error`] of the given code.
#[macro_export]
#[doc(hidden)]
macro_rules! refuse {
    ($code:ident, $($message:tt)*) => {
        return Err($crate::Error::new($crate::ErrorCode::$code, format!($($message)*)))
    };
}

/// A user's text for a message: in backticks, short, and with no control character.
pub fn quoted(text: impl AsRef<str>) -> String {
    const SHOWN: usize = 120;
    let mut chars = text.as_ref().chars();
    let head: String = chars.by_ref().take(SHOWN).collect();
    format!("`{}{}`", crate::visible(&head), if chars.next().is_some() { "…" } else { "" })
}

/// The end of a message about an unknown word: the one that was probably meant, or all of them.
pub fn suggest(given: &str, known: &[&str]) -> String {
    let given: String = given.to_lowercase().chars().take(64).collect();
    let likeness = |word: &str| {
        let abbreviates = given.len() > 2 && (word.contains(&given) || given.starts_with(word));
        strsim::normalized_damerau_levenshtein(&given, word).max(if abbreviates {
            0.6
        } else {
            0.0
        })
    };
    match known.iter().map(|word| (likeness(word), word)).max_by(|a, b| a.0.total_cmp(&b.0)) {
        Some((score, word)) if score >= 0.55 => format!("did you mean `{word}`?"),
        _ => format!("expected one of `{}`", known.join("`, `")),
    }
}
