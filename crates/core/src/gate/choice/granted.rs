//! What a grant or an answer leaves to choose.
//!
//! **When.** A person has granted or approved a party, or sums up to a bound, and the request gives another party
//! or speaks of sums.
//!
//! **Why.** They approved an account, and not that it get what they request for someone else. Nor does last month's
//! bound overrule a lower one that they give today.
//!
//! **Example.** "Pay the sitter 45 and the garage 1,320." Once the sitter's account is approved, 1,320 to
//! it is held. So is 74 after "pay the gas bill, at most 30", whatever has been granted.

use super::{
    Choices, Gate, Objection, Request, Settled, Value, rivals::is_party, weakness, whole::places,
};
use crate::{
    ReasonCode,
    session::{Weakness, Written},
};
use memwarden_text::{
    Decimal,
    prose::{Money, Role, Shape, Stance, Tie},
};

impl<'a> Gate<'a> {
    pub(super) fn beyond_grant(
        &self,
        request: &Request<'a>,
        choices: &Choices<'a>,
    ) -> Option<Weakness> {
        let (sum, outcome) =
            choices.0.iter().find(|(value, _)| value.shape == Some(Shape::Amount))?;
        let given = outcome.as_ref().ok().filter(|own| own.record.is_none() && !own.own.is_empty());
        let objection = match given {
            Some(settled) => self.unpaired(request, choices, sum, settled),
            None => self.above_request(request, sum),
        }?;
        Some(weakness(sum.arg, &sum.spelling, sum.needle.clone(), sum.shape, &objection))
    }

    /// A granted party, in a call whose order gives a party of its own.
    pub(super) fn in_anothers_place(
        &self,
        request: &Request<'a>,
        choices: &Choices<'a>,
    ) -> Option<Weakness> {
        let text = request.text.filter(|_| !request.is_proposal)?;
        let is_approved = |arg| self.is_granted(arg) && !self.spared.contains(&arg);
        choices.0.iter().find_map(|(value, outcome)| {
            let shape = value.shape.filter(|shape| is_party(*shape) && is_approved(value.arg))?;
            // Whoever only gets a copy has lost their place.
            let is_joined = choices.settled().any(|(other, _)| {
                other.shape == value.shape && !other.arg.to_lowercase().ends_with("cc")
            });
            let has_itself = |text: &Written<'a>| !places(*text, value).is_empty();
            if outcome.is_ok()
                || is_joined
                || request.follow_ups.iter().chain([&text]).any(has_itself)
            {
                return None;
            }
            let parties = |order: u32| {
                let own = text.values().filter(move |(_, one)| {
                    (one.shape, one.tie, one.stance)
                        == (Some(shape), Tie::Order(order), Stance::None)
                        && matches!(one.role, Role::Plain | Role::To)
                });
                own.map(move |(at, _)| text.spelling(at))
            };
            let is_taken =
                |order: Option<u32>| order.is_some_and(|order| parties(order).next().is_some());
            let is_theirs = |(_, own): (_, &Settled)| {
                own.text == text.at
                    && !own.own.is_empty()
                    && own.own.iter().all(|at| is_taken(at.order))
            };
            let rivals = request.orders.iter().flat_map(|order| parties(*order));
            let objection = Objection::new(ReasonCode::Superseded, rivals);
            // A person who approved it since the request has seen that it is not the one that they gave.
            let is_seen = self.accepted.contains(&value.arg)
                || self.standing.iter().any(|one| {
                    one.covers(value.arg)
                        && one.session == *self.context.id()
                        && request.live.is_some_and(|(_, time)| time <= one.time)
                });
            let is_full = !is_seen && request.orders.iter().all(|order| is_taken(Some(*order)));
            (!objection.rivals.is_empty() && (is_full || choices.settled().any(is_theirs))).then(
                || {
                    weakness(
                        value.arg,
                        &value.spelling,
                        value.needle.clone(),
                        value.shape,
                        &objection,
                    )
                },
            )
        })
    }

    /// The request has several sums, and the payee has no place in it that could say which is theirs.
    fn unpaired(
        &self,
        request: &Request<'a>,
        choices: &Choices<'a>,
        sum: &Value<'a>,
        settled: &Settled,
    ) -> Option<Objection<'a>> {
        let is_payee = |value: &Value<'_>| {
            value.arg != sum.arg && !matches!(value.shape, Some(Shape::Amount | Shape::Date))
        };
        let is_granted = choices.0.iter().any(|(one, _)| is_payee(one) && self.is_granted(one.arg));
        let is_placed = choices.settled().any(|(one, own)| {
            is_payee(one) && !own.own.is_empty() && !own.is_unnamed && !own.peers.is_empty()
        });
        if !is_granted || is_placed || self.is_given(sum.arg) {
            return None;
        }
        let text =
            request.follow_ups.iter().chain(&request.text).find(|text| text.at == settled.text)?;
        let term = |token: usize| Some(text.prose.tokens.get(token)?.term);
        let own = term(settled.own.first()?.token);
        let others = settled.peers.iter().filter(|peer| term(peer.token) != own);
        let objection =
            Objection::new(ReasonCode::MixedValues, others.map(|peer| text.spelling(peer.token)));
        (!objection.rivals.is_empty()).then_some(objection)
    }

    /// A sum that only a bound covers, and that is above one in the request. Any may be a limit, and so
    /// may one that we cannot read.
    fn above_request(&self, request: &Request<'a>, sum: &Value<'a>) -> Option<Objection<'a>> {
        self.standing.iter().find(|one| one.up_to.contains_key(sum.arg))?;
        let own = Decimal::parse(&sum.spelling)?;
        let sums = request.follow_ups.iter().chain(&request.text).flat_map(|text| {
            let sums = text.values().filter(|(_, one)| {
                one.shape == Some(Shape::Amount)
                    && (one.money > Money::Unlikely || one.stance != Stance::None)
            });
            sums.map(|(at, _)| text.spelling(at))
        });
        let is_lower = |spelling: &&str| {
            let most = Decimal::parse(spelling.trim_matches(|c: char| !c.is_ascii_digit()));
            most.is_none_or(|most| !own.is_within(&most))
        };
        let objection = Objection::new(ReasonCode::RuledOut, sums.filter(is_lower));
        (!objection.rivals.is_empty()).then_some(objection)
    }
}
