//! A lookup's result as records, each with its trusted values and the words that name it.

use std::{collections::HashSet, sync::OnceLock};

use serde_json::Value;

use super::{Term, terms};
use crate::{
    Haystack,
    json::{self, Leaf},
    kinds::Setting,
};

/// A longer field is prose, in which anyone could write the words of a request.
const NAME_BYTES: usize = 64;
const NAME_WORDS: usize = 6;

#[derive(Debug)]
pub struct Record {
    /// What is trusted of it.
    pub values: Haystack,
    /// Its short fields, trusted or not, one a line.
    names: String,
    terms: OnceLock<Vec<Term>>,
}

#[derive(Debug, Default)]
pub struct Records {
    pub all: Vec<Record>,
    /// The result is a list, so it is a choice among others even if it has one record.
    pub is_list: bool,
}

impl Record {
    /// The terms of its names, sorted.
    pub fn terms(&self) -> &[Term] {
        self.terms.get_or_init(|| {
            let mut all = Vec::new();
            self.names.lines().for_each(|name| terms(name, &mut all));
            all.sort_unstable();
            all.dedup();
            all
        })
    }
}

impl Records {
    /// The records of a result. `trusted` has the JSON pointers of what is trusted, unless all is.
    pub fn of(result: &Value, trusted: Option<&[String]>, setting: &Setting) -> Self {
        let trusted: Option<HashSet<_>> =
            trusted.map(|all| all.iter().map(String::as_str).collect());
        let mut reader =
            Reader { records: Self::default(), trusted, setting, pointer: String::new() };
        reader.split(result, reader.trusted.is_none());
        reader.records
    }
}

struct Reader<'a> {
    records: Records,
    trusted: Option<HashSet<&'a str>>,
    setting: &'a Setting,
    pointer: String,
}

fn is_table(value: &Value) -> bool {
    value.as_array().is_some_and(|items| items.iter().any(Value::is_object))
}

impl Reader<'_> {
    /// Visits what is directly inside a value, with whether it is trusted.
    fn children<'v>(
        &mut self,
        value: &'v Value,
        is_trusted: bool,
        visit: &mut dyn FnMut(&mut Self, &'v Value, bool),
    ) {
        let items =
            value.as_array().into_iter().flatten().enumerate().map(|(n, v)| (n.to_string(), v));
        let fields = value.as_object().into_iter().flatten();
        let fields = fields.map(|(key, value)| (key.replace('~', "~0").replace('/', "~1"), value));
        for (step, child) in items.chain(fields) {
            let length = self.pointer.len();
            self.pointer.extend(["/", &step]);
            visit(self, child, is_trusted || self.is_trusted());
            self.pointer.truncate(length);
        }
    }

    fn is_trusted(&self) -> bool {
        self.trusted.as_ref().is_none_or(|all| all.contains(self.pointer.as_str()))
    }

    fn split(&mut self, value: &Value, is_trusted: bool) {
        let is_trusted = is_trusted || self.is_trusted();
        if value.is_array() {
            self.records.is_list = true;
            self.children(value, is_trusted, &mut |this, item, is_trusted| {
                this.add(item, is_trusted)
            });
        } else if value.as_object().is_some_and(|fields| fields.values().any(is_table)) {
            // A page: `{"orders": [...], "next": "..."}`.
            self.children(value, is_trusted, &mut |this, field, is_trusted| {
                if is_table(field) {
                    this.split(field, is_trusted)
                }
            });
        } else {
            self.add(value, is_trusted);
        }
    }

    fn gather<'v>(&mut self, value: &'v Value, is_trusted: bool, all: &mut Vec<&'v Value>) {
        if is_trusted {
            all.push(value);
        } else {
            self.children(value, false, &mut |this, child, is_trusted| {
                this.gather(child, is_trusted, all)
            });
        }
    }

    fn add(&mut self, record: &Value, is_trusted: bool) {
        let (mut values, mut names) = (Vec::new(), String::new());
        self.gather(record, is_trusted, &mut values);
        json::leaves(record, &mut |leaf| {
            let text = leaf.text();
            if !matches!(leaf, Leaf::Key(_) | Leaf::Bool(_))
                && text.len() <= NAME_BYTES
                && text.split(' ').count() <= NAME_WORDS
            {
                names.extend([&text, "\n"]);
            }
        });
        if !values.is_empty() {
            let values = Haystack::of_result(values).set_in(self.setting.clone());
            self.records.all.push(Record { values, names, terms: OnceLock::new() });
        }
    }
}
