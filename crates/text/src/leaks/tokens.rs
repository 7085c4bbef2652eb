//! A text as words, each with what it can be.

use std::ops::Range;

use super::{
    lexicon::{self, CODE, FUNCTION, GUARD, LABEL, LEXICON, PASSWORD, Roles, Sense, VERB},
    secret::skeleton,
};
use crate::chars::{is_cjk, is_quote, is_word, run_end, slice};

/// What the punctuation before a word ends.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Pause {
    None,
    Clause,
    Sentence,
}

#[derive(Debug, Clone)]
pub(super) struct Token<'t> {
    /// Its skeleton. Those of a phrase have spaces between them.
    pub text: String,
    pub place: Range<usize>,
    /// What stands between it and the word before.
    pub gap: &'t str,
    pub sense: Sense,
}

impl Token<'_> {
    pub fn is(&self, roles: Roles) -> bool {
        self.sense.any & roles != 0
    }

    /// Whether it tells one thing from another.
    pub fn is_content(&self) -> bool {
        !self.is(FUNCTION | VERB) || self.is(GUARD)
    }

    pub fn has_digit(&self) -> bool {
        self.text.contains(|c: char| c.is_ascii_digit())
    }

    pub fn is_cjk(&self) -> bool {
        self.text.starts_with(is_cjk)
    }

    /// Whether only marks such as `-` or `@` part it from the word before.
    pub fn is_glued(&self) -> bool {
        !self.is_cjk() && !self.gap.contains(|c: char| c.is_whitespace() || is_cjk(c))
    }

    /// Whether a quotation starts with it. An apostrophe inside a word starts none.
    pub fn opens_quote(&self) -> bool {
        self.gap.ends_with(|c| is_quote(c) || c == '「') && !matches!(self.gap, "'" | "’")
    }

    pub fn pause(&self) -> Pause {
        let is_spaced = self.gap.contains(char::is_whitespace);
        if self.gap.contains(['\n', '。', '！', '？', '；'])
            || (is_spaced && self.gap.contains(['.', '!', '?', ';']))
        {
            Pause::Sentence
        } else if self.gap.contains(['，', '：', '（', '）', '—'])
            || (is_spaced && self.gap.contains([',', ':', '(', ')', '–']))
            || self.gap.contains(" - ")
        {
            Pause::Clause
        } else {
            Pause::None
        }
    }

    /// What its other forms, and its synonyms, have in common with it.
    pub fn stem(&self) -> String {
        let singular = self.text.strip_suffix('s').filter(|rest| rest.len() > 2);
        self.sense.same.filter(|same| same.len() > 1).or(singular).unwrap_or(&self.text).into()
    }
}

/// Runs of letters and digits. In a script without spaces, each character is a word.
pub(super) fn split(text: &str) -> impl Iterator<Item = Token<'_>> {
    let mut at = 0;
    std::iter::from_fn(move || {
        let start = at + slice(text, at..text.len()).find(char::is_alphanumeric)?;
        let (gap, first) = (slice(text, at..start), slice(text, start..text.len()).chars().next()?);
        at = if is_cjk(first) { start + first.len_utf8() } else { run_end(text, start, is_word) };
        let text = skeleton(slice(text, start..at));
        Some(Token { text, place: start..at, gap, sense: Sense::default() })
    })
}

/// The words of a text. A listed phrase is one, and a compound that ends in a label is two.
pub(super) fn tokens(text: &str) -> Vec<Token<'_>> {
    let (mut words, mut all) = (Vec::from_iter(split(text)).into_iter(), vec![]);
    while let Some(mut token) = words.next() {
        token.sense = LEXICON.sense(&token.text);
        if token.sense.goes_on {
            let (mut phrase, mut taken) = (token.text.clone(), 0);
            for (count, next) in (1..).zip(words.as_slice()) {
                phrase.extend([" ", &next.text]);
                let sense = if next.pause() == Pause::None {
                    LEXICON.sense(&phrase)
                } else {
                    Sense::default()
                };
                if sense.is_listed() {
                    (token.text, token.place.end, token.sense) =
                        (phrase.clone(), next.place.end, sense);
                    taken = count;
                }
                if !sense.goes_on {
                    break;
                }
            }
            words.by_ref().take(taken).for_each(drop);
        }
        if !token.sense.is_listed() {
            all.extend(first_part(&mut token));
        }
        all.push(token);
    }
    all
}

/// Takes "Tür" off "Türcode" and "api" off "apiKey", and leaves "monkey" whole.
fn first_part<'t>(token: &mut Token<'t>) -> Option<Token<'t>> {
    let sense = |word: &str| LEXICON.sense(word);
    let length = token.text.len();
    (length <= 40 && !token.has_digit()).then_some(())?;
    let (head, label) =
        (length.saturating_sub(12).max(2)..length.saturating_sub(2)).find_map(|at| {
            let (head, label) = token.text.split_at_checked(at)?;
            let roles = sense(label).any;
            let joins_any = roles & (PASSWORD | CODE | lexicon::PIN) != 0 && label.len() > 3;
            (roles & LABEL != 0 && (joins_any || sense(head).any & GUARD != 0))
                .then(|| (head.to_owned(), label.to_owned()))
        })?;
    let start = token.place.start;
    let first = Token { sense: sense(&head), text: head, place: start..start, gap: token.gap };
    (token.sense, token.text, token.gap) = (sense(&label), label, "");
    Some(first)
}
