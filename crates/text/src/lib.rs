//! What a text contains: values, their kinds, SQL and shell.
//!
//! Everything here is pure, and decides nothing. This crate is internal and its interface may change.
#![allow(missing_docs, reason = "internal")]

mod chars;
mod entity;
pub mod facts;
mod haystack;
mod iban;
pub mod json;
pub mod kinds;
pub mod leaks;
mod lexicon;
mod markup;
mod number;
pub mod passages;
mod probe;
pub mod prose;
pub mod shell;
pub mod sql;
mod url;
mod wanted;
mod words;

pub use chars::{find_digit, normalise};
pub use chars::{fold, is_word};
pub use entity::Pattern;
pub use entity::{Entity, EntityKind, Grammar};
pub use haystack::Haystack;
pub use number::Decimal;
pub use probe::{Probe, Shelf};
pub use wanted::{Needle, Wanted};
pub use words::{Script, pairs, runs, words};
