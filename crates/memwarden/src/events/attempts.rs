//! Calls that come through a proxy, which cannot tell a new call from another attempt at an old one.

use memwarden_core::{
    pin::Hold,
    session::{Change, Queued, Request, Step},
};
use memwarden_store::Need;

use crate::{
    Call, Decision, EventId, Forget, Result, SessionId, ToolName, Verdict, Warden, state::Op,
};

impl Warden {
    /// Decides a request under an id that has not been used. If it is held, this also gives the id of its
    /// question, which may be that of an earlier attempt.
    #[doc(hidden)]
    pub fn attempt(
        &self,
        session: &SessionId,
        id: &EventId,
        request: &Request,
    ) -> Result<(Verdict, Option<EventId>)> {
        match request {
            Request::Call(tool, args) => {
                let mut call = Call::new(session, id, tool);
                call.args = args.clone();
                let real = call.real(&self.policy());
                let real = Request::Call(real.tool.clone(), real.args.clone());
                self.queued(session, id, &real, || self.call(&call))
            }
            Request::Forget(memory) => {
                self.queued(session, id, request, || self.forget(Forget::new(session, id, memory)))
            }
        }
    }

    fn queued(
        &self,
        session: &SessionId,
        id: &EventId,
        request: &Request,
        decide: impl Fn() -> Result<Verdict>,
    ) -> Result<(Verdict, Option<EventId>)> {
        let mut verdict = decide()?;
        if verdict.decision() != Decision::Allow {
            let queued = self.in_session(
                Op::Other("dismiss"),
                session,
                Need::Journal,
                |context, _, work| {
                    let step = context.queue(id, request, &verdict)?;
                    if let Some(Change::Decided { id, .. }) =
                        step.entry.as_ref().map(|entry| &entry.change)
                    {
                        work.note_id(Some(id));
                    }
                    Ok(step)
                },
            )?;
            match queued {
                Queued::Alone => {}
                Queued::Joined(earlier, held) => return Ok((held, Some(earlier))),
                Queued::GivenRoom => verdict = decide()?,
            }
        }
        let question = (verdict.decision() == Decision::Confirm).then(|| id.clone());
        Ok((verdict, question))
    }

    /// Puts a call that its tool's pin has stopped in the audit log.
    #[doc(hidden)]
    pub fn record_hold(&self, session: &SessionId, tool: &ToolName, hold: Hold) -> Result<()> {
        self.in_session(Op::Other("call"), session, Need::Journal, |_, _, work| {
            tool.check()?;
            let risk = work.policy.risk(tool.as_str());
            work.must_record = true;
            work.audit.tool = tool.as_str().into();
            work.outcome(hold.decision.as_str());
            work.note("risk", &risk);
            work.note("reasons", &hold.reasons);
            Ok(Step::unchanged(()))
        })
    }
}
