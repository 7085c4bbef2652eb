//! `partial_value`.
//!
//! **When.** A value occurs in the user's words only as a piece of a path or a quoted name, as a number
//! that is no amount, as a plain word that is not used as a name, or as the whole of which the user wants a part.
//!
//! **Why.** A message has many more pieces than values, and an attacker can pick among them too.
//!
//! **Example.** "Delete old-logo.png, I have better photos now" does not name the folder `photos`. "Pay
//! invoice 8841" has no amount, and the folder `2026.10` is not `2026.1`. "Delete the duplicates in photos/italy"
//! does not request that the folder be deleted.

use super::{Value, nearest::Chooser, rivals::Standing};
use crate::session::Written;
use memwarden_text::{
    Needle,
    prose::{Found, Role, Shape, Stance, Tie, Token, terms},
};

/// Where a text has a value, and whether it is whole there.
pub(super) fn places(text: Written<'_>, value: &Value<'_>) -> Vec<Found> {
    let mut found = text.prose.find(text.text, &value.needle);
    let slot = &value.checks.slot;
    let mut own = Vec::new();
    if value.is_sole && matches!(value.shape, Some(Shape::Path | Shape::Id(_))) {
        terms(&value.spelling, &mut own);
    }
    for one in &mut found {
        one.is_whole &= own.is_empty() || !text.prose.is_container(one.token, &own);
        let shape = text.prose.tokens.get(one.token).and_then(|token| token.shape);
        let is_number = matches!(shape, Some(Shape::Amount | Shape::Number))
            && matches!(value.needle, Needle::Key(_));
        one.is_whole &= match value.shape {
            Some(Shape::Amount) => shape == value.shape,
            _ if is_number && value.is_text && slot.is_id => {
                text.spelling(one.token) == value.spelling
            }
            _ => true,
        };
    }
    found
}

impl<'a> Chooser<'_, 'a> {
    /// Whether no checked value of the call has this word.
    pub(super) fn is_unused(&self, token: &Token) -> bool {
        let mut used = Vec::new();
        self.values.iter().take(32).for_each(|value| terms(&value.spelling, &mut used));
        token.term.is_none_or(|term| !used.contains(&term))
    }

    /// Whether a word, or a value of another shape than its argument has, is given here as a target.
    pub(super) fn is_used_as_name(
        &self,
        text: Written<'a>,
        value: &Value<'a>,
        at: usize,
        standing: Option<&Standing>,
    ) -> bool {
        let (prose, request) = (text.prose, self.request);
        let Some(token) = prose.tokens.get(at).filter(|token| token.stance != Stance::Forbidden)
        else {
            return false;
        };
        let is_marked = token.shape.is_some() || prose.is_marked_as_name(at);
        let has_shaped_rival = standing.is_some_and(|standing| standing.closes);
        let is_phrase = value.shape.is_none() && value.spelling.matches(' ').count() >= 2;
        // "Message Bob about Carl."
        let has_named_rival = || {
            let orders = request.orders().filter(|_| self.is_request(text)).take(8);
            let mut own = orders.flat_map(|order| {
                prose.tokens.get(order.tokens.clone()).unwrap_or_default().iter().take(64)
            });
            token.is_name
                && !is_phrase
                && own.any(|one| {
                    one.is_name
                        && request.owns(one.tie)
                        && matches!(one.role, Role::Plain | Role::To)
                        && one.stance == Stance::None
                        && self.is_unused(one)
                })
        };
        let is_own = self.is_request(text) && request.owns(token.tie);
        match token.tie {
            _ if is_own && token.role == Role::Topic && (has_shaped_rival || has_named_rival()) => {
                false
            }
            _ if is_own && is_marked => !(has_shaped_rival && token.role == Role::From),
            // "My editor" is no role.
            _ if is_own && value.checks.lists_words() => !prose.is_possessed(at),
            _ if is_own => value.shape.is_none() || (!has_shaped_rival && prose.is_object(at)),
            _ if has_shaped_rival || has_named_rival() => false,
            Tie::Free if token.stance == Stance::None => {
                is_marked || is_phrase || prose.is_stated(at) || request.orders.is_empty()
            }
            Tie::Content => value.shape.is_none() && !value.checks.lists_words(),
            _ => self.is_request(text) && (is_marked || is_phrase) && self.naming().looks_back,
        }
    }
}
