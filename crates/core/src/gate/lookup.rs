//! Whether a call's result may be trusted: an attacker must not have chosen the lookup.

use super::{Gate, arguments::Claim};
use crate::{Authority, Risk, session::Counting};
use memwarden_policy::{Argument, Returns, Tool};
use memwarden_text::{Needle, json::Leaf};

impl Gate<'_> {
    /// Whether the policy trusts any of the tool's result, and every argument has `trusted` support.
    pub fn is_clean_lookup(&self) -> bool {
        self.tool.is_some_and(Tool::is_lookup) && self.steering_value().is_none()
    }

    /// A value with less than `trusted` support, in a call whose result the policy would trust.
    pub fn steering_value(&self) -> Option<Needle> {
        let tool = self.tool.filter(|tool| tool.is_lookup())?;
        // The result may go on to support a call of any risk.
        if self.context.floor().at(Risk::High) >= Authority::Trusted {
            return None;
        }
        let mut claims = Vec::new();
        // Whatever is typed into a form, the answer is the site's, and only its links to itself count.
        let is_typed = |arg: &str| tool.is_form() && tool.is_payload(arg);
        // A person who approves a page has named its site.
        let gives_only_links =
            matches!(tool.returns, Returns::External) && !tool.sources.names_results();
        let is_approved = |arg: &str| gives_only_links && self.accepted.contains(&arg);
        for (arg, value) in
            self.call.args.iter().filter(|(arg, _)| !is_typed(arg) && !is_approved(arg))
        {
            let Some(rule) = tool.args.get(arg) else { return Some(Needle::Never) };
            self.values(rule, value, &mut |leaf| {
                let passes = matches!(rule, Argument::Checked(checks) if checks.passes(leaf));
                if !passes && !matches!(leaf, Leaf::Bool(_)) {
                    let needle = self.needle(rule, leaf);
                    claims.push(Claim {
                        arg,
                        spelling: leaf.text(),
                        needle,
                        needs: Authority::Trusted,
                    });
                }
            });
        }
        self.unsupported(claims, Risk::High, Counting::All)
            .into_iter()
            .next()
            .map(|(claim, _)| claim.needle)
    }
}
