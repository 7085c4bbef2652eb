//! Ranking memories as the policy says. The store applies the filters as it ranks.

use std::collections::HashMap;

use memwarden_core::{memory::Shelf, refuse};
use memwarden_policy::Ranker;
use memwarden_store::{Hit, MemoryRow, Method, Ranking};
use memwarden_text::facts::widened;

use crate::{Memory, Policy, Result, TenantId, Warden, state::Reading, vectors::unit};

/// How deep the hybrid looks into each ranking, at least.
const FUSED: usize = 30;

/// Added to each place, so that being high in both rankings beats being first in one.
const PLACE_OFFSET: f64 = 10.0;

/// What to rank by.
pub(crate) struct Query<'a> {
    ranker: Ranker,
    text: &'a str,
    vector: Option<Vec<f32>>,
}

/// A text, with the embedder's vector for it.
pub(crate) type Embedded = (String, Vec<f32>);

impl<'a> Query<'a> {
    pub fn words(text: &'a str) -> Self {
        Self { ranker: Ranker::Bm25, text, vector: None }
    }

    /// The best `count` memories on these shelves that `admits` accepts, best first.
    pub fn rank(
        &self,
        read: &mut Reading<'_>,
        (tenant, shelves): (&TenantId, Option<&[Shelf]>),
        count: usize,
        admits: impl Fn(&Memory) -> bool,
    ) -> Result<Vec<Memory>> {
        let keys = read.keys;
        let admits = |row: &MemoryRow| admits(&keys.open_memory(row.clone()));
        let widened = widened(self.text);
        let words = Method::Words(widened.as_deref().unwrap_or(self.text));
        let mut by =
            |method, count| read.db.rank(&Ranking { tenant, shelves, method, count }, &admits);
        let hits = match (self.ranker, self.vector.as_deref()) {
            (Ranker::Levenshtein, _) => by(Method::Edits(self.text), count)?,
            (Ranker::Vector, Some(vector)) => by(Method::Vector(vector), count)?,
            (Ranker::Hybrid, Some(vector)) => {
                let depth = count.max(FUSED);
                let words = by(words, depth)?;
                Hit::best(fuse([words, by(Method::Vector(vector), depth)?]), count)
            }
            _ => by(words, count)?,
        };
        Ok(hits.into_iter().map(|hit| keys.open_memory(hit.row)).collect())
    }
}

/// Reciprocal rank fusion: the rankers' scores have no common scale, so places stand for them.
fn fuse(rankings: [Vec<Hit>; 2]) -> Vec<Hit> {
    let mut fused = HashMap::new();
    for (place, Hit { row, .. }) in
        rankings.into_iter().flat_map(|hits| hits.into_iter().enumerate())
    {
        fused.entry(row.number).or_insert(Hit { row, score: 0.0 }).score +=
            1.0 / (PLACE_OFFSET + place as f64);
    }
    fused.into_values().collect()
}

impl Warden {
    /// The query for a text and perhaps the host's vector. `None` if the embedder must first see the text.
    pub(crate) fn query<'a>(
        &self,
        policy: &Policy,
        read: &mut Reading<'_>,
        (text, given): (&'a str, Option<&[f32]>),
        embedded: Option<&Embedded>,
    ) -> Result<Option<Query<'a>>> {
        let vectors = &self.0.vectors;
        let ranker = policy.recall().ranker(given.is_some(), vectors.has_embedder(policy));
        let vector = match (given, embedded) {
            _ if !matches!(ranker, Ranker::Vector | Ranker::Hybrid) => None,
            (Some(given), _) => Some(unit(given)?),
            _ if !vectors.has_embedder(policy) => refuse!(
                Malformed,
                "the ranker `{ranker}` needs the query's `vector`, or an embedder under [recall]"
            ),
            _ if text.trim().is_empty() => None,
            (_, Some((of, vector))) if of == text => Some(vector.clone()),
            _ => return Ok(None),
        };
        if let Some(vector) = &vector {
            vectors.admits(read, &vectors.model_of(policy, vector)?)?;
        }
        Ok(Some(Query { ranker, text, vector }))
    }

    /// Call it with no lock held.
    pub(crate) fn embed_query(&self, text: String) -> Result<Embedded> {
        let made = self.0.vectors.embedder(&self.policy())?.embed(&[&text])?;
        Ok((text, made.into_iter().flatten().collect()))
    }

    /// The query for a search outside any session.
    pub(crate) fn query_now<'a>(
        &self,
        policy: &Policy,
        asked @ (text, _): (&'a str, Option<&[f32]>),
    ) -> Result<Query<'a>> {
        let mut embedded = None;
        loop {
            match self.reading(|read| self.query(policy, read, asked, embedded.as_ref()))? {
                Some(query) => return Ok(query),
                None => embedded = Some(self.embed_query(text.into())?),
            }
        }
    }
}
