//! An operator's requests. Each answers with the JSON that the sidecar's route gives.

use memwarden::{
    AuditQuery, Authority, Consolidate, Error, ErrorCode, Example, Memory, MemoryQuery,
    MemoryState, Result, Revoke, Summariser, Target, TenantId, Timestamp, UserQuery, Warden,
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
    withdrawal: Option<u64>,
    session: Option<String>,
    call: String,
    example: Example,
    user: Option<String>,
    memory: Option<String>,
    preview: bool,
    keep: Vec<memwarden::MemoryId>,
    author: Option<String>,
    source: Option<String>,
    authority: Option<Authority>,
    state: Option<MemoryState>,
    contains: Option<String>,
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
        "screen_code" => json(warden.screen_code(session(), request.id, &request.example)?),
        "question" => match warden.question(session(), request.call)? {
            Some(question) => json(question),
            None => Err(Error::new(ErrorCode::NotFound, "the call has no open question")),
        },
        "link" => json(json!({ "link": warden.link(session(), request.call)? })),
        "questions" => json(warden.questions(&users(request))?),
        "memory" => json(shown(warden, warden.memory(tenant, request.id)?)),
        "memories" => {
            let page = warden.memories(&query!(
                MemoryQuery,
                request: tenant, author, source, authority, state, contains, after, limit
            ))?;
            let items: Vec<_> = page.items.into_iter().map(|one| shown(warden, one)).collect();
            json(json!({ "items": items, "next": page.next }))
        }
        "why" => json(warden.why(tenant, request.id)?),
        "revoke" => {
            let target = match (request.source, request.user, request.memory) {
                (Some(source), None, None) => Target::Source(source),
                (None, Some(user), None) => Target::User(user.into()),
                (None, None, Some(memory)) => Target::Memory(memory.into()),
                _ => return Err(malformed("give exactly one of `source`, `user` and `memory`")),
            };
            let event = Revoke::new(target).tenant(tenant);
            json(match request.preview {
                true => warden.preview_revoke(&event, None)?,
                false => warden.revoke_keeping(&event, None, &request.keep)?,
            })
        }
        "withdraw_memory" => json(warden.withdraw_memory(tenant, request.id)?),
        "erase_memory" => {
            json(warden.erase(&memwarden::Erase::own_memory(request.id).tenant(tenant))?)
        }
        "withdrawals" => json(warden.withdrawals(&users(request))?),
        "restore" => json(match request.withdrawal {
            Some(withdrawal) => warden.restore(tenant, withdrawal)?,
            None => warden.restore_memory(tenant, request.memory.unwrap_or_default())?,
        }),
        "standing_approvals" => json(warden.standing_approvals(&users(request))?),
        "revoke_standing" => {
            json(json!({ "withdrawal": warden.revoke_standing(tenant, &request.id)? }))
        }
        "audit" => json(warden.audit(&query!(
            AuditQuery,
            request: tenant, session, user, op, tool, outcome, since, until, after, limit
        ))?),
        "verify_audit" => json(warden.verify_audit(request.tenant.as_ref(), None)?),
        "embed_missing" => json(warden.embed_missing(tenant)?),
        _ => Err(malformed(format_args!("there is no operation `{name}`"))),
    }
}

pub fn consolidate(warden: &Warden, request: Request, summariser: &Summariser) -> Result<String> {
    let what = Consolidate::user(request.user.unwrap_or_default())
        .tenant(request.tenant.unwrap_or_default())
        .dry_run(request.preview);
    let done = warden.consolidate(&what, summariser)?;
    let merges = done.merges.into_iter().map(|merge| {
        let memories: Vec<_> = merge.memories.into_iter().map(|one| shown(warden, one)).collect();
        json!({ "originals": merge.originals, "memories": memories, "withdrawal": merge.withdrawal })
    });
    json(json!({ "merges": merges.collect::<Vec<_>>(), "failures": done.failures }))
}

/// With its state, and its authority for its author.
fn shown(warden: &Warden, memory: Memory) -> Value {
    let mut json = json!(memory);
    if let Some(fields) = json.as_object_mut() {
        fields.insert("authority".into(), json!(memory.authority()));
        fields.insert("state".into(), json!(MemoryState::of(&memory, warden.now())));
    }
    json
}

pub fn json(answer: impl Serialize) -> Result<String> {
    serde_json::to_string(&answer).map_err(malformed)
}
