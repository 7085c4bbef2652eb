//! Keeping the indexes in step with the memories.

use std::collections::{HashMap, hash_map::Entry};

use memwarden_core::{MemoryId, TenantId};
use rusqlite::{Connection, OptionalExtension, Result, params};

use super::{
    postings::{List, Posting},
    shelf::Shelf,
};
use crate::{MemoryRow, bm25::Bag};

/// How many changes are sorted at a time, which bounds the memory that a large batch takes.
const CHUNK: usize = 1 << 20;

/// Collects a batch's changes, to make them in the index's own order.
pub(super) struct Indexer<'c> {
    db: &'c Connection,
    /// The shelves that have been touched, as they are to be stored.
    shelves: HashMap<(TenantId, String), Shelf>,
    changes: Vec<(List, Posting)>,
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

    /// Indexes the words of every memory again.
    pub fn afresh(mut self) -> Result<()> {
        self.db.execute_batch("DELETE FROM terms; UPDATE shelves SET memories = 0, words = 0")?;
        let mut all = self.db.prepare("SELECT number, tenant, shelves, text FROM memories")?;
        let mut rows = all.query([])?;
        while let Some(row) = rows.next()? {
            let text = |at| Result::<_>::Ok(String::from_utf8_lossy(row.get_ref(at)?.as_bytes()?));
            let (tenant, bag) = (TenantId::from(&*text(1)?), Bag::of(&text(3)?));
            for shelf in serde_json::from_str::<Vec<String>>(&text(2)?).unwrap_or_default() {
                self.change(&tenant, &shelf, row.get(0)?, &bag, true)?;
            }
            if self.changes.len() >= CHUNK {
                self.flush()?;
            }
        }
        self.flush()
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
        self.changes.extend(bag.counts.iter().map(|(word, count)| {
            let count = if is_added { *count as u32 } else { 0 };
            (List { shelf, word: *word }, Posting { memory, count, length: bag.length as u32 })
        }));
        Ok(())
    }

    pub fn flush(&mut self) -> Result<()> {
        // The sort is stable, so that the last change to a posting stands.
        self.changes.sort_by_key(|(list, posting)| (*list, posting.memory));
        for changes in self.changes.chunk_by(|a, b| a.0 == b.0) {
            if let Some((list, _)) = changes.first() {
                list.change(self.db, changes.iter().map(|(_, posting)| *posting))?;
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
