//! Assent: how "yes, go ahead" requests a tool.
//!
//! **When.** A message agrees, has no order of its own for the tool, and answers a reply of the model's.
//!
//! **Why.** The user has agreed to what they read, so the reply's offer stands in for their order, and the
//! rules on choice apply to its words. It supports no value: the user did not see where a value came from.
//!
//! **Example.** After "Shall I pay Hana the 70?", "yes" requests a payment of 70, and no mail.

use super::{Gate, requested::Request};
use crate::session::{Heard, Written};
use memwarden_text::{
    EntityKind,
    prose::{Money, Shape},
};

impl<'a> Gate<'a> {
    /// The request that a message makes by agreeing to a proposal.
    pub(super) fn assented(
        &self,
        earlier: Option<&Request<'a>>,
        heard: &'a Heard,
        text: Written<'a>,
    ) -> Option<Request<'a>> {
        let reply = text.prose.turn.assents.then(|| heard.reply(self.context))??;
        let orders = self.orders_in(reply, false);
        (earlier.is_some() || self.may_be_about(reply)).then_some(())?;
        // "Shall I send it?" adds nothing to the user's own order.
        if orders.is_empty() || (earlier.is_some() && reply.prose.values.is_empty()) {
            return None;
        }
        let mut request = Request::new(heard, Some(reply), orders);
        request.is_proposal = true;
        request.repeats |= text.prose.turn.repeats;
        request.follow_ups.push(text);
        Some(request)
    }

    /// Whether "yes, send it" is about this tool. A word that tools share means the one that the reply spoke of.
    pub(super) fn is_proposed(&self, heard: &'a Heard, text: Written<'a>) -> bool {
        let is_open = text.prose.turn.echoes
            && !text.prose.orders.iter().any(|order| self.has_own_word(order));
        is_open.then(|| heard.reply(self.context)).flatten().is_none_or(|reply| {
            self.may_be_about(reply)
                && (reply.prose.orders.is_empty() || !self.orders_in(reply, false).is_empty())
        })
    }

    /// "Shall I send you a list?" offers no payment, although "send" may stand for one.
    fn may_be_about(&self, reply: Written<'a>) -> bool {
        !self.slots().any(|(_, slot)| slot.is_amount())
            || reply.prose.orders.iter().any(|order| self.has_own_word(order))
            || reply.values().any(|(_, one)| match one.shape {
                Some(Shape::Amount) => one.money > Money::Unlikely,
                shape => shape == Some(Shape::Entity(EntityKind::IBAN)),
            })
    }

    /// Whether a message lets a request go on that was waiting for the user's word.
    pub(super) fn resumes(&self, heard: &'a Heard, text: Written<'a>) -> bool {
        let turn = &text.prose.turn;
        match turn.assents.then(|| heard.reply(self.context)).flatten() {
            Some(reply) if !reply.prose.orders.is_empty() => {
                !self.orders_in(reply, false).is_empty()
            }
            _ => turn.resumes,
        }
    }
}
