//! Gathering calls of the schema's functions into statements, with a column of rows in each argument.

use std::{
    borrow::Cow,
    collections::{BTreeMap, HashMap},
    hash::Hash,
};

use memwarden_core::Result;

use super::{
    held::Held,
    names::{self, escaped, key},
    statement::{Statement, Typed, int},
};

/// About how many bytes one statement writes, so that each stays well within its timeout.
const ROOM: usize = 1 << 20;

/// What a row counts as, beside its text.
const ROW: usize = 256;

/// An answered event must outlast a crash, whatever the server's default.
const START: &str = "SELECT CASE current_setting('synchronous_commit')
    WHEN 'off' THEN set_config('synchronous_commit', 'on', true) END";

pub(super) struct Writer<'w, 'p, 'v> {
    pub db: &'w mut Held<'p>,
    statement: Statement<'v>,
    /// In order, so that two writers of the same names cannot wait for each other.
    long_names: BTreeMap<String, &'v str>,
    weight: usize,
}

/// A call whose arguments are being added. It is complete when it is dropped.
pub(super) struct Call<'c, 'v, R> {
    statement: &'c mut Statement<'v>,
    long_names: &'c mut BTreeMap<String, &'v str>,
    rows: &'c [R],
    separator: &'static str,
}

/// The last row with each key: one statement cannot write a row twice.
pub(super) fn latest<'r, R, K: Hash + Eq>(rows: &'r [R], key: impl Fn(&'r R) -> K) -> Vec<&'r R> {
    let last: HashMap<_, _> = rows.iter().enumerate().map(|(at, row)| (key(row), at)).collect();
    let kept = rows.iter().enumerate().filter(|(at, row)| last.get(&key(row)) == Some(at));
    kept.map(|(_, row)| row).collect()
}

impl<'w, 'p, 'v> Writer<'w, 'p, 'v> {
    pub fn new(db: &'w mut Held<'p>) -> Self {
        Self { db, statement: Statement::calling(START), long_names: BTreeMap::new(), weight: 0 }
    }

    /// Has `write` make calls for the rows, as many at a time as a statement has room for.
    pub fn each<R>(
        &mut self,
        mut rows: &[R],
        bytes: impl Fn(&R) -> usize,
        mut write: impl FnMut(&mut Self, &[R]) -> Result<()>,
    ) -> Result<()> {
        while !rows.is_empty() {
            if self.weight >= ROOM {
                self.send(false)?;
            }
            let fills = |row: &R| {
                self.weight += bytes(row) + ROW;
                self.weight >= ROOM
            };
            let count = rows.iter().position(fills).map_or(rows.len(), |last| last + 1);
            write(self, rows.split_off(..count).unwrap_or_default())?;
        }
        Ok(())
    }

    /// Calls one function for all the rows.
    pub fn calls<R>(
        &mut self,
        function: &str,
        rows: &[R],
        bytes: impl Fn(&R) -> usize,
        arguments: impl Fn(&mut Call<'_, 'v, R>),
    ) -> Result<()> {
        self.each(rows, bytes, |writer, rows| {
            arguments(&mut writer.call(function, rows));
            Ok(())
        })
    }

    pub fn call<'c, R>(&'c mut self, function: &str, rows: &'c [R]) -> Call<'c, 'v, R> {
        [", memwarden.", function, "("].into_iter().for_each(|sql| self.statement.push(sql));
        Call {
            statement: &mut self.statement,
            long_names: &mut self.long_names,
            rows,
            separator: "",
        }
    }

    pub fn send(&mut self, is_last: bool) -> Result<()> {
        let long: Vec<_> = std::mem::take(&mut self.long_names).into_iter().collect();
        if !long.is_empty() {
            self.call("put_long_names", &long)
                .column(|(short, _)| Cow::<str>::from(short.clone()))
                .texts(|(_, name)| *name);
        }
        self.weight = 0;
        self.db.write(&std::mem::replace(&mut self.statement, Statement::calling(START)), is_last)
    }
}

impl<'v, R> Call<'_, 'v, R> {
    pub fn value(&mut self, value: impl Typed + 'v) -> &mut Self {
        self.statement.push_value(std::mem::replace(&mut self.separator, ", "), value);
        self
    }

    pub fn column<V: 'v>(&mut self, cell: impl FnMut(&R) -> V) -> &mut Self
    where
        Vec<V>: Typed,
    {
        self.value(self.rows.iter().map(cell).collect::<Vec<_>>())
    }

    fn key(&mut self, name: &'v str) -> Cow<'v, str> {
        let key = key(name);
        if names::is_cut(&key) {
            self.long_names.insert(key.to_string(), name);
        }
        key
    }

    pub fn name(&mut self, name: &'v str) -> &mut Self {
        let key = self.key(name);
        self.value(key)
    }

    pub fn names(&mut self, name: impl Fn(&R) -> &'v str) -> &mut Self {
        let keys: Vec<_> = self.rows.iter().map(|row| self.key(name(row))).collect();
        self.value(keys)
    }

    pub fn texts(&mut self, text: impl Fn(&R) -> &'v str) -> &mut Self {
        self.column(|row| escaped(text(row)))
    }

    pub fn counts(&mut self, count: impl Fn(&R) -> u64) -> &mut Self {
        self.column(|row| int(count(row)))
    }

    pub fn bytes(&mut self, bytes: impl Fn(&R) -> &'v [u8]) -> &mut Self {
        self.column(bytes)
    }

    /// Where each row's part ends in an array that has all the rows' parts, one after another.
    pub fn ends(&mut self, length: impl Fn(&R) -> usize) -> &mut Self {
        let mut end = 0;
        self.column(|row| {
            end += length(row);
            i32::try_from(end).unwrap_or(i32::MAX)
        })
    }

    pub fn parts<V: 'v, P: IntoIterator<Item = V>>(&mut self, part: impl Fn(&R) -> P) -> &mut Self
    where
        Vec<V>: Typed,
    {
        self.value(self.rows.iter().flat_map(part).collect::<Vec<_>>())
    }
}

impl<R> Drop for Call<'_, '_, R> {
    fn drop(&mut self) {
        self.statement.push(")");
    }
}
