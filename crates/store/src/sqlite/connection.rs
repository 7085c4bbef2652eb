//! Connecting to a database that other processes use too.

use std::{
    fs::OpenOptions,
    io,
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use parking_lot::Mutex;
use percent_encoding::{NON_ALPHANUMERIC, percent_encode};
use rusqlite::{Connection, OpenFlags, config::DbConfig, ffi};

/// How long to wait for another process that is writing.
const PATIENCE: Duration = Duration::from_secs(30);
const PAUSE: Duration = Duration::from_micros(500);

pub(super) fn connect(path: &Path) -> rusqlite::Result<Connection> {
    Connection::open_with_flags(
        path,
        OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX,
    )
    .and_then(configure)
}

/// The file that SQLite keeps beside a database, with this ending.
pub(super) fn beside(path: &Path, ending: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(ending);
    name.into()
}

/// Connects without making or changing any file.
pub(super) fn connect_to_read(path: &Path) -> rusqlite::Result<Connection> {
    // Without the index that its users share, nobody has it open. SQLite would want to make one.
    let (is_shared, has_log) = (beside(path, "-shm").exists(), beside(path, "-wal").exists());
    let how = match (is_shared, has_log) {
        (true, true) => "readonly_shm=1",
        (false, true) if cfg!(windows) => "vfs=win32-none",
        (false, true) => "vfs=unix-none",
        (_, false) => "immutable=1",
    };
    let name = percent_encode(path.as_os_str().as_encoded_bytes(), NON_ALPHANUMERIC);
    let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI;
    let connection = Connection::open_with_flags(format!("file:{name}?{how}"), flags)?;
    if !is_shared {
        connection.pragma_update(None, "locking_mode", "EXCLUSIVE")?;
    }
    configure(connection)
}

pub(super) fn configure(mut connection: Connection) -> rusqlite::Result<Connection> {
    // SQLite's own handler backs off to 100 ms, at which a busy writer starves the one that waits.
    connection.busy_handler(Some(|tries: i32| {
        std::thread::sleep(PAUSE);
        PAUSE * tries.unsigned_abs() < PATIENCE
    }))?;
    connection.pragma_update(None, "secure_delete", true)?;
    // On macOS a plain fsync leaves the data in the disk's cache. Other systems ignore this.
    connection.pragma_update(None, "fullfsync", true)?;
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

/// Repeats a step that SQLite answers with "busy" without waiting, such as a change of journal mode.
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
