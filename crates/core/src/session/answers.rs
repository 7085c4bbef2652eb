//! An answer lasts for the request.
//!
//! **When.** A person has approved a call, and a later call of that tool has the same values in all the
//! checked arguments that were objected to. A file or a sum is approved only for the parties of that call. It ends when the user writes again or rejects a call, and
//! with the lifetime of an approval.
//!
//! **Why.** They have seen the value and where it came from. To ask again teaches them to stop reading.
//! The call still needs its request, and still counts against `per_request`.
//!
//! **Example.** A link from a mail is approved for a fetch. Fetching it again asks nothing, and nor does
//! following its page's links to the same site.

use std::collections::BTreeSet;

use super::{Context, OpenQuestion, Request, targets};
use crate::{Fields, Policy, Timestamp, ToolName, event::Call};
use memwarden_policy::{Argument, Tool};

/// Values that a person has approved together.
#[derive(Debug)]
pub(super) struct Accepted {
    tool: ToolName,
    args: Fields,
    /// The parties of the call, unless they are among those values.
    parties: Option<BTreeSet<String>>,
    time: Timestamp,
    /// How many messages came before it.
    after: u64,
}

impl Accepted {
    pub fn of(
        policy: &Policy,
        question: &OpenQuestion,
        time: Timestamp,
        after: u64,
    ) -> Option<Self> {
        let Request::Call(tool, args) = &question.request else { return None };
        let own = policy.tools.get(tool).or(policy.other_tools.as_ref())?;
        // The effects of a local tool take all its arguments to work out.
        let was_shown = |(arg, _): &(&String, _)| {
            own.is_local
                || matches!(own.args.get(*arg), Some(Argument::Checked(_)))
                    && question.reasons.iter().any(|reason| reason.arg.as_ref() == Some(*arg))
        };
        let parties = targets(policy, tool, args);
        let args: Fields =
            args.iter().filter(was_shown).map(|(k, v)| (k.clone(), v.clone())).collect();
        let parties = targets(policy, tool, &args).is_empty().then_some(parties);
        (!args.is_empty()).then(|| Self { tool: tool.clone(), args, parties, time, after })
    }

    pub fn is_live(&self, policy: &Policy, messages: u64, now: Timestamp) -> bool {
        self.after == messages && self.time.lasts(policy.lifetimes.approval, now)
    }
}

impl<'f> Context<'f> {
    fn live_answers(self) -> impl Iterator<Item = &'f Accepted> {
        let (policy, messages) = (self.policy(), self.family.requests.messages);
        self.session.accepted.iter().filter(move |one| one.is_live(policy, messages, self.now))
    }

    /// The values that have been approved for tools that give pages, in this request.
    pub(crate) fn accepted_pages(self) -> impl Iterator<Item = &'f str> {
        let tools = &self.policy().tools;
        let all = self.live_answers();
        let all = all.filter(|one| tools.get(&one.tool).is_some_and(Tool::follows_links));
        all.flat_map(|one| one.args.values().filter_map(|value| value.as_str()))
    }

    /// The values that have been approved for a call like this one, in this request.
    pub(crate) fn accepted(
        self,
        Call { tool, args, .. }: &'f Call,
    ) -> impl Iterator<Item = &'f Fields> {
        self.live_answers()
            .filter(move |one| one.tool == *tool)
            .filter(move |one| {
                one.parties
                    .as_ref()
                    .is_none_or(|all| targets(self.policy(), tool, args).is_subset(all))
            })
            .map(|one| &one.args)
    }
}
