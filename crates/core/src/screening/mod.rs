//! What the screen's outcomes mean for a memory: trust scores, quarantine and decay.
//!
//! The checks themselves are in `memwarden-screen`. Nothing here can raise a label or allow a call.

mod example;
mod trust;

pub use example::Example;
pub use memwarden_policy::screen::*;
pub use trust::Trust;
