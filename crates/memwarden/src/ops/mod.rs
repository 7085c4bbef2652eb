//! What operators and approvers do: look, explain, withdraw, restore and erase.

mod aftermath;
mod cleanup;
mod erase;
mod explain;
mod fate;
mod journals;
mod links;
mod memories;
mod notes;
mod page;
mod questions;
mod retention;
mod revoke;
mod standing;
mod undo;
mod why;
mod why_text;
mod withdrawals;

pub use aftermath::AllowedCall;
pub use cleanup::CleanedUp;
pub use erase::{Erase, Erased};
pub use explain::{Hop, WeakValue};
pub use fate::{Fate, QuestionState};
pub use links::QuestionLink;
pub use memories::{MemoryQuery, MemoryState};
pub use notes::Notes;
pub(crate) use page::cursor;
pub use page::{Page, UserQuery};
pub use questions::Question;
pub use retention::{Pruned, Retention};
pub use revoke::Impact;
pub use why::{Lineage, LineageNode};
pub use withdrawals::{Cause, Restored, Withdrawal};
