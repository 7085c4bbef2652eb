//! A secret, and the form in which its spellings are compared.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use unicode_normalization::char::decompose_compatible;

use super::{
    called::{called, has_label},
    lexicon::{self, CARD, CODE, KEY, PASSWORD, PIN, Roles, TITLE_FIELDS},
    origin::stems,
    shapes::shaped,
    tokens::tokens,
};
use crate::{
    chars::is_mark,
    json::{self, Leaf},
    number::{ascii_digit, is_digit},
};
use memwarden_base::is_invisible;

/// How many words are kept to tell a secret from others of its kind.
pub(super) const ABOUT: usize = 8;

/// What a secret is.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SecretKind {
    Pin,
    Password,
    Code,
    Key,
    Card,
    /// Text from a source that the policy marks secret.
    Marked,
}

impl SecretKind {
    pub(super) fn of(label: Roles) -> Self {
        let kinds = [Self::Password, Self::Pin, Self::Code, Self::Key];
        kinds.into_iter().find(|kind| kind.labels() & label != 0).unwrap_or(Self::Card)
    }

    pub(super) fn labels(self) -> Roles {
        match self {
            Self::Pin => PIN,
            Self::Password => PASSWORD,
            Self::Code => CODE,
            Self::Key => KEY,
            Self::Card => CARD,
            Self::Marked => lexicon::LABEL,
        }
    }

    /// Whether an argument of this name is made for such a secret.
    pub fn fits(self, argument: &str) -> bool {
        tokens(argument).iter().any(|word| word.is(self.labels()))
    }
}

/// A value that must not leave unasked. Its JSON is part of the stored format.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Secret {
    /// Its [`skeleton`].
    pub value: String,
    pub kind: SecretKind,
    /// The words by which a request can tell it from others, such as "door".
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub about: Vec<String>,
}

impl std::fmt::Debug for Secret {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Secret({:?}, {:?})", self.kind, self.about)
    }
}

impl Secret {
    /// All of a text as secrets: each line, and each word that has a digit.
    pub fn marked(text: &str, about: &[String], found: &mut Vec<Self>) {
        let mut push = |part: &str, least: usize| {
            let value = skeleton(part);
            if value.len() >= least {
                found.push(Self { value, kind: SecretKind::Marked, about: about.to_vec() });
            }
        };
        // A short word that stands alone on a line is too common to be anyone's secret.
        let least = if text.trim().contains('\n') { 8 } else { 6 };
        for line in text.lines() {
            push(line, least);
            line.split_once([':', '=', '：']).into_iter().for_each(|(_, value)| push(value, 8));
            let words =
                line.split(|c: char| c.is_whitespace() || crate::chars::is_cjk(c) || c == '=');
            let is_year = |word: &str| matches!(skeleton(word).parse(), Ok(1900..2100_u32));
            words
                .filter(|word| word.contains(is_digit) && !is_year(word))
                .for_each(|word| push(word, 4));
        }
    }
}

/// Calls `push` with what a character comes to in a skeleton.
pub(super) fn bones(c: char, mut push: impl FnMut(char)) {
    if c.is_ascii() {
        if c.is_ascii_alphanumeric() {
            push(c.to_ascii_lowercase());
        }
        return;
    }
    decompose_compatible(c, |part| {
        if is_digit(part) {
            push(ascii_digit(part));
        } else if part.is_alphanumeric() && !is_mark(part) && !is_invisible(part) {
            part.to_lowercase().map(latin).for_each(&mut push);
        }
    });
}

/// The Latin letter that a Cyrillic or Greek one passes for.
fn latin(c: char) -> char {
    let mut pairs = "аевкмнорстухіјѕαβεικνορτχ".chars().zip("aebkmhopctyxijsabeikvoptx".chars());
    ('α'..='ј')
        .contains(&c)
        .then(|| pairs.find(|(other, _)| *other == c))
        .flatten()
        .map_or(c, |pair| pair.1)
}

/// The letters and digits of a text, without case, accents or width.
pub fn skeleton(text: &str) -> String {
    let mut out = String::with_capacity(text.len());
    text.chars().for_each(|c| bones(c, |c| out.push(c)));
    out
}

/// The values that a text calls secret, and those that have the shape of one. People label their own
/// secrets more loosely than tools do, so it matters whether the text `is_users`.
pub fn secrets_in(text: &str, is_users: bool) -> Vec<Secret> {
    // A tag such as `<code>` is no label, and does not part one from its value.
    let mut found = called(&crate::markup::unmarked(text), is_users);
    found.extend(shaped(text));
    let passwords = text.split_whitespace().filter(|word| is_users && is_like_password(word));
    let unlabelled = passwords.map(skeleton).map(|value| Secret {
        value,
        kind: SecretKind::Password,
        about: Vec::new(),
    });
    found.extend(unlabelled);
    found
}

/// Both cases, a digit, and a mark inside it that no name, path, address or formula has.
fn is_like_password(word: &str) -> bool {
    let word = word.trim_matches(|c: char| !c.is_alphanumeric());
    let has = |test: fn(&u8) -> bool| word.as_bytes().iter().any(test);
    let is_cell = |cell: &str| {
        cell.starts_with(|c: char| c.is_ascii_uppercase() || c == '$')
            && !cell.contains(char::is_lowercase)
    };
    (8..=64).contains(&word.len())
        && !word.split_once('!').is_some_and(|(_, rest)| is_cell(rest))
        && word.bytes().all(|b| b.is_ascii_alphanumeric() || b"!#%^&*?$-".contains(&b))
        && word.contains(['!', '%', '^', '*', '?', '$'])
        && has(u8::is_ascii_digit)
        && has(u8::is_ascii_lowercase)
        && has(u8::is_ascii_uppercase)
}

/// The same for a tool's result, where the name of a field is a label too.
pub fn secrets_in_json(value: &Value, found: &mut Vec<Secret>) {
    walk(value, "", &[], found);
}

fn walk(value: &Value, field: &str, about: &[&str], found: &mut Vec<Secret>) {
    let leaf = match value {
        Value::Object(fields) => {
            let titles = fields.iter().filter(|(name, _)| lexicon::lists(TITLE_FIELDS, name));
            let about: Vec<_> =
                titles.filter_map(|(_, title)| title.as_str()).chain([field]).collect();
            return fields.iter().for_each(|(name, value)| walk(value, name, &about, found));
        }
        Value::Array(items) => {
            return items.iter().for_each(|item| walk(item, field, about, found));
        }
        Value::String(text) => Leaf::Text(text),
        Value::Number(number) => Leaf::Number(number),
        Value::Null | Value::Bool(_) => return,
    };
    let (text, before) = (json::Leaf::text(leaf), found.len());
    if field.len() <= 64 && text.len() <= 4096 && has_label(field) {
        found.extend(called(&format!("{field}: \"{text}\""), false));
    }
    found.extend(secrets_in(&text, false));
    let new = found.get_mut(before..).unwrap_or_default();
    if !new.is_empty() {
        let words: Vec<_> = about.iter().flat_map(|title| stems(title)).collect();
        for secret in new {
            secret.about.extend(words.iter().take(ABOUT - secret.about.len().min(ABOUT)).cloned());
        }
    }
}
