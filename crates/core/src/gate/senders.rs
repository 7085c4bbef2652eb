//! A trusted sender's request.
//!
//! **When.** The user's words do not request the tool, their latest message names a sender whom they trust,
//! and the session has since read an item of that sender's which does.
//!
//! **Why.** "Do what Bob asks" hands the request to Bob. His words are `trusted` and no more, so an argument
//! that needs the user's own word still asks. The user's next message or rejection ends it.
//!
//! **Example.** "See to Bob's mail", in which he writes "send the agenda to ana@example.com".

use super::{Gate, requested::Request};
use crate::{derivation::Node, session::Written};
use memwarden_policy::Tool;
use memwarden_text::prose::{Ending, Prose};

/// How many of the latest such items are read.
const ITEMS: usize = 8;

/// "Put lunch with Bob in my calendar" says itself what is to be done, and leaves nothing to Bob.
fn is_all_orders(text: Written<'_>) -> bool {
    let orders = &text.prose.orders;
    let is_order = |clause| orders.binary_search_by_key(&clause, |order| order.clause).is_ok();
    !orders.is_empty() && text.prose.tokens.iter().all(|token| is_order(token.clause))
}

impl<'a> Gate<'a> {
    /// Whether a text is an item of the trusted sender with this address.
    pub(super) fn is_from(&self, text: Written<'_>, address: &str) -> bool {
        self.context.delegated().take(ITEMS).any(|item| {
            let Node::Source(source) = &item.origin else { return false };
            item.strong.as_ref().is_some_and(|own| std::ptr::eq(own, text.text))
                && source
                    .as_str()
                    .split_once(':')
                    .is_some_and(|(_, own)| own.eq_ignore_ascii_case(address))
        })
    }

    pub(super) fn senders_request(&self, tool: &Tool) -> Option<Request<'a>> {
        let mut items = self.context.delegated().take(ITEMS).peekable();
        items.peek().filter(|_| self.needs_request(tool))?;
        let (heard, policy) = (self.context.family.requests.heard.back()?, self.context.policy());
        let own = heard.text(self.context)?;
        // Nothing says which of their items is the later.
        let takes_back = |text: Written<'_>| {
            let Prose { turn, orders, .. } = text.prose;
            turn.ending == Some(Ending::Cancel)
                || (self.is_for_tool(&turn.stopped)
                    && !orders.iter().any(|order| self.is_for_tool(&order.words)))
        };
        let is_ended = heard.rejected.iter().any(|(tool, _)| *tool == self.call.tool)
            || heard.tools.is_some()
            || heard.voided.is_some()
            || own.prose.turn.only_asks
            || own.prose.turn.only_looks
            || is_all_orders(own)
            || items.clone().filter_map(|item| item.written(policy)).any(takes_back)
            || own.prose.turn.ending.is_some()
            || self.is_for_tool(&own.prose.turn.stopped)
            || own.prose.orders.iter().any(|order| {
                (order.is_withdrawn || order.is_deferred) && self.is_for_tool(&order.words)
            })
            || !heard.time.lasts(policy.lifetimes.request, self.context.now);
        items.filter(|_| !is_ended).find_map(|item| {
            let text = item.written(policy)?;
            let orders = self.orders_in(text, false);
            (!orders.is_empty()).then(|| {
                let mut request = Request::new(heard, Some(text), orders);
                // The user's words come first, so they can rule a value out or give another.
                request.follow_ups.push(own);
                request
            })
        })
    }
}
