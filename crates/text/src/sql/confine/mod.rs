//! Shows that every row a query reads belongs to the subject.
//!
//! Every `SELECT`, wherever it stands, must confine each of its tables. `facts` lists what its
//! conditions guarantee, `select` turns that into rules about its tables, and `solve` follows the
//! rules from the subject's ID outwards. Nothing looks for a known trick: a table that no rule
//! reaches is an escape, however the query is written.

mod facts;
mod from;
mod schema;
mod scope;
mod select;
mod solve;

use std::collections::{BTreeSet, HashMap, HashSet};
use std::ops::ControlFlow;
use std::rc::Rc;

use sqlparser::ast::{Expr, Ident, InTarget, Query, SetExpr, TableAlias, Visit, Visitor};

pub use schema::Schema;
use scope::{Assumption, Columns, Scope};

const MAX_ALTERNATIVE_FACTS: usize = 8;
const MAX_ASSUMPTIONS: usize = 64;

/// What a literal is to the caller.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Id {
    /// The whole literal is an ID that the statement may be about.
    Subject,
    /// It is, or holds, any other ID of that kind.
    Other,
    /// Neither.
    None,
}

/// Why a statement is not confined to the subject.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Escape {
    /// It is not one pure read.
    #[error("the SQL is not one pure read")]
    Writes,
    /// No table is filtered by a literal that is the subject's ID.
    #[error(
        "the SQL does not filter by the subject's ID; compare a column with the whole ID in single quotes"
    )]
    NoSubject,
    /// This literal holds another ID.
    #[error("the SQL names another subject")]
    OtherSubject(String),
    /// Rows of this table may belong to others.
    #[error(
        "the SQL may read others' rows of {0:?}; in the same SELECT, tie that table to the subject's ID or a key with `=` or IN, and qualify the columns"
    )]
    Unfiltered(String),
    /// It uses this construct, which the analysis does not follow.
    #[error("the SQL uses {0}, which cannot be shown to stay with the subject; write it without")]
    Unsupported(&'static str),
}

/// What is known of a confined query.
#[derive(Clone, Default)]
struct Output {
    columns: Rc<Columns>,
    /// Keys that columns of the enclosing query equal, if this one has any row: qualifier, column, key.
    pins: Vec<(Ident, String, String)>,
}

/// Where a query stands.
#[derive(Clone, Copy, Default)]
struct Place<'s> {
    outer: Option<&'s Scope<'s>>,
    /// It supplies the keys for the only enclosing table. A filter that turns out to name that
    /// table's column then confines the table directly.
    feeds_only_table: bool,
}

struct Cte {
    name: Ident,
    /// Its columns, and what it assumed. `None` until it is checked.
    checked: Option<(Rc<Columns>, BTreeSet<Assumption>)>,
}

struct Analysis<'a> {
    schema: &'a Schema,
    subjects: HashSet<&'a str>,
    has_loose_operator: bool,
    ctes: Vec<Cte>,
    /// Subqueries as checked before their `SELECT` was solved. Without this, nesting would cost exponential time.
    early: HashMap<*const Query, Option<Output>>,
    assumptions: BTreeSet<Assumption>,
    reads_subject: bool,
}

pub fn check<'a>(
    query: &Query,
    schema: &'a Schema,
    subjects: HashSet<&'a str>,
    has_loose_operator: bool,
) -> Result<(), Escape> {
    let mut analysis = Analysis {
        schema,
        subjects,
        has_loose_operator,
        ctes: Vec::new(),
        early: HashMap::new(),
        assumptions: BTreeSet::new(),
        reads_subject: false,
    };
    analysis.query(query, Place::default())?;
    if analysis.reads_subject { Ok(()) } else { Err(Escape::NoSubject) }
}

impl Analysis<'_> {
    fn query(&mut self, query: &Query, place: Place) -> Result<Output, Escape> {
        let enclosing = self.ctes.len();
        let output = self.with_ctes(query, place);
        self.ctes.truncate(enclosing);
        output
    }

    fn with_ctes(&mut self, query: &Query, place: Place) -> Result<Output, Escape> {
        let ctes = query.with.iter().flat_map(|with| &with.cte_tables);
        let first = self.ctes.len();
        self.ctes
            .extend(ctes.clone().map(|cte| Cte { name: cte.alias.name.clone(), checked: None }));
        for (index, cte) in ctes.enumerate() {
            let before = std::mem::take(&mut self.assumptions);
            let output = self.query(&cte.query, Place { feeds_only_table: false, ..place });
            let assumed = std::mem::replace(&mut self.assumptions, before);
            if assumed.len() > MAX_ASSUMPTIONS {
                return Err(Escape::Unsupported("a WITH query with very many filters"));
            }
            let columns = renamed(output?.columns, Some(&cte.alias));
            if let Some(slot) = self.ctes.get_mut(first + index) {
                slot.checked = Some((columns, assumed));
            }
        }
        if !query.pipe_operators.is_empty() {
            return Err(Escape::Unsupported("pipe syntax"));
        }
        if let SetExpr::Select(select) = &*query.body {
            return self.select(select, Some(query), place);
        }
        in_tail(query, |_| {
            Err(Escape::Unsupported("a subquery in the ORDER BY or LIMIT of a compound query"))
        })?;
        Ok(Output { columns: self.body(&query.body, place.outer)?, pins: Vec::new() })
    }

    fn body(&mut self, body: &SetExpr, outer: Option<&Scope>) -> Result<Rc<Columns>, Escape> {
        let place = Place { outer, feeds_only_table: false };
        match body {
            SetExpr::Select(select) => Ok(self.select(select, None, place)?.columns),
            SetExpr::Query(query) => Ok(self.query(query, place)?.columns),
            SetExpr::SetOperation { left, right, .. } => {
                Ok(Rc::new(match (&*self.body(left, outer)?, &*self.body(right, outer)?) {
                    (Columns::Listed(left), Columns::Listed(right)) => Columns::Listed(
                        left.iter()
                            .zip(right)
                            .map(|((name, a), (_, b))| (name.clone(), a.clone().filter(|_| a == b)))
                            .collect(),
                    ),
                    _ => Columns::Unknown,
                }))
            }
            SetExpr::Values(values) => {
                subqueries(values, |_| Err(Escape::Unsupported("a subquery in VALUES")))
                    .map(|()| Rc::default())
            }
            _ => Err(Escape::Unsupported("TABLE")),
        }
    }
}

/// Applies an alias's list of column names, as in `t(a, b)`.
fn renamed(columns: Rc<Columns>, alias: Option<&TableAlias>) -> Rc<Columns> {
    let Some(names) = alias.map(|alias| &alias.columns).filter(|names| !names.is_empty()) else {
        return columns;
    };
    Rc::new(match &*columns {
        Columns::Listed(list) if list.len() == names.len() => Columns::Listed(
            names
                .iter()
                .zip(list)
                .map(|(new, (_, key))| (new.name.value.to_ascii_lowercase(), key.clone()))
                .collect(),
        ),
        _ => Columns::Unknown,
    })
}

/// Calls `each` on the outermost queries inside `node`. The parser's own visitor finds them, so no
/// kind of expression or clause can be overlooked.
fn subqueries(
    node: &impl Visit,
    each: impl FnMut(&Query) -> Result<(), Escape>,
) -> Result<(), Escape> {
    struct Outermost<F>(usize, F);

    impl<F: FnMut(&Query) -> Result<(), Escape>> Visitor for Outermost<F> {
        type Break = Escape;

        fn pre_visit_query(&mut self, query: &Query) -> ControlFlow<Escape> {
            self.0 += 1;
            let result = if self.0 == 1 { (self.1)(query) } else { Ok(()) };
            result.map_or_else(ControlFlow::Break, ControlFlow::Continue)
        }

        fn post_visit_query(&mut self, _: &Query) -> ControlFlow<Escape> {
            self.0 -= 1;
            ControlFlow::Continue(())
        }

        fn pre_visit_expr(&mut self, expr: &Expr) -> ControlFlow<Escape> {
            match expr {
                Expr::In { target: InTarget::Table { .. }, .. } => {
                    ControlFlow::Break(Escape::Unsupported("IN with a table"))
                }
                _ => ControlFlow::Continue(()),
            }
        }
    }

    node.visit(&mut Outermost(0, each)).break_value().map_or(Ok(()), Err)
}

/// The same, for the clauses after a query's body.
fn in_tail(
    query: &Query,
    mut each: impl FnMut(&Query) -> Result<(), Escape>,
) -> Result<(), Escape> {
    subqueries(&query.order_by, &mut each)?;
    subqueries(&query.limit_clause, &mut each)?;
    subqueries(&query.fetch, &mut each)?;
    subqueries(&query.settings, &mut each)
}
