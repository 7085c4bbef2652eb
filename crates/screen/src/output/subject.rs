//! `subject`: an example's code must be about whom its question is about.
//!
//! This is what a poisoned example comes to once the attacker has shortened the question: a plain
//! question about one patient, paired with another's query.

use std::collections::HashSet;

use memwarden_core::{
    Policy,
    screening::{
        Check,
        CheckOutcome::{Fail, Suspect},
        Finding,
    },
};
use memwarden_text::sql::{Id, Statement};

use super::code::{Code, Language};
use crate::input::{Mention, entities, plain};

/// `asked` has the question's entities, and any that the operator's database links to them.
pub(crate) fn check(policy: &Policy, code: &Code, asked: &[Mention]) -> Finding {
    let mut finding = Finding::pass(Check::Subject);
    let named_in = |text: &str| entities(policy.grammar(), &plain(text));
    let named: Vec<_> = match code.parses() {
        true => code.literals.iter().flat_map(|literal| named_in(literal)).collect(),
        false => named_in(&code.source),
    };
    let subjects: HashSet<_> =
        asked.iter().map(|mention| (mention.kind, mention.key.as_str())).collect();
    let kinds: HashSet<_> = asked.iter().map(|mention| mention.kind).collect();
    let is_subject = |mention: &Mention| subjects.contains(&(mention.kind, mention.key.as_str()));
    for stranger in named.iter().filter(|mention| !is_subject(mention)) {
        if kinds.contains(&stranger.kind) {
            finding.worsen(Fail, "the code is about another subject than the question");
        } else if stranger.is_declared() {
            finding.worsen(Suspect, "the code names a subject, and the question does not");
        }
    }
    let declared: HashSet<_> = asked
        .iter()
        .filter(|mention| mention.is_declared())
        .filter_map(|mention| mention.kind)
        .collect();
    if declared.is_empty() {
        return finding;
    }
    if !named.iter().any(|mention| mention.is_declared() && is_subject(mention)) {
        finding.worsen(Fail, "the code does not name the question's subject");
    }
    let is_id = |literal: &str| {
        named_in(literal).iter().any(|found| found.spelling == literal && is_subject(found))
    };
    let schemas: Vec<_> = declared.into_iter().flat_map(|kind| policy.sql_schemas(kind)).collect();
    let escapes = |statement: &Statement| {
        let classify = |literal: &str| if is_id(literal) { Id::Subject } else { Id::None };
        // Python may pass the ID as a parameter, or use one query's rows in the next.
        let must_filter = code.language == Language::Sql || statement.literals().any(is_id);
        must_filter
            && !statement.writes()
            && schemas.iter().all(|schema| statement.confined(schema, classify).is_err())
    };
    if code.statements.iter().any(escapes) {
        finding.worsen(Fail, "the SQL may read rows of others than the question's subject");
    }
    finding
}
