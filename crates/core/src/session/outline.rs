//! The shape of a family without its texts, from which a host can take up a conversation.

use serde::Serialize;

use super::{Context, Seen, SeenKind};
use crate::{Authority, EventId, Risk, SessionId, keywords};

/// One session of a family.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct SessionOutline {
    /// Its id.
    pub id: SessionId,
    /// The session from which it was opened, if any.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parent: Option<SessionId>,
    /// Its floor for a high-risk call.
    pub floor: Authority,
    /// Whether it has been closed.
    pub closed: bool,
    /// Whether it has an open question, or an approval that has not been used.
    pub waiting: bool,
    /// Its own events that have ids, and those that it was opened with, oldest first.
    pub events: Vec<EventOutline>,
}

/// An event that has an id.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct EventOutline {
    /// Its id.
    pub id: EventId,
    /// The lowest authority, for a high-risk call, of what it brought. For a call, that of its result.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub authority: Option<Authority>,
    /// How far a call has got.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub state: Option<Progress>,
}

keywords! {
    /// How far a call has got.
    #[non_exhaustive]
    Progress, "a call's state" {
        /// It waits for a person.
        Asked = "asked",
        /// It is not allowed as it stands. If it comes again it is decided afresh.
        Held = "held",
        /// It was allowed, and has no result yet.
        Allowed = "allowed",
        /// It has its result.
        Ran = "ran",
    }
}

impl Context<'_> {
    /// This session without its texts.
    pub fn outline(self) -> SessionOutline {
        let session = self.session;
        let mut events: Vec<_> = session.events.iter().collect();
        events.sort_unstable_by_key(|(id, seen)| (seen.at, *id));
        let parent = session.parent.and_then(|number| self.family.sessions.get(number));
        SessionOutline {
            id: session.id.clone(),
            parent: parent.map(|parent| parent.id.clone()),
            floor: self.floor().at(Risk::High),
            closed: session.closed,
            waiting: self.is_waiting(),
            events: events.into_iter().map(|(id, seen)| self.event_outline(id, seen)).collect(),
        }
    }

    /// Whether it has an open question, or an approval that has not been used.
    pub fn is_waiting(self) -> bool {
        let lifetime = self.policy().lifetimes.approval;
        self.session.approvals.iter().any(|(_, time)| time.lasts(lifetime, self.now))
            || self.questions().next().is_some()
    }

    /// Whether it has been closed.
    pub fn is_closed(self) -> bool {
        self.session.closed
    }

    /// One of its own events, or of those that it was opened with.
    pub fn event(self, id: &EventId) -> Option<EventOutline> {
        self.session.events.get(id).map(|seen| self.event_outline(id, seen))
    }

    fn event_outline(self, id: &EventId, seen: &Seen) -> EventOutline {
        let lowest = |pieces: std::ops::Range<usize>| {
            self.family.pieces.get(pieces)?.iter().map(|piece| piece.label.at(Risk::High)).min()
        };
        let (authority, state) = match &seen.kind {
            SeenKind::Text { piece, .. } => (lowest(*piece..piece + 1), None),
            SeenKind::Recall { pieces } => (lowest(pieces.clone()), None),
            SeenKind::Call(call) => match call.result {
                // A revocation takes the lookup away, and with it the trust in its result.
                Some(_) if call.lookup.is_none() => {
                    (Some(Authority::External), Some(Progress::Ran))
                }
                Some((_, authority)) => (Some(authority), Some(Progress::Ran)),
                None if call.allowed.is_some() => (None, Some(Progress::Allowed)),
                None if self.questions().any(|open| open.call == *id) => {
                    (None, Some(Progress::Asked))
                }
                None => (None, Some(Progress::Held)),
            },
        };
        EventOutline { id: id.clone(), authority, state }
    }
}
