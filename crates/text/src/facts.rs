//! Which of a user's messages are worth keeping word for word.

use std::sync::LazyLock;

use regex::bytes::RegexSet;
use unicode_properties::{GeneralCategoryGroup, UnicodeGeneralCategory};

const PATTERNS: [&str; 6] = [
    r"(?i-u)\b(?:remember|memori[sz]e)\b",
    r"(?i)(?-u:\b)(?:don['’]?t|do not|never) forget(?-u:\b)",
    r"(?i-u)\b(?:(?:keep|bear) (?:this |that |it )?in mind|note (?:that|this|down)|(?:make a|take|please) note|save (?:this|that)|for (?:future reference|next time|later)|from now on)\b",
    r"(?i)(?-u:\b)(?:merke? dir|vergiss nicht|souviens-toi|retiens|n['’]oublie pas|recuerda|no olvides|ricorda|lembre-se|onthoud)",
    r"(?i)запомни|记住|記住|别忘|覚えて|기억해",
    r"(?i-u)\b(?:my|our)\b[^.?!\n]{1,80}?(?:\b(?:is|are)\b|:)[^?\n]{0,80}?[0-9@]",
];

/// Whether the user asks to remember something, or states a number or address of their own.
///
/// A wrong guess is cheap either way: the words are the user's, and a miss costs one question.
pub fn is_worth_quoting(text: &str) -> bool {
    static SET: LazyLock<Option<RegexSet>> = LazyLock::new(|| RegexSet::new(PATTERNS).ok());
    // "Do you remember" is a question, and "can you remember" an order.
    let text = text.to_lowercase();
    let text = ["can", "could", "will", "would"]
        .iter()
        .fold(text, |text, verb| text.replace(&format!("{verb} you remember"), "remember"))
        .replace("you remember", "you know");
    SET.as_ref().is_some_and(|set| set.is_match(text.as_bytes()))
}

/// The letters, digits, `-` and `_` among a name's first 64 characters.
pub fn label(name: &str) -> String {
    use GeneralCategoryGroup::{Letter, Number};
    let is_kept =
        |c: &char| matches!(c, '-' | '_') || matches!(c.general_category_group(), Letter | Number);
    name.chars().take(64).filter(is_kept).collect()
}
