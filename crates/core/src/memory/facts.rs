//! Keeping facts current: which memory replaces, outranks or copies which.

use std::cell::LazyCell;

use super::{Memory, Search, Shelf, Tier};
use crate::{Authority, Label, MemoryId, Policy, Result, Risk, Timestamp, screening::Example};
use memwarden_text::{
    facts::{Gist, Reader},
    normalise,
};

/// A longer memory is a document. It replaces nothing, and keeps its place in a ranking.
const FACT_BYTES: usize = 2048;

const ENDS: [char; 4] = ['.', '!', '。', '！'];

/// Reads texts as this policy does.
pub(crate) fn reading<T>(policy: &Policy, read: impl FnOnce(Reader<'_>) -> T) -> T {
    read(Reader { grammar: &policy.grammar, requesting: &|lower| policy.asking.hits(lower) })
}

fn gist(policy: &Policy, text: &str) -> Gist {
    reading(policy, |reader| reader.gist(text))
}

/// A new memory, being compared with those that its author has.
#[derive(Debug)]
pub struct News<'m> {
    policy: &'m Policy,
    memory: &'m Memory,
    gist: Gist,
}

#[doc(hidden)]
impl Memory {
    pub(crate) fn fact(&self, policy: &Policy) -> Gist {
        if self.text.len() > FACT_BYTES || Example::parse(&self.text).is_some() {
            return Gist::default();
        }
        gist(policy, &self.text).of_user(self.author.as_str())
    }

    /// Whether it was written after the other. Within one instant, only one session's memories have an order.
    fn is_after(&self, other: &Self) -> bool {
        let places = self.written.as_ref().zip(other.written.as_ref());
        let is_later =
            places.is_some_and(|(own, other)| own.session == other.session && own.at > other.at);
        self.time > other.time || (self.time == other.time && is_later)
    }

    /// Whether it counts for as much as the other, to as many readers and for as long.
    fn is_no_weaker_than(&self, other: &Self) -> bool {
        self.authority() >= other.authority()
            && self.label.risk() >= other.label.risk()
            && self.expires.is_none_or(|own| other.expires.is_some_and(|other| own >= other))
            && (self.author == other.author && self.scope == other.scope)
            // Someone else has vouched for the other.
            && other.confirmed_by.iter().all(|person| self.confirmed_by.contains(person))
    }

    /// Prepares to store it. An `external` memory replaces nothing: two strangers may both be wrong, and
    /// the person who is asked should see both.
    pub fn news<'m>(&'m self, policy: &'m Policy) -> Option<News<'m>> {
        let counts =
            self.label.is_strong() && !self.trust.as_ref().is_some_and(|own| own.quarantined);
        counts.then(|| News { policy, memory: self, gist: self.fact(policy) })
    }

    /// Those of these memories, which derive from it, that are its author's and repeat it.
    pub fn repeated_in(&self, policy: &Policy, heirs: Vec<Self>) -> Vec<Self> {
        let (own, text) = (gist(policy, &self.text), self.text.trim());
        let repeats = |heir: &Self| {
            heir.restates.contains(&self.id)
                || (!text.is_empty() && heir.text.trim() == text)
                || gist(policy, &heir.text).repeats(&own)
        };
        heirs.into_iter().filter(|heir| heir.author == self.author).filter(repeats).collect()
    }
}

impl News<'_> {
    /// Whether it may replace anything.
    pub fn has_claims(&self) -> bool {
        self.gist.has_claims()
    }

    /// Where to look for the memories that it may replace or repeat, and by which words.
    pub fn neighbours(&self) -> ([Shelf; 2], String) {
        let Memory { author, scope, text, .. } = self.memory;
        let shelf = |strong| Shelf::Own { author: author.clone(), scope: *scope, strong };
        ([shelf(true), shelf(false)], self.gist.query(text))
    }

    /// Whether it takes the place of this memory. Metadata sets a host's records apart, so that must be equal.
    pub fn replaces(&self, old: &Memory, now: Timestamp) -> bool {
        old.is_live(now)
            && old.metadata == self.memory.metadata
            && self.memory.is_no_weaker_than(old)
            && !old.is_after(self.memory)
            && self.gist.replaces(&old.fact(self.policy))
    }

    /// Whether this note does nothing but restate a memory that it replaces.
    pub fn outdates(&self, note: &Memory, replaced: &Memory, now: Timestamp) -> bool {
        note.is_live(now)
            && note.restates.as_slice() == std::slice::from_ref(&replaced.id)
            && note.metadata.is_empty()
            && self.memory.is_no_weaker_than(note)
            && note.fact(self.policy).only_repeats(&replaced.fact(self.policy))
    }

    /// Whether this memory stands for it already: it has the same words, or has since replaced them.
    pub fn is_covered_by(&self, other: &Memory, now: Timestamp) -> bool {
        let has_words = || {
            let (own, other) = (normalise(&self.memory.text), normalise(&other.text));
            let (own, marks) = (own.trim_end_matches(ENDS), |c| ENDS.contains(&c) || c == ',');
            // "…@example.co" is not in "…@example.com".
            other.match_indices(own).any(|(at, _)| {
                let rest = other.get(at + own.len()..).unwrap_or_default();
                rest.starts_with(['。', '！', '，'])
                    || rest.trim_start_matches(marks).chars().next().is_none_or(char::is_whitespace)
            })
        };
        let is_successor =
            || other.is_after(self.memory) && other.fact(self.policy).replaces(&self.gist);
        other.is_live(now)
            && other.metadata.is_empty()
            && other.is_no_weaker_than(self.memory)
            && (has_words() || is_successor())
    }
}

type Chosen = (Memory, Label);

/// What counts in a ranking. A confirmed fact can go out of date like any other of the user's.
fn strength((_, label): &Chosen) -> Authority {
    label.at(Risk::Low).min(Authority::User)
}

impl Search<'_> {
    /// Completes what [`Search::choose`] gave. Each note brings the user's own words that it restates. In
    /// a ranking of ours, a memory then comes before those that may contradict it if it is stronger, or as
    /// strong and newer.
    pub fn complete(
        &self,
        chosen: Vec<Chosen>,
        mut fetch: impl FnMut(Fetch<'_>) -> Result<Vec<Memory>>,
    ) -> Result<Vec<Chosen>> {
        let (limit, is_ours) = (self.event().limit, self.event().ids.is_none());
        let mut all = Vec::<Chosen>::new();
        let has = |all: &[Chosen], id: &MemoryId| all.iter().any(|(own, _)| own.id == *id);
        let mut brought = Vec::new();
        let start = self.query().get(..self.query().floor_char_boundary(FACT_BYTES));
        let query = LazyCell::new(|| gist(self.policy, start.unwrap_or_default()));
        for (note, found_as) in &chosen {
            let mut ids = note.restates.clone();
            ids.retain(|id| !has(&chosen, id) && !has(&all, id));
            ids.truncate(limit.saturating_sub(brought.len()));
            if !ids.is_empty() {
                for fact in fetch(Fetch::Ids(&ids))? {
                    let label = self.label_unfiltered(&fact, Tier::All);
                    if let Some(label) = label.filter(|_| fact.author == note.author) {
                        // A hijacked agent chose the note's words, so they must not choose a value.
                        let own = gist(self.policy, &fact.text);
                        let is_chosen = own.has_values() && !own.is_named_by(&query);
                        brought.push(fact.id.clone());
                        all.push((fact, if is_chosen { label.join(*found_as) } else { label }));
                    }
                }
            }
            all.push((note.clone(), *found_as));
        }
        // The host's own hits all stay, and in its order.
        if !is_ours {
            return Ok(all);
        }
        let mut all: Vec<_> = all.into_iter().map(|one| (one.0.fact(self.policy), one)).collect();
        let is_weak = |one: &Chosen| {
            let is_brought = one.1.is_strong() && brought.contains(&one.0.id);
            !(is_brought || self.admits(&one.0, Tier::Strong))
        };
        if !self.policy.recall.strong_places {
            return Ok(all.into_iter().map(|(_, one)| one).take(limit).collect());
        }
        if chosen.len() == limit && all.iter().any(|(gist, one)| is_weak(one) && gist.has_values())
        {
            for fact in fetch(Fetch::Strong(limit))? {
                let own = fact.fact(self.policy);
                let is_displaced = all.iter().all(|(_, (other, _))| other.id != fact.id)
                    && all.iter().any(|(gist, one)| is_weak(one) && own.may_contradict(gist));
                if let Some(label) = self.label(&fact, Tier::Strong).filter(|_| is_displaced) {
                    all.push((own, (fact, label)));
                }
            }
        }
        let mut ordered = Vec::<(Gist, Chosen)>::new();
        for (gist, one) in all {
            let mut rivals =
                ordered.iter().enumerate().filter(|(_, (own, _))| gist.may_contradict(own));
            let goes_before = |other: &Chosen| match strength(&one).cmp(&strength(other)) {
                std::cmp::Ordering::Equal => one.1.is_strong() && one.0.is_after(&other.0),
                order => order.is_gt(),
            };
            let place = rivals.find(|(_, (_, other))| goes_before(other)).map(|(at, _)| at);
            ordered.insert(place.unwrap_or(ordered.len()), (gist, one));
        }
        while ordered.len() > limit {
            let worst = ordered.iter().rposition(|(_, one)| is_weak(one));
            ordered.remove(worst.unwrap_or(ordered.len() - 1));
        }
        Ok(ordered.into_iter().map(|(_, one)| one).collect())
    }
}

/// What [`Search::complete`] needs from the store.
#[derive(Debug, Clone, Copy)]
pub enum Fetch<'a> {
    /// Those of these memories that exist.
    Ids(&'a [MemoryId]),
    /// This many of the best strong memories that the search admits.
    Strong(usize),
}
