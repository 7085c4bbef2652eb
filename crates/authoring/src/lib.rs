//! Help with writing a policy: a draft from tool definitions, warnings, a schema for editors, a
//! report on the questions that it causes, and attacks on it. Nothing here decides a call or writes a file.
//!
//! This crate is internal and its interface may change: use the `memwarden` command.

mod definitions;
mod document;
mod draft;
mod names;
pub mod redteam;
pub mod report;
mod warnings;

pub use definitions::Definitions;
pub use draft::{Draft, Question};
pub use warnings::{Warning, WarningCode, warnings};

/// The JSON Schema of a policy, for editors.
pub const SCHEMA: &str = include_str!("../policy.schema.json");
