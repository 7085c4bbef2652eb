//! `revoke`, `restore` and `withdrawals`.

use std::fmt::Write;

use anyhow::{Context, Result};
use memwarden::{Cause, Impact, MemoryId, Target, TenantId, UserQuery, Withdrawal};
use serde_json::json;

use crate::{
    Status,
    operator::{Operator, Optional, ask, when},
    output::{BOLD, DIM, WARN, safe, short},
};

/// How many memories and calls are shown to a person.
const SHOWN: usize = 50;

#[derive(clap::Args)]
#[group(id = "target", multiple = false)]
struct TargetArgs {
    /// A memory's id
    id: Option<String>,
    /// A memory's id
    #[arg(long, value_name = "ID")]
    memory: Option<String>,
    /// Every source that matches; `*` matches anything
    #[arg(long, value_name = "PATTERN")]
    source: Option<String>,
    /// A person: what they typed, wrote, confirmed and approved
    #[arg(long, value_name = "NAME")]
    user: Option<String>,
}

impl TargetArgs {
    fn target(self) -> Result<Target> {
        let memory = self.id.or(self.memory).map(|id| Target::Memory(id.into()));
        let others =
            self.source.map(Target::Source).or(self.user.map(|user| Target::User(user.into())));
        memory.or(others).context("name a memory's id, or give --source or --user")
    }
}

#[derive(clap::Args)]
pub struct Revoke {
    #[command(flatten)]
    target: TargetArgs,
    /// Show what it would reach, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Go through at most this many rewrites [default: all]
    #[arg(long, value_name = "N")]
    depth: Option<usize>,
    /// Leave this memory, which only shared a session with it
    #[arg(long, value_name = "ID", conflicts_with = "dry_run")]
    keep: Vec<String>,
    /// Leave all the memories that only shared a session with it
    #[arg(long, conflicts_with_all = ["dry_run", "keep"])]
    keep_unrelated: bool,
    /// Do not ask first
    #[arg(long, short)]
    yes: bool,
}

impl Revoke {
    pub fn run(self, operator: &Operator, tenant: &TenantId) -> Result<Status> {
        let (warden, event) =
            (&operator.warden, memwarden::Revoke::new(self.target.target()?).tenant(tenant));
        let mut keep: Vec<MemoryId> = self.keep.into_iter().map(MemoryId::from).collect();
        if self.dry_run || !self.yes || self.keep_unrelated {
            let mut impact = warden.preview_revoke(&event, self.depth)?;
            if self.keep_unrelated {
                keep.clone_from(&impact.unrelated);
            }
            for kept in
                impact.unrelated.extract_if(.., |id| self.keep_unrelated || keep.contains(id))
            {
                impact.memories.remove(&kept);
            }
            let mut preview = describe(operator, tenant, &impact, "Would withdraw")?;
            if !impact.unrelated.is_empty() {
                preview +=
                    "\n--keep ID or --keep-unrelated leaves what only shared a session with it.";
            }
            if self.dry_run {
                return operator.print(&impact, preview);
            }
            if !self.yes {
                ask(preview, "Revoke?")?;
            }
        }
        let impact = warden.revoke_keeping(&event, self.depth, &keep)?;
        let mut text = if self.yes {
            describe(operator, tenant, &impact, "Withdrew")?
        } else {
            totals(&impact, "Withdrew")
        };
        if let Some(id) = impact.withdrawal {
            write!(text, "\n{}", super::wording::how_to_undo(id, tenant))?;
        }
        operator.print(&impact, text)
    }
}

fn totals(impact: &Impact, verb: &str) -> String {
    let (memories, standing, sessions) =
        (impact.memories.len(), impact.standing.len(), impact.sessions.len());
    let memories = super::wording::memories(memories);
    let (standing, sessions) = (
        crate::output::count(standing, "standing approval"),
        crate::output::count(sessions, "session"),
    );
    format!("{BOLD}{verb} {memories} and {standing}.{BOLD:#} {sessions} had read what is revoked.")
}

fn describe(operator: &Operator, tenant: &TenantId, impact: &Impact, verb: &str) -> Result<String> {
    let more = |all: usize| {
        if all > SHOWN {
            format!("\n  … and {} more; --json lists them all", all - SHOWN)
        } else {
            String::new()
        }
    };
    let mut text = totals(impact, verb);
    // A mistyped name must not read like an all-clear.
    if impact.revoked == 0 && impact.sessions.is_empty() {
        if impact.withdrawal.is_some() {
            return Ok(
                text + "\nAll that derives from it was withdrawn already. This revocation now covers it too."
            );
        }
        return Ok(format!(
            "{text}\n{WARN}Nothing that counts in the tenant {} derives from it.{WARN:#} Unless its \
             memories are withdrawn already, check the name and its letter case.",
            safe(tenant)
        ));
    }
    let list = |text: &mut String, is_unrelated: bool| {
        let is_listed = |id: &MemoryId| impact.unrelated.binary_search(id).is_ok() == is_unrelated;
        let mut memories: Vec<_> = impact.memories.iter().filter(|(id, _)| is_listed(id)).collect();
        memories.sort_by_key(|(_, depth)| **depth);
        for (id, depth) in memories.iter().take(SHOWN) {
            let memory = operator.warden.memory(tenant, *id)?;
            let (id, author, start) = (safe(id), safe(memory.author), short(&memory.text, 80));
            write!(text, "\n  {id} {DIM}(depth {depth}, {author}){DIM:#}  {start}")?;
        }
        *text += &more(memories.len());
        anyhow::Ok(())
    };
    list(&mut text, false)?;
    impact.standing.iter().take(SHOWN).try_for_each(|id| write!(text, "\n  {}", safe(id)))?;
    text += &more(impact.standing.len());
    if !impact.unrelated.is_empty() {
        text += "\nThese only shared a session with it, and do not repeat it:";
        list(&mut text, true)?;
    }
    if !impact.spared.is_empty() {
        text += "\nThese standing approvals stay, since their values came from elsewhere:";
        impact.spared.iter().take(SHOWN).try_for_each(|id| write!(text, "\n  {}", safe(id)))?;
        text += &more(impact.spared.len());
    }
    if impact.calls.is_empty() {
        return Ok(text + "\nNo call acted after reading it.");
    }
    write!(text, "\n{WARN}Allowed after reading it; check what these did:{WARN:#}")?;
    for call in impact.calls.iter().take(SHOWN) {
        let place =
            safe(format_args!("call {} in session {}, for {}", call.id, call.session, call.user));
        write!(text, "\n  {}  {}  {DIM}{place}{DIM:#}", when(call.time), safe(&call.tool))?;
        if call.used_revoked {
            write!(text, "  {WARN}used a revoked value{WARN:#}")?;
        }
        if !call.args.is_empty() {
            write!(text, "\n    {}", short(&json!(call.args).to_string(), 200))?;
        }
    }
    Ok(text + &more(impact.calls.len()))
}

#[derive(clap::Args)]
pub struct Restore {
    #[command(flatten)]
    target: TargetArgs,
    /// A withdrawal's id, as `revoke` and `withdrawals` print it
    #[arg(long, value_name = "N", conflicts_with = "target")]
    withdrawal: Option<u64>,
    /// Accepted for scripts; this command does not ask
    #[arg(long, short, hide = true)]
    yes: bool,
}

impl Restore {
    pub fn run(self, operator: &Operator, tenant: &TenantId) -> Result<Status> {
        let restored = match self.withdrawal {
            Some(id) => operator.warden.restore(tenant, id)?,
            None => operator
                .warden
                .undo_revoke(&memwarden::Revoke::new(self.target.target()?).tenant(tenant))?,
        };
        let mut text = format!("Restored {}.", restored.restored);
        if restored.still_withdrawn > 0 {
            write!(
                text,
                " Another withdrawal still covers {}; see `memwarden memory withdrawals`.",
                restored.still_withdrawn
            )?;
        }
        operator.print(&restored, text)
    }
}

pub fn list_withdrawals(operator: &Operator, tenant: &TenantId) -> Result<Status> {
    let line = |withdrawal: &Withdrawal| {
        let cause = match &withdrawal.cause {
            Cause::Revoked { target } => format!("revoked {target}"),
            Cause::Forgotten { session } => format!("forgotten in session {session}"),
            Cause::Replaced { by } => format!("replaced by {by}"),
            other => json!(other)
                .get("kind")
                .and_then(|kind| kind.as_str())
                .unwrap_or_default()
                .replace('_', " "),
        };
        let (id, size) = (withdrawal.id, withdrawal.memories.len() + withdrawal.standing.len());
        format!(
            "{BOLD}{id}{BOLD:#}  {}  {}  {DIM}({size} withdrawn){DIM:#}",
            when(withdrawal.time),
            safe(cause)
        )
    };
    let page = |after| {
        operator
            .warden
            .withdrawals(&UserQuery::default().tenant(tenant).maybe(after, UserQuery::after))
    };
    operator.print_pages(None, page, line)
}
