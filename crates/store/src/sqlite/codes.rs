//! A copy in memory of each searched shelf's vectors, at one byte a dimension.

use std::sync::Arc;

use hashlink::LinkedHashMap;
use parking_lot::{Mutex, RwLock};
use rusqlite::{Connection, Result};
use simsimd::SpatialSimilarity;

use super::{columns::floats, shelf::Shelf};

/// Past this size in all, the copies that were searched longest ago are dropped.
const BUDGET: usize = 1 << 30;

/// The copies, by shelf.
#[derive(Debug, Default)]
pub(super) struct Copies(Mutex<Recent>);

#[derive(Debug, Default)]
struct Recent {
    /// Each with its size in bytes.
    shelves: LinkedHashMap<i64, (Arc<RwLock<Codes>>, usize)>,
    bytes: usize,
}

/// One shelf's vectors, in the order in which they came onto it.
#[derive(Debug, Default)]
struct Codes {
    /// The shelf's counters, as of this copy.
    added: i64,
    removed: i64,
    entries: Vec<Entry>,
    /// One code an entry, end to end.
    codes: Vec<i8>,
}

#[derive(Debug, Clone, Copy)]
struct Entry {
    added: i64,
    memory: i64,
    scale: f32,
}

/// Appends a vector's code, and gives what to multiply it by to get the vector back.
fn encode(vector: &[f32], codes: &mut Vec<i8>) -> f32 {
    let largest = vector.iter().fold(f32::MIN_POSITIVE, |largest, x| largest.max(x.abs()));
    let factor = 127.0 / largest;
    codes.extend(vector.iter().map(|x| (x * factor + 0.5f32.copysign(*x)) as i8));
    largest / 127.0
}

impl Copies {
    /// Adds each of a shelf's memories to `scores`, with about its dot product with `query`.
    pub fn scan(
        &self,
        db: &Connection,
        shelf: &Shelf,
        query: &[f32],
        scores: &mut Vec<(f32, i64)>,
    ) -> Result<()> {
        let copy = self.resized(shelf.number, None);
        if copy.read().is_behind(shelf) {
            let mut copy = copy.write();
            copy.catch_up(db, shelf, query.len())?;
            let bytes = copy.codes.len() + size_of_val(copy.entries.as_slice());
            self.resized(shelf.number, Some(bytes));
        }
        let (copy, mut coded) = (copy.read(), Vec::new());
        let scale = encode(query, &mut coded);
        let codes = copy.codes.chunks_exact(query.len().max(1));
        scores.extend(copy.entries.iter().zip(codes).map(|(entry, code)| {
            let product = i8::dot(code, &coded).unwrap_or_default() as f32;
            (product * entry.scale * scale, entry.memory)
        }));
        Ok(())
    }

    pub fn clear(&self) {
        *self.0.lock() = Recent::default();
    }

    /// A shelf's copy, which is now the last to be dropped.
    fn resized(&self, shelf: i64, bytes: Option<usize>) -> Arc<RwLock<Codes>> {
        let mut recent = self.0.lock();
        let (copy, before) = recent.shelves.remove(&shelf).unwrap_or_default();
        let bytes = bytes.unwrap_or(before);
        recent.bytes = recent.bytes - before + bytes;
        while recent.bytes > BUDGET
            && let Some((_, (_, freed))) = recent.shelves.pop_front()
        {
            recent.bytes -= freed;
        }
        recent.shelves.insert(shelf, (copy.clone(), bytes));
        copy
    }
}

impl Codes {
    /// A copy may also be ahead of an old snapshot, in which a search then fails to fetch some hits.
    fn is_behind(&self, shelf: &Shelf) -> bool {
        self.added < shelf.added || self.removed < shelf.removed
    }

    fn catch_up(&mut self, db: &Connection, shelf: &Shelf, dimension: usize) -> Result<()> {
        if self.removed < shelf.removed {
            if !self.entries.is_empty() {
                self.drop_removed(db, shelf, dimension)?;
            }
            self.removed = shelf.removed;
        }
        let mut new = db.prepare_cached(
            "SELECT added, memory, vector FROM shelved JOIN vectors USING (memory)
             WHERE shelf = ? AND added > 0 AND added > ? ORDER BY added",
        )?;
        let (mut rows, mut vector) = (new.query([shelf.number, self.added])?, Vec::new());
        while let Some(row) = rows.next()? {
            let (added, memory) = (row.get(0)?, row.get(1)?);
            vector.clear();
            vector.extend(floats(row.get_ref(2)?.as_bytes()?));
            if vector.len() == dimension {
                self.entries.push(Entry { added, memory, scale: encode(&vector, &mut self.codes) });
            }
            self.added = added;
        }
        self.added = self.added.max(shelf.added);
        Ok(())
    }

    fn drop_removed(&mut self, db: &Connection, shelf: &Shelf, dimension: usize) -> Result<()> {
        let query = "SELECT added FROM shelved WHERE shelf = ? AND added > 0 ORDER BY added";
        let left: Vec<i64> = super::columns::all(db, query, &[&shelf.number], |row| row.get(0))?;
        let (mut from, mut to) = (0, 0);
        self.entries.retain(|entry| {
            let stays = left.binary_search(&entry.added).is_ok();
            if stays {
                self.codes.copy_within(from..from + dimension, to);
                to += dimension;
            }
            from += dimension;
            stays
        });
        self.codes.truncate(to);
        Ok(())
    }
}
