//! Opening a database, and refusing one that is not ours to write.

use std::{
    fs::OpenOptions,
    io,
    path::{Path, PathBuf},
    sync::Arc,
    time::{Duration, Instant},
};

use memwarden_core::{Error, ErrorCode, Result, refuse};
use parking_lot::Mutex;
use rusqlite::{Connection, OpenFlags, config::DbConfig, ffi};

use super::{Checkpoints, Copies, File, Sqlite, checkpoints::BACKSTOP, fault};

/// "mwdn", in the file's header.
const APPLICATION: i64 = 0x6d77_646e;
const FORMAT: i64 = 1;
const READERS: usize = 3;

/// How long to wait for another process that is writing.
const PATIENCE: Duration = Duration::from_secs(30);
const PAUSE: Duration = Duration::from_micros(500);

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

pub(super) fn connect(path: &Path) -> rusqlite::Result<Connection> {
    Connection::open_with_flags(
        path,
        OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX,
    )
    .and_then(configure)
}

fn configure(mut connection: Connection) -> rusqlite::Result<Connection> {
    // SQLite's own handler backs off to 100 ms, at which a busy writer starves the one that waits.
    connection.busy_handler(Some(|tries: i32| {
        std::thread::sleep(PAUSE);
        PAUSE * tries.unsigned_abs() < PATIENCE
    }))?;
    connection.set_prepared_statement_cache_capacity(96);
    // Otherwise SQLite plans a statement again for each new value of a range or a limit.
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG, true)?;
    Ok(connection)
}

/// Makes an empty file that only its owner can read.
pub(super) fn create_private(path: &Path) -> io::Result<()> {
    // Closing a file drops all of the process's locks on it, so no thread may get to lock it meanwhile.
    static ALONE: Mutex<()> = Mutex::new(());
    let _alone = ALONE.lock();
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.write(true).create_new(true).open(path).map(drop)
}

/// Repeats a step that SQLite answers with "busy" without waiting: a change of journal mode, or a checkpoint.
pub(super) fn patiently<T>(mut step: impl FnMut() -> rusqlite::Result<T>) -> rusqlite::Result<T> {
    let start = Instant::now();
    loop {
        match step() {
            Err(error)
                if error.sqlite_error_code() == Some(ffi::ErrorCode::DatabaseBusy)
                    && start.elapsed() < PATIENCE =>
            {
                std::thread::sleep(PAUSE);
            }
            outcome => return outcome,
        }
    }
}

pub(super) fn unless_busy(busy: bool) -> rusqlite::Result<()> {
    if busy {
        Err(rusqlite::Error::SqliteFailure(ffi::Error::new(ffi::SQLITE_BUSY), None))
    } else {
        Ok(())
    }
}
