//! The `memwarden` command.

use std::process::ExitCode;

fn main() -> ExitCode {
    memwarden_cli::run(std::env::args_os()).into()
}
