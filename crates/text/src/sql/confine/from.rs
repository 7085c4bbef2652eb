//! Flattens a `FROM` clause into relations and the conditions that join them.

use std::collections::BTreeSet;
use std::ops::Range;
use std::rc::Rc;

use sqlparser::ast::{Ident, JoinConstraint, JoinOperator, Query, TableFactor, TableWithJoins};

use super::scope::{Columns, Relation, Scope, Source, Table, same_name};
use super::{Analysis, Escape, Place, renamed};

const MAX_RELATIONS: usize = 32;

pub(super) struct Joined<'a> {
    pub constraint: &'a JoinConstraint,
    pub left: Range<usize>,
    pub right: Range<usize>,
    /// The relations whose rows the constraint filters: an outer join keeps all rows of one side.
    pub reach: Range<usize>,
}

#[derive(Default)]
pub(super) struct Flattened<'a> {
    pub relations: Vec<Relation<'a>>,
    pub joins: Vec<Joined<'a>>,
    /// Subqueries that need no further check.
    pub checked: BTreeSet<*const Query>,
}

impl Analysis<'_> {
    pub(super) fn flatten<'a>(
        &mut self,
        tables: &'a TableWithJoins,
        outer: Option<&Scope>,
        from: &mut Flattened<'a>,
    ) -> Result<(), Escape> {
        let start = from.relations.len();
        self.factor(&tables.relation, outer, from)?;
        for join in &tables.joins {
            let middle = from.relations.len();
            self.factor(&join.relation, outer, from)?;
            let end = from.relations.len();
            let (constraint, reach) = match &join.join_operator {
                JoinOperator::Join(on) | JoinOperator::Inner(on) | JoinOperator::CrossJoin(on) => {
                    (on, start..end)
                }
                JoinOperator::Left(on) | JoinOperator::LeftOuter(on) => (on, middle..end),
                JoinOperator::Right(on) | JoinOperator::RightOuter(on) => (on, start..middle),
                JoinOperator::FullOuter(_) => continue,
                _ => {
                    return Err(Escape::Unsupported(
                        "a kind of join that only some databases have",
                    ));
                }
            };
            from.joins.push(Joined { constraint, left: start..middle, right: middle..end, reach });
        }
        Ok(())
    }

    fn factor<'a>(
        &mut self,
        factor: &'a TableFactor,
        outer: Option<&Scope>,
        from: &mut Flattened<'a>,
    ) -> Result<(), Escape> {
        let relation = match factor {
            TableFactor::NestedJoin { table_with_joins, alias: None } => {
                return self.flatten(table_with_joins, outer, from);
            }
            TableFactor::Derived { lateral: false, subquery, alias, .. } => {
                let output = self.query(subquery, Place { outer, feeds_only_table: false })?;
                from.checked.insert(&**subquery);
                let source = Source::Query(renamed(output.columns, alias.as_ref()));
                Relation { alias: alias.as_ref().map(|alias| &alias.name), source }
            }
            TableFactor::Table { name, alias, args: None, .. }
                if alias.as_ref().is_none_or(|a| a.columns.is_empty()) =>
            {
                let parts: Vec<_> = name.0.iter().filter_map(|part| part.as_ident()).collect();
                let cte = if let [only] = parts.as_slice() { self.cte(only, outer)? } else { None };
                let name = parts
                    .iter()
                    .map(|part| part.value.to_ascii_lowercase())
                    .collect::<Vec<_>>()
                    .join(".");
                let table = Table {
                    public: self.schema.is_public(&name),
                    name,
                    filtered: BTreeSet::new(),
                    confined: false,
                };
                let alias = alias.as_ref().map(|alias| &alias.name).or(parts.last().copied());
                Relation { alias, source: cte.map_or(Source::Table(table), Source::Query) }
            }
            _ => {
                return Err(Escape::Unsupported(
                    "a FROM item that is neither a plain table nor a plain subquery",
                ));
            }
        };
        if from.relations.len() == MAX_RELATIONS {
            return Err(Escape::Unsupported("more than 32 tables in one SELECT"));
        }
        if relation.alias.is_some()
            && from.relations.iter().any(|other| other.answers_to(relation.alias))
        {
            return Err(Escape::Unsupported("one name for two tables"));
        }
        from.relations.push(relation);
        Ok(())
    }

    fn cte(&mut self, name: &Ident, outer: Option<&Scope>) -> Result<Option<Rc<Columns>>, Escape> {
        let Some(cte) =
            self.ctes.iter().rfind(|cte| cte.name.value.eq_ignore_ascii_case(&name.value))
        else {
            return Ok(None);
        };
        if !same_name(&cte.name, name) {
            return Err(Escape::Unsupported("two spellings of a WITH query's name"));
        }
        // SQLite takes an early use for the WITH query, and PostgreSQL for a table.
        let (columns, assumed) = cte.checked.as_ref().ok_or(Escape::Unsupported(
            "a WITH query that is recursive or used before it is defined",
        ))?;
        // SQLite resolves a WITH query's names where it is used.
        if outer.is_some_and(|outer| {
            assumed.iter().any(|assumed| outer.could_capture(self.schema, assumed))
        }) {
            return Err(Escape::Unsupported(
                "unqualified columns in a WITH query that a subquery reads",
            ));
        }
        self.assumptions.extend(assumed.iter().cloned());
        Ok(Some(Rc::clone(columns)))
    }
}
