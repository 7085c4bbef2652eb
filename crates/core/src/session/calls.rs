//! Calls and requests to forget: their ids, a person's answers, and the questions they open.

use super::{Change, Context, Ledger, Request, SeenKind, Step, erasure::any_call_of, id_reused};
use crate::{
    Authority, Decision, EventId, Mode, Reason, ReasonCode, Result, Risk, StandingApproval,
    ToolName, Verdict,
    event::{Call, Forget, View},
    gate::{Gate, guards_identifiers},
    memory::{Memory, unknown_memory},
};
use memwarden_policy::within;
use memwarden_text::json::{self, Digest};

type Ruling = (Decision, Vec<Reason>);

impl Context<'_> {
    /// Whether standing approvals could change the verdict on this call. If not, they need not be loaded.
    pub fn heeds_standing(self, call: &Call) -> bool {
        self.policy().tools.get(&call.tool).is_some_and(|tool| {
            self.floor().at(tool.risk) < tool.demands.needs || guards_identifiers(tool)
        })
    }

    /// Decides a call where nothing has been written. `standing` has the standing approvals of this user and tool.
    pub fn call(self, call: &Call, standing: &[StandingApproval]) -> Result<Step<Verdict>> {
        self.call_judged(call, standing, false, &mut ())
    }

    /// The same, with what has been written and whether the judge has passed the call. Only a tool with
    /// `second_opinion` needs that.
    pub fn call_judged(
        self,
        call: &Call,
        standing: &[StandingApproval],
        is_passed: bool,
        ledger: &mut dyn Ledger,
    ) -> Result<Step<Verdict>> {
        let limits = &self.policy().limits;
        call.id.check().and(call.tool.check())?;
        limits.check_values(call.args.values(), 2)?;
        let mut step = self.rule_on(&call.real(self.policy()), standing, is_passed, ledger)?;
        step.answer = step.answer.permitting(call);
        Ok(step)
    }

    fn rule_on(
        self,
        call: &Call,
        standing: &[StandingApproval],
        is_passed: bool,
        ledger: &mut dyn Ledger,
    ) -> Result<Step<Verdict>> {
        let limits = &self.policy().limits;
        let mut values = 0;
        call.args.values().for_each(|value| json::leaves(value, &mut |_| values += 1));
        within(
            values.max(call.args.len()),
            limits.call_values,
            "call_values",
            "the call's number of values is",
        )?;

        let request = Request::Call(call.tool.clone(), call.args.clone());
        let digest = request.digest();
        if let Some((decision, reasons)) = self.settled(&call.id, &digest)? {
            return Ok(Step::unchanged(Verdict::new(
                self.policy().mode,
                decision,
                reasons,
                Some(&call.tool),
            )));
        }
        let gate = Gate::new(self, call, standing);
        let is_doubted = !is_passed
            && self.policy().tools.get(&call.tool).is_some_and(|tool| tool.second_opinion);
        let ruling = match self.answered(&digest, Some(&call.tool)) {
            Some(answer) => answer,
            None => match gate.unless_moved_in(
                self.moved_in(&gate, call, ledger)?,
                gate.unless_erased(gate.rule()),
            ) {
                (Decision::Allow, _) if is_doubted => {
                    (Decision::Confirm, vec![ReasonCode::SecondOpinion.into()])
                }
                ruling => ruling,
            },
        };
        let lookup = ruling.0 == Decision::Allow && gate.is_clean_lookup();
        self.decided(&call.id, request, ruling, lookup, Some(&call.tool))
    }

    /// Decides a request to forget. The caller withdraws the memory if the step has an entry and the
    /// verdict allows.
    pub fn forget(self, event: &Forget, memory: Option<&Memory>) -> Result<Step<Verdict>> {
        event.id.check()?;
        let request = Request::Forget(event.memory.clone());
        let digest = request.digest();
        if let Some((decision, reasons)) = self.settled(&event.id, &digest)? {
            return Ok(Step::unchanged(Verdict::new(self.policy().mode, decision, reasons, None)));
        }
        let label = memory
            .filter(|memory| memory.author == *self.family.user() && memory.is_live(self.now))
            .and_then(|memory| self.family.reader.label(self.policy(), memory))
            .ok_or_else(|| unknown_memory(&event.memory))?;
        let ruling = self.answered(&digest, None).unwrap_or_else(|| {
            if label.authority().min(Authority::User) > self.floor().at(Risk::High) {
                (Decision::Confirm, vec![ReasonCode::StrongerMemory.into()])
            } else {
                (Decision::Allow, Vec::new())
            }
        });
        self.decided(&event.id, request, ruling, false, None)
    }

    /// The ruling on an id that has come before, unless it is to be decided afresh.
    pub(super) fn settled(self, id: &EventId, digest: &Digest) -> Result<Option<Ruling>> {
        let already_ran = || Ok(Some((Decision::Deny, vec![ReasonCode::AlreadyRan.into()])));
        let Some(seen) = self.session.events.get(id) else {
            return if self.find_call(id).is_some() { already_ran() } else { Ok(None) };
        };
        let SeenKind::Call(state) = &seen.kind else { return Err(id_reused(id)) };
        if !seen.is(digest) {
            return Err(id_reused(id));
        }
        // With its arguments erased, nothing shows that this is the call that was allowed.
        if state.result.is_some() || state.started.is_some() || seen.digest.is_none() {
            return already_ran();
        }
        // An allowed `forget` took effect at once, so it has nothing left to lapse.
        let holds = |(time, _): &(crate::Timestamp, bool)| {
            state.tool.is_none() || time.lasts(self.policy().lifetimes.approval, self.now)
        };
        let reasons =
            |approved: bool| approved.then_some(ReasonCode::Approved.into()).into_iter().collect();
        Ok(state.allowed.filter(holds).map(|(_, approved)| (Decision::Allow, reasons(approved))))
    }

    /// What a person said of exactly this request, or of a call of its tool that has since been erased.
    fn answered(self, digest: &Digest, tool: Option<&ToolName>) -> Option<Ruling> {
        let lifetime = self.policy().lifetimes.approval;
        if self
            .session
            .approvals
            .iter()
            .any(|(approved, time)| approved == digest && time.lasts(lifetime, self.now))
        {
            return Some((Decision::Allow, vec![ReasonCode::Approved.into()]));
        }
        // A partial view may never see the message that would end a rejection.
        let all = &self.family.requests.rejected;
        let erased = tool.filter(|_| !all.is_empty()).and_then(|tool| all.get(&any_call_of(tool)));
        let rejected = all.get(digest).max(erased)?;
        (self.family.view != View::Partial || rejected.lasts(lifetime, self.now))
            .then(|| (Decision::Deny, vec![ReasonCode::Rejected.into()]))
    }

    fn decided(
        self,
        id: &EventId,
        request: Request,
        ruling: Ruling,
        lookup: bool,
        tool: Option<&ToolName>,
    ) -> Result<Step<Verdict>> {
        let (mut decision, mut reasons) = ruling;
        if decision == Decision::Confirm && !self.has_room(id, &request) {
            decision = Decision::Deny;
            reasons.push(ReasonCode::TooManyQuestions.into());
        }
        let mode = self.policy().mode;
        let asked = decision == Decision::Confirm && mode == Mode::Enforce;
        let verdict = Verdict::new(mode, decision, reasons.clone(), tool);
        let owes = tool.is_some() && verdict.decision() == Decision::Allow;
        self.step(
            verdict,
            Change::Decided { id: id.clone(), request, decision, reasons, lookup, asked, owes },
            [],
        )
    }
}
