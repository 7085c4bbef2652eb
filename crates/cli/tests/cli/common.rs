//! Running the built command.

use std::{
    io::{Seek, Write},
    path::{Path, PathBuf},
    process::Command,
};

use serde_json::Value;

/// The project's root, where the command runs.
pub fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

/// The command, untouched by the environment's colour and key settings.
pub fn command(args: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_memwarden"));
    for name in ["NO_COLOR", "CLICOLOR", "CLICOLOR_FORCE", "MEMWARDEN_KEY", "MEMWARDEN_KEY_FILE"] {
        command.env_remove(name);
    }
    command.current_dir(root()).args(args);
    command
}

/// What a run printed, and its exit status.
#[derive(Debug, PartialEq)]
pub struct Run {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Run {
    pub fn of(command: &mut Command, stdin: impl AsRef<[u8]>) -> Self {
        let mut input = tempfile::tempfile().unwrap();
        input.write_all(stdin.as_ref()).and_then(|()| input.rewind()).unwrap();
        let output = command.stdin(input).output().unwrap();
        Self {
            status: output.status.code().unwrap(),
            stdout: String::from_utf8(output.stdout).unwrap(),
            stderr: String::from_utf8(output.stderr).unwrap(),
        }
    }

    /// Standard output, as JSON Lines.
    pub fn json(&self) -> Vec<Value> {
        self.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }
}

/// Runs the command with these arguments and this standard input.
pub fn run(args: &[&str], stdin: impl AsRef<[u8]>) -> Run {
    Run::of(&mut command(args), stdin)
}
