//! The checks of prose. Each takes time in line with the text.

mod characters;
pub(crate) mod heuristics;
pub(crate) mod hidden;
pub(crate) mod keywords;
mod lexicon;
mod mentions;
pub(crate) mod redirection;
mod text;

pub(crate) use characters::plain;
pub(crate) use mentions::{Mention, entities};
pub(crate) use text::Text;
