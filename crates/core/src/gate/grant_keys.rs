//! Finding a call's standing approvals among many, without comparing it with each.

use super::Gate;
use crate::{Fields, StandingApproval, ToolName, event::Call, session::Context};
use memwarden_text::json::{self, Digest, Digester, Leaf};

impl Context<'_> {
    fn bare_call(self, tool: &ToolName, args: Fields) -> Call {
        Call { session: self.id().clone(), id: "".into(), tool: tool.clone(), args: args.into() }
    }

    /// A key for each of these sets of a tool's arguments. Sets that a standing approval does not tell
    /// apart have the same key, under one policy. A few others do too, so the gate still compares them.
    pub fn grant_keys<'v>(
        self,
        tool: &ToolName,
        sets: impl Iterator<Item = &'v Fields>,
    ) -> Vec<Digest> {
        let call = self.bare_call(tool, Fields::new());
        let gate = Gate::new(self, &call, &[]);
        sets.map(|args| gate.key_of(args)).collect()
    }

    /// Whether two standing approvals grant the same, but for how long and up to which sum.
    pub fn is_same_grant(self, new: &StandingApproval, old: &StandingApproval) -> bool {
        let call = self.bare_call(&new.tool, new.args.clone());
        let gate = Gate::new(self, &call, &[]);
        new.has_form_of(old) && gate.has_values(gate.tool, &old.args)
    }
}

impl Gate<'_> {
    fn key_of(&self, args: &Fields) -> Digest {
        let mut parts = Vec::new();
        for (name, value) in args {
            let rule = self.tool.and_then(|tool| tool.args.get(name));
            let mut add = |leaf: Leaf<'_>| {
                let identity = rule.and_then(|rule| self.needle(rule, leaf).identity());
                parts.push((
                    name,
                    identity.map_or_else(|| leaf.text().into(), |one| format!("{one:?}")),
                ));
            };
            match rule {
                Some(rule) => self.values(rule, value, &mut add),
                None => json::leaves(value, &mut add),
            }
        }
        parts.sort_unstable();
        let mut digester = Digester::new("grant");
        for (name, part) in parts {
            digester.text(name).text(part);
        }
        digester.finish()
    }
}
