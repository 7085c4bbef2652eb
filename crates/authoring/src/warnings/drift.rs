//! Names in which the policy and the tool definitions differ.

use memwarden_core::{Authority, quoted};
use memwarden_policy::ToolOutline;

use super::{Review, WarningCode};
use crate::{Definitions, definitions::Definition, names::Name};

/// The end of a message about a name that is gone: the new name that is most like it.
fn renamed<'a>(old: &str, new: impl Iterator<Item = &'a str>) -> String {
    let plain = |name: &str| Name::new(name).words().collect::<String>();
    let old = plain(old);
    let likeness = |name: &str| match plain(name) {
        new if new.contains(&old) || old.contains(&new) => 0.9_f64.max(strsim::jaro(&old, &new)),
        new => strsim::normalized_damerau_levenshtein(&old, &new),
    };
    let best = new.map(|name| (likeness(name), name)).max_by(|a, b| a.0.total_cmp(&b.0));
    best.filter(|(score, _)| *score >= 0.6)
        .map_or(String::new(), |(_, name)| format!("; is it now {}?", quoted(name)))
}

impl Review<'_> {
    pub(super) fn drift(&mut self, definitions: &Definitions) {
        let is_listed =
            |name: &&str| self.tools.binary_search_by_key(name, |tool| tool.name).is_ok();
        let names = definitions.tools.iter().map(|tool| tool.name.as_str());
        let missing: Vec<_> =
            names.filter(|name| !is_listed(name) && !self.policy.is_wrapper(name)).collect();
        for name in &missing {
            let message = format!(
                "the policy lacks the tool {}, so every call is held; `policy init` adds it",
                quoted(name)
            );
            self.warn(WarningCode::MissingName, &[], message);
        }
        for tool in self.tools {
            if let Some(definition) = definitions.get(tool.name) {
                self.arguments(tool, definition);
            } else {
                let hint = renamed(tool.name, missing.iter().copied());
                let message = format!("no tool {} is defined{hint}", quoted(tool.name));
                self.warn(WarningCode::StaleName, &["tools", tool.name], message);
            }
        }
    }

    fn arguments(&mut self, tool: &ToolOutline<'_>, definition: &Definition) {
        let (name, listed) = (quoted(tool.name), [&tool.free[..], &tool.checked].concat());
        let names = definition.parameters.iter().map(|arg| arg.name.as_str());
        let missing: Vec<_> = names.filter(|arg| !listed.contains(arg)).collect();
        let harm = match tool.needs {
            Authority::External => tool.is_trusted.then_some("its result is not trusted"),
            _ => Some("a call with it is held"),
        };
        for (arg, harm) in missing.iter().filter_map(|arg| Some((arg, harm?))) {
            let message = format!(
                "{name} has the argument {}, which the policy lacks, so after a weak read {harm}",
                quoted(arg)
            );
            self.warn(WarningCode::MissingName, &["tools", tool.name], message);
        }
        for arg in listed {
            let Some(defined) = definition.parameters.iter().find(|defined| defined.name == arg)
            else {
                if !definition.is_incomplete {
                    let message = format!(
                        "{name} has no argument {}{}",
                        quoted(arg),
                        renamed(arg, missing.iter().copied())
                    );
                    self.warn(WarningCode::StaleName, &["tools", tool.name, "args", arg], message);
                }
                continue;
            };
            let path = ["tools", tool.name, "args", arg, "pass"];
            let choices = || defined.choices.iter().filter_map(serde_json::Value::as_str);
            for value in self.source.texts(&path) {
                if choices().next().is_some()
                    && !value.contains('*')
                    && !choices().any(|choice| choice == value)
                {
                    let message = format!(
                        "{} of {name} is never {}{}",
                        quoted(arg),
                        quoted(value),
                        renamed(value, choices())
                    );
                    self.warn(WarningCode::StaleName, &path, message);
                }
            }
        }
    }
}
