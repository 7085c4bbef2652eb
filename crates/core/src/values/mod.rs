//! Values: when a piece of evidence holds what a call passes.

mod chars;
mod entity;
mod haystack;
mod iban;
pub(crate) mod json;
pub(crate) mod kinds;
mod number;
mod url;
mod wanted;
mod words;

pub use chars::{find_digit, normalise, visible};
pub(crate) use chars::{fold, is_word};
pub(crate) use entity::Pattern;
pub use entity::{Entity, EntityKind, Grammar};
pub(crate) use haystack::Haystack;
pub(crate) use number::Decimal;
pub(crate) use wanted::{Needle, Wanted};
pub use words::words;
