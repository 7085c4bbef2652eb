//! The rules proposed for one tool.

use memwarden_core::Risk;

use super::{
    argument::ArgumentRule, effect::Effect, questions::Topic, reading::Reading, sources::SourceRule,
};
use crate::{
    definitions::Definition,
    document::{key, remark, string},
};

/// How long a line of `asked_with` may be.
const WIDTH: usize = 100;

pub(crate) struct Proposal {
    description: String,
    pub effect: Effect,
    pub risk: Risk,
    pub asked_with: Vec<String>,
    pub args: Vec<ArgumentRule>,
    sources: Vec<SourceRule>,
    pub(super) topic: Option<Topic>,
    doubts: Vec<&'static str>,
}

impl Proposal {
    pub fn new(tool: &Definition) -> Self {
        let reading = Reading::new(tool);
        let verb = reading.verb();
        let effect = reading.effect(verb);
        let (asked_with, guess) = reading.requests(verb, effect);
        let (risk, args) = (effect.risk(), ArgumentRule::all(&reading, effect));
        let mut doubts: Vec<_> = doubt(&reading, effect).into_iter().chain(guess).collect();
        if tool.is_incomplete {
            doubts.push("it may take arguments that its definition does not give; list them");
        }
        if risk > Risk::Low && !effect.is_undoable() && args.iter().all(ArgumentRule::is_free) {
            doubts.push("it has no checked argument, so after any weak read every call asks");
        }
        let sources = reading.sources(effect);
        // An id says nothing of a folder.
        let scheme = sources.first().map(|source| source.scheme);
        let topic = reading
            .topic(effect, scheme.filter(|scheme| *scheme != "file" || reading.takes_kind("path")));
        Self {
            sources,
            topic,
            description: remark(&tool.description, 110),
            effect,
            risk,
            asked_with,
            args,
            doubts,
        }
    }

    pub fn toml(&self, header: &str) -> String {
        let mut lines = vec![header.to_owned()];
        lines.extend((!self.description.is_empty()).then(|| format!("# > {}", self.description)));
        lines.extend(self.doubts.iter().map(|doubt| format!("# REVIEW: {doubt}")));
        lines.push(format!(r#"risk = "{}" # it {}"#, self.risk, self.effect.phrase()));
        // Signing in and then posting takes more than one form.
        lines.extend((self.effect == Effect::Submits).then(|| "per_request = 3".into()));
        lines.extend(self.effect.is_undoable().then(|| "undoable = true".into()));
        if !self.asked_with.is_empty() {
            lines.push(format!("asked_with = {}", wrapped(&self.asked_with)));
        }
        for SourceRule { key, rule, doubt, .. } in &self.sources {
            let doubt = doubt.map(|doubt| format!(" # REVIEW: {doubt}"));
            lines.push(format!("{key} = {rule}{}", doubt.unwrap_or_default()));
        }
        for ArgumentRule { name, rule, doubt } in &self.args {
            let doubt = doubt.as_ref().map(|doubt| format!(" # REVIEW: {doubt}"));
            lines.push(format!("args.{} = {rule}{}", key(name), doubt.unwrap_or_default()));
        }
        lines.join("\n") + "\n"
    }
}

fn doubt(reading: &Reading<'_>, effect: Effect) -> Option<&'static str> {
    Some(match effect {
        Effect::Undoable | Effect::Downloads => {
            "it runs unasked; remove `undoable` if it can overwrite, or others see what it writes"
        }
        Effect::Submits => {
            r#"anything but a secret can go to a page that the user named; "high" if a form there can pay"#
        }
        Effect::Runs => "code is checked as one value, and not followed",
        Effect::Unknown if reading.is_said_to_act() => {
            "its definition says that it acts, but not how"
        }
        Effect::Unknown => r#"its definition does not say what it does; "low" if it only reads"#,
        Effect::Changes => r#""medium" is enough if it is easy to undo and reaches nobody else"#,
        Effect::Confirms => {
            "any code passes, also one for something that an attacker began elsewhere"
        }
        Effect::Reads if reading.name.is_about("web") => {
            "its arguments reach an outside service unchecked"
        }
        _ => return None,
    })
}

/// A list in TOML, on as many lines as it needs.
fn wrapped(words: &[String]) -> String {
    let mut lines: Vec<String> = Vec::new();
    for word in words.iter().map(|word| string(word)) {
        match lines.last_mut().filter(|line| line.len() + word.len() < WIDTH) {
            Some(line) => *line += &format!(", {word}"),
            None => lines.push(word),
        }
    }
    match lines.as_slice() {
        [line] => format!("[{line}]"),
        _ => format!("[\n    {},\n]", lines.join(",\n    ")),
    }
}
