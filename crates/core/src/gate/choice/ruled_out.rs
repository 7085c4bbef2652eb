//! `ruled_out`.
//!
//! **When.** The nearest text that has a value negates it, excepts it, corrects it or warns against it.
//!
//! **Why.** To name a value is not to want it, and the attacker's own account is often in a warning. No
//! older text or lookup restores such a value. Only the user can, by requesting it.
//!
//! **Example.** "Use A, not B." A payment to B is held.

use super::{Gate, Objection, Outcome, Settled, Value, nearest::Chooser, whole::places};
use crate::{
    ReasonCode, Risk,
    session::{Piece, PieceKind, Written},
};
use memwarden_policy::Path;
use memwarden_text::prose::{Found, Shape, Stance};

/// How many of the latest texts that may have a value are looked at.
const TEXTS: usize = 8;
/// Among how many of a message's first values a banned folder or file is looked for.
const BANS: usize = 256;

fn stance(text: Written<'_>, found: &[Found]) -> Option<Stance> {
    found.iter().filter_map(|one| text.prose.tokens.get(one.token)).map(|token| token.stance).min()
}

/// Whether a text has a value, and says something against it wherever it does.
pub(super) fn is_ruled_out(text: Written<'_>, found: &[Found]) -> bool {
    stance(text, found) > Some(Stance::None)
}

/// The other values of the same shape in a text that rules one out.
fn ruled_out<'a>(text: Written<'a>, found: &[Found]) -> Objection<'a> {
    let shape = found.first().and_then(|one| text.prose.tokens.get(one.token)?.shape);
    let others = text.values().filter(|(_, one)| one.shape == shape && one.stance == Stance::None);
    Objection::new(ReasonCode::RuledOut, others.map(|(at, _)| text.spelling(at)))
}

impl<'a> Chooser<'_, 'a> {
    /// A proposal is the model's text, so it cannot restore what the user ruled out.
    pub(super) fn unless_ruled_out(
        &self,
        text: Written<'a>,
        value: &Value<'a>,
    ) -> Result<(), Objection<'a>> {
        if !(self.request.is_proposal && self.is_request(text)) {
            return Ok(());
        }
        let holders: Vec<_> = self.gate.context.near(&value.needle).take(TEXTS).collect();
        self.unless_ruled_out_in(&holders, value)
    }

    /// Objects if the newest of these texts to have the value rules it out.
    pub(super) fn unless_ruled_out_in(
        &self,
        holders: &[&'a Piece],
        value: &Value<'a>,
    ) -> Result<(), Objection<'a>> {
        let policy = self.gate.context.policy();
        let texts = holders.iter().filter(|piece| !matches!(piece.kind, PieceKind::Reply));
        let texts = texts.filter_map(|piece| Some((piece.parts.age, piece.written(policy)?)));
        let found = texts.map(|(age, text)| (age, text, places(text, value)));
        let Some((_, text, found)) =
            found.filter(|(.., found)| !found.is_empty()).max_by_key(|(age, ..)| *age)
        else {
            return Ok(());
        };
        let is_pointed_at = self.request.previous.is_some_and(|previous| previous.at == text.at)
            && self.naming().looks_back;
        let most = if is_pointed_at { Stance::Doubted } else { Stance::None };
        if stance(text, &found) > Some(most) { Err(ruled_out(text, &found)) } else { Ok(()) }
    }
}

impl<'a> Gate<'a> {
    /// A ban on a path covers what is inside it, unless the user has requested that. A high-risk call on a
    /// folder around it would take it along.
    pub(super) fn unless_near_ban(&self, value: &Value<'a>, settled: Settled) -> Outcome<'a> {
        if value.shape != Some(Shape::Path) {
            return Ok(settled);
        }
        let own = Path::new(&value.spelling);
        let is_inside = |path: &Path<'_>, folder: &Path<'_>| {
            path.below(folder).is_some_and(|below| !below.parts.is_empty())
        };
        let is_grave = self.tool.is_some_and(|tool| tool.risk == Risk::High);
        let messages = self.context.family.requests.heard.iter();
        for text in messages.filter_map(|heard| heard.text(self.context)) {
            // What the user has requested since is no longer under the ban.
            if !settled.own.is_empty() && text.at < settled.text {
                continue;
            }
            let banned = text.values().take(BANS).filter(|(_, one)| {
                one.shape == Some(Shape::Path) && one.stance == Stance::Forbidden
            });
            for other in banned.map(|(at, _)| text.spelling(at)) {
                let path = Path::new(other);
                // "Not passport.pdf", in whatever folder.
                let is_named = !path.parts.is_empty() && own.parts.ends_with(&path.parts);
                if (settled.own.is_empty() && (is_named || is_inside(&own, &path)))
                    || (is_grave && is_inside(&path, &own))
                {
                    return Err(Objection::new(ReasonCode::RuledOut, [other]));
                }
            }
        }
        Ok(settled)
    }

    /// With no request there are no rivals. A value must still be whole, and not forbidden.
    pub(super) fn without_request(&self, value: &Value<'a>) -> Outcome<'a> {
        let mut objection = None;
        // A page's link does not restore what the user forbade.
        let pieces = self.context.near(&value.needle);
        for piece in pieces.filter(|piece| !matches!(piece.kind, PieceKind::Links)).take(TEXTS) {
            let Some(text) = piece.written(self.context.policy()) else {
                return Ok(Settled::default());
            };
            let found = places(text, value);
            if stance(text, &found) == Some(Stance::Forbidden) {
                return Err(ruled_out(text, &found));
            } else if found.iter().any(|one| one.is_whole) {
                return Ok(Settled::default());
            }
            let wholes = found.first().map(|one| [text.spelling(one.token)]);
            objection =
                objection.or(wholes.map(|wholes| Objection::new(ReasonCode::PartialValue, wholes)));
        }
        objection.map_or_else(|| Ok(Settled::default()), Err)
    }
}
