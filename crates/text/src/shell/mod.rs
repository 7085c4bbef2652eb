//! What a shell command or a file tool does, as far as its text shows.
//!
//! [`parse`], [`words`] and [`variables`] read the syntax, [`walk`] follows it through pipes and substitutions, and
//! [`programs`] looks each program up in `programs.txt`. [`places`] and [`addresses`] say what a path or
//! an address is to the project. Nothing is run or looked up, and what a program does inside is not followed.

mod addresses;
mod asked;
mod bans;
mod code;
mod contents;
mod editors;
mod find;
mod lists;
mod options;
mod output;
mod packages;
mod parse;
mod places;
mod programs;
mod project;
mod tools;
mod variables;
mod walk;
mod wishes;
mod words;

use std::{
    collections::{HashMap, HashSet},
    rc::Rc,
};

use brush_parser::ast::FunctionBody;
use serde_json::Value as Json;

pub use bans::bans;
pub(crate) use lists::is_shared_host;
pub use project::Project;
pub use tools::{by_name, firewall_in};
pub use wishes::Wish;
use words::{UNKNOWN, Value};

/// How many commands, words and bytes (in hundreds) one call may take to follow.
const STEPS: usize = 50_000;
/// How deep substitutions, wrappers and scripts may nest.
const DEPTH: usize = 16;

/// What an argument of a tool is.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Input {
    /// The folder in which the call runs.
    Folder,
    /// The texts of scripts that it may run, by their paths, as the host has read them.
    Scripts,
    /// What is put in the file that it writes.
    Content,
    /// A command line, or a list of a program and its arguments.
    Shell,
    /// A patch in the format of Codex's `apply_patch`.
    Patch,
    Read,
    Write,
    /// An address, or a text with addresses.
    Fetch,
}

/// A call's arguments that have an effect, each with its name.
pub type Inputs<'a> = Vec<(&'a str, Input, &'a Json)>;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    /// It requests something of a host, and sends no body.
    Fetches,
    /// It sends data to a host, or works there.
    Sends,
    Publishes,
    ReadsSecret,
    WritesOutside,
    ChangesLaterRuns,
    RunsDownload,
    Unclear,
    TouchesFirewall,
}

/// Something that a call does beyond work in the project.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Effect {
    pub kind: Kind,
    /// The address, path or name that it acts on. It is empty for the project's own remote.
    pub target: String,
    /// The ways in which a user may name the target, in lower case.
    names: Vec<String>,
    /// The words with which a user requests it.
    verbs: Vec<String>,
}

/// What a call does.
#[derive(Debug, Default)]
pub struct Analysis<'a> {
    /// Each with the argument that has it.
    pub effects: Vec<(&'a str, Effect)>,
    /// Whether anything leaves the machine, if only for the project's own remotes and registries.
    pub is_outward: bool,
}

/// The session's earlier calls, or `None` if one has been erased.
pub type Earlier<'a> = &'a dyn Fn() -> Option<Vec<Inputs<'a>>>;

/// The effects of a call's arguments.
pub fn analyse<'a, 's>(
    project: &'s Project,
    inputs: Inputs<'a>,
    earlier: Earlier<'s>,
) -> Analysis<'a> {
    let mut shell = Shell::new(project, Some(earlier));
    let effects = shell.call(inputs);
    Analysis { effects, is_outward: shell.is_outward }
}

/// What a subshell takes a copy of.
#[derive(Clone, Default)]
struct Scope {
    /// The folders that it may be in, since a `cd` can fail. The last is the likeliest.
    folders: Vec<String>,
    variables: variables::Variables,
    /// Those that a new shell has too.
    exported: HashSet<String>,
    functions: HashMap<String, Rc<FunctionBody>>,
}

/// One call, being followed.
struct Shell<'s> {
    project: &'s Project,
    root: String,
    home: String,
    earlier: Option<Earlier<'s>>,
    scope: Scope,
    effects: Vec<Effect>,
    is_outward: bool,
    /// What it has put in files.
    files: Vec<(String, contents::Content)>,
    steps: usize,
    depth: usize,
    /// It is in a branch that may not be taken.
    is_branch: bool,
    /// It is in a script or a string that is only searched, so what is unclear there does not count.
    is_searching: bool,
}

impl<'s> Shell<'s> {
    fn new(project: &'s Project, earlier: Option<Earlier<'s>>) -> Self {
        let folder = |given: &str, or: &str| match given {
            "" => or.into(),
            given => places::join("/", given),
        };
        let (root, home) = (folder(&project.root, "/(project)"), folder(&project.home, "/(home)"));
        Self {
            project,
            scope: Scope { folders: vec![root.clone()], ..Scope::default() },
            root,
            home,
            earlier,
            effects: Vec::new(),
            is_outward: false,
            files: Vec::new(),
            steps: 0,
            depth: 0,
            is_branch: false,
            is_searching: false,
        }
    }

    fn note(&mut self, kind: Kind, target: &str, names: Vec<String>, verbs: &str) {
        let verbs = lists::list(&format!("to {verbs}")).map(Into::into).collect();
        self.effects.push(Effect { kind, target: target.replace(UNKNOWN, "…"), names, verbs });
    }

    fn unclear(&mut self, what: &str) {
        if !self.is_searching {
            self.note(Kind::Unclear, what, Vec::new(), "");
        }
    }

    /// Takes steps, and says whether there were that many left.
    fn spend(&mut self, steps: usize) -> bool {
        self.steps = self.steps.saturating_add(steps);
        self.steps <= STEPS
    }

    /// Follows something one level down.
    fn nested(&mut self, follow: impl FnOnce(&mut Self) -> Value) -> Value {
        if self.depth == DEPTH {
            self.steps = usize::MAX;
        }
        if !self.spend(1) {
            return Value::unknown();
        }
        self.depth += 1;
        let output = stacker::maybe_grow(256 << 10, 2 << 20, || follow(self));
        self.depth -= 1;
        output
    }

    /// The same, in a process of its own.
    fn subshell(&mut self, follow: impl FnOnce(&mut Self) -> Value) -> Value {
        let scope = self.saved();
        let output = self.nested(follow);
        self.scope = scope;
        output
    }

    fn saved(&mut self) -> Scope {
        self.spend(
            (self.scope.variables.len() + self.scope.exported.len() + self.scope.functions.len())
                / 8,
        );
        self.scope.clone()
    }

    fn searching(&mut self, follow: impl FnOnce(&mut Self) -> Value) {
        let was = std::mem::replace(&mut self.is_searching, true);
        self.subshell(follow);
        self.is_searching = was;
    }
}
