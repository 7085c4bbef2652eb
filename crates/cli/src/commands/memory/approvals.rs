//! `approvals`.

use anyhow::{Context, Result};
use memwarden::{StandingApproval, TenantId, TrustSource, UserQuery};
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
    /// Record that --user trusts a sender
    Trust {
        /// The sender, such as email:bob@example.com
        source: String,
    },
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
    let StandingApproval { user, tool, .. } = approval;
    let bounds = [("with", &approval.args), ("up to", &approval.up_to), ("under", &approval.under)];
    let bounds = bounds.iter().filter(|(_, args)| !args.is_empty());
    let bounds =
        bounds.map(|(word, args)| format!(" {word} {}", short(&json!(args).to_string(), 400)));
    let what = match &approval.source {
        Some(source) => safe(format_args!("{user} trusts {source}")).to_string(),
        None => format!(
            "{}{}",
            safe(format_args!("{user} may call {tool}")),
            bounds.collect::<String>()
        ),
    };
    let given = safe(format_args!("given by {}, until {}", approval.by, when(approval.expires)));
    format!("{BOLD}{}{BOLD:#}  {what}  {DIM}{given}{DIM:#}", safe(&approval.id))
}

impl Args {
    pub fn run(self, operator: &Operator, tenant: &TenantId) -> Result<Status> {
        if let Some(Command::Trust { source }) = &self.command {
            let user = self.user.context("give --user NAME: the person who trusts this sender")?;
            let approval =
                operator.warden.trust(&TrustSource::new(source.as_str(), user).tenant(tenant))?;
            return operator.print(&json!(approval), line(&approval));
        }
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
