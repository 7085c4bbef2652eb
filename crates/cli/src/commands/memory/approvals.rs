//! `approvals`.

use anyhow::Result;
use memwarden::{StandingApproval, TenantId, UserQuery};
use serde_json::json;

use crate::{
    Status,
    operator::{Operator, Optional, when},
    output::{BOLD, DIM, safe, short},
};

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Option<Command>,
    /// List only this user's
    #[arg(long, value_name = "NAME", global = true)]
    user: Option<String>,
}

#[derive(clap::Subcommand)]
enum Command {
    /// List those that count now (the default)
    List,
    /// Withdraw one
    Revoke {
        /// The approval's id
        id: String,
        /// Accepted for scripts; this command does not ask
        #[arg(long, short, hide = true)]
        yes: bool,
    },
}

fn line(approval: &StandingApproval) -> String {
    let call = safe(format_args!("{} may call {} with", approval.user, approval.tool));
    let args = short(&json!(approval.args).to_string(), 400);
    let given = safe(format_args!("given by {}, until {}", approval.by, when(approval.expires)));
    format!("{BOLD}{}{BOLD:#}  {call} {args}  {DIM}{given}{DIM:#}", safe(&approval.id))
}

impl Args {
    pub fn run(self, operator: &Operator, tenant: &TenantId) -> Result<Status> {
        if let Some(Command::Revoke { id, .. }) = self.command {
            let withdrawal = operator.warden.revoke_standing(tenant, &id)?;
            let text = format!(
                "Revoked {}.\n{}",
                safe(&id),
                super::wording::how_to_undo(withdrawal, tenant)
            );
            return operator.print(&json!({"withdrawal": withdrawal, "revoked": 1}), text);
        }
        let query = UserQuery::default().tenant(tenant).maybe(self.user, UserQuery::user);
        operator.print_pages(
            None,
            |after| {
                operator.warden.standing_approvals(&query.clone().maybe(after, UserQuery::after))
            },
            line,
        )
    }
}
