//! Spaces requests out (the generic cell rate algorithm), and holds all of them during a `Retry-After`.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use crate::Error;

pub(crate) struct Limiter {
    interval: Duration,
    /// How far ahead of the sustained rate a burst may run.
    slack: Duration,
    state: Mutex<State>,
}

struct State {
    /// When the next request would go at the sustained rate.
    due: Instant,
    paused_until: Instant,
}

impl Limiter {
    pub(crate) fn new(per_minute: u32, burst: u32) -> Self {
        let interval = Duration::from_secs(60) / per_minute;
        let now = Instant::now();
        Self {
            interval,
            slack: interval * (burst - 1),
            state: Mutex::new(State { due: now, paused_until: now }),
        }
    }

    /// Sleeps until it is this request's turn. A turn past the deadline is refused at once, and not used up.
    pub(crate) fn wait(&self, deadline: Instant) -> Result<(), Error> {
        loop {
            let turn = self.reserve(deadline)?;
            std::thread::sleep(turn.saturating_duration_since(Instant::now()));
            // Another thread may have met a `Retry-After` while this one slept.
            if self.state().paused_until <= Instant::now() {
                return Ok(());
            }
        }
    }

    pub(crate) fn pause(&self, length: Duration) {
        let mut state = self.state();
        state.paused_until = state.paused_until.max(Instant::now() + length);
    }

    fn reserve(&self, deadline: Instant) -> Result<Instant, Error> {
        let mut state = self.state();
        let now = Instant::now();
        let ahead = state.due.saturating_duration_since(now).saturating_sub(self.slack);
        let turn = (now + ahead).max(state.paused_until);
        if turn >= deadline {
            return Err(Error::RateLimited);
        }
        state.due = state.due.max(turn) + self.interval;
        Ok(turn)
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
