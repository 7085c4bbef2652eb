//! `memwarden store`.

use std::{
    io::{self, IsTerminal, Write},
    path::PathBuf,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, bail};
use indicatif::ProgressBar;
use memwarden::{Copied, Migrated, Policy};
use serde_json::json;

use crate::{
    Status,
    args::StoreArgs,
    operator::OperatorArgs,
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
    /// Seal everything again under the last key, so that the earlier ones are worth nothing
    RetireKeys {
        #[command(flatten)]
        store: OperatorArgs,
        /// Go ahead although `audit verify` finds problems. A row that was put back is then taken as it is
        #[arg(long)]
        anyway: bool,
    },
    /// Put a backup in the store's place, and void the approvals that may have been used since
    Restore {
        /// A file from `memory backup`. Leave it out if the store has been put back by other means
        backup: Option<PathBuf>,
        #[command(flatten)]
        store: OperatorArgs,
    },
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
            Command::RetireKeys { store, anyway } => return retire_keys(store, anyway),
            Command::Restore { backup, store } => return restore(store, backup),
        };
        writeln!(output::stdout(), "{said}")?;
        Ok(Status::Done)
    }
}

fn retire_keys(store: OperatorArgs, anyway: bool) -> Result<Status> {
    let operator = store.open(false)?;
    if !anyway && !operator.warden.verify_audit(None, None)?.ok {
        bail!(
            "nothing was changed: `memwarden audit verify` finds problems; read them, and then add --anyway"
        );
    }
    let resealed = operator.warden.retire_keys()?;
    let said = format!(
        "Sealed {} again. Now take every key but the last out of the list, and restart what uses the store.\n\
         Keep an earlier key with each backup or export that was made under it.",
        count(resealed, "row")
    );
    operator.print(&json!({"resealed": resealed}), said)
}

fn restore(store: OperatorArgs, backup: Option<PathBuf>) -> Result<Status> {
    let (builder, json) = store.builder()?;
    let moved = match backup {
        Some(backup) => builder.restore(backup)?,
        None => builder.create(false).build()?.recover().map(|_| None)?,
    };
    let mut out = output::stdout();
    if json {
        output::json_line(&mut out, &json!({"moved_to": moved}))?;
        return Ok(Status::Done);
    }
    writeln!(
        out,
        "Restored. Open sessions have lost their approvals and requests, and count as having read weak text."
    )?;
    if let Some(moved) = moved {
        writeln!(
            out,
            "The files that were there are now in {}. No erasure reaches them, so delete them once you are sure.",
            safe(moved.display().to_string())
        )?;
    }
    writeln!(
        out,
        "Repeat each revocation, erasure and `token revoke` that came after the backup."
    )?;
    Ok(Status::Done)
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
