//! An erasure never allows.
//!
//! **When.** The session has a gap where text was erased, and no rule objects to a call.
//!
//! **Why.** The erased text may have been the objection. So below the tool's `needs`, the call is held
//! unless a later request gives all its values itself. A tool with `about` waits for the subject to be
//! named again.
//!
//! **Example.** "Pay 90 to A" is paid, and then erased. Paying A again is held until the user requests it.

use super::{Gate, requested::Request};
use crate::{Decision, Reason, ReasonCode};
use memwarden_policy::Tool;
use memwarden_text::{Needle, Wanted, json::Leaf};

impl<'a> Gate<'a> {
    /// The ruling, unless it allows what erased text might have held.
    pub fn unless_erased(&self, ruling: (Decision, Vec<Reason>)) -> (Decision, Vec<Reason>) {
        let Some(tool) = self.tool.filter(|_| ruling.0 == Decision::Allow) else { return ruling };
        let gaps = &self.context.family.gaps;
        let bears = |gap| self.is_below_needs(tool) && !self.is_requested_after(tool, gap);
        let code = if tool.about.is_some_and(|kind| gaps.subjects.contains(&kind)) {
            ReasonCode::WrongSubject
        } else if gaps.latest(&self.call.tool).is_some_and(bears) {
            ReasonCode::RivalValue
        } else {
            return ruling;
        };
        (tool.demands.otherwise, vec![code.into()])
    }

    fn is_requested_after(&self, tool: &'a Tool, gap: u64) -> bool {
        let latest = || {
            let heard = self.context.family.requests.heard.back()?;
            let stands_in = !tool.needs_asking || self.is_undoable;
            stands_in.then(|| Request::new(heard, heard.text(self.context), Vec::new()))
        };
        let Some(request) = self.request(tool).or_else(latest).filter(|one| !one.is_proposal)
        else {
            return false;
        };
        let own = self.checked().iter().filter(|one| {
            !matches!(one.leaf, Leaf::Bool(_))
                && !one.checks.is_structure(one.leaf)
                && !one.checks.slot.is_currency
        });
        let needles = Needle::set(own.clone().map(|one| &one.needle));
        let (wanted, mut held, mut given) = (Wanted::new(&needles), Vec::new(), Vec::new());
        for text in request.follow_ups.iter().chain(&request.text) {
            wanted.find(text.text, &self.context.policy().grammar, &mut held);
            given.extend(held.iter().filter_map(|number| needles.get(*number)));
        }
        given.sort_unstable();
        request.text.is_some_and(|text| text.at > gap)
            && own.into_iter().all(|one| given.binary_search(&&one.needle).is_ok())
    }
}
