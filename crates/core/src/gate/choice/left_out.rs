//! `left_out`.
//!
//! **When.** A call has no value for a checked argument, and the request gives one of that shape which the
//! call does not use.
//!
//! **Why.** An argument that is left out has a default, which is often the widest: everyone, for ever, all
//! of it.
//!
//! **Example.** "Share the scan with visa@agency.example." A call with no address makes a public link.

use super::{Choices, Gate, Objection, Request, weakness};
use crate::{ReasonCode, Risk, session::Weakness};
use memwarden_policy::{Argument, Tool};
use memwarden_text::{
    EntityKind, Needle,
    json::{self, Leaf},
    prose::{Money, Role, Shape, Slot, Stance, Tie, Token},
};

impl<'a> Gate<'a> {
    pub(super) fn left_out(&self, request: &Request<'a>, choices: &Choices<'a>) -> Vec<Weakness> {
        let Some(text) = request.text else { return Vec::new() };
        let is_empty = |arg: &str| {
            let mut is_empty = true;
            if let Some(value) = self.call.args.get(arg) {
                json::leaves(value, &mut |leaf| {
                    is_empty &= matches!(leaf, Leaf::Key(_) | Leaf::Text(""))
                });
            }
            is_empty
        };
        let mut omitted: Vec<_> =
            self.slots().filter(|(arg, slot)| slot.shape.is_some() && is_empty(arg)).collect();
        omitted.sort_unstable_by_key(|(arg, _)| *arg);
        let mut all: Vec<Weakness> = Vec::new();
        for (arg, slot) in omitted {
            let has_shape = choices.0.iter().any(|(value, _)| {
                value.shape == slot.shape || value.checks.slot.shape == slot.shape
            });
            let given = text.values().filter(|(at, token)| {
                token.shape == slot.shape
                    && token.stance == Stance::None
                    && is_for(slot, token, has_shape)
                    && (token.shape != Some(Shape::Date) || text.prose.is_set_day(text.text, *at))
                    && is_given(request, choices, token)
            });
            // "Only those from Kim", in a message of its own.
            let later = request.follow_ups.iter().filter(|text| !text.prose.turn.moves_on);
            let later = later.flat_map(|text| {
                let narrows = move |(at, token): &(usize, &Token)| {
                    token.shape == slot.shape
                        && (token.stance, token.tie) == (Stance::None, Tie::Free)
                        && is_for(slot, token, has_shape)
                        && (token.shape != Some(Shape::Date)
                            || text.prose.is_set_day(text.text, *at))
                };
                text.values().filter(narrows).map(|(at, _)| text.spelling(at))
            });
            // "Share it with Kim" names someone whose address the call lacks.
            let names = text.prose.tokens.iter().enumerate().filter(|(at, token)| {
                (token.is_name || text.prose.is_party(*at))
                    && token.is_content()
                    && token.shape.is_none()
                    && token.role != Role::Topic
                    && request.owns(token.tie)
            });
            let wants_name = !has_shape && self.is_sole_recipient(slot);
            let names = wants_name.then_some(names).into_iter().flatten();
            // "For 48 hours" and "half" stand for values that are not written out.
            let implied =
                request.orders().filter(|_| !has_shape).filter_map(|order| match slot.shape {
                    Some(Shape::Amount) => order.part,
                    _ => order.tokens.clone().find(|at| slot.is_bound && text.prose.is_span(*at)),
                });
            let tokens = given.chain(names).map(|(at, _)| at).chain(implied);
            let mut unused = (tokens.map(|at| text.spelling(at)).chain(later))
                .take(8)
                .filter(|value| !self.mentions(value));
            if let Some(value) =
                unused.next().filter(|value| !all.iter().any(|weak| weak.value == *value))
            {
                let needle = Needle::of(Leaf::Text(value), &self.context.policy().grammar);
                all.push(weakness(
                    arg,
                    value,
                    needle,
                    slot.shape,
                    &Objection::new(ReasonCode::LeftOut, []),
                ));
            }
        }
        all
    }

    /// Whether this is the address of a high-risk tool that has no prose, in which a name could stand instead.
    fn is_sole_recipient(&self, slot: &Slot) -> bool {
        let has_no_prose = |tool: &Tool| {
            tool.risk == Risk::High
                && tool.args.iter().all(|(arg, rule)| {
                    matches!(rule, Argument::Checked(_)) && !tool.is_payload(arg)
                })
        };
        slot.shape == Some(Shape::Entity(EntityKind::EMAIL))
            && !(slot.is_copy || slot.is_source)
            && self.tool.is_some_and(has_no_prose)
    }

    /// Whether a checked argument of the call has this text, in any case.
    fn mentions(&self, value: &str) -> bool {
        let (value, mut has) = (value.to_lowercase(), false);
        for given in self.slots().filter_map(|(arg, _)| self.call.args.get(arg)) {
            json::leaves(given, &mut |leaf| {
                has = has || leaf.text().to_lowercase().contains(&value)
            });
        }
        has
    }
}

/// Whether a value could be meant for this argument, given whether another argument has its shape.
fn is_for(slot: &Slot, token: &Token, has_shape: bool) -> bool {
    match token.role {
        _ if token.money == Money::Unlikely => false,
        Role::Copy => slot.is_copy,
        Role::From => slot.is_source,
        Role::Topic => false,
        Role::Plain | Role::To => !has_shape && !slot.is_copy,
    }
}

/// Whether a value is part of the same order as this call, and not of another call for it.
fn is_given(request: &Request<'_>, choices: &Choices<'_>, token: &Token) -> bool {
    let mut settled =
        choices.settled().filter(|(_, own)| own.record.is_none() && own.peers.len() > 1).peekable();
    let tokens = request.text.map_or(&[][..], |text| &text.prose.tokens);
    let item = |clause| Some(tokens.get(tokens.partition_point(|one| one.clause < clause))?.item);
    let is_with =
        |own: &super::Settled| own.own.iter().any(|anchor| item(anchor.clause) == Some(token.item));
    if request.owns(token.tie) {
        return settled.peek().is_none() || settled.any(|(_, own)| is_with(own));
    }
    // "Kim may see the ledger until April 30. Share it."
    let sentence =
        |anchor: &super::Anchor| Some(request.text?.prose.tokens.get(anchor.token)?.sentence);
    token.tie == Tie::Free
        && token.shape != Some(Shape::Amount)
        && request.orders().any(|order| order.refers_back)
        && (choices.settled().filter(|(_, own)| own.record.is_none())).any(|(_, own)| {
            own.own
                .iter()
                .any(|anchor| anchor.order.is_none() && sentence(anchor) == Some(token.sentence))
        })
}
