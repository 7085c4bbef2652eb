//! From columns to rows. An edited value is read as well as it can be, and left for its seal to expose.

use crate::{AuditRow, Head, JournalRow, MemoryRow, Record, RecordKey};
use memwarden_core::{Error, ErrorCode, Result, Timestamp, derivation::Node};
use tokio_postgres::{Row, types::FromSql};

use super::{failure::Failure, names::unescaped};

pub(super) const HEAD: &str = r#"memwarden.whole(root), memwarden.whole(tenant), memwarden.whole("user"),
    entries, generation, open, touched, audit_seq, audit_hash, seal, retired"#;
pub(super) const ENTRY: &str = "body, seq, salt, seal";
pub(super) const MEMORY: &str =
    "memwarden.whole(tenant), memwarden.whole(id), memwarden.whole(author),
    memwarden.whole(source), shelves, label, text, time, fingerprint, number, salt, seal, active";
pub(super) const RECORD: &str = r#"memwarden.whole(kind), memwarden.whole(tenant), memwarden.whole(name),
    memwarden.whole("user"), memwarden.whole(topic), body, seal"#;
pub(super) const AUDIT: &str = r#"memwarden.whole(tenant), memwarden.whole(root), memwarden.whole(session),
    memwarden.whole("user"), memwarden.whole(op), memwarden.whole(tool), memwarden.whole(outcome),
    policy, detail, id, seq, time, hash"#;
pub(super) const ORIGIN: &str = "origin_kind, memwarden.whole(origin), origin_at";
pub(super) const HEIR: &str = "heir_kind, memwarden.whole(heir), heir_at";

/// Takes the columns of each type in their order. So one reader serves both a table's own query and
/// `enter_family`, whose rows are wide enough for any table.
pub(super) struct Cells<'r> {
    row: &'r Row,
    taken: u32,
}

impl<'r> Cells<'r> {
    pub fn of(row: &'r Row) -> Self {
        Self { row, taken: 0 }
    }

    pub fn take<T: FromSql<'r>>(&mut self) -> Result<T> {
        let mut columns = self.row.columns().iter().enumerate();
        let is_next = |at: usize, of| self.taken & (1 << at) == 0 && T::accepts(of);
        let Some((at, _)) = columns.find(|(at, column)| is_next(*at, column.type_())) else {
            return Err(Error::new(ErrorCode::Store, "the store's tables have been altered"));
        };
        self.taken |= 1 << at;
        Ok(self.row.try_get(at).map_err(Failure::from)?)
    }

    pub fn text<T: for<'t> From<&'t str>>(&mut self) -> Result<T> {
        Ok(T::from(&unescaped(self.take()?)))
    }

    pub fn count(&mut self) -> Result<u64> {
        self.take().map(i64::cast_unsigned)
    }

    fn bytes<const N: usize>(&mut self) -> Result<[u8; N]> {
        Ok(self.take::<&[u8]>()?.try_into().unwrap_or([0; N]))
    }

    pub fn head(&mut self) -> Result<Head> {
        Ok(Head {
            root: self.text()?,
            tenant: self.text()?,
            user: self.text()?,
            entries: self.count()?,
            generation: self.count()?,
            open: self.count()?,
            touched: Timestamp::from_millis(self.count()?),
            audit_seq: self.count()?,
            audit_hash: self.bytes()?,
            seal: self.bytes()?,
            retired: self.take()?,
        })
    }

    pub fn entry(&mut self, head: &Head) -> Result<JournalRow> {
        Ok(JournalRow {
            tenant: head.tenant.clone(),
            root: head.root.clone(),
            body: self.text()?,
            seq: self.count()?,
            salt: self.bytes()?,
            seal: self.bytes()?,
        })
    }

    pub fn memory(&mut self) -> Result<MemoryRow> {
        Ok(MemoryRow {
            tenant: self.text()?,
            id: self.text()?,
            author: self.text()?,
            source: self.text()?,
            shelves: serde_json::from_str(self.take()?).unwrap_or_default(),
            label: self.text()?,
            text: self.text()?,
            time: Timestamp::from_millis(self.count()?),
            fingerprint: self.take()?,
            number: self.count()?,
            salt: self.bytes()?,
            seal: self.bytes()?,
            active: self.take()?,
        })
    }

    pub fn record(&mut self) -> Result<Record> {
        Ok(Record {
            key: RecordKey { kind: self.text()?, tenant: self.text()?, name: self.text()? },
            user: self.text()?,
            topic: self.text()?,
            body: self.text()?,
            seal: self.bytes()?,
        })
    }

    pub fn audit(&mut self) -> Result<AuditRow> {
        Ok(AuditRow {
            tenant: self.text()?,
            root: self.text()?,
            session: self.text()?,
            user: self.text()?,
            op: self.text()?,
            tool: self.text()?,
            outcome: self.text()?,
            policy: self.text()?,
            detail: self.text()?,
            id: self.count()?,
            seq: self.count()?,
            time: Timestamp::from_millis(self.count()?),
            hash: self.bytes()?,
        })
    }

    pub fn node(&mut self) -> Result<Node> {
        let (kind, name, at) = (self.count()?, self.text::<String>()?, self.count()?);
        u8::try_from(kind).ok().and_then(|kind| Node::from_parts(kind, &name, at)).ok_or_else(
            || {
                Error::new(
                    ErrorCode::Store,
                    format!("the store has an edge of the unknown kind {kind}"),
                )
            },
        )
    }
}
