//! Ranking by BM25, exactly.
//!
//! The rarest words come first. Once the rest together could not lift an unseen memory among the best,
//! they are read only for the memories that still have a chance. The method is known as MaxScore.

use std::cmp::Reverse;

use foldhash::{HashMap, HashSet};
use rusqlite::{Connection, Result};

use super::{
    postings::List,
    shelf::{Fetch, Shelf},
};
use crate::{
    Hit,
    bm25::{self, Corpus, Word},
};

/// A score in whole steps, so that equal memories tie in whatever order their words are added.
type Score = i64;
const STEPS: f64 = (1 << 30) as f64;

/// A word of the query, on one shelf.
struct Term {
    list: List,
    length: i64,
    rarity: f64,
}

impl Term {
    fn score(&self, weight: f64) -> Score {
        (self.rarity * weight * STEPS + 0.5) as Score
    }
}

pub(super) fn rank(
    db: &Connection,
    shelves: &[Shelf],
    query: &str,
    count: usize,
    fetch: &mut Fetch<'_>,
) -> Result<Vec<Hit>> {
    let (corpus, terms) = terms(db, shelves, query)?;
    let (mut hits, mut seen, mut depth) = (Vec::new(), HashSet::default(), count.saturating_mul(2));
    loop {
        let mut ranked = Vec::new();
        for terms in terms.chunk_by(|a, b| a.list.shelf == b.list.shelf) {
            ranked.append(&mut best(db, corpus, terms, depth)?);
        }
        let is_all = ranked.len() < depth;
        ranked.sort_unstable_by_key(|ranked| Reverse(*ranked));
        // A memory that is on two shelves comes twice.
        for (score, memory) in ranked.into_iter().take(depth) {
            if hits.len() < count && seen.insert(memory) {
                let score = score as f64 / STEPS;
                hits.extend(fetch.admitted(memory)?.map(|row| Hit { row, score }));
            }
        }
        if is_all || hits.len() == count {
            return Ok(hits);
        }
        // A filter has refused most of them.
        depth = depth.saturating_mul(16);
    }
}

/// The size of the shelves together, and each one's terms, the rarest first.
fn terms(db: &Connection, shelves: &[Shelf], query: &str) -> Result<(Corpus, Vec<Term>)> {
    let words = bm25::query_words(query);
    let (mut corpus, mut terms) = (Corpus::default(), Vec::new());
    let mut holders = HashMap::<Word, i64>::default();
    for shelf in shelves {
        corpus.memories += shelf.size.memories;
        corpus.words += shelf.size.words;
        for list in words.iter().map(|word| List { shelf: shelf.number, word: *word }) {
            if let Some(length) = list.length(db)? {
                *holders.entry(list.word).or_default() += length;
                terms.push(Term { list, length, rarity: 0.0 });
            }
        }
    }
    for term in &mut terms {
        term.rarity = corpus.rarity(holders.get(&term.list.word).copied().unwrap_or_default());
    }
    terms.sort_by(|a, b| a.list.shelf.cmp(&b.list.shelf).then(b.rarity.total_cmp(&a.rarity)));
    Ok((corpus, terms))
}

/// The `depth` best scores on a shelf, with their memories, in no order.
fn best(
    db: &Connection,
    corpus: Corpus,
    terms: &[Term],
    depth: usize,
) -> Result<Vec<(Score, i64)>> {
    let mut scores = HashMap::<i64, Score>::default();
    let mut contenders: Option<Vec<i64>> = None;
    let mut left: Score = terms.iter().map(|term| term.score(bm25::HEAVIEST)).sum();
    for term in terms {
        // Weighing the scores is worth it only before a list of about their number, or longer.
        if scores.len() >= depth && term.length >= scores.len() as i64 / 4 {
            let bar = leaders(&scores, depth).into_iter().min().map_or(0, |(score, _)| score);
            if left < bar {
                scores.retain(|_, score| *score + left >= bar);
                scores.shrink_to_fit();
                contenders.insert(scores.keys().copied().collect()).sort_unstable();
            }
        }
        term.list.each(db, contenders.as_deref(), |posting| {
            let weight = corpus.weight(posting.count.into(), posting.length.into());
            *scores.entry(posting.memory).or_default() += term.score(weight);
        })?;
        left -= term.score(bm25::HEAVIEST);
    }
    Ok(leaders(&scores, depth))
}

fn leaders(scores: &HashMap<i64, Score>, depth: usize) -> Vec<(Score, i64)> {
    let mut all: Vec<_> = scores.iter().map(|(memory, score)| (*score, *memory)).collect();
    if depth < all.len() {
        all.select_nth_unstable_by_key(depth, |ranked| Reverse(*ranked));
        all.truncate(depth);
    }
    all
}
