//! Arguments that several commands share. Add them with `#[command(flatten)]`.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use clap::builder::{PathBufValueParser, TypedValueParser};
use memwarden::{Builder, Policy, Timestamp, Warden};

use crate::{input, output::Problems};

pub const CODING: &str = include_str!("../../../policies/coding.toml");
/// The policies that come with the command.
const READY: [(&str, &str); 5] = [
    ("coding", CODING),
    ("fetch", include_str!("../../../policies/fetch.toml")),
    ("filesystem", include_str!("../../../policies/filesystem.toml")),
    ("git", include_str!("../../../policies/git.toml")),
    ("memory", include_str!("../../../policies/memory.toml")),
];
/// Marks names of ready policies, so that they stay names in a path that is made absolute.
const MARK: &str = "ready:";

/// `--policy FILE|NAME`.
#[derive(clap::Args)]
pub struct PolicyArg {
    /// The policy: a TOML file, or any of coding, fetch, filesystem, git and memory, with commas between them
    #[arg(long = "policy", id = "policy", value_name = "FILE|NAME", value_parser = PathBufValueParser::new().map(marked))]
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
    let name = path.display();
    let text = match ready(path) {
        // An agent that can write files must not be able to put its own policy in a ready one's place.
        Some(_) if path.is_file() => {
            bail!(
                "{name} is both a file and a ready policy; write ./{name} for the file, or {MARK}{name}"
            )
        }
        Some(text) => text,
        None => input::read_text(path, "the policy", Policy::MAX_BYTES)?,
    };
    Policy::parse(&text).map(|policy| (policy, text)).map_err(|error| {
        let problems = error.problems().iter();
        Problems(
            problems.map(|p| format!("{name}:{}:{}: {}", p.line, p.column, p.message)).collect(),
        )
        .into()
    })
}

/// The ready policies that a path names, as one.
fn ready(path: &Path) -> Option<String> {
    let names = path.file_name()?.to_str()?.strip_prefix(MARK).or(path.to_str())?;
    let names: Vec<_> = names.split(',').map(str::trim).collect();
    let is_known = |name: &&str| READY.iter().any(|(known, _)| known == name);
    let named = READY.iter().filter(|(known, _)| names.contains(known)).map(|(_, text)| *text);
    names.iter().all(is_known).then(|| named.collect::<Vec<_>>().join("\n"))
}

fn marked(path: PathBuf) -> PathBuf {
    let is_bare = !path.to_string_lossy().contains(MARK);
    if is_bare && ready(&path).is_some() && !path.is_file() {
        format!("{MARK}{}", path.display()).into()
    } else {
        path
    }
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
