use serde::Serialize;

use crate::{EventId, SessionId, Source, Timestamp, ToolName, setters};

/// What a person typed. Pasted or attached text, and anything a model wrote, is an [`Observe`].
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each field is described at its setter")]
pub struct Message {
    pub session: SessionId,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<EventId>,
    pub text: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tools: Option<Vec<ToolName>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub time: Option<Timestamp>,
}

impl Message {
    /// The session's user typed `text`.
    pub fn new(session: impl Into<SessionId>, text: impl Into<String>) -> Self {
        Self { session: session.into(), id: None, text: text.into(), tools: None, time: None }
    }

    setters! {
        /// Makes the event repeatable, and lets it be quoted or kept.
        id: EventId;
        /// When it was written, if that is not now. It says what "tomorrow" means, and when its request lapses.
        time: Timestamp;
    }

    /// The tools that the user requests, if the host knows. This replaces all requests so far.
    #[must_use]
    pub fn tools(self, tools: impl IntoIterator<Item = impl Into<ToolName>>) -> Self {
        Self { tools: super::collect(tools), ..self }
    }
}

/// Whose text an [`Observe`] reports.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub enum Speaker {
    /// A source, to which the policy gives an authority.
    #[serde(rename = "source")]
    Source(Source),
    /// The model of a session, whose floor the text has.
    #[serde(rename = "from")]
    Session(SessionId),
}

/// Text that the model read, other than a user's message, a tool's result or a recalled memory.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each field is described at its setter")]
pub struct Observe {
    pub session: SessionId,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<EventId>,
    pub text: String,
    #[serde(flatten)]
    pub speaker: Speaker,
}

impl Observe {
    /// The model read `text` from `source`. Report what has no text, such as an image, with empty text.
    pub fn new(
        session: impl Into<SessionId>,
        source: impl Into<Source>,
        text: impl Into<String>,
    ) -> Self {
        Self {
            session: session.into(),
            id: None,
            text: text.into(),
            speaker: Speaker::Source(source.into()),
        }
    }

    /// The model read `text` that the model of the session `from` wrote.
    pub fn reply(
        session: impl Into<SessionId>,
        from: impl Into<SessionId>,
        text: impl Into<String>,
    ) -> Self {
        Self {
            session: session.into(),
            id: None,
            text: text.into(),
            speaker: Speaker::Session(from.into()),
        }
    }

    setters! {
        /// Makes the event repeatable, and lets it be quoted or kept.
        id: EventId;
    }
}
