//! Memories, and what each is worth to a reader.

pub(crate) mod facts;
mod merge;
pub(crate) mod poison;
mod prompt;
mod reader;
mod search;
pub(crate) mod secrets;
mod trusted;

pub use facts::{Fetch, News};
pub use merge::MergeKind;
pub use poison::Poison;
pub use prompt::render_memories;
pub use reader::{Reader, Shelf};
pub use search::{Search, Tier};
use serde::{Deserialize, Serialize};

use crate::{
    Authority, Error, ErrorCode, EventId, Fields, Label, Limits, MemoryId, Policy, Recollection,
    Remembered, Result, Risk, SessionId, Source, TenantId, Timestamp, UserId,
    derivation::{Edge, Node},
    event::Scope,
    quoted, refuse,
    screening::{Example, Trust},
};
use memwarden_policy::within;
use memwarden_text::{
    json::{self, Digest, Digester},
    leaks::Secret,
};

/// A stored memory. Its authority for a given reader comes with a recall.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Memory {
    /// Its id, unique in the tenant.
    pub id: MemoryId,
    /// Its tenant.
    pub tenant: TenantId,
    /// Its text; empty once erased.
    pub text: String,
    /// The user for whom it was stored.
    pub author: UserId,
    /// Where its text came from: `agent`, `user`, or the source that was quoted.
    pub source: Source,
    /// When it was stored.
    pub time: Timestamp,
    /// The label that it was stored with, before any confirmation.
    #[serde(flatten)]
    pub label: Label,
    /// The secrets that it restates, beyond those that its text shows to be secrets.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[doc(hidden)]
    pub secrets: Vec<Secret>,
    /// Who may recall it.
    pub scope: Scope,
    /// The host's own fields.
    #[serde(default, skip_serializing_if = "Fields::is_empty")]
    pub metadata: Fields,
    /// The instant from which it is no longer recalled.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub expires: Option<Timestamp>,
    /// What the screen made of it, if the policy had `[screen]` when it was stored.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub trust: Option<Trust>,
    /// The event that stored it, if a session did.
    #[serde(skip)]
    #[doc(hidden)]
    pub written: Option<Written>,
    /// The memories that keep, word for word, what it restates of the user's own.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub restates: Vec<MemoryId>,
    /// The older memories on its subject that were withdrawn when it was stored.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub replaces: Vec<MemoryId>,
    /// Who has confirmed it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub confirmed_by: Vec<UserId>,
    /// The withdrawals that apply to it. It is recalled only while there are none.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub withdrawn_by: Vec<u64>,
    /// Whether it has been erased for good.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub erased: bool,
}

/// The `remember` that stored a memory.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Written {
    /// Its session.
    pub session: SessionId,
    /// How many entries the session's journal had.
    pub at: u64,
    /// The event that it quoted.
    pub quote: Option<EventId>,
    /// The risk label that it asked for.
    pub risk: Risk,
}

/// The error for a memory that does not exist, or that the asker may not see.
pub fn unknown_memory(id: &MemoryId) -> Error {
    Error::new(ErrorCode::NotFound, format!("there is no memory {}", quoted(id)))
}

impl Memory {
    /// A private memory that supports nothing.
    #[doc(hidden)]
    pub fn external(
        tenant: TenantId,
        id: MemoryId,
        author: UserId,
        source: Source,
        text: String,
        time: Timestamp,
    ) -> Self {
        Self {
            id,
            tenant,
            text,
            author,
            source,
            time,
            label: Label::of(Authority::External),
            secrets: Vec::new(),
            scope: Scope::Private,
            metadata: Fields::new(),
            expires: None,
            trust: None,
            written: None,
            restates: Vec::new(),
            replaces: Vec::new(),
            confirmed_by: Vec::new(),
            withdrawn_by: Vec::new(),
            erased: false,
        }
    }

    /// Its authority for its author.
    pub fn authority(&self) -> Authority {
        if self.confirmed_by.contains(&self.author) {
            Authority::Confirmed
        } else {
            self.label.authority()
        }
    }

    /// Whether it is neither withdrawn nor erased.
    pub fn is_active(&self) -> bool {
        self.withdrawn_by.is_empty() && !self.erased
    }

    /// Whether it can be recalled at `now`.
    pub fn is_live(&self, now: Timestamp) -> bool {
        self.is_active() && self.expires.is_none_or(|expires| now < expires)
    }

    fn is_curated(&self, policy: &Policy) -> bool {
        self.confirmed_by.iter().any(|person| policy.is_curator(person))
    }

    pub(crate) fn is_confirmed(&self, policy: &Policy) -> bool {
        self.confirmed_by.contains(&self.author) || self.is_curated(policy)
    }
}

#[doc(hidden)]
impl Memory {
    /// Refuses a memory that is past a limit or has a bad name.
    pub fn check(&self, limits: &Limits) -> Result<()> {
        self.id
            .check()
            .and(self.tenant.check())
            .and(self.author.check())
            .and(self.source.check())?;
        limits.check_values(self.metadata.values(), 2)?;
        let metadata = if self.metadata.is_empty() { 0 } else { json::fields_size(&self.metadata) };
        within(
            self.text.len() + metadata,
            limits.memory_bytes,
            "memory_bytes",
            "the memory's size in bytes is",
        )
    }

    /// The same for memories that are not stored twice.
    pub fn fingerprint(&self) -> Digest {
        let mut digester = Digester::new("memory");
        digester.text(&self.tenant).text(&self.author).text(&self.text).text(self.scope.as_str());
        digester.text(self.label.authority().as_str()).text(self.label.risk().as_str());
        // A note that restates a secret is not the twin of one that was stored before it was known.
        for secret in &self.secrets {
            digester.text(&secret.value);
        }
        digester.fields(&self.metadata).maybe(self.expires.map(|time| time.to_string())).finish()
    }

    /// Checks that `planned`, which has this memory's id, comes from the same event.
    pub fn check_repeat(&self, planned: &Self) -> Result<()> {
        let event = |memory: &Self| {
            memory.written.as_ref().map(|by| (by.session.clone(), by.quote.clone(), by.risk))
        };
        let content = |memory| {
            let Self { text, scope, metadata, expires, .. }: &Self = memory;
            (text, scope, metadata, expires)
        };
        if event(self) != event(planned) || !(self.erased || content(self) == content(planned)) {
            refuse!(
                IdReused,
                "the id {} belongs to another memory; give this one its own",
                quoted(&self.id)
            );
        }
        Ok(())
    }

    /// The answer to the `remember` that stored it.
    pub fn remembered(&self) -> Remembered {
        Remembered {
            id: self.id.clone(),
            authority: self.label.authority(),
            risk: self.label.risk(),
            trust: self.trust.clone(),
        }
    }

    /// The memory as a reader gets it, for whom it has this label.
    pub fn recollection(self, label: Label) -> Recollection {
        let Self { id, text, source, author, time, metadata, trust, .. } = self;
        Recollection {
            example: Example::parse(&text).filter(|example| example.to_string() == text),
            trust_score: trust.map(|trust| trust.score),
            id,
            text,
            authority: label.authority(),
            risk: label.risk(),
            source,
            author,
            time,
            metadata,
        }
    }

    /// Records that a person vouches for it. Gives what it now derives from, unless they had before.
    pub fn confirm(
        &mut self,
        policy: &Policy,
        by: &UserId,
        now: Timestamp,
    ) -> Result<Option<Edge>> {
        if !self.is_live(now) {
            refuse!(NotFound, "the memory {} has been withdrawn or has expired", quoted(&self.id));
        }
        if *by != self.author && !policy.is_curator(by) {
            refuse!(
                NotPermitted,
                "{} cannot confirm the memory {}; only its author or a curator can",
                quoted(by),
                quoted(&self.id)
            );
        }
        if self.confirmed_by.contains(by) {
            return Ok(None);
        }
        self.confirmed_by.push(by.clone());
        Ok(Some(Edge { origin: Node::User(by.clone()), heir: Node::Memory(self.id.clone()) }))
    }

    /// Whether its metadata has each of these fields, with the same value. Numbers go by value.
    pub fn has_metadata(&self, wanted: &Fields) -> bool {
        let has = |(key, wanted)| self.metadata.get(key).is_some_and(|own| json::same(own, wanted));
        wanted.iter().all(has)
    }

    /// Removes its text and metadata. Its id and provenance stay, so that revocations pass through it.
    pub fn erase(&mut self) {
        (self.text, self.metadata, self.erased) = (String::new(), Fields::new(), true);
        self.secrets.clear();
    }
}
