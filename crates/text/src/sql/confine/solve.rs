//! Spreads confinement over the tables of one `SELECT`, along its equalities.

use std::collections::BTreeSet;
use std::ops::Range;

use super::schema::{Schema, key_name};
use super::scope::{Relation, Source};

/// How many readings of a `SELECT`'s unqualified names are tried. Rules past that are left out.
const MAX_READINGS: usize = 64;
const MAX_RULES: usize = 64;

/// A column of one of `owners`. Which one is unknown, so the result must hold for each.
#[derive(Clone, PartialEq)]
pub(super) struct Column {
    pub owners: Vec<usize>,
    pub name: String,
}

#[derive(PartialEq)]
pub(super) enum Value {
    Subject,
    Key(String),
    Column(Column),
}

/// `column` equals `value` in every row, and may confine the relations in `reach`.
#[derive(PartialEq)]
pub(super) struct Rule {
    pub column: Column,
    pub value: Value,
    pub reach: Range<usize>,
}

/// Records in each table the columns that are filtered under every reading, and returns the
/// tables that some reading leaves unconfined.
pub(super) fn solve(
    schema: &Schema,
    relations: &mut [Relation],
    rules: &[Rule],
) -> BTreeSet<usize> {
    let (rules, ambiguous) = within_limits(rules);
    let mut unconfined = BTreeSet::new();
    let mut always: Option<Vec<BTreeSet<String>>> = None;
    for reading in 0..readings(&ambiguous) {
        let owner = |column: &Column| {
            let place = ambiguous.iter().position(|other| *other == column).unwrap_or(0);
            let choice = reading / readings(ambiguous.get(..place)?);
            column.owners.get(choice.checked_rem(column.owners.len())?).copied()
        };
        while rules
            .iter()
            .filter(|rule| apply(schema, relations, rule, &owner) == Some(true))
            .count()
            > 0
        {}
        let mut filtered = Vec::new();
        for (index, relation) in relations.iter_mut().enumerate() {
            let Source::Table(table) = &mut relation.source else { continue };
            if table.filtered.is_empty() && !table.public {
                unconfined.insert(index);
            }
            filtered.push(std::mem::take(&mut table.filtered));
        }
        always = Some(match always {
            Some(before) => before.iter().zip(&filtered).map(|(a, b)| a & b).collect(),
            None => filtered,
        });
    }
    let mut always = always.into_iter().flatten();
    for (index, relation) in relations.iter_mut().enumerate() {
        let Source::Table(table) = &mut relation.source else { continue };
        table.filtered = always.next().unwrap_or_default();
        table.confined = !table.public && !unconfined.contains(&index);
    }
    unconfined
}

fn readings(ambiguous: &[&Column]) -> usize {
    ambiguous.iter().map(|column| column.owners.len()).product()
}

fn within_limits(rules: &[Rule]) -> (Vec<&Rule>, Vec<&Column>) {
    let (mut kept, mut ambiguous) = (Vec::new(), Vec::new());
    for rule in rules {
        let mut with_rule = ambiguous.clone();
        let other = if let Value::Column(other) = &rule.value { Some(other) } else { None };
        for column in other.into_iter().chain([&rule.column]) {
            if column.owners.len() > 1 && !with_rule.contains(&column) {
                with_rule.push(column);
            }
        }
        if kept.len() < MAX_RULES && readings(&with_rule) <= MAX_READINGS && !kept.contains(&rule) {
            kept.push(rule);
            ambiguous = with_rule;
        }
    }
    (kept, ambiguous)
}

/// Whether the rule showed something new.
fn apply(
    schema: &Schema,
    relations: &mut [Relation],
    rule: &Rule,
    owner: &impl Fn(&Column) -> Option<usize>,
) -> Option<bool> {
    let target = owner(&rule.column).filter(|target| rule.reach.contains(target))?;
    let table = relations
        .get(target)?
        .table()
        .filter(|t| !t.public && !t.filtered.contains(&rule.column.name))?;
    let wanted = key_name(&table.name, &rule.column.name);
    let holds = match &rule.value {
        Value::Subject => true,
        Value::Key(key) => *key == wanted,
        Value::Column(other) => relations.get(owner(other)?)?.key(schema, &other.name)? == wanted,
    };
    let Source::Table(table) = &mut relations.get_mut(target)?.source else { return None };
    Some(holds && table.filtered.insert(rule.column.name.clone()))
}
