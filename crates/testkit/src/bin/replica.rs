//! The `memwarden` command. A test can only run a program of its own crate.

fn main() -> std::process::ExitCode {
    memwarden_cli::run(std::env::args_os()).into()
}
