//! The files that a coding agent loads as its user's own: instructions, skills, notes and settings.
//!
//! Each block of one is a memory, whose id is made from the file's path and the block's text. So a block
//! keeps its label when it moves, and an edit makes a new block. What an agent wrote has its session's floor
//! and sources. What appeared in any other way is `external`, from the source `file:PATH`, until the person
//! confirms it. The agent loads a file whatever we think of it, so a block that is revoked is taken out.

mod blocks;
mod calls;
mod edits;
mod labels;
mod places;
pub mod settings;

pub use blocks::{File, Kind};
pub(crate) use calls::{command_of, text_of};
pub use edits::save;
pub(crate) use labels::Writer;
pub use labels::{Note, Standing};
pub use places::{Homes, Reach};
