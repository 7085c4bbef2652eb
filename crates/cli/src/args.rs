//! Arguments that several commands share. Add them with `#[command(flatten)]`.

use std::{
    io::Read,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, anyhow, bail};
use memwarden::{Builder, Policy, Warden};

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
    /// The store: a SQLite file
    #[arg(long, value_name = "FILE")]
    pub db: Option<PathBuf>,
    /// The key that authenticates the store [default: the store's name with `.key` added]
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
    let (name, mut bytes) = (path.display(), Vec::new());
    input::text(input::open(path)?)
        .and_then(|text| text.take(Policy::MAX_BYTES as u64 + 1).read_to_end(&mut bytes))
        .with_context(|| format!("{name}: cannot read it"))?;
    if bytes.len() > Policy::MAX_BYTES {
        bail!("{name}: the policy is past the limit of {} bytes", Policy::MAX_BYTES);
    }
    let text = str::from_utf8(&bytes).map_err(|error| {
        let line =
            bytes.iter().take(error.valid_up_to()).filter(|byte| **byte == b'\n').count() + 1;
        anyhow!("{name}:{line}: this line is not UTF-8; save the file as UTF-8")
    })?;
    Policy::parse(text).map_err(|error| {
        let problems = error.problems().iter();
        Problems(
            problems.map(|p| format!("{name}:{}:{}: {}", p.line, p.column, p.message)).collect(),
        )
        .into()
    })
}
