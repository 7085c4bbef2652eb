//! `memwarden screen quarantine` and `memwarden screen cleanup`.

use std::io::Write;

use anyhow::{Result, bail};
use memwarden::{MemoryQuery, MemoryState, Policy, Warden};
use serde_json::json;

use crate::{
    Status,
    args::{PolicyArg, StoreArgs},
    output::{self, BOLD, DIM, json_line, safe, short},
};

#[derive(clap::Args)]
pub struct Quarantine {
    #[command(flatten)]
    store: StoreArgs,
    /// Only this tenant's
    #[arg(long)]
    tenant: Option<String>,
    /// Print one line of JSON for each memory
    #[arg(long)]
    json: bool,
}

#[derive(clap::Args)]
pub struct Cleanup {
    #[command(flatten)]
    policy: PolicyArg,
    #[command(flatten)]
    store: StoreArgs,
    /// The tenant to clean up
    #[arg(long, default_value = "default")]
    tenant: String,
    /// Only list what would be withdrawn
    #[arg(long)]
    dry_run: bool,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

fn open(store: &StoreArgs, policy: Policy) -> Result<Warden> {
    if store.db.is_none() {
        bail!("give the store with --db FILE");
    }
    Ok(store.builder(policy).create(false).build()?)
}

impl Quarantine {
    pub fn run(self) -> Result<Status> {
        let (warden, mut out, mut total) =
            (open(&self.store, Policy::parse("")?)?, output::stdout(), 0);
        let mut query = MemoryQuery::default().state(MemoryState::Quarantined);
        if let Some(tenant) = self.tenant {
            query = query.tenant(tenant);
        }
        loop {
            let page = warden.memories(&query)?;
            for memory in &page.items {
                total += 1;
                let Some(trust) = memory.trust.as_ref().filter(|_| !self.json) else {
                    json_line(&mut out, memory)?;
                    continue;
                };
                let (id, author, tenant) =
                    (safe(&memory.id), safe(&memory.author), safe(&memory.tenant));
                writeln!(
                    out,
                    "{BOLD}{id}{BOLD:#} {DIM}by {author} in {tenant}, score {}{DIM:#}",
                    trust.score
                )?;
                writeln!(out, "    {}", short(&memory.text, 300))?;
                super::findings::write(&mut out, &trust.flags)?;
            }
            let Some(next) = page.next else { break };
            query = query.after(next);
        }
        if !self.json {
            writeln!(out, "{total} in quarantine")?;
        }
        Ok(Status::Done)
    }
}

impl Cleanup {
    pub fn run(self) -> Result<Status> {
        let warden = open(&self.store, self.policy.load()?)?;
        if !warden.screen().is_on() {
            bail!(
                "{}: the policy has no [screen] table, so trust does not decay",
                self.policy.path.display()
            );
        }
        let (memories, withdrawal) = if self.dry_run {
            (warden.stale_memories(self.tenant)?, None)
        } else {
            warden.clean_up(self.tenant).map(|done| (done.memories, done.withdrawal))?
        };
        let mut out = output::stdout();
        if self.json {
            json_line(&mut out, &json!({"memories": memories, "withdrawal": withdrawal}))?;
            return Ok(Status::Done);
        }
        memories.iter().try_for_each(|id| writeln!(out, "{}", safe(id)))?;
        let total = memories.len();
        match withdrawal {
            Some(id) => writeln!(out, "withdrew {total}, as withdrawal {id}")?,
            None => writeln!(out, "{total} to withdraw")?,
        }
        Ok(Status::Done)
    }
}
