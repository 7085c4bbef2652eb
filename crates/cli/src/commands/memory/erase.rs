//! `erase` and `prune`: the two that cannot be undone.

use std::time::Duration;

use anyhow::{Context, Result};
use memwarden::{Erased, MemoryId, Pruned, Retention, TenantId};

use crate::{
    Status,
    operator::{Operator, Optional, ask},
    output::{BOLD, WARN, count, safe},
};

#[derive(clap::Args)]
pub struct Erase {
    /// A memory's id
    #[arg(conflicts_with = "user")]
    id: Option<String>,
    /// All of this user's memories, sessions and standing approvals
    #[arg(long, value_name = "NAME")]
    user: Option<String>,
    /// Also every memory that derives from it
    #[arg(long)]
    derived: bool,
    /// Show what would go, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Do not ask first
    #[arg(long, short)]
    yes: bool,
}

fn names(ids: &[MemoryId]) -> String {
    const SHOWN: usize = 20;
    let names: Vec<_> =
        ids.iter().take(SHOWN).map(safe).chain((ids.len() > SHOWN).then(|| "…".into())).collect();
    names.join(", ")
}

fn describe(erased: &Erased, verb: &str) -> String {
    let memories = super::wording::memories(erased.memories.len());
    let events = count(usize::try_from(erased.events).unwrap_or(usize::MAX), "event");
    let standing = count(erased.standing, "standing approval");
    let mut text = format!("{BOLD}{verb} {memories}, {events} and {standing}.{BOLD:#}");
    // A mistyped name must not read like a finished erasure.
    if erased.memories.is_empty() && erased.events == 0 && erased.standing == 0 {
        text += &format!(
            "\n{WARN}Nothing matches.{WARN:#} Unless it has been erased before, check the tenant, \
             the name and its letter case."
        );
    }
    if !erased.memories.is_empty() {
        text += &format!("\n  {}", names(&erased.memories));
    }
    if !erased.copies_left.is_empty() {
        text += &format!(
            "\n{WARN}These memories have the same text in them or were restated, and stay:{WARN:#}\n  {}",
            names(&erased.copies_left)
        );
    }
    text
}

impl Erase {
    pub fn run(self, operator: &Operator, tenant: &TenantId) -> Result<Status> {
        let erase = self.id.map(memwarden::Erase::memory).or(self.user.map(memwarden::Erase::user));
        let erase = erase
            .context("name a memory's id, or give --user")?
            .tenant(tenant)
            .derived(self.derived);
        if self.dry_run || !self.yes {
            let preview = operator.warden.erase(&erase.clone().dry_run(true))?;
            if self.dry_run {
                return operator.print(&preview, describe(&preview, "Would erase"));
            }
            ask(describe(&preview, "Would erase"), "Erase for good?")?;
        }
        let erased = operator.warden.erase(&erase)?;
        operator.print(&erased, describe(&erased, "Erased"))
    }
}

#[derive(clap::Args)]
pub struct Prune {
    /// Closed sessions whose last event was this long ago, such as 30d
    #[arg(long, value_name = "AGE", value_parser = humantime::parse_duration, required_unless_present = "idle")]
    closed: Option<Duration>,
    /// Any sessions whose last event was this long ago, which closes them
    #[arg(long, value_name = "AGE", value_parser = humantime::parse_duration)]
    idle: Option<Duration>,
    /// In every tenant
    #[arg(long)]
    all_tenants: bool,
    /// Show what would go, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Do not ask first
    #[arg(long, short)]
    yes: bool,
}

impl Prune {
    pub fn run(self, operator: &Operator, tenant: &TenantId) -> Result<Status> {
        let retention = Retention::default()
            .maybe(self.closed, Retention::closed)
            .maybe(self.idle, Retention::idle);
        let retention = retention.maybe((!self.all_tenants).then_some(tenant), Retention::tenant);
        let describe = |pruned: &Pruned, verb| {
            let events = count(usize::try_from(pruned.events).unwrap_or(usize::MAX), "event");
            format!(
                "{verb} {events} of {}. Memories and the audit log stay.",
                count(pruned.sessions, "session")
            )
        };
        if self.dry_run || !self.yes {
            let preview = operator.warden.prune(&retention.clone().dry_run(true))?;
            if self.dry_run {
                return operator.print(&preview, describe(&preview, "Would delete"));
            }
            ask(describe(&preview, "Would delete"), "Delete them?")?;
        }
        let pruned = operator.warden.prune(&retention)?;
        operator.print(&pruned, describe(&pruned, "Deleted"))
    }
}
