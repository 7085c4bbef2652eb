//! Looking for many values of any kinds in one piece of evidence.

use super::KindName;
use crate::{Grammar, Haystack, Needle};

/// A key of some kind, and the number of a needle that it holds.
type Entry<'n> = (KindName, &'n str, usize);

/// The typed needles of a set.
pub(crate) struct Search<'n> {
    keys: Vec<Entry<'n>>,
    echoes: Vec<Entry<'n>>,
    /// The number of each one's plain form, and its own.
    plain: Vec<(usize, usize)>,
}

impl<'n> Search<'n> {
    /// `None` if no needle has a kind. Those that do sort last.
    pub fn new(sorted: &'n [Needle]) -> Option<Self> {
        matches!(sorted.last()?, Needle::Typed(_)).then_some(())?;
        let mut search = Self { keys: Vec::new(), echoes: Vec::new(), plain: Vec::new() };
        for (number, needle) in sorted.iter().enumerate() {
            let Needle::Typed(typed) = needle else { continue };
            let entry = |key: &'n String| (typed.name, key.as_str(), number);
            search.keys.extend(typed.reading.keys.iter().map(entry));
            search.echoes.extend(typed.reading.echoes.iter().map(entry));
            search.plain.extend(sorted.binary_search(&typed.plain).map(|plain| (plain, number)));
        }
        search.keys.sort_unstable();
        search.echoes.sort_unstable();
        search.plain.sort_unstable();
        Some(search)
    }

    /// Adds the typed needles that `haystack` holds to the plain ones in `held`.
    pub fn find(&self, haystack: &Haystack, grammar: &Grammar, echo: bool, held: &mut Vec<usize>) {
        let by_plain = held.iter().flat_map(|plain| matching(&self.plain, plain, |pair| pair.0));
        let by_plain: Vec<_> = by_plain.map(|pair| pair.1).collect();
        held.extend(by_plain);
        for entries in if echo { &self.echoes } else { &self.keys }.chunk_by(|a, b| a.0 == b.0) {
            let Some((kind, ..)) = entries.first() else { continue };
            let index = haystack.index_of(*kind, grammar);
            if entries.len() > index.keys().len() {
                let hits = index.keys().flat_map(|key| matching(entries, &key, |entry| entry.1));
                held.extend(hits.map(|entry| entry.2));
            } else {
                held.extend(entries.iter().filter(|entry| index.has(entry.1)).map(|entry| entry.2));
            }
        }
    }
}

fn matching<'s, T, K: Ord>(sorted: &'s [T], wanted: &K, key: impl Fn(&T) -> K) -> &'s [T] {
    let (_, rest) = sorted.split_at(sorted.partition_point(|item| key(item) < *wanted));
    rest.split_at(rest.partition_point(|item| key(item) == *wanted)).0
}
