//! Removing every trace of deleted rows, while others go on writing.
//!
//! `secure_delete` wipes a row and a freed page, but not the copy that stays behind in a page when SQLite
//! moves a row to another. `VACUUM` would stop all writers until it is done. So each table that has had text
//! is copied to fresh pages in short transactions, with triggers to keep the copy current. The copy then
//! takes its name, and the old table is emptied. The progress is in the schema, so any process can go on.
//!
//! An index of such a table has `_2` added to its name after every other purge.

use std::{
    path::Path,
    thread::sleep,
    time::{Duration, Instant},
};

use rusqlite::{Connection, Result, Transaction, TransactionBehavior};

use super::{Sqlite, columns::all, connection::connect};

/// Each table, its key, and the lowest value of that.
const TABLES: [(&str, &str, &str); 5] = [
    ("memories", "number", "1 << 63"),
    ("journal", "root, seq", "'', 1 << 63"),
    ("records", "kind, tenant, name", "'', '', ''"),
    ("vectors", "memory", "1 << 63"),
    ("terms", "shelf, word, bound", "1 << 63, 1 << 63, 1 << 63"),
];

/// How many rows one statement moves.
const ROWS: usize = 64;
/// How long the write lock is kept at a time, and then left to others.
const TURN: Duration = Duration::from_millis(10);
const PAUSE: Duration = Duration::from_millis(3);
/// How long to wait for readers that still need the log.
const PATIENCE: Duration = Duration::from_secs(20);

impl Sqlite {
    pub(super) fn rewrite_tables(&self) -> Result<()> {
        wipe_old_pages(&self.writer.lock())?;
        for (table, key, lowest) in TABLES {
            // A copy that was begun earlier may have had what is to go, so it is finished and then made again.
            let (mut has_begun, mut is_done) = (false, false);
            while !is_done {
                let writer = self.writer.lock();
                let db = Transaction::new_unchecked(&writer, TransactionBehavior::Immediate)?;
                let start = Instant::now();
                while !is_done && start.elapsed() < TURN {
                    if !step(&db, table, key)? {
                        is_done = std::mem::replace(&mut has_begun, true);
                        if !is_done {
                            begin(&db, table, key, lowest)?;
                        }
                    }
                }
                db.commit()?;
                drop(writer);
                self.file.iter().for_each(|file| file.checkpoints.committed(100));
                sleep(if is_done { PAUSE / 3 } else { PAUSE });
            }
        }
        Ok(())
    }
}

/// Format 1 did not wipe the pages that it freed, and only `VACUUM` reaches those. It is needed once.
pub(super) fn wipe_old_pages(db: &Connection) -> Result<()> {
    if db.prepare("SELECT 1 FROM sqlite_schema WHERE name = 'unwiped'")?.exists([])? {
        db.execute_batch("VACUUM; DROP TABLE IF EXISTS unwiped")?;
    }
    Ok(())
}

fn begin(db: &Connection, table: &str, key: &str, lowest: &str) -> Result<()> {
    let query = "SELECT name, sql FROM sqlite_schema
                 WHERE tbl_name = ? AND type IN ('table', 'index') AND sql NOT NULL ORDER BY type DESC";
    for (name, sql) in all(db, query, &[&table], |row| <(String, String)>::try_from(row))? {
        let (start, rest) = sql.split_once('(').unwrap_or_default();
        let other = name.strip_suffix("_2").map_or_else(|| format!("{name}_2"), String::from);
        let unique = if start.contains("UNIQUE") { "UNIQUE" } else { "" };
        db.execute_batch(&match name == table {
            true => format!("CREATE TABLE fresh_{table} ({rest}"),
            false => format!("CREATE {unique} INDEX {other} ON fresh_{table} ({rest}"),
        })?;
    }
    let is = |row: &str| format!("({key}) = ({row}.{})", key.replace(", ", &format!(", {row}.")));
    let remove = format!("DELETE FROM fresh_{table} WHERE {};", is("old"));
    let add = format!(
        "DELETE FROM fresh_{table} WHERE {0}; INSERT INTO fresh_{table} SELECT * FROM {table} WHERE {0};",
        is("new")
    );
    db.execute_batch(&format!(
        "CREATE TABLE next_{table} AS SELECT {key} FROM {table} WHERE false;
         INSERT INTO next_{table} VALUES ({lowest});
         CREATE TRIGGER insert_{table} AFTER INSERT ON {table} BEGIN {add} END;
         CREATE TRIGGER update_{table} AFTER UPDATE ON {table} BEGIN {remove} {add} END;
         CREATE TRIGGER delete_{table} AFTER DELETE ON {table} BEGIN {remove} END;"
    ))
}

/// Moves or deletes a few rows. Gives `false` if no copy is under way.
fn step(db: &Connection, table: &str, key: &str) -> Result<bool> {
    let run = |sql: String| db.prepare_cached(&sql)?.execute([]);
    let has = |prefix: &str| {
        db.prepare_cached("SELECT 1 FROM sqlite_schema WHERE name = ?")?
            .exists([format!("{prefix}_{table}")])
    };
    if has("stale")? {
        let some = format!("SELECT {key} FROM stale_{table} LIMIT {ROWS}");
        if run(format!("DELETE FROM stale_{table} WHERE ({key}) IN ({some})"))? == 0 {
            db.execute_batch(&format!("DROP TABLE stale_{table}"))?;
        }
        return Ok(true);
    }
    if !has("fresh")? {
        return Ok(false);
    }
    let rest = format!("FROM {table} WHERE ({key}) >= (SELECT * FROM next_{table}) ORDER BY {key}");
    // The key becomes null after the last row, and then nothing is left.
    if run(format!("INSERT OR REPLACE INTO fresh_{table} SELECT * {rest} LIMIT {ROWS}"))? > 0 {
        run(format!(
            "UPDATE next_{table} SET ({key}) = (SELECT {key} {rest} LIMIT 1 OFFSET {ROWS})"
        ))?;
        return Ok(true);
    }
    db.execute_batch(&format!(
        "DROP TRIGGER insert_{table}; DROP TRIGGER update_{table}; DROP TRIGGER delete_{table};
         DROP TABLE next_{table};
         ALTER TABLE {table} RENAME TO stale_{table}; ALTER TABLE fresh_{table} RENAME TO {table};"
    ))?;
    Ok(true)
}

/// Empties the log, and gives whether its readers let that happen.
pub(super) fn empty_log(path: &Path) -> Result<bool> {
    let (db, start) = (connect(path)?, Instant::now());
    // Writers wait for as long as a truncation waits for readers.
    db.busy_timeout(TURN)?;
    let is_busy = |mode: &str| {
        db.query_row(&format!("PRAGMA wal_checkpoint({mode})"), [], |row| row.get::<_, bool>(0))
    };
    while is_busy("PASSIVE").and_then(|_| is_busy("TRUNCATE"))? {
        if start.elapsed() > PATIENCE {
            return Ok(false);
        }
        sleep(10 * TURN);
    }
    Ok(true)
}
