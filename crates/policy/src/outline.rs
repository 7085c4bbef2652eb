//! What a policy says of each tool, for programs that advise on it.

use super::{Argument, Policy, Returns};
use memwarden_base::{Authority, Risk, ToolName};
use memwarden_text::{
    Haystack,
    json::Leaf,
    prose::{Author, Prose},
};

/// One tool's rules, with those of its risk filled in.
#[derive(Debug, Clone)]
pub struct ToolOutline<'p> {
    /// The tool.
    pub name: &'p str,
    /// Its risk.
    pub risk: Risk,
    /// The support that its calls need.
    pub needs: Authority,
    /// How often one request allows it.
    pub per_request: Option<usize>,
    /// Whether a user must ask for it.
    pub needs_asking: bool,
    /// Whether it has `about`.
    pub has_subject: bool,
    /// Whether any of its result may be trusted.
    pub is_trusted: bool,
    /// Whether it is `undoable`.
    pub is_undoable: bool,
    /// Whether only the effects of its arguments are checked.
    pub is_local: bool,
    /// Whether any of its arguments has an effect.
    pub acts: bool,
    /// Its payloads, sorted. They are among the free arguments too.
    pub payloads: Vec<&'p str>,
    /// Its free arguments, sorted.
    pub free: Vec<&'p str>,
    /// Its checked arguments, sorted.
    pub checked: Vec<&'p str>,
}

#[doc(hidden)]
impl Policy {
    /// Every tool, by name.
    pub fn outline(&self) -> Vec<ToolOutline<'_>> {
        let mut tools: Vec<_> = (self.tools.iter())
            .map(|(name, tool)| {
                let args = |free: bool| {
                    let chosen = tool
                        .args
                        .iter()
                        .filter(|(_, rule)| !matches!(rule, Argument::Acts(_)))
                        .filter(|(_, rule)| matches!(rule, Argument::Checked(_)) != free);
                    let mut names: Vec<_> = chosen.map(|(name, _)| name.as_str()).collect();
                    names.sort_unstable();
                    names
                };
                ToolOutline {
                    name: name.as_str(),
                    risk: tool.risk,
                    needs: tool.demands.needs,
                    per_request: tool.demands.per_request,
                    needs_asking: tool.needs_asking,
                    has_subject: tool.about.is_some(),
                    is_trusted: !matches!(tool.returns, Returns::External),
                    is_undoable: tool.undoable,
                    is_local: tool.is_local,
                    acts: tool.acts(),
                    payloads: args(true).into_iter().filter(|arg| tool.is_payload(arg)).collect(),
                    free: args(true),
                    checked: args(false),
                }
            })
            .collect();
        tools.sort_unstable_by_key(|tool| tool.name);
        tools
    }

    /// Whether this text needs no support in this argument.
    pub fn lets_pass(&self, tool: &str, arg: &str, text: &str) -> bool {
        let rule = self.tools.get(tool).and_then(|tool| tool.args.get(arg));
        matches!(rule, Some(Argument::Checked(checks)) if checks.passes(Leaf::Text(text)))
    }

    /// Whether a message has a word of this tool as an order.
    pub fn is_ordered(&self, tool: &str, message: &str) -> bool {
        let hits = |lower: &str| self.asking.hits(lower);
        let prose = Prose::read(&Haystack::of_text(message), &self.grammar, Author::User, hits);
        let orders = prose.orders.iter().filter(|order| !order.is_deferred && !order.is_withdrawn);
        let mut tools =
            orders.flat_map(|order| &order.words).flat_map(|word| self.asking.tools_of(*word));
        tools.any(|own| own.as_str() == tool)
    }

    /// The tools whose words a message has, in whatever mood.
    pub fn asked_for(&self, message: &str) -> Vec<ToolName> {
        self.asking.tools(message)
    }
}
