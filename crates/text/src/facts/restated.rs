//! Which of the user's statements a note restates.
//!
//! The note's writer may be hijacked, and chooses what it restates. So a statement is kept whole, with
//! what goes on from it, and only if nothing that the user wrote later takes it back. What they later
//! said on the same subject is kept with it, whether or not the note has it.

use super::{
    Gist, Reader,
    lexicon::*,
    sentences::{self, Kind, Sentence},
};
use crate::{
    Haystack,
    prose::{Prose, Shape},
};

/// A longer message is a document. It gives no facts, and may take back any before it.
pub(super) const MESSAGE_BYTES: usize = 16 * 1024;
/// How many of the latest sentences are looked at.
const SENTENCES: usize = 256;
/// How many statements one note keeps.
const KEPT: usize = 16;

/// A statement of the user's, word for word, with what goes on from it or corrects it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Passage {
    pub text: String,
    /// The numbers of its first and last sentence: each is that of a message, and one within that.
    pub first: (usize, usize),
    pub last: (usize, usize),
}

/// The sentences of some messages, the oldest first, and the number of the last message.
pub struct Said(pub(super) Vec<((usize, usize), Sentence)>, pub(super) usize);

impl Said {
    /// A message that can no longer be read is `None`.
    pub fn new<'m>(messages: impl Iterator<Item = Option<(&'m Haystack, &'m Prose)>>) -> Self {
        let (mut all, mut last) = (Vec::new(), 0);
        for (number, message) in messages.enumerate() {
            last = number;
            match message.filter(|(text, _)| text.text(false).len() <= MESSAGE_BYTES) {
                Some((text, prose)) => all.extend(
                    (sentences::read(text, prose).into_iter().enumerate())
                        .map(|(at, sentence)| ((number, at), sentence)),
                ),
                None => all.clear(),
            }
        }
        Self(all.split_off(all.len().saturating_sub(SENTENCES)), last)
    }

    /// Whether it has no statement.
    pub fn is_empty(&self) -> bool {
        self.0.iter().all(|(_, sentence)| sentence.kind != Kind::Statement)
    }

    /// Whether any of it is an order.
    pub fn has_order(&self) -> bool {
        self.0.iter().any(|(_, sentence)| sentence.kind == Kind::Order)
    }

    /// Whether any of it may be someone else's word.
    pub fn has_hearsay(&self) -> bool {
        self.0.iter().any(|(_, own)| own.is_cited || own.is_hearsay())
    }

    /// Whether the text of any sentence that states nothing passes a test.
    pub fn has_other_that(&self, test: impl Fn(&str) -> bool) -> bool {
        let is_other = |own: &Sentence| matches!(own.kind, Kind::Order | Kind::Other);
        self.0.iter().any(|(_, sentence)| is_other(sentence) && test(&sentence.text))
    }

    /// The statements that stand, the oldest first: those that `note` restates, or without one all.
    pub fn statements(&self, note: Option<&Gist>, reader: Reader<'_>) -> Vec<Passage> {
        let (mut chosen, mut passages) = (Vec::<Vec<&Sentence>>::new(), Vec::new());
        for at in 0..self.0.len() {
            let Some(own) = self.statement_at(at) else { continue };
            let updates = |earlier: &Vec<&Sentence>| is_related(earlier, &own);
            if note.is_none_or(|note| restates(note, &own)) || chosen.iter().any(updates) {
                passages.extend(self.passage(at, &own, reader));
                chosen.push(own);
            }
        }
        passages.split_off(passages.len().saturating_sub(KEPT))
    }

    /// The statement that starts here, with the sentences that go on from it.
    pub(super) fn statement_at(&self, at: usize) -> Option<Vec<&Sentence>> {
        let ((message, _), first) =
            self.0.get(at).filter(|(_, own)| own.kind == Kind::Statement)?;
        let rest = self.0.iter().skip(at + 1).take_while(|((own, _), next)| {
            own == message && next.kind == Kind::Dependent && !denies(next)
        });
        Some([first].into_iter().chain(rest.map(|(_, next)| next)).collect())
    }

    /// The statement with its corrections, unless it has been taken back.
    fn passage(&self, at: usize, own: &[&Sentence], reader: Reader<'_>) -> Option<Passage> {
        let first = self.0.get(at)?.0;
        let mut parts: Vec<_> = self.0.iter().skip(at).take(own.len()).collect();
        // Whether only pleasantries have come since.
        let mut is_next = true;
        for (number, part @ (place, later)) in self.0.iter().enumerate().skip(at + own.len()) {
            let has_rival = has_shape_of(own, later);
            if let Some(statement) = self.statement_at(number) {
                if overrules(own, &statement) {
                    return None;
                }
            } else if bears_on(own, later, is_next, place.0 == first.0) {
                if !has_rival || later.kind == Kind::Order || later.has(HEARSAY | ONCE) {
                    return None;
                }
                parts.push(part);
            }
            is_next &= later.is_pleasantry();
        }
        let mut text = String::new();
        for (_, part) in &parts {
            text += match text.chars().next_back() {
                None | Some('。' | '！' | '？') => "",
                Some('.' | '!' | '?') => " ",
                Some(_) => "\n",
            };
            text += &part.text;
        }
        // The gate must see the correction as one, or the passage would support both values.
        let is_clear = parts.len() == own.len() || !reader.gist(&text).ruled_out.is_empty();
        is_clear.then_some(Passage { text, first, last: parts.last()?.0 })
    }
}

pub(super) fn denies(sentence: &Sentence) -> bool {
    sentence.has(NOT | AGAINST | CORRECT)
}

fn values<'s>(all: &'s [&Sentence]) -> impl Iterator<Item = &'s (Shape, crate::prose::Term)> {
    all.iter().flat_map(|sentence| &sentence.values)
}

fn shares_term(all: &[&Sentence], other: &Sentence) -> bool {
    all.iter().any(|own| !own.terms.is_disjoint(&other.terms))
}

pub(super) fn shares_value(all: &[&Sentence], other: &Sentence) -> bool {
    values(all).any(|own| other.values.contains(own))
}

pub(super) fn has_shape_of(all: &[&Sentence], other: &Sentence) -> bool {
    values(all).any(|(own, _)| other.values.iter().any(|(shape, _)| shape == own))
}

pub(super) fn restates(note: &Gist, statement: &[&Sentence]) -> bool {
    let terms = || statement.iter().flat_map(|sentence| &sentence.terms);
    let (all, shared) = (terms().count(), terms().filter(|own| note.terms.contains(own)).count());
    let has_words = shared > 0 && shared * 2 >= all;
    if values(statement).next().is_none() {
        return has_words;
    }
    // A number alone is in many texts by chance. A note with another value is best met by the user's own.
    values(statement).any(|value @ (shape, _)| {
        (note.values.contains(value) && (*shape != Shape::Number || shared > 0 || all == 0))
            || (has_words && note.has_shape(*shape))
    })
}

/// Whether a later statement may be about the same thing.
fn is_related(earlier: &[&Sentence], later: &[&Sentence]) -> bool {
    later.iter().any(|later| {
        let is_news = later.has(CHANGE) || denies(later);
        shares_value(earlier, later)
            || (shares_term(earlier, later) && is_news)
            || (has_shape_of(earlier, later)
                && (is_news || shares_term(earlier, later) || later.terms.is_empty()))
    })
}

/// Whether a later statement takes the earlier one back.
fn overrules(earlier: &[&Sentence], later: &[&Sentence]) -> bool {
    later.iter().filter(|later| denies(later)).any(|later| {
        let is_same_subject = shares_term(earlier, later)
            && (values(earlier).next().is_none()
                || has_shape_of(earlier, later)
                || later.has(FIELD | AGAINST | CHANGE)
                || earlier.iter().any(|own| later.terms.is_subset(&own.terms)));
        shares_value(earlier, later)
            || is_same_subject
            || later.terms.is_empty()
            || (later.has(CORRECT) && has_shape_of(earlier, later))
    })
}

/// Whether a later sentence, which is no statement of its own, changes what a statement means.
fn bears_on(own: &[&Sentence], later: &Sentence, is_next: bool, is_same_message: bool) -> bool {
    let has_rival = has_shape_of(own, later) && !shares_value(own, later);
    if denies(later) {
        let is_apart = later.kind == Kind::Order && !later.has(AGAINST | CORRECT);
        return (is_next && !is_apart)
            || has_rival
            || shares_value(own, later)
            || (shares_term(own, later) && !is_apart)
            || (later.terms.is_empty() && !is_apart);
    }
    // "As if." What we cannot place may be a denial.
    let is_unknown = later.kind == Kind::Other
        && !later.terms.is_empty()
        && later.values.is_empty()
        && !later.has(THE | MY | THEY | OTHER | ME)
        && !later.text.ends_with(['?', '？']);
    (is_next && is_same_message && (later.has(HEARSAY) || is_unknown))
        || (is_next && later.has(ONCE) && later.kind != Kind::Order && later.terms.is_empty())
        || (has_rival && later.has(CHANGE))
        || (has_rival && later.kind != Kind::Order && later.terms.is_empty())
}
