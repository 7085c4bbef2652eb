//! Folding the log into the database in the background, where it delays no decision.

use std::{
    path::PathBuf,
    sync::{
        OnceLock,
        atomic::{AtomicUsize, Ordering},
        mpsc::{SyncSender, sync_channel},
    },
    thread::{self, JoinHandle},
};

/// About how many small commits go into the log between checkpoints.
const EVERY: usize = 500;

#[derive(Debug)]
pub(super) struct Checkpoints {
    path: PathBuf,
    written: AtomicUsize,
    /// Started when first needed, so that a short command has no thread.
    worker: OnceLock<Option<(SyncSender<()>, JoinHandle<()>)>>,
}

impl Checkpoints {
    pub fn new(path: PathBuf) -> Self {
        Self { path, written: AtomicUsize::new(0), worker: OnceLock::new() }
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
        let connection = super::open::connect(&self.path).ok()?;
        let work = move || {
            woken
                .iter()
                .for_each(|()| drop(connection.execute_batch("PRAGMA wal_checkpoint(PASSIVE)")))
        };
        Some((wake, thread::Builder::new().name("memwarden-checkpoint".into()).spawn(work).ok()?))
    }
}

impl Drop for Checkpoints {
    fn drop(&mut self) {
        if let Some((wake, thread)) = self.worker.take().flatten() {
            drop(wake);
            let _ = thread.join();
        }
    }
}
