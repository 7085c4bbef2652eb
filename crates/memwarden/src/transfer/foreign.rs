//! Memories from elsewhere: the plain line, into which every other format is read.

use memwarden_core::{derivation::Node, refuse};
use serde::{Deserialize, de::IgnoredAny};

use super::import::{Import, Incoming};
use crate::{
    Authority, Error, ErrorCode, Fields, Memory, MemoryId, Result, Risk, Scope, Source, Timestamp,
    UserId, state::new_id,
};

/// The most of anything that is written once and goes into many memories, such as a heading.
const REPEATED_BYTES: usize = 4096;

/// A line of plain JSON Lines.
#[derive(Clone, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Plain {
    pub text: String,
    #[serde(alias = "author")]
    pub user: Option<UserId>,
    pub id: Option<MemoryId>,
    pub source: Option<Source>,
    pub time: Option<Timestamp>,
    pub scope: Option<Scope>,
    pub risk: Option<Risk>,
    pub metadata: Option<Fields>,
    pub expires: Option<Timestamp>,
    pub vector: Option<Vec<f32>>,
    /// A file does not choose its own.
    #[serde(rename = "authority")]
    pub _authority: Option<IgnoredAny>,
}

impl Plain {
    /// The size of what several memories may have in common.
    pub fn shared_bytes(&self) -> usize {
        let metadata = serde_json::to_vec(&self.metadata).map_or(0, |json| json.len());
        metadata + self.user.as_ref().map_or(0, |user| user.as_str().len())
    }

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
        Ok(Incoming { line, memory, is_named, origins, found_in: Vec::new(), vector: self.vector })
    }
}

pub(super) fn check_repeated(what: &str, bytes: usize) -> Result<()> {
    if bytes > REPEATED_BYTES {
        refuse!(Limit, "{what} may have at most {REPEATED_BYTES} bytes, and this has {bytes}");
    }
    Ok(())
}

/// Adds a hint to the error for a first line that is not plain, if it looks like another format.
pub(super) fn hint_at_format(line: &str, error: Error) -> Error {
    let has = |keys: &[&str]| keys.iter().any(|key| line.contains(&format!("\"{key}\"")));
    let (file, format) = match line {
        _ if has(&["entityType", "relationType"]) => ("the MCP memory server's file", "mcp-memory"),
        _ if line == "{"
            || line.starts_with('[')
            || has(&["results", "memories", "user_id", "userId"]) =>
        {
            ("a file from mem0", "mem0")
        }
        _ if !line.starts_with('{') => ("notes in Markdown", "markdown"),
        _ => return error,
    };
    let hint = format!("each line must be one memory; for {file}, choose the format `{format}`");
    Error::new(ErrorCode::Malformed, format!("{error}; {hint}"))
}
