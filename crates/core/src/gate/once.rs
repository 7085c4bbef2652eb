//! `too_often`.
//!
//! **When.** Below the tool's `needs`, if it has a `per_request`.
//!
//! **Why.** An attacker could have the model make the right call twice. So the limit counts for each
//! target that the request names, a call that was made before needs the user to say "again" or to give
//! its values again, and only a call that failed does not count. A payment counts whichever tool made it.
//!
//! **Example.** "Pay Bob 10 and Carl 20" is two calls. A second payment to Bob is held.

use super::{Gate, choice::Choices, requested::Request};
use crate::{
    Reason, ReasonCode,
    session::{Allowed, targets},
};
use memwarden_policy::Tool;

impl<'a> Gate<'a> {
    pub(super) fn object_to_repeats(
        &self,
        tool: &'a Tool,
        request: Option<&Request<'a>>,
        choices: &Choices<'a>,
        objections: &mut Vec<Reason>,
    ) {
        let Some(most) = tool.demands.per_request.filter(|_| self.folder_grants().next().is_none())
        else {
            return;
        };
        let (requests, lifetimes) =
            (&self.context.family.requests, &self.context.policy().lifetimes);
        let (allowed, is_full) = requests.allowed(&self.call.tool, most);
        let others = allowed.filter(|other| {
            !other.is((self.context.id(), &self.call.id))
                && other.time.lasts(lifetimes.request, self.context.now)
        });
        let since = match request {
            Some(request) => request.since,
            None if self.needs_request(tool) => return,
            None => requests.messages,
        };
        let (own, earlier): (Vec<&Allowed>, Vec<_>) =
            others.partition(|other| other.after >= since);
        let has_same_target = |other: &&&'a Allowed| {
            let gate = Gate::new(self.context, &other.call, &[]);
            request.is_none() || !choices.has_other_target(&gate.choose(tool, request))
        };
        let is_used_up = own.len() >= most
            && ((is_full && earlier.is_empty())
                || own.iter().filter(has_same_target).take(most).count() >= most);
        let is_repeat = request.is_some_and(|request| !request.repeats && !choices.are_in(request))
            && earlier.iter().filter(|other| self.has_values_of(tool, &other.call)).count() >= most;
        if is_used_up || is_repeat || request.is_some_and(|request| self.is_paid_otherwise(request))
        {
            objections.push(ReasonCode::TooOften.into());
        }
    }

    /// Whether another tool has carried out the request's one order, with this sum and this party.
    fn is_paid_otherwise(&self, request: &Request<'a>) -> bool {
        let (policy, requests) = (self.context.policy(), &self.context.family.requests);
        let sum = |gate: &Gate<'a>| {
            let sums = gate.checked().iter().filter(|one| one.checks.slot.is_amount());
            sums.map(|one| one.needle.clone()).next()
        };
        let is_same = |other: &'a Allowed| {
            let [own, theirs] =
                [self.call, &other.call].map(|call| targets(policy, &call.tool, &call.args));
            !own.is_disjoint(&theirs)
                && sum(self)
                    .is_some_and(|own| sum(&Gate::new(self.context, &other.call, &[])) == Some(own))
        };
        let order = request.orders().next().filter(|_| request.orders.len() == 1);
        let tools = order
            .iter()
            .flat_map(|order| &order.words)
            .flat_map(|word| policy.asking.tools_of(*word));
        let others = tools
            .filter(|tool| **tool != self.call.tool)
            .flat_map(|tool| requests.allowed(tool, 0).0);
        others.filter(|other| other.after >= request.since).any(is_same)
    }

    /// Whether this call has the same values as another that has only checked arguments, and no prose
    /// that could make it another matter.
    fn has_values_of(&self, tool: &Tool, other: &crate::event::Call) -> bool {
        let is_money = || self.slots().any(|(_, slot)| slot.is_amount());
        let is_whole = || self.call.args.keys().all(|arg| other.args.contains_key(arg));
        (is_money() || is_whole()) && self.has_values(Some(tool), &other.args)
    }
}
