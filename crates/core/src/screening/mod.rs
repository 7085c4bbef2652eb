//! What the results of content checks amount to: verdicts, trust scores, quarantine and decay.
//!
//! The checks themselves are in `memwarden-screen`. Nothing here can raise a label or allow a call.

mod check;
mod example;
mod report;
mod settings;
mod trust;

pub use check::{Check, CheckOutcome, Finding};
pub use example::Example;
pub use report::{ScreenVerdict, Screened};
pub use settings::{GroundTruth, Judge, Sandbox, Settings};
pub use trust::Trust;
