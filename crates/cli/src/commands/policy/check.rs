//! `memwarden policy check`.

use std::{io::Write, path::PathBuf};

use anyhow::Result;
use memwarden_authoring::{Warning, warnings};

use crate::{
    Status,
    args::read_policy,
    output::{self, DIM, GOOD, WARN, count, safe},
};

#[derive(clap::Args)]
pub struct Args {
    /// The policy, in TOML
    file: PathBuf,
    /// Also compare its names with these tool definitions; repeat for several files
    #[arg(long, value_name = "DEFINITIONS")]
    tools: Vec<PathBuf>,
    /// Exit with 1 if there is any warning
    #[arg(long)]
    strict: bool,
    /// Leave out warnings with this code; repeat for several
    #[arg(long, value_name = "CODE")]
    allow: Vec<memwarden_authoring::WarningCode>,
}

impl Args {
    pub fn run(self) -> Result<Status> {
        let (policy, text) = read_policy(&self.file)?;
        let definitions =
            (!self.tools.is_empty()).then(|| super::tools::definitions(&self.tools)).transpose()?;
        let mut found = warnings(&policy, &text, definitions.as_ref())?;
        found.retain(|warning| !self.allow.contains(&warning.code));
        let (name, mut out) = (safe(self.file.display()), output::stdout());
        for Warning { line, code, message } in &found {
            writeln!(
                out,
                "{WARN}warning{WARN:#}: {name}:{line}: {} {DIM}[{code}]{DIM:#}",
                safe(message)
            )?;
        }
        let fails = self.strict && !found.is_empty();
        writeln!(
            out,
            "{}{name} describes {}, in {} mode{}",
            if fails { String::new() } else { format!("{GOOD}ok{GOOD:#}: ") },
            count(policy.tools().count(), "tool"),
            policy.mode(),
            if found.is_empty() {
                String::new()
            } else {
                format!(", with {}", count(found.len(), "warning"))
            }
        )?;
        Ok(if fails { Status::Failed } else { Status::Done })
    }
}
