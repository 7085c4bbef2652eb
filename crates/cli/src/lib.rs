//! The `memwarden` command, as a library, so that other packages can ship it.

mod args;
mod commands;
mod input;
mod operator;
mod output;

use std::{ffi::OsString, io::Write};

#[doc(hidden)]
pub use args::load_policy;
use clap::Parser;

/// A memory firewall for LLM agents.
#[derive(Parser)]
#[command(name = "memwarden", bin_name = "memwarden", version)]
struct Cli {
    #[command(subcommand)]
    command: commands::Command,
}

/// How a command ended. Returning an error from one is the same as [`Status::BadInput`].
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Status {
    /// It did its work.
    #[default]
    Done = 0,
    /// It did its work, and what it checked does not hold.
    Failed = 1,
    /// It could not do all its work.
    BadInput = 2,
}

/// Runs the command with these arguments, of which the first is the program's name.
///
/// Gives the exit status: 0 for success, 1 if a check failed, 2 for bad input or any other error.
pub fn run(args: impl IntoIterator<Item = impl Into<OsString> + Clone>) -> u8 {
    let args: Vec<OsString> = args.into_iter().map(Into::into).collect();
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
