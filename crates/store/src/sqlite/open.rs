//! Opening a database, and refusing one that is not ours to write.

use std::{
    io,
    path::{Path, PathBuf},
    sync::Arc,
};

use memwarden_core::{Error, ErrorCode, Result, refuse};
use parking_lot::Mutex;
use rusqlite::Connection;

use super::{
    Checkpoints, Copies, File, Sqlite,
    checkpoints::BACKSTOP,
    connection::{configure, connect, create_private, patiently},
    fault,
};

/// "mwdn", in the file's header.
const APPLICATION: i64 = 0x6d77_646e;
const FORMAT: i64 = 1;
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
        lay_out(&writer).map_err(fault)?;
        Ok(Self { file: None, writer: Mutex::new(writer).into(), copies: Copies::default() })
    }

    /// The store in a file, which other processes may use at the same time.
    pub fn open(path: &Path, options: SqliteOptions) -> Result<Self> {
        let failed = |cause: &dyn std::fmt::Display| {
            Error::new(
                ErrorCode::Store,
                format!("cannot open the store {}: {cause}", path.display()),
            )
        };
        if options.create {
            let made = create_private(path);
            made.or_else(|error| {
                if error.kind() == io::ErrorKind::AlreadyExists { Ok(()) } else { Err(error) }
            })
            .map_err(|error| failed(&error))?;
        }
        // SQLite keeps its log beside the real file, and would read some relative names as URIs.
        let real = path.canonicalize().map_err(|error| failed(&error))?;
        let writer = connect(&real).map_err(|error| failed(&error))?;
        let format = patiently(|| format_of(&writer)).map_err(|error| failed(&error))?;
        check_format(path, format, options.create)?;
        patiently(|| writer.pragma_update(None, "journal_mode", "WAL"))
            .map_err(|error| failed(&error))?;
        if format.is_none() {
            lay_out(&writer).map_err(|error| failed(&error))?;
        }
        let synchronous = if options.sync_all { "FULL" } else { "NORMAL" };
        let settings = format!(
            "PRAGMA synchronous = {synchronous}; PRAGMA wal_autocheckpoint = {BACKSTOP};
             PRAGMA journal_size_limit = 100000000; PRAGMA cache_size = -16000"
        );
        writer.execute_batch(&settings).map_err(|error| failed(&error))?;
        let readers =
            (0..READERS).map(|_| connect(&real).map(Mutex::new).map_err(|error| failed(&error)));
        let mut log = real.clone().into_os_string();
        log.push("-wal");
        let writer = Arc::new(Mutex::new(writer));
        let file = File {
            unsynced_log: (!options.sync_all).then(|| PathBuf::from(log)),
            readers: readers.collect::<Result<_>>()?,
            checkpoints: Checkpoints::new(real.clone(), writer.clone()),
            path: real,
        };
        Ok(Self { file: Some(file), writer, copies: Copies::default() })
    }
}

fn check_format(path: &Path, format: Option<(i64, i64)>, create: bool) -> Result<()> {
    let path = path.display();
    match format {
        Some((APPLICATION, FORMAT)) => Ok(()),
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

/// The application and format of a database, unless it is empty.
fn format_of(connection: &Connection) -> rusqlite::Result<Option<(i64, i64)>> {
    let query = "SELECT application_id, user_version, EXISTS (SELECT * FROM sqlite_schema)
                 FROM pragma_application_id, pragma_user_version";
    connection.query_row(query, [], |row| {
        Ok(row.get::<_, bool>(2)?.then_some((row.get(0)?, row.get(1)?)))
    })
}

fn lay_out(connection: &Connection) -> rusqlite::Result<()> {
    connection.execute_batch("BEGIN IMMEDIATE")?;
    // Another process may have come first.
    if format_of(connection)?.is_none() {
        connection.execute_batch(include_str!("schema.sql"))?;
        connection.execute_batch(&format!(
            "PRAGMA application_id = {APPLICATION}; PRAGMA user_version = {FORMAT}"
        ))?;
    }
    connection.execute_batch("COMMIT")
}
