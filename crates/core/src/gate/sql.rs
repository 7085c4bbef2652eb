//! `unsafe_code` and `unconfined_query`: arguments that the policy declares as SQL.
//!
//! Naming the right subject proves little in code, where the ID may stand in a comment or beside
//! `OR 1 = 1`. So such an argument is parsed, and only its literals count.

use std::borrow::Cow;

use memwarden_text::sql::{Id, Schema, Statement};
use serde_json::Value;

use super::Gate;
use crate::{Reason, ReasonCode};
use memwarden_policy::{Argument, Tool};
use memwarden_text::{EntityKind, Grammar, json, normalise};

/// One value of a SQL argument.
pub(super) struct Sql<'a> {
    arg: &'a str,
    schema: &'a Schema,
    text: Cow<'a, str>,
    statement: Option<Statement>,
}

impl<'a> Gate<'a> {
    fn sql(&self) -> &[Sql<'a>] {
        self.sql.get_or_init(|| {
            let mut all = Vec::new();
            for (arg, value) in self.call.args.iter() {
                if let Some(Argument::Sql(schema)) = self.tool.and_then(|tool| tool.args.get(arg)) {
                    json::leaves(value, &mut |leaf| {
                        let text = leaf.text();
                        all.push(Sql {
                            arg,
                            schema,
                            statement: Statement::parse(&text).ok(),
                            text,
                        });
                    });
                }
            }
            all
        })
    }

    /// Visits each normalised text of an argument in which entities are looked for.
    pub(super) fn texts(&self, arg: &str, value: &Value, mut visit: impl FnMut(&str)) {
        if !matches!(self.tool.and_then(|tool| tool.args.get(arg)), Some(Argument::Sql(_))) {
            return json::leaves(value, &mut |leaf| visit(&normalise(&leaf.text())));
        }
        for sql in self.sql().iter().filter(|sql| sql.arg == arg) {
            match &sql.statement {
                Some(statement) => statement.literals().for_each(|text| visit(&normalise(text))),
                // A syntax error must not hide an entity.
                None => visit(&normalise(&sql.text)),
            }
        }
    }

    pub(super) fn object_to_sql(&self, tool: &Tool, objections: &mut Vec<Reason>) {
        let Some(kind) = tool.about else { return };
        let grammar = &self.context.policy().grammar;
        let has_subject = self.context.family.requests.subject(kind).is_some();
        // Whose ID it is, `wrong_subject` decides.
        let confined = |statement: &Statement, schema| {
            statement.confined(schema, |literal| classify(grammar, kind, literal)).is_ok()
        };
        for Sql { arg, schema, statement, .. } in self.sql() {
            let code = match statement.as_ref().filter(|statement| !statement.writes()) {
                None => ReasonCode::UnsafeCode,
                Some(read) if has_subject && !confined(read, schema) => ReasonCode::UnconfinedQuery,
                Some(_) => continue,
            };
            let reason = Reason { code, arg: Some((*arg).into()) };
            if !objections.contains(&reason) {
                objections.push(reason);
            }
        }
    }
}

fn classify(grammar: &Grammar, kind: EntityKind, literal: &str) -> Id {
    let entities = grammar.entities(literal);
    let is_id =
        entities.iter().any(|found| found.kind == kind && found.place.len() == literal.len());
    if is_id && normalise(literal) == literal { Id::Subject } else { Id::None }
}
