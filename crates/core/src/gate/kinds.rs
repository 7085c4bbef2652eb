//! Arguments with a `kind`, and the pages whose links they may follow.

use serde_json::Value;

use super::Gate;
use memwarden_policy::Argument;
use memwarden_text::{
    Needle,
    json::{self, Leaf},
    kinds::currency,
};

impl Gate<'_> {
    /// Visits each value of an argument with this rule.
    pub(super) fn values<'v>(
        &self,
        rule: &Argument,
        value: &'v Value,
        visit: &mut impl FnMut(Leaf<'v>),
    ) {
        let grammar = &self.context.policy().grammar;
        json::leaves(value, &mut |leaf| match (rule, leaf) {
            (Argument::Checked(checks), Leaf::Text(text))
                if let Some(parts) = rule.kind().and_then(|kind| kind.split(text, grammar))
                    && !checks.passes(leaf) =>
            {
                parts.into_iter().map(Leaf::Text).for_each(&mut *visit);
            }
            _ => visit(leaf),
        });
    }

    /// What evidence must have to hold a value of an argument with this rule.
    pub(super) fn needle(&self, rule: &Argument, leaf: Leaf<'_>) -> Needle {
        let grammar = &self.context.policy().grammar;
        let Some(kind) = rule.kind() else {
            let is_currency = matches!(rule, Argument::Checked(checks) if checks.slot.is_currency);
            let plain = Needle::of(leaf, grammar);
            return if is_currency { currency(&leaf.text(), plain) } else { plain };
        };
        let is_linked = |key: &str| self.context.is_linked(key);
        kind.needle(leaf, grammar, &self.context.family.zone, is_linked)
    }
}
