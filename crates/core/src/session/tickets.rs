//! A call between its verdict and its result.
//!
//! At a floor of `user` the gate checks little, so a result that the model read and the host lost would
//! be an open door. An allowed call therefore owes its result: if the session's next message or reply
//! comes first, the floor falls. The debt is in the journal, so it survives a crash.

use super::{CallState, Change, Context, Entry, Request, SeenKind, Step};
use crate::{Decision, EventId, Mode, ReasonCode, Result, Verdict, event::Call};

impl<'f> Context<'f> {
    /// Whether a call that was made in this session's context has not had its result.
    pub(super) fn owes(self) -> bool {
        let mut sessions = self.family.inheritance(self.session);
        sessions.any(|(session, until)| session.owed.values().any(|at| *at < until))
    }

    fn own_call(self, id: &EventId) -> Option<(u64, &'f CallState)> {
        let seen = self.session.events.get(id)?;
        if let SeenKind::Call(state) = &seen.kind { Some((seen.at, state)) } else { None }
    }

    /// The place in the journal of the latest verdict on a call.
    pub fn decided_at(self, id: &EventId) -> Option<u64> {
        self.own_call(id).map(|(at, _)| at)
    }

    /// The verdict that a call has had, if it need not be decided again. One that held it stands until a
    /// person says something: another could only be the same, or be harsher for a result that the model
    /// had not read when it wrote the call.
    pub fn verdict_in_force(self, call: &Call) -> Option<Verdict> {
        let (real, mode) = (call.real(self.policy()), self.policy().mode);
        let digest = Request::Call(real.tool.clone(), real.args.clone()).digest();
        let (decision, reasons) = self.settled(&call.id, &digest).ok()?.or_else(|| {
            let (at, state) = self.own_call(&call.id)?;
            let is_asked = || self.questions().any(|question| question.call == call.id);
            let stands = |(decision, _): &(Decision, _)| {
                *decision == Decision::Deny || mode == Mode::Shadow || is_asked()
            };
            state.held.clone().filter(|held| at > self.family.last_word && stands(held))
        })?;
        Some(Verdict::new(mode, decision, reasons, Some(&real.tool)).permitting(call))
    }

    /// Whether a call has started and not ended. One whose process has died is not running for ever.
    pub fn is_running(self, id: &EventId) -> bool {
        let started = self.own_call(id).filter(|(_, state)| state.result.is_none());
        let started = started.and_then(|(_, state)| state.started);
        started.is_some_and(|time| time.lasts(self.policy().lifetimes.approval, self.now))
    }

    /// Whether a call of this session or an ancestor has been started, however long ago.
    pub fn has_started(self, id: &EventId) -> bool {
        self.find_call(id).is_some_and(|(.., state)| state.started.is_some())
    }

    /// Plans the start of a call with this verdict, which stands unless the call has started before.
    pub fn start(self, call: &Call, verdict: Verdict) -> Result<Step<Verdict>> {
        if verdict.decision() != Decision::Allow {
            return Ok(Step::unchanged(verdict));
        }
        if self.has_started(&call.id) {
            let reasons = vec![ReasonCode::AlreadyRan.into()];
            let denied =
                Verdict::new(self.policy().mode, Decision::Deny, reasons, Some(&call.tool));
            return Ok(Step::unchanged(denied));
        }
        self.step(verdict, Change::Started { call: call.id.clone() }, [])
    }

    /// Plans for a call that stopped without a result, as at an interrupt. It may start again, and
    /// still owes its result.
    pub fn stop(self, id: &EventId) -> Result<Step<()>> {
        match self.own_call(id) {
            Some((_, CallState { started: Some(_), result: None, .. })) => {
                self.step((), Change::Stopped { call: id.clone() }, [])
            }
            _ => Ok(Step::unchanged(())),
        }
    }

    /// The entry for a result that was refused. Its call has run all the same. If nothing says which
    /// call that is, it may be any that was allowed.
    pub fn refuse_result(self, call: Option<&EventId>) -> Option<Entry> {
        let is_open = |id: &&EventId| {
            self.find_call(id).is_some_and(|(.., state)| {
                state.result.is_none() && (call.is_some() || state.allowed.is_some())
            })
        };
        let mut calls: Vec<_> = match call {
            Some(call) => std::iter::once(call).filter(is_open).cloned().collect(),
            None => self.session.events.keys().filter(is_open).cloned().collect(),
        };
        calls.sort_unstable();
        if calls.is_empty() { self.refuse_read() } else { Some(self.entry(Change::Lost { calls })) }
    }

    /// Plans for this session's conversation to go on as the sub-agent of a running call.
    pub fn serve(self, session: crate::SessionId, call: EventId) -> Result<Step<()>> {
        self.step((), Change::Serves { session, call }, [])
    }
}
