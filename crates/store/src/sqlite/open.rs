//! Opening a database, and refusing one that is not ours to write.

use std::{fmt::Display, io, path::Path, sync::Arc};

use memwarden_core::{Error, ErrorCode, Result, refuse};
use parking_lot::Mutex;
use rusqlite::{Connection, MAIN_DB};

use super::{
    Checkpoints, Copies, File, Sqlite, Syncs, boots,
    checkpoints::BACKSTOP,
    connection::{beside, configure, connect, connect_to_read, create_private, patiently},
    fault,
    migrate::{APPLICATION, FORMAT, format_of, migrate},
};

const READERS: usize = 3;

/// How to open a file.
#[derive(Debug, Clone, Copy, Default)]
pub struct SqliteOptions {
    /// Make the file if there is none.
    pub create: bool,
    /// Wait for the disk at every commit, not only at those that ask.
    pub sync_all: bool,
}

impl Sqlite {
    /// A store that ends with this value.
    pub fn in_memory() -> Result<Self> {
        let writer = Connection::open_in_memory().and_then(configure).map_err(fault)?;
        migrate(&writer).map_err(fault)?;
        Ok(Self { file: None, writer: Mutex::new(writer).into(), copies: Copies::default() })
    }

    /// A file that is only read. An old format is not migrated: it differs only in its index of words.
    pub(super) fn read_only(path: &Path) -> Result<Self> {
        let real = path.canonicalize().map_err(|error| cannot_open(path, &error))?;
        let reader = connect_to_read(&real).map_err(|error| cannot_open(path, &error))?;
        check_format(path, format_of(&reader).map_err(|error| cannot_open(path, &error))?, false)?;
        Ok(Self { file: None, writer: Mutex::new(reader).into(), copies: Copies::default() })
    }

    /// The store in a file, which other processes may use at the same time.
    pub fn open(path: &Path, options: SqliteOptions) -> Result<Self> {
        let failed = |cause: &dyn Display| cannot_open(path, cause);
        if options.create {
            let made = create_private(path);
            made.or_else(|error| {
                if error.kind() == io::ErrorKind::AlreadyExists { Ok(()) } else { Err(error) }
            })
            .map_err(|error| failed(&error))?;
        }
        // SQLite keeps its log beside the real file, and would read some relative names as URIs.
        let real = path.canonicalize().map_err(|error| failed(&error))?;
        let (boot, had_log) = (boots::current(), boots::has_log(&real));
        let writer = connect(&real).map_err(|error| failed(&error))?;
        if writer.is_readonly(MAIN_DB).map_err(|error| failed(&error))? {
            return Self::read_only(path);
        }
        let format = patiently(|| format_of(&writer)).map_err(|error| failed(&error))?;
        check_format(path, format, options.create)?;
        patiently(|| writer.pragma_update(None, "journal_mode", "WAL"))
            .map_err(|error| failed(&error))?;
        if format != Some((APPLICATION, FORMAT)) {
            migrate(&writer).map_err(|error| failed(&error))?;
            // If this fails, the first purge does it.
            super::purge::wipe_old_pages(&writer).ok();
            // A newer memwarden may have come first.
            check_format(path, format_of(&writer).map_err(|error| failed(&error))?, false)?;
        }
        let settings = format!(
            "PRAGMA synchronous = NORMAL; PRAGMA wal_autocheckpoint = {BACKSTOP};
             PRAGMA journal_size_limit = 100000000; PRAGMA cache_size = -16000"
        );
        writer.execute_batch(&settings).map_err(|error| failed(&error))?;
        let was_cut = boots::note(&writer, boot.as_deref().unwrap_or_default(), had_log)
            .map_err(|error| failed(&error))?;
        let readers =
            (0..READERS).map(|_| connect(&real).map(Mutex::new).map_err(|error| failed(&error)));
        let writer = Arc::new(Mutex::new(writer));
        let file = File {
            syncs: Syncs::new(beside(&real, "-wal")),
            // Where a loss could not be told afterwards, there must be none.
            sync_all: options.sync_all || boot.is_none(),
            after_cut: was_cut.then(|| boot.unwrap_or_default()),
            readers: readers.collect::<Result<_>>()?,
            checkpoints: Checkpoints::new(real.clone(), writer.clone()),
            path: real,
        };
        Ok(Self { file: Some(file), writer, copies: Copies::default() })
    }
}

fn cannot_open(path: &Path, cause: &dyn Display) -> Error {
    Error::new(ErrorCode::Store, format!("cannot open the store {}: {cause}", path.display()))
}

fn check_format(path: &Path, format: Option<(i64, i64)>, create: bool) -> Result<()> {
    let path = path.display();
    match format {
        Some((APPLICATION, 1..=FORMAT)) => Ok(()),
        None if create => Ok(()),
        Some((APPLICATION, newer)) if newer > FORMAT => {
            refuse!(
                Store,
                "the store {path} has format {newer}, which is newer than this memwarden's {FORMAT}; upgrade memwarden"
            )
        }
        _ => refuse!(Store, "{path} is not a memwarden store"),
    }
}
