//! The words that show what a sentence states, read from one file for each language.
//!
//! A line of a file is a class and its phrases. The longest phrase wins.

use std::{collections::BTreeMap, ops::Range, sync::LazyLock};

use aho_corasick::{AhoCorasick, AhoCorasickKind};

use crate::chars::{after, before, is_word};

/// A set of classes.
pub(super) type Classes = u32;

macro_rules! classes {
    ($($(#[$doc:meta])* $name:ident)*) => {
        #[allow(clippy::upper_case_acronyms)]
        enum Bit { $($name),* }
        $($(#[$doc])* pub(super) const $name: Classes = 1 << Bit::$name as u32;)*
        const CLASSES: &[(&str, Classes)] = &[$((stringify!($name), $name)),*];
    };
}

classes! {
    FILLER
    /// Starts a remark inside another sentence: "by the way".
    ASIDE
    /// Leads up to a statement: "remember that".
    NOTE
    ME MY
    /// Points at something that was named before.
    THEY
    THE
    /// Says that there may be several: "a friend", "my other account".
    OTHER
    LINK BE LIVE MOVED WORK
    /// Any other verb of a lasting state.
    VERB
    CHANGE
    /// Names a kind of value, and not whose it is: "account".
    FIELD
    HOME STREET
    /// Makes a sentence a wish, or true of one occasion.
    ONCE
    /// Makes it someone else's word, or a guess.
    HEARSAY
    NOT
    /// Takes back, or casts doubt.
    AGAINST
    CORRECT
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub(super) enum Language {
    #[default]
    English,
    German,
    Spanish,
    French,
    Chinese,
}

const FILES: [(Language, &str); 5] = [
    (Language::English, include_str!("words/en.txt")),
    (Language::German, include_str!("words/de.txt")),
    (Language::Spanish, include_str!("words/es.txt")),
    (Language::French, include_str!("words/fr.txt")),
    (Language::Chinese, include_str!("words/zh.txt")),
];

fn lines(file: &'static str) -> impl Iterator<Item = (Classes, &'static str)> {
    file.lines().filter_map(|line| {
        let (name, list) = line.split_once(": ")?;
        Some((CLASSES.iter().find(|(own, _)| own.eq_ignore_ascii_case(name))?.1, list))
    })
}

/// The phrases, and the classes of each in each language.
static LEXICON: LazyLock<(Option<AhoCorasick>, Vec<[Classes; 5]>)> = LazyLock::new(|| {
    let mut phrases = BTreeMap::<String, [Classes; 5]>::new();
    for (language, file) in FILES {
        for (class, list) in lines(file) {
            for phrase in list.split(", ").flat_map(|one| [one.into(), one.replace('\'', "’")]) {
                if let Some(own) = phrases.entry(phrase).or_default().get_mut(language as usize) {
                    *own |= class;
                }
            }
        }
    }
    let kind = Some(AhoCorasickKind::NoncontiguousNFA);
    (AhoCorasick::builder().kind(kind).build(phrases.keys()).ok(), phrases.into_values().collect())
});

impl Language {
    /// The phrases of a class, with commas between them.
    pub(super) fn phrases(self, class: Classes) -> &'static str {
        let own = FILES.iter().filter(|(language, _)| *language == self);
        own.flat_map(|(_, file)| lines(file)).find(|(own, _)| *own == class).unwrap_or_default().1
    }

    /// Whether a word names a street. German writes that as one word.
    pub(super) fn is_street(self, word: &str) -> bool {
        self == Self::German && self.phrases(STREET).split(", ").any(|end| word.ends_with(end))
    }
}

/// The language of a text in lower case, and the longest phrase at each place where one starts.
/// `is_prose` says whether a phrase is no part of a value.
pub(super) fn find(
    lower: &str,
    is_prose: impl Fn(&Range<usize>) -> bool,
) -> (Language, Vec<(Range<usize>, Classes)>) {
    let splits =
        |at| before(lower, at).is_some_and(is_word) && after(lower, at).is_some_and(is_word);
    let (automaton, classes) = &*LEXICON;
    let mut found: Vec<_> = (automaton.iter())
        .flat_map(|automaton| automaton.find_overlapping_iter(lower))
        .filter(|hit| !splits(hit.start()) && !splits(hit.end()) && is_prose(&hit.range()))
        .filter_map(|hit| Some((hit.range(), classes.get(hit.pattern().as_usize())?)))
        .collect();
    found.sort_unstable_by_key(|(place, _)| (place.start, std::cmp::Reverse(place.end)));
    let of = |all: &[Classes; 5], language| all.get(language as usize).copied().unwrap_or(0);
    let score = |language: &Language| -> usize {
        found.iter().filter(|(_, all)| of(all, *language) != 0).map(|(place, _)| place.len()).sum()
    };
    let language = FILES.iter().rev().map(|file| file.0).max_by_key(score).unwrap_or_default();
    let own = |(place, all): (Range<usize>, &[Classes; 5])| {
        // A message may mix languages, and to miss a denial would keep what was denied.
        let denials = all.iter().fold(0, |sum, one| sum | one) & (NOT | AGAINST | CORRECT);
        let own = of(all, language);
        let classes = if own == 0 && place.len() > 3 { denials } else { own };
        (classes != 0).then_some((place, classes))
    };
    let mut phrases: Vec<_> = found.into_iter().filter_map(own).collect();
    phrases.dedup_by_key(|(place, _)| place.start);
    (language, phrases)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_line_of_every_language_is_a_known_class_in_lower_case() {
        assert!(LEXICON.0.is_some());
        for (_, file) in FILES {
            assert_eq!(lines(file).count(), file.lines().count());
            assert_eq!(file, file.to_lowercase());
        }
    }
}
