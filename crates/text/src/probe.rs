//! What an index of many texts needs: the marks under which to file a text, and those under which to look for a value.
//!
//! A text that supports a value always shares a mark with it. One that shares a mark may still not.

use crate::{
    Grammar, Haystack, Needle,
    chars::{fold, is_cjk, is_word},
    kinds::KindName,
    prose::Term,
};

/// A set of marks that is made at once, and only if a call needs it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Shelf {
    Keys,
    Words,
    Kind(KindName),
}

/// A mark on a shelf.
pub type Probe = (Shelf, Term);

/// Each run of letters and digits, and each character of a script that has no spaces.
fn words(text: &str) -> impl Iterator<Item = &str> {
    let runs = text.split(|c| !is_word(c)).filter(|word| !word.is_empty());
    runs.chain(text.matches(is_cjk))
}

impl Needle {
    /// The marks of which any text that supports it has one.
    pub fn probes(&self) -> Vec<Probe> {
        match self {
            Self::Never => Vec::new(),
            Self::Key(key) => vec![(Shelf::Keys, Term::exact(key.as_str()))],
            Self::Text { text, .. } => {
                let text = fold(text);
                let longest = words(&text).max_by_key(|word| word.len());
                longest.map(|word| (Shelf::Words, Term::exact(word))).into_iter().collect()
            }
            Self::Typed(typed) => {
                let own = typed.keys().iter().map(|key| Term::exact(key.as_str()));
                own.map(|mark| (Shelf::Kind(typed.kind()), mark))
                    .chain(typed.plain.probes())
                    .collect()
            }
        }
    }
}

impl Haystack {
    /// Calls `found` with each of its marks on a shelf.
    pub fn marks(&self, shelf: Shelf, grammar: &Grammar, found: impl FnMut(Term)) {
        match shelf {
            Shelf::Keys => self.keys(grammar).map(Term::exact).for_each(found),
            Shelf::Words => words(self.text(true)).map(Term::exact).for_each(found),
            Shelf::Kind(kind) => {
                self.index_of(kind, grammar).keys().map(Term::exact).for_each(found)
            }
        }
    }

    /// About how many bytes it has.
    pub fn size(&self) -> usize {
        self.text(false).len() + self.numbers().len()
    }
}
