//! One transaction of a thread: finding its session, and adding its events.

use memwarden_core::session::{Context, unknown_session};
use memwarden_store::Need;

use super::{
    key::Key,
    ledger::{Known, Ledger, Line},
    thread::{Host, Ticket},
};
use crate::{
    Authority, ErrorCode, EventId, Message, Observe, OpenChild, Result, Risk, SessionId,
    ToolResult,
    events::plan_result,
    state::{Op, Turn},
};

pub(super) struct Sitting<'s, 't, 'w> {
    pub host: &'s Host<'s>,
    pub turn: &'s mut Turn<'t, 'w>,
    /// The first session of its line.
    pub base: SessionId,
    /// The call whose sub-agent it is.
    pub caller: Option<Ticket>,
}

/// Passes on a fault. Anything else is a refusal, which has been recorded and has lowered the floor.
pub(super) fn unless_refused<T>(outcome: Result<T>) -> Result<Option<T>> {
    match outcome {
        Ok(answer) => Ok(Some(answer)),
        Err(error)
            if matches!(
                error.code(),
                ErrorCode::Limit | ErrorCode::Malformed | ErrorCode::IdReused
            ) =>
        {
            Ok(None)
        }
        Err(error) => Err(error),
    }
}

impl Host<'_> {
    /// Runs `step` in the line that a session belongs to, which must be this user's.
    pub(super) fn in_line<T>(
        &self,
        session: &SessionId,
        step: impl FnOnce(&mut Sitting<'_, '_, '_>) -> Result<T>,
    ) -> Result<T> {
        self.warden.transact("step", session, Need::Journal, |turn| {
            if (&turn.head.tenant, &turn.head.user) != (&self.thread.tenant, &self.thread.user) {
                return Err(unknown_session(session));
            }
            let base = turn.slot.ledger.base(session).unwrap_or(session).clone();
            step(&mut Sitting { host: self, turn, base, caller: None })
        })
    }

    /// Runs `step` where the thread goes on: in its own line or, while it serves a call, in that call's.
    pub(super) fn sit<T>(
        &self,
        mut step: impl FnMut(&mut Sitting<'_, '_, '_>) -> Result<T>,
    ) -> Result<T> {
        if let Some(caller) = &self.thread.caller {
            return self.in_line(&caller.session, |sitting| {
                sitting.enter(caller).and_then(|()| step(sitting))
            });
        }
        let own = self.sit_at_home(|sitting| match &sitting.line().serves {
            Some(caller) => Ok(Err(caller.clone())),
            None => step(sitting).map(Ok),
        });
        let caller = match own? {
            Ok(answer) => return Ok(answer),
            Err(caller) => caller,
        };
        let mut is_served = false;
        let served = self.in_line(&caller.session, |sitting| {
            is_served = sitting.context(&caller.session)?.is_running(&caller.call);
            is_served.then(|| sitting.enter(&caller).and_then(|()| step(sitting))).transpose()
        });
        match served {
            Ok(Some(answer)) => Ok(answer),
            Err(error) if is_served || error.is_fault() => Err(error),
            _ => self.sit_at_home(step),
        }
    }

    /// Runs `step` in the thread's own line, which is opened if it is new.
    pub(super) fn sit_at_home<T>(
        &self,
        mut step: impl FnMut(&mut Sitting<'_, '_, '_>) -> Result<T>,
    ) -> Result<T> {
        let (root, mut is_open) = (self.thread.root(), false);
        let outcome = self.in_line(&root, |sitting| {
            is_open = true;
            step(sitting)
        });
        match outcome {
            Err(error) if !is_open && error.code() == ErrorCode::NotFound => {
                self.recorded(self.thread.opening(), |open| self.warden.open(open))?;
                self.in_line(&root, step)
            }
            outcome => outcome,
        }
    }
}

impl Sitting<'_, '_, '_> {
    /// Moves to the line of a call's sub-agent, which starts with all that the caller has read.
    fn enter(&mut self, caller: &Ticket) -> Result<()> {
        self.base =
            format!("{}/{}", self.turn.head.root, Key::of(&(&caller.session, &caller.call))).into();
        self.caller = Some(caller.clone());
        if self.context(&self.base).is_err() {
            self.fork(OpenChild::new(&self.base, &caller.session))?;
        }
        Ok(())
    }

    pub fn ledger(&self) -> &Ledger {
        &self.turn.slot.ledger
    }

    pub fn line(&self) -> &Line {
        self.ledger().line(&self.base)
    }

    pub fn line_mut(&mut self) -> &mut Line {
        self.turn.slot.ledger.line_mut(&self.base)
    }

    /// The session in which the line goes on.
    pub fn session(&self) -> SessionId {
        self.line().trim.as_ref().map_or(&self.base, |(session, _)| session).clone()
    }

    pub fn context(&self, session: &SessionId) -> Result<Context<'_>> {
        self.turn.context(session)
    }

    pub fn floor(&self, session: &SessionId) -> Result<Authority> {
        Ok(self.context(session)?.floor().at(Risk::High))
    }

    /// What an event's text is worth now, if it brought any.
    pub fn authority(&self, session: &SessionId, id: &EventId) -> Option<Authority> {
        Some(self.context(session).ok()?.event(id)?.authority?.min(Authority::User))
    }

    /// The events that brought this text, each with what it is worth now, the earliest first.
    pub fn known(&self, key: Key) -> impl DoubleEndedIterator<Item = (&Known, Authority)> {
        let worth = |known: &Known| self.authority(&known.session, &known.id);
        self.ledger().texts(key).iter().filter_map(move |known| Some((known, worth(known)?)))
    }

    pub fn is_typed(&self, key: Key) -> bool {
        self.known(key).any(|(known, _)| known.is_typed)
    }

    /// Whether we wrote this text.
    pub fn is_noted(&self, key: Key) -> bool {
        self.ledger().texts(key).iter().any(|known| known.is_note)
    }

    /// An id that no event of the family has.
    pub fn new_id(&self, kind: &str, key: Key) -> EventId {
        format!("{kind}:{key}:n{}", self.turn.head.entries).into()
    }

    pub fn fork(&mut self, event: OpenChild) -> Result<()> {
        self.host.recorded(event, |event| {
            self.turn.event(Op::Other("open"), &event.parent.clone(), |parent, _, work| {
                work.note("parent", &event.parent);
                work.audit.session = event.session.to_string();
                parent.open_child(event)
            })
        })
    }

    /// Only for a message that the family has had, since a new one may have to be screened.
    pub fn resend(&mut self, event: Message) -> Result<()> {
        self.host.recorded(event, |event| {
            self.turn.event(
                Op::Message("user", None),
                &event.session.clone(),
                |session, _, work| {
                    work.note_id(event.id.as_ref());
                    session.hear(event)
                },
            )
        })
    }

    pub fn observe(&mut self, event: Observe) -> Result<Authority> {
        let host = self.host;
        host.recorded(event, |event| {
            self.turn.event(Op::observing(&event), &event.session.clone(), |session, head, work| {
                host.warden.plan_observation(event, session, head, work)
            })
        })
    }

    pub fn result(&mut self, event: ToolResult) -> Result<Authority> {
        self.host.recorded(event, |event| {
            let (session, call) = (event.session.clone(), event.call.clone());
            self.turn.event(Op::Result(&call), &session, |session, _, work| {
                plan_result(event, session, work)
            })
        })
    }

    /// The session's model has read something that we were not shown.
    pub fn missed(&mut self, session: &SessionId, source: &str) -> Result<()> {
        let id = self.new_id("read", Key::of(&((), source)));
        unless_refused(self.observe(Observe::new(session, source, "").id(id))).map(drop)
    }

    /// We wrote this for the session's model. If that cannot be recorded, it is `external` in the prompt.
    pub fn note(&mut self, session: &SessionId, kind: &str, key: Key) -> Result<()> {
        if self.known(key).any(|(known, _)| known.is_note && known.session == *session) {
            return Ok(());
        }
        let id = self.new_id(kind, key);
        let noted = self.turn.event(Op::Other("note"), session, |session, _, work| {
            work.note_id(Some(&id));
            session.note(id)
        });
        unless_refused(noted).map(drop)
    }
}
