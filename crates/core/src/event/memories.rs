use serde::Serialize;

use crate::{
    Authority, EventId, Fields, MemoryId, Risk, SessionId, Timestamp, keywords, screening::Example,
    setters,
};

keywords! {
    /// Who may recall a memory.
    #[non_exhaustive]
    Scope, "a scope" {
        /// Only its author.
        Private = "private",
        /// Other users of the tenant too, as the policy's `sharing` says.
        Shared = "shared",
    }
}

/// What a [`Remember`] stores.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Content {
    /// Text that the agent wrote. It gets the session's floor.
    Text(String),
    /// A `user` or `observe` event, with its own text, authority and source.
    Quote(EventId),
    /// A worked example that the agent wrote. It is stored as text, and gets the session's floor.
    Example(Example),
}

/// Stores a memory.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each field is described at its setter")]
pub struct Remember {
    pub session: SessionId,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<MemoryId>,
    #[serde(flatten)]
    pub content: Content,
    pub scope: Scope,
    pub risk: Risk,
    #[serde(skip_serializing_if = "Fields::is_empty")]
    pub metadata: Fields,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expires: Option<Timestamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub vector: Option<Vec<f32>>,
}

impl Remember {
    pub(crate) fn new(session: SessionId, content: Content) -> Self {
        let (scope, risk, metadata) = (Scope::Private, Risk::High, Fields::new());
        Self { session, id: None, content, scope, risk, metadata, expires: None, vector: None }
    }

    /// Stores text that the agent wrote.
    pub fn text(session: impl Into<SessionId>, text: impl Into<String>) -> Self {
        Self::new(session.into(), Content::Text(text.into()))
    }

    /// Stores a worked example.
    pub fn example(session: impl Into<SessionId>, example: Example) -> Self {
        Self::new(session.into(), Content::Example(example))
    }

    /// Stores the `user` or `observe` event with this id, word for word.
    pub fn quote(session: impl Into<SessionId>, event: impl Into<EventId>) -> Self {
        Self::new(session.into(), Content::Quote(event.into()))
    }

    setters! {
        /// Names the memory, and makes the event repeatable.
        id: MemoryId;
        /// Who may recall it. The default is its author alone.
        scope: Scope;
        /// The riskiest call that it may support. The default is high.
        risk: Risk;
        /// The host's own fields, by which a recall can filter. They are never evidence.
        metadata: Fields;
        /// The instant from which it is no longer recalled.
        expires: Timestamp;
        /// The host's own embedding of the text.
        vector: Vec<f32>;
    }
}

/// Fetches memories for a prompt. They become the session's evidence.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each field is described at its setter")]
pub struct Recall {
    pub session: SessionId,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<EventId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub query: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ids: Option<Vec<MemoryId>>,
    pub limit: usize,
    pub min_authority: Authority,
    #[serde(skip_serializing_if = "Fields::is_empty")]
    pub metadata: Fields,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub vector: Option<Vec<f32>>,
    #[serde(skip)]
    pub by_model: bool,
}

impl Recall {
    /// Up to four memories that match the user's latest message.
    pub fn new(session: impl Into<SessionId>) -> Self {
        let (session, min_authority, metadata) =
            (session.into(), Authority::External, Fields::new());
        Self {
            session,
            id: None,
            query: None,
            ids: None,
            limit: 4,
            min_authority,
            metadata,
            vector: None,
            by_model: false,
        }
    }

    setters! {
        /// Makes the event repeatable.
        id: EventId;
        /// The model's own query. Below a floor of `user`, results are then capped at the floor.
        query: String;
        /// Leaves out weaker memories.
        min_authority: Authority;
        /// Only memories whose metadata has all these fields with these values.
        metadata: Fields;
        /// The host's own embedding of the query. If it is of the model's query, give that query too.
        vector: Vec<f32>;
        /// Says that the model may have chosen `ids`, `metadata` or `vector`, which then count as a `query`.
        by_model: bool;
    }

    /// How many memories at most.
    #[must_use]
    pub fn limit(self, limit: usize) -> Self {
        Self { limit, ..self }
    }

    /// The hits of the host's own search, best first. If they came from the model's query, give it too.
    #[must_use]
    pub fn ids(self, ids: impl IntoIterator<Item = impl Into<MemoryId>>) -> Self {
        Self { ids: super::collect(ids), ..self }
    }
}

/// Withdraws one of the user's memories. It is held like a call if the memory is above the floor.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each field is described at its setter")]
pub struct Forget {
    pub session: SessionId,
    pub id: EventId,
    pub memory: MemoryId,
}

impl Forget {
    /// `id` names this request, as a call's does.
    pub fn new(
        session: impl Into<SessionId>,
        id: impl Into<EventId>,
        memory: impl Into<MemoryId>,
    ) -> Self {
        Self { session: session.into(), id: id.into(), memory: memory.into() }
    }
}
