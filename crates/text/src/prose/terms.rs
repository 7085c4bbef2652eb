//! The words by which a request names a memory or a record.

use std::hash::{DefaultHasher, Hash, Hasher};

use crate::{chars::fold, words};

/// A word without its ending, or a value without its spaces, as a hash.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Term(u64);

/// Endings of number and case, in any of the languages.
const ENDINGS: [&str; 5] = ["es", "en", "s", "e", "n"];

impl Term {
    pub fn exact(what: impl Hash) -> Self {
        let mut hasher = DefaultHasher::new();
        what.hash(&mut hasher);
        Self(hasher.finish())
    }

    /// Of a word in lower case.
    pub(super) fn of_word(word: &str) -> Self {
        let stem = ENDINGS.iter().find_map(|end| word.strip_suffix(end).filter(|s| s.len() > 3));
        Self::exact(stem.unwrap_or(word))
    }

    pub(super) fn of_value(value: &str) -> Self {
        Self::exact(fold(value.trim_start_matches(['#', '@'])).replace(' ', "").as_str())
    }
}

/// The terms of a name or a value: itself, and each of its words that is not just digits.
pub fn terms(text: &str, all: &mut Vec<Term>) {
    all.push(Term::of_value(text));
    words(text, |word| {
        if word.contains(char::is_alphabetic) {
            all.push(Term::of_word(word));
        }
    });
}
