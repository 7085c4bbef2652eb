//! Putting a backup in a store's place. A plain copy over a crashed store would be read with that store's log.

use std::{
    fs, io,
    path::{Path, PathBuf},
    time::Duration,
};

use memwarden_core::{Error, ErrorCode, Result, refuse};
use rusqlite::ffi;

use super::{
    Sqlite,
    connection::{beside, connect},
};
use crate::Store;

impl Sqlite {
    /// Copies `backup`, has `prepare` open and close the copy, and then moves that to `path`. Gives the folder
    /// to which the files that were there have been moved. After an error they are as they were.
    pub fn replace(
        path: &Path,
        backup: &Path,
        prepare: impl FnOnce(&Path) -> Result<()>,
    ) -> Result<Option<PathBuf>> {
        let failed = |error: io::Error| {
            Error::new(ErrorCode::Store, format!("cannot restore {}: {error}", path.display()))
        };
        let path = path.canonicalize().or_else(|_| std::path::absolute(path)).map_err(failed)?;
        let (Some(parent), Some(name)) =
            (path.parent(), path.file_name().filter(|_| !path.is_dir()))
        else {
            refuse!(Store, "{} is a folder; name the store's file", path.display());
        };
        let folder = |purpose| {
            tempfile::Builder::new().prefix(&beside(name.as_ref(), purpose)).tempdir_in(parent)
        };
        let scratch = folder(".restoring-").map_err(failed)?;
        let copy = scratch.path().join(name);
        Self::read_only(backup)?.backup(&copy)?;
        prepare(&copy)?;
        if beside(&copy, "-wal").exists() {
            refuse!(Store, "the copy of the backup is still in use, so nothing was restored");
        }
        if is_in_use(&path) {
            refuse!(
                Store,
                "another process has {} open; stop it, and restore again",
                path.display()
            );
        }
        let old =
            ["", "-wal", "-shm", "-journal"].into_iter().filter(|end| beside(&path, end).exists());
        let old: Vec<_> = old.collect();
        let moved = (!old.is_empty()).then(|| folder(".replaced-")).transpose().map_err(failed)?;
        let moved = moved.map(tempfile::TempDir::keep);
        for (ending, folder) in old.iter().zip(moved.iter().cycle()) {
            fs::rename(beside(&path, ending), beside(&folder.join(name), ending))
                .map_err(failed)?;
        }
        fs::rename(&copy, &path).map_err(failed)?;
        if cfg!(unix) {
            fs::File::open(parent).and_then(|folder| folder.sync_all()).map_err(failed)?;
        }
        Ok(moved)
    }
}

/// A file that is missing or corrupt is not.
fn is_in_use(path: &Path) -> bool {
    let alone = connect(path).and_then(|db| {
        db.busy_timeout(Duration::from_millis(200))?;
        db.execute_batch("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE; ROLLBACK")
    });
    alone.is_err_and(|error| error.sqlite_error_code() == Some(ffi::ErrorCode::DatabaseBusy))
}
