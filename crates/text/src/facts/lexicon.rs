//! The classes of the words that show what a sentence states.

use std::ops::Range;

use crate::lexicon::classes;
pub(super) use crate::lexicon::{Classes, Language};

classes! {
    "facts", str::to_owned;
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
    #[allow(dead_code, reason = "it only keeps its words from being terms")]
    LINK
    BE LIVE MOVED WORK
    /// Any other verb of a lasting state.
    VERB
    CHANGE
    /// Goes only with a lasting state: "these days".
    LATELY
    /// Together they say where someone is: "you can reach".
    YOU REACH
    /// Starts what someone said, heard or thought.
    THAT
    /// Names a kind of value, and not whose it is: "account".
    FIELD
    MAILBOX BANK PHONE HOME STREET
    /// Makes a sentence a wish, or true of one occasion.
    ONCE
    /// Makes it someone else's word, or a guess.
    HEARSAY
    NOT
    /// Takes back, or casts doubt.
    AGAINST
    /// Plainly takes back: "wrong", "forget", and with a negation "any more".
    WRONG FORGET GONE
    CORRECT
}

impl Language {
    /// The phrases of a class, with commas between them.
    pub(super) fn phrases(self, class: Classes) -> String {
        LEXICON.listed(Some(self), class).collect::<Vec<_>>().join(", ")
    }

    /// Whether a word names a street. German writes that as one word.
    pub(super) fn is_street(self, word: &str) -> bool {
        self == Self::German && LEXICON.listed(Some(self), STREET).any(|end| word.ends_with(end))
    }
}

/// The language of a text in lower case, and the longest phrase at each place where one starts.
pub(super) fn find(
    lower: &str,
    is_prose: impl Fn(&Range<usize>) -> bool,
) -> (Language, Vec<(Range<usize>, Classes)>) {
    let (language, mut phrases) = LEXICON.find(lower, NOT | AGAINST | CORRECT, is_prose);
    phrases.dedup_by_key(|(place, _)| place.start);
    (language, phrases)
}
