//! Bounded queues for the work that blocks. Each kind has its own, so that none starves another.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use tokio::sync::Semaphore;

use crate::problem::Problem;

/// A kind of work.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Kind {
    /// Looking up a token that this process has not seen, and the readiness check.
    Admission,
    /// Events of ordinary size, from anyone but an agent.
    Events,
    /// Events of ordinary size from sandboxed agents.
    Agents,
    /// Large events.
    Bulk,
    /// Listings and lookups.
    Queries,
    /// Work that may read the whole store.
    Reports,
    /// Counting the store for metrics.
    Counts,
}

impl Kind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Admission => "admission",
            Self::Events => "events",
            Self::Agents => "agents",
            Self::Bulk => "bulk",
            Self::Queries => "queries",
            Self::Reports => "reports",
            Self::Counts => "counts",
        }
    }
}

pub(crate) struct Lanes {
    admission: Lane,
    events: Lane,
    agents: Lane,
    bulk: Lane,
    queries: Lane,
    reports: Lane,
    counts: Lane,
}

impl Lanes {
    /// Events have many workers because they wait: for the disk, for a database, for a judge.
    pub fn new(queue: usize) -> Self {
        let (brief, long) = (Duration::from_secs(1), Duration::from_secs(10));
        Self {
            admission: Lane::new(2, 1024, brief),
            events: Lane::new(32, queue, brief),
            agents: Lane::new(16, queue, brief),
            bulk: Lane::new(2, 32, long),
            queries: Lane::new(2, 1024, long),
            reports: Lane::new(1, 8, long),
            counts: Lane::new(1, 8, brief),
        }
    }

    pub fn of(&self, kind: Kind) -> &Lane {
        match kind {
            Kind::Admission => &self.admission,
            Kind::Events => &self.events,
            Kind::Agents => &self.agents,
            Kind::Bulk => &self.bulk,
            Kind::Queries => &self.queries,
            Kind::Reports => &self.reports,
            Kind::Counts => &self.counts,
        }
    }
}

pub(crate) struct Lane {
    workers: Arc<Semaphore>,
    /// Places for the jobs that run or wait.
    places: Semaphore,
    patience: Duration,
}

impl Lane {
    /// A job is turned away if `queue` others are waiting, or once it has waited for `patience`.
    fn new(workers: usize, queue: usize, patience: Duration) -> Self {
        let places = Semaphore::new(workers.saturating_add(queue).min(Semaphore::MAX_PERMITS));
        Self { workers: Arc::new(Semaphore::new(workers)), places, patience }
    }

    /// Runs `job` on a thread that may block, and tells it how long it waited. `None` if it did not run.
    pub async fn run<T: Send + 'static>(
        &self,
        job: impl FnOnce(Duration) -> Result<T, Problem> + Send + 'static,
    ) -> Option<Result<T, Problem>> {
        let (_place, since) = (self.places.try_acquire().ok()?, Instant::now());
        let worker = tokio::time::timeout(self.patience, self.workers.clone().acquire_owned());
        let worker = worker.await.ok()?.ok()?;
        let done = tokio::task::spawn_blocking(move || {
            let _worker = worker;
            job(since.elapsed())
        });
        Some(done.await.unwrap_or_else(|_| Err(Problem::internal())))
    }
}
