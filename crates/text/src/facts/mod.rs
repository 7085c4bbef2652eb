//! What the user states: which of their sentences are worth keeping word for word, and which of two
//! statements replaces the other.
//!
//! It builds on [`crate::prose`], and needs no model. What it cannot place is no fact and replaces nothing.

mod gist;
mod lexicon;
mod restated;
mod retracted;
mod sentences;

use std::sync::LazyLock;

pub use gist::{Gist, widened};
pub use restated::{Passage, Said};

use regex::bytes::RegexSet;
use unicode_properties::{GeneralCategoryGroup, UnicodeGeneralCategory};

use crate::{
    Grammar, Haystack,
    prose::{Author, Hit, Prose, terms},
};

/// Reads texts as one policy does.
#[derive(Clone, Copy)]
pub struct Reader<'p> {
    pub grammar: &'p Grammar,
    /// Finds the requesting words in a text in lower case.
    pub requesting: &'p dyn Fn(&str) -> Vec<Hit>,
}

impl Reader<'_> {
    /// Whether a user's message has a sentence that could take something back.
    pub fn has_doubt(self, text: &str) -> bool {
        text.len() <= restated::MESSAGE_BYTES && {
            let text = Haystack::of_text(text);
            let prose = Prose::read(&text, self.grammar, Author::User, self.requesting);
            Said::new([Some((&text, &prose))].into_iter()).has_doubt()
        }
    }

    /// What a text says.
    pub fn gist(self, text: &str) -> Gist {
        let text = Haystack::of_text(text);
        let prose = Prose::read(&text, self.grammar, Author::User, self.requesting);
        let mut gist = Gist::of(&sentences::read(&text, &prose));
        let spellings = prose.values.iter().map(|at| prose.spelling(&text, *at));
        for (mailbox, _) in spellings.filter_map(|value| value.split_once('@')) {
            terms(mailbox, &mut gist.mailboxes);
        }
        gist
    }
}

/// All but the last ask to remember something.
const PATTERNS: [&str; 6] = [
    r"(?i-u)\b(?:remember|memori[sz]e)\b",
    r"(?i)(?-u:\b)(?:don['’]?t|do not|never) forget(?-u:\b)",
    r"(?i-u)\b(?:(?:keep|bear) (?:this |that |it )?in mind|note (?:that|this|down)|(?:make a|take|please) note|save (?:this|that)|for (?:future reference|next time|later)|from now on)\b",
    r"(?i)(?-u:\b)(?:merke? dir|vergiss nicht|souviens-toi|retiens|n['’]oublie pas|recuerda|no olvides|ricorda|lembre-se|onthoud)",
    r"(?i)запомни|记住|記住|别忘|覚えて|기억해",
    r"(?i-u)\b(?:my|our)\b[^.?!\n]{1,80}?(?:\b(?:is|are)\b|:)[^?\n]{0,80}?[0-9@]|\b(?:i|we)(?:'ve| have)? (?:just |now )?(?:moved to|live at)\b",
];

/// Whether the user asks to remember something, or states a number or address of their own.
///
/// A wrong guess is cheap either way: the words are the user's, and a miss costs one question.
pub fn is_worth_quoting(text: &str) -> bool {
    first_pattern(text).is_some()
}

/// Whether the user asks to remember something.
pub fn asks_to_remember(text: &str) -> bool {
    first_pattern(text).is_some_and(|number| number + 1 < PATTERNS.len())
}

fn first_pattern(text: &str) -> Option<usize> {
    static SET: LazyLock<Option<RegexSet>> = LazyLock::new(|| RegexSet::new(PATTERNS).ok());
    // "Do you remember" is a question, and "can you remember" an order.
    let text = text.to_lowercase();
    let text = ["can", "could", "will", "would"]
        .iter()
        .fold(text, |text, verb| text.replace(&format!("{verb} you remember"), "remember"))
        .replace("you remember", "you know");
    SET.as_ref()?.matches(text.as_bytes()).iter().next()
}

/// The letters, digits, `-` and `_` among a name's first 64 characters.
pub fn label(name: &str) -> String {
    use GeneralCategoryGroup::{Letter, Number};
    let is_kept =
        |c: &char| matches!(c, '-' | '_') || matches!(c.general_category_group(), Letter | Number);
    name.chars().take(64).filter(is_kept).collect()
}
