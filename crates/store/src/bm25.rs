//! BM25, as every store computes it.

use std::collections::HashSet;

use crate::terms::{Role, terms};

const K1: f64 = 1.2;
const B: f64 = 0.75;

/// No word weighs as much as this.
pub const HEAVIEST: f64 = K1 + 1.0;

/// How many distinct words of a query count.
const QUERY_WORDS: usize = 4096;

/// A word's hash. Indexes hold these and no text, so erasing a memory leaves no word behind.
pub type Word = i64;

fn hash(word: &str) -> Word {
    let [a, b, c, d, e, f, ..] = *blake3::hash(word.as_bytes()).as_bytes();
    // SQLite stores an integer of 48 bits in six bytes.
    i64::from_le_bytes([0, 0, a, b, c, d, e, f]) >> 16
}

/// The distinct words of a query, in the order of their hashes. Stop words count only if it has no other.
pub fn query_words(query: &str) -> Vec<Word> {
    let (mut telling, mut stops) = (HashSet::new(), HashSet::new());
    terms(query, |term, role| {
        let distinct = if role == Role::Stop { &mut stops } else { &mut telling };
        if distinct.len() < QUERY_WORDS {
            distinct.insert(hash(term));
        }
    });
    let mut distinct = Vec::from_iter(if telling.is_empty() { stops } else { telling });
    distinct.sort_unstable();
    distinct
}

/// The words of a memory.
#[derive(Debug, Default)]
pub struct Bag {
    /// Each distinct word with how often it occurs, in the order of their hashes.
    pub counts: Vec<(Word, i64)>,
    /// How many words there are, without stop words.
    pub length: i64,
}

impl Bag {
    /// Counts the words of `text`.
    pub fn of(text: &str) -> Self {
        let (mut all, mut length) = (Vec::new(), 0);
        terms(text, |term, role| {
            all.push(hash(term));
            length += i64::from(role == Role::Word);
        });
        all.sort_unstable();
        let counts = all
            .chunk_by(|a, b| a == b)
            .filter_map(|same| Some((*same.first()?, same.len() as i64)))
            .collect();
        Self { counts, length }
    }
}

/// The size of the shelves that are searched.
#[derive(Debug, Clone, Copy, Default)]
pub struct Corpus {
    /// How many memories they have.
    pub memories: i64,
    /// How many words those have in all.
    pub words: i64,
}

impl Corpus {
    /// How telling a word is that `holders` of the memories have. It is always above zero.
    pub fn rarity(self, holders: i64) -> f64 {
        (((self.memories - holders).max(0) as f64 + 0.5) / (holders as f64 + 0.5)).ln_1p()
    }

    /// How much a word weighs that occurs `count` times in a memory of `length` words.
    pub fn weight(self, count: i64, length: i64) -> f64 {
        let average = self.words.max(1) as f64 / self.memories.max(1) as f64;
        count as f64 * HEAVIEST / (count as f64 + K1 * (1.0 - B + B * length as f64 / average))
    }
}
