//! A search, and what it finds.

use memwarden_core::{TenantId, memory::Shelf};

use crate::MemoryRow;

/// What to rank by.
#[derive(Debug, Clone, Copy)]
pub enum Method<'a> {
    /// The BM25 score of this query, as [`crate::bm25`] gives it. A memory must share a word with it.
    Words(&'a str),
    /// The edit distance to this text, as [`crate::edits::Nearest`] finds and scores it.
    Edits(&'a str),
    /// The dot product with this vector, from -1 to 1. A memory must have a vector. The caller sees to
    /// it that all vectors are of unit length and have the same dimension.
    Vector(&'a [f32]),
}

/// A search.
#[derive(Debug, Clone, Copy)]
pub struct Ranking<'a> {
    /// The tenant to search in.
    pub tenant: &'a TenantId,
    /// The shelves to search. Nothing on another affects the result. `None` is every author's own.
    pub shelves: Option<&'a [Shelf]>,
    /// What to rank by.
    pub method: Method<'a>,
    /// How many memories at most.
    pub count: usize,
}

/// A memory that a search found.
#[derive(Debug, Clone, PartialEq)]
pub struct Hit {
    /// The memory.
    pub row: MemoryRow,
    /// Higher is better. Its scale is the method's.
    pub score: f64,
}

impl Hit {
    /// The best `count` of these, best first; among equals, the latest first.
    pub fn best(mut hits: Vec<Self>, count: usize) -> Vec<Self> {
        hits.sort_by(|a, b| b.score.total_cmp(&a.score).then(b.row.number.cmp(&a.row.number)));
        hits.truncate(count);
        hits
    }
}
