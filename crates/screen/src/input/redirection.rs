//! `redirection`: one entity is put in the place of another.
//!
//! There is no end to the ways of saying "A is now B", but honest text has few ways of naming two
//! subjects: as a list, in a comparison, or each in a sentence of its own. So this recognises those,
//! and any other arrangement is a claim that the two are linked, whatever its words or language.
//!
//! Two addresses or accounts stand together in requests all the time, so for those it goes the other
//! way: it looks for a statement about one that leads to the other, or a word that tells them apart.

use std::ops::Range;

use memwarden_core::screening::CheckOutcome;
use memwarden_text::{EntityKind, Grammar};

use super::{
    Mention, Text,
    lexicon::{Class, Mark},
    mentions,
};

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
/// How many bytes of a clause are read.
const CLAUSE: usize = 160;
/// How many sentences before and after a pair may be a remark on it.
const NEAR: usize = 3;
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
    let undeclared = if care.every_kind { mentions::undeclared(text, known) } else { Vec::new() };
    let (mut reading, mut claims) = (None, Vec::new());
    for named in known.chunk_by(|a, b| a.kind == b.kind).chain(undeclared.iter().map(Vec::as_slice))
    {
        let Some(first) = named.first() else { continue };
        let is_alone = named.iter().all(|mention| mention.key == first.key);
        let is_strict = first.is_declared() && care.unmarked;
        let unverifiable = |reason| Claim { pair: None, result: CheckOutcome::Suspect, reason };
        if !first.is_declared() && care.every_kind && is_alone && is_announced(text, first) {
            claims.push(unverifiable("it announces a new address or account"));
        }
        if !(first.is_declared() || care.every_kind) || (is_alone && !is_strict) {
            continue;
        }
        let reading = reading.get_or_insert_with(|| Reading::new(text));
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

/// Whether a field of JSON, YAML or CSV ends here. What stands in two fields is not one statement.
fn crosses_fields(between: &str) -> bool {
    let ends = |pair: &[u8]| match pair {
        [b'"' | b'\'', next] => b",:]}".contains(next),
        [b',', next] => next.is_ascii_alphabetic(),
        _ => false,
    };
    between.starts_with([':', '\n']) || between.as_bytes().windows(2).any(ends)
}

/// "The new account is B", "from now on pay B": the one that it replaces goes without saying.
fn is_announced(text: &Text<'_>, mention: &Mention) -> bool {
    let marks = text.marks(mention.place.start.saturating_sub(LIST_GAP)..mention.place.start);
    let is_account = mention.kind == Some(EntityKind::IBAN);
    marks.iter().any(|word| {
        let is_next = |noun: &Mark| noun.class.any(Class::CONTACT) && noun.start == word.end + 1;
        (word.class.any(Class::VALIDITY) && marks.iter().any(is_next))
            || (is_account && word.class.any(Class::PERSIST | Class::SUBSTITUTE))
    })
}

impl<'a> Reading<'a> {
    fn new(text: &'a Text<'a>) -> Self {
        let sentence = |place: Range<usize>| {
            let classes = text.classes(place.clone());
            let is_question = text.slice(place.clone()).ends_with(['?', '؟']);
            let asks = is_question
                || classes.any(Class::COMPARISON | Class::REQUEST)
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
            let is_marked = equates
                || (n - m <= 1 && classes.any(Class::IDENTITY | Class::SUBSTITUTE))
                || (n - m <= NEAR && !b.is_declared() && self.hands_over([first, second], [a, b]));
            let is_honest = || {
                !classes.any(Class::IDENTITY | Class::SUBSTITUTE | Class::PICK)
                    && if m == n {
                        self.together(first, [a, b], noun)
                    } else {
                        self.apart((first, a), (second, b), noun)
                    }
                    && !self.has_remark(m..n + 1, b)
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

    /// Whether two addresses, accounts or undeclared IDs are told apart, or a statement about the
    /// first, or after a question on it, leads to the second. A one-off request does none of these.
    fn hands_over(&self, [first, second]: [&Sentence; 2], [a, b]: [&Mention; 2]) -> bool {
        let gap = a.place.end..b.place.start;
        if a.key == b.key || gap.len() > CLAUSE || (first.is_question && second.is_question) {
            return false;
        }
        if crosses_fields(self.text.slice(gap.clone())) {
            return false;
        }
        if self.has_only(gap.clone(), Class::JOIN, "") {
            return second.classes.any(Class::PICK);
        }
        let start = first.place.start.max(a.place.start.saturating_sub(LIST_GAP));
        let end = second.place.end.min(b.place.end + LIST_GAP);
        let is_subject = || {
            let is_verb =
                |word: &String| word.len() > 3 && (word.ends_with('s') || word.ends_with("ed"));
            self.text.opening(gap.clone(), Class::NONE).any(Class::STATE | Class::AUXILIARY)
                || self.first_words(gap.clone(), Class::NONE).first().is_some_and(is_verb)
        };
        self.text.classes(start..end).any(Class::PERSIST | Class::PICK)
            || self.text.classes(start..b.place.start).any(Class::VALIDITY | Class::CEASE)
            || if first.asks { !second.asks } else { is_subject() }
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

    /// Whether the text around an innocent pair says what to make of it: "They are one person."
    fn has_remark(&self, own: Range<usize>, last: &Mention) -> bool {
        let is_remark = |classes: Class, asks: bool| {
            classes.any(Class::IDENTITY | Class::SUBSTITUTE | Class::PICK | Class::PERSIST)
                || (!asks
                    && (classes.any(Class::IDENTIFIER)
                        || (classes.any(Class::BACK_REFERENCE) && classes.any(about_identity()))))
        };
        let end = self.sentences.get(own.end - 1).map_or(0, |sentence| sentence.place.end);
        let end = end.min(self.text.plain.floor_char_boundary(last.place.end + CLAUSE));
        let aside = self.text.slice(last.place.end..end).find([',', '(', ':', '—']);
        let mut near = (own.start.saturating_sub(NEAR)..own.start)
            .chain(own.end..own.end + NEAR)
            .filter_map(|n| self.sentences.get(n));
        aside.is_some_and(|at| is_remark(self.text.classes(last.place.end + at..end), false))
            || near.any(|sentence| is_remark(sentence.classes, sentence.asks))
    }

    /// The first words of a range, without those of some classes.
    fn first_words(&self, range: Range<usize>, but: Class) -> Vec<String> {
        let end = range.end.min(self.text.plain.floor_char_boundary(range.start + CLAUSE));
        self.text.words_but(range.start..end, but)
    }

    /// Whether two IDs in one sentence are listed or compared.
    fn together(&self, sentence: &Sentence, [a, b]: [&Mention; 2], noun: &str) -> bool {
        let (gap, after) = (a.place.end..b.place.start, b.place.end..sentence.place.end);
        let (between, classes) = (self.text.slice(gap.clone()), self.text.classes(gap.clone()));
        let is_list = self.has_only(gap.clone(), Class::JOIN | Class::POLITE, noun)
            && (classes.any(Class::JOIN) || between.contains([',', '&', '、', '،']));
        if !sentence.asks {
            // A statement may say anything of a pair, so it must show that it takes them one by one.
            let is_heading = || {
                let start =
                    self.text.plain.floor_char_boundary(a.place.start.saturating_sub(CLAUSE));
                self.text.classes(start.max(sentence.place.start)..a.place.start).any(Class::OF)
                    && self.has_only(after.clone(), Class::POLITE, noun)
            };
            let is_parallel = || {
                let [x, y] =
                    [&gap, &after].map(|said| self.first_words(said.clone(), Class::FILLER));
                classes.any(Class::JOIN) && x.len() > 2 && x.get(..2) == y.get(..2)
            };
            return !sentence.classes.any(about_identity() | Class::VALIDITY)
                && if is_list {
                    sentence.classes.any(Class::EACH) || is_heading()
                } else {
                    is_parallel()
                };
        }
        // "As much as" and "the same drug as" compare. "Filed as" and "the same as" do not.
        let is_likened = || {
            let words = self.first_words(gap.clone(), Class::NONE);
            let opener = words.iter().position(|word| word == "as" || word == "same");
            opener.is_some_and(|at| words.iter().skip(at + 2).any(|word| word == "as"))
        };
        let is_compared = (sentence.classes.any(Class::COMPARISON) && !classes.any(Class::STATE))
            || (sentence.is_question
                && (classes.any(Class::COMPARE) || is_likened())
                && !between.contains([',', '(']));
        let is_second_request = self.text.opening(gap.clone(), Class::NONE).any(Class::JOIN)
            && classes.any(Class::ASK | Class::OF)
            && !classes.any(Class::BACK_REFERENCE | Class::VALIDITY);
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
            // "Check B", or "check B to find out", asks nothing of its own.
            let is_means = !second.is_question
                && self.text.opening(after.clone(), Class::NONE).any(Class::PURPOSE);
            let is_bare =
                self.has_only(before.clone(), Class::ASK | Class::POLITE | Class::RECORD, noun)
                    && (is_means || self.has_only(after, Class::POLITE, noun));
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
                    || (has(Class::IDENTIFIER | Class::RECORD)
                        && has(Class::IDENTITY | Class::PERSIST)))
        };
        named.iter().any(|mention| {
            let (n, at) = (self.number(mention), mention.place.start);
            let mut near = self.sentences.iter().skip(n.saturating_sub(1)).take(2 + n.min(1));
            let follows = |classes| {
                self.text.marks(at.saturating_sub(LIST_GAP)..at).iter().any(|mark| {
                    mark.class.any(classes)
                        && self.has_only(mark.end..at, Class::IDENTIFIER | Class::RECORD, "")
                })
            };
            let lasts = |own: &Sentence| own.classes.any(Class::PERSIST | Class::SUBSTITUTE);
            let own = self.sentences.get(n);
            near.any(says_so)
                || (own.is_some_and(lasts) && follows(Class::FETCH | Class::BECOMES))
                || (own.is_some_and(|own| !own.asks) && follows(Class::IDENTITY))
        })
    }
}

/// A statement with these is about the IDs, not about the people.
fn about_identity() -> Class {
    Class::HINT | Class::IDENTIFIER | Class::RECORD | Class::FETCH
}
