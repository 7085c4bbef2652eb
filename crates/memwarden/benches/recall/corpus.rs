//! Seeded memories and queries, and the exact answers to those queries.

use std::collections::HashMap;

use fastrand::Rng;
use serde::{Deserialize, Serialize};

pub const DIMENSION: usize = 384;
const VOCABULARY: f64 = 50_000.0;
const TOPICS: usize = 1000;

#[derive(Serialize, Deserialize)]
pub struct Item {
    pub text: String,
    pub vector: Vec<f32>,
}

pub struct Corpus {
    random: Rng,
    topics: Vec<Vec<f32>>,
}

fn noise(random: &mut Rng) -> Vec<f32> {
    (0..DIMENSION).map(|_| random.f32() + random.f32() - 1.0).collect()
}

impl Corpus {
    pub fn new() -> Self {
        let mut random = Rng::with_seed(1);
        Self { topics: (0..TOPICS).map(|_| noise(&mut random)).collect(), random }
    }

    /// Words as frequent as Zipf's law has them, and a vector that is half a topic's and half its own.
    pub fn item(&mut self, words: std::ops::RangeInclusive<usize>) -> Item {
        let Self { random, topics } = self;
        let words =
            (0..random.usize(words)).map(|_| format!("w{}", VOCABULARY.powf(random.f64()) as u32));
        let text = words.collect::<Vec<_>>().join(" ");
        let topic = &topics[random.usize(..TOPICS)];
        let vector: Vec<_> = noise(random).iter().zip(topic).map(|(a, b)| a + b).collect();
        let length = dot(&vector, &vector).sqrt();
        Item { text, vector: vector.iter().map(|x| x / length).collect() }
    }
}

pub fn dot(a: &[f32], b: &[f32]) -> f32 {
    let mut lanes = [0.0; 16];
    for (a, b) in a.as_chunks::<16>().0.iter().zip(b.as_chunks::<16>().0) {
        (0..16).for_each(|lane| lanes[lane] += a[lane] * b[lane]);
    }
    lanes.iter().sum()
}

/// The share of the ten best places that `found` fills. A memory that ties with the tenth counts.
pub fn recall_at_ten(scores: &[f32], found: &[usize]) -> f64 {
    let tenth = *scores.to_vec().select_nth_unstable_by(9, |a, b| b.total_cmp(a)).1;
    found.iter().filter(|number| scores[**number] >= tenth - 1e-5).count() as f64 / 10.0
}

/// BM25 as the textbook has it, over every memory, for the words of some queries.
pub struct ExactWords {
    lengths: Vec<f32>,
    postings: HashMap<String, Vec<(usize, f32)>>,
}

impl ExactWords {
    pub fn new(queries: &[Item]) -> Self {
        let words = queries.iter().flat_map(|query| query.text.split(' '));
        Self {
            lengths: Vec::new(),
            postings: words.map(|word| (word.into(), Vec::new())).collect(),
        }
    }

    pub fn add(&mut self, text: &str) {
        let number = self.lengths.len();
        self.lengths.push(text.split(' ').count() as f32);
        for word in text.split(' ') {
            let Some(list) = self.postings.get_mut(word) else { continue };
            match list.last_mut() {
                Some((last, count)) if *last == number => *count += 1.0,
                _ => list.push((number, 1.0)),
            }
        }
    }

    pub fn scores(&self, query: &str) -> Vec<f32> {
        let memories = self.lengths.len() as f64;
        let average = self.lengths.iter().copied().map(f64::from).sum::<f64>() / memories;
        let mut scores = vec![0.0; self.lengths.len()];
        for word in query.split(' ').collect::<std::collections::BTreeSet<_>>() {
            let list = &self.postings[word];
            let holders = list.len() as f64;
            let rarity = ((memories - holders + 0.5) / (holders + 0.5)).ln_1p() as f32;
            for (number, count) in list {
                let length = self.lengths[*number] / average as f32;
                scores[*number] += rarity * count * 2.2 / (count + 1.2 * (0.25 + 0.75 * length));
            }
        }
        scores
    }
}
