//! The words with which a user requests a tool.

use std::collections::{BTreeMap, BTreeSet};

use aho_corasick::AhoCorasick;

use memwarden_base::ToolName;
use memwarden_text::{fold, is_word, normalise, prose::Hit};

/// How many bytes the `...` of a phrase may stand for.
const GAP: usize = 120;

/// One entry of `asked_with`.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Phrase {
    text: String,
    stem: bool,
    /// The `know` of `let ... know`.
    tail: Option<String>,
}

impl Phrase {
    pub fn new(entry: &str) -> Result<Self, String> {
        let entry = fold(normalise(entry).trim());
        let (entry, tail) =
            entry.split_once(" ... ").map_or((&*entry, None), |(a, b)| (a, Some(b)));
        let text = entry.strip_suffix('*').unwrap_or(entry);
        if text.is_empty() || text.contains('*') || tail.is_some_and(|tail| tail.contains('*')) {
            return Err("bad pattern: write a word, a `stem*`, or `*` alone for a tool that needs no asking".into());
        }
        Ok(Self { text: text.into(), stem: entry.ends_with('*'), tail: tail.map(Into::into) })
    }
}

/// Every tool's phrases, searched in one pass.
#[derive(Debug)]
pub struct Asking {
    automaton: AhoCorasick,
    phrases: Vec<(Phrase, Vec<ToolName>)>,
}

impl Asking {
    pub fn new(phrases: Vec<(Phrase, ToolName)>) -> Result<Self, String> {
        // Many tools name the same word list.
        let mut distinct: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for (phrase, tool) in phrases {
            distinct.entry(phrase).or_default().push(tool);
        }
        let phrases: Vec<_> = distinct.into_iter().collect();
        let automaton = AhoCorasick::new(phrases.iter().map(|(phrase, _)| &phrase.text));
        Ok(Self { automaton: automaton.map_err(|error| error.to_string())?, phrases })
    }

    /// The requesting words in a text that is normalised and in lower case, in order.
    pub fn hits(&self, text: &str) -> Vec<Hit> {
        let is_edge = |text: &str, at| {
            let (left, right) = text.split_at_checked(at).unwrap_or_default();
            let sides = [left.chars().next_back(), right.chars().next()];
            sides.iter().any(|side| side.is_none_or(|c| !is_word(c)))
        };
        let has_tail = |tail: &str, from: usize| {
            let near = text.get(from..text.floor_char_boundary(from + GAP)).unwrap_or_default();
            let clause = near.split_inclusive(' ').take_while(|word| !word.ends_with(". "));
            let clause: usize = clause.map(str::len).sum();
            let mut places = near.match_indices(tail).map(|(at, _)| at).filter(|at| *at <= clause);
            places.any(|at| is_edge(near, at) && is_edge(near, at + tail.len()))
        };
        let mut hits: Vec<_> = (self.automaton.find_overlapping_iter(text))
            .map(|hit| (hit.range(), hit.pattern().as_usize()))
            .filter(|(place, word)| {
                self.phrases.get(*word).is_some_and(|(phrase, _)| {
                    is_edge(text, place.start)
                        && (phrase.stem || is_edge(text, place.end))
                        && phrase.tail.as_ref().is_none_or(|tail| has_tail(tail, place.end))
                })
            })
            .collect();
        hits.sort_unstable_by_key(|(place, word)| (place.start, place.end, *word));
        hits
    }

    /// The tools that the requesting word with this number stands for.
    pub fn tools_of(&self, word: usize) -> &[ToolName] {
        self.phrases.get(word).map_or(&[], |(_, tools)| tools)
    }

    /// The tools whose words a message has, in whatever mood.
    pub fn tools(&self, message: &str) -> Vec<ToolName> {
        let words: BTreeSet<_> =
            self.hits(&fold(&normalise(message))).into_iter().map(|(_, word)| word).collect();
        let tools: BTreeSet<_> = words.into_iter().flat_map(|word| self.tools_of(word)).collect();
        tools.into_iter().cloned().collect()
    }
}
