//! Ranking by vectors: a scan of their codes in memory, then exact scores for the best of those.

use std::collections::HashSet;

use memwarden_core::{MemoryId, TenantId};
use rusqlite::{Connection, OptionalExtension, Result};

use super::{
    codes::Copies,
    columns::floats,
    shelf::{Fetch, Shelf},
};
use crate::Hit;

/// How many candidates are scored exactly, beyond those asked for.
const SPARE: usize = 24;

pub(super) fn of(db: &Connection, tenant: &TenantId, id: &MemoryId) -> Result<Option<Vec<f32>>> {
    let query =
        "SELECT vector FROM memories JOIN vectors ON memory = number WHERE tenant = ? AND id = ?";
    db.prepare_cached(query)?
        .query_row([tenant.as_str(), id.as_str()], |row| {
            Ok(floats(row.get_ref(0)?.as_bytes()?).collect())
        })
        .optional()
}

pub(super) fn rank(
    db: &Connection,
    copies: &Copies,
    shelves: &[Shelf],
    query: &[f32],
    count: usize,
    fetch: &mut Fetch<'_>,
) -> Result<Vec<Hit>> {
    let mut scores = Vec::new();
    for shelf in shelves.iter().filter(|shelf| shelf.added > 0) {
        copies.scan(db, shelf, query, &mut scores)?;
    }
    let mut stored = db.prepare_cached("SELECT vector FROM vectors WHERE memory = ?")?;
    let exact = |row: &rusqlite::Row<'_>| {
        let products = floats(row.get_ref(0)?.as_bytes()?).zip(query).map(|(a, b)| a * b);
        Ok(products.map(f64::from).sum())
    };
    let wanted = count.saturating_add(SPARE);
    let (mut hits, mut seen) = (Vec::new(), HashSet::new());
    for memory in best_first(&mut scores, wanted).filter(|memory| seen.insert(*memory)) {
        if let Some(row) = fetch.admitted(memory)?
            && let Some(score) = stored.query_row([memory], exact).optional()?
        {
            hits.push(Hit { row, score });
        }
        if hits.len() == wanted {
            break;
        }
    }
    Ok(Hit::best(hits, count))
}

/// The memories by falling score. It sorts `step` of them at first, and more only as they are taken.
pub(super) fn best_first(
    mut rest: &mut [(f32, i64)],
    mut step: usize,
) -> impl Iterator<Item = i64> {
    let order = |a: &(f32, i64), b: &(f32, i64)| b.0.total_cmp(&a.0).then(b.1.cmp(&a.1));
    let stretches = std::iter::from_fn(move || {
        if step < rest.len() {
            rest.select_nth_unstable_by(step, order);
        }
        let best = rest.split_off_mut(..step.min(rest.len())).filter(|best| !best.is_empty())?;
        best.sort_unstable_by(order);
        step = step.saturating_mul(8);
        Some(best)
    });
    stretches.flatten().map(|(_, memory)| *memory)
}
