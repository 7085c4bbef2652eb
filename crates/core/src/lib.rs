//! The rules of memwarden: labels, sessions, memory and the gate.
//!
//! Everything here is pure. It takes state, an event and the time, and gives an answer and the changes
//! to store; it has no I/O, clock or randomness. This crate is internal and its interface may change:
//! programs depend on `memwarden`.

mod answer;
pub mod derivation;
pub mod event;
mod gate;
mod label;
pub mod memory;
pub mod pin;
pub mod screening;
pub mod session;
mod standing;

pub use answer::{Answer, Permit, Reason, ReasonCode, Recollection, Remembered, Verdict, notice};
pub use label::Label;
pub use memwarden_base::*;
pub use memwarden_policy::{Fields, Limits, Mode, Policy};
pub use memwarden_text::shell::Project;
pub use standing::{Grant, StandingApproval};
