//! Standing approvals, revoking, and undoing that.

use memwarden::{
    Impact, MemoryId, Page, Restored, Revoke, StandingApproval, Target, TenantId, UserId,
    Withdrawal,
};
use memwarden_core::quoted;
use serde::Deserialize;
use serde_json::{Value, json};

use super::input::Listing;
use crate::{app::App, auth::Caller, problem::Problem};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct OneApproval {
    tenant: Option<TenantId>,
    id: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Revocation {
    tenant: Option<TenantId>,
    source: Option<String>,
    user: Option<UserId>,
    memory: Option<MemoryId>,
    depth: Option<usize>,
    #[serde(default)]
    preview: bool,
    #[serde(default)]
    keep: Vec<MemoryId>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Restoration {
    tenant: Option<TenantId>,
    withdrawal: Option<u64>,
    memory: Option<MemoryId>,
}

pub fn standing(
    app: &App,
    caller: &Caller,
    asked: Listing,
) -> Result<Page<StandingApproval>, Problem> {
    Ok(app.warden.standing_approvals(&asked.within(app, caller)?)?)
}

pub fn revoke_standing(app: &App, caller: &Caller, asked: OneApproval) -> Result<Value, Problem> {
    let (tenant, id) = (caller.one_tenant(asked.tenant)?, asked.id);
    let approval = app.warden.standing_approval(&tenant, &id)?;
    if !approval.is_some_and(|approval| caller.sees(&app.warden, &approval.user)) {
        return Err(Problem::not_found(
            "id",
            format!("there is no standing approval {}", quoted(id)),
        ));
    }
    Ok(json!({"withdrawal": app.warden.revoke_standing(tenant, &id)?}))
}

pub fn revoke(app: &App, caller: &Caller, asked: Revocation) -> Result<Impact, Problem> {
    let target = match (asked.source, asked.user, asked.memory) {
        (Some(source), None, None) => Target::Source(source),
        (None, Some(user), None) => Target::User(user),
        (None, None, Some(memory)) => Target::Memory(memory),
        _ => {
            return Err(Problem::invalid(
                "source",
                "give exactly one of `source`, `user` and `memory`",
            ));
        }
    };
    let event = Revoke::new(target).tenant(caller.one_tenant(asked.tenant)?);
    Ok(match asked.preview {
        true => app.warden.preview_revoke(&event, asked.depth)?,
        false => app.warden.revoke_keeping(&event, asked.depth, &asked.keep)?,
    })
}

pub fn list(app: &App, caller: &Caller, asked: Listing) -> Result<Page<Withdrawal>, Problem> {
    Ok(app.warden.withdrawals(&asked.within(app, caller)?)?)
}

pub fn restore(app: &App, caller: &Caller, asked: Restoration) -> Result<Restored, Problem> {
    let tenant = caller.one_tenant(asked.tenant)?;
    match (asked.withdrawal, asked.memory) {
        (Some(withdrawal), None) => Ok(app.warden.restore(tenant, withdrawal)?),
        (None, Some(memory)) => Ok(app.warden.restore_memory(tenant, memory)?),
        _ => Err(Problem::invalid("withdrawal", "give exactly one of `withdrawal` and `memory`")),
    }
}
