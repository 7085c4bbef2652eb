//! What a statement does besides reading.

use std::collections::BTreeSet;
use std::convert::Infallible;
use std::fmt;
use std::ops::ControlFlow;

use sqlparser::ast::{Expr, ObjectName, Query, Select, Statement, TableFactor, Visit, Visitor};

/// Something other than a pure read.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Effect {
    /// A statement that is not a query, at any depth, or `SELECT INTO`.
    Write,
    /// More than one statement.
    Several,
    /// `FOR UPDATE`, `FOR SHARE` or a table hint.
    Lock,
    /// A call of this function, which is not a built-in known to be pure.
    Function(String),
}

impl fmt::Display for Effect {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Write => f.write_str("it is not a plain query"),
            Self::Several => f.write_str("it holds several statements"),
            Self::Lock => f.write_str("it takes locks"),
            Self::Function(name) => {
                write!(f, "it calls {name:?}, which is not known to be free of side effects")
            }
        }
    }
}

/// A list of the harmless, because no list of the harmful could know the database's own functions.
const PURE: &str = "\
    abs acos age all any any_value array array_agg array_length array_to_string ascii asin atan atan2 avg bit_and \
    bit_length bit_or bool_and bool_or btrim cardinality cbrt ceil ceiling char char_length character_length chr \
    coalesce concat concat_ws corr cos cot count covar_pop covar_samp cume_dist curdate current_date current_time \
    current_timestamp curtime date date_add date_bin date_format date_part date_sub date_trunc datediff datetime day \
    dayname dayofmonth dayofweek dayofyear degrees dense_rank every exp first_value floor format from_unixtime \
    generate_series greatest group_concat grouping hex hour if ifnull iif initcap instr isnull json json_agg \
    json_array json_array_length json_arrayagg json_build_array json_build_object json_each json_extract \
    json_extract_path_text json_group_array json_group_object json_object json_objectagg json_tree json_type \
    json_unquote json_valid jsonb_agg jsonb_array_elements jsonb_build_object julianday lag last_day last_value lcase \
    lead least left length ln localtime localtimestamp locate log log10 log2 lower lpad ltrim make_date make_interval \
    max md5 median min minute mod mode month monthname now nth_value ntile nullif octet_length percent_rank \
    percentile_cont percentile_disc pi pow power printf quarter quote radians rand random rank regexp_like \
    regexp_match regexp_replace regexp_substr regr_intercept regr_slope replace reverse right round row row_number \
    row_to_json rpad rtrim second sign sin some split_part sqrt starts_with std stddev stddev_pop stddev_samp \
    str_to_date strftime string_agg string_to_array strpos substr substring substring_index sum tan time timediff \
    timestamp timestampadd timestampdiff to_char to_date to_json to_number to_timestamp total translate trim trunc \
    truncate typeof ucase unicode unix_timestamp unixepoch unnest upper var_pop var_samp variance week weekday \
    width_bucket year";

pub fn of(trees: &[Statement]) -> Vec<Effect> {
    let mut found = Finder::default();
    if trees.len() > 1 {
        found.0.insert(Effect::Several);
    }
    for tree in trees {
        let ControlFlow::Continue(()) = tree.visit(&mut found);
    }
    found.0.into_iter().collect()
}

#[derive(Default)]
struct Finder(BTreeSet<Effect>);

impl Finder {
    fn note(&mut self, found: bool, effect: Effect) -> ControlFlow<Infallible> {
        if found {
            self.0.insert(effect);
        }
        ControlFlow::Continue(())
    }

    /// A quoted or qualified name is never on the list: it may be anybody's function.
    fn call(&mut self, name: &ObjectName) -> ControlFlow<Infallible> {
        static NAMES: std::sync::LazyLock<BTreeSet<&str>> =
            std::sync::LazyLock::new(|| PURE.split(' ').collect());
        let name = name.to_string().to_ascii_lowercase();
        self.note(!NAMES.contains(name.as_str()), Effect::Function(name))
    }
}

impl Visitor for Finder {
    type Break = Infallible;

    fn pre_visit_statement(&mut self, statement: &Statement) -> ControlFlow<Infallible> {
        self.note(!matches!(statement, Statement::Query(_)), Effect::Write)
    }

    fn pre_visit_query(&mut self, query: &Query) -> ControlFlow<Infallible> {
        self.note(!query.locks.is_empty(), Effect::Lock)
    }

    fn pre_visit_select(&mut self, select: &Select) -> ControlFlow<Infallible> {
        self.note(select.into.is_some(), Effect::Write)
    }

    fn pre_visit_relation(&mut self, name: &ObjectName) -> ControlFlow<Infallible> {
        // SQLite runs a pragma when such a table is read.
        let table = name
            .0
            .last()
            .and_then(|part| part.as_ident())
            .map(|ident| ident.value.to_ascii_lowercase());
        self.note(table.is_some_and(|table| table.starts_with("pragma_")), Effect::Write)
    }

    fn pre_visit_table_factor(&mut self, factor: &TableFactor) -> ControlFlow<Infallible> {
        match factor {
            TableFactor::Table { name, args: Some(_), .. } | TableFactor::Function { name, .. } => {
                self.call(name)
            }
            TableFactor::Table { with_hints, .. } => {
                self.note(!with_hints.is_empty(), Effect::Lock)
            }
            _ => ControlFlow::Continue(()),
        }
    }

    fn pre_visit_expr(&mut self, expr: &Expr) -> ControlFlow<Infallible> {
        match expr {
            Expr::Function(function) => self.call(&function.name),
            Expr::CompoundIdentifier(parts) => self.note(
                parts.last().is_some_and(|last| last.value.eq_ignore_ascii_case("nextval")),
                Effect::Write,
            ),
            _ => ControlFlow::Continue(()),
        }
    }
}
