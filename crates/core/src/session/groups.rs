//! One task, one question.
//!
//! **When.** Held calls of a session have the same tool, and differ only in their targets: the checked
//! arguments that are not sums.
//!
//! **Why.** Fifteen files to move are one decision. Such calls share a group, a person answers for any of
//! them at once, and together they take one of the session's places for questions.
//!
//! **Example.** The same invitation to thirty people is one question, and none of the thirty is denied.

use std::collections::{HashMap, HashSet};

use super::{Context, OpenQuestion, Request, SeenKind};
use crate::{EventId, Policy, Reason, ReasonCode};
use memwarden_policy::Argument;
use memwarden_text::json::{Digest, Digester};

/// How many questions may be open in a session, and how many calls one may be about.
const QUESTIONS: usize = 20;
const CALLS: usize = 1000;

/// What the calls of one question have in common.
pub(super) fn likeness(policy: &Policy, request: &Request) -> Digest {
    let Request::Call(name, args) = request else { return request.digest() };
    let (tool, mut digester) = (policy.tools.get(name), Digester::new("group"));
    digester.text(name);
    for (arg, value) in args.iter() {
        match tool.and_then(|tool| tool.args.get(arg)) {
            Some(Argument::Checked(checks)) if !checks.slot.is_amount() => digester.text(arg),
            _ => digester.text(arg).value(value),
        };
    }
    digester.finish()
}

impl<'f> Context<'f> {
    /// The calls that are one question with this one, itself included, oldest first.
    pub fn group(
        self,
        question: &OpenQuestion,
    ) -> impl Iterator<Item = &'f OpenQuestion> + use<'f> {
        let likeness = question.likeness;
        self.questions().filter(move |other| other.likeness == likeness)
    }

    /// The session's open calls, question by question, oldest first.
    pub fn groups(self) -> Vec<Vec<&'f OpenQuestion>> {
        let (mut groups, mut places) = (Vec::<Vec<_>>::new(), HashMap::new());
        for open in self.questions() {
            let place = *places.entry(open.likeness).or_insert(groups.len());
            match groups.get_mut(place) {
                Some(group) => group.push(open),
                None => groups.push(vec![open]),
            }
        }
        groups
    }

    /// Whether these would be one question.
    pub fn are_alike(self, one: &Request, other: &Request) -> bool {
        likeness(self.policy(), one) == likeness(self.policy(), other)
    }

    /// The ids under which this very call has come, its own included. An answer to one is an answer to all.
    pub fn equals(self, call: &EventId) -> impl Iterator<Item = &'f EventId> {
        let digest = self.session.events.get(call).and_then(|seen| seen.digest);
        let events = self.session.events.iter();
        events
            .filter(move |(id, seen)| *id == call || (digest.is_some() && seen.digest == digest))
            .map(|(id, _)| id)
    }

    /// Where the journal has the user's latest messages before this place, the latest first.
    pub fn messages_before(self, place: u64) -> impl Iterator<Item = u64> {
        let texts = self.family.requests.heard.iter().rev().filter_map(move |one| one.text(self));
        texts.map(|text| text.at).filter(move |at| *at < place)
    }

    /// How many calls have been denied for lack of room since the oldest open question, while there is none.
    pub fn crowded_out(self) -> usize {
        let groups = self.groups();
        if groups.len() < QUESTIONS && groups.iter().all(|group| group.len() < CALLS) {
            return 0;
        }
        let since = self.questions().filter_map(|open| self.decided_at(&open.call)).min();
        // A call that only made way has that one reason.
        let is_crowded = |reasons: &[Reason]| matches!(reasons, [_, .., last] if last.code == ReasonCode::TooManyQuestions);
        let denied = self.session.events.values().filter(|seen| {
            matches!(&seen.kind, SeenKind::Call(state) if Some(seen.at) > since
                && state.held.as_ref().is_some_and(|(_, reasons)| is_crowded(reasons)))
        });
        denied.map(|seen| seen.digest).collect::<HashSet<_>>().len()
    }

    /// Whether a person can be asked about one more call.
    pub(super) fn has_room(self, id: &EventId, request: &Request) -> bool {
        let mut sizes: HashMap<Digest, usize> = HashMap::new();
        for open in self.questions().filter(|open| open.call != *id) {
            *sizes.entry(open.likeness).or_default() += 1;
        }
        let own = sizes.get(&likeness(self.policy(), request));
        own.map_or(sizes.len() < QUESTIONS, |size| *size < CALLS)
    }
}
