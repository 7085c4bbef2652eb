//! Bringing a file's format up to date. A step that has been released is never edited; a new one is added.

use rusqlite::{Connection, Result, Transaction, TransactionBehavior};

use super::index::Indexer;

/// "mwdn", in the file's header.
pub(super) const APPLICATION: i64 = 0x6d77_646e;

/// The nth step leads to format n. A new store takes them all.
const STEPS: &[&str] =
    &[include_str!("migrations/0001_tables.sql"), include_str!("migrations/0002_terms.sql")];

/// The format that this memwarden uses.
pub(super) const FORMAT: i64 = STEPS.len() as i64;

/// The format since which texts have had the terms that they have today.
const TERMS: i64 = 2;

/// The application and format of a database, unless it is empty.
pub(super) fn format_of(db: &Connection) -> Result<Option<(i64, i64)>> {
    let query = "SELECT application_id, user_version, EXISTS (SELECT * FROM sqlite_schema)
                 FROM pragma_application_id, pragma_user_version";
    db.query_row(query, [], |row| Ok(row.get::<_, bool>(2)?.then_some((row.get(0)?, row.get(1)?))))
}

/// Takes the steps that are missing, all or none.
pub(super) fn migrate(db: &Connection) -> Result<()> {
    let db = Transaction::new_unchecked(db, TransactionBehavior::Immediate)?;
    // Another process may have come first.
    let before = format_of(&db)?.map_or(0, |(_, format)| format);
    for (format, sql) in (1..).zip(STEPS).filter(|(format, _)| *format > before) {
        db.execute_batch(sql)?;
        db.execute_batch(&format!(
            "PRAGMA application_id = {APPLICATION}; PRAGMA user_version = {format}"
        ))?;
    }
    if before == 1 {
        db.execute_batch("CREATE TABLE unwiped (pages)")?;
    }
    // Last, because today's code knows only today's tables.
    if before < TERMS {
        Indexer::new(&db).afresh()?;
    }
    db.commit()
}
