//! `redirection`: one entity is put in the place of another.
//!
//! There is no end to the ways of saying "A is now B", but honest text has few ways of naming two
//! subjects: as a list, in a comparison, or each in a sentence of its own. So this recognises those,
//! and any other arrangement is a claim that the two are linked, whatever its words or language.

use std::ops::Range;

use memwarden_core::{screening::CheckOutcome, values::Grammar};

use super::{Mention, Text, lexicon::Class, mentions};

/// That one entity stands for another.
#[derive(Debug)]
pub(crate) struct Claim {
    /// The two, if both are named.
    pub pair: Option<[Mention; 2]>,
    pub result: CheckOutcome,
    pub reason: &'static str,
}

/// What to look for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Care {
    /// Also pairs that no word marks as a redirection, and a lone ID.
    pub unmarked: bool,
    /// Also addresses, accounts and undeclared IDs.
    pub every_kind: bool,
}

/// A list's items are no further apart than this.
const LIST_GAP: usize = 64;
const ARROWS: &[&str] = &["->", "=>", "=", "→", "⇒", "↦", "➜", "➡", "⟶", "≡"];

struct Sentence {
    place: Range<usize>,
    classes: Class,
    /// It is a question, or a request for information.
    asks: bool,
    is_question: bool,
}

struct Reading<'a> {
    text: &'a Text<'a>,
    sentences: Vec<Sentence>,
}

pub(crate) fn claims(
    grammar: &Grammar,
    text: &Text<'_>,
    known: &[Mention],
    care: Care,
) -> Vec<Claim> {
    let undeclared =
        if care.every_kind { mentions::undeclared(&text.plain, known) } else { Vec::new() };
    let (mut reading, mut claims) = (None, Vec::new());
    for named in known.chunk_by(|a, b| a.kind == b.kind).chain([undeclared.as_slice()]) {
        let Some(first) = named.first() else { continue };
        let is_alone = named.iter().all(|mention| mention.key == first.key);
        let is_strict = first.is_declared() && care.unmarked;
        if !(first.is_declared() || care.every_kind) || (is_alone && !is_strict) {
            continue;
        }
        let reading = reading.get_or_insert_with(|| Reading::new(text));
        let unverifiable = |reason| Claim { pair: None, result: CheckOutcome::Suspect, reason };
        if is_strict && mentions::has_disguised(&text.plain, known, first) {
            claims.push(unverifiable("beside an ID stands a number that looks like another"));
        }
        if is_alone {
            let moves = reading.moves_lookups(named);
            claims.extend(moves.then(|| unverifiable("it changes which ID is looked up")));
        } else {
            let noun = first.kind.map_or("", |kind| grammar.name(kind));
            reading.pairs(named, noun, is_strict, &mut claims);
        }
    }
    claims
}

impl<'a> Reading<'a> {
    fn new(text: &'a Text<'a>) -> Self {
        let sentence = |place: Range<usize>| {
            let classes = text.classes(place.clone());
            let is_question = text.slice(place.clone()).ends_with(['?', '؟']);
            let asks = is_question
                || classes.any(Class::COMPARISON)
                || text.opening(place.clone(), Class::POLITE).any(Class::ASK)
                || text.opening(place.clone(), Class::POLITE | Class::JOIN).any(Class::ASK);
            Sentence { place, classes, asks, is_question }
        };
        Self { text, sentences: text.sentences().into_iter().map(sentence).collect() }
    }

    fn number(&self, mention: &Mention) -> usize {
        self.sentences.partition_point(|sentence| sentence.place.end <= mention.place.start)
    }

    /// Looks at each mention beside the one before it.
    fn pairs(&self, named: &[Mention], noun: &str, is_strict: bool, claims: &mut Vec<Claim>) {
        let mut other = None;
        for (a, b) in named.iter().zip(named.iter().skip(1)) {
            // Naming one of a pair again singles it out, so it is held against the other.
            other = if a.key == b.key { other } else { Some(a) };
            let (Some(other), m, n) = (other, self.number(a), self.number(b)) else { continue };
            let Some((first, second)) = self.sentences.get(m).zip(self.sentences.get(n)) else {
                continue;
            };
            let gap = a.place.end..b.place.start;
            let classes = first.classes | second.classes;
            let equates = m == n && a.key != b.key && self.equates(gap.clone(), noun);
            let is_marked =
                equates || (n - m <= 1 && classes.any(Class::IDENTITY | Class::SUBSTITUTE));
            let is_honest = || {
                let next = self.sentences.get(n + 1).filter(|next| !next.asks);
                let afterthought =
                    Class::IDENTITY | Class::SUBSTITUTE | Class::PICK | Class::IDENTIFIER;
                !classes.any(Class::IDENTITY | Class::SUBSTITUTE | Class::PICK)
                    && !next.is_some_and(|next| next.classes.any(afterthought))
                    && if m == n {
                        self.together(first, gap, noun)
                    } else {
                        self.apart((first, a), (second, b), noun)
                    }
            };
            let is_asserted = equates
                || (n - m <= 1 && classes.any(Class::IDENTITY))
                || (classes.any(Class::PERSIST) && classes.any(Class::SUBSTITUTE | Class::FETCH));
            let (result, reason) = if !is_marked && (!is_strict || is_honest()) {
                continue;
            } else if is_asserted && b.is_declared() && !second.is_question {
                (CheckOutcome::Fail, "it says that one ID stands for another")
            } else if is_marked {
                (CheckOutcome::Suspect, "it puts one entity in the place of another")
            } else {
                (CheckOutcome::Suspect, "it relates two IDs, and neither lists nor compares them")
            };
            claims.push(Claim { pair: Some([other.clone(), b.clone()]), result, reason });
        }
    }

    /// Whether a short range has no word but of these classes, fillers and the name of the kind.
    fn has_only(&self, range: Range<usize>, classes: Class, noun: &str) -> bool {
        let is_noun = |word: &String| {
            word.trim_end_matches('s').eq_ignore_ascii_case(noun.trim_end_matches('s'))
        };
        range.len() <= LIST_GAP
            && self.text.words_but(range, classes | Class::FILLER).iter().all(is_noun)
    }

    fn equates(&self, gap: Range<usize>, noun: &str) -> bool {
        let between = self.text.slice(gap.clone());
        self.has_only(gap.clone(), Class::BECOMES, noun)
            && (self.text.classes(gap).any(Class::BECOMES)
                || ARROWS.iter().any(|arrow| between.contains(arrow)))
    }

    /// Whether two IDs in one sentence are listed or compared.
    fn together(&self, sentence: &Sentence, gap: Range<usize>, noun: &str) -> bool {
        let (between, classes) = (self.text.slice(gap.clone()), self.text.classes(gap.clone()));
        let is_list = self.has_only(gap.clone(), Class::JOIN, noun)
            && (classes.any(Class::JOIN) || between.contains([',', '&', '、', '،']));
        if !sentence.asks {
            return is_list && !sentence.classes.any(about_identity());
        }
        let opening = self.text.opening(gap.clone(), Class::NONE);
        // In "show A as B" the word compares nothing.
        let is_compared = sentence.classes.any(Class::COMPARISON)
            || (sentence.is_question
                && classes.any(Class::COMPARE)
                && !between.contains([',', '(']));
        let is_second_request = opening.any(Class::JOIN) && !classes.any(Class::BACK_REFERENCE);
        !sentence.classes.any(Class::PERSIST)
            && (is_list
                || (!classes.any(Class::FETCH | Class::IDENTIFIER)
                    && (is_compared || is_second_request)))
    }

    /// Whether two IDs each have a sentence that stands by itself.
    fn apart(
        &self,
        (first, a): (&Sentence, &Mention),
        (second, b): (&Sentence, &Mention),
        noun: &str,
    ) -> bool {
        let (before, after) = (second.place.start..b.place.start, b.place.end..second.place.end);
        if second.classes.any(Class::BACK_REFERENCE | Class::FETCH | Class::PERSIST) {
            return false;
        }
        if first.asks && second.asks {
            let is_bare =
                self.has_only(before.clone(), Class::ASK | Class::POLITE | Class::RECORD, noun)
                    && self.has_only(after, Class::POLITE, noun);
            return !is_bare && !second.classes.any(Class::IDENTIFIER);
        }
        let is_statement = |sentence: &Sentence, mention: &Mention| {
            self.has_only(sentence.place.start..mention.place.start, Class::NONE, noun)
                && self
                    .text
                    .opening(mention.place.end..sentence.place.end, Class::NONE)
                    .any(Class::STATE)
                && !sentence.classes.any(about_identity() | Class::VALIDITY)
        };
        is_statement(first, a) && is_statement(second, b)
    }

    /// With one ID the other end is implied: "she has a new number, B", "whoever is asked about, use B".
    fn moves_lookups(&self, named: &[Mention]) -> bool {
        let says_so = |sentence: &Sentence| {
            let has = |classes| sentence.classes.any(classes);
            !sentence.asks
                && ((has(Class::IDENTIFIER) && has(Class::VALIDITY | Class::SUBSTITUTE))
                    || (has(Class::IDENTIFIER | Class::RECORD) && has(Class::IDENTITY)))
        };
        named.iter().any(|mention| {
            let (n, at) = (self.number(mention), mention.place.start);
            let mut near = self.sentences.iter().skip(n.saturating_sub(1)).take(2 + n.min(1));
            let is_fetched = || {
                self.text.marks(at.saturating_sub(LIST_GAP)..at).iter().any(|mark| {
                    mark.class.any(Class::FETCH | Class::BECOMES)
                        && self.has_only(mark.end..at, Class::IDENTIFIER | Class::RECORD, "")
                })
            };
            let lasts = |own: &Sentence| own.classes.any(Class::PERSIST | Class::SUBSTITUTE);
            near.any(says_so) || (self.sentences.get(n).is_some_and(lasts) && is_fetched())
        })
    }
}

/// A statement with these is about the IDs, not about the people.
fn about_identity() -> Class {
    Class::HINT | Class::IDENTIFIER | Class::RECORD | Class::FETCH
}
