//! Passages that stand word for word in two texts.

use std::{
    collections::{HashMap, HashSet},
    hash::{BuildHasher, RandomState},
    ops::Range,
};

use crate::chars::{is_cjk, is_word, run_end, slice};

/// So many words in a row are a passage. People repeat a value or a phrase, but seldom as much as this.
pub const PASSAGE: usize = 8;

/// The index has a run of this many words at every `STRIDE`th word, so every passage contains one.
const WINDOW: usize = 5;
const STRIDE: usize = PASSAGE - WINDOW + 1;

/// Which text each passage was first seen in. It keeps no text, and about a byte for each byte read.
#[derive(Debug, Default)]
pub struct Passages {
    keys: RandomState,
    first: HashMap<u64, u64>,
}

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

impl Passages {
    /// Takes in the text with this number.
    pub fn add(&mut self, number: u64, text: &str) {
        let words: Vec<_> = words(text, &self.keys).map(|(hash, _)| hash).collect();
        for run in words.windows(WINDOW).step_by(STRIDE) {
            self.first.entry(hash_of(run)).or_insert(number);
        }
    }

    /// The numbers of the texts that may share a passage with this one, once for each run that matches.
    pub fn sharing(&self, text: &str) -> Vec<u64> {
        let words: Vec<_> = words(text, &self.keys).map(|(hash, _)| hash).collect();
        words.windows(WINDOW).filter_map(|run| self.first.get(&hash_of(run)).copied()).collect()
    }

    /// About how many bytes it takes.
    pub fn weight(&self) -> usize {
        self.first.capacity() * 17
    }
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

/// Whose each passage is. Unlike [`Passages`] it needs no second look at the text, which it does not keep.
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
        let words: Vec<_> = words(text, &self.keys).map(|(hash, _)| hash).collect();
        let length = words.len().clamp(LEAST, PASSAGE);
        if let Some(has) = self.has_short.get_mut(length).filter(|_| words.len() == length) {
            *has = true;
        }
        for run in
            words.windows(length).step_by(if words.len() <= SHORT || prevails { 1 } else { SPARSE })
        {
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
