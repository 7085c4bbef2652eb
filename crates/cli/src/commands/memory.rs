//! `memwarden memory`.

mod approvals;
mod browse;
mod erase;
mod revoke;

use anyhow::Result;
use memwarden::TenantId;

use crate::{Status, operator::OperatorArgs};

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
    /// The tenant to work in
    #[arg(long, value_name = "NAME", default_value = "default", global = true)]
    tenant: String,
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
}

impl Args {
    pub fn run(self) -> Result<Status> {
        let (operator, tenant) = (&self.store.open(false)?, &TenantId::from(self.tenant));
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
        }
    }
}
