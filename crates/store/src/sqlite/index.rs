//! Keeping the index of words in step with the memories.

use std::collections::HashMap;

use memwarden_core::TenantId;
use rusqlite::{Connection, Result, params};

use crate::{
    MemoryRow,
    bm25::{self, Bag, Corpus, Word},
};

/// How many changes are sorted at a time, which bounds the memory that a large batch takes.
const CHUNK: usize = 1 << 20;

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Change {
    shelf: i64,
    word: Word,
    tier: u8,
    memory: std::cmp::Reverse<i64>,
    /// A removal sorts before an addition of the same row.
    is_added: bool,
    count: i32,
    length: i32,
}

/// Collects a batch's changes, to make them in the index's own order.
pub(super) struct Indexer<'c> {
    db: &'c Connection,
    /// Each shelf's number, and how much it has grown.
    shelves: HashMap<(TenantId, String), (i64, Corpus)>,
    changes: Vec<Change>,
}

impl<'c> Indexer<'c> {
    pub fn new(db: &'c Connection) -> Self {
        Self { db, shelves: HashMap::new(), changes: Vec::new() }
    }

    pub fn replace(&mut self, number: i64, old: Option<&MemoryRow>, new: &MemoryRow) -> Result<()> {
        let same = old.filter(|old| old.text == new.text);
        let stays = |shelf: &String| {
            same.is_some_and(|old| old.shelves.contains(shelf) && new.shelves.contains(shelf))
        };
        for (row, is_added) in old.map(|old| (old, false)).into_iter().chain([(new, true)]) {
            let mut bag = None;
            for shelf in row.shelves.iter().filter(|shelf| !stays(shelf)) {
                self.change(
                    &row.tenant,
                    shelf,
                    number,
                    bag.get_or_insert_with(|| Bag::of(&row.text)),
                    is_added,
                )?;
            }
        }
        if self.changes.len() >= CHUNK { self.flush() } else { Ok(()) }
    }

    fn change(
        &mut self,
        tenant: &TenantId,
        name: &str,
        memory: i64,
        bag: &Bag,
        is_added: bool,
    ) -> Result<()> {
        let (shelf, growth) = match self.shelves.entry((tenant.clone(), name.into())) {
            std::collections::hash_map::Entry::Occupied(known) => known.into_mut(),
            std::collections::hash_map::Entry::Vacant(new) => {
                let make = "INSERT INTO shelves VALUES (NULL, ?, ?, 0, 0) ON CONFLICT DO UPDATE SET words = words RETURNING shelf";
                let shelf = self
                    .db
                    .prepare_cached(make)?
                    .query_row([tenant.as_str(), name], |row| row.get(0))?;
                new.insert((shelf, Corpus::default()))
            }
        };
        let sign = if is_added { 1 } else { -1 };
        growth.memories += sign;
        growth.words += sign * bag.length;
        self.changes.extend(bag.counts.iter().map(|(word, count)| Change {
            shelf: *shelf,
            word: *word,
            tier: bm25::tier(*count, bag.length) as u8,
            memory: std::cmp::Reverse(memory),
            is_added,
            count: *count as i32,
            length: bag.length as i32,
        }));
        Ok(())
    }

    pub fn flush(&mut self) -> Result<()> {
        let mut add =
            self.db.prepare_cached("INSERT OR IGNORE INTO postings VALUES (?, ?, ?, ?, ?, ?)")?;
        let mut remove = self.db.prepare_cached(
            "DELETE FROM postings WHERE shelf = ? AND word = ? AND tier = ? AND memory = ?",
        )?;
        let mut total = self.db.prepare_cached("INSERT INTO postings VALUES (?1, ?2, 0, 0, ?3, 0) ON CONFLICT DO UPDATE SET count = count + ?3")?;
        let mut unused = self.db.prepare_cached(
            "DELETE FROM postings WHERE shelf = ? AND word = ? AND tier = 0 AND count <= 0",
        )?;
        self.changes.sort_unstable();
        for changes in self.changes.chunk_by(|a, b| (a.shelf, a.word) == (b.shelf, b.word)) {
            let mut growth = 0;
            for Change { shelf, word, tier, memory, is_added, count, length } in changes {
                growth += if *is_added {
                    add.execute(params![shelf, word, tier, memory.0, count, length])? as i64
                } else {
                    -(remove.execute(params![shelf, word, tier, memory.0])? as i64)
                };
            }
            let Some(Change { shelf, word, .. }) = changes.first().filter(|_| growth != 0) else {
                continue;
            };
            total.execute([*shelf, *word, growth])?;
            if growth < 0 {
                unused.execute([shelf, word])?;
            }
        }
        self.changes.clear();
        let mut grow = self.db.prepare_cached(
            "UPDATE shelves SET memories = memories + ?, words = words + ? WHERE shelf = ?",
        )?;
        self.shelves.drain().try_for_each(|(_, (shelf, growth))| {
            grow.execute([growth.memories, growth.words, shelf]).map(drop)
        })
    }
}
