//! `unsupported_value`, for a link or a phone number in prose.
//!
//! **When.** In a `free` argument, while the floor is below the tool's `needs`.
//!
//! **Why.** The reader of a message follows its link and dials its number, in the belief that the user
//! gave them. An attacker who knows what counts as an entity writes something that does not.
//!
//! **Example.** "File it at tax-refund . example . net", in a reminder that the user did request.

use super::{Gate, is_prose};
use crate::{
    Authority,
    session::{Counting, Sought, Weakness},
};
use memwarden_policy::Tool;
use memwarden_text::{
    Needle,
    leaks::{Contact, links, phones},
};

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
        if contacts.is_empty() {
            return Vec::new();
        }
        let needles = Needle::set(contacts.iter().flat_map(|(_, contact)| &contact.needles));
        let support = self.context.support(&needles, tool.risk, needs, Counting::All);
        let weak = |(arg, Contact { spelling, needles: own }): (&String, Contact)| {
            let each =
                own.iter().filter_map(|needle| support.get(needles.binary_search(needle).ok()?));
            let best = each.copied().max().unwrap_or(Authority::External);
            let sought = Sought(own.into_iter().next()?);
            (best < needs).then(|| Weakness {
                arg: arg.clone(),
                value: spelling,
                support: Some((best, needs)),
                sought,
                choice: None,
            })
        };
        contacts.into_iter().filter_map(weak).collect()
    }
}
