//! The embedded store.

mod boots;
mod checkpoints;
mod codes;
mod columns;
mod connection;
mod index;
mod migrate;
mod open;
mod postings;
mod purge;
mod read;
mod replace;
mod search;
mod shelf;
mod syncs;
mod vectors;
mod words;
mod write;

use std::{
    ops::Deref,
    path::{Path, PathBuf},
    sync::Arc,
};

use memwarden_core::{Error, ErrorCode, Result, refuse};
pub use open::SqliteOptions;
use parking_lot::{Mutex, MutexGuard};
use rusqlite::{Connection, MAIN_DB};

use self::{
    checkpoints::Checkpoints,
    codes::Copies,
    syncs::{Syncs, sync},
};
use crate::{Batch, Lock, Read, Store, Transaction};

/// A SQLite database, in a file or in memory. It has one writer at a time, so every lock is the same.
#[derive(Debug)]
pub struct Sqlite {
    // First, so that its thread has ended when the last connection closes and folds the log in.
    file: Option<File>,
    writer: Arc<Mutex<Connection>>,
    copies: Copies,
}

#[derive(Debug)]
struct File {
    path: PathBuf,
    syncs: Syncs,
    /// Whether every commit waits for the disk, and not only those that ask.
    sync_all: bool,
    /// The name of this boot, if an earlier one may have lost commits.
    after_cut: Option<String>,
    readers: Vec<Mutex<Connection>>,
    checkpoints: Checkpoints,
}

/// A connection inside a transaction, which is rolled back unless it was committed.
struct Held<'s> {
    file: Option<&'s File>,
    copies: &'s Copies,
    connection: MutexGuard<'s, Connection>,
}

fn fault(error: rusqlite::Error) -> Error {
    Error::new(ErrorCode::Store, format!("the store failed: {error}"))
}

impl Deref for Held<'_> {
    type Target = Connection;

    fn deref(&self) -> &Connection {
        &self.connection
    }
}

impl Held<'_> {
    fn run(&self, statement: &str) -> Result<()> {
        self.prepare_cached(statement)
            .and_then(|mut statement| statement.execute([]))
            .map(drop)
            .map_err(fault)
    }
}

impl Drop for Held<'_> {
    fn drop(&mut self) {
        // If this fails, so does the connection's next BEGIN, which reports it.
        if !self.is_autocommit() {
            let _ = self.run("ROLLBACK");
        }
    }
}

impl Store for Sqlite {
    fn begin(&self, _: Lock<'_>) -> Result<Box<dyn Transaction + '_>> {
        let held =
            Held { file: self.file.as_ref(), copies: &self.copies, connection: self.writer.lock() };
        held.run("BEGIN IMMEDIATE")?;
        Ok(Box::new(held))
    }

    fn snapshot(&self) -> Result<Box<dyn Read + '_>> {
        let readers = self.file.as_ref().map_or(&[][..], |file| &file.readers);
        let idle = readers.iter().find_map(Mutex::try_lock);
        let connection = idle.unwrap_or_else(|| readers.last().unwrap_or(&*self.writer).lock());
        let held = Held { file: self.file.as_ref(), copies: &self.copies, connection };
        held.run("BEGIN")?;
        Ok(Box::new(held))
    }

    fn numbers_densely(&self) -> bool {
        true
    }

    fn is_read_only(&self) -> bool {
        self.writer.lock().is_readonly(MAIN_DB).unwrap_or(false)
    }

    fn after_power_cut(&self, recover: &dyn Fn() -> Result<()>) -> Result<()> {
        let Some(File { after_cut: Some(boot), .. }) = &self.file else { return Ok(()) };
        recover()?;
        boots::settle(&self.writer.lock(), boot).map_err(fault)
    }

    fn purge(&self) -> Result<()> {
        self.copies.clear();
        self.rewrite_tables().map_err(fault)?;
        if let Some(file) = &self.file
            && !purge::empty_log(&file.path).map_err(fault)?
        {
            refuse!(
                Store,
                "the text is erased, but another process is reading the store, so its log still has old \
                 pages; they go when the store is next opened"
            );
        }
        Ok(())
    }

    fn backup(&self, to: &Path) -> Result<()> {
        let Some(name) = to.to_str() else {
            refuse!(Store, "the name of a backup must be valid Unicode")
        };
        connection::create_private(to)
            .map_err(|error| Error::new(ErrorCode::Store, format!("{}: {error}", to.display())))?;
        let name = if to.is_absolute() { name.into() } else { format!("./{name}") };
        let copy = |from: &Connection| from.execute("VACUUM INTO ?", [&name]).map(drop);
        let copied = match &self.file {
            Some(file) => connection::connect(&file.path).and_then(|reader| copy(&reader)),
            None => copy(&self.writer.lock()),
        };
        copied
            .map_err(fault)
            .and_then(|()| sync(to))
            .inspect_err(|_| drop(std::fs::remove_file(to)))
    }
}

impl Transaction for Held<'_> {
    fn audit_id(&mut self, after: u64) -> Result<u64> {
        if after > 0 {
            return Ok(after + 1);
        }
        let mut last = self.prepare_cached("SELECT max(id) FROM audit").map_err(fault)?;
        let last: Option<i64> = last.query_row([], |row| row.get(0)).map_err(fault)?;
        Ok(last.unwrap_or(0).max(0).cast_unsigned() + 1)
    }

    fn commit(self: Box<Self>, batch: &Batch) -> Result<()> {
        write::batch(&self, batch).map_err(fault)?;
        self.run("COMMIT")?;
        let Some(file) = self.file else { return Ok(()) };
        // Others write while this waits for the disk.
        drop(self);
        file.checkpoints.committed(1 + 4 * batch.memories.len());
        if batch.sync || file.sync_all { file.syncs.wait() } else { Ok(()) }
    }
}
