//! Between rows and columns. An edited value is read as well as it can be, and left for its seal to expose.

use memwarden_core::{Timestamp, derivation::Node};
use rusqlite::{Connection, Result, Row, ToSql, params_from_iter, types::Value};

use crate::{AuditRow, Head, MemoryRow, Record, RecordKey, Span};

pub(super) const HEAD: &str =
    "root, tenant, user, entries, generation, open, retired, touched, audit_seq, audit_hash, seal";
pub(super) const MEMORY: &str = "tenant, id, author, source, time, active, fingerprint, shelves, salt, seal, label, text, number";
pub(super) const RECORD: &str = "kind, tenant, name, user, topic, seal, body";
pub(super) const AUDIT: &str =
    "id, tenant, root, seq, time, session, user, op, tool, outcome, policy, detail, hash";

/// A count or a place as SQLite holds it.
pub(super) fn int(number: impl TryInto<i64>) -> i64 {
    number.try_into().unwrap_or(i64::MAX)
}

pub(super) fn count(row: &Row<'_>, column: usize) -> Result<u64> {
    row.get::<_, i64>(column).map(i64::cast_unsigned)
}

pub(super) fn text<T: for<'t> From<&'t str>>(row: &Row<'_>, column: usize) -> Result<T> {
    Ok(T::from(&String::from_utf8_lossy(row.get_ref(column)?.as_bytes()?)))
}

pub(super) fn bytes<const N: usize>(row: &Row<'_>, column: usize) -> Result<[u8; N]> {
    Ok(row.get_ref(column)?.as_bytes()?.try_into().unwrap_or([0; N]))
}

pub(super) fn head(row: &Row<'_>) -> Result<Head> {
    Ok(Head {
        root: text(row, 0)?,
        tenant: text(row, 1)?,
        user: text(row, 2)?,
        entries: count(row, 3)?,
        generation: count(row, 4)?,
        open: count(row, 5)?,
        retired: row.get(6)?,
        touched: Timestamp::from_millis(count(row, 7)?),
        audit_seq: count(row, 8)?,
        audit_hash: bytes(row, 9)?,
        seal: bytes(row, 10)?,
    })
}

pub(super) fn memory(row: &Row<'_>) -> Result<MemoryRow> {
    Ok(MemoryRow {
        tenant: text(row, 0)?,
        id: text(row, 1)?,
        author: text(row, 2)?,
        source: text(row, 3)?,
        time: Timestamp::from_millis(count(row, 4)?),
        active: row.get(5)?,
        fingerprint: row.get(6)?,
        shelves: serde_json::from_slice(row.get_ref(7)?.as_bytes()?).unwrap_or_default(),
        salt: bytes(row, 8)?,
        seal: bytes(row, 9)?,
        label: text(row, 10)?,
        text: text(row, 11)?,
        number: count(row, 12)?,
    })
}

pub(super) fn record(row: &Row<'_>) -> Result<Record> {
    let key = RecordKey { kind: text(row, 0)?, tenant: text(row, 1)?, name: text(row, 2)? };
    Ok(Record {
        key,
        user: text(row, 3)?,
        topic: text(row, 4)?,
        seal: bytes(row, 5)?,
        body: text(row, 6)?,
    })
}

pub(super) fn audit(row: &Row<'_>) -> Result<AuditRow> {
    Ok(AuditRow {
        id: count(row, 0)?,
        tenant: text(row, 1)?,
        root: text(row, 2)?,
        seq: count(row, 3)?,
        time: Timestamp::from_millis(count(row, 4)?),
        session: text(row, 5)?,
        user: text(row, 6)?,
        op: text(row, 7)?,
        tool: text(row, 8)?,
        outcome: text(row, 9)?,
        policy: text(row, 10)?,
        detail: text(row, 11)?,
        hash: bytes(row, 12)?,
    })
}

pub(super) fn node(row: &Row<'_>) -> Result<Node> {
    node_at(row, 0)
}

pub(super) fn node_at(row: &Row<'_>, first: usize) -> Result<Node> {
    let kind = row.get(first)?;
    Node::from_parts(kind, &text::<String>(row, first + 1)?, count(row, first + 2)?)
        .ok_or(rusqlite::Error::IntegralValueOutOfRange(first, kind.into()))
}

/// Every row of a query.
pub(super) fn all<T>(
    db: &Connection,
    query: &str,
    values: &[&dyn ToSql],
    read: impl FnMut(&Row<'_>) -> Result<T>,
) -> Result<Vec<T>> {
    db.prepare_cached(query)?.query_map(values, read)?.collect()
}

/// A query with only the conditions that have values, so that SQLite can choose an index for them.
pub(super) struct Select {
    query: String,
    values: Vec<Value>,
}

impl Select {
    pub fn new(columns: &str, table: &str) -> Self {
        Self { query: format!("SELECT {columns} FROM {table} WHERE true"), values: Vec::new() }
    }

    /// Adds a condition with a `?` for each value, unless there are none.
    pub fn and(
        mut self,
        condition: &str,
        values: impl IntoIterator<Item = impl Into<Value>>,
    ) -> Self {
        let before = self.values.len();
        self.values.extend(values.into_iter().map(Into::into));
        if self.values.len() > before {
            self.query.extend([" AND ", condition]);
        }
        self
    }

    pub fn named(self, condition: &str, names: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        self.and(condition, names.into_iter().map(|name| name.as_ref().to_owned()))
    }

    pub fn sorted<T>(
        mut self,
        db: &Connection,
        order: &str,
        limit: usize,
        read: fn(&Row<'_>) -> Result<T>,
    ) -> Result<Vec<T>> {
        self.query.extend([" ORDER BY ", order, " LIMIT ?"]);
        self.values.push(int(limit).into());
        db.prepare_cached(&self.query)?.query_map(params_from_iter(self.values), read)?.collect()
    }

    pub fn spanned<T>(
        self,
        db: &Connection,
        span: Span,
        read: fn(&Row<'_>) -> Result<T>,
    ) -> Result<Vec<T>> {
        let (after, order) =
            if span.newest_first { ("rowid < ?", "rowid DESC") } else { ("rowid > ?", "rowid") };
        self.and(after, span.after.map(u64::cast_signed)).sorted(db, order, span.limit, read)
    }
}

pub(super) fn floats(bytes: &[u8]) -> impl Iterator<Item = f32> {
    bytes.as_chunks().0.iter().map(|float| f32::from_le_bytes(*float))
}
