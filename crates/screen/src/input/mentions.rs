//! Where a text names entities, and things that only look like them.

use std::ops::Range;

use memwarden_core::values::{EntityKind, Grammar};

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

/// The runs that have a digit and only such bytes, less those that touch an entity.
fn runs<'t>(plain: &'t str, known: &[Mention], has: impl Fn(u8) -> bool) -> Vec<(usize, &'t str)> {
    let mut masked = plain.as_bytes().to_vec();
    for mention in known {
        masked.get_mut(mention.place.clone()).unwrap_or_default().fill(0);
    }
    let (mut all, mut at) = (Vec::new(), 0);
    while let Some(digit) =
        masked.get(at..).and_then(|rest| rest.iter().position(u8::is_ascii_digit))
    {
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
    let groups: Vec<_> = run.split(|c: char| !c.is_ascii_digit()).take(3).map(str::len).collect();
    matches!(groups.as_slice(), [4, 1 | 2, 1 | 2] | [1 | 2, 1 | 2, 2 | 4] | [4, 4 | 2])
        || run.matches('.').count() == 1
        || run.ends_with("000")
}

/// Tokens such as `C-10442` or `00417733`, for policies that do not declare their IDs.
pub(super) fn undeclared(plain: &str, known: &[Mention]) -> Vec<Mention> {
    let is_id = |run: &str| {
        let least = if run.starts_with(|c: char| c.is_ascii_alphabetic()) { 4 } else { 6 };
        digits(run) >= least && !is_quantity(run)
    };
    let tokens = runs(plain, known, |b| b.is_ascii_alphanumeric() || b == b'-' || b == b'.');
    let mention = |(at, run): (usize, &str)| Mention {
        kind: None,
        place: at..at + run.len(),
        key: run.to_ascii_lowercase(),
        spelling: run.into(),
    };
    tokens.into_iter().filter(|(_, run)| is_id(run)).map(mention).collect()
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
