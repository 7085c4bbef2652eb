//! `memwarden memory`.

mod approvals;
mod browse;
mod consolidate;
mod erase;
mod revoke;
mod transfer;
mod wording;

use anyhow::Result;
use memwarden::TenantId;

use crate::{Status, operator::OperatorArgs};

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
    /// The tenant to work in [default: default; for import, an export's own]
    #[arg(long, value_name = "NAME", global = true)]
    tenant: Option<String>,
    #[command(flatten)]
    store: OperatorArgs,
}

#[derive(clap::Subcommand)]
enum Command {
    /// List memories, oldest first
    List(browse::List),
    /// Find the memories that best match some words
    Search(browse::Search),
    /// Show one memory in full
    Show(browse::Show),
    /// Show a memory's path back to its sources
    Why(browse::Why),
    /// Vouch for a memory, as its author or a curator
    Confirm(browse::Confirm),
    /// Withdraw whatever derives from a source, a user or a memory
    Revoke(revoke::Revoke),
    /// Undo a revocation, or bring back a withdrawn memory
    Restore(revoke::Restore),
    /// List the withdrawals that can be undone
    Withdrawals,
    /// List or revoke standing approvals
    Approvals(approvals::Args),
    /// Erase a memory, or a user, for good
    Erase(erase::Erase),
    /// Delete what old sessions read and called
    Prune(erase::Prune),
    /// Merge and shorten a user's memories with a model, each label apart
    Consolidate(consolidate::Consolidate),
    /// Write memories and their lineage as JSON Lines
    Export(transfer::Export),
    /// Store a file's memories, all or none, making the store if there is none
    Import(transfer::Import),
    /// Copy a SQLite store while it is in use
    Backup(transfer::Backup),
    /// Give a vector to each memory that lacks one, with the policy's embedder
    Embed,
}

impl Args {
    pub fn run(self) -> Result<Status> {
        if let Command::Import(args) = &self.command {
            return args.run(self.store, self.tenant);
        }
        let mut operator = self.store.open(false)?;
        // So that no row is shown as it was before an erasure or a revocation that was cut short.
        if let Err(error) = operator.warden.finish_pending() {
            eprintln!("warning: {}", crate::output::safe(error));
        }
        if matches!(
            self.command,
            Command::Revoke(_) | Command::Erase(_) | Command::Restore(_) | Command::Approvals(_)
        ) {
            let login = std::env::var("USER").or_else(|_| std::env::var("USERNAME"));
            let actor =
                login.map_or_else(|_| "command line".into(), |name| format!("login:{name}"));
            operator.warden = operator.warden.acting_as(&actor);
        }
        let operator = &operator;
        let tenant = &self.tenant.map(TenantId::from).unwrap_or_default();
        tenant.check()?;
        match self.command {
            Command::List(args) => args.run(operator, tenant),
            Command::Search(args) => args.run(operator, tenant),
            Command::Show(args) => args.run(operator, tenant),
            Command::Why(args) => args.run(operator, tenant),
            Command::Confirm(args) => args.run(operator, tenant),
            Command::Revoke(args) => args.run(operator, tenant),
            Command::Restore(args) => args.run(operator, tenant),
            Command::Withdrawals => revoke::list_withdrawals(operator, tenant),
            Command::Approvals(args) => args.run(operator, tenant),
            Command::Erase(args) => args.run(operator, tenant),
            Command::Prune(args) => args.run(operator, tenant),
            Command::Consolidate(args) => args.run(operator, tenant),
            Command::Export(args) => args.run(operator, tenant),
            // It has opened the store itself, above.
            Command::Import(_) => Ok(Status::Done),
            Command::Backup(args) => args.run(operator),
            Command::Embed => transfer::embed(operator, tenant),
        }
    }
}
