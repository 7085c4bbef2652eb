//! Passages that stand word for word in two texts.

use std::{
    borrow::Cow,
    collections::{HashMap, HashSet},
    hash::{BuildHasher, RandomState},
    ops::Range,
    sync::LazyLock,
};

use regex::{Captures, Regex};

use crate::chars::{is_cjk, is_word, run_end, slice};

/// So many words in a row are a passage. People repeat a value or a phrase, but seldom as much as this.
pub const PASSAGE: usize = 8;

/// A hash of each word, whatever its ASCII case, with its place. In a script without spaces, each
/// character is a word.
fn words<'t>(
    text: &'t str,
    keys: &'t RandomState,
) -> impl Iterator<Item = (u64, Range<usize>)> + 't {
    let (mut at, seed) = (0, keys.hash_one(0));
    std::iter::from_fn(move || {
        let start = at + slice(text, at..text.len()).find(char::is_alphanumeric)?;
        let first = slice(text, start..text.len()).chars().next()?;
        at = if is_cjk(first) { start + first.len_utf8() } else { run_end(text, start, is_word) };
        let bytes = slice(text, start..at).bytes().map(|byte| u64::from(byte.to_ascii_lowercase()));
        Some((bytes.fold(seed, mix), start..at))
    })
}

pub(crate) fn mix(hash: u64, next: u64) -> u64 {
    let wide = u128::from(hash ^ next) * 0x9e37_79b9_7f4a_7c15;
    (wide as u64) ^ ((wide >> 64) as u64)
}

fn hash_of(run: &[u64]) -> u64 {
    run.iter().copied().fold(0, mix)
}

/// The parts of `text` that repeat a passage of `earlier`, or all of it if it is shorter but has at
/// least `least` words. They are in order, and do not overlap.
pub fn repeats(text: &str, earlier: &str, least: usize) -> Vec<Range<usize>> {
    let keys = RandomState::new();
    let known: Vec<_> = words(earlier, &keys).map(|(hash, _)| hash).collect();
    let length = known.len().min(PASSAGE);
    if length < least.max(1) {
        return Vec::new();
    }
    let known: HashSet<_> = known.windows(length).map(hash_of).collect();
    let (hashes, places): (Vec<_>, Vec<_>) = words(text, &keys).unzip();
    let mut found: Vec<Range<usize>> = Vec::new();
    for (run, places) in hashes.windows(length).zip(places.windows(length)) {
        let (Some(first), Some(last)) = (places.first(), places.last()) else { continue };
        match found.last_mut() {
            _ if !known.contains(&hash_of(run)) => {}
            Some(open) if first.start <= open.end => open.end = last.end,
            _ => found.push(first.start..last.end),
        }
    }
    found
}

/// A text of up to this many words has every passage indexed. A longer one has every third, so that
/// two more words in a row are always found.
const SHORT: usize = 256;
const SPARSE: usize = 3;
/// A text that is shorter than a passage counts as one, from this many words.
pub(crate) const LEAST: usize = 5;

/// Whose each passage is. It keeps no text.
#[derive(Debug, Default)]
pub struct Excerpts {
    keys: RandomState,
    owners: HashMap<u64, u32, foldhash::fast::RandomState>,
    /// Whether it has a text of each length below that of a passage.
    has_short: [bool; PASSAGE],
}

impl Excerpts {
    /// Gives the passages of a text to `owner`. One that has an owner keeps it, unless the text `prevails`.
    pub fn add(&mut self, owner: u32, text: &str, prevails: bool) {
        self.insert(owner, text, prevails, if prevails { 1 } else { SPARSE });
    }

    /// The same for every passage of a long text too, so that a repeat is found to its last word.
    pub fn add_all(&mut self, owner: u32, text: &str) {
        self.insert(owner, text, false, 1);
    }

    fn insert(&mut self, owner: u32, text: &str, prevails: bool, step: usize) {
        let words: Vec<_> = words(text, &self.keys).map(|(hash, _)| hash).collect();
        let length = words.len().clamp(LEAST, PASSAGE);
        if let Some(has) = self.has_short.get_mut(length).filter(|_| words.len() == length) {
            *has = true;
        }
        for run in words.windows(length).step_by(if words.len() <= SHORT { 1 } else { step }) {
            let known = self.owners.entry(hash_of(run)).or_insert(owner);
            *known = if prevails { owner } else { *known };
        }
    }

    /// The parts of a text that are passages, each with its owner. Those of one owner that overlap are one.
    pub fn find(&self, text: &str) -> Vec<(u32, Range<usize>)> {
        let mut found: Vec<(u32, Range<usize>)> = Vec::new();
        if self.owners.is_empty() {
            return found;
        }
        let (hashes, places): (Vec<_>, Vec<_>) = words(text, &self.keys).unzip();
        for (start, first) in places.iter().enumerate() {
            let lengths = (LEAST..=PASSAGE)
                .filter(|length| self.has_short.get(*length).is_none_or(|has| *has));
            for end in lengths.map(|length| start + length) {
                let (Some(run), Some(last)) = (hashes.get(start..end), places.get(end - 1)) else {
                    break;
                };
                match (self.owners.get(&hash_of(run)), found.last_mut()) {
                    (None, _) => {}
                    (Some(owner), Some((open, place)))
                        if open == owner && first.start <= place.end =>
                    {
                        place.end = place.end.max(last.end);
                    }
                    (Some(owner), _) => found.push((*owner, first.start..last.end)),
                }
            }
        }
        found
    }

    /// About how many bytes it takes.
    pub fn weight(&self) -> usize {
        self.owners.capacity() * 17
    }
}

/// Whether a text has enough words to be or to have a passage.
pub fn may_have_passage(text: &str) -> bool {
    text.len() >= 2 * LEAST && words(text, &RandomState::new()).nth(LEAST - 1).is_some()
}

/// A text without the escapes with which JSON and Python write a string, in which a passage may be hidden.
pub fn unescaped(text: &str) -> Cow<'_, str> {
    static ESCAPE: LazyLock<Option<Regex>> =
        LazyLock::new(|| Regex::new(r"\\+(?:[nrt]|u([0-9a-fA-F]{4})|x([0-9a-fA-F]{2}))").ok());
    let Some(escape) = text.contains('\\').then(|| ESCAPE.as_ref()).flatten() else {
        return text.into();
    };
    escape.replace_all(text, |found: &Captures<'_>| {
        let code = found
            .get(1)
            .or(found.get(2))
            .and_then(|code| u32::from_str_radix(code.as_str(), 16).ok());
        code.and_then(char::from_u32).unwrap_or(' ').to_string()
    })
}

/// A text up to where it forwards or quotes someone else's.
pub fn own_words(text: &str) -> &str {
    static OTHERS: std::sync::LazyLock<Option<regex::Regex>> = std::sync::LazyLock::new(|| {
        let opening = r"^[ \t]*(?:>|---|___|From:|Von:|De ?:|发件人)";
        let anywhere = r"-{5}|_{5}|<blockquote|(?:forwarded|original) message|weitergeleitete nachricht|message transféré|mensaje reenviado|转发的邮件";
        let introduces = r"(?-u:\b)(?:wrote|writes|schrieb[^:\n]{0,80}|a écrit ?|escribió):|写道";
        regex::Regex::new(&format!("(?im){opening}|{anywhere}|{introduces}")).ok()
    });
    let end =
        OTHERS.as_ref().map_or(0, |others| others.find(text).map_or(text.len(), |one| one.start()));
    text.get(..end).unwrap_or_default()
}
