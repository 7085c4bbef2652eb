//! `memwarden policy`.

use std::{io::Write, path::PathBuf};

use anyhow::Result;

use crate::{
    Status,
    args::load_policy,
    output::{self, GOOD, count, safe},
};

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Report every mistake in a policy, with its line
    Check {
        /// The policy, in TOML
        file: PathBuf,
    },
}

impl Args {
    pub fn run(self) -> Result<Status> {
        match self.command {
            Command::Check { file } => {
                let policy = load_policy(&file)?;
                writeln!(
                    output::stdout(),
                    "{GOOD}ok{GOOD:#}: {} describes {}, in {} mode",
                    safe(file.display()),
                    count(policy.tools().count(), "tool"),
                    policy.mode()
                )?;
                Ok(Status::Done)
            }
        }
    }
}
