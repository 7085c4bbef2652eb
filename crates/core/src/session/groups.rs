//! One task, one question.
//!
//! **When.** Held calls of a session have the same tool, and differ only in their targets: the checked
//! arguments that are not sums.
//!
//! **Why.** Fifteen files to move are one decision. Such calls share a group, a person answers for any of
//! them at once, and together they take one of the session's places for questions.
//!
//! **Example.** The same invitation to thirty people is one question, and none of the thirty is denied.

use std::collections::HashMap;

use super::{Context, OpenQuestion, Request};
use crate::{EventId, Policy};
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
