//! Long work that blocks no writer.
//!
//! An erasure or a large revocation takes effect in one transaction, which also stores a [`Job`]. No recall
//! returns what a job lists. The rest is done in short transactions, each of which may be repeated, so any
//! process can finish the job after a crash.
//!
//! Until a job is done, a listing may show a memory as it was.

use std::{
    collections::{HashMap, HashSet},
    sync::atomic::{AtomicBool, Ordering::Relaxed},
    time::{Duration, Instant},
};

use memwarden_store::{RecordFilter, RecordKey};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::{revoke::Revoking, scrub::Erasing};
use crate::{
    Memory, MemoryId, Result, Target, TenantId, Timestamp, Warden,
    state::{Reading, Work, kind, nonce},
};

/// About how much one transaction does, in bytes of text.
pub(super) const STEP: usize = 128 << 10;
/// What a row counts as, beside its text.
pub(super) const ROW: usize = 500;
/// How many memories are read at a time.
pub(super) const FEW: usize = 16;
/// A job that is this old may have lost its process.
const STALE: Duration = Duration::from_secs(300);
/// How many expired memories a recall passes over before they are taken out of the index.
const EXPIRED: usize = 32;

/// Its JSON is part of the stored format.
#[derive(Serialize, Deserialize)]
pub(super) struct Job {
    name: String,
    time: Timestamp,
    pub tenant: TenantId,
    pub target: Target,
    /// What is to be erased or withdrawn.
    pub memories: Vec<MemoryId>,
    pub task: Task,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Task {
    Revoke(Revoking),
    Erase(Erasing),
    /// The last part of an erasure.
    Purge,
}

/// What a recall has found to be due. It is done once no lock is held.
#[derive(Default)]
pub(crate) struct Chores {
    expired: Mutex<HashMap<TenantId, HashSet<MemoryId>>>,
    has_stale_job: AtomicBool,
    finishing: Mutex<()>,
}

impl Chores {
    pub fn met_expired(&self, tenant: &TenantId, ids: HashSet<MemoryId>) {
        if ids.len() >= EXPIRED {
            self.expired.lock().entry(tenant.clone()).or_default().extend(ids);
        }
    }
}

pub(super) fn cost(memory: &Memory) -> usize {
    ROW + memory.text.len()
}

impl Job {
    pub fn new(
        (tenant, target): (&TenantId, &Target),
        time: Timestamp,
        memories: Vec<MemoryId>,
        task: Task,
    ) -> Result<Self> {
        let (tenant, target) = (tenant.clone(), target.clone());
        Ok(Self { name: nonce()?, time, tenant, target, memories, task })
    }

    pub fn key(&self) -> RecordKey {
        kind::key(&self.tenant, kind::PENDING, &self.name)
    }

    pub fn store(&self, work: &mut Work<'_>) -> Result<()> {
        work.put(self.key(), "", "", self)
    }
}

impl Warden {
    /// Finishes the erasures and revocations that were cut short. Opening a store starts this in the
    /// background; call it to wait until they are done.
    pub fn finish_pending(&self) -> Result<()> {
        let _alone = self.0.chores.finishing.lock();
        let filter = RecordFilter { kind: kind::PENDING, ..RecordFilter::default() };
        let mut jobs: Vec<Job> = self.reading(|read| read.records(&filter))?;
        // A purge may fail for a reader, and must not hold up the others.
        jobs.sort_by_key(|job| matches!(job.task, Task::Purge));
        jobs.into_iter().try_for_each(|job| self.finish(job))
    }

    pub(super) fn finish(&self, job: Job) -> Result<()> {
        match &job.task {
            Task::Revoke(_) => self.go_on_revoking(&job.key())?,
            Task::Erase(erasing) => {
                self.scrub(&job, erasing, false)?;
                return self.end_erasure(job);
            }
            Task::Purge => self.0.store.purge()?,
        }
        self.in_step(&job.tenant, |work| {
            work.batch.deleted.push(job.key());
            work.batch.sync = true;
            Ok(())
        })
    }

    /// The job has texts itself, which must go before the purge.
    pub(super) fn end_erasure(&self, job: Job) -> Result<()> {
        let job = Job { memories: Vec::new(), task: Task::Purge, ..job };
        self.in_step(&job.tenant, |work| job.store(work))?;
        self.finish(job)
    }

    /// Has a thread finish what is pending. If that fails the jobs stay, and are tried again.
    pub(crate) fn resume(&self) -> Result<()> {
        let filter = RecordFilter { kind: kind::PENDING, limit: Some(1), ..Default::default() };
        if !self.0.chores.finishing.is_locked()
            && !self.reading(|read| read.db.records(&filter))?.is_empty()
        {
            let warden = Self(self.0.clone(), None, None, None);
            let thread = std::thread::Builder::new().name("memwarden-pending".into());
            drop(thread.spawn(move || warden.finish_pending()));
        }
        Ok(())
    }

    /// The memories that are erased or revoked, although their rows may not say so yet.
    pub(crate) fn going(
        &self,
        read: &mut Reading<'_>,
        tenant: &TenantId,
    ) -> Result<HashSet<MemoryId>> {
        #[derive(Deserialize)]
        struct Listed {
            time: Timestamp,
            memories: Vec<MemoryId>,
        }
        let tenant = Some(tenant.as_str());
        let jobs: Vec<Listed> =
            read.records(&RecordFilter { kind: kind::PENDING, tenant, ..Default::default() })?;
        if jobs.iter().any(|job| self.now().since(job.time) > STALE) {
            self.0.chores.has_stale_job.store(true, Relaxed);
        }
        Ok(jobs.into_iter().flat_map(|job| job.memories).collect())
    }

    /// No answer depends on these, so one that fails is left to the next recall that finds it due.
    pub(crate) fn do_chores(&self) {
        if self.0.chores.has_stale_job.swap(false, Relaxed) {
            self.resume().ok();
        }
        let expired = std::mem::take(&mut *self.0.chores.expired.lock());
        for (tenant, ids) in expired {
            let unshelve = |work: &mut Work<'_>, ids: &[MemoryId]| {
                let mut done = 0;
                for mut row in work.read().db.memories_by_id(&tenant, ids)? {
                    done += ROW + row.text.len();
                    if !work.keys.open_memory(row.clone()).is_live(work.now) {
                        row.shelves.clear();
                        work.batch.memories.push(row);
                    }
                }
                Ok(done)
            };
            self.in_steps(&tenant, Vec::from_iter(ids).chunks(FEW), unshelve).ok();
        }
    }

    /// Has `each` deal with every item, in short transactions. It gives how much it did, as for [`STEP`].
    pub(crate) fn in_steps<T>(
        &self,
        tenant: &TenantId,
        items: impl IntoIterator<Item = T>,
        mut each: impl FnMut(&mut Work<'_>, T) -> Result<usize>,
    ) -> Result<()> {
        let mut items = items.into_iter().peekable();
        while items.peek().is_some() {
            let start = self.in_step(tenant, |work| {
                let (start, mut done) = (Instant::now(), 0);
                while done < STEP
                    && let Some(item) = items.next()
                {
                    done += ROW + each(work, item)?;
                }
                Ok(start)
            })?;
            // A writer in another process only polls for the lock.
            if items.peek().is_some() {
                std::thread::sleep((start.elapsed() / 8).max(Duration::from_millis(2)));
            }
        }
        Ok(())
    }
}
