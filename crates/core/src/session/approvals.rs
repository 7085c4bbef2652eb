//! Open questions, and a person's answers to them.

use std::{
    collections::{HashMap, HashSet},
    time::Duration,
};

use memwarden_policy::Argument;

use super::{Change, Context, Request, Step};
use crate::{
    Authority, Decision, EventId, Grant, Reason, ReasonCode, Result, StandingApproval, Timestamp,
    ToolName, UserId,
    derivation::{Edge, Node},
    event::{Approve, Call, Reject},
    gate::Gate,
    quoted, refuse,
};

/// A held call that waits for a person.
#[derive(Debug, Clone)]
pub struct OpenQuestion {
    /// The id of the call.
    pub call: EventId,
    /// What was asked of the gate.
    pub request: Request,
    /// Why it was held.
    pub reasons: Vec<Reason>,
    /// When it was last held.
    pub time: Timestamp,
    /// When it can no longer be answered.
    pub expires: Timestamp,
    pub(super) likeness: memwarden_text::json::Digest,
}

impl OpenQuestion {
    /// What equal calls have in common, whatever their ids.
    pub fn digest(&self) -> memwarden_text::json::Digest {
        self.request.digest()
    }
}

impl<'f> Context<'f> {
    /// The session's open questions, oldest first.
    pub fn questions(self) -> impl Iterator<Item = &'f OpenQuestion> {
        self.session.questions.iter().filter(move |question| self.now < question.expires)
    }

    /// Whether this person may answer the session's questions.
    pub fn may_answer(self, person: &UserId) -> bool {
        let reader = &self.family.reader;
        self.policy().is_curator(person)
            || (*person == reader.user && reader.ceiling >= Authority::User)
    }

    fn question(self, call: &EventId, by: Option<UserId>) -> Result<(&'f OpenQuestion, UserId)> {
        let by = by.unwrap_or_else(|| self.family.user().clone());
        if !self.may_answer(&by) {
            let who = if self.may_answer(self.family.user()) {
                "its user or a curator"
            } else {
                "a curator"
            };
            refuse!(
                NotPermitted,
                "{} cannot answer for the session {}; only {who} can",
                quoted(&by),
                quoted(self.id())
            );
        }
        match self.questions().find(|question| question.call == *call) {
            Some(question) => Ok((question, by)),
            None => refuse!(
                NoQuestion,
                "the call {} has no open question: it was not held, has been answered, or waited too long",
                quoted(call)
            ),
        }
    }

    /// Plans an approval. Its answer is the standing approval to store, if it leaves one.
    pub fn approve(self, event: Approve) -> Result<Step<Option<StandingApproval>>> {
        let Approve { call, by, always, up_to, under, seconds, also, .. } = event;
        let (question, by) = self.question(&call, by)?;
        let also = self.alike(question, also)?;
        let is_granted = always.is_some() || !up_to.is_empty() || !under.is_empty();
        if !is_granted && seconds.is_some() {
            refuse!(
                Malformed,
                "`seconds` is for a standing approval; give `always` or `under` too"
            );
        }
        let grant = Grant { always: always.unwrap_or_default(), up_to, under };
        let standing =
            is_granted.then(|| self.standing(question, &grant, seconds, &by)).transpose()?;
        let mut step = self.step(
            standing,
            Change::Answered { call, by: by.clone(), approved: true, also },
            [],
        )?;
        if let Some(standing) = &step.answer {
            let heir = Node::Standing(standing.id.clone());
            step.edges = [self.node(), Node::User(by)]
                .map(|origin| Edge { origin, heir: heir.clone() })
                .into();
        }
        Ok(step)
    }

    /// These other calls, if all are part of the same question. Of equal calls it keeps one, so that a
    /// call that was tried twice is not approved twice.
    fn alike(self, question: &OpenQuestion, mut calls: Vec<EventId>) -> Result<Vec<EventId>> {
        calls.sort_unstable();
        let group: HashMap<_, _> = self.group(question).map(|open| (&open.call, open)).collect();
        if let Some(other) = calls.iter().find(|call| !group.contains_key(call)) {
            refuse!(
                NoQuestion,
                "`also` names {}, which is not an open call of the same question",
                quoted(other)
            );
        }
        let mut seen = HashSet::from([question.request.digest()]);
        calls.retain(|call| group.get(call).is_some_and(|open| seen.insert(open.request.digest())));
        Ok(calls)
    }

    fn blank(self, tool: &ToolName, by: &UserId, lasts: Duration) -> StandingApproval {
        let (id, owner) = (
            self.fresh_id("standing", self.family.entries),
            (self.family.tenant(), self.family.user()),
        );
        let blank = StandingApproval::blank(id, owner, by, self.now, lasts);
        StandingApproval { tool: tool.clone(), session: self.id().clone(), ..blank }
    }

    fn standing(
        self,
        question: &OpenQuestion,
        grant: &Grant,
        seconds: Option<u64>,
        by: &UserId,
    ) -> Result<StandingApproval> {
        let Request::Call(tool, args) = &question.request else {
            refuse!(NotPermitted, "a request to forget is approved once; leave out `always`");
        };
        let lifetimes = &self.policy().lifetimes;
        let usual = if grant.under.is_empty() { lifetimes.standing } else { lifetimes.approval };
        let lasts = seconds.map_or(usual, Duration::from_secs).min(lifetimes.standing);
        // A sum is granted in the currency of the call.
        let mut grant = grant.clone();
        let is_currency = |arg: &&String| {
            let rule = self.policy().tools.get(tool).and_then(|tool| tool.args.get(*arg));
            matches!(rule, Some(Argument::Checked(checks)) if checks.slot.is_currency)
                && !(grant.up_to.is_empty() || grant.always.contains(arg))
        };
        let given = args.iter().filter(|(_, value)| !value.is_null()).map(|(arg, _)| arg);
        let currencies: Vec<_> = given.filter(is_currency).cloned().collect();
        grant.always.extend(currencies);
        let call = Call {
            session: self.id().clone(),
            id: question.call.clone(),
            tool: tool.clone(),
            args: args.clone(),
        };
        let approval =
            self.blank(tool, by, lasts).granting(&grant.in_place(self.policy(), &call), args)?;
        if !Gate::new(self, &call, &[]).is_within(&approval) {
            refuse!(
                NotPermitted,
                "the call itself is not within `up_to` and `under`, or its place is protected"
            );
        }
        Ok(approval)
    }

    /// The grants that would remove an objection to a held call.
    pub fn offers(self, call: &Call, standing: &[StandingApproval]) -> Vec<Grant> {
        let blank = self.blank(&call.tool, self.family.user(), self.policy().lifetimes.standing);
        Gate::new(self, call, standing).offers(&blank)
    }

    /// Plans the end of a question that has no answer, to make room for another. The call is denied
    /// for now, and decided afresh if it comes again.
    pub fn dismiss(self, call: &EventId) -> Result<Step<()>> {
        let Some(question) = self.questions().find(|question| question.call == *call) else {
            return Ok(Step::unchanged(()));
        };
        let change = Change::Decided {
            id: call.clone(),
            request: question.request.clone(),
            decision: Decision::Deny,
            reasons: vec![ReasonCode::TooManyQuestions.into()],
            lookup: false,
            asked: false,
            owes: false,
        };
        self.step((), change, [])
    }

    /// Plans a rejection.
    pub fn reject(self, event: Reject) -> Result<Step<()>> {
        let (question, by) = self.question(&event.call, event.by)?;
        let also = self.alike(question, event.also)?;
        self.step((), Change::Answered { call: event.call, by, approved: false, also }, [])
    }
}
