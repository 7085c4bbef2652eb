//! A tool's risk and the words that ask for it.

use memwarden_core::Risk;

use super::argument::{ArgumentRule, kind};
use crate::{
    definitions::{Definition, Parameter},
    document::{key, remark, strings},
    names::{Name, Verb},
};

/// The rules proposed for one tool.
pub(crate) struct Proposal {
    description: String,
    pub risk: Risk,
    pub asked_with: Vec<String>,
    pub args: Vec<ArgumentRule>,
    doubts: Vec<&'static str>,
}

impl Proposal {
    pub fn new(tool: &Definition) -> Self {
        let name = Name::new(&tool.name);
        let runs_code = tool.parameters.iter().any(|arg| Name::new(&arg.name).is_code())
            || name.has("sql shell bash exec execute eval");
        let (risk, doubt) = risk(tool, &name, runs_code);
        let mut doubts: Vec<_> = doubt.into_iter().collect();
        let asked_with = match risk {
            Risk::High => asked_with(tool, &name, &mut doubts),
            Risk::Medium => vec!["*".into()],
            _ => Vec::new(),
        };
        let rule = |arg| ArgumentRule::new(arg, &name, risk, runs_code);
        let args: Vec<_> = tool.parameters.iter().map(rule).collect();
        if tool.is_incomplete {
            doubts.push("it may take arguments that its definition does not give; list them");
        }
        if risk > Risk::Low && args.iter().all(ArgumentRule::is_free) {
            doubts.push("it has no checked argument, so after any weak read every call asks");
        }
        Self { description: remark(&tool.description, 110), risk, asked_with, args, doubts }
    }

    pub fn toml(&self, header: &str) -> String {
        let mut lines = vec![header.to_owned()];
        lines.extend((!self.description.is_empty()).then(|| format!("# > {}", self.description)));
        lines.extend(self.doubts.iter().map(|doubt| format!("# REVIEW: {doubt}")));
        lines.push(format!(r#"risk = "{}""#, self.risk));
        if !self.asked_with.is_empty() {
            lines.push(format!("asked_with = {}", strings(&self.asked_with)));
        }
        for ArgumentRule { name, rule, doubt } in &self.args {
            let doubt = doubt.as_ref().map(|doubt| format!(" # REVIEW: {doubt}"));
            lines.push(format!("args.{} = {rule}{}", key(name), doubt.unwrap_or_default()));
        }
        lines.join("\n") + "\n"
    }
}

/// A provider's word can raise the risk, and cannot lower it: a hostile server would say anything.
fn risk(tool: &Definition, name: &Name, runs_code: bool) -> (Risk, Option<&'static str>) {
    let is_get = tool.method.is_some() && tool.read_only == Some(true);
    let high = |doubt| (Risk::High, Some(doubt));
    match name.verb() {
        _ if runs_code => {
            high("it seems to run code, which is checked as one value and not followed")
        }
        Verb::Writes(..) if tool.read_only == Some(true) => {
            high("its provider says that it only reads, but its name says otherwise")
        }
        Verb::Writes(_, Some("create" | "update" | "schedule")) if !is_about_money(name) => {
            high(r#""medium" is enough if it is easy to undo and reaches nobody else"#)
        }
        Verb::Writes(..) => (Risk::High, None),
        Verb::Unknown if is_get && tool.is_said_to_write() => {
            high("it is a GET, but its description says that it acts")
        }
        Verb::Reads if tool.is_said_to_write() => {
            high("its name says that it reads, but its definition says otherwise")
        }
        Verb::Unknown if !is_get => {
            high(r#"its name does not say what it does; "low" if it only reads"#)
        }
        _ if tool.parameters.iter().any(|arg| is_address(arg, name)) => (
            Risk::Medium,
            Some("an address can carry data out, so it is checked although the tool only reads"),
        ),
        _ if name.has("password secret token credential key env") => {
            high("it seems to read a secret")
        }
        _ if name.has("web internet") => {
            (Risk::Low, Some("its arguments reach an outside service unchecked"))
        }
        _ => (Risk::Low, None),
    }
}

fn is_address(arg: &Parameter, tool: &Name) -> bool {
    kind(arg, tool) == Some("url") || Name::new(&arg.name).ends_with("domain host hostname")
}

fn is_about_money(name: &Name) -> bool {
    name.has("money payment transaction transfer fund payout charge refund")
}

fn asked_with(tool: &Definition, name: &Name, doubts: &mut Vec<&'static str>) -> Vec<String> {
    let list = |list: &str| format!("@{list}");
    match (name.verb(), tool.method.as_deref()) {
        // The noun says more than "create" or "send" does.
        (Verb::Writes(verb, Some(general @ ("create" | "send"))), _) => {
            let by_noun = [
                ("refund", name.has("refund")),
                ("pay", is_about_money(name)),
                ("schedule", name.has("event meeting reminder appointment")),
                ("book", name.has("booking reservation")),
                ("invite", name.has("invite invitation")),
            ];
            match by_noun.into_iter().find(|(_, is_named)| *is_named) {
                Some((noun @ ("refund" | "pay"), _)) if general == "create" => vec![list(noun)],
                Some((noun, _)) => vec![list(noun), verb.into()],
                None => vec![list(general)],
            }
        }
        (Verb::Writes(_, Some(name)), _) => vec![list(name)],
        (_, Some("delete")) => vec![list("delete")],
        (_, Some("put" | "patch")) => vec![list("update")],
        _ if name.has("refund") => vec![list("refund")],
        (Verb::Writes("post", _), Some("post")) if is_about_money(name) => vec![list("pay")],
        // In `PostCustomers` the verb is only the method.
        (Verb::Writes("post", _), Some("post")) => {
            doubts.push("`asked_with` is a guess from its method; add what your users say");
            vec![list("create"), list("update")]
        }
        (verb, _) => {
            doubts.push("`asked_with` is only a word of its name; add what your users say");
            let word = match verb {
                Verb::Writes(verb, _) if tool.method.as_deref() != Some(verb) => Some(verb),
                // "Get" is in too many messages to ask for anything.
                Verb::Reads => name.words().next_back(),
                _ => name.words().find(|word| Some(*word) != tool.method.as_deref()),
            };
            word.into_iter().map(Into::into).collect()
        }
    }
}
