//! Ranking. Every method starts from the reader's shelves, and reads nothing on any other.

use std::collections::{HashMap, HashSet};

use crate::{
    Hit, MemoryRow, Method, Ranking, bm25,
    edits::{COMPARED, Nearest},
    shelf_name,
};
use memwarden_core::{Result, TenantId};

use super::{
    columns::MEMORY,
    held::Held,
    names::{self, key},
    statement::{Statement, Typed, int},
};

/// How many candidates are ranked at first, beyond twice those asked for.
const SPARE: usize = 32;

/// How many texts are fetched at a time for their edit distance.
const TEXTS: usize = 2000;

struct Search<'s, 'p> {
    db: &'s mut Held<'p>,
    tenant: &'s TenantId,
    shelves: Vec<i64>,
    count: usize,
    admits: &'s dyn Fn(&MemoryRow) -> bool,
}

pub(super) fn rank(
    db: &mut Held<'_>,
    ranking: &Ranking<'_>,
    admits: &dyn Fn(&MemoryRow) -> bool,
) -> Result<Vec<Hit>> {
    let Ranking { tenant, shelves, method, count } = *ranking;
    let shelves = match shelves {
        Some(shelves) => shelves.iter().map(|shelf| names::shelf(&shelf_name(shelf))).collect(),
        None => {
            let own = Statement::select("DISTINCT shelf", "shelved");
            db.all(own.then(" AND is_own AND tenant = ", key(tenant)), |cells| cells.take())?
        }
    };
    let mut search = Search { db, tenant, shelves, count, admits };
    match method {
        _ if count == 0 || search.shelves.is_empty() => Ok(Vec::new()),
        Method::Words(query) => search.by("rank_by_words", bm25::query_words(query)),
        Method::Vector(query) => search.by("rank_by_vector", query.to_vec()),
        Method::Edits(query) => search.by_edits(Nearest::new(query, count)),
    }
}

impl Search<'_, '_> {
    /// Goes down a function's ranking until enough memories have been admitted, or there are no more.
    fn by(&mut self, function: &str, query: impl Typed + Clone) -> Result<Vec<Hit>> {
        let (mut hits, mut seen) = (Vec::new(), HashSet::new());
        let (mut depth, mut step) =
            (self.count.saturating_mul(2).saturating_add(SPARE), self.count);
        loop {
            let ranking =
                Statement::new(format!("SELECT * FROM memwarden.{function}($1, $2, $3, $4)"))
                    .with(key(self.tenant))
                    .with(self.shelves.clone())
                    .with(query.clone())
                    .with(int(depth));
            let mut ranked: Vec<(i64, f64)> =
                self.db.all(ranking, |cells| Ok((cells.take()?, cells.take()?)))?;
            let is_all = ranked.len() < depth;
            // A memory that is on two shelves comes twice.
            ranked.retain(|(number, _)| seen.insert(*number));
            let mut rest = ranked.as_slice();
            while hits.len() < self.count
                && let Some(next) = rest.split_off(..step.min(rest.len()).min(256))
                && !next.is_empty()
            {
                let mut rows = self.fetch(next.iter().map(|(number, _)| *number))?;
                let hit = |(number, score): &(i64, f64)| {
                    rows.remove(number).filter(self.admits).map(|row| Hit { row, score: *score })
                };
                hits.extend(next.iter().filter_map(hit));
                step = step.saturating_mul(4);
            }
            if is_all || hits.len() >= self.count {
                return Ok(Hit::best(hits, self.count));
            }
            depth = depth.saturating_mul(16);
        }
    }

    /// PostgreSQL's own `levenshtein` stops at 255 characters, so only the filtering is done there.
    fn by_edits(&mut self, mut nearest: Nearest) -> Result<Vec<Hit>> {
        for shelf in self.shelves.clone() {
            // Latest first, so that a tie never displaces what has been fetched.
            let mut before = i64::MAX;
            loop {
                // An escaped character takes two.
                let query = Statement::new(
                    "SELECT memory, (SELECT left(text, $4) FROM memwarden.memories WHERE tenant = $1 AND number = memory)
                     FROM memwarden.shelved WHERE tenant = $1 AND shelf = $2 AND memory < $3",
                );
                let query =
                    query.with(key(self.tenant)).with(shelf).with(before).with(2 * COMPARED as i32);
                let texts: Vec<(i64, Option<String>)> =
                    self.db.all(query.sorted("memory DESC", TEXTS), |cells| {
                        Ok((cells.take()?, cells.take()?))
                    })?;
                for some in texts.chunks(32) {
                    let mut rows = None;
                    for (number, text) in some {
                        let text = names::unescaped(text.as_deref().unwrap_or_default());
                        nearest.offer(number.cast_unsigned(), &text, || {
                            let rows = match &mut rows {
                                Some(rows) => rows,
                                none => {
                                    none.insert(self.fetch(some.iter().map(|(number, _)| *number))?)
                                }
                            };
                            Result::<_>::Ok(rows.remove(number).filter(self.admits))
                        })?;
                    }
                }
                match texts.last() {
                    Some((last, _)) if texts.len() == TEXTS => before = *last,
                    _ => break,
                }
            }
        }
        Ok(nearest.hits())
    }

    fn fetch(&mut self, numbers: impl Iterator<Item = i64>) -> Result<HashMap<i64, MemoryRow>> {
        let query = Statement::select(MEMORY, "memories")
            .then(" AND tenant = ", key(self.tenant))
            .then(" AND number = ANY (", numbers.collect::<Vec<_>>())
            .sql(")");
        let rows = self.db.all(query, |cells| cells.memory())?;
        Ok(rows.into_iter().map(|row| (row.number.cast_signed(), row)).collect())
    }
}
