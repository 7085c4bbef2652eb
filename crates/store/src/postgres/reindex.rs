//! Indexing every memory afresh, inside a migration.

use std::borrow::Cow;

use memwarden_core::Result;

use super::{columns::Cells, names, pool::Lease, statement::Statement};
use crate::bm25::Bag;

/// How many memories are read and indexed at a time.
const PAGE: usize = 500;

/// A memory on one shelf. Its tenant and id are keys, as the table has them.
struct Shelved<'r> {
    tenant: &'r str,
    id: &'r str,
    shelf: String,
    bag: Bag,
}

pub(super) fn afresh(lease: &mut Lease<'_>) -> Result<()> {
    let empty =
        "LOCK memwarden.memories IN SHARE MODE; TRUNCATE memwarden.shelved, memwarden.postings";
    lease.trip(async |client| client.batch_execute(empty).await)?;
    let mut after = i64::MIN;
    loop {
        let page = Statement::select("number, tenant, id, shelves, text", "memories")
            .then(" AND number > ", after)
            .sorted("number", PAGE);
        let rows = lease.trip(async |client| page.run(client).await)?;
        if rows.is_empty() {
            return Ok(());
        }
        let mut all = Vec::new();
        for mut cells in rows.iter().map(Cells::of) {
            after = cells.take()?;
            let (tenant, id) = (cells.take()?, cells.take()?);
            let shelves: Vec<String> = serde_json::from_str(cells.take()?).unwrap_or_default();
            let text: String = cells.text()?;
            let on = |shelf| Shelved { tenant, id, shelf, bag: Bag::of(&text) };
            all.extend(shelves.into_iter().map(on));
        }
        let add = addition(&all);
        lease.trip(async |client| add.run(client).await)?;
    }
}

fn addition<'r>(all: &[Shelved<'r>]) -> Statement<'r> {
    let counts = || all.iter().flat_map(|one| &one.bag.counts);
    let ends = all.iter().scan(0, |end, one| {
        *end += one.bag.counts.len() as i32;
        Some(*end)
    });
    Statement::new("SELECT memwarden.add_terms($1, $2, $3, $4, $5, $6, $7, $8)")
        .with(Vec::from_iter(all.iter().map(|one| Cow::from(one.tenant))))
        .with(Vec::from_iter(all.iter().map(|one| Cow::from(one.id))))
        .with(Vec::from_iter(all.iter().map(|one| names::shelf(&one.shelf))))
        .with(Vec::from_iter(all.iter().map(|one| one.shelf.contains(':'))))
        .with(Vec::from_iter(all.iter().map(|one| one.bag.length as i32)))
        .with(Vec::from_iter(ends))
        .with(Vec::from_iter(counts().map(|(word, _)| *word)))
        .with(Vec::from_iter(counts().map(|(_, count)| *count as i32)))
}
