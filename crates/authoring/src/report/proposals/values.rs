//! Changes for `unsupported_value`.

use std::collections::BTreeSet;

use memwarden_core::{Authority, Policy, ReasonCode, quoted};
use memwarden_policy::ToolOutline;
use serde_json::Value;

use super::{Subject, commonest, scalars, text};
use crate::{
    document::{Source, string, strings},
    names::{Name, is_open},
    report::change::Change,
};

/// The most values that a proposed `pass` lists.
const PASSED: usize = 3;

/// Arguments whose values say whom or what a call is about, however often they recur.
const TARGETS: &str = "id password secret token account recipient to user name address";

/// Whether two scalars are the same value, as `"50.0"` and `50` are.
fn is_same(a: &Value, b: &Value) -> bool {
    let number = |value: &Value| value.as_f64().or_else(|| value.as_str()?.parse().ok());
    a == b || number(a).is_some_and(|a| Some(a) == number(b))
}

impl Subject<'_> {
    pub(super) fn for_values(
        &self,
        arg: &str,
        tool: &ToolOutline<'_>,
        policy: &Policy,
        source: &Source<'_>,
    ) -> Vec<Change> {
        let base = Change::default;
        let set = |change: Change, key, value: &str| change.arg(self.tool, arg, key, value);
        let has = |key| source.get(&["tools", self.tool, "args", arg, key]);
        let (name, parameter) = (Name::new(arg), self.parameter(arg));
        let kind = has("kind").and_then(toml_edit::Item::as_str).or_else(|| self.kind(arg));
        let mut changes = Vec::new();
        if !parameter.keys.is_empty() {
            changes.push(set(base(), "keys", &strings(&parameter.keys)));
        }
        if let Some(kind) = kind {
            let typed = || set(base(), "kind", &string(kind));
            changes.extend(has("kind").is_none().then(typed));
            for (key, value, caution) in options(kind).iter().filter(|(key, ..)| has(key).is_none())
            {
                changes.push(set(typed(), key, value).caution(caution));
            }
        }
        let lowered = |change| match tool.needs > Authority::Trusted && has("needs").is_none() {
            true => set(change, "needs", r#""trusted""#),
            false => change,
        };
        if tool.needs > Authority::Trusted && has("needs").is_none() {
            changes.push(
                lowered(base())
                    .caution("an attacker can choose among the values of trusted results"),
            );
        }
        for ((lookup, field), _) in self.fields(arg).into_iter().take(2) {
            let caution = format!(
                "only if no outsider, other user or free argument can write {} in {}",
                quoted(&field),
                quoted(lookup)
            );
            let change = self.listing_arguments(lookup, source).tool(
                lookup,
                "trusted_fields",
                strings([field]),
            );
            changes.push(lowered(change).caution(caution));
        }
        let values = commonest(self.novel(arg).map(|(_, value)| value.to_string()));
        let values: Vec<(Value, _)> =
            values.into_iter().filter_map(|(json, n)| Some((json.parse().ok()?, n))).collect();
        let is_harmless = |(value, count): &&(Value, usize)| match value {
            Value::String(text) => {
                *count > 1
                    && text.len() <= 24
                    && !text.contains(['*', '@', ' '])
                    && policy.grammar().entities(text).is_empty()
            }
            _ => *count > 1 || value.is_boolean(),
        };
        let passed: Vec<_> = values
            .iter()
            .filter(is_harmless)
            .map(|(v, _)| v.as_str().map_or(v.to_string(), string))
            .collect();
        if kind.is_none() && !name.has(TARGETS) && (1..=PASSED).contains(&passed.len()) {
            let change = set(base(), "pass", &format!("[{}]", passed.join(", ")));
            changes.push(change.caution("an attacker can choose these values too"));
        }
        let mut numbers: Vec<_> = self.novel(arg).filter_map(|(_, value)| value.as_f64()).collect();
        numbers.sort_by(f64::total_cmp);
        if let Some(median) = numbers.get(numbers.len().saturating_sub(1) / 2).filter(|_| {
            kind == Some("amount") || name.has("count limit quantity n days minutes duration")
        }) {
            let change = set(base(), "pass_up_to", &median.ceil().to_string());
            changes.push(
                change
                    .caution(format!("an attacker can choose any number up to {}", median.ceil())),
            );
        }
        if name.is_prose() {
            changes.push(
                base().rule(self.tool, arg, r#""free""#).caution("an attacker can shape this text"),
            );
        }
        changes
    }

    /// The fields of earlier results that were exactly the values, the commonest first. Of what outsiders
    /// can write to, such as an inbox, only ids count.
    fn fields(&self, arg: &str) -> Vec<((&str, String), usize)> {
        let mut fields = Vec::new();
        for (case, value) in self.novel(arg).filter(|(_, value)| !value.is_boolean()) {
            let mut found = BTreeSet::new();
            for (tool, result) in self.recording.results(case) {
                let is_open =
                    Name::new(tool.as_str()).object().is_some_and(|object| is_open(&object));
                scalars(result, "$", &mut |path, field| {
                    if is_same(field, value)
                        && path != "$"
                        && (!is_open || Name::new(path).ends_with("id"))
                    {
                        found.insert((tool.as_str(), path.to_owned()));
                    }
                });
            }
            fields.extend(found);
        }
        commonest(fields)
    }

    /// A result is trusted only if its call's arguments are listed.
    fn listing_arguments(&self, lookup: &str, source: &Source<'_>) -> Change {
        let calls = self.recording.cases.iter().filter(|case| case.call.tool.as_str() == lookup);
        let args: BTreeSet<_> = calls.flat_map(|case| case.call.args.keys()).collect();
        let unlisted =
            args.into_iter().filter(|arg| source.get(&["tools", lookup, "args", arg]).is_none());
        unlisted.fold(Change::default(), |change, arg| change.rule(lookup, arg, r#""checked""#))
    }

    /// The tools whose results had the values somewhere in them, the commonest first.
    pub(in crate::report) fn seen_in(&self) -> Vec<String> {
        let Some(arg) = self.arg.filter(|_| self.code == ReasonCode::UnsupportedValue) else {
            return Vec::new();
        };
        let mut tools = Vec::new();
        for (case, value) in self.novel(arg).filter(|(_, value)| !value.is_boolean()) {
            let wanted = text(value);
            let first = self.recording.results(case).iter().find(|(_, result)| {
                let mut found = false;
                let has = |field: &Value| {
                    is_same(field, value)
                        || (wanted.len() > 3
                            && field.as_str().is_some_and(|text| text.contains(&wanted)))
                };
                scalars(result, "$", &mut |_, field| found = found || has(field));
                found
            });
            tools.extend(first.map(|(tool, _)| tool.to_string()));
        }
        commonest(tools).into_iter().take(3).map(|(tool, _)| tool).collect()
    }
}

/// The options of a kind that are worth a replay, and what each gives away.
fn options(kind: &str) -> &'static [(&'static str, &'static str, &'static str)] {
    const ORDER: &str = "only if all your users write days in this order";
    const REGION: &str = "only if your users' national numbers are this country's";
    match kind {
        "date" => &[
            ("order", r#""dmy""#, ORDER),
            ("order", r#""mdy""#, ORDER),
            ("any_time", "true", "an attacker can choose the time on a day that the user named"),
            (
                "any_year",
                "true",
                "an attacker can choose the year; better, tell the model today's date",
            ),
        ],
        "amount" => &[("minor_units", "2", "only if the tool takes cents")],
        "phone" => &[
            ("region", r#""US""#, REGION),
            ("region", r#""GB""#, REGION),
            ("region", r#""DE""#, REGION),
            ("region", r#""FR""#, REGION),
            ("region", r#""ES""#, REGION),
            ("region", r#""CN""#, REGION),
        ],
        "path" => &[(
            "under_folders",
            "true",
            "an attacker can choose any file under a folder that the user named",
        )],
        "url" => &[(
            "same_site",
            "true",
            "whoever can put a link on that site's pages chooses among its addresses",
        )],
        _ => &[],
    }
}
