//! Values that a text calls a PIN, a password, a code or a key.

use std::{ops::Range, sync::LazyLock};

use aho_corasick::AhoCorasick;
use unicode_normalization::UnicodeNormalization;

use super::{
    lexicon::{
        AND, ARTICLE, ATTRIBUTES, BE, CARD, CODE, FILLER, FUNCTION, GUARD, IT, KEY, LABEL, LEXICON,
        NOT, OF, PASSWORD, PUBLIC, STATE, THAT, TO, USE, VAGUE, VERB, lists,
    },
    secret::{ABOUT, Secret, SecretKind, skeleton},
    tokens::{Pause, Token, tokens},
};
use crate::chars::{after, before, is_cjk, is_mark, is_quote, slice};

/// How many bytes before and after a label are read, and how many at most in one go.
const BEFORE: usize = 64;
const AFTER: usize = 320;
const STRETCH: usize = 1 << 16;
/// How many words may part a label from its value.
const REACH: usize = 9;

static LABELS: LazyLock<Option<AhoCorasick>> = LazyLock::new(|| {
    let spellings = LEXICON.listed(None, LABEL).flat_map(|label| {
        let plain = label.nfd().filter(|c| !is_mark(*c)).collect();
        [label.to_owned(), label.to_uppercase(), label.nfd().collect(), plain]
    });
    let spellings = spellings.flat_map(|label| [label.replace(' ', "_"), label]);
    let mut spellings: Vec<_> = spellings.collect();
    spellings.sort_unstable();
    spellings.dedup();
    let mut builder = AhoCorasick::builder();
    builder.ascii_case_insensitive(true).kind(Some(aho_corasick::AhoCorasickKind::DFA));
    builder.build(spellings).ok()
});

/// Where a label may stand. Most text has none, and is not split into words.
fn label_places(text: &str) -> impl Iterator<Item = Range<usize>> {
    let hits = LABELS.iter().flat_map(move |labels| labels.find_overlapping_iter(text));
    let ends_word = |hit: &Range<usize>| {
        before(text, hit.end).is_some_and(is_cjk)
            || !after(text, hit.end).is_some_and(|c| c.is_ascii_alphabetic())
    };
    hits.map(|hit| hit.range()).filter(ends_word)
}

pub(super) fn has_label(text: &str) -> bool {
    label_places(text).next().is_some()
}

pub(super) fn called(text: &str, is_users: bool) -> Vec<Secret> {
    let mut stretches: Vec<Range<usize>> = Vec::new();
    for label in label_places(text) {
        let start = text.floor_char_boundary(label.start.saturating_sub(BEFORE));
        let end = text.ceil_char_boundary(label.end + AFTER);
        match stretches.last_mut() {
            Some(open) if start <= open.end && open.len() < STRETCH => open.end = end,
            _ => stretches.push(start..end),
        }
    }
    let mut found = Vec::new();
    for stretch in stretches {
        let text = slice(text, stretch);
        let reader = Reader { text, words: &tokens(text), is_users };
        reader.each(|secret, _| found.push(secret));
    }
    found
}

/// A text and its words.
pub(super) struct Reader<'a> {
    pub text: &'a str,
    pub words: &'a [Token<'a>],
    pub is_users: bool,
}

/// What stands between a label and a value.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Link {
    /// Nothing, or a comma.
    Beside,
    /// "is", a colon or the like.
    Stated,
}

impl Reader<'_> {
    /// Calls `found` with each secret, and the numbers of its words.
    pub fn each(&self, mut found: impl FnMut(Secret, Range<usize>)) {
        let mut done = 0;
        for (at, label) in self.words.iter().enumerate().filter(|(_, word)| word.is(LABEL)) {
            // A value may have a label inside it.
            if at < done {
                continue;
            }
            let mut value = self
                .value_after(at)
                .or_else(|| self.value_before(at))
                .or_else(|| self.value_in_clause(at));
            let Some(first) = value.clone() else { continue };
            let about = self.about(at, &first);
            while let Some(words) = value {
                let (value_text, kind) =
                    (skeleton(self.written(&words)), SecretKind::of(label.sense.any));
                found(Secret { value: value_text, kind, about: about.clone() }, words.clone());
                done = done.max(words.end);
                value = self.next_in_list(&words).filter(|_| words.start > at);
            }
        }
    }

    fn written(&self, words: &Range<usize>) -> &str {
        let ends = self.words.get(words.start).zip(self.words.get(words.end.saturating_sub(1)));
        ends.map_or("", |(first, last)| slice(self.text, first.place.start..last.place.end))
    }

    /// The words that describe the label at `at`: "guest wifi" before it, or "for the door" after.
    pub fn describing(&self, at: usize, until: usize) -> impl Iterator<Item = &Token<'_>> {
        let is_cjk = self.words.get(at).is_some_and(Token::is_cjk);
        let earlier =
            (at.saturating_sub(if is_cjk { 6 } else { 3 })..at).rev().map_while(move |place| {
                let (word, next) = (self.words.get(place)?, self.words.get(place + 1)?);
                let joins =
                    word.is_content() || word.text == "s" || word.text == "的" || word.is(FILLER);
                (joins && next.pause() == Pause::None).then_some(word)
            });
        let later = self.words.get(at + 1..until.clamp(at + 1, self.words.len().min(at + REACH)));
        let later = later.unwrap_or_default().iter().take_while(move |word| {
            !is_cjk && word.pause() == Pause::None && !word.is(BE | AND | NOT | THAT)
        });
        earlier.chain(later).filter(|word| {
            word.is_content() && !word.has_digit() && (!word.is(STATE) || word.is(GUARD))
        })
    }

    fn about(&self, label: usize, value: &Range<usize>) -> Vec<String> {
        let until = if value.start > label { value.start } else { usize::MAX };
        self.describing(label, until).take(ABOUT).map(Token::stem).collect()
    }

    fn value_after(&self, label: usize) -> Option<Range<usize>> {
        let (mut link, mut between, mut is_phrase) = (Link::Beside, 0, false);
        let is_set = || {
            let earlier = self.words.get(label.saturating_sub(5)..label).unwrap_or_default();
            earlier.iter().any(|word| word.is(USE | STATE))
        };
        for (at, word) in self.words.iter().enumerate().skip(label + 1).take(REACH) {
            let is_stated =
                word.gap.contains([':', '=', '：', '→', '|']) || word.gap.contains("->");
            // "Here is the code. It's 5519."
            let resumes = word.is(IT) && self.words.get(at + 1).is_some_and(|next| next.is(BE));
            let is_next_line = at == label + 1 && word.gap.trim().is_empty();
            let has_ended =
                word.pause() == Pause::Sentence && !is_stated && !resumes && !is_next_line;
            // In "secret key" and "password reset code", the last label says what the value is.
            let is_nearer = word.is(LABEL)
                && !word.is(CARD)
                && link == Link::Beside
                && !is_phrase
                && !is_stated;
            if has_ended || is_nearer || word.gap.contains("://") {
                return None;
            }
            // The label is a part of an address, a path or a longer name.
            if at == label + 1
                && word.is_glued()
                && !is_stated
                && word.gap.contains(['@', '.', '/', '-'])
                && !word.has_digit()
            {
                return None;
            }
            if is_stated && (is_phrase || between <= 1) {
                link = Link::Stated;
            }
            if link == Link::Stated || between == 0 || is_phrase {
                let value = self.value_at(at, label);
                let is_far = link == Link::Beside && between > 0;
                if self.is_value(label, &value, link, is_far) {
                    return Some(value);
                }
            }
            if word.is(BE) && (is_phrase || between <= 2) || (word.is(TO) && is_set()) {
                link = Link::Stated;
            } else if word.is(NOT) || (link == Link::Stated && !word.is(FILLER | ARTICLE)) {
                return None;
            } else if !word.is(FILLER) {
                is_phrase |= between <= 1 && word.is(OF | TO | THAT) || resumes;
                between += 1;
            }
        }
        None
    }

    /// Whatever the words between, as in "the PIN of my old card has been changed to 4821". Only a value
    /// with a digit is taken from so far, and only for a label that surely means a secret.
    fn value_in_clause(&self, label: usize) -> Option<Range<usize>> {
        let is_guarded = || self.describing(label, usize::MAX).any(|word| word.is(GUARD));
        self.words.get(label).filter(|word| !word.is(VAGUE) || is_guarded())?;
        let mut since_link = None;
        for (at, word) in self.words.iter().enumerate().skip(label + 1).take(2 * REACH) {
            let is_colon = word.gap.contains([':', '：']) && !word.gap.contains('/');
            if (word.pause() > Pause::None && !is_colon) || word.is(AND | NOT | (LABEL & !CARD)) {
                return None;
            }
            since_link = if is_colon { Some(0) } else { since_link };
            if let Some(count) =
                since_link.filter(|count| *count < 2 && (is_colon || !word.is_glued()))
            {
                let value = self.value_at(at, label);
                let written = self.written(&value);
                // After a user name, only what looks like a password.
                let is_like = written.contains(|c: char| c.is_ascii_digit())
                    && (count == 0 || written.contains(char::is_alphabetic));
                if is_like && self.is_value(label, &value, Link::Stated, true) {
                    return Some(value);
                }
            }
            let is_changed =
                word.is(TO) && self.words.get(at - 1).is_some_and(|verb| verb.is(STATE));
            since_link =
                if word.is(BE) || is_changed { Some(0) } else { since_link.map(|count| count + 1) };
        }
        None
    }

    /// "739204 is your code", "use 4821 as the PIN".
    fn value_before(&self, label: usize) -> Option<Range<usize>> {
        let word = |at: usize| self.words.get(at);
        let near = (label.saturating_sub(6)..label).rev();
        let mut near =
            near.take_while(|at| word(at + 1).is_some_and(|next| next.pause() == Pause::None));
        let link =
            near.find(|at| word(*at).is_some_and(|word| word.is(BE) || word.text == "as"))?;
        word(link + 1).filter(|next| next.is(ARTICLE))?;
        let starts = (link.saturating_sub(REACH)..link).map(|start| self.value_at(start, label));
        let value = starts.into_iter().find(|value| value.end == link)?;
        let has_digit = self.written(&value).contains(|c: char| c.is_ascii_digit());
        (has_digit && self.is_value(label, &value, Link::Stated, false)).then_some(value)
    }

    /// The words of the value that starts at `start`.
    fn value_at(&self, start: usize, label: usize) -> Range<usize> {
        let rest = self.words.get(start..).unwrap_or_default();
        let Some((first, rest)) = rest.split_first() else { return start..start };
        let take = |most: usize, keep: &dyn Fn(&Token<'_>) -> bool| {
            start..start + 1 + rest.iter().take(most).take_while(|word| keep(word)).count()
        };
        if first.opens_quote() {
            return take(32, &|word| {
                !word.gap.contains(|c| is_quote(c) || matches!(c, '\n' | '」'))
            });
        }
        let is_group = |word: &Token<'_>| {
            word.text.len() <= 6 && word.text.bytes().all(|b| b.is_ascii_digit())
        };
        let groups = take(8, &|word| is_group(word) && word.gap == " ");
        if is_group(first)
            && groups.len() > 1
            && (first.text.len() < 4 || rest.first().is_some_and(|next| next.text.len() >= 4))
        {
            return groups;
        }
        let is_passphrase = |word: &Token<'_>| {
            ["phrase", "frase", "words", "mnemonic"].iter().any(|part| word.text.contains(part))
        };
        let glued = take(32, &|word| word.is_glued() && !word.gap.contains([',', ';', '"', '<']));
        if glued.len() == 1
            && !first.has_digit()
            && !first.is(FUNCTION)
            && self.words.get(label).is_some_and(|word| word.is(PASSWORD))
        {
            let plain = take(24, &|word| {
                word.gap == " " && !word.has_digit() && !word.is(FUNCTION | STATE)
            });
            // "Correct horse battery" is a password, and "wrong again" a remark.
            let is_phrase = self.words.get(label).is_some_and(is_passphrase) && !first.is(STATE);
            if plain.len() >= 3 || is_phrase {
                return plain;
            }
        }
        // In "token=abc&page=2" the next field is no part of it.
        let is_field = |at: &usize| {
            self.words.get(*at).is_some_and(|word| word.gap == "&")
                && self.words.get(at + 1).is_some_and(|word| word.gap == "=")
        };
        start..(start + 1..glued.end).find(is_field).unwrap_or(glued.end)
    }

    fn is_value(&self, at: usize, value: &Range<usize>, link: Link, is_far: bool) -> bool {
        let (Some(label), Some(first)) = (self.words.get(at), self.words.get(value.start)) else {
            return false;
        };
        let written = self.written(value);
        let digits = written.bytes().filter(u8::is_ascii_digit).count();
        let is_quoted = first.opens_quote();
        // In `type="password" name="pw_1"`, the second attribute does not give the password.
        let attribute =
            self.words.get(value.start.wrapping_sub(1)).filter(|_| first.gap.starts_with('='));
        if first.is_cjk()
            || attribute.is_some_and(|name| lists(ATTRIBUTES, &name.text))
            || (digits == 0 && link == Link::Beside && !is_quoted)
            || is_other_thing(written, first.gap)
        {
            return false;
        }
        let length = skeleton(written).len();
        let until = if value.start > at { value.start } else { usize::MAX };
        let is = |roles| self.describing(at, until).any(|word| word.is(roles));
        let is_vague = label.is(VAGUE) && !is(GUARD);
        let next = self.words.get(value.end);
        let ends =
            next.is_none_or(|next| next.pause() > Pause::None || next.is(AND) || next.is_cjk());
        if label.is(CARD) {
            return digits == length && (13..=19).contains(&digits);
        }
        // "Code de la porte" has a word that is also the start of "decode".
        let is_public = || {
            self.describing(at, until).any(|word| word.is(PUBLIC) && !word.is(FUNCTION))
                || (label.gap.is_empty()
                    && at
                        .checked_sub(1)
                        .and_then(|at| self.words.get(at))
                        .is_some_and(|word| word.is(PUBLIC)))
        };
        if label.is(VAGUE) && is_public() {
            return false;
        }
        if digits == 0 {
            let is_word = value.len() == 1
                && first.is(FUNCTION | STATE | VERB | LABEL)
                && !(is_quoted && self.is_users);
            let is_odd = written.contains(|c: char| !c.is_alphabetic() && c != ' ')
                && (value.len() >= 3 || !first.is(FUNCTION | STATE));
            return !is_word
                && !is_far
                && if label.is(PASSWORD) && !is_vague {
                    length >= 4 && (ends || is_quoted || is_odd)
                } else {
                    !is_vague && length >= 12 && !written.contains(' ')
                };
        }
        let least = match (is_vague, self.is_users) {
            (true, _) if label.is(KEY) && !label.is(CODE) => {
                if self.is_users {
                    8
                } else {
                    20
                }
            }
            // A tool's "code" is a status or a product's, unless it looks like one that is sent to log in.
            (true, false) if is_quoted || digits != length || digits > 8 => return false,
            (true, _) => 4,
            (false, true) if ends && link == Link::Stated => 2,
            (false, _) if ends => 3,
            (false, _) => 4,
        };
        length >= least && !(is_far && (length < 4 || is_vague))
    }

    /// The next of "1111-2222, 3333-4444 and 5555-6666".
    fn next_in_list(&self, value: &Range<usize>) -> Option<Range<usize>> {
        // "1199 and 4821", "from 1111 to 4821".
        let is_joined = self.words.get(value.end)?.is(AND | TO);
        let start = value.end + usize::from(is_joined);
        let next = self.value_at(start, usize::MAX);
        let (written, last) = (self.written(&next), self.written(value));
        let is_like = written.len() == last.len()
            && written.len() >= if is_joined { 4 } else { 6 }
            && next.len() == value.len();
        (is_like && written.contains(|c: char| c.is_ascii_digit())).then_some(next)
    }
}

/// An address, a date, a time or a sum, which often follows a label and is not its value.
fn is_other_thing(written: &str, gap: &str) -> bool {
    let sizes: Vec<_> = written.split(['-', '/', '.', ':']).map(str::len).take(4).collect();
    let is_numeric = !written.contains(char::is_alphabetic);
    let is_date = matches!(sizes.as_slice(), [4, 2, 2] | [1 | 2, 1 | 2, 4]);
    let is_mailbox = written.split_once('@').and_then(|(_, host)| host.rsplit_once('.'));
    written.contains("://")
        || written.starts_with("www.")
        || is_mailbox.is_some_and(|(_, ending)| super::links::is_ending(ending))
        || (is_numeric && (is_date || written.contains(':') || gap.ends_with(['$', '€', '£', '+'])))
}
