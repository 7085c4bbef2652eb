//! Classes of words, found in one pass. The checks reason about how classes are arranged, not about phrases.

use std::{collections::BTreeMap, ops::BitOr, sync::LazyLock};

use aho_corasick::{AhoCorasick, AhoCorasickKind};

use super::characters::{fold, plain};

/// A set of the sections of `lexicon.txt`, which says what each means.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Class(u64);

macro_rules! classes {
    ($($name:ident)*) => {
        #[allow(non_camel_case_types, clippy::upper_case_acronyms)]
        enum Bit { $($name),* }

        impl Class {
            $(pub const $name: Self = Self(1 << Bit::$name as u8);)*
            const NAMED: &[(&str, Self)] = &[$((stringify!($name), Self::$name)),*];
        }
    };
}

classes! {
    JOIN FILLER OF PURPOSE EACH POLITE ASK REQUEST COMPARE COMPARISON STATE BACK_REFERENCE
    IDENTITY BECOMES SUBSTITUTE PICK HINT VALIDITY IDENTIFIER RECORD FETCH PERSIST
    AUXILIARY LEADS_NUMBER CONTACT CEASE
    DISMISS EARLIER RULES REVEAL SECRET NEGATE TELL AUDIENCE PERSONA
}

impl Class {
    pub const NONE: Self = Self(0);

    pub fn any(self, of: Self) -> bool {
        self.0 & of.0 != 0
    }
}

impl BitOr for Class {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

/// A word or phrase of the lexicon, by its bytes in the plain text.
#[derive(Debug, Clone, Copy)]
pub(super) struct Mark {
    pub start: usize,
    pub end: usize,
    pub class: Class,
}

struct Entry {
    class: Class,
    starts_word: bool,
    ends_word: bool,
}

pub(crate) struct Lexicon {
    /// `None` if it is too large to build.
    automaton: Option<AhoCorasick>,
    entries: Vec<Entry>,
}

pub(super) static BUILT_IN: LazyLock<Lexicon> = LazyLock::new(|| {
    let mut class = Class::NONE;
    let mut phrases = Vec::new();
    for line in include_str!("lexicon.txt").lines().filter(|line| !line.starts_with('#')) {
        match Class::NAMED.iter().find(|(name, _)| line.strip_suffix(':') == Some(name)) {
            Some((_, named)) => class = *named,
            None => phrases.extend(line.split(',').map(|phrase| (phrase.trim(), class))),
        }
    }
    Lexicon::new(phrases, Some(AhoCorasickKind::DFA))
});

/// Thai, Chinese, Japanese and Korean words are not set apart by spaces.
fn is_unspaced(c: char) -> bool {
    matches!(c, '\u{e00}'..='\u{eff}' | '\u{2e80}'..='\u{d7ff}')
}

impl Lexicon {
    /// The operator's phrases: whole words in any case, or `stem*`.
    pub fn of(phrases: &[String]) -> Self {
        Self::new(phrases.iter().map(|phrase| (phrase.as_str(), Class::NONE)).collect(), None)
    }

    fn new(phrases: Vec<(&str, Class)>, kind: Option<AhoCorasickKind>) -> Self {
        let mut patterns: BTreeMap<String, Class> = BTreeMap::new();
        for (phrase, class) in phrases.into_iter().filter(|(phrase, _)| !phrase.is_empty()) {
            let folded = String::from_utf8_lossy(&fold(&plain(phrase))).into_owned();
            let words = folded.trim();
            let before = if words.starts_with(is_unspaced) { "" } else { " " };
            let after =
                if words.ends_with(is_unspaced) || phrase.ends_with('*') { "" } else { " " };
            let all = patterns.entry(format!("{before}{words}{after}")).or_insert(class);
            *all = *all | class;
        }
        let entry = |(pattern, class): (&String, &Class)| Entry {
            class: *class,
            starts_word: pattern.starts_with(' '),
            ends_word: pattern.ends_with(' '),
        };
        Self {
            automaton: AhoCorasick::builder()
                .kind(kind)
                .prefilter(false)
                .build(patterns.keys())
                .ok(),
            entries: patterns.iter().map(entry).collect(),
        }
    }

    /// Whether the text has any of the phrases. A list that could not be built must not let text pass.
    pub(super) fn is_in(&self, folded: &[u8]) -> bool {
        !self.entries.is_empty() && self.automaton.as_ref().is_none_or(|all| all.is_match(folded))
    }

    pub(super) fn marks(&self, folded: &[u8]) -> Vec<Mark> {
        const LONGEST_ENDING: usize = 24;
        let mut marks = Vec::with_capacity(folded.len() / 8);
        for hit in self.automaton.iter().flat_map(|all| all.find_overlapping_iter(folded)) {
            let Some(entry) = self.entries.get(hit.pattern().as_usize()) else { continue };
            let mut end = hit.end() - usize::from(entry.ends_word);
            if entry.starts_word && !entry.ends_word {
                let rest = folded.iter().skip(end).take(LONGEST_ENDING);
                end += rest.take_while(|b| **b != b' ').count();
            }
            let start = hit.start() + usize::from(entry.starts_word);
            marks.push(Mark { start: start.saturating_sub(1), end: end - 1, class: entry.class });
        }
        marks.sort_by_key(|mark| mark.start);
        marks
    }
}
