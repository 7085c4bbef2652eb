//! Running the command, and opening a store by its URL.

use std::{path::Path, process::Command};

use memwarden::{Result, Warden};
use memwarden_testkit::{PASSWORD, Server};

use crate::common::{Site, policy};

/// The command, at home in `folder`, and with nothing else from the environment.
pub fn command(folder: &Path, args: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_replica"));
    command.env_clear().env("HOME", folder).current_dir(folder).args(args);
    command
}

/// What a command says as it fails. It must not have shown the password.
pub fn complaint(command: &mut Command) -> String {
    let output = command.output().unwrap();
    let said = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    assert_eq!(output.status.code(), Some(2), "{said}");
    assert!(PASSWORD.split('-').all(|part| !said.contains(part)), "{said}");
    said
}

impl Site {
    /// Opens another store, or this one by another way, with this site's key and clock.
    pub fn at(&self, db: impl AsRef<Path>) -> Result<Warden> {
        self.builder(policy()).db(db.as_ref()).build()
    }

    /// Opens this store through a relay or a pooler.
    pub fn by_way_of(&self, port: u16, options: &str) -> Warden {
        self.at(Server::url("replica", port, &self.database.name) + options).unwrap()
    }
}

/// Waits until something holds.
pub fn until(holds: impl Fn() -> bool) {
    let start = std::time::Instant::now();
    while !holds() {
        assert!(start.elapsed().as_secs() < 120, "it never came to hold");
        std::thread::sleep(std::time::Duration::from_millis(20));
    }
}
