//! A message's orders and remarks, for a reader that has its own verbs and values.

use std::ops::Range;

use super::{
    Author, Hit, Shape, Token,
    clauses::{self, Join, Mood},
    cues::*,
    mood, tokens, turn,
};
use crate::Haystack;

/// A clause, with the clauses that go on from it with no mark between.
#[derive(Debug)]
pub(crate) struct Part {
    pub start: usize,
    pub starts_sentence: bool,
    /// The number of the first verb that is an order in it.
    pub order: Option<usize>,
    /// It is an order to read.
    pub looks: bool,
    /// It is asked, supposed, reported or banned, or says what someone else does.
    pub is_unreal: bool,
    /// Where it is first negated, stopped or taken back.
    pub denial: Option<usize>,
}

/// The parts of a text in order. `values` and `verbs` are in order too.
pub(crate) fn outline(text: &Haystack, values: &[Range<usize>], verbs: &[Hit]) -> Vec<Part> {
    let value = |place: &Range<usize>| Token {
        start: place.start as u32,
        end: place.end as u32,
        shape: Some(Shape::Number),
        ..Token::default()
    };
    let (values, quotations) =
        (values.iter().map(value).collect(), tokens::quotations(text.text(false)));
    let mut draft = tokens::cut(text, text.lower(), values, &quotations, verbs);
    let mut clauses = clauses::split(&mut draft);
    let (mut orders, stopped) = mood::read(&draft, &mut clauses, Author::User);
    turn::read(&draft, &clauses, &mut orders, stopped);
    let mut parts = Vec::<Part>::new();
    for clause in &clauses {
        let tokens = draft.tokens(&clause.tokens);
        let order =
            if let Mood::Order(order) = clause.mood { orders.get(order as usize) } else { None };
        let denies = if order.is_some() { NOT | EXCEPT } else { NOT | EXCEPT | PAUSE | CANCEL };
        let is_withdrawn = order.is_some_and(|order| order.is_withdrawn || order.is_deferred);
        let denial = tokens
            .iter()
            .find(|token| is_withdrawn || token.is(denies))
            .map(|token| token.place().start);
        let has_verb = !draft.hits(clause.tokens.clone()).is_empty();
        let goes_on = (clause.mood == Mood::Content || clause.mood == Mood::Fragment)
            && clause.join <= Join::Comma
            && draft
                .tokens
                .get(clause.tokens.start.wrapping_sub(1))
                .is_some_and(|last| last.mark.is_none());
        match parts.last_mut() {
            Some(last) if goes_on => last.denial = last.denial.or(denial),
            _ => parts.push(Part {
                start: tokens.first().map_or(0, |first| first.place().start),
                starts_sentence: clause.join >= Join::Sentence,
                order: order.and_then(|order| order.words.first().copied()),
                looks: clause.mood == Mood::Look,
                is_unreal: matches!(
                    clause.mood,
                    Mood::Ban | Mood::Question | Mood::Unreal | Mood::Report
                ) || (clause.mood == Mood::Statement && has_verb),
                denial,
            }),
        }
    }
    parts
}
