//! `memwarden policy`.

mod check;
mod init;
mod report;
mod tools;

use std::io::Write;

use anyhow::Result;
use memwarden_authoring::SCHEMA;
pub(super) use tools::definitions;

use crate::Status;

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Draft a policy from tool definitions, or add new tools to one
    Init(init::Args),
    /// Report every mistake in a policy, and warn of what is unsafe or useless
    Check(check::Args),
    /// Rank the causes of questions, and try the smallest change for each
    Report(report::Args),
    /// Print the JSON Schema of a policy, for editors
    Schema,
}

impl Args {
    pub fn run(self) -> Result<Status> {
        match self.command {
            Command::Init(args) => args.run(),
            Command::Check(args) => args.run(),
            Command::Report(args) => args.run(),
            Command::Schema => {
                std::io::stdout().write_all(SCHEMA.as_bytes())?;
                Ok(Status::Done)
            }
        }
    }
}
