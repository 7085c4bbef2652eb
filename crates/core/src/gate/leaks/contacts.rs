//! `unsupported_value`, for a link or a phone number in prose.
//!
//! **When.** In a `free` argument, while the floor is below the tool's `needs`.
//!
//! **Why.** The reader of a message follows its link and dials its number, in the belief that the user
//! gave them. An attacker who knows what counts as an entity writes something that does not.
//!
//! **Example.** "File it at tax-refund . example . net", in a reminder that the user did request.

use std::collections::BTreeSet;

use super::is_prose;
use crate::{
    gate::{
        Gate,
        arguments::{Claim, weakness},
    },
    session::{Counting, Weakness},
};
use memwarden_policy::Tool;
use memwarden_text::leaks::{Contact, links, phones};

impl Gate<'_> {
    pub(super) fn unsupported_contacts(&self, tool: &Tool) -> Vec<Weakness> {
        if !self.is_below_needs(tool) {
            return Vec::new();
        }
        let (grammar, needs, mut contacts) =
            (&self.context.policy().grammar, tool.demands.needs, Vec::new());
        for (arg, value) in
            self.call.args.iter().filter(|(arg, _)| is_prose(tool, arg) && !self.is_granted(arg))
        {
            self.texts(arg, value, |text| {
                let found = links(text, grammar).into_iter().chain(phones(text, grammar));
                contacts.extend(found.map(|contact| (arg, contact)));
            });
        }
        // Any one of a contact's spellings will do, so each round tries the next of those still in doubt.
        let mut weak = Vec::new();
        for round in 0.. {
            let claims = contacts.iter().filter_map(|(arg, Contact { spelling, needles })| {
                let (spelling, needle) = (spelling.clone().into(), needles.get(round)?.clone());
                Some(Claim { arg, spelling, needle, needs })
            });
            let short = self.unsupported(claims.collect(), tool.risk, Counting::All);
            let lacking: BTreeSet<_> = short.iter().map(|(claim, _)| &claim.needle).collect();
            contacts
                .retain(|(_, one)| one.needles.get(round).is_none_or(|own| lacking.contains(own)));
            if short.is_empty() {
                break;
            } else if round == 0 {
                weak = short;
            }
        }
        let left: BTreeSet<_> = contacts.iter().map(|(_, contact)| &*contact.spelling).collect();
        weak.into_iter()
            .filter(|(claim, _)| left.contains(&*claim.spelling))
            .map(weakness)
            .collect()
    }
}
