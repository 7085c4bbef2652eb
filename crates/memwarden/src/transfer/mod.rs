//! Moving memories in and out of a store.

mod export;
mod foreign;
mod format;
mod graph;
mod import;
mod keys;
mod lines;
mod markdown;
mod mem0;
mod own;
mod paths;

use std::path::Path;

pub use export::Export;
pub use import::{Import, ImportFormat, Imported};

use crate::{Result, Warden};

impl Warden {
    /// Copies a SQLite store to a new file, readable by its owner alone, while others go on writing.
    ///
    /// The key is not in it: open the copy with this store's key. A store in memory has a key that ends
    /// with it, so keep its memories with [`Warden::export`] instead.
    pub fn backup(&self, to: impl AsRef<Path>) -> Result<()> {
        self.0.store.backup(to.as_ref())
    }
}
