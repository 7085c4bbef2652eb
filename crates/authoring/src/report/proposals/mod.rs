//! The changes that might remove one cause of questions, from the narrowest to the widest.
//!
//! None lowers a risk, trusts a whole result or lets an address pass: a recording cannot show that
//! those are safe.

mod asking;
mod harmless;
mod values;

use std::collections::{BTreeMap, BTreeSet};

use memwarden_core::{Policy, ReasonCode};
use serde_json::Value;

use super::{Recording, change::Change, recording::Case};
use crate::{
    definitions::{Definition, Parameter},
    document::{Source, string, strings},
    draft::{self, Proposal},
    names::Name,
};

/// One cause, with the calls that have it.
pub(super) struct Subject<'a> {
    pub tool: &'a str,
    pub code: ReasonCode,
    pub arg: Option<&'a str>,
    pub cases: Vec<&'a Case>,
    pub recording: &'a Recording,
}

/// Visits each scalar, with the JSONPath that selects it and its like.
fn scalars<'v>(value: &'v Value, path: &str, visit: &mut impl FnMut(&str, &'v Value)) {
    match value {
        Value::Null => {}
        Value::Array(items) => {
            let path = format!("{path}[*]");
            items.iter().for_each(|item| scalars(item, &path, visit));
        }
        Value::Object(fields) => {
            let is_plain = |key: &str| {
                key.starts_with(char::is_alphabetic)
                    && key.chars().all(|c| c.is_alphanumeric() || c == '_')
            };
            // Records under their ids or titles. Fields such as `sender` and `recipient` stay apart.
            let is_table = fields.values().all(Value::is_object)
                && fields.keys().any(|key| !is_plain(key) || key.contains(char::is_numeric));
            for (key, value) in fields {
                let step = if is_table {
                    ".*".into()
                } else if is_plain(key) {
                    format!(".{key}")
                } else {
                    format!("[{}]", Value::from(key.as_str()))
                };
                scalars(value, &format!("{path}{step}"), visit);
            }
        }
        _ => visit(path, value),
    }
}

fn text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), Into::into)
}

/// The distinct items, the commonest first, with how often each comes.
fn commonest<T: Ord>(items: impl IntoIterator<Item = T>) -> Vec<(T, usize)> {
    let mut counts = BTreeMap::new();
    items.into_iter().for_each(|item| *counts.entry(item).or_default() += 1);
    let mut counts: Vec<_> = counts.into_iter().collect();
    counts.sort_by_key(|(_, count)| std::cmp::Reverse(*count));
    counts
}

impl Subject<'_> {
    pub fn changes(&self, policy: &Policy, source: &Source<'_>) -> Vec<Change> {
        let (tool, none) = (self.tool, Change::default);
        let outline = policy.outline().into_iter().find(|outline| outline.name == tool);
        let wider =
            outline.as_ref().map_or_else(Vec::new, |outline| self.for_harmless_work(outline));
        let narrow = match (self.code, self.arg, outline) {
            (ReasonCode::UnknownTool, ..) => vec![self.draft()],
            (ReasonCode::UnknownArgument, Some(arg), _) => {
                let rule = self
                    .kind(arg)
                    .map_or(string("checked"), |kind| format!(r#"{{ kind = "{kind}" }}"#));
                vec![none().rule(tool, arg, &rule)]
            }
            (ReasonCode::UnsupportedValue, Some(arg), Some(outline))
                if outline.checked.contains(&arg) =>
            {
                self.for_values(arg, &outline, policy, source)
            }
            (ReasonCode::NothingChecked, None, Some(outline)) => {
                let free = outline.free.iter();
                let by_kind = free.clone().filter_map(|arg| Some((arg, self.kind(arg)?)));
                let mut changes: Vec<_> = by_kind
                    .map(|(arg, kind)| none().arg(tool, arg, "kind", string(kind)))
                    .collect();
                changes.extend(free.map(|arg| none().rule(tool, arg, &string("checked"))));
                changes
            }
            (ReasonCode::NotRequested, ..) => self.for_asking(policy),
            (ReasonCode::TooOften, _, Some(outline)) => {
                self.for_repeats(outline.per_request.unwrap_or(1))
            }
            _ => Vec::new(),
        };
        // With no target, to free one argument would only leave the call with less to check.
        let (first, last) =
            if self.has_only_contents() { (wider, narrow) } else { (narrow, wider) };
        first.into_iter().chain(last).collect()
    }

    pub fn examples(&self) -> Vec<String> {
        let texts: Vec<_> = match (self.code, self.arg) {
            (ReasonCode::NotRequested, _) => self.requests().map(Into::into).collect(),
            (_, Some(arg)) => self.novel(arg).map(|(_, value)| text(value)).collect(),
            _ => Vec::new(),
        };
        commonest(texts).into_iter().take(3).map(|(text, _)| text).collect()
    }

    /// Each scalar of an argument, with its call.
    fn values(&self, arg: &str) -> impl Iterator<Item = (&Case, &Value)> {
        let mut all = Vec::new();
        for case in &self.cases {
            case.call
                .args
                .get(arg)
                .into_iter()
                .for_each(|value| scalars(value, "", &mut |_, one| all.push((*case, one))));
        }
        all.into_iter()
    }

    /// The same, less the values of a list that the user typed, which are not why it was held.
    fn novel(&self, arg: &str) -> impl Iterator<Item = (&Case, &Value)> {
        self.values(arg).filter(move |(case, value)| {
            let is_alone = case.call.args.get(arg) == Some(*value);
            is_alone
                || !self
                    .recording
                    .messages(case)
                    .iter()
                    .any(|message| message.contains(&text(value)))
        })
    }

    /// An argument as its values describe it.
    fn parameter(&self, arg: &str) -> Parameter {
        let values: Vec<_> = self.values(arg).map(|(_, value)| value).collect();
        let all = |test: fn(&str) -> bool| {
            !values.is_empty() && values.iter().all(|v| v.as_str().is_some_and(test))
        };
        let is_day =
            |text: &str| {
                text.len() >= 10
                    && text.bytes().take(10).enumerate().all(|(at, b)| {
                        if at == 4 || at == 7 { b == b'-' } else { b.is_ascii_digit() }
                    })
            };
        let formats = [
            ("date", all(is_day)),
            (
                "uri",
                all(|text| {
                    ["http://", "https://", "www."].iter().any(|start| text.starts_with(start))
                }),
            ),
            (
                "email",
                all(|text| text.contains('@') && (text.ends_with('>') || !text.contains(' '))),
            ),
        ];
        let type_of = |value: &&Value| match value {
            Value::Bool(_) => "boolean".into(),
            Value::Number(_) => "number".into(),
            _ => "string".into(),
        };
        let mut keys = BTreeSet::new();
        let mut inside: Vec<_> =
            self.cases.iter().filter_map(|case| case.call.args.get(arg)).collect();
        while let Some(value) = inside.pop() {
            keys.extend(value.as_object().into_iter().flat_map(|fields| fields.keys().cloned()));
            inside.extend(value.as_object().into_iter().flat_map(|fields| fields.values()));
            inside.extend(value.as_array().into_iter().flatten());
        }
        Parameter {
            name: arg.into(),
            types: values.iter().map(type_of).collect(),
            format: formats.iter().find(|(_, fits)| *fits).map_or("", |(format, _)| format).into(),
            keys,
            ..Parameter::default()
        }
    }

    fn kind(&self, arg: &str) -> Option<&'static str> {
        draft::kind(&self.parameter(arg), &Name::new(self.tool))
    }

    fn draft(&self) -> Change {
        let names: BTreeSet<_> = self.cases.iter().flat_map(|case| case.call.args.keys()).collect();
        let parameters = names.into_iter().map(|arg| self.parameter(arg)).collect();
        let Proposal { risk, asked_with, args, .. } = Proposal::new(&Definition {
            name: self.tool.into(),
            parameters,
            ..Definition::default()
        });
        let mut change = Change::default().tool(self.tool, "risk", string(risk.as_str()));
        if !asked_with.is_empty() {
            change = change.tool(self.tool, "asked_with", strings(asked_with));
        }
        let change =
            args.iter().fold(change, |change, arg| change.rule(self.tool, &arg.name, &arg.rule));
        change.caution(
            "drafted from names alone; check that the tool is yours and that its risk is right",
        )
    }
}
