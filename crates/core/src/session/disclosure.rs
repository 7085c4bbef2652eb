//! What a family has read that must not leave unasked.

use super::Entry;
use crate::Policy;

#[derive(Debug, Default)]
pub(crate) struct Disclosure {}

impl Disclosure {
    /// Takes in the journal's entry at this place.
    pub(super) fn apply(&mut self, _policy: &Policy, _at: u64, _entry: &Entry) {}

    /// About how many bytes it takes.
    pub(super) fn weight(&self) -> usize {
        0
    }
}
