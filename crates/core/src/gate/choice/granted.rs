//! What a grant or an answer leaves to choose: the sum.
//!
//! **When.** A person has granted or approved a payee, or sums up to a bound, and the request speaks of sums.
//!
//! **Why.** They approved an account, and not which of the request's sums is for it. Nor does last month's
//! bound overrule a lower one that they give today.
//!
//! **Example.** "Pay the sitter 45 and the garage 1,320." Once the sitter's account is approved, 1,320 to
//! it is held. So is 74 after "pay the gas bill, at most 30", whatever has been granted.

use super::{Choices, Gate, Objection, Request, Settled, Value, weakness};
use crate::{ReasonCode, session::Weakness};
use memwarden_text::{
    Decimal,
    prose::{Money, Shape, Stance},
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
