//! An operator's requests. Each answers with the JSON that the sidecar's route gives.

use memwarden::{
    AuditQuery, Authority, Erase, Fields, Memory, MemoryQuery, MemoryState, Result, Revoke, Target,
    TenantId, Timestamp, UserQuery, Warden,
};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::errors::malformed;

/// The fields of any request.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Request {
    tenant: Option<TenantId>,
    id: String,
    withdrawal: u64,
    session: Option<String>,
    call: String,
    user: Option<String>,
    target: Option<Target>,
    derived: bool,
    preview: bool,
    author: Option<String>,
    source: Option<String>,
    authority: Option<Authority>,
    state: Option<MemoryState>,
    contains: Option<String>,
    metadata: Option<Fields>,
    op: Option<String>,
    tool: Option<String>,
    outcome: Option<String>,
    since: Option<Timestamp>,
    until: Option<Timestamp>,
    after: Option<String>,
    limit: Option<usize>,
}

/// A query, with each of these fields that the request has.
macro_rules! query {
    ($kind:ty, $request:ident: $($field:ident),*) => {{
        let mut query = <$kind>::default();
        $(if let Some(value) = $request.$field {
            query = query.$field(value);
        })*
        query
    }};
}

pub fn answer(warden: &Warden, name: &str, request: Request) -> Result<String> {
    let tenant = request.tenant.clone().unwrap_or_default();
    let users = |request: Request| query!(UserQuery, request: tenant, user, after, limit);
    let session = || request.session.clone().unwrap_or_default();
    match name {
        "outline" => json(json!({ "sessions": warden.outline(session())? })),
        "question" => json(warden.question(session(), request.call)?),
        "questions" => json(warden.questions(&users(request))?),
        "memory" => json(shown(warden, warden.memory(tenant, request.id)?)),
        "memories" => {
            let page = warden.memories(&query!(
                MemoryQuery,
                request: tenant, author, source, authority, state, contains, metadata, after, limit
            ))?;
            let items: Vec<_> = page.items.into_iter().map(|one| shown(warden, one)).collect();
            json(json!({ "items": items, "next": page.next }))
        }
        "why" => json(warden.why(tenant, request.id)?),
        "revoke" => {
            let target = request.target.ok_or_else(|| malformed("`revoke` needs a target"))?;
            let event = Revoke::new(target).tenant(tenant);
            let revoke =
                if request.preview { Warden::preview_revoke } else { Warden::revoke_to_depth };
            json(revoke(warden, &event, None)?)
        }
        "erase" => {
            let erase = match request.target {
                Some(Target::Memory(memory)) => Erase::memory(memory),
                Some(Target::User(user)) => Erase::user(user),
                _ => return Err(malformed("`erase` needs a user or a memory")),
            };
            let erase = erase.tenant(tenant).derived(request.derived).dry_run(request.preview);
            json(warden.erase(&erase)?)
        }
        "withdrawals" => json(warden.withdrawals(&users(request))?),
        "restore" => json(warden.restore(tenant, request.withdrawal)?),
        "restore_memory" => json(warden.restore_memory(tenant, request.id)?),
        "standing_approvals" => json(warden.standing_approvals(&users(request))?),
        "revoke_standing" => {
            json(json!({ "withdrawal": warden.revoke_standing(tenant, &request.id)? }))
        }
        "audit" => json(warden.audit(&query!(
            AuditQuery,
            request: tenant, session, user, op, tool, outcome, since, until, after, limit
        ))?),
        "verify_audit" => json(warden.verify_audit(request.tenant.as_ref(), None)?),
        _ => Err(malformed(format_args!("there is no operation `{name}`"))),
    }
}

fn shown(warden: &Warden, memory: Memory) -> Value {
    #[derive(Serialize)]
    struct Shown {
        state: MemoryState,
        effective_authority: Authority,
        #[serde(flatten)]
        memory: Memory,
    }
    let state = MemoryState::of(&memory, warden.now());
    json!(Shown { state, effective_authority: memory.authority(), memory })
}

pub fn json(answer: impl Serialize) -> Result<String> {
    serde_json::to_string(&answer).map_err(malformed)
}
