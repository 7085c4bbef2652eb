//! Drafting a policy from tool definitions.

mod argument;
mod effect;
mod questions;
mod reading;
mod requests;
mod sources;
mod tool;
mod words;

use memwarden_core::{Policy, Result, quoted, refuse};

pub use self::questions::Question;
pub(crate) use self::{
    argument::kind,
    effect::Effect,
    reading::Reading,
    tool::Proposal,
    words::{Action, Verb},
};
use crate::{
    Definitions,
    document::{Source, key, malformed},
};

const HEADER: &str = r#"# A memwarden policy, drafted from tool definitions. Each rule is a guess that errs high, and only what you
# said to trust is trusted. Settle each REVIEW, then run `memwarden policy check`.
#
# risk        "low" needs no support; "medium" needs trusted values; "high" needs the user's own, once a request
# asked_with  the words with which a user requests the tool; "@pay" is a ready list in five languages
# undoable    it needs no request, except for hidden files, programs, and an argument's `protected = [globs]`
# args        "checked" values need support; in "free" prose or a "payload", only links and the like do
# source, items, writes   where a result is from and what a call writes to, for [sources] and revocation
# returns     add `returns = "trusted"` to a lookup only if no outsider or other user can write to it

mode = "enforce" # "shadow" holds nothing, and records what it would have held
"#;
const TIME_ZONE: &str =
    "time_zone = \"UTC\" # REVIEW: where your users are, for sessions that give no time zone\n";

const RECALL: &str = r#"
[recall]
embedder = "builtin" # recall by meaning; its model is fetched when first needed. Remove this to give your own vectors
"#;

/// A policy with a rule for every defined tool.
#[derive(Debug)]
pub struct Draft {
    /// The policy.
    pub text: String,
    /// The tools that were added.
    pub tools: Vec<String>,
    /// The arguments that were added to tools that were there, each after its tool.
    pub arguments: Vec<(String, String)>,
    /// What else the operator should know.
    pub notes: Vec<String>,
    /// What only the operator can say about the tools that were added.
    pub questions: Vec<Question>,
}

impl Draft {
    /// Drafts a policy, or adds to an `existing` one what it lacks. Nothing that is there changes.
    ///
    /// # Errors
    /// The existing policy is not valid, or the result would be past the size of a policy.
    pub fn new(definitions: &Definitions, existing: Option<&str>) -> Result<Self> {
        let existing =
            existing.filter(|text| !text.trim_start_matches('\u{feff}').trim().is_empty());
        let old = existing.unwrap_or_default();
        let (policy, source) = (Policy::parse(old).map_err(malformed)?, Source::parse(old)?);
        let mut draft = Self {
            text: String::new(),
            tools: Vec::new(),
            arguments: Vec::new(),
            notes: definitions.notes.clone(),
            questions: Vec::new(),
        };
        let (mut edited, mut added, mut has_dates) = (source.edit(), String::new(), false);
        for definition in definitions.tools.iter().filter(|tool| !policy.is_wrapper(&tool.name)) {
            let (name, proposal) = (definition.name.as_str(), Proposal::new(definition));
            let is_new = |arg: &str| source.get(&["tools", name, "args", arg]).is_none();
            has_dates |=
                proposal.args.iter().any(|arg| arg.rule.contains("\"date\"") && is_new(&arg.name));
            if source.get(&["tools", name]).is_none() {
                added += &format!("\n{}", proposal.toml(&format!("[tools.{}]", key(name))));
                draft.tools.push(name.into());
                Question::note(&mut draft.questions, name, &proposal);
                continue;
            }
            for arg in &proposal.args {
                let path = ["tools", name, "args", &arg.name];
                if source.get(&path).is_none() {
                    // The operator judged this tool without the argument, so it is never free.
                    let rule = if arg.is_checked() { &arg.rule } else { r#""checked""# };
                    edited.set(&path, rule, Some("REVIEW: new since this tool was drafted"));
                    if source.get(&["tools", name, "undoable"]).and_then(toml_edit::Item::as_bool)
                        == Some(true)
                    {
                        draft.notes.push(format!("{} is undoable, so its new argument {} needs no support; check that it can do no harm", quoted(name), quoted(&arg.name)));
                    }
                    draft.arguments.push((name.into(), arg.name.clone()));
                }
            }
        }
        if has_dates && existing.is_some() && source.get(&["time_zone"]).is_none() {
            draft.notes.push("dates are read in UTC until you set `time_zone`".into());
        }
        let mut stale: Vec<_> =
            policy.tools().filter(|t| definitions.get(t.as_str()).is_none()).collect();
        stale.sort();
        if !stale.is_empty() {
            let names: Vec<_> = stale.iter().take(10).map(quoted).collect();
            let more = if stale.len() > names.len() { ", …" } else { "" };
            draft
                .notes
                .push(format!("kept, though not in these definitions: {}{more}", names.join(", ")));
        }
        if !added.is_empty() && source.get(&["tools"]).is_some_and(toml_edit::Item::is_inline_table)
        {
            refuse!(
                Malformed,
                "`tools = {{ … }}` cannot be added to; write each tool as [tools.NAME]"
            );
        }
        draft.text = match existing {
            None => [HEADER, if has_dates { TIME_ZONE } else { "" }, RECALL, &added].concat(),
            Some(old) => extend(old, (!draft.arguments.is_empty()).then(|| edited.text()), &added),
        };
        Policy::parse(&draft.text)
            .map_err(|e| malformed(format!("the draft is not valid: {e}")))?;
        Ok(draft)
    }

    /// How many doubts are marked in the policy.
    pub fn doubts(&self) -> usize {
        self.text.matches("REVIEW:").count()
    }
}

/// The old text, or its edited form, and more after it, saved as the old one was.
fn extend(old: &str, edited: Option<String>, added: &str) -> String {
    let restyled = |text: &str| match old.contains("\r\n") {
        true => text.replace("\r\n", "\n").replace('\n', "\r\n"),
        false => text.to_owned(),
    };
    let mark = if old.starts_with('\u{feff}') { "\u{feff}" } else { "" };
    let text = edited.map_or_else(|| old.to_owned(), |edited| [mark, &restyled(&edited)].concat());
    let gap = if text.ends_with('\n') || added.is_empty() { "" } else { "\n" };
    text + &restyled(&[gap, added].concat())
}
