//! Names: which relation a column may belong to, without knowing any table's columns.

use std::collections::BTreeSet;
use std::rc::Rc;

use sqlparser::ast::{Expr, Ident};

use super::schema::{Schema, key_name};

/// Stands for the name that a database makes up for a computed column, which may be any.
pub(super) const UNNAMED: &str = "";

/// The rows of a table that survive its `SELECT`'s filters.
#[derive(Clone)]
pub(super) struct Table {
    pub name: String,
    pub public: bool,
    /// Columns shown to hold only the subject's ID or keys. With one, the table is confined.
    pub filtered: BTreeSet<String>,
    /// It may be confined with no such column known: each reading of the names may filter another.
    pub confined: bool,
}

/// The columns of a query that has been shown to be confined.
#[derive(Clone, Default)]
pub(super) enum Columns {
    /// Each with its name, and the key it holds if any.
    Listed(Vec<(String, Option<String>)>),
    /// All of one table's.
    Of(Table),
    #[default]
    Unknown,
}

pub(super) enum Source {
    Table(Table),
    Query(Rc<Columns>),
}

pub(super) struct Relation<'a> {
    pub alias: Option<&'a Ident>,
    pub source: Source,
}

impl Table {
    pub fn key(&self, schema: &Schema, column: &str) -> Option<String> {
        let confined = self.confined || !self.filtered.is_empty();
        let is_key =
            self.filtered.contains(column) || (confined && schema.is_key(&self.name, column));
        is_key.then(|| key_name(&self.name, column))
    }
}

impl Relation<'_> {
    pub fn table(&self) -> Option<&Table> {
        match &self.source {
            Source::Table(table) => Some(table),
            Source::Query(_) => None,
        }
    }

    /// The key that the column holds, if its values are all the subject's.
    pub fn key(&self, schema: &Schema, column: &str) -> Option<String> {
        match &self.source {
            Source::Table(table) => table.key(schema, column),
            Source::Query(columns) => match &**columns {
                Columns::Of(table) => table.key(schema, column),
                Columns::Listed(list) => {
                    let first = list.iter().position(|(name, _)| name == column)?;
                    let may_match =
                        |at: usize, name: &str| name == column || (name == UNNAMED && at < first);
                    agreed(
                        list.iter()
                            .enumerate()
                            .filter(|(at, (name, _))| may_match(*at, name))
                            .map(|(_, (_, key))| key.clone()),
                    )
                }
                Columns::Unknown => None,
            },
        }
    }

    /// Whether it has the column, where that is known.
    pub fn has(&self, column: &str) -> Option<bool> {
        match &self.source {
            Source::Query(columns) => match &**columns {
                Columns::Listed(list) => {
                    let named = |wanted: &str| list.iter().any(|(name, _)| name == wanted);
                    if named(column) { Some(true) } else { (!named(UNNAMED)).then_some(false) }
                }
                _ => None,
            },
            Source::Table(_) => None,
        }
    }

    pub fn answers_to(&self, qualifier: Option<&Ident>) -> bool {
        qualifier.is_none_or(|name| {
            self.alias.is_some_and(|alias| alias.value.eq_ignore_ascii_case(&name.value))
        })
    }
}

/// The one value that all of these have.
pub(super) fn agreed(mut keys: impl Iterator<Item = Option<String>>) -> Option<String> {
    let first = keys.next()??;
    keys.all(|key| key.as_ref() == Some(&first)).then_some(first)
}

/// Whether every database takes these for one name. They differ on case and quotes.
pub(super) fn same_name(a: &Ident, b: &Ident) -> bool {
    a.value == b.value
        && (a.quote_style == b.quote_style || !a.value.chars().any(char::is_uppercase))
}

/// A column as it is written.
pub(super) struct Name<'a> {
    pub qualifier: Option<&'a Ident>,
    pub column: String,
}

impl<'a> Name<'a> {
    pub fn of(expr: &'a Expr) -> Option<Self> {
        let (qualifier, column) = match expr {
            Expr::Nested(inner) => return Self::of(inner),
            Expr::Identifier(column) => (None, column),
            Expr::CompoundIdentifier(parts) => match parts.as_slice() {
                [qualifier, column] => (Some(qualifier), column),
                _ => return None,
            },
            _ => return None,
        };
        Some(Self { qualifier, column: column.value.to_ascii_lowercase() })
    }
}

/// That a table has a column. If it does not, databases look for the name in the enclosing queries.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Assumption {
    pub table: String,
    pub qualifier: Option<Ident>,
    pub column: String,
    pub holds_the_id: bool,
}

/// The relations of one `SELECT`, inside those of the queries around it.
pub(super) struct Scope<'s> {
    pub relations: &'s [Relation<'s>],
    /// Names given to computed columns. SQLite lets a filter use them.
    pub computed: &'s BTreeSet<String>,
    pub outer: Option<&'s Scope<'s>>,
}

impl<'a> Scope<'a> {
    fn chain(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |scope| scope.outer)
    }

    pub fn visible(&self) -> impl Iterator<Item = &Relation<'a>> {
        self.chain().flat_map(|scope| scope.relations)
    }

    /// This scope's relations that may own the column. None, if the name may mean something computed.
    pub fn owners(&self, name: &Name) -> Vec<usize> {
        if name.qualifier.is_none()
            && self.chain().any(|scope| scope.computed.contains(&name.column))
        {
            return Vec::new();
        }
        let spelled = |r: &Relation| {
            name.qualifier.is_none_or(|q| r.alias.is_some_and(|alias| same_name(alias, q)))
        };
        let owns = |r: &Relation| spelled(r) && r.has(&name.column) != Some(false);
        self.relations.iter().enumerate().filter(|(_, r)| owns(r)).map(|(index, _)| index).collect()
    }

    /// Whether the name would silently mean a column of this scope, or one around it, if the assumption were wrong.
    pub fn could_capture(&self, schema: &Schema, assumed: &Assumption) -> bool {
        let Assumption { table, qualifier, column, holds_the_id } = assumed;
        let likely = schema.has(table, column, *holds_the_id);
        let harmless = |relation: &Relation| match &relation.source {
            Source::Table(other) => likely || other.name == *table,
            Source::Query(columns) => match &**columns {
                Columns::Of(other) => likely || other.name == *table,
                _ => {
                    relation.has(column) == Some(false)
                        || (likely && relation.key(schema, column) == Some(key_name(table, column)))
                }
            },
        };
        (qualifier.is_none() && self.chain().any(|scope| scope.computed.contains(column)))
            || self
                .visible()
                .any(|relation| relation.answers_to(qualifier.as_ref()) && !harmless(relation))
    }

    /// The key in a qualified column of an enclosing query.
    pub fn outer_key(&self, schema: &Schema, name: &Name) -> Option<String> {
        let qualifier = name.qualifier?;
        let mut named = self.visible().filter(|r| r.answers_to(Some(qualifier)));
        let (only, None) = (named.next()?, named.next()) else { return None };
        only.key(schema, &name.column)
    }
}
