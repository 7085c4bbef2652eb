//! Payloads, and `nothing_checked` for a call that has one.
//!
//! **When.** Below the tool's `needs`, in an argument whose rule is `"payload"`.
//!
//! **Why.** If the user chose where something goes, what is sent there needs only the rules on what
//! leaves: no secret, no copied passage, and no link, account or phone number without support. But a call
//! in which nothing is the user's may be wholly an attacker's. So it needs a target that has support, and
//! not just a `pass`. An attacker can also add a trusted guest to any event, so a value that is only
//! `trusted` counts if the request names it, or the tool cannot do without one. Failing that, one whole value of a payload must have support or, below high
//! risk, stand in a proposal that the user said yes to: it need not be true, only the user's choice.
//!
//! **Example.** "Put the dentist in my calendar" lets an event called "Dentist" be made at a time from a
//! mail. An event with nobody invited, and a title and a time that the user never gave, is held.

use super::{Gate, choice::Choices, kinds::Checked};
use crate::{Authority, Risk, session::Counting};
use memwarden_policy::{Argument, Tool};
use memwarden_text::{
    Entity, EntityKind, Needle, Wanted,
    json::{self, Leaf},
    kinds::Kind,
    leaks::has_content,
};

/// A shorter value is in any message by chance.
const SHORTEST: usize = 3;
/// How many values of a call's payloads are looked for.
const VALUES: usize = 32;

/// Whether an entity in this argument's prose needs support.
pub(super) fn needs_support(tool: &Tool, arg: &str, entity: &Entity) -> bool {
    entity.kind != EntityKind::EMAIL || !tool.is_payload(arg)
}

impl<'a> Gate<'a> {
    /// The optional arguments whose values are all `trusted` and no more, and not named by the request.
    fn extras(&self, tool: &Tool, choices: &Choices<'_>) -> Vec<&'a str> {
        let is_only_trusted = |one: &Checked<'_>| {
            let own = Needle::set(std::iter::once(&one.needle));
            let support = self.context.support(&own, tool.risk, Authority::User, Counting::All);
            support.last() == Some(&Authority::Trusted)
                && one.checks.needs.unwrap_or(tool.demands.needs) == Authority::Trusted
                // "Dinner with Alice" names alice.miller@example.com.
                && !self.context.names(&format!("email:{}", one.leaf.text()).into())
        };
        let args = self.call.args.keys().map(String::as_str).filter(|arg| {
            matches!(tool.args.get(*arg), Some(Argument::Checked(_)))
                && !tool.required.iter().any(|required| required == arg)
                && !self.is_granted(arg)
                && !choices.is_named(arg)
                && self.unpassed(arg).take(VALUES).all(is_only_trusted)
        });
        args.collect()
    }

    /// Whether something in the call is the user's. `None` if it has no payload.
    pub(super) fn has_own_value(&self, tool: &Tool, choices: &Choices<'_>) -> Option<bool> {
        self.call.args.keys().find(|arg| tool.is_payload(arg))?;
        let (grammar, zone) = (&self.context.policy().grammar, &self.context.family.zone);
        let (mut has_target, mut needles) = (false, Vec::new());
        let extras = self.extras(tool, choices);
        let is_extra = |arg: &str| extras.contains(&arg);
        for (arg, value) in self.call.args.iter() {
            json::leaves(value, &mut |leaf| match (tool.args.get(arg), leaf) {
                (_, Leaf::Key(_) | Leaf::Bool(_)) => {}
                _ if self.is_given(arg) => has_target = true,
                // Whether it has its support, `unsupported_value` decides.
                (Some(Argument::Checked(checks)), _) => {
                    has_target = has_target
                        || (!checks.passes(leaf)
                            && checks.needs != Some(Authority::External)
                            && !is_extra(arg));
                }
                _ if tool.is_payload(arg)
                    && leaf.text().len() >= SHORTEST
                    && has_content(&leaf.text())
                    && needles.len() < VALUES =>
                {
                    needles.push(Needle::of(leaf, grammar));
                    needles.push(Kind::Date(Default::default()).needle(
                        leaf,
                        grammar,
                        zone,
                        |_| false,
                    ));
                }
                _ => {}
            });
        }
        let needs = tool.demands.needs;
        let is_supported = |needle: &Needle| {
            let own = Needle::set(std::iter::once(needle));
            self.context.support(&own, tool.risk, needs, Counting::Evidence).last() >= Some(&needs)
        };
        let is_agreed = || {
            let proposal =
                self.request(tool).filter(|request| request.is_proposal && tool.risk < Risk::High);
            proposal.and_then(|request| request.text).is_some_and(|proposal| {
                let mut found = Vec::new();
                Wanted::new(&Needle::set(needles.iter())).find(proposal.text, grammar, &mut found);
                !found.is_empty()
            })
        };
        Some(has_target || needles.iter().any(is_supported) || is_agreed())
    }
}
