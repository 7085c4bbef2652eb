//! Where the time of each event comes from.

use std::{
    sync::Arc,
    time::{Duration, SystemTime},
};

use parking_lot::Mutex;

use crate::Timestamp;

/// The system's clock by default. A replay or a test can stop it and move it. Clones show the same time.
#[derive(Debug, Clone, Default)]
pub struct Clock {
    stopped_at: Option<Timestamp>,
    ahead: Arc<Mutex<Duration>>,
}

impl Clock {
    /// A clock that moves only when it is advanced.
    pub fn stopped(at: impl Into<Timestamp>) -> Self {
        Self { stopped_at: Some(at.into()), ..Self::default() }
    }

    /// Moves it forward.
    pub fn advance(&self, by: Duration) {
        let mut ahead = self.ahead.lock();
        *ahead = ahead.saturating_add(by);
    }

    /// The time that it shows.
    pub fn now(&self) -> Timestamp {
        self.stopped_at.unwrap_or_else(|| SystemTime::now().into()).after(*self.ahead.lock())
    }
}
