//! `consolidate`.

use std::env;

use anyhow::{Result, anyhow};
use memwarden::{Consolidated, Summariser, TenantId};

use super::wording::memories;
use crate::{
    Status,
    operator::Operator,
    output::{BAD, BOLD, DIM, safe},
};

#[derive(clap::Args)]
pub struct Consolidate {
    /// Whose memories to merge and shorten
    #[arg(long, value_name = "NAME")]
    user: String,
    /// The summariser's OpenAI-compatible base URL, such as http://localhost:8080/v1
    #[arg(long)]
    url: String,
    /// The summariser's model
    #[arg(long, value_name = "NAME")]
    model: String,
    /// The environment variable that holds its API key
    #[arg(long, value_name = "NAME")]
    api_key_env: Option<String>,
    /// How long one request may take
    #[arg(long, value_name = "DURATION", default_value = "60s")]
    timeout: humantime::Duration,
    /// Show the summaries, and store nothing
    #[arg(long)]
    dry_run: bool,
}

impl Consolidate {
    pub fn run(self, operator: &Operator, tenant: &TenantId) -> Result<Status> {
        // The name is not repeated, since it may be the key itself.
        let key = (self.api_key_env.map(env::var).transpose())
            .map_err(|_| anyhow!("--api-key-env must name an environment variable that is set"))?;
        let summariser = Summariser::endpoint(&self.url, &self.model, key.as_deref())?
            .timeout(self.timeout.into());
        let what = memwarden::Consolidate::user(self.user).tenant(tenant).dry_run(self.dry_run);
        let done = operator.warden.consolidate(&what, &summariser)?;
        operator.print(&done, describe(&done, self.dry_run))?;
        Ok(if done.failures.is_empty() { Status::Done } else { Status::Failed })
    }
}

fn describe(done: &Consolidated, dry_run: bool) -> String {
    let mut lines = Vec::new();
    for merge in &done.merges {
        let undo = merge.withdrawal.map(|id| format!(" (withdrawal {id})")).unwrap_or_default();
        lines.push(format!("{BOLD}In place of {}{BOLD:#}{undo}:", memories(merge.originals.len())));
        lines.extend(
            merge.memories.iter().map(|memory| {
                format!("  {DIM}{}{DIM:#}  {}", memory.authority(), safe(&memory.text))
            }),
        );
    }
    lines.extend(done.failures.iter().map(|failure| {
        format!("{BAD}Kept {}{BAD:#}: {}", memories(failure.originals.len()), safe(&failure.reason))
    }));
    let (before, after) = (done.merges.iter()).fold((0, 0), |(old, new), merge| {
        (old + merge.originals.len(), new + merge.memories.len())
    });
    let verb = if dry_run { "Would replace" } else { "Replaced" };
    lines.push(format!("{verb} {} with {after}.", memories(before)));
    lines.join("\n")
}
