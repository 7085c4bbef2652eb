//! Which of the tools that share a word an order is for.
//!
//! **When.** The order's word is in the `asked_with` of several tools.
//!
//! **Why.** Otherwise the model could choose the tool, and use the user's value in it.
//!
//! **Example.** "Change my city to Boston" does not request that the password become "Boston".

use super::Gate;
use crate::{Risk, ToolName, session::Written};
use memwarden_policy::{Argument, Tool};
use memwarden_text::{
    EntityKind, json, normalise,
    prose::{Order, Role, Shape, Term, Token, terms},
};

/// Among how many of an order's first words its object is.
const OBJECT: usize = 5;

impl Gate<'_> {
    /// Whether an order has a word that stands for this tool alone.
    pub(super) fn has_own_word(&self, order: &Order) -> bool {
        let asking = &self.context.policy().asking;
        order.words.iter().any(|word| asking.tools_of(*word) == [self.call.tool.clone()])
    }

    /// "Send" may stand for mail and for money. With an address it is mail, and with an account money.
    pub(super) fn fits(&self, text: Written<'_>, order: &Order) -> bool {
        let policy = self.context.policy();
        if self.has_own_word(order) {
            return true;
        }
        let tokens = text.prose.tokens.get(order.tokens.clone()).unwrap_or_default();
        let own = tokens.iter().filter(|token| token.clause == order.clause);
        if self.is_anothers(text, order) {
            return false;
        }
        let party =
            own.filter(|token| matches!(token.role, Role::Plain | Role::To)).find_map(|token| {
                let Shape::Entity(kind) = token.shape? else { return None };
                [EntityKind::EMAIL, EntityKind::IBAN].contains(&kind).then_some(kind)
            });
        let Some(kind) = party else { return true };
        let mut has_one = self.slots().any(|(_, slot)| slot.shape == Some(Shape::Entity(kind)));
        json::field_leaves(&self.call.args, &mut |leaf| {
            has_one = has_one
                || policy
                    .grammar
                    .entities(&normalise(&leaf.text()))
                    .iter()
                    .any(|one| one.kind == kind);
        });
        has_one
    }

    /// An order is another tool's if its object is one of that tool's nouns, and it has none of ours. What is sent
    /// or paid says little of the means, so this is only for high-risk tools with no prose, party or sum.
    fn is_anothers(&self, text: Written<'_>, order: &Order) -> bool {
        let is_plain = |tool: &Tool| {
            tool.risk == Risk::High
                && !tool.args.values().any(|rule| matches!(rule, Argument::Free))
        };
        let reaches = |shape| {
            matches!(shape, Shape::Entity(_) | Shape::Handle | Shape::Phone | Shape::Amount)
        };
        if !self.tool.is_some_and(is_plain)
            || self.slots().any(|(_, slot)| slot.shape.is_some_and(reaches))
        {
            return false;
        }
        let tokens = || order.tokens.clone().zip(text.prose.tokens.iter().skip(order.tokens.start));
        // After a value, "and" may add an object of ours, by a word that we do not know.
        let is_value = |token: &Token| token.shape.is_some() || token.is_name;
        let rest = tokens().take(8 * OBJECT).map(|(_, token)| token);
        let mut added = rest.skip_while(|one| !is_value(one)).skip_while(|one| !one.joins());
        let first = added.find(|one| one.term.is_some() || one.is_possessive());
        if first.is_some_and(|one| matches!(one.shape, None | Some(Shape::Path))) {
            return false;
        }
        let has = |tool: &ToolName, most: usize| {
            let (nouns, mut words) = (self.nouns(tool), Vec::new());
            let own = tokens().take(most).filter(|(_, token)| token.shape.is_none());
            own.for_each(|(at, _)| terms(text.spelling(at), &mut words));
            words.iter().any(|word| nouns.contains(word))
        };
        let asking = &self.context.policy().asking;
        let mut others = order.words.iter().flat_map(|word| asking.tools_of(*word));
        !has(&self.call.tool, 8 * OBJECT) && others.any(|other| has(other, OBJECT))
    }

    /// The words of a tool's name, and its arguments of one word, less this call's verbs and what joins words.
    fn nouns(&self, tool: &ToolName) -> Vec<Term> {
        let policy = self.context.policy();
        let args = policy.tools.get(tool).into_iter().flat_map(|own| own.args.keys());
        let args = args.map(String::as_str).filter(|arg| !arg.contains('_'));
        let is_noun = |word: &&str| {
            word.len() > 3
                && !["from", "with", "into"].contains(word)
                && policy.asking.hits(word).iter().all(|(_, own)| !self.is_for_tool(&[*own]))
        };
        let mut all = Vec::new();
        let words = tool.as_str().split(['_', '-', '.']).chain(args);
        let has_path = *tool == self.call.tool
            && self.slots().any(|(_, slot)| slot.shape == Some(Shape::Path));
        let words = words.chain(["file", "folder", "directory"].into_iter().filter(|_| has_path));
        words.filter(is_noun).for_each(|word| terms(word, &mut all));
        all
    }
}
