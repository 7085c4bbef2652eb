use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{EventId, Fields, Grant, MemoryId, SessionId, Source, TenantId, UserId, setters};

/// A person's yes to an open question. It must never come through the model.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each field is described at its setter")]
pub struct Approve {
    pub session: SessionId,
    pub call: EventId,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub by: Option<UserId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub always: Option<Vec<String>>,
    #[serde(skip_serializing_if = "Fields::is_empty")]
    pub up_to: Fields,
    #[serde(skip_serializing_if = "Fields::is_empty")]
    pub under: Fields,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub seconds: Option<u64>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub also: Vec<EventId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub trust: Option<Source>,
}

impl Approve {
    /// The session's user approves the held call with this id, once.
    pub fn new(session: impl Into<SessionId>, call: impl Into<EventId>) -> Self {
        Self {
            session: session.into(),
            call: call.into(),
            by: None,
            always: None,
            up_to: Fields::new(),
            under: Fields::new(),
            seconds: None,
            also: Vec::new(),
            trust: None,
        }
    }

    setters! {
        /// Who answers: the session's user or a curator.
        by: UserId;
        /// How long the standing approval lasts, if that is less than the policy allows. One for a folder
        /// otherwise lasts as long as an approval does: an hour, by default.
        seconds: u64;
        /// Also trusts this sender from now on.
        trust: Source;
    }

    /// Also approves these calls of the same question.
    #[must_use]
    pub fn also(self, calls: impl IntoIterator<Item = impl Into<EventId>>) -> Self {
        Self { also: calls.into_iter().map(Into::into).collect(), ..self }
    }

    /// The standing approval covers this argument up to a number. Name the payee with [`Approve::always`].
    #[must_use]
    pub fn up_to(mut self, arg: impl Into<String>, most: impl Into<serde_json::Value>) -> Self {
        self.up_to.insert(arg.into(), most.into());
        self
    }

    /// Also leaves a standing approval for this argument within a folder.
    #[must_use]
    pub fn under(mut self, arg: impl Into<String>, folder: impl Into<String>) -> Self {
        self.under.insert(arg.into(), folder.into().into());
        self
    }

    /// Also leaves one of the grants that the question offers.
    #[must_use]
    pub fn grant(self, Grant { always, up_to, under }: Grant) -> Self {
        Self { always: Some(always), up_to, under, ..self }
    }

    /// Also leaves a standing approval for these arguments, with exactly their values in the call.
    #[must_use]
    pub fn always(self, args: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { always: super::collect(args), ..self }
    }
}

/// A person's no to an open question. The same call is denied until the user writes again.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each field is described at its setter")]
pub struct Reject {
    pub session: SessionId,
    pub call: EventId,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub by: Option<UserId>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub also: Vec<EventId>,
}

impl Reject {
    /// Also rejects these calls of the same question.
    #[must_use]
    pub fn also(self, calls: impl IntoIterator<Item = impl Into<EventId>>) -> Self {
        Self { also: calls.into_iter().map(Into::into).collect(), ..self }
    }

    /// The session's user rejects the held call with this id.
    pub fn new(session: impl Into<SessionId>, call: impl Into<EventId>) -> Self {
        Self { session: session.into(), call: call.into(), by: None, also: Vec::new() }
    }

    setters! {
        /// Who answers: the session's user or a curator.
        by: UserId;
    }
}

/// A person saw a memory and vouches for it.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each field is described at its setter")]
pub struct Confirm {
    pub memory: MemoryId,
    pub by: UserId,
    pub tenant: TenantId,
}

impl Confirm {
    /// `by` is the memory's author or a curator.
    pub fn new(memory: impl Into<MemoryId>, by: impl Into<UserId>) -> Self {
        Self { memory: memory.into(), by: by.into(), tenant: TenantId::default() }
    }

    setters! {
        /// The memory's tenant.
        tenant: TenantId;
    }
}

/// A person trusts a sender, for themselves. It must never come through the model.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each field is described at its setter")]
pub struct TrustSource {
    pub source: Source,
    pub user: UserId,
    pub tenant: TenantId,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub by: Option<UserId>,
}

impl TrustSource {
    /// `user` trusts this one source, such as `email:bob@example.com`.
    pub fn new(source: impl Into<Source>, user: impl Into<UserId>) -> Self {
        Self { source: source.into(), user: user.into(), tenant: TenantId::default(), by: None }
    }

    setters! {
        /// The user's tenant.
        tenant: TenantId;
        /// Who says so: the user or a curator.
        by: UserId;
    }
}

/// What is revoked.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Target {
    /// Every source that matches this pattern, in which `*` matches anything.
    Source(String),
    /// A person: what they typed, wrote, confirmed and approved.
    User(UserId),
    /// A memory.
    Memory(MemoryId),
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Source(pattern) => write!(f, "source {pattern}"),
            Self::User(user) => write!(f, "user {user}"),
            Self::Memory(memory) => write!(f, "memory {memory}"),
        }
    }
}

/// Withdraws whatever derives from a source, a user or a memory, at any depth.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each field is described at its setter")]
pub struct Revoke {
    #[serde(flatten)]
    pub target: Target,
    pub tenant: TenantId,
}

impl Revoke {
    /// Revokes this, in the default tenant.
    pub fn new(target: Target) -> Self {
        Self { target, tenant: TenantId::default() }
    }

    setters! {
        /// The tenant in which to revoke.
        tenant: TenantId;
    }
}
