//! Ranking the memories on some shelves, by the method that is chosen.

use rusqlite::{Connection, Result, params};

use super::{
    codes::Copies,
    columns::{self, MEMORY},
    shelf::{Fetch, Shelf},
    vectors, words,
};
use crate::{Hit, MemoryRow, Method, Ranking, edits::Nearest, shelf_name};

pub(super) fn rank(
    db: &Connection,
    copies: &Copies,
    ranking: &Ranking<'_>,
    admits: &dyn Fn(&MemoryRow) -> bool,
) -> Result<Vec<Hit>> {
    let (shelves, count) = (shelves(db, ranking)?, ranking.count);
    let query = db.prepare_cached(&format!("SELECT {MEMORY} FROM memories WHERE number = ?"))?;
    let fetch = &mut Fetch { query, admits };
    match ranking.method {
        _ if count == 0 => Ok(Vec::new()),
        Method::Words(query) => words::rank(db, &shelves, query, count, fetch),
        Method::Edits(query) => by_edits(db, &shelves, Nearest::new(query, count), fetch),
        Method::Vector(query) => vectors::rank(db, copies, &shelves, query, count, fetch),
    }
}

fn shelves(db: &Connection, ranking: &Ranking<'_>) -> Result<Vec<Shelf>> {
    let select = |condition: &str, name: &str| {
        let query = format!(
            "SELECT {} FROM shelves WHERE tenant = ? AND memories > 0 AND {condition}",
            Shelf::COLUMNS
        );
        columns::all(db, &query, params![ranking.tenant.as_str(), name], Shelf::of)
    };
    let Some(shelves) = ranking.shelves else { return select("name GLOB ?", "*:*") };
    let found: Result<Vec<_>> =
        shelves.iter().map(|shelf| select("name = ?", &shelf_name(shelf))).collect();
    Ok(found?.into_iter().flatten().collect())
}

fn by_edits(
    db: &Connection,
    shelves: &[Shelf],
    mut nearest: Nearest,
    fetch: &mut Fetch<'_>,
) -> Result<Vec<Hit>> {
    // Latest first, so that a tie never displaces what has been fetched.
    let mut texts = db.prepare_cached(
        "SELECT memory, text FROM shelved JOIN memories ON number = memory WHERE shelf = ? ORDER BY memory DESC",
    )?;
    for shelf in shelves {
        let mut rows = texts.query([shelf.number])?;
        while let Some(row) = rows.next()? {
            let number: i64 = row.get(0)?;
            let text = String::from_utf8_lossy(row.get_ref(1)?.as_bytes()?);
            nearest.offer(number.cast_unsigned(), &text, || fetch.admitted(number))?;
        }
    }
    Ok(nearest.hits())
}
