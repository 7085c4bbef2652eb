//! Writing a batch.

use rusqlite::{Connection, OptionalExtension, Result, ToSql, params};

use super::{
    columns::{self, MEMORY, int},
    index::Indexer,
};
use crate::{Batch, Head, MemoryRow};

fn run(db: &Connection, statement: &str, values: &[&dyn ToSql]) -> Result<usize> {
    db.prepare_cached(statement)?.execute(values)
}

pub(super) fn batch(db: &Connection, batch: &Batch) -> Result<()> {
    batch.heads.iter().try_for_each(|head| write_head(db, head))?;
    for (session, root) in &batch.sessions {
        run(db, "INSERT INTO sessions VALUES (?, ?)", params![session.as_str(), root.as_str()])?;
    }
    for row in &batch.journal {
        let values = params![row.root.as_str(), int(row.seq), row.salt, row.seal, row.body];
        run(db, "INSERT OR REPLACE INTO journal VALUES (?, ?, ?, ?, ?)", values)?;
    }
    for root in &batch.retired {
        run(db, "DELETE FROM journal WHERE root = ?", params![root.as_str()])?;
    }
    if !batch.memories.is_empty() || !batch.vectors.is_empty() {
        let mut indexer = Indexer::new(db);
        batch.memories.iter().try_for_each(|row| write_memory(db, row, &mut indexer))?;
        for (id, vector) in &batch.vectors {
            indexer.set_vector(&batch.tenant, id, vector.as_deref())?;
        }
        indexer.flush()?;
    }
    for edge in &batch.edges {
        let (origin, heir) = (edge.origin.parts(), edge.heir.parts());
        let values = params![
            batch.tenant.as_str(),
            origin.0,
            origin.1,
            int(origin.2),
            heir.0,
            heir.1,
            int(heir.2)
        ];
        run(db, "INSERT OR IGNORE INTO edges VALUES (?, ?, ?, ?, ?, ?, ?)", values)?;
    }
    for key in &batch.deleted {
        run(
            db,
            "DELETE FROM records WHERE kind = ? AND tenant = ? AND name = ?",
            params![key.kind, key.tenant.as_str(), key.name],
        )?;
    }
    for row in &batch.records {
        let values = params![
            row.key.kind,
            row.key.tenant.as_str(),
            row.key.name,
            row.user,
            row.topic,
            row.seal,
            row.body
        ];
        run(db, "INSERT OR REPLACE INTO records VALUES (?, ?, ?, ?, ?, ?, ?)", values)?;
    }
    for row in &batch.audit {
        let (id, seq, time) = (int(row.id), int(row.seq), int(row.time.millis()));
        let values = params![
            id,
            row.tenant,
            row.root,
            seq,
            time,
            row.session,
            row.user,
            row.op,
            row.tool,
            row.outcome,
            row.policy,
            row.detail,
            row.hash
        ];
        run(db, "INSERT INTO audit VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", values)?;
    }
    Ok(())
}

fn write_head(db: &Connection, head: &Head) -> Result<()> {
    let values = params![
        head.root.as_str(),
        head.tenant.as_str(),
        head.user.as_str(),
        int(head.entries),
        int(head.generation),
        int(head.open),
        head.retired,
        int(head.touched.millis()),
        int(head.audit_seq),
        head.audit_hash,
        head.seal
    ];
    // Nearly always it is there, and leaving its names alone leaves their indexes alone.
    let update = "UPDATE families SET (entries, generation, open, retired, touched, audit_seq, audit_hash, seal)
        = (?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11) WHERE root = ?1 AND tenant = ?2 AND user = ?3";
    if run(db, update, values)? == 0 {
        run(
            db,
            "INSERT OR REPLACE INTO families VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            values,
        )?;
    }
    Ok(())
}

fn write_memory(db: &Connection, row: &MemoryRow, indexer: &mut Indexer<'_>) -> Result<()> {
    let mut stored =
        db.prepare_cached(&format!("SELECT {MEMORY} FROM memories WHERE tenant = ? AND id = ?"))?;
    let old =
        stored.query_row([row.tenant.as_str(), row.id.as_str()], columns::memory).optional()?;
    let values = params![
        old.as_ref().map(|old| old.number.cast_signed()),
        row.tenant.as_str(),
        row.id.as_str(),
        row.author.as_str(),
        row.source.as_str(),
        int(row.time.millis()),
        row.active,
        row.fingerprint,
        serde_json::Value::from(row.shelves.as_slice()).to_string(),
        row.salt,
        row.seal,
        row.label,
        row.text
    ];
    run(
        db,
        "INSERT OR REPLACE INTO memories VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        values,
    )?;
    indexer.replace(db.last_insert_rowid(), old.as_ref(), row)
}
