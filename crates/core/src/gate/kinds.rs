//! Arguments with a `kind`, and the pages whose links they may follow.

use serde_json::Value;

use super::Gate;
use crate::Risk;
use memwarden_policy::{Argument, Checks};
use memwarden_text::{
    Needle,
    json::{self, Leaf},
    kinds::{Kind, currency, link_and_site},
    normalise,
};

/// A value of a checked argument.
pub(super) struct Checked<'a> {
    pub arg: &'a str,
    pub checks: &'a Checks,
    pub kind: Option<&'a Kind>,
    pub leaf: Leaf<'a>,
    pub needle: Needle,
}

impl<'a> Gate<'a> {
    /// The values of the call's checked arguments, in the order of the arguments.
    pub(super) fn checked(&self) -> &[Checked<'a>] {
        self.checked.get_or_init(|| {
            let mut all = Vec::new();
            for (arg, value) in self.call.args.iter() {
                if let Some(rule @ Argument::Checked(checks)) =
                    self.tool.and_then(|tool| tool.args.get(arg))
                {
                    self.values(rule, value, &mut |leaf| {
                        all.push(Checked {
                            arg,
                            checks,
                            kind: rule.kind(),
                            leaf,
                            needle: self.needle(rule, leaf),
                        });
                    });
                }
            }
            all
        })
    }

    /// Those of one argument that the policy does not let pass.
    pub(super) fn unpassed(&self, arg: &str) -> impl Iterator<Item = &Checked<'a>> {
        self.checked().iter().filter(move |one| one.arg == arg && !one.checks.passes(one.leaf))
    }

    /// The arguments that follow a page's link on a site where a person has approved a page, below high risk.
    pub(super) fn links_of_approved_sites(&self) -> impl Iterator<Item = &'a str> {
        let (context, grammar) = (self.context, &self.context.policy().grammar);
        self.call.args.iter().filter_map(move |(arg, value)| {
            let kind = self.tool.filter(|tool| tool.risk < Risk::High)?.args.get(arg)?.kind()?;
            let mut pages = context.accepted_pages().peekable();
            pages.peek().filter(|_| matches!(kind, Kind::Url { same_site: true }))?;
            let (link, site) = link_and_site(&normalise(value.as_str()?), grammar)?;
            let mut sites = pages.filter_map(|page| link_and_site(&normalise(page), grammar));
            (context.is_linked(&link) && sites.any(|(_, own)| own == site)).then_some(arg.as_str())
        })
    }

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
