//! Keeping the indexes in step with the memories.

use std::collections::{HashMap, hash_map::Entry};

use memwarden_core::{MemoryId, TenantId};
use rusqlite::{Connection, OptionalExtension, Result, params};

use super::search::Shelf;
use crate::{
    MemoryRow,
    bm25::{self, Bag, Word},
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
    /// The shelves that have been touched, as they are to be stored.
    shelves: HashMap<(TenantId, String), Shelf>,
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
                self.shelve(&row.tenant, shelf, number, is_added)?;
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

    /// Stores or removes a memory's vector.
    pub fn set_vector(
        &mut self,
        tenant: &TenantId,
        id: &MemoryId,
        vector: Option<&[f32]>,
    ) -> Result<()> {
        let find = "SELECT number, shelves FROM memories WHERE tenant = ? AND id = ?";
        let mut find = self.db.prepare_cached(find)?;
        let found = find.query_row([tenant.as_str(), id.as_str()], |row| row.try_into());
        let Some((memory, shelves)): Option<(i64, String)> = found.optional()? else {
            return Ok(());
        };
        if let Some(vector) = vector {
            let bytes: Vec<_> = vector.iter().flat_map(|float| float.to_le_bytes()).collect();
            let store = "INSERT OR REPLACE INTO vectors VALUES (?, ?)";
            self.db.prepare_cached(store)?.execute(params![memory, bytes])?;
        } else {
            self.db.prepare_cached("DELETE FROM vectors WHERE memory = ?")?.execute([memory])?;
        }
        let shelves: Vec<String> = serde_json::from_str(&shelves).unwrap_or_default();
        shelves.iter().try_for_each(|shelf| self.shelve(tenant, shelf, memory, true))
    }

    /// Takes a memory off a shelf, and perhaps puts it on with the vector that it has now.
    fn shelve(&mut self, tenant: &TenantId, name: &str, memory: i64, is_added: bool) -> Result<()> {
        let (db, shelf) = (self.db, self.shelf(tenant, name)?);
        let place = [shelf.number, memory];
        let had = "SELECT 1 FROM shelved WHERE shelf = ? AND memory = ? AND added > 0";
        shelf.removed += i64::from(db.prepare_cached(had)?.exists(place)?);
        if !is_added {
            let remove = "DELETE FROM shelved WHERE shelf = ? AND memory = ?";
            return db.prepare_cached(remove)?.execute(place).map(drop);
        }
        let has = db.prepare_cached("SELECT 1 FROM vectors WHERE memory = ?")?.exists([memory])?;
        shelf.added += i64::from(has);
        let added = if has { shelf.added } else { 0 };
        let mut add = db.prepare_cached("INSERT OR REPLACE INTO shelved VALUES (?, ?, ?)")?;
        add.execute([shelf.number, memory, added]).map(drop)
    }

    fn shelf(&mut self, tenant: &TenantId, name: &str) -> Result<&mut Shelf> {
        Ok(match self.shelves.entry((tenant.clone(), name.into())) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => {
                let make = format!(
                    "INSERT INTO shelves VALUES (NULL, ?, ?, 0, 0, 0, 0)
                     ON CONFLICT DO UPDATE SET words = words RETURNING {}",
                    Shelf::COLUMNS
                );
                let mut make = self.db.prepare_cached(&make)?;
                new.insert(make.query_row([tenant.as_str(), name], Shelf::of)?)
            }
        })
    }

    fn change(
        &mut self,
        tenant: &TenantId,
        name: &str,
        memory: i64,
        bag: &Bag,
        is_added: bool,
    ) -> Result<()> {
        let Shelf { number, size, .. } = self.shelf(tenant, name)?;
        let shelf = *number;
        let sign = if is_added { 1 } else { -1 };
        size.memories += sign;
        size.words += sign * bag.length;
        self.changes.extend(bag.counts.iter().map(|(word, count)| Change {
            shelf,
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
        let mut store = self.db.prepare_cached(
            "UPDATE shelves SET memories = ?, words = ?, added = ?, removed = ? WHERE shelf = ?",
        )?;
        self.shelves.drain().try_for_each(|(_, Shelf { number, size, added, removed })| {
            store.execute([size.memories, size.words, added, removed, number]).map(drop)
        })
    }
}
