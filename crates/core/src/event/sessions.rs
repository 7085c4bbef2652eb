use serde::Serialize;

use crate::{Authority, EventId, Project, SessionId, TenantId, UserId, keywords, setters};

keywords! {
    /// How much of what the model reads the host can report.
    #[non_exhaustive]
    View, "a view" {
        /// Everything.
        Full = "full",
        /// Not everything, so the floor is `external` from the start.
        Partial = "partial",
    }
}

/// Starts a session: one model context, working for one user.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each field is described at its setter")]
pub struct Open {
    pub session: SessionId,
    pub user: UserId,
    pub tenant: TenantId,
    pub view: View,
    pub user_authority: Authority,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub time_zone: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub project: Option<Box<Project>>,
}

impl Open {
    /// A session with a full view, in the default tenant.
    pub fn new(session: impl Into<SessionId>, user: impl Into<UserId>) -> Self {
        let (session, user) = (session.into(), user.into());
        Self {
            session,
            user,
            tenant: TenantId::default(),
            view: View::Full,
            user_authority: Authority::User,
            time_zone: None,
            project: None,
        }
    }

    setters! {
        /// The tenant that the session and its memories belong to.
        tenant: TenantId;
        /// Whether the host can report everything that the model reads.
        view: View;
        /// `External` or `Trusted` for a customer or a stranger, whose words then count no higher.
        user_authority: Authority;
        /// The user's time zone, such as `Europe/Berlin` or `+02:00`, in which dates are read.
        time_zone: String;
        /// Where a coding agent works. The first `open` settles it, and one that comes again changes nothing.
        project: Box<Project>;
    }
}

/// Starts a session with another's evidence: a sub-agent, a trimmed thread or an extractor.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each field is described at its setter")]
pub struct OpenChild {
    pub session: SessionId,
    pub parent: SessionId,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub keep: Option<Vec<EventId>>,
}

impl OpenChild {
    /// A child that has read everything its parent has.
    pub fn new(session: impl Into<SessionId>, parent: impl Into<SessionId>) -> Self {
        Self { session: session.into(), parent: parent.into(), keep: None }
    }

    /// Starts with only these `user` and `observe` events, and the floor that they give.
    #[must_use]
    pub fn keep(self, ids: impl IntoIterator<Item = impl Into<EventId>>) -> Self {
        Self { keep: super::collect(ids), ..self }
    }
}

/// Ends a session. Its later events are errors; its children go on.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Close {
    /// The session to end.
    pub session: SessionId,
}

impl Close {
    /// Ends this session.
    pub fn new(session: impl Into<SessionId>) -> Self {
        Self { session: session.into() }
    }
}
