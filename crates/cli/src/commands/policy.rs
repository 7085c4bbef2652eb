//! `memwarden policy`.

mod check;
mod init;
mod report;

use std::{io::Write, path::PathBuf};

use anyhow::{Context, Result};
use memwarden_authoring::{Definitions, SCHEMA};

use crate::{Status, input};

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

pub(super) fn definitions(files: &[PathBuf]) -> Result<Definitions> {
    let mut definitions = Definitions::default();
    for file in files {
        let text = input::read_text(file, "the file", Definitions::MAX_BYTES)?;
        definitions.read(&text).with_context(|| file.display().to_string())?;
    }
    Ok(definitions)
}
