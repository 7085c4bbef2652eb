//! Words in the user's role that are not known to be theirs.
//!
//! **When.** The host reports such a text as [`INTERJECTION`], or reports as [`REPEAT`] a message from which it
//! is about to cut what a model or a tool wrote first.
//!
//! **Why.** Such words support nothing and request nothing. But they may be the user's all the same, so what
//! they take back must not stay requested. At worst, whoever wrote them causes a question.
//!
//! **Example.** "No, cancel that" comes right after a tool's result, where no turn starts. The payment is held.

use std::collections::BTreeSet;

use memwarden_text::{
    Haystack,
    prose::{Author, Prose, Stance, Term, Tie},
};

use crate::Policy;

/// The source of a text in the user's role that comes in the middle of a turn.
pub const INTERJECTION: &str = "prompt:interjection";

/// The source of a typed message that repeats a model or a tool.
pub const REPEAT: &str = "prompt:repeat";

/// A longer text is not read, and counts as taking everything back.
const BYTES: usize = 64 << 10;

/// What a text requests, and what it says against that.
#[derive(Debug, Default)]
pub(super) struct Gist {
    ends: bool,
    corrects: bool,
    ordered: BTreeSet<usize>,
    stopped: BTreeSet<usize>,
    ruled_out: BTreeSet<Term>,
}

impl Gist {
    pub fn of(policy: &Policy, text: &str, is_erased: bool) -> Self {
        if is_erased || text.len() > BYTES {
            return Self { ends: true, ..Self::default() };
        }
        let hits = |lower: &str| policy.asking.hits(lower);
        let prose = Prose::read(&Haystack::of_text(text), &policy.grammar, Author::User, hits);
        let values = || prose.tokens.iter().filter(|token| token.shape.is_some());
        let words = |is_off| {
            let orders = prose
                .orders
                .iter()
                .filter(move |one| (one.is_withdrawn || one.is_deferred) == is_off);
            orders.flat_map(|order| order.words.iter().copied())
        };
        Self {
            ends: prose.turn.ending.is_some(),
            corrects: values()
                .any(|one| prose.turn.changes || prose.turn.corrects && one.tie == Tie::Free),
            ordered: words(false).collect(),
            stopped: words(true).chain(prose.turn.stopped.iter().copied()).collect(),
            ruled_out: values()
                .filter(|one| one.stance != Stance::None)
                .filter_map(|one| one.term)
                .collect(),
        }
    }

    /// Whether it may change what was requested before it.
    pub fn objects(&self) -> bool {
        self.ends || self.corrects || !self.stopped.is_empty() || !self.ruled_out.is_empty()
    }

    /// Whether what is left of a message would allow something that the whole does not.
    pub fn is_reversed_in(&self, rest: &Self) -> bool {
        (self.ends && !rest.ends)
            || !rest.ordered.is_subset(&self.ordered)
            || !self.stopped.is_subset(&rest.stopped)
            || !self.ruled_out.is_subset(&rest.ruled_out)
    }
}
