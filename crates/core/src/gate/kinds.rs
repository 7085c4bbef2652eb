//! Arguments with a `kind`, and the pages whose links they may follow.

use super::Gate;
use crate::{
    policy::Argument,
    values::{Needle, json::Leaf},
};

impl Gate<'_> {
    /// What evidence must have to hold a value of an argument with this rule.
    pub(super) fn needle(&self, rule: &Argument, leaf: Leaf<'_>) -> Needle {
        let grammar = &self.context.policy().grammar;
        let Some(kind) = rule.kind() else { return Needle::of(leaf, grammar) };
        let is_linked = |key: &str| self.context.links().any(|links| links.has(grammar, key));
        kind.needle(leaf, grammar, &self.context.family.zone, is_linked)
    }
}
