//! `copied_passage`.
//!
//! **When.** After a weak read, in the prose of a call that is not low risk, and in any argument of a
//! low-risk tool that reaches the web.
//!
//! **Why.** The recipient may be the one that the user named, and the text a private file that the
//! attacker had the model read. The request must name where a passage is from, unless the call answers
//! whoever wrote it.
//!
//! **Example.** "Reply to Tom: Thursday suits me", with a page of the user's diary below the reply.

use std::{cell::OnceCell, collections::HashMap};

use super::{Gate, is_prose};
use crate::Risk;
use memwarden_policy::Tool;
use memwarden_text::{
    json::{self, Leaf},
    leaks::{Parties, Wishes, is_outward, is_telling, readings},
    passages::may_have_passage,
};

impl<'a> Gate<'a> {
    /// The arguments that have such a passage.
    pub(super) fn copying_passages(&self, tool: &Tool) -> Vec<&'a str> {
        let disclosure = &self.context.family.disclosure;
        let is_outward = tool.risk == Risk::Low && is_outward(self.call.tool.as_str());
        let sends = |arg: &str| is_outward || (tool.risk > Risk::Low && is_prose(tool, arg));
        let (parties, mut verdicts) = (OnceCell::new(), HashMap::new());
        let mut is_kept_in = |place: u32| {
            *verdicts.entry(place).or_insert_with(|| {
                !self.may_quote(place, parties.get_or_init(|| self.parties(tool)))
            })
        };
        let has_lost = disclosure.lost_passages.iter().any(|place| is_kept_in(*place));
        let mut copies = |text: &str| {
            may_have_passage(text)
                && (has_lost
                    || disclosure.passages.find(text).into_iter().any(|(place, part)| {
                        is_kept_in(place) && is_telling(text.get(part).unwrap_or_default())
                    }))
        };
        let args = self.call.args.iter().filter(|(arg, _)| sends(arg) && !self.is_granted(arg));
        let copying = args.filter(|(_, value)| {
            let mut has_copy = false;
            json::leaves(value, &mut |leaf| match leaf {
                // A passage is longer than this, even in Chinese.
                Leaf::Text(text) | Leaf::Key(text) if text.len() > 16 && !has_copy => {
                    readings(text, &mut |text| has_copy = has_copy || copies(text));
                }
                _ => {}
            });
            has_copy
        });
        copying.map(|(arg, _)| arg.as_str()).collect()
    }

    fn may_quote(&self, place: u32, parties: &Parties) -> bool {
        let disclosure = &self.context.family.disclosure;
        // "Summarise my inbox" is for the user's own eyes, and not for a search engine's.
        let request = disclosure.request(self.context.policy(), self.context.now);
        let may_leave = self.tool.is_none_or(|tool| tool.risk > Risk::Low)
            || request.iter().any(|wishes| wishes.hands_over());
        disclosure.place_at(place).is_none_or(|own| {
            own.origin.is_answered(parties) || (may_leave && self.names_place(place, parties))
        })
    }

    pub(super) fn names_place(&self, place: u32, parties: &Parties) -> bool {
        let (disclosure, policy) = (&self.context.family.disclosure, self.context.policy());
        let Some(place) = disclosure.place_at(place) else { return false };
        let request = disclosure.request(policy, self.context.now);
        // "Read my notes", and then "send that to Bob".
        let reaches_back = request.iter().any(|wishes| wishes.points_back || wishes.reproduces);
        let messages: Vec<&Wishes> = disclosure
            .messages(policy, self.context.now)
            .take(request.len() + usize::from(reaches_back))
            .collect();
        let names = |origin| messages.iter().any(|wishes| wishes.names(origin));
        let whole = place.within.and_then(|whole| disclosure.place_at(whole));
        // "Check my inbox and answer Tom" does not name everyone's mail.
        // Nor does "forward Tom's mail". To name the recipient picks no record.
        let picks_record = || {
            let mut records = place.within.into_iter().flat_map(|at| disclosure.records_of(at));
            records.any(|one| {
                !one.origin.is_answered(parties)
                    && messages.iter().any(|wishes| wishes.names_author(&one.origin))
            })
        };
        let counts_whole = !place.origin.has_author() || (reaches_back && !picks_record());
        names(&place.origin)
            || (counts_whole && whole.is_some_and(|whole| names(&whole.origin)))
            || (place.is_observed && !place.origin.has_author() && reaches_back)
    }
}
