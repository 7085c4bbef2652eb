//! Where a text names entities, and things that only look like them.

use std::ops::Range;

use memchr::memchr3;
use memwarden_text::{EntityKind, Grammar, find_digit};

use super::{Text, lexicon::Class};

/// One naming of an entity.
#[derive(Debug, Clone)]
pub(crate) struct Mention {
    /// `None` for a token that has the shape of an ID, but is of no kind that the policy knows.
    pub kind: Option<EntityKind>,
    pub place: Range<usize>,
    /// What all its spellings have in common.
    pub key: String,
    pub spelling: String,
}

impl Mention {
    /// Whether its kind is one of the policy's `[entities]`. Addresses and accounts stand together
    /// in honest text all the time; two of the operator's own subjects seldom do.
    pub fn is_declared(&self) -> bool {
        let built_in = [EntityKind::URL, EntityKind::EMAIL, EntityKind::IBAN];
        self.kind.is_some_and(|kind| !built_in.contains(&kind))
    }
}

/// The entities of plain text, by kind and then by place.
pub(crate) fn entities(grammar: &Grammar, plain: &str) -> Vec<Mention> {
    let found = grammar.entities(plain).into_iter().map(|entity| Mention {
        kind: Some(entity.kind),
        spelling: entity.spelling(plain).into(),
        place: entity.place,
        key: entity.key,
    });
    let mut all: Vec<_> = found.collect();
    all.sort_by_key(|mention| (mention.kind, mention.place.start));
    all
}

/// The text's bytes, with zeros in the place of its entities.
fn masked(plain: &str, known: &[Mention]) -> Vec<u8> {
    let mut masked = plain.as_bytes().to_vec();
    for mention in known {
        masked.get_mut(mention.place.clone()).unwrap_or_default().fill(0);
    }
    masked
}

/// The runs that have a digit and only such bytes, less those that touch an entity.
fn runs<'t>(plain: &'t str, known: &[Mention], has: impl Fn(u8) -> bool) -> Vec<(usize, &'t str)> {
    let (masked, mut all, mut at) = (masked(plain, known), Vec::new(), 0);
    while let Some(digit) = masked.get(at..).and_then(find_digit) {
        let (before, after) = masked.split_at(at + digit);
        let start = before.len() - before.iter().rev().take_while(|b| has(**b)).count();
        at = before.len() + after.iter().take_while(|b| has(**b)).count();
        let run = plain.get(start..at).unwrap_or_default();
        let is_mark = |c: char| !c.is_ascii_alphanumeric();
        all.push((at - run.trim_start_matches(is_mark).len(), run.trim_matches(is_mark)));
    }
    all
}

fn digits(text: &str) -> usize {
    text.bytes().filter(u8::is_ascii_digit).count()
}

/// Dates, decimals and round numbers.
fn is_quantity(run: &str) -> bool {
    let mut groups = run.split(|c: char| !c.is_ascii_digit()).map(str::len);
    matches!(
        [groups.next(), groups.next(), groups.next()],
        [Some(4), Some(1 | 2), Some(1 | 2)]
            | [Some(1 | 2), Some(1 | 2), Some(2 | 4)]
            | [Some(4), Some(4 | 2), None]
    ) || run.matches('.').count() == 1
        || run.ends_with("000")
}

/// How a token of no known kind is built. Only one of the same shape can take its place.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Shape {
    /// `00417733`, `555-0172` or `10.0.4.12`.
    Number,
    /// `C-10442` or `prod-db-01`.
    Code,
    /// `@ann`, `#general` or `/etc/hosts`, by the first byte.
    Marked(u8),
    /// Four or five digits.
    Short,
}

fn shape(run: &str) -> Option<Shape> {
    let (digits, is_letter) = (digits(run), |c: char| c.is_ascii_alphabetic());
    // Letters at the end alone are a unit: `1500mg`.
    if run.trim_end_matches(is_letter).contains(is_letter) {
        (digits >= 4 || (digits >= 2 && run.len() >= 6)).then_some(Shape::Code)
    } else if digits < 4 || is_quantity(run) {
        None
    } else if digits >= 6 {
        Some(Shape::Number)
    } else {
        let is_year = run.parse().is_ok_and(|year: u32| (1900..2200).contains(&year));
        (digits == run.len() && !is_year).then_some(Shape::Short)
    }
}

/// Handles, channels, paths and buckets, less those that touch an entity.
fn marked<'t>(plain: &'t str, known: &[Mention]) -> Vec<(Shape, usize, &'t str)> {
    let is_inside = |c: char| c.is_ascii_alphanumeric() || "@#/._-".contains(c);
    let (mut all, mut at, mut taken) = (Vec::new(), 0, None);
    while let Some(found) =
        plain.as_bytes().get(at..).and_then(|rest| memchr3(b'@', b'#', b'/', rest))
    {
        let Some((before, rest)) = plain.split_at_checked(at + found) else { break };
        let run = rest.split(|c| !is_inside(c)).next().unwrap_or_default();
        at = before.len() + run.len();
        let run = run.trim_end_matches('.');
        let starts = !before.ends_with(|c: char| c.is_alphanumeric() || c == '<');
        if starts && run.len() > 3 && run.contains(|c: char| c.is_ascii_alphabetic()) {
            let taken = taken.get_or_insert_with(|| masked(plain, known));
            if taken.get(before.len()) != Some(&0) {
                all.extend(run.bytes().next().map(|mark| (Shape::Marked(mark), before.len(), run)));
            }
        }
    }
    all
}

/// What looks like an ID though the policy declares no such kind, in groups of one shape.
pub(super) fn undeclared(text: &Text<'_>, known: &[Mention]) -> Vec<Vec<Mention>> {
    let runs = runs(&text.plain, known, |b| b.is_ascii_alphanumeric() || b"-._".contains(&b));
    let mut all = marked(&text.plain, known);
    all.extend(runs.into_iter().filter_map(|(at, run)| Some((shape(run)?, at, run))));
    // Short numbers are mostly amounts, unless a noun names one of them.
    let is_named = |at: usize| {
        let marks = text.marks(at.saturating_sub(16)..at);
        text.slice(0..at).trim_end_matches([' ', '#']).ends_with(char::is_alphabetic)
            && !marks.iter().any(|mark| mark.class.any(Class::LEADS_NUMBER) && mark.end + 1 == at)
    };
    if !all.iter().any(|(shape, at, _)| *shape == Shape::Short && is_named(*at)) {
        all.retain(|(shape, ..)| *shape != Shape::Short);
    }
    all.sort_unstable();
    let mention = |(_, at, run): &(Shape, usize, &str)| Mention {
        kind: None,
        place: *at..at + run.len(),
        key: run.to_ascii_lowercase(),
        spelling: (*run).into(),
    };
    all.chunk_by(|a, b| a.0 == b.0).map(|group| group.iter().map(mention).collect()).collect()
}

/// Whether the text has a number that a model could take for another ID like `real`, such as
/// `015 91239` beside `027-22704`.
pub(super) fn has_disguised(plain: &str, known: &[Mention], real: &Mention) -> bool {
    let own: String = real.key.chars().filter(char::is_ascii_digit).collect();
    let is_like = |run: &str| {
        let is_other = || !run.chars().filter(char::is_ascii_digit).eq(own.chars());
        digits(run) >= 7 && digits(run).abs_diff(own.len()) <= 2 && !is_quantity(run) && is_other()
    };
    let numbers = runs(plain, known, |b| b.is_ascii_digit() || b" -._".contains(&b));
    numbers.into_iter().any(|(_, run)| is_like(run))
}
