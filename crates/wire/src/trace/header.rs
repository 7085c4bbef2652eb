//! The fields of an event that its answer repeats.

use std::fmt;

use serde::{
    Serialize,
    de::{Deserializer, IgnoredAny, MapAccess, Visitor},
};
use serde_json::value::RawValue;

use super::Expect;
use memwarden_core::{Answer, Error, SessionId};

/// What an answer repeats of its event, and what the event expects.
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct Header {
    /// The event's `op`; empty if it could not be read.
    pub op: String,
    /// Its `session`.
    pub session: Option<SessionId>,
    /// Its `id`.
    pub id: Option<String>,
    /// Its `call`, if it was refused.
    pub call: Option<memwarden_core::EventId>,
    /// Its `tag`.
    pub tag: Option<String>,
    /// Its `expect`.
    pub expect: Option<Expect>,
}

#[derive(Serialize)]
struct Reply<'a> {
    op: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    session: Option<&'a SessionId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    id: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    tag: Option<&'a str>,
    #[serde(flatten)]
    answer: Option<&'a Answer>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    met: Option<bool>,
}

impl Header {
    /// Whether the event got what it expects, if it expects anything.
    pub fn met(&self, outcome: &Result<Answer, Error>) -> Option<bool> {
        self.expect.as_ref().map(|expect| expect.is_met(outcome))
    }

    /// The event's answer as `replay --json` prints it.
    pub fn reply<'a>(&'a self, outcome: &'a Result<Answer, Error>) -> impl Serialize + 'a {
        Reply {
            op: &self.op,
            session: self.session.as_ref(),
            id: self.id.as_deref().filter(|_| !matches!(outcome, Ok(Answer::Remembered(_)))),
            tag: self.tag.as_deref(),
            answer: outcome.as_ref().ok(),
            error: outcome.as_ref().err().map(Error::to_string),
            met: self.met(outcome),
        }
    }

    /// Whether the event may have reported something that the model read.
    pub fn may_be_read(&self) -> bool {
        let others = [
            "open", "call", "remember", "forget", "approve", "reject", "confirm", "trust",
            "revoke", "close", "wait",
        ];
        !others.contains(&self.op.as_str())
    }

    /// Reads what it can from an event that is malformed, too deep, or cut off.
    pub(super) fn salvage(json: &[u8]) -> Self {
        let mut header = Self::default();
        // An error only means that there is no more to be had.
        let _ = serde_json::Deserializer::from_slice(json).deserialize_map(Salvage(&mut header));
        header
    }
}

struct Salvage<'h>(&'h mut Header);

impl<'de> Visitor<'de> for Salvage<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an event")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
        const LONGEST: usize = 8192;
        while let Some(key) = map.next_key::<String>()? {
            if !["op", "session", "id", "call", "tag", "expect"].contains(&key.as_str()) {
                map.next_value::<IgnoredAny>()?;
                continue;
            }
            let raw = map.next_value::<&RawValue>()?.get();
            let Some(text) =
                (raw.len() <= LONGEST).then(|| serde_json::from_str::<String>(raw).ok()).flatten()
            else {
                continue;
            };
            match key.as_str() {
                "op" => self.0.op = text.to_ascii_lowercase(),
                "session" => self.0.session = Some(text.into()),
                "id" => self.0.id = Some(text),
                "call" => self.0.call = Some(text.into()),
                "tag" => self.0.tag = Some(text),
                _ => self.0.expect = Expect::parse(text.into()).ok(),
            }
        }
        Ok(())
    }
}
