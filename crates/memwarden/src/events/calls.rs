//! Calls, and a person's answers about them.

use memwarden_core::{
    derivation::{Edge, Node},
    session::{Change, Context, Step},
};
use memwarden_store::Need;

use super::{screening::Planned, sources::Stored};
use crate::{
    Approve, Call, Decision, Finding, Reject, Result, Risk, StandingApproval, TrustSource, Verdict,
    Warden,
    state::{Op, Reading, Work},
};

impl Warden {
    /// Decides a call. Run it only if the verdict has a permit.
    pub fn call(&self, event: &Call) -> Result<Verdict> {
        let (real, mut opinion) = (event.real(&self.policy()), None);
        loop {
            let has_many = self.0.grants.has_many(&real.tool);
            let need = if has_many { Need::Journal } else { Need::Standing(&real.tool) };
            let planned =
                self.in_session(Op::Other("call"), &event.session, need, |session, _, work| {
                    plan_call(event, &real, opinion.as_ref(), session, work)
                });
            match planned? {
                Planned::Answered(verdict) => return Ok(verdict),
                Planned::Awaits(request) => {
                    opinion = Some(self.screen().second_opinion(&request, &real.tool, &real.args))
                }
            }
        }
    }

    /// Passes on a person's yes to an open question, and gives the standing approval that it leaves, if any.
    /// The same call is then allowed, once.
    pub fn approve(&self, event: Approve) -> Result<Option<StandingApproval>> {
        self.in_session(
            Op::Other("approve"),
            &event.session.clone(),
            Need::Memories,
            |session, _, work| {
                work.note_id(Some(&event.call));
                let (trust, by) = (event.trust.clone(), event.by.clone());
                let mut step = session.approve(event)?;
                if let Some(source) = trust {
                    let mut event = TrustSource::new(source, session.family().user())
                        .tenant(session.family().tenant());
                    event.by = by;
                    work.trust(&event)?;
                }
                work.note_answer(&step);
                if let Some(standing) = &mut step.answer {
                    work.grant(session, standing, &mut step.edges)?;
                }
                Ok(step)
            },
        )
    }

    /// Passes on a person's no to an open question.
    pub fn reject(&self, event: Reject) -> Result<()> {
        self.in_session(
            Op::Other("reject"),
            &event.session.clone(),
            Need::Journal,
            |session, _, work| {
                work.note_id(Some(&event.call));
                session.reject(event).inspect(|step| work.note_answer(step))
            },
        )
    }
}

/// Decides `event`, which is `real` or wraps it, unless the judge must first be shown a request.
pub(crate) fn plan_call(
    event: &Call,
    real: &Call,
    opinion: Option<&Finding>,
    session: Context<'_>,
    work: &mut Work<'_>,
) -> Result<Step<Planned<Verdict, String>>> {
    event.tool.check()?;
    let risk = work.policy.risk(real.tool.as_str());
    work.audit.tool = real.tool.as_str().into();
    work.note_id(Some(&event.id));
    work.note("risk", &risk);
    let standing = match session.heeds_standing(real) {
        true => work.grants(session, &real.tool, &real.args)?,
        false => Vec::new(),
    };
    let is_passed = opinion.is_some_and(Finding::passed);
    let step =
        session.call_judged(event, &standing, is_passed, &mut Stored(work.read(), session))?;
    match (opinion, session.request_to_judge(&step.answer)) {
        (None, Some(request)) => return Ok(Step::unchanged(Planned::Awaits(request.into()))),
        (Some(opinion), _) => work.note("second_opinion", opinion),
        (None, None) => {}
    }
    work.note_verdict(session, &step.answer);
    // Nearly every step of a coding agent is high risk by its tool, and the disk would take most of its time.
    work.batch.sync = risk == Risk::High
        && step.answer.decision() == Decision::Allow
        && !session.stays_in_project(real);
    if step.entry.is_some() && step.answer.decision() == Decision::Allow {
        work.mark(session, real)?;
    }
    Ok(Planned::answered(step))
}

impl Reading<'_> {
    /// The standing approvals that could bear on a call.
    pub(crate) fn standing_for(
        &mut self,
        session: Context<'_>,
        call: &Call,
    ) -> Result<Vec<StandingApproval>> {
        let family = session.family();
        if session.heeds_standing(call) {
            self.standing(family.tenant(), family.user(), &call.tool)
        } else {
            Ok(Vec::new())
        }
    }
}

impl Work<'_> {
    /// Stores a standing approval. To give one again renews it, so that one revocation ends it.
    fn grant(
        &mut self,
        session: Context<'_>,
        new: &mut StandingApproval,
        edges: &mut [Edge],
    ) -> Result<()> {
        let mut earlier = self.grants(session, &new.tool, &new.args)?.into_iter();
        match earlier.find(|old| old.is_live(self.now) && session.is_same_grant(new, old)) {
            Some(old) => {
                edges.iter_mut().for_each(|edge| edge.heir = Node::Standing(old.id.clone()));
                new.id = old.id;
                self.put_standing(new)?;
            }
            None => self.add_standing(new)?,
        }
        self.note("standing", &new.id);
        Ok(())
    }

    pub(super) fn note_verdict(&mut self, session: Context<'_>, verdict: &Verdict) {
        self.must_record = true;
        self.outcome(verdict.real_decision().as_str());
        self.note("floor", &session.floor().authority());
        if !verdict.reasons().is_empty() {
            // The name of an argument that the policy lacks is the model's text, which the log must not keep.
            let mut reasons = verdict.reasons().to_vec();
            reasons
                .iter_mut()
                .filter(|reason| reason.code == crate::ReasonCode::UnknownArgument)
                .for_each(|reason| reason.arg = None);
            reasons.dedup();
            self.note("reasons", &reasons);
        }
        if verdict.would().is_some() {
            self.note("shadow", &true);
        }
    }

    pub(crate) fn note_answer<A>(&mut self, step: &Step<A>) {
        self.batch.sync = true;
        if let Some(Change::Answered { by, also, .. }) =
            step.entry.as_ref().map(|entry| &entry.change)
        {
            self.note("by", by);
            if !also.is_empty() {
                self.note("also", also);
            }
        }
    }
}
