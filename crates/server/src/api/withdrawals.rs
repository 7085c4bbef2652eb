//! Standing approvals, revoking, and undoing that.

use memwarden::{
    Impact, MemoryId, Page, Restored, Revoke, StandingApproval, Target, TenantId, UserId,
    Withdrawal,
};
use memwarden_core::quoted;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{input::Listing, memories};
use crate::{app::App, auth::Caller, problem::Problem};

const SAMPLE: usize = 3;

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
    let (tenant, id) =
        (caller.known_tenants(&app.warden, asked.tenant)?.unwrap_or_default(), asked.id);
    let approval = app.warden.standing_approval(&tenant, &id)?;
    if !approval.is_some_and(|approval| caller.sees(&app.warden, &approval.user)) {
        return Err(Problem::not_found(
            "id",
            format!("there is no standing approval {}", quoted(id)),
        ));
    }
    Ok(json!({"withdrawal": app.acting(caller).revoke_standing(tenant, &id)?}))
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
    let event = Revoke::new(target)
        .tenant(caller.known_tenants(&app.warden, asked.tenant)?.unwrap_or_default());
    Ok(match asked.preview {
        true => app.warden.preview_revoke(&event, asked.depth)?,
        false => app.acting(caller).revoke_keeping(&event, asked.depth, &asked.keep)?,
    })
}

/// Each comes with its first few memories and approvals, so that a person knows what they would bring back.
pub fn list(app: &App, caller: &Caller, asked: Listing) -> Result<Value, Problem> {
    let Page { items, next, .. } = app.warden.latest_withdrawals(&asked.within(app, caller)?)?;
    let with_sample = |withdrawal: Withdrawal| {
        let (tenant, mut json) = (&withdrawal.tenant, json!(withdrawal));
        let (mut memories, mut standing) = (Vec::new(), Vec::new());
        for id in withdrawal.memories.iter().take(SAMPLE) {
            memories.push(memories::shown(app, &app.warden.memory(tenant, id)?));
        }
        for id in withdrawal.standing.iter().take(SAMPLE) {
            standing.extend(app.warden.standing_approval(tenant, id)?);
        }
        if let Some(fields) = json.as_object_mut() {
            fields.insert("sample".into(), json!({"memories": memories, "standing": standing}));
        }
        Ok(json)
    };
    let items = items.into_iter().map(with_sample).collect::<Result<Vec<_>, Problem>>()?;
    Ok(json!({"items": items, "next": next}))
}

pub fn restore(app: &App, caller: &Caller, asked: Restoration) -> Result<Restored, Problem> {
    let tenant = caller.known_tenants(&app.warden, asked.tenant)?.unwrap_or_default();
    match (asked.withdrawal, asked.memory) {
        (Some(withdrawal), None) => Ok(app.acting(caller).restore(tenant, withdrawal)?),
        (None, Some(memory)) => Ok(app.acting(caller).restore_memory(tenant, memory)?),
        _ => Err(Problem::invalid("withdrawal", "give exactly one of `withdrawal` and `memory`")),
    }
}
