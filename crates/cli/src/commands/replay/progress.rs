//! A progress bar on standard error, once the input has proved long.

use std::{
    io::{self, IsTerminal, Read},
    time::Duration,
};

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

const LONG: Duration = Duration::from_millis(500);
/// A host that sends events down a pipe as they happen is slow, but its input is not long.
const LONG_PIPE: u64 = 1 << 20;

pub struct Progress {
    bar: ProgressBar,
    pending: bool,
    stdout_is_terminal: bool,
}

impl Progress {
    /// `size` is that of all the input, if it is known.
    pub fn new(size: Option<u64>) -> Self {
        let template = match size {
            Some(_) => "{wide_bar} {bytes} of {total_bytes}, {eta} left",
            None => "{spinner} {bytes} read",
        };
        let bar = ProgressBar::with_draw_target(size, ProgressDrawTarget::hidden());
        if let Ok(style) = ProgressStyle::with_template(template) {
            bar.set_style(style);
        }
        let (pending, stdout_is_terminal) =
            (io::stderr().is_terminal(), io::stdout().is_terminal());
        Self { bar, pending, stdout_is_terminal }
    }

    pub fn watch<R: Read>(&self, input: R) -> impl Read + use<R> {
        self.bar.wrap_read(input)
    }

    pub fn tick(&mut self) {
        if self.pending
            && self.bar.elapsed() > LONG
            && (self.bar.length().is_some() || self.bar.position() > LONG_PIPE)
        {
            self.pending = false;
            self.bar.set_draw_target(ProgressDrawTarget::stderr());
            self.bar.tick();
        }
    }

    /// Whether output must be written [`Progress::beneath`] the bar.
    pub fn shares_a_screen(&self) -> bool {
        self.stdout_is_terminal
    }

    /// Takes the bar off the screen while `write` runs.
    pub fn beneath<T>(&self, write: impl FnOnce() -> T) -> T {
        self.bar.suspend(write)
    }

    pub fn clear(&self) {
        self.bar.finish_and_clear();
    }
}
