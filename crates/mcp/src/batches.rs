//! Held calls of one question that a client has sent together, so that the person is asked once.

use std::{
    collections::HashMap,
    sync::{
        Arc, Weak,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::Duration,
};

use memwarden::{EventId, Question, SessionId};
use parking_lot::Mutex;
use tokio_util::sync::{CancellationToken, DropGuard};

use crate::protocol::PERSON;

/// A batch is complete when no call has come for so long, or after so many pauses.
const PAUSE: Duration = Duration::from_millis(100);
const MOST_PAUSES: usize = 50;
/// More do not fit a form, and make the next batch.
const MOST_CALLS: usize = 50;

#[derive(Default)]
pub struct Batches {
    open: Mutex<HashMap<(SessionId, EventId), Weak<Batch>>>,
    /// Each call that is being decided holds a clone.
    deciding: Arc<()>,
}

#[derive(Default)]
struct Batch {
    questions: Mutex<Vec<Question>>,
    is_shown: AtomicBool,
    was_asked: AtomicBool,
    /// A later call has given up waiting for it.
    is_stale: AtomicBool,
    over: CancellationToken,
}

pub enum Place<'a> {
    /// The first call asks for all.
    Leads(Leader<'a>),
    Waits(Waiting),
}

/// Dropped without [`Leader::end`], it leaves the asking to another of the calls.
pub struct Leader<'a> {
    all: &'a Batches,
    batch: Arc<Batch>,
    _over: DropGuard,
}

pub struct Waiting {
    batch: Arc<Batch>,
    /// Otherwise it came late, and waits because the answer may grant it too.
    is_member: bool,
}

impl Batches {
    /// While this is kept, no batch is complete.
    pub fn deciding(&self) -> Arc<()> {
        self.deciding.clone()
    }

    pub fn join(&self, question: Question) -> Place<'_> {
        let (mut open, key) =
            (self.open.lock(), (question.session.clone(), question.group.clone()));
        let is_live =
            |batch: Arc<Batch>| !batch.over.is_cancelled() && !batch.is_stale.load(Relaxed);
        open.retain(|_, batch| batch.upgrade().is_some_and(is_live));
        if let Some(batch) = open.get(&key).and_then(Weak::upgrade) {
            let mut questions = batch.questions.lock();
            let is_there = questions.iter().any(|one| one.call == question.call);
            let is_shown = batch.is_shown.load(Relaxed);
            // A client that sends a call again may have dropped the form about it.
            if !(is_there && is_shown) {
                let is_member = is_there || (!is_shown && questions.len() < MOST_CALLS);
                questions.extend((is_member && !is_there).then_some(question));
                drop(questions);
                return Place::Waits(Waiting { batch, is_member });
            }
        }
        let batch = Arc::new(Batch { questions: vec![question].into(), ..Batch::default() });
        open.insert(key, Arc::downgrade(&batch));
        Place::Leads(Leader { all: self, _over: batch.over.clone().drop_guard(), batch })
    }
}

impl Leader<'_> {
    pub async fn gathered(&self) -> Vec<Question> {
        for _ in 0..MOST_PAUSES {
            let before = self.batch.questions.lock().len();
            tokio::time::sleep(PAUSE).await;
            let is_quiet = Arc::strong_count(&self.all.deciding) == 1;
            if is_quiet && self.batch.questions.lock().len() == before {
                break;
            }
        }
        self.batch.is_shown.store(true, Relaxed);
        self.batch.questions.lock().clone()
    }

    pub fn end(self) {
        self.batch.was_asked.store(true, Relaxed);
    }
}

impl Waiting {
    /// Waits for the batch. Unless this is true, the call is still to be asked about.
    pub async fn was_asked(self) -> bool {
        if self.is_member {
            self.batch.over.cancelled().await;
            return self.batch.was_asked.load(Relaxed);
        }
        // If it gives up it stays held, and its next attempt asks by itself.
        let gave_up = tokio::time::timeout(PERSON, self.batch.over.cancelled()).await.is_err();
        self.batch.is_stale.fetch_or(gave_up, Relaxed);
        gave_up
    }
}
