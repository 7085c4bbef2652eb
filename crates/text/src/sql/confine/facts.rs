//! What a condition guarantees about every row that passes it.

use sqlparser::ast::{BinaryOperator, Expr, InTarget, Query, Value};
use sqlparser::tokenizer::{Token, Tokenizer};

use super::Analysis;
use crate::sql::parse::{Common, is_loose};

/// Anything else that a condition says is ignored, which can only make the analysis stricter.
pub(super) enum Fact<'a> {
    /// The expression is the subject's ID.
    Subject(&'a Expr),
    Equal(&'a Expr, &'a Expr),
    /// The expression is one of the query's values.
    Among(&'a Expr, &'a Query),
    Exists(&'a Query),
}

impl Analysis<'_> {
    pub(super) fn facts<'a>(&self, condition: &'a Expr) -> Vec<Fact<'a>> {
        let mut terms = Vec::new();
        split(condition, &BinaryOperator::Or, &mut terms);
        let mut branches = terms.into_iter().map(|branch| self.conjunction(branch));
        let first = branches.next().unwrap_or_default();
        // Of alternatives, only what all of them guarantee is left.
        branches.fold(first, |mut kept, branch| {
            kept.truncate(super::MAX_ALTERNATIVE_FACTS);
            kept.retain(|a| {
                branch
                    .iter()
                    .any(|b| matches!((a, b), (Fact::Subject(a), Fact::Subject(b)) if a == b))
            });
            kept
        })
    }

    fn conjunction<'a>(&self, condition: &'a Expr) -> Vec<Fact<'a>> {
        let mut terms = Vec::new();
        split(condition, &BinaryOperator::And, &mut terms);
        if self.has_loose_operator && terms.iter().any(|term| leaks(term)) {
            return Vec::new();
        }
        let mut facts = Vec::new();
        for term in terms {
            match term {
                Expr::Nested(inner) => facts.extend(self.facts(inner)),
                _ => facts.extend(self.fact(term)),
            }
        }
        facts
    }

    fn fact<'a>(&self, term: &'a Expr) -> Option<Fact<'a>> {
        match term {
            Expr::BinaryOp { left, op: BinaryOperator::Eq, right } => {
                Some(match (&**left, &**right) {
                    (id, column) | (column, id) if self.is_subject(id) => Fact::Subject(column),
                    (Expr::Subquery(query), column) | (column, Expr::Subquery(query)) => {
                        Fact::Among(column, query)
                    }
                    (left, right) => Fact::Equal(left, right),
                })
            }
            Expr::In { expr, target, negated: false, .. } => match target {
                InTarget::List(list) if list.iter().all(|item| self.is_subject(item)) => {
                    Some(Fact::Subject(expr))
                }
                InTarget::Subquery(query) => Some(Fact::Among(expr, query)),
                _ => None,
            },
            Expr::Exists { subquery, negated: false } => Some(Fact::Exists(subquery)),
            _ => None,
        }
    }

    fn is_subject(&self, expr: &Expr) -> bool {
        match expr {
            Expr::Nested(inner) => self.is_subject(inner),
            Expr::Value(value) => {
                matches!(&value.value, Value::SingleQuotedString(text) | Value::Number(text, _) if self.subjects.contains(text.as_str()))
            }
            _ => false,
        }
    }
}

fn split<'a>(expr: &'a Expr, by: &BinaryOperator, terms: &mut Vec<&'a Expr>) {
    match expr {
        Expr::BinaryOp { left, op, right } if op == by => {
            split(left, by, terms);
            split(right, by, terms);
        }
        _ => terms.push(expr),
    }
}

/// Whether a term holds an `OR` or `||` outside parentheses, which a database may apply to the whole
/// conjunction. Looking at tokens keeps this independent of the parser's precedences.
fn leaks(term: &Expr) -> bool {
    let Ok(tokens) = Tokenizer::new(&Common::default(), &term.to_string()).tokenize() else {
        return true;
    };
    let mut depth = 0_usize;
    tokens.iter().any(|token| {
        match token {
            Token::LParen => depth += 1,
            Token::RParen => depth = depth.saturating_sub(1),
            _ => {}
        }
        depth == 0 && is_loose(token)
    })
}
