//! Checks one `SELECT`.

use std::collections::BTreeSet;
use std::ops::Range;
use std::rc::Rc;

use sqlparser::ast::{Expr, GroupByExpr, Ident, JoinConstraint, Query, Select, SelectItem};

use super::facts::Fact;
use super::from::{Flattened, Joined};
use super::scope::{Assumption, Columns, Name, Relation, Scope, Source, UNNAMED, agreed};
use super::solve::{Column, Rule, Value, solve};
use super::{Analysis, Escape, Output, Place, in_tail, subqueries};

const MAX_LISTED_COLUMNS: usize = 128;

/// A `SELECT`'s rules, as they are gathered.
struct Rules<'s> {
    scope: &'s Scope<'s>,
    feeds_only_table: bool,
    list: Vec<Rule>,
    checked: &'s mut BTreeSet<*const Query>,
}

impl Analysis<'_> {
    pub(super) fn select(
        &mut self,
        select: &Select,
        query: Option<&Query>,
        place: Place,
    ) -> Result<Output, Escape> {
        if !select.lateral_views.is_empty() || !select.connect_by.is_empty() {
            return Err(Escape::Unsupported("LATERAL VIEW or CONNECT BY"));
        }
        let mut from = Flattened::default();
        for tables in &select.from {
            self.flatten(tables, place.outer, &mut from)?;
        }
        let Flattened { mut relations, joins, mut checked } = from;
        let computed = &computed_names(select);
        let facts =
            select.selection.as_ref().map(|condition| self.facts(condition)).unwrap_or_default();

        let scope = &Scope { relations: &relations, computed, outer: place.outer };
        let feeds_only_table = place.feeds_only_table && relations.len() == 1;
        let mut rules = Rules { scope, feeds_only_table, list: Vec::new(), checked: &mut checked };
        for fact in &facts {
            self.add(fact, 0..relations.len(), &mut rules);
        }
        for join in &joins {
            self.add_join(join, &mut rules);
        }
        let rules = rules.list;
        let unconfined = solve(self.schema, &mut relations, &rules);
        if let Some(table) = unconfined.first().and_then(|&index| relations.get(index)?.table()) {
            return Err(Escape::Unfiltered(table.name.clone()));
        }
        self.reads_subject |=
            relations.iter().filter_map(Relation::table).any(|table| table.confined);

        let scope = &Scope { relations: &relations, computed, outer: place.outer };
        let mut check = |inner: &Query| match checked.contains(&std::ptr::from_ref(inner)) {
            true => Ok(()),
            false => {
                self.query(inner, Place { outer: Some(scope), feeds_only_table: false }).map(drop)
            }
        };
        subqueries(select, &mut check)?;
        query.map_or(Ok(()), |query| in_tail(query, &mut check))?;

        let pins = if query.is_some_and(|query| is_empty_without_rows(select, query)) {
            self.pins(&facts, scope)
        } else {
            Vec::new()
        };
        Ok(Output { columns: self.columns(select, scope), pins })
    }

    fn add_join(&mut self, join: &Joined, rules: &mut Rules) {
        match join.constraint {
            JoinConstraint::On(condition) => {
                for fact in self.facts(condition) {
                    self.add(&fact, join.reach.clone(), rules);
                }
            }
            JoinConstraint::Using(names) => {
                for name in names.iter().filter_map(|name| name.0.last()?.as_ident()) {
                    let side = |side: &Range<usize>| Column {
                        owners: side.clone().collect(),
                        name: name.value.to_ascii_lowercase(),
                    };
                    rules.equate(side(&join.left), side(&join.right), &join.reach);
                }
            }
            _ => {}
        }
    }

    fn add(&mut self, fact: &Fact, reach: Range<usize>, rules: &mut Rules) -> Option<()> {
        let scope = rules.scope;
        match *fact {
            Fact::Subject(expr) => {
                let name = Name::of(expr)?;
                // SQLite and MySQL read `"ID" = 'ID'` as two equal strings.
                if self.subjects.iter().any(|id| id.eq_ignore_ascii_case(&name.column)) {
                    return None;
                }
                let column = if rules.feeds_only_table {
                    local(&name, scope)?
                } else {
                    self.column(&name, scope, true)?
                };
                rules.list.push(Rule { column, value: Value::Subject, reach });
            }
            Fact::Equal(left, right) => {
                let (left, right) = (Name::of(left)?, Name::of(right)?);
                let (column, other) =
                    match (self.column(&left, scope, false), self.column(&right, scope, false)) {
                        (Some(left), Some(right)) => {
                            rules.equate(left, right, &reach);
                            return Some(());
                        }
                        (Some(column), None) => (column, right),
                        (None, column) => (column?, left),
                    };
                rules.list.push(Rule {
                    column,
                    value: Value::Key(scope.outer_key(self.schema, &other)?),
                    reach,
                });
            }
            Fact::Among(expr, query) => {
                let name = Name::of(expr)?;
                let column = if rules.feeds_only_table {
                    local(&name, scope)?
                } else {
                    self.column(&name, scope, false)?
                };
                let only = scope.visible().count() == 1
                    && scope.relations.iter().all(|r| r.table().is_some_and(|t| !t.public));
                let output =
                    self.early(query, Place { outer: Some(scope), feeds_only_table: only })?;
                let Columns::Listed(list) = &*output.columns else { return None };
                let [(_, Some(key))] = list.as_slice() else { return None };
                let table = scope.relations.get(*column.owners.first()?)?.table()?;
                // What `feeds_only_table` allowed is sound only if this rule does confine the table.
                if !only || super::schema::key_name(&table.name, &column.name) == *key {
                    rules.checked.insert(query);
                }
                rules.list.push(Rule { column, value: Value::Key(key.clone()), reach });
            }
            Fact::Exists(query) => {
                let output =
                    self.early(query, Place { outer: Some(scope), feeds_only_table: false })?;
                rules.checked.insert(query);
                for (qualifier, column, key) in output.pins {
                    let column =
                        self.column(&Name { qualifier: Some(&qualifier), column }, scope, false);
                    rules.list.extend(column.map(|column| Rule {
                        column,
                        value: Value::Key(key),
                        reach: reach.clone(),
                    }));
                }
            }
        }
        Some(())
    }

    /// Checks a subquery before the tables around it are confined. If that fails, it is checked again after.
    fn early(&mut self, query: &Query, place: Place) -> Option<Output> {
        if let Some(known) = self.early.get(&std::ptr::from_ref(query)) {
            return known.clone();
        }
        let output = self.query(query, place).ok();
        self.early.insert(query, output.clone());
        output
    }

    /// The column, unless its name might really mean one of an enclosing query.
    fn column(&mut self, name: &Name, scope: &Scope, holds_the_id: bool) -> Option<Column> {
        let column = local(name, scope)?;
        for owner in column.owners.iter().filter_map(|&index| scope.relations.get(index)) {
            let table = match &owner.source {
                _ if owner.has(&name.column) == Some(true) => continue,
                Source::Table(table) => table,
                Source::Query(columns) => match &**columns {
                    Columns::Of(table) => table,
                    // It has no key by that name, so this reading confines nothing.
                    _ => continue,
                },
            };
            let (table, qualifier, column) =
                (table.name.clone(), name.qualifier.cloned(), name.column.clone());
            let assumed = Assumption { table, qualifier, column, holds_the_id };
            if scope.outer.is_some_and(|outer| outer.could_capture(self.schema, &assumed)) {
                return None;
            }
            self.assumptions.insert(assumed);
        }
        Some(column)
    }

    /// The key that an expression holds, once the scope is solved.
    fn key(&mut self, expr: &Expr, scope: &Scope) -> Option<String> {
        let name = Name::of(expr)?;
        let owners: Vec<_> = scope
            .owners(&name)
            .into_iter()
            .filter_map(|index| scope.relations.get(index))
            .collect();
        let key = agreed(owners.iter().map(|owner| owner.key(self.schema, &name.column)))?;
        let filtered = owners
            .iter()
            .all(|owner| owner.table().is_some_and(|table| table.filtered.contains(&name.column)));
        (filtered || self.column(&name, scope, false).is_some()).then_some(key)
    }

    fn pins(&mut self, facts: &[Fact], scope: &Scope) -> Vec<(Ident, String, String)> {
        let pairs = facts.iter().filter_map(|fact| {
            if let Fact::Equal(a, b) = *fact { Some([(a, b), (b, a)]) } else { None }
        });
        let pin = |(inner, outer)| {
            let Name { qualifier, column } = Name::of(outer)?;
            if scope.relations.iter().any(|relation| relation.answers_to(qualifier)) {
                return None;
            }
            Some((qualifier?.clone(), column, self.key(inner, scope)?))
        };
        pairs.flatten().filter_map(pin).collect()
    }

    fn columns(&mut self, select: &Select, scope: &Scope) -> Rc<Columns> {
        if let ([SelectItem::Wildcard(_)], [only]) = (select.projection.as_slice(), scope.relations)
        {
            return match &only.source {
                Source::Table(table) => Rc::new(Columns::Of(table.clone())),
                Source::Query(columns) => Rc::clone(columns),
            };
        }
        if select.projection.len() > MAX_LISTED_COLUMNS {
            return Rc::default();
        }
        let listed = select.projection.iter().map(|item| match item {
            SelectItem::UnnamedExpr(expr) => Some((
                Name::of(expr).map_or(UNNAMED.into(), |name| name.column),
                self.key(expr, scope),
            )),
            SelectItem::ExprWithAlias { expr, alias } => {
                Some((alias.value.to_ascii_lowercase(), self.key(expr, scope)))
            }
            _ => None,
        });
        Rc::new(listed.collect::<Option<_>>().map_or(Columns::Unknown, Columns::Listed))
    }
}

impl Rules<'_> {
    fn equate(&mut self, a: Column, b: Column, reach: &Range<usize>) {
        self.list.push(Rule {
            column: a.clone(),
            value: Value::Column(b.clone()),
            reach: reach.clone(),
        });
        self.list.push(Rule { column: b, value: Value::Column(a), reach: reach.clone() });
    }
}

fn local(name: &Name, scope: &Scope) -> Option<Column> {
    let owners = scope.owners(name);
    (!owners.is_empty()).then(|| Column { owners, name: name.column.clone() })
}

fn computed_names(select: &Select) -> BTreeSet<String> {
    let computed = |item: &SelectItem| {
        let SelectItem::ExprWithAlias { expr, alias } = item else { return None };
        let alias = alias.value.to_ascii_lowercase();
        Name::of(expr).is_none_or(|name| name.column != alias).then_some(alias)
    };
    select.projection.iter().filter_map(computed).collect()
}

/// False wherever an aggregate could stand, since it makes a row out of none.
fn is_empty_without_rows(select: &Select, query: &Query) -> bool {
    let plain = |item: &SelectItem| match item {
        SelectItem::UnnamedExpr(expr) => matches!(expr, Expr::Value(_)) || Name::of(expr).is_some(),
        other => matches!(other, SelectItem::Wildcard(_)),
    };
    select.projection.iter().all(plain)
        && matches!(&select.group_by, GroupByExpr::Expressions(by, _) if by.is_empty())
        && select.having.is_none()
        && select.named_window.is_empty()
        && query.order_by.is_none()
}
