//! Writing a batch. One event's is a single statement, sent together with the commit.

use std::{borrow::Cow, collections::HashMap};

use crate::{Batch, JournalRow, MemoryRow, Transaction, bm25::Bag};
use memwarden_core::{Result, derivation::Node};

use super::{
    held::Held,
    names::{self, key},
    statement::{Statement, int},
    writer::{Writer, latest},
};

/// How much more a byte of a memory costs to write than any other, for its words in the index.
const INDEXED: usize = 8;

impl Transaction for Held<'_> {
    fn audit_id(&mut self, after: u64) -> Result<u64> {
        if after > 0 {
            let next = Statement::new("SELECT nextval('memwarden.audit_ids')");
            self.audit_id = self.all(next, |cells| cells.count())?.pop().unwrap_or_default();
        }
        Ok(self.audit_id)
    }

    fn commit(mut self: Box<Self>, batch: &Batch) -> Result<()> {
        write(&mut self, batch)
    }
}

fn write(db: &mut Held<'_>, batch: &Batch) -> Result<()> {
    let writer = &mut Writer::new(db);
    families(writer, batch)?;
    let rows = latest(&batch.memories, |row| (&row.tenant, &row.id));
    writer.each(&rows, |row| row.label.len() + INDEXED * row.text.len(), memories)?;
    let rows: Vec<_> = batch
        .vectors
        .iter()
        .map(|(id, vector)| (id, vector.as_deref().unwrap_or_default()))
        .collect();
    writer.calls(
        "put_vectors",
        &rows,
        |(_, vector)| size_of_val(*vector),
        |call| {
            call.name(batch.tenant.as_str())
                .names(|(id, _)| id.as_str())
                .ends(|(_, vector)| vector.len())
                .parts(|(_, vector)| vector.iter().copied());
        },
    )?;
    let rows: Vec<_> =
        batch.edges.iter().map(|edge| (edge.origin.parts(), edge.heir.parts())).collect();
    writer.calls(
        "put_edges",
        &rows,
        |_| 0,
        |call| {
            call.name(batch.tenant.as_str());
            call.counts(|(origin, _)| origin.0.into())
                .names(|(origin, _)| origin.1)
                .counts(|(origin, _)| origin.2);
            call.counts(|(_, heir)| heir.0.into())
                .names(|(_, heir)| heir.1)
                .counts(|(_, heir)| heir.2);
        },
    )?;
    records(writer, batch)?;
    audit(writer, batch)?;
    writer.send(true)
}

fn families<'v>(writer: &mut Writer<'_, '_, 'v>, batch: &'v Batch) -> Result<()> {
    writer.calls(
        "put_heads",
        &latest(&batch.heads, |head| &head.root),
        |_| 0,
        |call| {
            call.names(|head| head.tenant.as_str())
                .names(|head| head.root.as_str())
                .names(|head| head.user.as_str())
                .counts(|head| head.entries)
                .counts(|head| head.generation)
                .counts(|head| head.open)
                .column(|head| head.retired)
                .counts(|head| head.touched.millis())
                .counts(|head| head.audit_seq)
                .bytes(|head| &head.audit_hash)
                .bytes(|head| &head.seal);
        },
    )?;
    writer.calls(
        "add_sessions",
        &Vec::from_iter(&batch.sessions),
        |_| 0,
        |call| {
            call.name(batch.tenant.as_str())
                .names(|(session, _)| session.as_str())
                .names(|(_, root)| root.as_str());
        },
    )?;
    let mut recalled = HashMap::<u64, Vec<_>>::new();
    for edge in &batch.edges {
        if let (Node::Memory(id), Node::Session(_, at)) = (&edge.origin, &edge.heir) {
            recalled.entry(*at).or_default().push(key(id));
        }
    }
    let recalled = |row: &&JournalRow| {
        recalled.get(&row.seq).and_then(|ids| serde_json::to_string(ids).ok()).map(Cow::<str>::from)
    };
    let rows = latest(&batch.journal, |row| (&row.root, row.seq));
    writer.calls(
        "put_journal",
        &rows,
        |row| row.body.len(),
        |call| {
            call.names(|row| row.tenant.as_str())
                .names(|row| row.root.as_str())
                .counts(|row| row.seq)
                .bytes(|row| &row.salt)
                .bytes(|row| &row.seal)
                .texts(|row| &row.body)
                .column(recalled);
        },
    )?;
    // Each may have many entries.
    writer.calls(
        "drop_journals",
        &Vec::from_iter(&batch.retired),
        |_| 10_000,
        |call| {
            call.name(batch.tenant.as_str()).names(|root| root.as_str());
        },
    )
}

fn memories<'v>(writer: &mut Writer<'_, '_, 'v>, rows: &[&'v MemoryRow]) -> Result<()> {
    let name = |row: &MemoryRow| (row.tenant.clone(), row.id.clone());
    let unknown = rows.iter().filter(|row| !writer.db.absent.contains(&name(row)));
    let unknown: Vec<_> = unknown.map(|row| (&row.tenant, &row.id)).collect();
    let stored = writer.db.stored(&unknown)?;
    let (replaced, added): (Vec<&MemoryRow>, Vec<_>) =
        rows.iter().partition(|row| stored.contains_key(&name(row)));
    for (function, rows) in [("add_memories", added), ("replace_memories", replaced)] {
        if rows.is_empty() {
            continue;
        }
        (writer.call(function, &rows))
            .names(|row| row.tenant.as_str())
            .names(|row| row.id.as_str())
            .names(|row| row.author.as_str())
            .names(|row| row.source.as_str())
            .counts(|row| row.time.millis())
            .column(|row| row.active)
            .column(|row| row.fingerprint)
            .column(|row| {
                Cow::<str>::from(serde_json::Value::from(row.shelves.as_slice()).to_string())
            })
            .bytes(|row| &row.salt)
            .bytes(|row| &row.seal)
            .texts(|row| &row.label)
            .texts(|row| &row.text);
    }
    let (mut off, mut on) = (Vec::new(), Vec::new());
    for &new in rows {
        let old = stored.get(&name(new));
        let same = old.filter(|old| old.text == new.text);
        let moves = |shelf: &&String| {
            !same.is_some_and(|old| old.shelves.contains(shelf) && new.shelves.contains(shelf))
        };
        if let Some(old) = old {
            let shelves = old.shelves.iter().filter(moves);
            off.extend(shelves.map(|shelf| (new, old.number, shelf, Bag::of(&old.text))));
        }
        on.extend(new.shelves.iter().filter(moves).map(|shelf| (new, shelf, Bag::of(&new.text))));
    }
    let words = |bag: &Bag| bag.counts.iter().map(|(word, _)| *word).collect::<Vec<_>>();
    if !off.is_empty() {
        (writer.call("drop_terms", &off))
            .names(|(row, ..)| row.tenant.as_str())
            .counts(|(_, number, ..)| *number)
            .column(|(_, _, shelf, _)| names::shelf(shelf))
            .ends(|(.., bag)| bag.counts.len())
            .parts(|(.., bag)| words(bag));
    }
    if !on.is_empty() {
        (writer.call("add_terms", &on))
            .names(|(row, ..)| row.tenant.as_str())
            .names(|(row, ..)| row.id.as_str())
            .column(|(_, shelf, _)| names::shelf(shelf))
            .column(|(_, shelf, _)| shelf.contains(':'))
            .column(|(.., bag)| bag.length as i32)
            .ends(|(.., bag)| bag.counts.len())
            .parts(|(.., bag)| words(bag))
            .parts(|(.., bag)| {
                bag.counts.iter().map(|(_, count)| *count as i32).collect::<Vec<_>>()
            });
    }
    Ok(())
}

fn records<'v>(writer: &mut Writer<'_, '_, 'v>, batch: &'v Batch) -> Result<()> {
    writer.calls(
        "drop_records",
        &Vec::from_iter(&batch.deleted),
        |_| 0,
        |call| {
            call.names(|key| &key.kind).names(|key| key.tenant.as_str()).names(|key| &key.name);
        },
    )?;
    let rows = latest(&batch.records, |row| (&row.key.kind, &row.key.tenant, &row.key.name));
    writer.calls(
        "put_records",
        &rows,
        |row| row.body.len(),
        |call| {
            call.names(|row| &row.key.kind)
                .names(|row| row.key.tenant.as_str())
                .names(|row| &row.key.name)
                .names(|row| &row.user)
                .names(|row| &row.topic)
                .bytes(|row| &row.seal)
                .texts(|row| &row.body);
        },
    )
}

fn audit<'v>(writer: &mut Writer<'_, '_, 'v>, batch: &'v Batch) -> Result<()> {
    let last = batch.audit.iter().map(|row| row.id).max();
    if let Some(last) = last.filter(|last| *last > writer.db.audit_id) {
        writer.call("pass_audit_id", &[()]).value(int(last));
    }
    writer.calls(
        "add_audit",
        &Vec::from_iter(&batch.audit),
        |row| row.detail.len(),
        |call| {
            call.counts(|row| row.id)
                .names(|row| &row.tenant)
                .names(|row| &row.root)
                .counts(|row| row.seq)
                .counts(|row| row.time.millis())
                .names(|row| &row.session)
                .names(|row| &row.user)
                .names(|row| &row.op)
                .names(|row| &row.tool)
                .names(|row| &row.outcome)
                .texts(|row| &row.policy)
                .texts(|row| &row.detail)
                .bytes(|row| &row.hash);
        },
    )
}
