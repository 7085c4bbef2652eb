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

fn mix(hash: u64, next: u64) -> u64 {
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
