//! Open questions, and a person's answers to them.

use super::{Change, Context, Request, Step};
use crate::{
    Authority, Decision, EventId, Fields, Reason, ReasonCode, Result, StandingApproval, Timestamp,
    UserId,
    derivation::{Edge, Node},
    event::{Approve, Reject},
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
        let (question, by) = self.question(&event.call, event.by)?;
        let standing =
            event.always.map(|names| self.standing(question, &names, &by)).transpose()?;
        let mut step = self.step(
            standing,
            Change::Answered { call: event.call, by: by.clone(), approved: true },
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

    fn standing(
        self,
        question: &OpenQuestion,
        names: &[String],
        by: &UserId,
    ) -> Result<StandingApproval> {
        let Request::Call(tool, args) = &question.request else {
            refuse!(NotPermitted, "a request to forget is approved once; leave out `always`");
        };
        if names.is_empty() {
            refuse!(NotPermitted, "`always` names at least one argument");
        }
        let pick = |name: &String| match args.get(name).filter(|value| !value.is_null()) {
            Some(value) => Ok((name.clone(), value.clone())),
            None => refuse!(
                NotFound,
                "`always` names {}, for which the call has no value",
                quoted(name)
            ),
        };
        Ok(StandingApproval {
            id: self.fresh_id("standing", self.family.entries),
            tenant: self.family.tenant().clone(),
            user: self.family.user().clone(),
            tool: tool.clone(),
            args: names.iter().map(pick).collect::<Result<Fields>>()?,
            by: by.clone(),
            session: self.id().clone(),
            time: self.now,
            expires: self.now.after(self.policy().lifetimes.standing),
            withdrawn_by: Vec::new(),
        })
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
        let (_, by) = self.question(&event.call, event.by)?;
        self.step((), Change::Answered { call: event.call, by, approved: false }, [])
    }
}
