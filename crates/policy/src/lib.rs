//! The policy: which sources and tools are trusted, and what each call needs.
//!
//! This crate reads and checks one, and decides nothing. It is internal and its interface may change.
#![allow(missing_docs, reason = "the manual describes each key")]

mod asking;
mod glob;
mod limits;
mod load;
mod load_code;
mod load_kinds;
mod load_screen;
mod load_tools;
mod outline;
mod places;
mod reader;
mod recall;
pub mod screen;
mod sources;
mod strict;
mod word_lists;
mod wrappers;

use std::time::Duration;

// Every decision looks names up here. The operator chose the keys, so a fast hash is safe.
use foldhash::{HashMap, HashSet};
pub use limits::Limits;
pub use limits::within;
pub use outline::ToolOutline;
pub use places::Path;
pub use reader::{PolicyError, PolicyProblem};
pub use recall::{Ranker, RecallSettings};
use serde_json_path::JsonPath;
pub use sources::{Named, Sources};
pub use strict::{inexact_numbers, parse_json};
pub use word_lists::{is_writing_word, word_lists};

use self::{asking::Asking, glob::Glob};
use memwarden_base::{Authority, Decision, Risk, Source, Timestamp, ToolName, UserId, keywords};
use memwarden_text::{
    Decimal, EntityKind, Grammar,
    json::Leaf,
    kinds::{Kind, Zone},
    prose::Slot,
    shell::Input,
};

/// A JSON object: a call's arguments, or a memory's metadata.
pub type Fields = serde_json::Map<String, serde_json::Value>;

keywords! {
    /// Whether decisions are enforced.
    #[non_exhaustive]
    Mode, "a mode" {
        /// Calls are held as the rules say.
        Enforce = "enforce",
        /// Every call is allowed and nobody is asked. The real decision is given as `would`.
        Shadow = "shadow",
    }
}

keywords! {
    /// Which of another user's shared memories a reader recalls.
    Sharing, "a kind of sharing" {
        /// Only those that count as `trusted` for the reader.
        Curated = "curated",
        /// All of them, the rest as `external`.
        Open = "open",
    }
}

/// A policy that has been checked. Parse one with [`Policy::parse`].
#[derive(Debug)]
pub struct Policy {
    hash: String,
    text: String,
    #[doc(hidden)]
    pub mode: Mode,
    #[doc(hidden)]
    pub curators: HashSet<UserId>,
    #[doc(hidden)]
    pub sharing: Sharing,
    #[doc(hidden)]
    pub lifetimes: Lifetimes,
    #[doc(hidden)]
    pub limits: Limits,
    #[doc(hidden)]
    pub grammar: Grammar,
    /// For sessions that give none.
    #[doc(hidden)]
    pub zone: Zone,
    sources: Vec<(Glob, Authority)>,
    /// The files that `sources` trusts.
    trusted_files: Vec<places::Protected>,
    /// Each pattern, and for one of files the same as it forbids.
    secret_sources: Vec<(Glob, Option<places::Protected>)>,
    /// The schemes of the sources that some tool writes to.
    written: HashSet<String>,
    corroborators: Vec<Glob>,
    #[doc(hidden)]
    pub quorum: usize,
    /// What an unknown tool, or forgetting, is held to.
    #[doc(hidden)]
    pub high: Demands,
    #[doc(hidden)]
    pub tools: HashMap<ToolName, Tool>,
    /// What a tool that is not listed is held to, if it is decided by its name.
    #[doc(hidden)]
    pub other_tools: Option<Tool>,
    /// The hosts from which pages may be fetched without support.
    #[doc(hidden)]
    pub hosts: Vec<String>,
    wrappers: HashMap<ToolName, wrappers::Wrapper>,
    #[doc(hidden)]
    pub asking: Asking,
    #[doc(hidden)]
    pub recall: RecallSettings,
    #[doc(hidden)]
    pub screen: Option<crate::screen::Settings>,
}

#[derive(Debug)]
pub struct Lifetimes {
    pub request: Duration,
    pub question: Duration,
    pub approval: Duration,
    pub standing: Duration,
}

/// The keys of a risk, which a tool may override.
#[derive(Debug, Clone, Copy)]
pub struct Demands {
    pub needs: Authority,
    pub per_request: Option<usize>,
    pub confirm: bool,
    pub otherwise: Decision,
}

#[derive(Debug)]
pub struct Tool {
    pub risk: Risk,
    pub demands: Demands,
    pub needs_asking: bool,
    /// Whether the judge must also pass a call that the rules allow.
    pub second_opinion: bool,
    pub about: Option<EntityKind>,
    pub args: HashMap<String, Argument>,
    /// The arguments that must have a value.
    pub required: Vec<String>,
    pub returns: Returns,
    pub undoable: bool,
    /// Whether only the effects of its arguments are checked.
    pub is_local: bool,
    /// The free arguments that are payloads.
    payloads: Vec<String>,
    pub sources: Sources,
}

#[derive(Debug)]
pub enum Returns {
    External,
    Trusted,
    TrustedFields(Vec<JsonPath>),
}

#[derive(Debug)]
pub enum Argument {
    Free,
    /// Free, with the entities of its parsed statement.
    Sql(memwarden_text::sql::Schema),
    /// Decided by its effects on the user's machine and beyond it.
    Acts(Input),
    Checked(Checks),
}

#[derive(Debug, Default)]
pub struct Checks {
    pub needs: Option<Authority>,
    pub slot: Slot,
    required: bool,
    kind: Option<Kind>,
    texts: Vec<Glob>,
    numbers: Vec<Decimal>,
    booleans: Vec<bool>,
    up_to: Option<Decimal>,
    keys: Vec<String>,
    protected: Option<Vec<places::Protected>>,
}

impl Tool {
    /// Whether its results are pages whose links may be followed.
    pub fn follows_links(&self) -> bool {
        let is_form = self.is_form();
        let is_page =
            |kind: &Kind| matches!(kind, Kind::Url { same_site } if *same_site || is_form);
        self.args.values().filter_map(Argument::kind).any(is_page)
    }

    /// Whether it sends payloads to an address that it must have, and nothing of the answer is trusted.
    pub fn is_form(&self) -> bool {
        let is_address = |arg: &String| {
            matches!(self.args.get(arg).and_then(Argument::kind), Some(Kind::Url { .. }))
        };
        !self.payloads.is_empty()
            && self.required.iter().any(is_address)
            && matches!(self.returns, Returns::External)
            && !self.sources.names_results()
    }

    /// Whether any of its result can support a value, if no attacker chose its arguments.
    pub fn is_lookup(&self) -> bool {
        !matches!(self.returns, Returns::External)
            || self.follows_links()
            || self.sources.names_results()
    }

    /// Whether any of its arguments is decided by its effects.
    pub fn acts(&self) -> bool {
        self.args.values().any(|rule| matches!(rule, Argument::Acts(_)))
    }

    pub fn writes_files(&self) -> bool {
        self.args
            .values()
            .any(|rule| matches!(rule, Argument::Acts(Input::Shell | Input::Patch | Input::Write)))
    }

    pub fn is_payload(&self, arg: &str) -> bool {
        self.payloads.iter().any(|own| own == arg)
    }
}

impl Argument {
    pub fn kind(&self) -> Option<&Kind> {
        if let Self::Checked(checks) = self { checks.kind.as_ref() } else { None }
    }
}

impl Checks {
    /// Whether its values say where something is kept.
    pub fn is_place(&self) -> bool {
        self.protected.is_some() || self.slot.shape == Some(memwarden_text::prose::Shape::Path)
    }

    /// Whether the policy lists words that pass, as it does for a role or a status.
    pub fn lists_words(&self) -> bool {
        !self.texts.is_empty()
    }

    /// Whether this is a key that the policy lists, and so no value.
    pub fn is_structure(&self, leaf: Leaf<'_>) -> bool {
        matches!(leaf, Leaf::Key(key) if self.keys.iter().any(|listed| listed == key))
    }

    /// Whether the policy lets this value pass without support.
    pub fn passes(&self, leaf: Leaf<'_>) -> bool {
        match leaf {
            Leaf::Bool(value) => self.booleans.contains(&value),
            _ if self.is_structure(leaf) => true,
            _ if self.texts.is_empty() && self.numbers.is_empty() && self.up_to.is_none() => false,
            _ => {
                let text = leaf.text();
                let small = |number: &Decimal| {
                    self.up_to.as_ref().is_some_and(|most| number.is_within(most))
                };
                Decimal::parse(&text)
                    .is_some_and(|number| self.numbers.contains(&number) || small(&number))
                    || self.texts.iter().any(|glob| glob.matches(&memwarden_text::normalise(&text)))
            }
        }
    }
}

impl Policy {
    /// The TOML that it was read from.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// A hash of the policy's text, the same whatever its line endings.
    pub fn hash(&self) -> &str {
        &self.hash
    }

    /// Whether decisions are enforced.
    pub fn mode(&self) -> Mode {
        self.mode
    }

    /// The bounds on input.
    pub fn limits(&self) -> &Limits {
        &self.limits
    }

    /// The tools that the policy describes, in no order.
    pub fn tools(&self) -> impl Iterator<Item = &ToolName> {
        self.tools.keys()
    }

    /// The risk of calling a tool. One that the policy lacks is high risk.
    pub fn risk(&self, tool: &str) -> Risk {
        self.tools.get(tool).map_or(Risk::High, |tool| tool.risk)
    }

    /// Whether a tool has an argument that is a shell command.
    #[doc(hidden)]
    pub fn runs_commands(&self, tool: &str) -> bool {
        let is_shell = |rule| matches!(rule, &Argument::Acts(Input::Shell));
        self.tools.get(tool).is_some_and(|tool| tool.args.values().any(is_shell))
    }

    /// Whether this person is a curator.
    pub fn is_curator(&self, user: &UserId) -> bool {
        self.curators.contains(user)
    }

    #[doc(hidden)]
    pub fn grammar(&self) -> &Grammar {
        &self.grammar
    }

    /// The authority of text observed from `source`. The lowest match wins.
    #[doc(hidden)]
    pub fn authority_of(&self, source: &Source) -> Authority {
        let undeclared =
            if source.as_str() == "system" { Authority::User } else { Authority::External };
        self.declared(source).unwrap_or(undeclared)
    }

    /// What `[sources]` says of a source, if anything.
    #[doc(hidden)]
    pub fn declared(&self, source: &Source) -> Option<Authority> {
        let matching = self.sources.iter().filter(|(glob, _)| glob.matches(source.as_str()));
        matching.map(|(_, authority)| *authority).min()
    }

    /// Whether a person could be offered to trust a source: it is someone who writes to them, and the policy
    /// says nothing of it. A page or a file is where the attacks are.
    #[doc(hidden)]
    pub fn may_be_sender(&self, source: &Source) -> bool {
        let (scheme, _) = source.as_str().split_once(':').unwrap_or_default();
        let mut items = self.tools.values().filter_map(|tool| tool.sources.items.as_ref());
        self.declared(source).is_none()
            && !matches!(scheme, "file" | "web")
            && (scheme == "email" || items.any(|(_, template)| template.scheme() == scheme))
    }

    /// Whether any tool writes to sources that start with this word.
    #[doc(hidden)]
    pub fn is_written(&self, scheme: &str) -> bool {
        self.written.contains(scheme)
    }

    /// Whether a write to this place could change what runs later or is trusted.
    #[doc(hidden)]
    pub fn is_protected(&self, checks: &Checks, place: &str) -> bool {
        Path::new(place).is_protected() || self.lists_as_protected(checks, place)
    }

    /// Whether the policy itself protects or trusts this place.
    #[doc(hidden)]
    pub fn lists_as_protected(&self, checks: &Checks, place: &str) -> bool {
        let path = Path::new(place);
        checks.protected.iter().flatten().any(|pattern| pattern.touches(&path))
            || self.authority_of(&format!("file:{path}").into()) > Authority::External
    }

    /// Whether `[sources]` trusts a file in this folder.
    #[doc(hidden)]
    pub fn holds_trusted_file(&self, folder: &str) -> bool {
        let folder = Path::new(folder);
        self.trusted_files.iter().any(|files| files.touches(&folder))
    }

    /// Every question that was asked before this instant has lapsed by `now`.
    #[doc(hidden)]
    pub fn questions_lapsed_before(&self, now: Timestamp) -> Timestamp {
        Timestamp::default()
            .after(now.since(Timestamp::default()).saturating_sub(self.lifetimes.question))
    }

    /// Whether all that is read from `source` is secret.
    #[doc(hidden)]
    pub fn is_secret(&self, source: &Source) -> bool {
        self.has_secret_place(source, places::Protected::matches)
    }

    /// The same, or it is a folder around such a source.
    #[doc(hidden)]
    pub fn may_hold_secret(&self, source: &Source) -> bool {
        self.has_secret_place(source, places::Protected::touches)
    }

    fn has_secret_place(
        &self,
        source: &Source,
        test: fn(&places::Protected, &Path<'_>) -> bool,
    ) -> bool {
        let path = source.as_str().strip_prefix("file:");
        self.secret_sources.iter().any(|(glob, files)| {
            glob.matches(source.as_str())
                || files
                    .as_ref()
                    .zip(path)
                    .is_some_and(|(files, path)| test(files, &Path::new(path)))
        })
    }

    /// Which entry of `[corroboration]` a source is. It is never more than one.
    #[doc(hidden)]
    pub fn corroborator(&self, source: &Source) -> Option<usize> {
        self.corroborators.iter().position(|glob| glob.matches(source.as_str()))
    }
}
