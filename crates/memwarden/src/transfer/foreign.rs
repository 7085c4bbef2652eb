//! Memories from elsewhere: plain JSON Lines, and mem0's lists.

use std::{io::Read, time::Duration};

use memwarden_core::{derivation::Node, quoted, refuse};
use serde::{Deserialize, de::IgnoredAny};
use serde_json::{Value, value::RawValue};

use super::{
    import::{Import, Incoming},
    lines::{at, empty, malformed, object, unreadable},
};
use crate::{
    Authority, Error, ErrorCode, Fields, Memory, MemoryId, Result, Risk, Scope, Source, Timestamp,
    UserId, state::new_id,
};

/// A mem0 file is one JSON value, so it is read whole.
const MEM0_BYTES: u64 = 1 << 30;

/// A line of plain JSON Lines.
#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Plain {
    text: String,
    #[serde(alias = "author")]
    user: Option<UserId>,
    id: Option<MemoryId>,
    source: Option<Source>,
    time: Option<Timestamp>,
    scope: Option<Scope>,
    risk: Option<Risk>,
    metadata: Option<Fields>,
    expires: Option<Timestamp>,
    vector: Option<Vec<f32>>,
    /// A file does not choose its own.
    #[serde(rename = "authority")]
    _authority: Option<IgnoredAny>,
}

impl Plain {
    pub fn incoming(self, line: usize, import: &Import, now: Timestamp) -> Result<Incoming> {
        let Some(user) = self.user.or_else(|| import.user.clone()) else {
            refuse!(Malformed, "the memory has no user; give it one, or name one for the import");
        };
        if self.text.trim().is_empty() {
            refuse!(Malformed, "the memory has no text");
        }
        self.source.as_ref().map_or(Ok(()), Source::check)?;
        let is_named = self.id.is_some();
        let mut memory = Memory::external(
            import.tenant.clone().unwrap_or_default(),
            self.id.map_or_else(new_id, Ok)?,
            user,
            // The source that a file claims would pass for a label in a prompt, so it is only an origin.
            import.source.clone(),
            self.text,
            self.time.map_or(now, |time| time.min(now)),
        );
        memory.scope = self.scope.unwrap_or(Scope::Private);
        (memory.metadata, memory.expires) = (self.metadata.unwrap_or_default(), self.expires);
        let authority = import.authority.unwrap_or(Authority::External);
        memory.vouch(authority, self.risk.unwrap_or(Risk::High))?;
        let origins =
            [import.source.clone()].into_iter().chain(self.source).map(Node::Source).collect();
        Ok(Incoming { line, memory, is_named, origins, vector: self.vector })
    }
}

/// An item of mem0's `get_all`.
#[derive(Deserialize)]
struct Mem0 {
    memory: String,
    id: Option<MemoryId>,
    user_id: Option<UserId>,
    created_at: Option<Timestamp>,
    updated_at: Option<Timestamp>,
    expiration_date: Option<String>,
    metadata: Option<Fields>,
    #[serde(flatten)]
    rest: Fields,
}

/// mem0's own fields that become metadata.
const KEPT: [&str; 7] =
    ["agent_id", "app_id", "run_id", "actor_id", "role", "attributed_to", "categories"];

impl Mem0 {
    fn plain(self) -> Result<Plain> {
        let mut metadata = self.metadata.unwrap_or_default();
        let is_kept = |(key, value): &(String, Value)| KEPT.contains(&&**key) && !value.is_null();
        metadata.extend(self.rest.into_iter().filter(is_kept));
        Ok(Plain {
            text: self.memory,
            user: self.user_id,
            id: self.id,
            time: self.updated_at.or(self.created_at),
            metadata: Some(metadata),
            expires: self.expiration_date.as_deref().map(end_of).transpose()?,
            ..Plain::default()
        })
    }
}

/// mem0 recalls a memory until its last day is over in UTC.
fn end_of(day: &str) -> Result<Timestamp> {
    match format!("{day}T00:00:00Z").parse::<Timestamp>() {
        Ok(start) => Ok(start.after(Duration::from_hours(24))),
        Err(_) => {
            refuse!(Malformed, "`expiration_date`: {} is not a day such as 2027-01-31", quoted(day))
        }
    }
}

#[derive(Deserialize)]
struct Wrapper<'j> {
    #[serde(borrow, alias = "memories")]
    results: Option<Vec<&'j RawValue>>,
}

/// Gives `take` each memory with its line, from any number of lists, `{"results": […]}` and single items.
pub(super) fn each_of_mem0(
    input: impl Read,
    mut take: impl FnMut(usize, Plain) -> Result<()>,
) -> Result<()> {
    let mut bytes = Vec::new();
    if input.take(MEM0_BYTES + 1).read_to_end(&mut bytes).map_err(unreadable)? as u64 > MEM0_BYTES {
        refuse!(Limit, "a mem0 file has at most {MEM0_BYTES} bytes; split it");
    }
    let json = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes);
    if json.trim_ascii().is_empty() {
        return Err(empty());
    }
    let (mut line, mut counted) = (1, 0);
    let mut line_of = |value: &RawValue| {
        let start = value.get().as_ptr().addr() - json.as_ptr().addr();
        line += json
            .get(counted..start)
            .unwrap_or_default()
            .iter()
            .filter(|byte| **byte == b'\n')
            .count();
        counted = start;
        line
    };
    for value in serde_json::Deserializer::from_slice(json).into_iter::<&RawValue>() {
        let value = value.map_err(|error| at(error.line())(malformed(&error)))?;
        let items = if value.get().starts_with('[') {
            serde_json::from_str(value.get()).map_err(|error| malformed(&error))
        } else {
            object(value.get()).map(|wrapper: Wrapper<'_>| wrapper.results.unwrap_or(vec![value]))
        };
        for item in items.map_err(at(line_of(value)))? {
            let line = line_of(item);
            object(item.get())
                .and_then(Mem0::plain)
                .and_then(|plain| take(line, plain))
                .map_err(at(line))?;
        }
    }
    Ok(())
}

/// Adds a hint to the error for a first line that is not plain, if it looks like mem0's.
pub(super) fn hint_at_mem0(line: &str, error: Error) -> Error {
    let is_likely = line == "{"
        || line.starts_with('[')
        || [r#""results""#, r#""memories""#, r#""user_id""#].iter().any(|key| line.contains(key));
    if !is_likely {
        return error;
    }
    let hint = "each line must be one memory; for a file from mem0, choose the format `mem0`";
    Error::new(ErrorCode::Malformed, format!("{error}; {hint}"))
}
