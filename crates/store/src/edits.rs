//! Levenshtein top-N, as every store computes it.

use std::cmp::Reverse;

use memwarden_core::screening::Example;
use rapidfuzz::distance::levenshtein::{Args, BatchComparator};

use crate::{Hit, MemoryRow};

/// How many characters of each text are compared. The work grows with the product of their lengths.
pub const COMPARED: usize = 1024;

/// Keeps the memories nearest to a query, of those that it is offered.
pub struct Nearest {
    query: BatchComparator<char>,
    count: usize,
    /// Each with its distance, nearest first.
    best: Vec<(usize, MemoryRow)>,
    text: Vec<char>,
}

impl Nearest {
    /// Looks for the `count` memories that are the fewest edits from `query`.
    pub fn new(query: &str, count: usize) -> Self {
        let query: Vec<_> = query.chars().take(COMPARED).collect();
        Self { query: BatchComparator::new(query), count, best: Vec::new(), text: Vec::new() }
    }

    /// Considers the memory with this number and text. `admitted` gives its row unless a filter refuses
    /// it, and is called only for a memory that would be among the best so far.
    pub fn offer<E>(
        &mut self,
        number: u64,
        text: &str,
        admitted: impl FnOnce() -> Result<Option<MemoryRow>, E>,
    ) -> Result<(), E> {
        let worst = self.best.last().filter(|_| self.best.len() == self.count);
        let most = Args::default().score_cutoff(worst.map_or(COMPARED, |(distance, _)| *distance));
        // A new question is compared with an example's question, and not with its solution.
        let example = Example::parse(text);
        let text = example.as_ref().map_or(text, |example| &example.question);
        self.text.clear();
        self.text.extend(text.chars().take(COMPARED));
        let Some(distance) = self.query.distance_with_args(self.text.iter().copied(), &most) else {
            return Ok(());
        };
        let place =
            self.best.binary_search_by_key(&(distance, Reverse(number)), |(distance, row)| {
                (*distance, Reverse(row.number))
            });
        // A memory that is on two shelves comes twice.
        if let Err(place) = place
            && place < self.count
            && let Some(row) = admitted()?
        {
            self.best.insert(place, (distance, row));
            self.best.truncate(self.count);
        }
        Ok(())
    }

    /// The best, each scored 1 / (1 + its distance).
    pub fn hits(self) -> Vec<Hit> {
        let hit = |(distance, row)| Hit { row, score: 1.0 / (1.0 + distance as f64) };
        self.best.into_iter().map(hit).collect()
    }
}
