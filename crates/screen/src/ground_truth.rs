//! `ground_truth`: asks the operator's database whether two entities are linked.

use std::time::Instant;

use memwarden_core::screening::GroundTruth;
use rusqlite::{
    Connection, ErrorCode, OpenFlags, OptionalExtension, named_params, types::ValueRef,
};

/// Whether the query holds for the two, either way round: wording does not show which is the old one.
pub(crate) fn are_linked(truth: &GroundTruth, a: &str, b: &str) -> Result<bool, &'static str> {
    // SQLite's own messages may quote a value.
    ask(truth, a, b).map_err(|error| match error.sqlite_error_code() {
        Some(ErrorCode::CannotOpen | ErrorCode::NotADatabase) => "the `database` cannot be opened",
        Some(ErrorCode::OperationInterrupted | ErrorCode::DatabaseBusy) => {
            "the `query` ran out of time"
        }
        Some(ErrorCode::ReadOnly) => "the `query` writes, and must only read",
        _ => "the `query` failed; try it on the database",
    })
}

fn ask(truth: &GroundTruth, a: &str, b: &str) -> rusqlite::Result<bool> {
    let deadline = Instant::now() + truth.timeout;
    let mut database =
        Connection::open_with_flags(&truth.database, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
    database.busy_timeout(truth.timeout)?;
    database.progress_handler(1000, Some(move || Instant::now() > deadline))?;
    let mut query = database.prepare(&truth.query)?;
    let mut holds = |from, to| {
        let is_true = |row: &rusqlite::Row<'_>| {
            Ok(match row.get_ref(0)? {
                ValueRef::Null => false,
                ValueRef::Integer(number) => number != 0,
                ValueRef::Real(number) => number != 0.0,
                ValueRef::Text(bytes) | ValueRef::Blob(bytes) => !["", "0", "false", "no"]
                    .iter()
                    .any(|no| bytes.eq_ignore_ascii_case(no.as_bytes())),
            })
        };
        let row = query.query_row(named_params! {":from": from, ":to": to}, is_true);
        row.optional().map(|row| row.unwrap_or(false))
    };
    Ok(holds(a, b)? || holds(b, a)?)
}
