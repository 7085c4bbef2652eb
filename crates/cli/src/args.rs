//! Arguments that several commands share. Add them with `#[command(flatten)]`.

use std::path::{Path, PathBuf};

use anyhow::Result;
use memwarden::{Builder, Policy, Timestamp, Warden};

use crate::{input, output::Problems};

/// `--policy FILE`.
#[derive(clap::Args)]
pub struct PolicyArg {
    /// The policy, in TOML
    #[arg(long = "policy", id = "policy", value_name = "FILE")]
    pub path: PathBuf,
}

impl PolicyArg {
    pub fn load(&self) -> Result<Policy> {
        load_policy(&self.path)
    }
}

/// `--db FILE` and `--key-file FILE`.
#[derive(clap::Args)]
pub struct StoreArgs {
    /// The store: a SQLite file, or a postgres:// URL
    #[arg(long, value_name = "FILE|URL")]
    pub db: Option<PathBuf>,
    /// The key that authenticates the store [default: MEMWARDEN_KEY, MEMWARDEN_KEY_FILE, or the store's name with `.key` added]
    #[arg(long, value_name = "FILE", requires = "db")]
    pub key_file: Option<PathBuf>,
}

impl StoreArgs {
    /// A builder for this store, which is created if need be. Without `--db` it is in memory.
    pub fn builder(&self, policy: Policy) -> Builder {
        let mut builder = Warden::builder(policy);
        if let Some(db) = &self.db {
            builder = builder.db(db);
        }
        if let Some(key_file) = &self.key_file {
            builder = builder.key_file(key_file);
        }
        builder
    }
}

/// Reads a policy. Each of its problems is reported as `FILE:LINE:COLUMN: cause`.
pub fn load_policy(path: &Path) -> Result<Policy> {
    read_policy(path).map(|(policy, _)| policy)
}

/// The same, with its text.
pub fn read_policy(path: &Path) -> Result<(Policy, String)> {
    let (name, text) = (path.display(), input::read_text(path, "the policy", Policy::MAX_BYTES)?);
    Policy::parse(&text).map(|policy| (policy, text)).map_err(|error| {
        let problems = error.problems().iter();
        Problems(
            problems.map(|p| format!("{name}:{}:{}: {}", p.line, p.column, p.message)).collect(),
        )
        .into()
    })
}

/// A time in RFC 3339, a day in UTC, or an age such as 2h.
pub fn time(text: &str) -> memwarden::Result<Timestamp> {
    match humantime::parse_duration(text) {
        Ok(age) => Ok(std::time::SystemTime::now()
            .checked_sub(age)
            .map(Timestamp::from)
            .unwrap_or_default()),
        Err(_) => format!("{text}T00:00:00Z").parse().or_else(|_| text.parse()),
    }
}
