//! A change to a policy, which is only ever made to a copy.

use std::collections::BTreeMap;

use toml_edit::{Array, InlineTable, Value};

use crate::document::{Edited, key};

/// A value in TOML, for a key of one tool.
#[derive(Debug, Clone)]
struct Edit {
    tool: String,
    /// The argument whose table has the key. With an empty key, the value is its whole rule.
    arg: Option<String>,
    key: &'static str,
    value: String,
}

#[derive(Debug, Clone, Default)]
pub(super) struct Change {
    edits: Vec<Edit>,
    pub caution: Option<String>,
}

impl Change {
    /// Sets a key of a tool. A list is added to the list that is there.
    pub fn tool(mut self, tool: &str, key: &'static str, value: impl ToString) -> Self {
        self.edits.push(Edit { tool: tool.into(), arg: None, key, value: value.to_string() });
        self
    }

    /// The same for a key of an argument's rule, which becomes a checked one.
    pub fn arg(mut self, tool: &str, arg: &str, key: &'static str, value: impl ToString) -> Self {
        self.edits.push(Edit {
            tool: tool.into(),
            arg: Some(arg.into()),
            key,
            value: value.to_string(),
        });
        self
    }

    pub fn rule(self, tool: &str, arg: &str, rule: &str) -> Self {
        self.arg(tool, arg, "", rule)
    }

    pub fn caution(self, caution: impl ToString) -> Self {
        Self { caution: Some(caution.to_string()), ..self }
    }

    /// Makes the change, and gives the lines as they now are.
    pub fn apply(&self, policy: &mut Edited) -> Option<String> {
        let mut lines: BTreeMap<&str, Vec<(String, String)>> = BTreeMap::new();
        for Edit { tool, arg, key: name, value } in &self.edits {
            let path = match arg {
                Some(arg) => vec!["tools", tool, "args", arg],
                None => vec!["tools", tool, name],
            };
            let old = policy.value(&path);
            let new = match (arg, old) {
                _ if name.is_empty() => value.clone(),
                (None, old) => merged(old.as_ref(), value),
                (Some(_), old) => {
                    let old = old.as_ref().and_then(Value::as_inline_table);
                    let others = old
                        .into_iter()
                        .flat_map(InlineTable::iter)
                        .filter(|(other, _)| other != name);
                    let mut pairs: Vec<_> =
                        others.map(|(other, value)| format!("{other} = {}", bare(value))).collect();
                    pairs.push(format!(
                        "{name} = {}",
                        merged(old.and_then(|old| old.get(name)), value)
                    ));
                    format!("{{ {} }}", pairs.join(", "))
                }
            };
            policy.set(&path, &new, None)?;
            let name = arg.as_ref().map_or((*name).into(), |arg| format!("args.{}", key(arg)));
            let lines = lines.entry(tool).or_default();
            lines.retain(|(earlier, _)| *earlier != name);
            lines.push((name, new));
        }
        let section = |(tool, lines): (&str, Vec<(String, String)>)| {
            let lines: String =
                lines.iter().map(|(name, value)| format!("{name} = {value}\n")).collect();
            format!("[tools.{}]\n{lines}", key(tool))
        };
        Some(lines.into_iter().map(section).collect())
    }
}

/// A value on one line, without the comments around it.
fn bare(value: &Value) -> String {
    match value.as_array() {
        Some(list) => format!("[{}]", list.iter().map(bare).collect::<Vec<_>>().join(", ")),
        None => value.clone().decorated("", "").to_string(),
    }
}

fn merged(old: Option<&Value>, new: &str) -> String {
    let (Some(Value::Array(old)), Ok(Value::Array(new))) = (old, new.parse()) else {
        return new.into();
    };
    let fresh = new.iter().filter(|item| !old.iter().any(|had| bare(had) == bare(item)));
    bare(&Value::Array(old.iter().chain(fresh).cloned().collect::<Array>()))
}
