//! `memwarden store`.

use std::{
    io::{self, IsTerminal, Write},
    path::PathBuf,
    time::{Duration, Instant},
};

use anyhow::{Context, Result};
use indicatif::ProgressBar;
use memwarden::{Copied, Migrated, Policy};

use crate::{
    Status,
    args::StoreArgs,
    output::{self, count, safe},
};

/// How often progress is written where it cannot be drawn over.
const LOGGED: Duration = Duration::from_secs(5);

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Copy everything into an empty store, as of one instant
    Copy {
        /// The store to read: a SQLite file, or a postgres:// URL
        from: PathBuf,
        /// A new file, or the URL of an empty database, as its owner
        to: PathBuf,
        /// The key of FROM, which becomes that of TO
        #[arg(long, value_name = "FILE")]
        key_file: Option<PathBuf>,
    },
    /// Create or update the schema in a PostgreSQL database
    Migrate {
        /// The database, as its owner
        url: String,
        /// Give this role the rights that a replica needs, and no more
        #[arg(long, value_name = "ROLE")]
        grant: Option<String>,
    },
    /// Print a new random key. To rotate, add it to the end of the key file
    Key,
}

impl Args {
    pub fn run(self) -> Result<Status> {
        let said = match self.command {
            Command::Copy { from, to, key_file } => {
                copy(StoreArgs { db: Some(from), key_file }, to)?
            }
            Command::Migrate { url, grant } => {
                let done = match memwarden::migrate(&url, grant.as_deref())? {
                    Migrated { from: 0, to, .. } => format!("Created the schema, at version {to}."),
                    Migrated { from, to, .. } if from == to => {
                        format!("The schema is at version {to} already.")
                    }
                    Migrated { from, to, .. } => {
                        format!("Migrated the schema from version {from} to {to}.")
                    }
                };
                done + &grant.map_or(String::new(), |role| format!(" `{}` may use it.", safe(role)))
            }
            Command::Key => memwarden::new_key()?,
        };
        writeln!(output::stdout(), "{said}")?;
        Ok(Status::Done)
    }
}

fn copy(from: StoreArgs, to: PathBuf) -> Result<String> {
    let warden =
        from.builder(Policy::parse("")?).create(false).build().context("cannot open FROM")?;
    let (spinner, mut logged) = (ProgressBar::new_spinner(), Instant::now());
    let copied = warden.copy_to(to, |copied| {
        spinner.set_message(totals(copied));
        if !io::stderr().is_terminal() && logged.elapsed() > LOGGED {
            logged = Instant::now();
            let _ = writeln!(io::stderr(), "so far: {}", totals(copied));
        }
    });
    spinner.finish_and_clear();
    Ok(format!("Copied {}.", totals(&copied.context("cannot copy to TO")?)))
}

fn totals(copied: &Copied) -> String {
    let memories =
        format!("{} {}", copied.memories, if copied.memories == 1 { "memory" } else { "memories" });
    let (sessions, events) = (count(copied.sessions, "session"), count(copied.events, "event"));
    let (edges, others) = (count(copied.edges, "edge"), count(copied.others, "other row"));
    format!(
        "{sessions}, {events}, {memories}, {edges}, {others} and {}",
        count(copied.audit_records, "audit record")
    )
}
