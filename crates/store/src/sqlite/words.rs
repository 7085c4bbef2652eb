//! Ranking by BM25.
//!
//! A search reads a bounded number of postings: all those of rare words, and the weightiest of common
//! ones. If it had to leave any out, it scores the best candidates again from their text.

use std::collections::{HashMap, HashSet};

use rusqlite::{Connection, OptionalExtension, Result};

use super::search::{Fetch, Shelf};
use crate::{
    Hit,
    bm25::{self, Bag, Corpus, Word},
};

const POSTINGS: i64 = 8000;

/// How many candidates are scored again, beyond those asked for.
const SPARE: usize = 60;

/// One word's memories on one shelf.
struct List {
    shelf: i64,
    word: Word,
    length: i64,
}

struct Plan {
    corpus: Corpus,
    /// Shortest first.
    lists: Vec<List>,
    rarities: HashMap<Word, f64>,
}

pub(super) fn rank(
    db: &Connection,
    shelves: &[Shelf],
    query: &str,
    count: usize,
    fetch: &mut Fetch<'_>,
) -> Result<Vec<Hit>> {
    let plan = Plan::new(db, shelves, query)?;
    let (mut budget, mut refused) = (POSTINGS, HashSet::new());
    loop {
        let (candidates, is_exact) = plan.candidates(db, budget)?;
        let wanted = if is_exact { count } else { count.saturating_add(SPARE) };
        let (mut found, mut seen) = (Vec::new(), HashSet::new());
        for (score, number) in candidates {
            if found.len() == wanted {
                break;
            }
            if refused.contains(&number) || !seen.insert(number) {
                continue;
            }
            let Some(row) = fetch.admitted(number)? else {
                refused.insert(number);
                continue;
            };
            let score = if is_exact { score } else { plan.score(&Bag::of(&row.text)) };
            found.push(Hit { row, score });
        }
        if is_exact || found.len() >= count {
            return Ok(Hit::best(found, count));
        }
        // A filter has refused most of them.
        budget = budget.saturating_mul(8);
    }
}

impl Plan {
    fn new(db: &Connection, shelves: &[Shelf], query: &str) -> Result<Self> {
        let mut length_of = db.prepare_cached(
            "SELECT count FROM postings WHERE shelf = ? AND word = ? AND tier = 0",
        )?;
        let words = bm25::query_words(query);
        let (mut corpus, mut lists, mut holders) =
            (Corpus::default(), Vec::new(), HashMap::<Word, i64>::new());
        for &Shelf { number: shelf, size, .. } in shelves {
            corpus.memories += size.memories;
            corpus.words += size.words;
            for word in &words {
                if let Some(length) =
                    length_of.query_row([shelf, *word], |row| row.get(0)).optional()?
                {
                    *holders.entry(*word).or_default() += length;
                    lists.push(List { shelf, word: *word, length });
                }
            }
        }
        lists.sort_by_key(|list| (list.length, list.word, list.shelf));
        let rarities =
            holders.into_iter().map(|(word, holders)| (word, corpus.rarity(holders))).collect();
        Ok(Self { corpus, lists, rarities })
    }

    /// Scores and memories, best first, from about `budget` postings, and whether those were all.
    /// A memory that is on two shelves comes twice.
    fn candidates(&self, db: &Connection, mut budget: i64) -> Result<(Vec<(f64, i64)>, bool)> {
        let mut postings = db.prepare_cached(
            "SELECT memory, count, length FROM postings WHERE shelf = ? AND word = ? AND tier > 0 ORDER BY tier, memory DESC",
        )?;
        let mut scores = HashMap::<(i64, i64), f64>::new();
        let fits = self.lists.iter().map(|list| list.length).sum::<i64>() <= budget;
        for (list, left) in self.lists.iter().zip((1..=self.lists.len() as i64).rev()) {
            // A rare word says more than a common one, so it may take most of what is left.
            let share = if list.length <= budget * 3 / 4 || fits {
                list.length
            } else {
                (budget / left).max(1)
            };
            budget -= share;
            let rarity = self.rarities.get(&list.word).copied().unwrap_or_default();
            let rows = postings
                .query_map([list.shelf, list.word], |row| <(i64, i64, i64)>::try_from(row))?;
            for row in rows.take(usize::try_from(share).unwrap_or(0)) {
                let (memory, count, length) = row?;
                // Rounded, so that equal memories tie in whatever order their words are added.
                *scores.entry((list.shelf, memory)).or_default() +=
                    rounded(rarity * self.corpus.weight(count, length));
            }
        }
        let mut candidates: Vec<_> =
            scores.into_iter().map(|((_, memory), score)| (score, memory)).collect();
        candidates.sort_unstable_by(|a, b| b.0.total_cmp(&a.0).then(b.1.cmp(&a.1)));
        Ok((candidates, fits))
    }

    fn score(&self, bag: &Bag) -> f64 {
        let term = |(word, count): &(Word, i64)| {
            Some(rounded(self.rarities.get(word)? * self.corpus.weight(*count, bag.length)))
        };
        bag.counts.iter().filter_map(term).sum()
    }
}

/// A score in whole steps of a power of two, whose sums are exact.
fn rounded(score: f64) -> f64 {
    const STEPS: f64 = (1 << 30) as f64;
    (score * STEPS).round() / STEPS
}
