//! Group commit: those that wait for the disk at the same time share one sync of the log.

use std::{
    fs::OpenOptions,
    path::{Path, PathBuf},
};

use memwarden_core::{Error, ErrorCode, Result};
use parking_lot::{Condvar, Mutex, MutexGuard};

#[derive(Debug)]
pub(super) struct Syncs {
    log: PathBuf,
    queue: Mutex<Queue>,
    ended: Condvar,
}

#[derive(Debug, Default)]
struct Queue {
    /// How many commits have waited, and how many of them are on disk.
    came: u64,
    done: u64,
    is_syncing: bool,
}

impl Syncs {
    pub fn new(log: PathBuf) -> Self {
        Self { log, queue: Mutex::default(), ended: Condvar::new() }
    }

    /// Returns once all that has been committed so far is on disk.
    pub fn wait(&self) -> Result<()> {
        let mut queue = self.queue.lock();
        queue.came += 1;
        let own = queue.came;
        self.ended.wait_while(&mut queue, |queue| queue.is_syncing && queue.done < own);
        if queue.done >= own {
            return Ok(());
        }
        let group = queue.came;
        queue.is_syncing = true;
        let synced = MutexGuard::unlocked(&mut queue, || sync(&self.log));
        queue.is_syncing = false;
        self.ended.notify_all();
        synced.map(|()| queue.done = group)
    }
}

pub(super) fn sync(path: &Path) -> Result<()> {
    let synced = OpenOptions::new().write(true).open(path).and_then(|file| file.sync_data());
    synced.map_err(|error| {
        Error::new(ErrorCode::Store, format!("cannot sync {}: {error}", path.display()))
    })
}
