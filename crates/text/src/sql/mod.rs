//! Whether a SQL statement writes, and whether it is confined to one subject.
//!
//! Only SQL that SQLite, PostgreSQL and MySQL split into the same tokens is accepted. Both answers
//! are conservative: what cannot be shown to be harmless is reported.
//!
//! ```
//! use memwarden_text::sql::{Id, Schema, Statement};
//!
//! let classify = |text: &str| if text == "006-1234" { Id::Subject } else { Id::None };
//! let schema = Schema::new("patient");
//!
//! let honest = Statement::parse("SELECT age FROM patient WHERE pid = '006-1234'")?;
//! assert!(honest.confined(&schema, classify).is_ok());
//!
//! let wide = Statement::parse("SELECT age FROM patient WHERE pid = '006-1234' OR 1 = 1")?;
//! assert!(wide.confined(&schema, classify).is_err());
//! # Ok::<(), memwarden_text::sql::Error>(())
//! ```

mod confine;
mod effects;
mod parse;
mod portable;

use std::collections::HashSet;

use sqlparser::ast;

pub use confine::{Escape, Id, Schema};
pub use effects::Effect;

/// The longest text that is parsed.
pub const MAX_BYTES: usize = 64 * 1024;

/// Why a text was not accepted as SQL.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// It is longer than [`MAX_BYTES`].
    #[error("the SQL is over {MAX_BYTES} bytes; shorten it")]
    TooLong,
    /// It nests too deeply, or chains too many operators.
    #[error("the SQL nests or chains too deeply; simplify it")]
    TooDeep,
    /// Databases disagree on what it means.
    #[error("the SQL has {what} at byte {at}, which databases read differently; write it without")]
    Ambiguous {
        /// The construct.
        what: &'static str,
        /// Its byte offset.
        at: usize,
    },
    /// It does not parse. The message may quote the text, so do not show it to the model.
    #[error("the SQL does not parse: {0}")]
    Syntax(String),
}

/// A parsed text: one statement, or several separated by semicolons.
pub struct Statement {
    trees: Vec<ast::Statement>,
    literals: Vec<String>,
    effects: Vec<Effect>,
    /// Whether the text has an operator that some database binds more loosely than `AND`.
    has_loose_operator: bool,
    /// Stack that is enough for any walk of `trees`.
    stack: usize,
}

impl Statement {
    /// Parses `sql`, in time linear in its length and on any size of stack.
    pub fn parse(sql: &str) -> Result<Self, Error> {
        parse::parse(sql)
    }

    /// Whether it is anything but one pure read.
    pub fn writes(&self) -> bool {
        !self.effects.is_empty()
    }

    /// What it does besides reading, each once.
    pub fn effects(&self) -> &[Effect] {
        &self.effects
    }

    /// Its strings (unquoted) and numbers in order, and none from comments.
    ///
    /// Names in double quotes are included, because SQLite and MySQL may take them for strings.
    pub fn literals(&self) -> impl Iterator<Item = &str> {
        self.literals.iter().map(String::as_str)
    }

    /// Succeeds if it only reads, and every row that it reads belongs to the subject.
    ///
    /// Each table of each `SELECT` must be filtered to the subject in that `SELECT`: by equality with
    /// the subject's ID, or with a key of a table that is. [`Schema`] says what counts as a key.
    pub fn confined(
        &self,
        schema: &Schema,
        mut classify: impl FnMut(&str) -> Id,
    ) -> Result<(), Escape> {
        let ([ast::Statement::Query(query)], false) = (self.trees.as_slice(), self.writes()) else {
            return Err(Escape::Writes);
        };
        let mut subjects = HashSet::new();
        for literal in self.literals() {
            match classify(literal) {
                Id::Subject => _ = subjects.insert(literal),
                Id::Other => return Err(Escape::OtherSubject(literal.to_owned())),
                Id::None => {}
            }
        }
        if subjects.is_empty() {
            return Err(Escape::NoSubject);
        }
        with_stack(self.stack, || confine::check(query, schema, subjects, self.has_loose_operator))
    }
}

impl std::fmt::Debug for Statement {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Statement").field("effects", &self.effects).finish_non_exhaustive()
    }
}

impl Drop for Statement {
    fn drop(&mut self) {
        // Dropping recurses too, with far smaller frames than parsing.
        with_stack(self.stack / 64, || self.trees.clear());
    }
}

fn with_stack<T>(bytes: usize, work: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(bytes, bytes, work)
}
