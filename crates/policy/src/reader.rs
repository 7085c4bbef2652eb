//! Reading TOML so that every problem is reported, each with its line.

use std::{cell::RefCell, fmt, ops::Range, str::FromStr, time::Duration};

use toml::{
    Spanned,
    de::{DeTable, DeValue},
};

use memwarden_base::{Error, quoted, suggest};
use memwarden_text::Decimal;

/// One thing that is wrong with a policy.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct PolicyProblem {
    /// Its line, from 1.
    pub line: usize,
    /// Its column in characters, from 1.
    pub column: usize,
    /// What is wrong, and what was probably meant.
    pub message: String,
}

/// Why a policy was refused.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub struct PolicyError(Vec<PolicyProblem>);

impl PolicyError {
    /// The problems, in the order of the file. There is at least one.
    pub fn problems(&self) -> &[PolicyProblem] {
        &self.0
    }
}

impl fmt::Display for PolicyError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let lines: Vec<_> = self
            .0
            .iter()
            .map(|problem| format!("line {}: {}", problem.line, problem.message))
            .collect();
        f.write_str(&lines.join("\n"))
    }
}

/// Collects problems by their byte offset.
#[derive(Default)]
pub(super) struct Problems(RefCell<Vec<(usize, String)>>);

impl Problems {
    const MOST: usize = 50;

    pub fn add(&self, at: usize, message: String) {
        let mut all = self.0.borrow_mut();
        if all.len() < Self::MOST {
            all.push((at, message));
        }
    }

    pub fn is_empty(&self) -> bool {
        self.0.borrow().is_empty()
    }

    pub fn into_error(self, text: &str) -> PolicyError {
        let mut all = self.0.into_inner();
        all.sort();
        let place = |(at, message)| {
            let before = text.get(..text.floor_char_boundary(at)).unwrap_or_default();
            let column = before.chars().rev().take_while(|c| *c != '\n').count() + 1;
            PolicyProblem { line: before.matches('\n').count() + 1, column, message }
        };
        PolicyError(all.into_iter().map(place).collect())
    }
}

/// A value of the document. Each reading method reports a value of another type and gives `None`.
#[derive(Clone)]
pub(super) struct Item<'d> {
    pub name: &'d str,
    key: Range<usize>,
    pub value: &'d Spanned<DeValue<'d>>,
    problems: &'d Problems,
}

/// A table whose keys are all known.
pub(super) struct Table<'d>(Vec<Item<'d>>);

impl<'d> Table<'d> {
    pub fn root(table: &'d DeTable<'d>, known: &[&str], problems: &'d Problems) -> Self {
        Self::of(items(table, problems), known)
    }

    fn of(items: Vec<Item<'d>>, known: &[&str]) -> Self {
        for item in items.iter().filter(|item| !known.contains(&item.name)) {
            item.bad_key(format!(
                "unknown key {}; {}",
                quoted(item.name),
                suggest(item.name, known)
            ));
        }
        Self(items)
    }

    pub fn get(&self, name: &str) -> Option<&Item<'d>> {
        self.0.iter().find(|item| item.name == name)
    }

    /// Reads the value of a key, if it is there.
    pub fn read<T>(&self, name: &str, read: impl FnOnce(&Item<'d>) -> Option<T>) -> Option<T> {
        self.get(name).and_then(read)
    }

    /// The elements of a list, or none.
    pub fn list(&self, name: &str) -> Vec<Item<'d>> {
        self.read(name, Item::list).unwrap_or_default()
    }

    /// The entries of a table whose keys the operator chooses, or none.
    pub fn entries(&self, name: &str) -> Vec<Item<'d>> {
        self.read(name, Item::entries).unwrap_or_default()
    }

    /// A table with these keys; an empty one if it is absent.
    pub fn table(&self, name: &str, known: &[&str]) -> Self {
        Self::of(self.entries(name), known)
    }

    /// Whether a key is there that may be `name` misspelt, and has been reported.
    pub fn has_misspelt(&self, name: &str) -> bool {
        self.0.iter().any(|item| suggest(item.name, &[name]).ends_with('?'))
    }
}

fn items<'d>(table: &'d DeTable<'d>, problems: &'d Problems) -> Vec<Item<'d>> {
    table
        .iter()
        .map(|(key, value)| Item { name: key.get_ref(), key: key.span(), value, problems })
        .collect()
}

impl<'d> Item<'d> {
    pub fn bad_key(&self, message: String) {
        self.problems.add(self.key.start, message);
    }

    pub fn bad<T>(&self, message: impl fmt::Display) -> Option<T> {
        self.problems.add(self.value.span().start, format!("{}: {message}", quoted(self.name)));
        None
    }

    pub fn checked<T>(&self, result: Result<T, impl fmt::Display>) -> Option<T> {
        result.map_or_else(|error| self.bad(error), Some)
    }

    pub fn expected<T>(&self, what: &str) -> Option<T> {
        self.bad(format!("expected {what}, found {}", self.value.get_ref().type_str()))
    }

    pub fn text(&self) -> Option<&'d str> {
        self.value.get_ref().as_str().or_else(|| self.expected("text in quotes"))
    }

    pub fn keyword<T: FromStr<Err = Error>>(&self) -> Option<T> {
        self.checked(self.text()?.parse())
    }

    pub fn boolean(&self) -> Option<bool> {
        self.value.get_ref().as_bool().or_else(|| self.expected("true or false"))
    }

    pub fn decimal(&self) -> Option<Decimal> {
        let number = match self.value.get_ref() {
            DeValue::Integer(whole) => {
                i64::from_str_radix(whole.as_str(), whole.radix()).ok().map(Into::into)
            }
            DeValue::Float(float) => {
                float.as_str().parse().ok().and_then(serde_json::Number::from_f64)
            }
            _ => return self.expected("a number"),
        };
        number.as_ref().map(Decimal::of).or_else(|| self.bad("the number is out of range"))
    }

    pub fn count(&self) -> Option<usize> {
        self.decimal()?
            .as_str()
            .parse()
            .ok()
            .or_else(|| self.bad("expected a whole number, zero or more"))
    }

    pub fn duration(&self) -> Option<Duration> {
        const FORM: &str = r#"a duration such as "90s", "15m", "1h" or "30d""#;
        let text = self.value.get_ref().as_str().or_else(|| self.expected(FORM))?;
        // The parser reads `M` as months, which would make "15M" thirty thousand times too long.
        if text.trim_end().ends_with('M') {
            return self.bad("`M` could be minutes or months; write `m` for minutes, or give days");
        }
        humantime::parse_duration(&text.to_lowercase())
            .ok()
            .or_else(|| self.bad(format!("expected {FORM}")))
    }

    pub fn list(&self) -> Option<Vec<Self>> {
        let list = self
            .value
            .get_ref()
            .as_array()
            .or_else(|| self.expected("a list in square brackets"))?;
        Some(list.iter().map(|value| Self { value, ..self.clone() }).collect())
    }

    pub fn entries(&self) -> Option<Vec<Self>> {
        Some(items(
            self.value.get_ref().as_table().or_else(|| self.expected("a table"))?,
            self.problems,
        ))
    }

    pub fn table(&self, known: &[&str]) -> Option<Table<'d>> {
        Some(Table::of(self.entries()?, known))
    }
}
