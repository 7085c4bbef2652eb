//! The words with which a user asks for a tool.

use std::collections::BTreeMap;

use aho_corasick::AhoCorasick;

use memwarden_base::ToolName;
use memwarden_text::{fold, is_word, normalise};

/// One entry of `asked_with`.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Phrase {
    text: String,
    stem: bool,
}

impl Phrase {
    pub fn new(entry: &str) -> Result<Self, String> {
        let entry = fold(normalise(entry).trim());
        let text = entry.strip_suffix('*').unwrap_or(&entry);
        if text.is_empty() || text.contains('*') {
            return Err("bad pattern: write a word, a `stem*`, or `*` alone for a tool that needs no asking".into());
        }
        Ok(Self { text: text.into(), stem: entry.ends_with('*') })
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

    /// The tools that a message asks for.
    pub fn tools(&self, message: &str) -> Vec<ToolName> {
        let message = fold(&normalise(message));
        let is_edge = |at| {
            let (left, right) = message.split_at_checked(at).unwrap_or_default();
            let sides = [left.chars().next_back(), right.chars().next()];
            sides.iter().any(|side| side.is_none_or(|c| !is_word(c)))
        };
        let mut heard = BTreeMap::new();
        for hit in self.automaton.find_overlapping_iter(&message) {
            if let Some((phrase, tools)) = self.phrases.get(hit.pattern().as_usize())
                && is_edge(hit.start())
                && (phrase.stem || is_edge(hit.end()))
            {
                heard.insert(hit.pattern(), tools);
            }
        }
        let mut tools: Vec<_> = heard.into_values().flatten().cloned().collect();
        tools.sort_unstable();
        tools.dedup();
        tools
    }
}
