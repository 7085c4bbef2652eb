//! Events and transcripts as JSON: memwarden's own, and those of the models' providers.
//!
//! This crate is internal and its interface may change.

pub mod agents;
pub mod logs;
mod printed;
pub mod providers;
pub mod trace;
pub mod transcript;
