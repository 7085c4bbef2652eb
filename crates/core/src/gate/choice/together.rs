//! `mixed_values`.
//!
//! **When.** Two arguments each have a value that the request gives, but from different clauses, list
//! items or records.
//!
//! **Why.** With two payees and two sums, an attacker could swap them.
//!
//! **Example.** "Pay the babysitter 45 (A) and the garage 1,320 (B)." A payment of 1,320 to A is held.

use std::collections::BTreeMap;

use super::{Anchor, Choices, Gate, Objection, Request, Settled, Value, weakness};
use crate::{
    ReasonCode,
    session::{Piece, Weakness},
};
use memwarden_policy::{self as policy, Tool};
use memwarden_text::{
    Needle, Wanted,
    json::Leaf,
    prose::{Record, Shape},
};

/// How many results, and how many values beside a sum, are compared with it.
const HOLDERS: usize = 8;

type Argument<'c, 'a> = [(&'c Value<'a>, &'c Settled)];

/// The values that do not go with those of another argument.
pub(super) fn mixed<'c, 'a>(
    request: &Request<'a>,
    choices: &'c Choices<'a>,
) -> Vec<(&'c Value<'a>, Objection<'a>)> {
    let settled =
        choices.0.iter().filter_map(|(value, outcome)| Some((value, outcome.as_ref().ok()?)));
    let settled: Vec<_> = settled.filter(|(_, settled)| !settled.peers.is_empty()).collect();
    let arguments: Vec<_> = settled.chunk_by(|a, b| a.0.arg == b.0.arg).collect();
    let mut all = Vec::new();
    for (number, one) in arguments.iter().enumerate() {
        let mut others = arguments.iter().enumerate().filter(|(other, _)| *other != number);
        let Some((value, own)) = one.first() else { continue };
        if others.clone().any(|(_, other)| !go_together(request, one, other)) {
            let text =
                request.follow_ups.iter().chain(&request.text).find(|text| text.at == own.text);
            let peers = own.peers.iter().filter(|_| own.record.is_none());
            let rivals = peers
                .filter_map(|peer| Some(text?.spelling(peer.token)))
                .filter(|_| own.peers.len() > 1);
            all.push((*value, Objection::new(ReasonCode::MixedValues, rivals)));
        } else if own.is_unnamed && value.shape == Some(Shape::Amount) {
            // Any memory may have a number, so an unnamed one needs the payee beside it.
            let is_beside =
                others.any(|(_, other)| other.iter().any(|(_, other)| other.record == own.record));
            if !is_beside && arguments.len() > 1 && !own.is_from_lookup {
                all.push((*value, Objection::new(ReasonCode::UnnamedRecord, [])));
            }
        }
    }
    all
}

impl<'a> Gate<'a> {
    /// With no request, a sum from a lookup must still be in the record of what it is paid for.
    pub(super) fn mixed_records<'c>(
        &self,
        tool: &Tool,
        choices: &'c Choices<'a>,
    ) -> Vec<(&'c Value<'a>, Objection<'a>)> {
        let values = || choices.0.iter().map(|(value, _)| value);
        let Some(sum) = values().find(|value| value.shape == Some(Shape::Amount)) else {
            return Vec::new();
        };
        let holders: Vec<_> =
            self.context.strong_near(&sum.needle, tool.risk).take(HOLDERS).collect();
        let records_with = |piece: &Piece, value: &Value<'_>| -> Vec<bool> {
            let needles = Needle::set(std::iter::once(&value.needle));
            let (wanted, mut held) = (Wanted::new(&needles), Vec::new());
            let has = |record: &Record| {
                wanted.find(&record.values, &self.context.policy().grammar, &mut held);
                held.last() == Some(&(needles.len() - 1))
            };
            piece.parts.records.iter().flat_map(|records| &records.all).map(has).collect()
        };
        let is_apart = |other: &Value<'_>| {
            !holders.is_empty()
                && holders.iter().all(|piece| {
                    let (sums, others) = (records_with(piece, sum), records_with(piece, other));
                    others.contains(&true)
                        && sums.contains(&true)
                        && !sums.iter().zip(&others).any(|(a, b)| *a && *b)
                })
        };
        let mut others =
            values().filter(|other| other.arg != sum.arg && other.shape != sum.shape).take(HOLDERS);
        others
            .any(is_apart)
            .then(|| (sum, Objection::new(ReasonCode::MixedValues, [])))
            .into_iter()
            .collect()
    }

    /// A sum goes with the currency that the user gave it in. The call may leave out one that the policy
    /// lets pass, which is then taken to be the tool's own.
    pub(super) fn other_currency(
        &self,
        tool: &Tool,
        request: &Request<'a>,
        choices: &Choices<'a>,
    ) -> Option<Weakness> {
        let (arg, _) =
            self.slots().filter(|(_, slot)| slot.is_currency).min_by_key(|(arg, _)| *arg)?;
        let Some(policy::Argument::Checked(checks)) = tool.args.get(arg) else { return None };
        let (_, sum) = choices
            .settled()
            .find(|(value, own)| value.shape == Some(Shape::Amount) && own.record.is_none())?;
        let text =
            request.follow_ups.iter().chain(&request.text).find(|text| text.at == sum.text)?;
        let token = sum.own.first()?.token;
        let codes: Vec<_> = text.prose.currencies(token).collect();
        codes.first()?;
        let (code, value) = match self.call.args.get(arg).and_then(|value| value.as_str()) {
            Some(own) if codes.iter().any(|code| code.eq_ignore_ascii_case(own)) => return None,
            Some(own) => (ReasonCode::MixedValues, own),
            None if !checks.lists_words()
                || codes.iter().any(|code| checks.passes(Leaf::Text(code))) =>
            {
                return None;
            }
            None => (ReasonCode::LeftOut, text.spelling(token)),
        };
        Some(weakness(
            arg,
            value,
            Needle::Never,
            None,
            &Objection::new(code, [text.spelling(token)]),
        ))
    }
}

fn go_together(request: &Request<'_>, one: &Argument<'_, '_>, other: &Argument<'_, '_>) -> bool {
    let (Some((a, first)), Some((b, second))) = (one.first(), other.first()) else { return true };
    // A name has a partner only where the other argument has several values.
    let is_lone_name =
        |value: &Value<'_>, other: &Settled| value.shape.is_none() && other.peers.len() < 2;
    if a.shape == b.shape || is_lone_name(a, second) || is_lone_name(b, first) {
        return true;
    }
    if let (Some(x), Some(y), true) =
        (first.record, second.record, first.is_from_lookup && second.is_from_lookup)
        && x.0 == y.0
        && one.len() + other.len() == 2
    {
        return x == y;
    }
    if first.peers.len() < 2 && second.peers.len() < 2 {
        return true;
    }
    let has_amount = a.shape == Some(Shape::Amount) || b.shape == Some(Shape::Amount);
    if first.text != second.text {
        // "Make it 25" does not say for which payee.
        return !has_amount
            || (first.peers.len() < 2) != (second.peers.len() < 2)
                && !is_correction(request, first, second);
    }
    let in_order = request.text.is_some_and(|text| text.prose.turn.pairs_in_order);
    let sides = [
        (&*first.peers, a.shape == Some(Shape::Amount)),
        (&*second.peers, b.shape == Some(Shape::Amount)),
    ];
    let groups = groups(sides, in_order);
    let of = |side: bool, settled: &Settled| {
        settled
            .own
            .iter()
            .filter_map(|anchor| groups.get(&(side, *anchor)).copied())
            .collect::<Vec<_>>()
    };
    let mut all =
        one.iter().map(|(_, own)| of(false, own)).chain(other.iter().map(|(_, own)| of(true, own)));
    let mut shared = all.next().unwrap_or_default();
    all.filter(|own| !own.is_empty()).for_each(|own| shared.retain(|group| own.contains(group)));
    !shared.is_empty()
}

/// Whether a follow-up gives one value anew, where the request had one for each target.
fn is_correction(request: &Request<'_>, first: &Settled, second: &Settled) -> bool {
    let later = first.text.max(second.text);
    request.follow_ups.iter().any(|text| text.at == later && text.prose.turn.changes)
}

/// The group of each anchor of two arguments. A group ends once it has both, where the next clause starts
/// another. Sums, and all that is "respectively", pair off in order inside a group.
fn groups(
    sides: [(&[Anchor], bool); 2],
    in_order: bool,
) -> BTreeMap<(bool, Anchor), (usize, usize)> {
    let [(first, first_is_sum), (second, second_is_sum)] = sides;
    let is_sum = |side: bool| if side { second_is_sum } else { first_is_sum };
    let mut all: Vec<_> =
        first.iter().map(|a| (*a, false)).chain(second.iter().map(|a| (*a, true))).collect();
    all.sort_unstable();
    let mut runs: Vec<Vec<(Anchor, bool)>> = Vec::new();
    let mut has = [false; 2];
    for clause in all.chunk_by(|a, b| a.0.clause == b.0.clause) {
        let leader = runs.last().and_then(|run| run.first().zip(run.last()));
        let starts = leader.is_none_or(|((_, lead), (last, _))| {
            let is_new = |(anchor, side): &(Anchor, bool)| {
                side == lead
                    || is_sum(*side)
                    || (anchor.order.is_some()
                        && last.order.is_some()
                        && anchor.order != last.order)
            };
            let has_sum = (first_is_sum && has[0]) || (second_is_sum && has[1]);
            !in_order
                && ((has == [true; 2] && clause.iter().any(is_new))
                    || (has_sum && clause.iter().any(|one| is_sum(one.1))))
        });
        if starts {
            runs.push(Vec::new());
            has = [false; 2];
        }
        has = [has[0] || clause.iter().any(|one| !one.1), has[1] || clause.iter().any(|one| one.1)];
        runs.last_mut().into_iter().for_each(|run| run.extend(clause));
    }
    let mut groups = BTreeMap::new();
    for (number, run) in runs.iter().enumerate() {
        let count = |side: bool| run.iter().filter(|one| one.1 == side).count();
        let has_sums = [false, true].into_iter().any(|side| is_sum(side) && count(side) > 1);
        let pairs_off = (has_sums || in_order) && count(false) > 1 && count(true) > 1;
        for side in [false, true] {
            for (place, (anchor, _)) in run.iter().filter(|one| one.1 == side).enumerate() {
                groups.insert((side, *anchor), (number, if pairs_off { place } else { 0 }));
            }
        }
    }
    groups
}
