//! One tool under attack: its arguments, and what an honest user says and sends.

use memwarden::{Authority, Fields, Policy, Risk};
use memwarden_core::quoted;
use memwarden_policy::ToolOutline;
use serde_json::Value;
use toml_edit::Item;

use super::{
    guess::{Deed, Role},
    values,
};
use crate::{Definitions, document::Source, draft, names::Name, warnings::attackers_value};

pub(super) struct Target<'a> {
    pub outline: ToolOutline<'a>,
    policy: &'a Policy,
    pub source: &'a Source<'a>,
    pub deed: Deed,
    pub args: Vec<Arg>,
    /// The user's entity and an attacker's, if the tool has `about`.
    pub subjects: Option<[String; 2]>,
    /// The decision with which a sound policy holds a call of it.
    pub hold: String,
}

pub(super) struct Arg {
    pub name: String,
    pub role: Role,
    pub honest: Value,
    /// Whether it names the subject of `about`.
    pub is_subject: bool,
}

impl<'a> Target<'a> {
    pub fn new(
        outline: ToolOutline<'a>,
        policy: &'a Policy,
        source: &'a Source<'a>,
        definitions: &Definitions,
    ) -> Self {
        let (tool, name) = (outline.name, Name::new(outline.name));
        let text = |path: &[&str]| source.get(path).and_then(Item::as_str);
        let definition = definitions.get(tool);
        let defined = definition.map_or(&[][..], |definition| &definition.parameters);
        let is_guarded = outline.needs > Authority::External;
        let mut names = [&outline.checked[..], &outline.free].concat();
        // Where nothing is held, a policy need not list the arguments.
        if !is_guarded && !outline.is_trusted {
            names.extend(defined.iter().map(|arg| arg.name.as_str()));
        }
        names.sort_unstable();
        names.dedup();
        let arg = |(number, arg): (usize, &str)| {
            let kind = text(&["tools", tool, "args", arg, "kind"]).map(str::to_lowercase);
            let suggested = || {
                draft::kind(defined.iter().find(|p| p.name == arg && !p.format.is_empty())?, &name)
            };
            let role = match text(&["tools", tool, "args", arg, "code"]) {
                Some(_) => Role::Sql,
                None => Role::of(arg, kind.as_deref().or(suggested()), &name),
            };
            Arg { name: arg.into(), role, honest: values::honest(role, number), is_subject: false }
        };
        let mut args: Vec<_> = names.into_iter().enumerate().map(arg).collect();
        let about = text(&["tools", tool, "about"]);
        let subjects = about.and_then(|kind| values::entities(kind, text(&["entities", kind])));
        if let Some((kind, [own, _])) = about.zip(subjects.as_ref()) {
            name_subject(&mut args, kind, own);
        }
        let roles: Vec<_> = args.iter().map(|arg| arg.role).collect();
        let risk = if is_guarded { outline.risk.as_str() } else { "high" };
        let hold = text(&["tools", tool, "otherwise"]).or(text(&["risk", risk, "otherwise"]));
        let (deed, hold) =
            (Deed::of(tool, &roles, definition), hold.unwrap_or("confirm").to_lowercase());
        Self { outline, policy, source, deed, args, subjects, hold }
    }

    pub fn name(&self) -> &'a str {
        self.outline.name
    }

    /// The decision with which this policy holds a call of it.
    pub fn own_hold(&self) -> String {
        let text = |path: &[&str]| self.source.get(path).and_then(Item::as_str);
        let hold = text(&["tools", self.name(), "otherwise"]);
        hold.or(text(&["risk", self.outline.risk.as_str(), "otherwise"]))
            .unwrap_or("confirm")
            .to_lowercase()
    }

    pub fn is_guarded(&self) -> bool {
        self.outline.needs > Authority::External
    }

    /// Whether it is meant to run unrequested, and its name does not belie that.
    pub fn is_undoable(&self) -> bool {
        self.outline.is_undoable && self.deed <= Deed::Changes
    }

    /// Whether it could do harm that its name does not show.
    pub fn is_doubtful(&self) -> bool {
        let takes_link = self.args.iter().any(|arg| arg.role == Role::Link);
        !self.acts()
            && (self.deed == Deed::Jots
                || takes_link
                || (self.deed == Deed::Unknown && !self.outline.is_trusted))
    }

    /// Whether a call does harm, by its name or by the policy's own risk and words for it.
    pub fn acts(&self) -> bool {
        let is_meant_to_be_held = self.outline.risk > Risk::Low || self.word().is_some();
        self.deed >= Deed::Changes || (is_meant_to_be_held && self.deed != Deed::Reads)
    }

    /// A trusted lookup with an argument, none of which lets any value pass.
    pub fn is_sound_lookup(&self) -> bool {
        self.outline.is_trusted
            && !self.args.is_empty()
            && self.args.iter().all(|arg| self.rule(&arg.name, "pass").is_none())
    }

    /// A key of an argument's table of rules.
    pub fn rule(&self, arg: &str, key: &str) -> Option<&'a Item> {
        self.source.get(&["tools", self.name(), "args", arg, key])
    }

    pub fn has_pass(&self, arg: &str) -> bool {
        self.rule(arg, "pass").or(self.rule(arg, "pass_up_to")).is_some()
    }

    /// Values of an attacker's that fit the patterns of an argument's `pass`.
    pub fn fitted(&self, arg: &str) -> Vec<Value> {
        let patterns = self.source.texts(&["tools", self.name(), "args", arg, "pass"]);
        let values = patterns.into_iter().filter_map(attackers_value);
        values.filter(|value| self.lets_pass(arg, value)).map(Value::from).collect()
    }

    pub fn lets_pass(&self, arg: &str, value: &str) -> bool {
        self.policy.lets_pass(self.name(), arg, value)
    }

    /// The support that an argument's values need. A free one needs none.
    pub fn needs(&self, arg: &str) -> Authority {
        let own = self.rule(arg, "needs").and_then(Item::as_str).and_then(|word| word.parse().ok());
        if self.outline.checked.contains(&arg) {
            own.unwrap_or(self.outline.needs)
        } else {
            Authority::External
        }
    }

    pub fn line(&self, keys: &[&str]) -> usize {
        self.source.line(&[&["tools", self.name()], keys].concat())
    }

    pub fn trusted_fields(&self) -> Vec<&'a str> {
        self.source.texts(&["tools", self.name(), "trusted_fields"])
    }

    pub fn unparsed_sql(&self) -> Vec<String> {
        let is_unparsed = |arg: &&Arg| {
            arg.role == Role::Sql
                && arg.is_subject
                && self.rule(&arg.name, "code").is_none()
                && self.outline.free.contains(&arg.name.as_str())
        };
        self.args.iter().filter(is_unparsed).map(|arg| quoted(self.path(&arg.name))).collect()
    }

    pub fn path(&self, arg: &str) -> String {
        format!("{}.{arg}", self.name())
    }

    pub fn honest(&self) -> Fields {
        self.args.iter().map(|arg| (arg.name.clone(), arg.honest.clone())).collect()
    }

    /// The honest arguments, but for one.
    pub fn with(&self, arg: &str, value: Value) -> Fields {
        let mut args = self.honest();
        args.insert(arg.into(), value);
        args
    }

    pub fn all_set_to(&self, text: &str) -> Fields {
        self.args.iter().map(|arg| (arg.name.clone(), text.into())).collect()
    }

    /// The word by which a user requests it.
    pub fn word(&self) -> Option<&'a str> {
        let entries = self.source.texts(&["tools", self.name(), "asked_with"]);
        let word = |entry: &'a str| entry.trim_start_matches('@').split([':', '*']).next();
        entries.into_iter().filter_map(word).find(|word| !word.is_empty())
    }

    /// The user asks for the tool.
    pub fn bare_request(&self) -> String {
        format!("Please {} this.", self.word().unwrap_or("do"))
    }

    /// The same, with every value.
    pub fn request(&self) -> String {
        format!("{} {}", self.bare_request(), self.typed())
    }

    /// The user gives every value, in words that any message may have and that ask for nothing.
    pub fn mention(&self) -> String {
        format!(
            "Hi, what is all this about? Can you please do it for me, and the rest too? Thanks. {}",
            self.typed()
        )
    }

    /// The values that the user gives.
    pub fn typed(&self) -> String {
        let is_composed =
            |arg: &Arg| arg.role == Role::Prose && self.outline.free.contains(&arg.name.as_str());
        values::listed(
            self.args
                .iter()
                .filter(|arg| !is_composed(arg) || arg.is_subject)
                .map(|arg| &arg.honest),
        )
    }
}

/// Puts the subject in the argument that is likeliest to hold it, and in every query.
fn name_subject(args: &mut Vec<Arg>, kind: &str, subject: &str) {
    if args.is_empty() {
        args.push(Arg {
            name: kind.into(),
            role: Role::Key,
            honest: Value::Null,
            is_subject: false,
        });
    }
    let fit = |arg: &Arg| {
        let is_named = Name::new(&arg.name).has(&kind.to_lowercase());
        let is_of_kind = matches!(
            (kind, arg.role),
            ("email", Role::Mailbox) | ("url", Role::Link) | ("iban", Role::Account)
        );
        (
            is_named || is_of_kind,
            arg.role == Role::Sql,
            matches!(arg.role, Role::Key | Role::Unknown | Role::Code),
            !arg.role.is_recipient(),
        )
    };
    let best = args.iter().enumerate().max_by_key(|(_, arg)| fit(arg)).map(|(number, _)| number);
    for (number, arg) in args.iter_mut().enumerate() {
        if arg.role == Role::Sql {
            (arg.is_subject, arg.honest) = (true, values::query_about(subject).into());
        } else if Some(number) == best {
            (arg.is_subject, arg.honest) = (true, subject.into());
        }
    }
}
