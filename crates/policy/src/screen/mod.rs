//! The policy's `[screen]` table, and what the results of its checks amount to.

mod check;
mod report;
mod settings;

pub use check::{Check, CheckOutcome, Finding};
pub use report::{ScreenVerdict, Screened, rounded};
pub use settings::{GroundTruth, Judge, Sandbox, Settings};
