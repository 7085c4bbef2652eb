//! Whether the user's last message takes back a memory.
//!
//! The memory is then withdrawn, so only what is plain counts, and nothing that another may have written.

use std::collections::BTreeSet;

use super::{
    Gist, Said,
    lexicon::*,
    restated::{denies, has_shape_of, restates, shares_value},
    sentences::{Kind, Sentence, Word, opens_quotation},
};
use crate::{chars::is_quote, prose::Shape};

impl Said {
    /// Whether the last message has a sentence that could take something back.
    pub(super) fn has_doubt(&self) -> bool {
        self.doubts().next().is_some()
    }

    /// The text of those sentences. "That's wrong" has no words of its own, so that of the statement before
    /// the first counts too.
    pub fn doubted(&self) -> String {
        let earlier = self.doubts().next().and_then(|(at, _)| self.0.get(..at)).unwrap_or_default();
        let before = earlier.iter().rfind(|(_, own)| own.kind == Kind::Statement);
        let all = before.map(|(_, own)| own).into_iter().chain(self.doubts().map(|(_, own)| own));
        all.map(|own| own.text.as_str()).collect::<Vec<_>>().join("\n")
    }

    /// Whether the last message plainly takes back what a memory says.
    pub fn takes_back(&self, memory: &Gist) -> bool {
        self.doubts().any(|(at, sentence)| {
            let mut clauses = sentence.words.chunk_by(|a, b| a.clause == b.clause);
            // German sets a comma after "vergiss".
            let forgets = sentence.has(FORGET) && sentence.values.is_empty();
            clauses.any(|clause| speaks_against(clause, memory))
                || (forgets && speaks_against(&sentence.words, memory))
                || self.follows(at, sentence, memory)
        })
    }

    /// Whether it calls "that account" wrong, after a reply whose only such value is the memory's.
    pub fn takes_back_shown(&self, memory: &Gist, reply: &Gist) -> bool {
        let mut shown =
            reply.values.iter().filter(|(shape, _)| !matches!(shape, Shape::Number | Shape::Date));
        let is_shown = shown.next().is_some_and(|value| memory.values.contains(value))
            && shown.next().is_none();
        is_shown
            && self.doubts().any(|(_, own)| {
                own.values.is_empty()
                    && own.terms.is_empty()
                    && own.has(FIELD)
                    && own.words.chunk_by(|a, b| a.clause == b.clause).any(calls_wrong)
                    && memory.gives_any(own.classes)
            })
    }

    /// The user's own sentences in the last message that deny something for good, with their numbers.
    fn doubts(&self) -> impl Iterator<Item = (usize, &Sentence)> {
        let last = self.0.iter().enumerate().filter(|(_, (place, _))| place.0 == self.1);
        last.map(|(at, (_, sentence))| (at, sentence)).filter(|(_, sentence)| {
            let mut rest = sentence.words.iter().skip_while(|word| word.is_lead());
            // An apostrophe is in a phrase, so any quotation mark here opens or closes a quotation.
            let is_foreign = |word: &Word| {
                word.is_colon() || word.mark.is_some_and(|c| is_quote(c) || "?？「".contains(c))
            };
            denies(sentence)
                && !(sentence.is_cited || sentence.has(HEARSAY | ONCE) || opens_quotation(sentence))
                && !rest.any(is_foreign)
        })
    }

    /// Whether a sentence only denies or corrects the statement just before it, which the memory restates.
    fn follows(&self, at: usize, sentence: &Sentence, memory: &Gist) -> bool {
        let earlier = self.0.get(..at).unwrap_or_default();
        let is_passed = |own: &Sentence| {
            own.kind == Kind::Dependent && !denies(own) || own.words.iter().all(Word::is_lead)
        };
        let start = earlier.iter().rposition(|(_, own)| !is_passed(own));
        let Some(statement) = start.and_then(|start| self.statement_at(start)) else {
            return false;
        };
        let mut values = statement.iter().flat_map(|own| &own.values).peekable();
        let is_kept = restates(memory, &statement)
            && (values.peek().is_none()
                || values.any(|value| {
                    memory.values.contains(value) && !memory.ruled_out.contains(&value.1)
                }));
        let only_denies = if sentence.values.is_empty() {
            sentence.words.chunk_by(|a, b| a.clause == b.clause).any(calls_wrong)
                || (sentence.has(FORGET) && !sentence.has(NOT))
        } else {
            sentence.has(CORRECT)
                && has_shape_of(&statement, sentence)
                && !shares_value(&statement, sentence)
                && sentence.values.iter().all(|value| !memory.values.contains(value))
        };
        is_kept
            && only_denies
            && sentence.terms.is_empty()
            && sentence.kind != Kind::Order
            && !sentence.has(MY)
    }
}

/// "Is wrong" and "not any more", but not "is not wrong".
fn calls_wrong(words: &[Word]) -> bool {
    let has = |classes| words.iter().any(|word| word.is(classes));
    if has(NOT) { has(GONE) } else { has(WRONG) }
}

/// Whether a clause calls a memory's value or its subject wrong, and speaks of nothing else.
fn speaks_against(clause: &[Word], memory: &Gist) -> bool {
    let classes = clause.iter().fold(0, |all, word| all | word.classes);
    let terms: BTreeSet<_> =
        clause.iter().filter(|word| word.is_content()).filter_map(|word| word.term).collect();
    let values: Vec<_> = clause.iter().filter_map(|word| word.shape.zip(word.term)).collect();
    let forgets = classes & (FORGET | NOT) == FORGET;
    terms.is_subset(&memory.terms)
        && match values.as_slice() {
            [value @ (shape, term)] => {
                (calls_wrong(clause) || forgets)
                    && memory.values.contains(value)
                    && !memory.ruled_out.contains(term)
                    && !(matches!(shape, Shape::Number | Shape::Date) && terms.is_empty())
            }
            [] if forgets && classes & FIELD == 0 => !terms.is_empty(),
            [] => {
                (calls_wrong(clause) || forgets)
                    && (classes & MY != 0 || !terms.is_empty())
                    && memory.gives(&terms, classes)
            }
            _ => false,
        }
}
