//! Folding the log into the database in the background, where it delays no decision.

use std::{
    path::PathBuf,
    sync::{
        Arc, OnceLock,
        atomic::{AtomicUsize, Ordering},
        mpsc::{SyncSender, sync_channel},
    },
    thread::{self, JoinHandle},
};

use parking_lot::Mutex;
use rusqlite::Connection;

/// About how many small commits go into the log between checkpoints.
const EVERY: usize = 1000;

/// The pages in the log at which it is to start over.
const LONG: i64 = 16_000;

/// The pages at which a commit makes the checkpoint itself, which is slow.
pub(super) const BACKSTOP: i64 = 32_000;

#[derive(Debug)]
pub(super) struct Checkpoints {
    path: PathBuf,
    writer: Arc<Mutex<Connection>>,
    written: AtomicUsize,
    /// Started when first needed, so that a short command has no thread.
    worker: OnceLock<Option<(SyncSender<()>, JoinHandle<()>)>>,
}

impl Checkpoints {
    pub fn new(path: PathBuf, writer: Arc<Mutex<Connection>>) -> Self {
        Self { path, writer, written: AtomicUsize::new(0), worker: OnceLock::new() }
    }

    /// Notes a commit of about this many small ones' size.
    pub fn committed(&self, size: usize) {
        if self.written.fetch_add(size, Ordering::Relaxed) + size < EVERY {
            return;
        }
        self.written.store(0, Ordering::Relaxed);
        // Nothing is lost when any of this fails: a commit checkpoints a log that has grown long.
        if let Some((wake, _)) = self.worker.get_or_init(|| self.start()) {
            let _ = wake.try_send(());
        }
    }

    fn start(&self) -> Option<(SyncSender<()>, JoinHandle<()>)> {
        let (wake, woken) = sync_channel(1);
        let connection = super::connection::connect(&self.path).ok()?;
        let writer = self.writer.clone();
        let work = move || woken.iter().for_each(|()| fold_in(&connection, &writer));
        Some((wake, thread::Builder::new().name("memwarden-checkpoint".into()).spawn(work).ok()?))
    }
}

fn fold_in(db: &Connection, writer: &Mutex<Connection>) {
    let checkpoint =
        || db.query_row("PRAGMA wal_checkpoint(PASSIVE)", [], |row| row.get(1)).unwrap_or(0_i64);
    if checkpoint() < LONG {
        return;
    }
    // The log starts over only once all of it is folded in, which a busy writer never lets happen. So
    // it is made to wait, but only for the last of several rounds that each have less to do.
    (0..4).for_each(|_| _ = checkpoint());
    let _waits = writer.lock();
    checkpoint();
}

impl Drop for Checkpoints {
    fn drop(&mut self) {
        if let Some((wake, thread)) = self.worker.take().flatten() {
            drop(wake);
            let _ = thread.join();
        }
    }
}
