//! Screening for events. A check may wait for a model, a sandbox or a database, so none runs inside a
//! transaction: an event is planned, screened with no lock held, and planned again.

use std::sync::Arc;

use memwarden_core::session::Step;
use memwarden_store::Need;

use crate::{
    EventId, Example, Heard, Message, Policy, Result, Screen, Screened, SessionId, Warden,
    state::{Op, Work},
};

/// The screen of the policy that was last in force.
pub(crate) type CachedScreen = parking_lot::Mutex<Option<(Arc<Policy>, Arc<Screen>)>>;

/// What came of planning an event.
pub(crate) enum Planned<A, Q> {
    Answered(A),
    /// Nothing was recorded, because the screen must first look at this.
    Awaits(Q),
}

impl<A, Q> Planned<A, Q> {
    pub fn answered(Step { answer, entry, edges }: Step<A>) -> Step<Self> {
        Step { answer: Self::Answered(answer), entry, edges }
    }
}

impl Warden {
    /// The checks of the policy in force, for text that belongs to no session. What they say is not audited.
    pub fn screen(&self) -> Arc<Screen> {
        let (policy, mut cached) = (self.policy(), self.0.screen.lock());
        let current = cached.take().filter(|(own, _)| Arc::ptr_eq(own, &policy));
        cached
            .insert(current.unwrap_or_else(|| (policy.clone(), Arc::new(Screen::new(policy)))))
            .1
            .clone()
    }

    /// The output check, for code that a session's model wrote. On `block`, do not run it.
    ///
    /// The outcome is audited under `id`, such as that of the call that is to run the code.
    pub fn screen_code(
        &self,
        session: impl Into<SessionId>,
        id: impl Into<EventId>,
        example: &Example,
    ) -> Result<Screened> {
        let (session, id) = (session.into(), id.into());
        id.check()?;
        example.check(self.policy().limits())?;
        let screened = self.screen().code(example);
        self.in_session(Op::Other("screen"), &session, Need::Journal, |_, _, work| {
            work.must_record = true;
            work.note_id(Some(&id));
            work.note_screened(&screened);
            Ok(Step::unchanged(screened))
        })
    }

    pub(super) fn user_screened(&self, event: Message) -> Result<Heard> {
        let (id, session) = (event.id.clone(), event.session.clone());
        let op = Op::Message("user", id.as_ref());
        // Hosts resend history, and the judge need not give the same opinion twice.
        if event.id.is_some() {
            let first = self.in_session(op, &session, Need::Journal, |context, head, work| {
                context
                    .screened_before(&event, |at| work.read().entry(head, at))
                    .map(Step::unchanged)
            })?;
            if first.is_some() {
                return Ok(Heard { screened: first });
            }
        }
        // One that is past the limit is about to be refused.
        let fits = event.text.len() <= self.policy().limits().event_bytes;
        let screened =
            if fits { self.screen().message(&event.text) } else { Screened::unchecked() };
        let screened = self.in_session(op, &session, Need::Journal, |context, _, work| {
            work.note_id(event.id.as_ref());
            context.hear_screened(event, screened).inspect(|step| work.note_screened(&step.answer))
        })?;
        Ok(Heard { screened: Some(screened) })
    }
}

impl Work<'_> {
    fn note_screened(&mut self, screened: &Screened) {
        self.outcome(screened.real_verdict().as_str());
        self.note("screen", screened);
    }
}
