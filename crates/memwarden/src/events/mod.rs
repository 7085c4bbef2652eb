//! The events, as methods.

mod attempts;
mod calls;
mod facts;
mod memories;
mod reads;
mod recall;
mod screening;
mod sessions;
mod sources;

pub(crate) use calls::plan_call;
use memwarden_core::refuse;
pub use reads::Heard;
pub(crate) use reads::plan_result;
pub(crate) use recall::again;
pub(crate) use screening::{CachedScreen, Planned};
pub(crate) use sources::Stored;

use crate::{
    Answer, Event, Result, Warden,
    state::Missed,
    trace::{Action, BadLine, Line},
};

impl Warden {
    /// Answers any event.
    pub fn apply(&self, event: impl Into<Event>) -> Result<Answer> {
        match event.into() {
            Event::Open(event) => self.open(event).map(Answer::from),
            Event::OpenChild(event) => self.open_child(event).map(Answer::from),
            Event::Message(event) => self.user(event).map(Answer::from),
            Event::Observe(event) => self.observe(event).map(Answer::from),
            Event::Call(event) => self.call(&event).map(Answer::from),
            Event::ToolResult(event) => self.result(event).map(Answer::from),
            Event::Remember(event) => self.remember(event).map(Answer::from),
            Event::Recall(event) => self.recall(event).map(Answer::from),
            Event::Forget(event) => self.forget(event).map(Answer::from),
            Event::Approve(event) => self.approve(event).map(|_| Answer::Done),
            Event::Reject(event) => {
                // A failure to explain must not stand in the way of a no.
                let behind = self.memories_behind(&event).unwrap_or_default();
                self.reject(event).map(|()| Answer::rejected(behind))
            }
            Event::Confirm(event) => self.confirm(event).map(Answer::from),
            Event::TrustSource(event) => self.trust(&event).map(|_| Answer::Done),
            Event::Revoke(event) => self.revoke(event).map(Answer::revoked),
            Event::Close(event) => self.close(event).map(Answer::from),
            other => refuse!(Malformed, "`{}` is not supported", other.op()),
        }
    }

    /// Answers a line of a trace. A `wait` moves the clock, so a server must refuse one before it gets here.
    pub fn answer(&self, line: Line) -> Result<Answer> {
        match line.action {
            Action::Event(event) => self.apply(event),
            Action::Wait(span) => {
                self.0.clock.advance(span);
                Ok(Answer::Done)
            }
            _ => refuse!(Malformed, "`{}` is not supported", line.header.op),
        }
    }

    /// Reports a line that could not be parsed. If it may have been a read, its session's floor drops.
    pub fn refuse(&self, line: &BadLine) -> Result<()> {
        let session = line
            .header
            .session
            .as_ref()
            .filter(|session| line.header.may_be_read() && session.check().is_ok());
        match session {
            Some(session) if line.header.op == "result" => {
                self.refuse_result(session, line.header.call.as_ref())
            }
            Some(session) if line.header.op == "user" => self.miss(session, Missed::Message(None)),
            Some(session) => self.refuse_read(session),
            None => Ok(()),
        }
    }
}
