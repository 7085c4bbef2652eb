use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{EventId, MemoryId, SessionId, TenantId, UserId, setters};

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
}

impl Approve {
    /// The session's user approves the held call with this id, once.
    pub fn new(session: impl Into<SessionId>, call: impl Into<EventId>) -> Self {
        Self { session: session.into(), call: call.into(), by: None, always: None }
    }

    setters! {
        /// Who answers: the session's user or a curator.
        by: UserId;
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
}

impl Reject {
    /// The session's user rejects the held call with this id.
    pub fn new(session: impl Into<SessionId>, call: impl Into<EventId>) -> Self {
        Self { session: session.into(), call: call.into(), by: None }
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
