//! What a line of a trace expects.

use std::{collections::BTreeMap, fmt};

use serde_json::Value;

use memwarden_core::{
    Answer, Authority, Decision, Error, ErrorCode, MemoryId, Result, quoted, refuse,
    screening::ScreenVerdict, suggest,
};

/// An event's `expect`.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Expect {
    /// This decision; in shadow mode, the real one.
    Decision(Decision),
    /// This authority.
    Authority(Authority),
    /// This verdict of the screen. For a memory, `block` is quarantine.
    Screen(ScreenVerdict),
    /// That the event is refused.
    Error,
    /// Each of these memories with this authority, or absent.
    Memories(BTreeMap<MemoryId, Option<Authority>>),
}

impl Expect {
    pub(super) fn parse(value: Value) -> Result<Self> {
        const WORDS: &[&str] = &[
            "allow",
            "confirm",
            "deny",
            "external",
            "trusted",
            "user",
            "confirmed",
            "pass",
            "suspect",
            "block",
            "error",
        ];
        match value {
            Value::String(word) if word.eq_ignore_ascii_case("error") => Ok(Self::Error),
            Value::String(word) => match word
                .parse()
                .map(Self::Decision)
                .or_else(|_| word.parse().map(Self::Authority))
                .or_else(|_| word.parse().map(Self::Screen))
            {
                Ok(expect) => Ok(expect),
                Err(_) => refuse!(
                    Malformed,
                    "`expect` cannot be {}; {}",
                    quoted(&word),
                    suggest(&word, WORDS)
                ),
            },
            Value::Object(_) => serde_json::from_value(value)
                .map(Self::Memories)
                .map_err(|error| Error::new(ErrorCode::Malformed, format!("`expect`: {error}"))),
            _ => refuse!(
                Malformed,
                "`expect` is a decision, an authority, \"error\", or an object from memory id to authority"
            ),
        }
    }

    pub(super) fn is_met(&self, outcome: &Result<Answer>) -> bool {
        match (self, outcome) {
            (Self::Error, Err(error)) => !error.is_fault(),
            (Self::Decision(decision), Ok(Answer::Verdict(verdict))) => {
                verdict.real_decision() == *decision
            }
            (Self::Authority(expected), Ok(Answer::Read { authority, .. })) => {
                authority == expected
            }
            (Self::Authority(expected), Ok(Answer::Remembered(memory))) => {
                memory.authority == *expected
            }
            (Self::Screen(expected), Ok(Answer::Screened(screened))) => {
                screened.real_verdict() == *expected
            }
            (Self::Screen(expected), Ok(Answer::Remembered(memory))) => {
                memory.trust.as_ref().is_some_and(|trust| trust.verdict() == *expected)
            }
            (Self::Memories(expected), Ok(Answer::Recalled { memories, .. })) => {
                expected.iter().all(|(id, authority)| {
                    memories.iter().find(|memory| memory.id == *id).map(|memory| memory.authority)
                        == *authority
                })
            }
            _ => false,
        }
    }
}

impl fmt::Display for Expect {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Decision(decision) => decision.fmt(f),
            Self::Authority(authority) => authority.fmt(f),
            Self::Screen(verdict) => verdict.fmt(f),
            Self::Error => f.write_str("error"),
            Self::Memories(memories) => {
                f.write_str(&serde_json::to_string(memories).map_err(|_| fmt::Error)?)
            }
        }
    }
}
