//! What the commands that work on an existing store have in common.

use std::{
    fmt::Display,
    io::{self, BufWriter, IsTerminal, Write},
    path::PathBuf,
};

use anyhow::{Context, Result, bail};
use memwarden::{Builder, Page, Policy, Warden};
use serde::Serialize;

use crate::{
    Status,
    agents::Folder,
    args::{StoreArgs, load_policy},
    output::{self, DIM, json_line},
};

/// The store, and how to print. These may stand before or after a subcommand.
#[derive(clap::Args)]
#[command(next_help_heading = "Store and output")]
pub struct OperatorArgs {
    /// The store, which must exist: a SQLite file, or a postgres:// URL [default: the coding agents']
    #[arg(long, value_name = "FILE|URL", global = true)]
    db: Option<PathBuf>,
    /// The key that authenticates the store [default: the store's name with `.key` added]
    #[arg(long, value_name = "FILE", global = true)]
    key_file: Option<PathBuf>,
    /// The policy, where curators, sharing or the ranker matter
    #[arg(long, value_name = "FILE", global = true)]
    policy: Option<PathBuf>,
    /// Print JSON, one object a line
    #[arg(long, global = true)]
    json: bool,
}

/// An open store, and how to print.
pub struct Operator {
    pub warden: Warden,
    pub json: bool,
}

impl OperatorArgs {
    /// Opens the store, making it if there is none and `create` is set.
    pub fn open(self, create: bool) -> Result<Operator> {
        let (builder, json) = self.builder()?;
        Ok(Operator { warden: builder.create(create).build()?, json })
    }

    /// The store, not yet opened, and whether to print JSON.
    pub fn builder(mut self) -> Result<(Builder, bool)> {
        if self.db.is_none() {
            self.db = Some(Folder::of_person()?.context("say which store, with --db FILE")?.db());
        }
        let policy = self.policy.as_deref().map_or_else(|| Ok(Policy::parse("")?), load_policy)?;
        let store = StoreArgs { db: self.db, key_file: self.key_file };
        Ok((store.builder(policy), self.json))
    }
}

impl Operator {
    /// Prints a value as JSON, or else `text`, which must be safe for a terminal.
    pub fn print(&self, value: &impl Serialize, text: impl Display) -> Result<Status> {
        let mut out = output::stdout();
        if self.json {
            json_line(&mut out, value)?
        } else {
            writeln!(out, "{text}")?
        }
        Ok(Status::Done)
    }

    /// Prints up to `limit` items of a list. `page` is given the `next` of the page before.
    pub fn print_pages<T: Serialize>(
        &self,
        limit: Option<usize>,
        mut page: impl FnMut(Option<String>) -> memwarden::Result<Page<T>>,
        line: impl Fn(&T) -> String,
    ) -> Result<Status> {
        let (mut out, mut left, mut after) =
            (BufWriter::new(output::stdout()), limit.unwrap_or(usize::MAX), None);
        let mut is_empty = true;
        while left > 0 {
            let Page { items, next, .. } = page(after)?;
            for item in items.iter().take(left) {
                if self.json {
                    json_line(&mut out, item)?
                } else {
                    writeln!(out, "{}", line(item))?
                }
                (left, is_empty) = (left - 1, false);
            }
            if next.is_none() {
                break;
            }
            after = next;
        }
        if is_empty && !self.json {
            writeln!(out, "{DIM}Nothing matches.{DIM:#}")?;
        }
        out.flush()?;
        Ok(Status::Done)
    }
}

/// Passes an option to a query's setter, if it was given.
pub trait Optional: Sized {
    fn maybe<T>(self, value: Option<T>, set: impl FnOnce(Self, T) -> Self) -> Self {
        match value {
            Some(value) => set(self, value),
            None => self,
        }
    }
}

impl<Query> Optional for Query {}

/// Shows what is about to be done, and fails unless a person at the terminal agrees to it.
pub fn ask(preview: impl Display, question: &str) -> Result<()> {
    let mut terminal = anstream::stderr();
    writeln!(terminal, "{preview}")?;
    if !io::stdin().is_terminal() {
        bail!("nothing was changed: there is no terminal to ask on; add --yes to go ahead");
    }
    write!(terminal, "{question} [y/N] ")?;
    let mut answer = String::new();
    io::stdin().read_line(&mut answer)?;
    if !matches!(answer.trim().to_lowercase().as_str(), "y" | "yes") {
        bail!("nothing was changed");
    }
    Ok(())
}

/// A time to the second, for a table.
pub fn when(time: memwarden::Timestamp) -> String {
    format!("{:.19}Z", time.to_string())
}
