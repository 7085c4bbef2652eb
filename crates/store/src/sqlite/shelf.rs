//! What all the methods of ranking share: the shelves to search, and fetching what they find.

use rusqlite::{CachedStatement, OptionalExtension, Result};

use super::columns;
use crate::{MemoryRow, bm25::Corpus};

/// A row of the table `shelves`.
pub(super) struct Shelf {
    pub number: i64,
    pub size: Corpus,
    pub added: i64,
    pub removed: i64,
}

impl Shelf {
    pub const COLUMNS: &str = "shelf, memories, words, added, removed";

    pub fn of(row: &rusqlite::Row<'_>) -> Result<Self> {
        let (number, memories, words, added, removed) = row.try_into()?;
        Ok(Self { number, size: Corpus { memories, words }, added, removed })
    }
}

/// Fetches memories by number, through the caller's filter.
pub(super) struct Fetch<'a> {
    pub query: CachedStatement<'a>,
    pub admits: &'a dyn Fn(&MemoryRow) -> bool,
}

impl Fetch<'_> {
    pub fn admitted(&mut self, number: i64) -> Result<Option<MemoryRow>> {
        Ok(self.query.query_row([number], columns::memory).optional()?.filter(self.admits))
    }
}
