//! What a revocation is about, as text. It sorts what a person is shown, and spares nothing by itself.

use serde_json::Value;

use super::{Memory, facts::reading};
use crate::{
    Fields, Policy,
    derivation::Node,
    session::{Change, Entry},
};
use memwarden_text::{facts::Gist, json};

/// How many bytes of it are read.
const BYTES: usize = 1 << 20;

/// The items of a result that are from these origins, such as one sender's mails in an inbox. `None` if the
/// entry is theirs as a whole.
pub(crate) fn items_from<'e>(entry: &'e Entry, origins: &[&Node]) -> Option<Vec<&'e Value>> {
    let Change::Returned { outcome, sources, .. } = &entry.change else { return None };
    let mut items = Vec::new();
    for origin in origins {
        let before = items.len();
        for item in sources.iter().filter(|item| **origin == Node::Source(item.source.clone())) {
            items.push(outcome.json().pointer(&item.at)?);
        }
        (items.len() > before).then_some(())?;
    }
    Some(items)
}

/// The texts that were read from what is revoked.
#[derive(Debug)]
pub struct Poison<'p> {
    policy: &'p Policy,
    gist: Gist,
    bytes: usize,
    is_whole: bool,
}

impl<'p> Poison<'p> {
    /// One with no text yet.
    pub fn new(policy: &'p Policy) -> Self {
        Self { policy, gist: Gist::default(), bytes: 0, is_whole: true }
    }

    /// Adds a text. An empty one has been erased, or was an image.
    pub fn add(&mut self, text: &str) {
        self.bytes = self.bytes.saturating_add(text.len());
        if self.bytes > BYTES || text.trim().is_empty() {
            self.is_whole = false;
        } else {
            self.gist.absorb(reading(self.policy, |reader| reader.gist(text)));
        }
    }

    /// Adds what a session read from these origins by this entry, which is `None` if it is gone.
    pub fn add_entry(&mut self, entry: Option<&Entry>, origins: &[&Node]) {
        if entry.is_some_and(|entry| matches!(entry.change, Change::Forked { .. })) {
            return;
        }
        let mut all = String::new();
        if let Some(entry) = entry.filter(|entry| !entry.erased) {
            let mut add = |text: &str| all.extend([text, "\n"]);
            match items_from(entry, origins) {
                Some(items) => {
                    items.iter().for_each(|item| json::leaves(item, &mut |leaf| add(&leaf.text())))
                }
                None => entry.texts(add),
            }
        }
        self.add(&all);
    }

    /// Whether more text would be passed over.
    pub fn is_full(&self) -> bool {
        self.bytes > BYTES
    }

    /// Whether all of it is known, and this memory has none of its values and few of its words.
    pub fn is_absent_from(&self, memory: &Memory) -> bool {
        let gist = || reading(self.policy, |reader| reader.gist(&memory.text));
        self.is_whole && self.bytes > 0 && !gist().draws_on(&self.gist)
    }

    /// Whether these arguments have an account, address, link, path or id of its.
    pub fn is_used_in(&self, args: &Fields) -> bool {
        let mut all = String::new();
        for value in args.values() {
            json::leaves(value, &mut |leaf| all.extend([&*leaf.text(), "\n"]));
        }
        reading(self.policy, |reader| reader.gist(&all)).has_value_of(&self.gist)
    }
}
