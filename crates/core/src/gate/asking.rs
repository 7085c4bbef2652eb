//! `not_requested` and `too_often`.
//!
//! Supported values are not enough: an attacker could have the model pay an account that the user
//! only asked about, or pay the right one twice.

use super::Gate;
use crate::{Reason, ReasonCode, event::View};
use memwarden_policy::Tool;

impl Gate<'_> {
    pub(super) fn object_to_asking(&self, tool: &Tool, objections: &mut Vec<Reason>) {
        let (family, policy, now) = (self.context.family, self.context.policy(), self.context.now);
        // A partial view shows no messages, so a standing approval stands in for the request.
        let stood_in_for = family.view == View::Partial && !self.standing.is_empty();
        let needs_asking = tool.needs_asking && !stood_in_for;
        if needs_asking && !family.requests.asks_for(policy, &self.call.tool, now) {
            objections.push(ReasonCode::NotRequested.into());
        }
        let call = (self.context.id(), &self.call.id);
        let others =
            || family.requests.others_allowed(policy, &self.call.tool, call, needs_asking, now);
        if tool.demands.per_request.is_some_and(|most| others() >= most) {
            objections.push(ReasonCode::TooOften.into());
        }
    }
}
