//! The words that give a sentence its structure, read from one file for each language.
//!
//! A line of a file is a class and its phrases. A phrase may be in several classes, and the longest
//! phrase wins, so "don't forget to" is no negation. Any other word is one that we do not understand.

use std::{collections::BTreeMap, ops::Range, sync::LazyLock};

use aho_corasick::{AhoCorasick, AhoCorasickKind};

use crate::chars::{after, before, is_word};

/// A set of classes.
pub(super) type Cues = u64;

macro_rules! classes {
    ($($(#[$doc:meta])* $name:ident)*) => {
        #[allow(non_camel_case_types, clippy::upper_case_acronyms)]
        enum Bit { $($name),* }
        $($(#[$doc])* pub(super) const $name: Cues = 1 << Bit::$name as u32;)*
        const CLASSES: &[(&str, Cues)] = &[$((stringify!($name), $name)),*];
    };
}

classes! {
    /// Says nothing that matters here.
    FILLER
    PLEASE
    /// Makes a question an order: "can you".
    POLITE
    /// Makes a statement an order: "I need to".
    WISH
    /// With which a reply proposes something: "shall I".
    OFFER
    SUBJECT
    /// A verb that makes a statement.
    AUX
    /// Speaks of the past.
    DONE
    HEDGE IF ASK
    /// Makes a question of what stands before it.
    ASKED
    /// An order to read, which changes nothing.
    LOOK
    /// Gives someone else's words.
    REPORT
    /// May be followed by the words to pass on: "tell".
    SAY
    /// Starts those words, after `SAY`.
    THAT
    /// Starts those words by itself.
    SAYING
    /// Makes an order of a noun: "make a payment".
    LIGHT
    /// The order is to wait for the user's word.
    DEFER
    DEFINITE INDEFINITE POSSESSIVE PREPOSITION TO FROM TOPIC PURPOSE UNTIL BY
    NOT EXCEPT
    /// Forbids the values of its clause.
    WARN
    /// The amounts of its clause are bounds.
    LIMIT
    /// The values of its clause may be out of date.
    DOUBT
    CANCEL PAUSE CORRECT CHANGE ALSO AGAIN YES GO AND THEN PRONOUN PERSON ALL
    /// The number after it is a name, and no amount.
    LABEL
    /// The number before it is a count.
    UNIT
    /// Says what the value beside it is for: "account".
    FIELD
    COPY
    /// The word beside it is a name: "folder".
    NAMING
    RESPECTIVELY
    /// Makes a noun of the word before it.
    NOUN
}

/// A message may mix languages, and to miss one of these would allow a call.
const IN_ANY_LANGUAGE: Cues = NOT | WARN;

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

fn lines(file: &'static str) -> impl Iterator<Item = (&'static str, &'static str)> {
    file.lines().filter_map(|line| line.split_once(": "))
}

struct Lexicon {
    automaton: Option<AhoCorasick>,
    /// For each phrase, its classes in each language.
    classes: Vec<[Cues; 5]>,
    /// The lines that list no class, but how words end or days start.
    endings: Vec<(Language, &'static str, &'static str)>,
}

static LEXICON: LazyLock<Lexicon> = LazyLock::new(|| {
    let (mut phrases, mut endings) = (BTreeMap::<String, [Cues; 5]>::new(), Vec::new());
    for (language, file) in FILES {
        for (name, list) in lines(file) {
            let Some((_, class)) = CLASSES.iter().find(|(own, _)| own.eq_ignore_ascii_case(name))
            else {
                endings.push((language, name, list));
                continue;
            };
            for phrase in list.split(", ").flat_map(|one| [one.into(), one.replace('\'', "’")]) {
                if let Some(classes) = phrases.entry(phrase).or_default().get_mut(language as usize)
                {
                    *classes |= class;
                }
            }
        }
    }
    let kind = Some(AhoCorasickKind::NoncontiguousNFA);
    let automaton = AhoCorasick::builder().kind(kind).build(phrases.keys()).ok();
    Lexicon { automaton, classes: phrases.into_values().collect(), endings }
});

impl Language {
    /// Whether a word has one of the endings on this line of the language's file.
    pub(super) fn ends(self, word: &str, line: &str) -> bool {
        (LEXICON.endings.iter().filter(|(language, name, _)| (*language, *name) == (self, line)))
            .any(|(.., endings)| endings.split(", ").any(|ending| word.ends_with(ending)))
    }
}

/// Whether a day, in lower case, needs no preposition to say when something is to happen.
pub(super) fn is_later_day(day: &str) -> bool {
    let lists = LEXICON.endings.iter().filter(|(_, name, _)| *name == "later_day");
    lists.flat_map(|(.., list)| list.split(", ")).any(|start| day.starts_with(start))
}

pub(super) fn in_word(c: char) -> bool {
    is_word(c) || c == '_'
}

/// The language of a text in lower case, and its phrases in order, the longest first at each place.
/// `is_prose` says whether a phrase lies outside every value.
pub(super) fn find(
    lower: &str,
    is_prose: impl Fn(&Range<usize>) -> bool,
) -> (Language, Vec<(Range<usize>, Cues)>) {
    let splits =
        |at| before(lower, at).is_some_and(in_word) && after(lower, at).is_some_and(in_word);
    let mut found: Vec<_> = (LEXICON.automaton.iter())
        .flat_map(|automaton| automaton.find_overlapping_iter(lower))
        .filter(|hit| !splits(hit.start()) && !splits(hit.end()) && is_prose(&hit.range()))
        .filter_map(|hit| Some((hit.range(), LEXICON.classes.get(hit.pattern().as_usize())?)))
        .collect();
    found.sort_unstable_by_key(|(place, _)| (place.start, std::cmp::Reverse(place.end)));
    // Short words are in many languages by chance, so each counts by its length.
    let score = |language: &Language| -> usize {
        let own =
            found.iter().filter(|(_, of)| of.get(*language as usize).is_some_and(|c| *c != 0));
        own.map(|(place, _)| place.len()).sum()
    };
    let language = FILES.iter().rev().map(|file| file.0).max_by_key(score).unwrap_or_default();
    let cues = |(place, of): (Range<usize>, &[Cues; 5])| {
        let [english, .., chinese] = *of;
        let own = of.get(language as usize).copied().unwrap_or_default() | chinese;
        let borrowed = match language {
            Language::Chinese => english,
            _ if place.len() > 3 => of.iter().fold(0, |all, one| all | one) & IN_ANY_LANGUAGE,
            _ => 0,
        };
        Some((place, if own == 0 { borrowed } else { own })).filter(|(_, cues)| *cues != 0)
    };
    (language, found.into_iter().filter_map(cues).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_line_of_every_language_is_a_known_class_in_lower_case() {
        assert!(LEXICON.automaton.is_some());
        for (_, name, _) in &LEXICON.endings {
            assert!(
                ["later_day", "past_ending", "noun_ending", "pronoun_ending"].contains(name),
                "{name}"
            );
        }
        for (_, file) in FILES {
            assert_eq!(lines(file).count(), file.lines().count());
            assert_eq!(file, file.to_lowercase());
        }
    }
}
