//! Telling that the machine has stopped while the store was open, and may have lost its latest commits.
//!
//! The last connection to close folds the log in and removes it, and SQLite syncs a log's header before its
//! first commit. So a log from an earlier boot is the sign. One from this boot has lost nothing, even if its
//! process was killed.

use std::{fs, path::Path, process::Command};

use rusqlite::{Connection, Result};

use super::connection::beside;

/// Stands for the boot until the loss has been dealt with, since the log may be gone by then.
const CUT: &str = "cut";

/// Names this run of the machine, if its system can.
pub(super) fn current() -> Option<String> {
    let name = if cfg!(target_os = "macos") {
        Command::new("/usr/sbin/sysctl").args(["-n", "kern.bootsessionuuid"]).output().ok()?.stdout
    } else {
        fs::read("/proc/sys/kernel/random/boot_id").ok()?
    };
    String::from_utf8(name).ok().filter(|name| !name.is_empty())
}

/// Ask before connecting. A log that another process has started in this boot begins with its [`note`].
pub(super) fn has_log(path: &Path) -> bool {
    fs::metadata(beside(path, "-wal")).is_ok_and(|log| log.len() > 0)
}

/// Notes this boot, unless commits of an earlier one may be lost. Tells whether they may.
pub(super) fn note(db: &Connection, boot: &str, had_log: bool) -> Result<bool> {
    let noted = || db.query_row("SELECT name FROM boot", [], |row| row.get::<_, String>(0));
    if noted()? != boot {
        let update =
            "UPDATE boot SET name = iif(?2 AND name != '', ?3, ?1) WHERE name NOT IN (?1, ?3)";
        db.execute(update, (boot, had_log, CUT))?;
    }
    Ok(noted()? == CUT)
}

pub(super) fn settle(db: &Connection, boot: &str) -> Result<()> {
    db.execute("UPDATE boot SET name = ?", [boot]).map(drop)
}
