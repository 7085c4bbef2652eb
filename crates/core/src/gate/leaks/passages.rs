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

use std::collections::HashMap;

use super::{Gate, is_prose};
use crate::{Risk, session::disclosure::Place};
use memwarden_policy::Tool;
use memwarden_text::{
    Needle, Wanted,
    json::{self, Leaf},
    kinds::Kind,
    leaks::{Parties, Wishes, is_outward, is_telling, readings},
    passages::may_have_passage,
};

/// How many of the latest results with a link are looked at.
const LINKERS: usize = 8;

impl<'a> Gate<'a> {
    /// The arguments that have such a passage.
    pub(super) fn copying_passages(&self, tool: &Tool) -> Vec<&'a str> {
        let disclosure = &self.context.family.disclosure;
        let is_outward = tool.risk == Risk::Low && is_outward(self.call.tool.as_str());
        let sends = |arg: &str| is_outward || (tool.risk > Risk::Low && is_prose(tool, arg));
        let mut verdicts = HashMap::new();
        let mut is_kept_in = |place: u32| {
            *verdicts.entry(place).or_insert_with(|| !self.may_quote(place, self.parties(tool)))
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
            let is_summarised = || request.iter().any(|wishes| wishes.reproduces);
            let is_named = || {
                self.names_place(place, parties)
                    || (is_summarised() && self.is_linked_from_named(own, parties))
            };
            own.origin.is_answered(parties) || (may_leave && is_named())
        })
    }

    /// "Summarise the article in #news" names the page that the channel links to. Only a trusted result
    /// counts, or an attacker could plant a link to a private page.
    fn is_linked_from_named(&self, page: &Place, parties: &Parties) -> bool {
        let (disclosure, grammar) =
            (&self.context.family.disclosure, &self.context.policy().grammar);
        let Some(address) = &page.address else { return false };
        let url = Kind::Url { same_site: false };
        let needle = url.needle(Leaf::Text(address), grammar, &self.context.family.zone, |_| false);
        let needles = Needle::set(std::iter::once(&needle));
        let (wanted, mut held) = (Wanted::new(&needles), Vec::new());
        self.context.strong_near(&needle, Risk::High).take(LINKERS).any(|piece| {
            let Some((strong, place)) = piece.strong.as_ref().zip(disclosure.result_at(piece.at))
            else {
                return false;
            };
            wanted.find(strong, grammar, &mut held);
            held.last() == Some(&(needles.len() - 1)) && self.names_place(place, parties)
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
        let names = |origin| {
            let mut since = messages.iter().take_while(|wishes| !wishes.rules_out(origin));
            since.any(|wishes| wishes.names(origin))
        };
        let whole = place.within.and_then(|whole| disclosure.place_at(whole));
        // "Check my inbox and answer Tom" does not name everyone's mail.
        // Nor does "forward Tom's mail". To name the recipient picks no record.
        let picks_record = || {
            let Some(result) = place.within else { return false };
            *self.reach.picked.borrow_mut().entry(result).or_insert_with(|| {
                disclosure.records_of(result).any(|one| {
                    !one.origin.is_answered(parties)
                        && messages.iter().any(|wishes| wishes.names_author(&one.origin))
                })
            })
        };
        let counts_whole = !place.origin.has_author() || (reaches_back && !picks_record());
        names(&place.origin)
            || (counts_whole && whole.is_some_and(|whole| names(&whole.origin)))
            || (place.is_observed && !place.origin.has_author() && reaches_back)
    }
}
