//! What the model reads.

use memwarden_core::session::{Context, Step, Voice};
use memwarden_store::{Head, Need};

use super::sources::Stored;
use crate::{
    Answer, Authority, EventId, Message, Observe, Result, ScreenVerdict, Screened, SessionId,
    Speaker, ToolResult, Warden,
    state::{Missed, Op, Work},
};

/// The answer to a user's message.
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct Heard {
    /// The outcome of the input check, if the policy has `[screen]`.
    pub screened: Option<Screened>,
}

impl Heard {
    /// Whether the host must skip this turn, and keep the message from the model.
    pub fn is_blocked(&self) -> bool {
        self.screened.as_ref().is_some_and(|screened| screened.verdict == ScreenVerdict::Block)
    }
}

impl From<Heard> for Answer {
    fn from(heard: Heard) -> Self {
        heard.screened.map_or(Self::Done, Self::Screened)
    }
}

fn labelled(step: Result<Step<Authority>>, work: &mut Work<'_>) -> Result<Step<Authority>> {
    step.inspect(|step| work.outcome(step.answer.as_str()))
}

impl Warden {
    /// Reports what the session's user typed. The memories that it plainly takes back are withdrawn.
    pub fn user(&self, event: Message) -> Result<Heard> {
        let (session, may_take_back) = (event.session.clone(), event.may_take_back(&self.policy()));
        let heard = if self.policy().screening().is_some() {
            self.user_screened(event)?
        } else {
            let id = event.id.clone();
            self.in_session(
                Op::Message("user", id.as_ref()),
                &session,
                Need::Journal,
                |session, _, work| {
                    work.note_id(event.id.as_ref());
                    session.hear(event)
                },
            )?;
            Heard::default()
        };
        if may_take_back && !heard.is_blocked() {
            self.take_back(&session)?;
        }
        Ok(heard)
    }

    /// Reports anything else that the model read, and gives its authority.
    pub fn observe(&self, event: Observe) -> Result<Authority> {
        if let Speaker::Session(from) = &event.speaker {
            let caught_up = self.catch_up(from);
            self.unless_recorded(&event.session, Missed::Text, &caught_up);
            caught_up.or_else(|error| if error.is_fault() { Err(error) } else { Ok(()) })?;
        }
        self.in_session(
            Op::observing(&event),
            &event.session.clone(),
            Need::Journal,
            |session, head, work| self.plan_observation(event, session, head, work),
        )
    }

    pub(crate) fn plan_observation(
        &self,
        event: Observe,
        session: Context<'_>,
        head: &Head,
        work: &mut Work<'_>,
    ) -> Result<Step<Authority>> {
        work.note_id(event.id.as_ref());
        let voice = match &event.speaker {
            Speaker::Session(from) => {
                from.check()?;
                work.note("from", from);
                self.voice(from, session, head, work)?
            }
            Speaker::Source(source) if source.check().is_ok() => {
                work.note("source", source);
                None
            }
            _ => None,
        };
        let step = session.observe(event, voice, &mut Stored(work.read(), session));
        labelled(step, work)
    }

    /// It is read inside the listener's transaction, so that no revocation can come between.
    fn voice(
        &self,
        from: &SessionId,
        listener: Context<'_>,
        own: &Head,
        work: &mut Work<'_>,
    ) -> Result<Option<Voice>> {
        let (policy, now) = (work.policy.clone(), work.now);
        if let Ok(relative) = listener.family().any_context(from, now) {
            return Ok(Some(relative.voice()));
        }
        let Some(head) = work.read().find_head(from)?.filter(|head| head.tenant == own.tenant)
        else {
            return Ok(None);
        };
        self.0.families.peek(&mut work.read(), &policy, &head, |family, _| {
            Ok(Some(family.any_context(from, now)?.voice()))
        })
    }

    /// Reports what a tool gave back, and gives its authority as a whole.
    pub fn result(&self, event: ToolResult) -> Result<Authority> {
        let (session, call) = (event.session.clone(), event.call.clone());
        self.in_session(Op::Result(&call), &session, Need::Journal, |session, _, work| {
            plan_result(event, session, work)
        })
    }

    /// Reports that the model may have read something that cannot be reported. The floor drops to `external`.
    /// If the session has not been opened, it drops when it is.
    pub fn refuse_read(&self, session: impl Into<SessionId>) -> Result<()> {
        self.miss(&session.into(), Missed::Text)
    }

    /// The same for a tool's result. Its call has run, and is not allowed again. If nothing says which
    /// call that is, the same goes for each that has been allowed and has no result.
    pub fn refuse_result(
        &self,
        session: impl Into<SessionId>,
        call: Option<&EventId>,
    ) -> Result<()> {
        self.miss(&session.into(), Missed::Result(call.cloned()))
    }
}

pub(crate) fn plan_result(
    event: ToolResult,
    session: Context<'_>,
    work: &mut Work<'_>,
) -> Result<Step<Authority>> {
    work.note_id(Some(&event.call));
    let step = session.result(event, &mut Stored(work.read(), session));
    labelled(step, work)
}
