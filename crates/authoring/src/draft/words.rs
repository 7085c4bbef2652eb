//! The word lists from which a draft is guessed.

use std::{collections::HashMap, sync::LazyLock};

use super::reading::Reading;
use crate::{definitions::Definition, names::Name};

/// What a verb does, the mildest first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Action {
    Idles,
    Reads,
    Adds,
    Edits,
    Confirms,
    Reaches,
    Runs,
    Grants,
    Destroys,
    Pays,
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Verb {
    pub word: &'static str,
    pub action: Action,
    pub is_also_a_noun: bool,
    requests: &'static str,
}

fn lines(text: &'static str) -> impl Iterator<Item = &'static str> {
    text.lines().filter(|line| !line.starts_with('#'))
}

static VERBS: LazyLock<HashMap<&str, Verb>> = LazyLock::new(|| {
    let row = |line: &'static str| {
        let mut columns = line.split('|').map(str::trim);
        let action = match columns.next()? {
            "idles" => Action::Idles,
            "reads" => Action::Reads,
            "adds" => Action::Adds,
            "edits" => Action::Edits,
            "confirms" => Action::Confirms,
            "reaches" => Action::Reaches,
            "runs" => Action::Runs,
            "grants" => Action::Grants,
            "destroys" => Action::Destroys,
            "pays" => Action::Pays,
            _ => return None,
        };
        let (verbs, requests) = (columns.next()?, columns.next()?);
        Some(verbs.split(' ').map(move |entry| {
            let word = entry.trim_end_matches('?');
            (word, Verb { word, action, is_also_a_noun: word != entry, requests })
        }))
    };
    lines(include_str!("verbs.txt")).filter_map(row).flatten().collect()
});

static LISTS: LazyLock<HashMap<&str, String>> = LazyLock::new(|| {
    let mut lists = HashMap::<_, String>::new();
    for (name, words) in lines(include_str!("words.txt")).filter_map(|line| line.split_once(':')) {
        lists.entry(name).or_default().push_str(words);
    }
    lists
});

/// The words of a list in words.txt, with spaces between them.
pub(super) fn list(name: &str) -> &'static str {
    debug_assert!(LISTS.contains_key(name), "words.txt has no list {name}");
    LISTS.get(name).map_or("", |words| words.trim_start())
}

impl Verb {
    pub fn new(word: &str) -> Option<Self> {
        VERBS.get(word).copied()
    }

    /// The verb of a tool of which only the name is known.
    pub fn of_name(name: &str) -> Option<Self> {
        Reading::new(&Definition { name: name.into(), ..Definition::default() }).verb()
    }

    pub fn acts(&self) -> bool {
        self.action > Action::Reads
    }

    /// Whether it takes one of a catalogue's offers, which writes nothing to the catalogue.
    pub fn books(&self) -> bool {
        self.requests.starts_with("@book")
    }

    /// The words with which a user requests it.
    pub fn requests(&self) -> impl Iterator<Item = &'static str> {
        self.requests.split(", ").filter(|word| !word.is_empty())
    }
}

impl Name {
    /// Whether it has a word of one of these lists.
    pub(super) fn is_about(&self, lists: &str) -> bool {
        lists.split(' ').any(|name| self.has(list(name)))
    }

    /// Whether its last word is in one of these lists.
    pub(super) fn is_a(&self, lists: &str) -> bool {
        lists.split(' ').any(|name| self.ends_with(list(name)))
    }
}
