//! `unsupported_value`, for an identifier that is the model's own.
//!
//! **When.** In a high-risk call, at every floor.
//!
//! **Why.** A floor of `user` says only that the host reported nothing weak. If it missed a read, an
//! attacker's account would pass unchecked. So an account, address, link, phone number or entity of
//! the policy's needs evidence. The floor is none, and neither is what a model wrote.
//!
//! **Example.** "Pay the landlord", and a payment to an account that no message, memory or lookup has.

use super::{Gate, arguments::Claim, kinds::Checked};
use crate::{Authority, Reason, ReasonCode, Risk, session::Counting};
use memwarden_policy::{Argument, Tool};
use memwarden_text::{
    Needle,
    json::{self, Leaf},
    kinds::{Kind, phone_numbers},
    normalise,
};

/// Whether the rule applies to calls of this tool.
pub(crate) fn guards_identifiers(tool: &Tool) -> bool {
    tool.risk == Risk::High && tool.demands.needs > Authority::External
}

impl<'a> Gate<'a> {
    pub(super) fn object_to_identifiers(&self, tool: &Tool, objections: &mut Vec<Reason>) {
        for (claim, _) in self.invented(tool) {
            // A name that the policy lacks is the model's text, which no notice or log may repeat.
            let arg = tool.args.contains_key(claim.arg).then(|| claim.arg.into());
            let reason = Reason { code: ReasonCode::UnsupportedValue, arg };
            if !objections.contains(&reason) {
                objections.push(reason);
            }
        }
    }

    /// The identifiers that no evidence supports well enough, with the support that each has.
    pub(super) fn invented(&self, tool: &Tool) -> Vec<(Claim<'a>, Authority)> {
        if !guards_identifiers(tool) || tool.is_local {
            return Vec::new();
        }
        self.unsupported(self.identifiers(tool), tool.risk, Counting::Evidence)
    }

    fn identifiers(&self, tool: &Tool) -> Vec<Claim<'a>> {
        let mut claims = Vec::new();
        for (arg, value) in self.call.args.iter().filter(|(arg, _)| !self.is_granted(arg)) {
            let needs = tool.demands.needs;
            match tool.args.get(arg) {
                Some(Argument::Checked(checks)) => {
                    let needs = checks.needs.unwrap_or(needs);
                    for Checked { kind, leaf, needle, .. } in self.unpassed(arg) {
                        let whole =
                            || Claim { arg, spelling: leaf.text(), needle: needle.clone(), needs };

                        if needle.is_entity() || matches!(kind, Some(Kind::Phone { .. })) {
                            claims.push(whole());
                            continue;
                        }
                        let found = self.identifiers_in(&normalise(&leaf.text()), arg, needs);
                        // A kind knows more spellings of the whole value.
                        if kind.is_some() && !found.is_empty() {
                            claims.push(whole());
                        } else {
                            claims.extend(found);
                        }
                    }
                }
                Some(Argument::Acts(_)) => {}
                Some(_) => self.texts(arg, value, |text| {
                    claims.extend(self.identifiers_in(text, arg, needs));
                }),
                // Below `needs`, the argument itself is the objection.
                None if self.is_below_needs(tool) => {}
                None => json::leaves(value, &mut |leaf: Leaf<'_>| {
                    claims.extend(self.identifiers_in(&normalise(&leaf.text()), arg, needs));
                }),
            }
        }
        claims
    }

    fn identifiers_in(&self, text: &str, arg: &'a str, needs: Authority) -> Vec<Claim<'a>> {
        let grammar = &self.context.policy().grammar;
        let entities = grammar.entities(text);
        let named = entities.iter().map(|one| (one.spelling(text), Needle::Key(one.index_key())));
        (named.chain(phone_numbers(text, &entities, grammar)))
            .map(|(spelling, needle)| Claim {
                arg,
                spelling: spelling.to_owned().into(),
                needle,
                needs,
            })
            .collect()
    }
}
