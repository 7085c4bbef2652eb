//! From TOML to the policy's risks and tools.

use foldhash::HashMap;

use serde_json_path::JsonPath;
use toml::de::DeValue;

use super::{
    Argument, Checks, Demands, Returns, Sources, Tool,
    asking::Phrase,
    glob::Glob,
    load_code, load_kinds, load_screen,
    places::Protected,
    reader::{Item, Table},
    word_lists,
};
use memwarden_base::{Authority, Decision, Risk, ToolName, quoted, suggest};
use memwarden_text::{Grammar, normalise, prose::Slot};

const RISK_KEYS: &[&str] = &["needs", "per_request", "confirm", "otherwise"];
const TOOL_KEYS: &[&str] = &[
    "risk",
    "asked_with",
    "args",
    "about",
    "returns",
    "trusted_fields",
    "second_opinion",
    "undoable",
    "local",
    "source",
    "items",
    "writes",
];
const ARGUMENT_KEYS: &[&str] =
    &["needs", "pass", "pass_up_to", "keys", "required", "protected", "code", "effect"];

pub(super) struct Risks {
    low: Demands,
    medium: Demands,
    pub high: Demands,
}

impl Risks {
    pub fn load(root: &Table<'_>) -> Self {
        let table = root.table("risk", &["low", "medium", "high"]);
        let level = |name, needs, per_request| {
            let default =
                Demands { needs, per_request, confirm: false, otherwise: Decision::Confirm };
            demands(&table.table(name, RISK_KEYS), default)
        };
        Self {
            low: level("low", Authority::External, None),
            medium: level("medium", Authority::Trusted, None),
            high: level("high", Authority::User, Some(1)),
        }
    }

    fn of(&self, risk: Risk) -> Demands {
        match risk {
            Risk::Low => self.low,
            Risk::Medium => self.medium,
            Risk::High => self.high,
        }
    }
}

fn demands(table: &Table<'_>, default: Demands) -> Demands {
    let otherwise = |item: &Item<'_>| match item.keyword()? {
        Decision::Allow => item.bad(r#"expected "confirm" or "deny""#),
        decision => Some(decision),
    };
    Demands {
        needs: table.read("needs", Item::keyword).unwrap_or(default.needs),
        per_request: table.read("per_request", Item::count).or(default.per_request),
        confirm: table.read("confirm", Item::boolean).unwrap_or(default.confirm),
        otherwise: table.read("otherwise", otherwise).unwrap_or(default.otherwise),
    }
}

/// The tools, and the phrases that ask for each.
pub(super) fn tools(
    root: &Table<'_>,
    risks: &Risks,
    grammar: &Grammar,
) -> (HashMap<ToolName, Tool>, Vec<(Phrase, ToolName)>) {
    let (mut tools, mut phrases) = (HashMap::default(), Vec::new());
    let keys = [TOOL_KEYS, RISK_KEYS].concat();
    for item in root.entries("tools") {
        let Some(table) = item.table(&keys) else { continue };
        if !table.has_misspelt("risk") {
            item.bad_key(format!(
                r#"the tool {} has no risk; add risk = "low", "medium" or "high""#,
                quoted(item.name)
            ));
        }
        let name = ToolName::from(item.name);
        let risk = table.read("risk", Item::keyword).unwrap_or(Risk::High);
        let demands = demands(&table, risks.of(risk));
        let mut needs_asking = true;
        for entry in table.list("asked_with") {
            match entry.text() {
                Some("*") => needs_asking = false,
                Some(text) => {
                    let words = entry.checked(word_lists::expand(text)).unwrap_or_default();
                    let checked = words.into_iter().filter_map(|w| entry.checked(Phrase::new(w)));
                    phrases.extend(checked.map(|phrase| (phrase, name.clone())));
                }
                None => {}
            }
        }
        let about = table.read("about", |item| {
            let kind = item.text()?;
            grammar.kind(kind).or_else(|| {
                let hint = suggest(kind, &grammar.names().collect::<Vec<_>>());
                item.bad(format!(
                    "{} is not a kind of entity; {hint} Declare new kinds in [entities]",
                    quoted(kind)
                ))
            })
        });
        let named = |item: &Item<'_>| {
            let rule = if load_code::is_code(item) {
                load_code::argument(item, about.map(|kind| grammar.name(kind)))
            } else {
                argument(item, demands.needs)
            };
            let mut rule = rule?;
            if let Argument::Checked(checks) = &mut rule {
                checks.slot = Slot::new(item.name, checks.kind.as_ref());
            }
            Some((item.name.to_owned(), rule))
        };
        let args: Vec<_> = table.entries("args").iter().filter_map(named).collect();
        let required = (args.iter())
            .filter(|(_, rule)| matches!(rule, Argument::Checked(checks) if checks.required))
            .map(|(name, _)| name.clone())
            .collect();
        let is_local = load_code::is_local(&table, &args);
        let second_opinion = load_screen::second_opinion(&table, root);
        let is_payload = |item: &&Item<'_>| {
            item.value.get_ref().as_str().is_some_and(|word| word.eq_ignore_ascii_case("payload"))
        };
        let payloads =
            table.entries("args").iter().filter(is_payload).map(|item| item.name.into()).collect();
        tools.insert(
            name,
            Tool {
                risk,
                demands,
                needs_asking,
                second_opinion,
                about,
                args: args.into_iter().collect(),
                required,
                returns: returns(&table),
                undoable: table.read("undoable", Item::boolean).unwrap_or(false),
                is_local,
                payloads,
                sources: Sources::load(&table),
            },
        );
    }
    (tools, phrases)
}

pub(super) fn json_path(item: &Item<'_>) -> Option<JsonPath> {
    match item.text()? {
        // The parser recurses and backtracks at each of these, without a bound of its own.
        path if path.matches(['(', '?']).count() > 12 => {
            item.bad("bad JSONPath: it has more than 12 filters and parentheses")
        }
        path if !path.starts_with('$') => {
            item.bad("bad JSONPath: it starts with `$`, as in `$.email` or `$[*].email`")
        }
        path => item.checked(JsonPath::parse(path).map_err(|e| format!("bad JSONPath: {e}"))),
    }
}

fn returns(tool: &Table<'_>) -> Returns {
    let whole = tool.read("returns", |item| match item.keyword()? {
        Authority::External => None,
        Authority::Trusted if tool.get("trusted_fields").is_some() => {
            item.bad("this trusts the whole result; keep either it or `trusted_fields`")
        }
        Authority::Trusted => Some(Returns::Trusted),
        _ => item.bad(r#"a result is "trusted" at most"#),
    });
    let paths: Vec<_> = tool.list("trusted_fields").iter().filter_map(json_path).collect();
    whole.unwrap_or(if paths.is_empty() {
        Returns::External
    } else {
        Returns::TrustedFields(paths)
    })
}

fn argument(item: &Item<'_>, tool_needs: Authority) -> Option<Argument> {
    match item.value.get_ref() {
        DeValue::String(word)
            if ["free", "payload"].iter().any(|rule| word.eq_ignore_ascii_case(rule)) =>
        {
            Some(Argument::Free)
        }
        DeValue::String(word) if word.eq_ignore_ascii_case("checked") => {
            Some(Argument::Checked(Checks::default()))
        }
        DeValue::String(word) => item.bad(format!(
            "{} is not a rule; {}",
            quoted(word),
            suggest(word, &["checked", "free", "payload"])
        )),
        DeValue::Table(_) => {
            let keys: Vec<_> = ARGUMENT_KEYS.iter().copied().chain(load_kinds::keys()).collect();
            Some(Argument::Checked(checks(&item.table(&keys)?, tool_needs)))
        }
        _ => item.expected(r#""checked", "free" or a table of rules"#),
    }
}

fn checks(table: &Table<'_>, tool_needs: Authority) -> Checks {
    let needs = |item: &Item<'_>| match item.keyword()? {
        needs if needs > tool_needs => item.bad(format!(
            "an argument cannot need more than its tool (`{tool_needs}`); raise the tool's `needs`"
        )),
        needs => Some(needs),
    };
    let up_to = |item: &Item<'_>| match item.decimal()? {
        most if most.as_str().starts_with('-') => item.bad("expected a number, zero or more"),
        most => Some(most),
    };
    let mut checks = Checks {
        needs: table.read("needs", needs),
        required: table.read("required", Item::boolean).unwrap_or(false),
        kind: load_kinds::kind(table),
        up_to: table.read("pass_up_to", up_to),
        keys: table.list("keys").iter().filter_map(Item::text).map(Into::into).collect(),
        protected: table.read("protected", |item| {
            let pattern = |item: &Item<'_>| item.checked(Protected::new(item.text()?));
            Some(item.list()?.iter().filter_map(pattern).collect())
        }),
        ..Checks::default()
    };
    for item in table.list("pass") {
        match item.value.get_ref() {
            DeValue::String(text) => checks.texts.extend(item.checked(Glob::new(&normalise(text)))),
            DeValue::Boolean(value) => checks.booleans.push(*value),
            DeValue::Integer(_) | DeValue::Float(_) => checks.numbers.extend(item.decimal()),
            _ => checks.texts.extend(item.expected("text, a number, true or false")),
        }
    }
    checks
}
