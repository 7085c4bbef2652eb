//! The place in a memory where a weak value stands.

use serde::Serialize;

use crate::{Hop, MemoryId, Question, Result, Scope, Warden};

/// How many characters are quoted on each side of a value.
const AROUND: usize = 80;

/// Part of a memory on a weak value's path. An attacker may have written it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Quote {
    /// The memory.
    pub memory: MemoryId,
    /// The value's place in the question's `weak`.
    pub weak: usize,
    /// What comes before the value. It starts with `…` if there is more.
    pub before: String,
    /// The value as the memory spells it. If it is empty, `after` is the memory's start.
    pub value: String,
    /// What comes after the value. It ends with `…` if there is more.
    pub after: String,
}

impl Warden {
    /// A quote from each memory on the paths of a question, unless it is another user's and private.
    pub fn quotes(&self, question: &Question) -> Result<Vec<Quote>> {
        let mut quotes = Vec::new();
        for (place, weak) in question.weak.iter().enumerate() {
            let ids: Vec<_> = weak.path.iter().filter_map(Hop::memory).cloned().collect();
            for memory in self.reading(|read| read.memories(&question.tenant, &ids))? {
                if !memory.erased
                    && (memory.author == question.user || memory.scope == Scope::Shared)
                {
                    let (start, end) = find(&memory.text, &weak.value).unwrap_or_default();
                    let part = |range| {
                        memory.text.get::<std::ops::Range<usize>>(range).unwrap_or_default()
                    };
                    quotes.push(Quote {
                        weak: place,
                        before: clipped(part(0..start).chars().rev()).into_iter().rev().collect(),
                        value: part(start..end).into(),
                        after: clipped(part(end..memory.text.len()).chars()).into_iter().collect(),
                        memory: memory.id.clone(),
                    });
                }
            }
        }
        Ok(quotes)
    }
}

fn clipped(mut chars: impl Iterator<Item = char>) -> Vec<char> {
    let mut kept: Vec<_> = chars.by_ref().take(AROUND).collect();
    kept.extend(chars.next().map(|_| '…'));
    kept
}

/// Where a text has a value: as it is spelt, or else in another case or with other spaces and marks.
fn find(text: &str, value: &str) -> Option<(usize, usize)> {
    if let Some(start) = text.find(value) {
        return Some((start, start + value.len()));
    }
    // Each letter and digit, and for each of its bytes the place of the character that it came from.
    let bare = |text: &str| {
        let (mut bare, mut places) = (String::new(), Vec::new());
        for (at, c) in text.char_indices().filter(|(_, c)| c.is_alphanumeric()) {
            bare.extend(c.to_lowercase());
            places.resize(bare.len(), (at, at + c.len_utf8()));
        }
        (bare, places)
    };
    let ((text, places), (value, _)) = (bare(text), bare(value));
    let start = text.find(&value)?;
    let found = places.get(start..start + value.len())?;
    Some((found.first()?.0, found.last()?.1))
}
