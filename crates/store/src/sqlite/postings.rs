//! Each word's memories on a shelf, packed in blocks so that a search reads few rows.

use rusqlite::{Connection, OptionalExtension, Result, params};

use crate::bm25::Word;

/// The most postings in a block. That keeps a row within its page.
const BLOCK: usize = 128;

/// The bound of a list's last block, which also counts the whole list.
const END: i64 = i64::MAX;

/// That a memory of `length` words has a word `count` times.
#[derive(Clone, Copy)]
pub(super) struct Posting {
    pub memory: i64,
    pub count: u32,
    pub length: u32,
}

/// The postings of one word on one shelf, in the order of their memories.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct List {
    pub shelf: i64,
    pub word: Word,
}

/// A posting as it is stored, with the step from the memory before it.
type Packed = (u64, u32, u32);

fn pack(postings: &[Posting]) -> Result<Vec<u8>> {
    let mut before = 0;
    let step = |posting: &Posting| {
        let step = posting.memory.wrapping_sub(std::mem::replace(&mut before, posting.memory));
        (step.cast_unsigned(), posting.count, posting.length)
    };
    postcard::to_allocvec(&postings.iter().map(step).collect::<Vec<Packed>>())
        .map_err(|error| rusqlite::Error::ToSqlConversionFailure(error.into()))
}

/// A block that has been spoilt reads as empty, so that it cannot stop a revocation.
fn unpack(block: &[u8]) -> impl Iterator<Item = Posting> + use<> {
    let mut memory = 0_i64;
    let packed: Vec<Packed> = postcard::from_bytes(block).unwrap_or_default();
    packed.into_iter().map(move |(step, count, length)| {
        memory = memory.wrapping_add(step.cast_signed());
        Posting { memory, count, length }
    })
}

impl List {
    /// How many postings it has, unless that is none.
    pub fn length(self, db: &Connection) -> Result<Option<i64>> {
        db.prepare_cached("SELECT total FROM terms WHERE shelf = ? AND word = ? AND bound = ?")?
            .query_row([self.shelf, self.word, END], |row| row.get(0))
            .optional()
    }

    /// Visits its postings: all, or those of some memories, which are in order.
    pub fn each(
        self,
        db: &Connection,
        mut only: Option<&[i64]>,
        mut visit: impl FnMut(Posting),
    ) -> Result<()> {
        let mut blocks = db.prepare_cached(
            "SELECT bound, block FROM terms WHERE shelf = ? AND word = ? ORDER BY bound",
        )?;
        let mut blocks = blocks.query([self.shelf, self.word])?;
        while let Some(row) = blocks.next()? {
            let (bound, block): (i64, _) = (row.get(0)?, row.get_ref(1)?.as_bytes()?);
            let Some(later) = &mut only else {
                unpack(block).for_each(&mut visit);
                continue;
            };
            let here = later.split_off(..later.partition_point(|memory| *memory <= bound));
            if let Some(here) = here.filter(|here| !here.is_empty()) {
                let mut here = here.iter().peekable();
                for posting in unpack(block) {
                    while here.next_if(|memory| **memory < posting.memory).is_some() {}
                    if here.peek() == Some(&&posting.memory) {
                        visit(posting);
                    }
                }
            }
        }
        Ok(())
    }

    /// Puts each of these in the place of its memory's posting. They are in the order of their memories,
    /// and the last for a memory stands. One with a count of 0 only removes.
    pub fn change(self, db: &Connection, changes: impl Iterator<Item = Posting>) -> Result<()> {
        let (mut changes, mut growth) = (changes.peekable(), 0);
        loop {
            let (bound, total, mut block) =
                self.block(db, changes.peek().map_or(END, |next| next.memory))?;
            growth -= block.len() as i64;
            block.extend(std::iter::from_fn(|| changes.next_if(|next| next.memory <= bound)));
            block.sort_by_key(|posting| posting.memory);
            let latest = block.chunk_by(|a, b| a.memory == b.memory).filter_map(<[_]>::last);
            let block: Vec<_> = latest.filter(|posting| posting.count > 0).copied().collect();
            growth += block.len() as i64;
            let mut parts = block.chunks(BLOCK);
            let rest = parts.next_back().unwrap_or_default();
            for full in parts {
                self.write(db, full.last().map_or(bound, |last| last.memory), 0, full)?;
            }
            if bound == END {
                return self.write(db, END, total.saturating_add(growth), rest);
            }
            self.write(db, bound, 0, rest)?;
        }
    }

    /// The bound, total and postings of the block in which a memory belongs.
    fn block(self, db: &Connection, memory: i64) -> Result<(i64, i64, Vec<Posting>)> {
        let mut find = db.prepare_cached(
            "SELECT bound, total, block FROM terms
             WHERE shelf = ? AND word = ? AND bound >= ? ORDER BY bound LIMIT 1",
        )?;
        let found = find.query_row([self.shelf, self.word, memory], |row| {
            Ok((row.get(0)?, row.get(1)?, unpack(row.get_ref(2)?.as_bytes()?).collect()))
        });
        Ok(found.optional()?.unwrap_or((END, 0, Vec::new())))
    }

    fn write(self, db: &Connection, bound: i64, total: i64, block: &[Posting]) -> Result<()> {
        if block.is_empty() && total <= 0 {
            db.prepare_cached("DELETE FROM terms WHERE shelf = ? AND word = ? AND bound = ?")?
                .execute([self.shelf, self.word, bound])?;
        } else {
            db.prepare_cached("INSERT OR REPLACE INTO terms VALUES (?, ?, ?, ?, ?)")?
                .execute(params![self.shelf, self.word, bound, total, pack(block)?])?;
        }
        Ok(())
    }
}
