//! The words that we know, read from one file for each language.
//!
//! A line is one or more classes, and their phrases. `(a|b) c` stands for `a c` and `b c`. Each reader has a
//! `[section]`, and the lines before the first serve every reader that has their class. The longest phrase
//! wins, so "don't forget to" is no negation. Any other word is one that we do not understand.

use std::ops::Range;

use foldhash::HashMap;

use crate::chars::{after, is_word, run_end, slice};

/// A set of one reader's classes.
pub(crate) type Classes = u64;

/// Declares a reader's classes, and its `LEXICON`. `key` gives the form in which it looks a phrase up.
macro_rules! classes {
    ($section:literal, $key:expr; $($(#[$doc:meta])* $name:ident)*) => {
        #[allow(non_camel_case_types, clippy::upper_case_acronyms)]
        enum Bit { $($name),* }
        $($(#[$doc])* pub(crate) const $name: $crate::lexicon::Classes = 1 << Bit::$name as u32;)*
        pub(crate) static LEXICON: std::sync::LazyLock<$crate::lexicon::Lexicon> = std::sync::LazyLock::new(|| {
            $crate::lexicon::Lexicon::load($section, &[$(stringify!($name)),*], $key)
        });

        #[test]
        fn every_line_of_the_section_has_known_classes() {
            assert_eq!(LEXICON.unknown, [""; 0]);
        }
    };
}
pub(crate) use classes;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub(crate) enum Language {
    #[default]
    English,
    German,
    Spanish,
    French,
    Chinese,
}

const FILES: [(Language, &str); 5] = [
    (Language::English, include_str!("en.txt")),
    (Language::German, include_str!("de.txt")),
    (Language::Spanish, include_str!("es.txt")),
    (Language::French, include_str!("fr.txt")),
    (Language::Chinese, include_str!("zh.txt")),
];

/// The lines that list no class, but how words start or end.
const AFFIXES: [&str; 4] = ["later_day", "past_ending", "noun_ending", "pronoun_ending"];

/// What the files say of one word or phrase.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Sense {
    /// Its classes in any language.
    pub any: Classes,
    /// The word or digit that stands for it, from a `same` line: `inbox=mailbox`.
    pub same: Option<&'static str>,
    /// A longer phrase starts with it.
    pub goes_on: bool,
}

impl Sense {
    pub fn is_listed(self) -> bool {
        self.any != 0 || self.same.is_some()
    }
}

#[derive(Default)]
pub(crate) struct Lexicon {
    /// Each phrase and each start of one, with its classes in each language.
    phrases: HashMap<String, (Sense, [Classes; 5])>,
    lines: Vec<(Language, &'static str, Classes, &'static str)>,
    /// The names in its section that mean nothing.
    pub unknown: Vec<&'static str>,
}

pub(crate) fn in_word(c: char) -> bool {
    is_word(c) || c == '_'
}

/// Where the word, or else the one character, that starts here ends.
fn piece_end(text: &str, at: usize) -> Option<usize> {
    after(text, at).map(|c| run_end(text, at, in_word).max(at + c.len_utf8()))
}

/// The phrases that one entry of a line stands for.
fn expand(entry: &str) -> Vec<String> {
    let choice = entry.split_once('(').and_then(|(head, rest)| Some((head, rest.split_once(')')?)));
    match choice {
        Some((head, (own, tail))) => {
            own.split('|').flat_map(|one| expand(&[head, one, tail].concat())).collect()
        }
        None if entry.contains('\'') => vec![entry.into(), entry.replace('\'', "’")],
        None => vec![entry.into()],
    }
}

impl Lexicon {
    pub fn load(section: &str, classes: &[&str], key: fn(&str) -> String) -> Self {
        let mut lexicon = Self::default();
        for (language, file) in FILES {
            let mut current = None;
            for line in file.lines().filter(|line| !line.is_empty()) {
                if let Some(heading) = line.strip_prefix('[') {
                    current = Some(heading.trim_end_matches(']'));
                } else if current.is_none_or(|own| own == section) {
                    let (names, list) = line.split_once(": ").unwrap_or((line, ""));
                    let mut own = 0;
                    for name in names.split(' ') {
                        match classes.iter().position(|class| class.eq_ignore_ascii_case(name)) {
                            Some(bit) => own |= 1 << bit,
                            None if current.is_none()
                                || name == "same"
                                || AFFIXES.contains(&name) => {}
                            None => lexicon.unknown.push(name),
                        }
                    }
                    lexicon.lines.push((language, names, own, list));
                    for entry in list.split(", ").filter(|_| own != 0 || names == "same") {
                        let pair = entry.split_once('=');
                        for phrase in expand(pair.map_or(entry, |(_, phrases)| phrases)) {
                            lexicon.enter(key(&phrase), language, own, pair.map(|(same, _)| same));
                        }
                    }
                }
            }
        }
        lexicon
    }

    fn enter(
        &mut self,
        phrase: String,
        language: Language,
        own: Classes,
        same: Option<&'static str>,
    ) {
        let mut at = 0;
        while let Some(end) = piece_end(&phrase, at).filter(|end| *end < phrase.len()) {
            self.phrases.entry(slice(&phrase, 0..end).into()).or_default().0.goes_on = true;
            at = end;
        }
        let (sense, classes) = self.phrases.entry(phrase).or_default();
        (sense.any, sense.same) = (sense.any | own, same.or(sense.same));
        classes.get_mut(language as usize).into_iter().for_each(|classes| *classes |= own);
    }

    pub fn sense(&self, phrase: &str) -> Sense {
        self.phrases.get(phrase).map_or_else(Sense::default, |(sense, _)| *sense)
    }

    /// The entries, as written, of the lines that have any of these classes, in one language or in all.
    pub fn listed(
        &self,
        language: Option<Language>,
        classes: Classes,
    ) -> impl Iterator<Item = &'static str> {
        let lines = self.lines.iter().filter(move |line| line.2 & classes != 0);
        lines
            .filter(move |line| language.is_none_or(|own| own == line.0))
            .flat_map(|line| line.3.split(", "))
    }

    /// The same for one of the [`AFFIXES`].
    pub fn affixes(
        &self,
        language: Option<Language>,
        name: &str,
    ) -> impl Iterator<Item = &'static str> {
        let lines = self.lines.iter().filter(move |line| line.1 == name);
        lines
            .filter(move |line| language.is_none_or(|own| own == line.0))
            .flat_map(|line| line.3.split(", "))
    }

    /// The language of a text in lower case, and its phrases in order, the longest first at each place.
    /// `is_prose` says whether a phrase lies outside every value. A message may mix languages, so the
    /// classes that it is unsafe to miss count `in_any_language`.
    pub fn find(
        &self,
        lower: &str,
        in_any_language: Classes,
        is_prose: impl Fn(&Range<usize>) -> bool,
    ) -> (Language, Vec<(Range<usize>, Classes)>) {
        let (mut found, mut scores, mut at) = (Vec::new(), [0; 5], 0);
        while let Some(next) = piece_end(lower, at) {
            let (first, mut reach) = (found.len(), Some(next));
            while let Some(end) = reach
                && let Some((sense, of)) = self.phrases.get(slice(lower, at..end))
            {
                if sense.any != 0 && is_prose(&(at..end)) {
                    found.push((at..end, sense.any, of));
                    // Short words are in many languages by chance, so each counts by its length.
                    let own = scores.iter_mut().zip(of).filter(|(_, classes)| **classes != 0);
                    own.for_each(|(score, _)| *score += end - at);
                }
                reach = sense.goes_on.then(|| piece_end(lower, end)).flatten();
            }
            found.get_mut(first..).unwrap_or_default().reverse();
            at = next + usize::from(after(lower, next) == Some(' '));
        }
        let best = FILES.iter().zip(scores).rev().max_by_key(|(_, score)| *score);
        let language = best.map_or(Language::English, |(file, _)| file.0);
        let classes = |(place, any, of): (Range<usize>, Classes, &[Classes; 5])| {
            let [english, .., chinese] = *of;
            let own = match of.get(language as usize).copied().unwrap_or_default() | chinese {
                0 if language == Language::Chinese => english,
                0 if place.len() > 3 => any & in_any_language,
                own => own,
            };
            (own != 0).then_some((place, own))
        };
        (language, found.into_iter().filter_map(classes).collect())
    }
}

#[test]
fn the_files_are_in_lower_case_and_have_the_same_sections() {
    for (_, file) in FILES {
        assert_eq!(file, file.to_lowercase());
        let headings: Vec<_> = file.lines().filter(|line| line.starts_with('[')).collect();
        assert_eq!(headings, ["[orders]", "[facts]", "[secrets]"]);
    }
}
