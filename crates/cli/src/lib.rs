//! The `memwarden` command, as a library, so that other packages can ship it.

mod agents;
mod args;
mod commands;
mod input;
mod operator;
mod output;
mod status;

use std::{ffi::OsString, io::Write};

#[doc(hidden)]
pub use args::load_policy;
use clap::Parser;
use status::Status;

/// A memory firewall for LLM agents.
#[derive(Parser)]
#[command(name = "memwarden", bin_name = "memwarden", version)]
struct Cli {
    #[command(subcommand)]
    command: commands::Command,
}

/// Runs the command with these arguments, of which the first is the program's name.
///
/// Gives the exit status: 0 for success, 1 if a check failed, 2 for bad input or any other error.
pub fn run(args: impl IntoIterator<Item = impl Into<OsString> + Clone>) -> u8 {
    let args: Vec<OsString> = args.into_iter().map(Into::into).collect();
    agents::CALLED_AS.get_or_init(|| args.first().map(Into::into).unwrap_or_default());
    output::hide_urls(&args);
    let status = match Cli::try_parse_from(args) {
        Ok(cli) => cli.command.run().unwrap_or_else(|error| {
            output::report(&error);
            Status::BadInput
        }),
        Err(usage) => {
            let plain = usage.to_string();
            let _ = match output::hidden(&plain) {
                hidden if hidden == plain => usage.print(),
                hidden => std::io::stderr().write_all(hidden.as_bytes()),
            };
            if usage.use_stderr() { Status::BadInput } else { Status::Done }
        }
    };
    status as u8
}
