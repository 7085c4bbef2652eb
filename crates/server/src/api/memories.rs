//! Looking at memories, vouching for them, and removing one's own. Nothing here becomes a session's evidence, so none of it belongs in a prompt.

use std::collections::{BTreeSet, HashMap};

use memwarden::{
    Authority, Confirm, Erase, Erased, Lineage, LineageNode, Memory, MemoryId, MemoryQuery,
    MemoryState, Scope, TenantId, UserId, Withdrawal,
};
use memwarden_core::memory::unknown_memory;
use serde::Deserialize;
use serde_json::{Value, json};

use super::input::{Given, Limit, page_size};
use crate::{app::App, auth::Caller, problem::Problem};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Filter {
    tenant: Option<TenantId>,
    author: Option<UserId>,
    source: Option<String>,
    authority: Option<Authority>,
    scope: Option<Scope>,
    state: Option<MemoryState>,
    contains: Option<String>,
    withdrawal: Option<u64>,
    newest_first: Option<bool>,
    after: Option<String>,
    limit: Limit,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct One {
    tenant: Option<TenantId>,
    id: MemoryId,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Vouching {
    tenant: Option<TenantId>,
    id: MemoryId,
    by: Option<UserId>,
}

/// With its state, and its authority for its author.
pub(super) fn shown(app: &App, memory: &Memory) -> Value {
    let mut json = json!(memory);
    if let Some(fields) = json.as_object_mut() {
        fields.insert("authority".into(), json!(app.warden.authority_of(memory)));
        fields.insert("state".into(), json!(MemoryState::of(memory, app.warden.now())));
    }
    json
}

pub fn list(app: &App, caller: &Caller, asked: Filter) -> Result<Value, Problem> {
    let query = MemoryQuery::default()
        .given(caller.known_tenants(&app.warden, asked.tenant)?, MemoryQuery::tenant)
        .given(caller.users(&app.warden, "author", asked.author)?, MemoryQuery::author)
        .given(asked.source, MemoryQuery::source)
        .given(asked.authority, MemoryQuery::authority)
        .given(asked.scope, MemoryQuery::scope)
        .given(asked.state, MemoryQuery::state)
        .given(asked.contains, MemoryQuery::contains)
        .given(asked.withdrawal, MemoryQuery::withdrawal)
        .given(asked.newest_first, MemoryQuery::newest_first)
        .given(asked.after, MemoryQuery::after)
        .limit(page_size(asked.limit));
    let page = app.warden.memories(&query)?;
    let items: Vec<_> = page.items.iter().map(|memory| shown(app, memory)).collect();
    Ok(json!({"items": items, "next": page.next}))
}

fn find(app: &App, caller: &Caller, asked: One) -> Result<Memory, Problem> {
    let memory = app
        .warden
        .memory(caller.known_tenants(&app.warden, asked.tenant)?.unwrap_or_default(), &asked.id)?;
    let is_seen = caller.sees(&app.warden, &memory.author);
    if is_seen { Ok(memory) } else { Err(unknown_memory(&asked.id).into()) }
}

/// One memory also has what withdrew it, its other versions, and what this caller can do about it.
pub fn one(app: &App, caller: &Caller, asked: One) -> Result<Value, Problem> {
    let (warden, memory) = (&app.warden, find(app, caller, asked)?);
    let mut withdrawals = Vec::new();
    for id in &memory.withdrawn_by {
        let found = warden.withdrawal(&memory.tenant, *id)?;
        withdrawals
            .extend(found.map(|one| json!({"id": id, "time": one.time, "cause": one.cause})));
    }
    let person = caller.person(None).ok().map(|own| own.unwrap_or_else(|| memory.author.clone()));
    let vouches = |by: &UserId| {
        matches!(memory.clone().confirm(&warden.policy(), by, warden.now()), Ok(Some(_)))
    };
    let may = [
        ("confirm", person.as_ref().is_some_and(vouches)),
        ("unconfirm", person.is_some_and(|by| memory.confirmed_by.contains(&by))),
        ("withdraw", memory.is_active() && caller.may_remove(&memory.author)),
        ("erase", !memory.erased && caller.may_remove(&memory.author)),
    ];
    let may: Vec<_> = may.into_iter().filter_map(|(act, may)| may.then_some(act)).collect();
    let mut history = warden.history(&memory.tenant, &memory.id)?;
    history.retain(|version| caller.sees(warden, &version.author));
    let mut json = shown(app, &memory);
    if let Some(fields) = json.as_object_mut() {
        fields.insert("history".into(), history.iter().map(|one| shown(app, one)).collect());
        fields.extend([("withdrawals".into(), withdrawals.into()), ("may".into(), may.into())]);
    }
    Ok(json)
}

fn confirmation(app: &App, caller: &Caller, asked: Vouching) -> Result<Confirm, Problem> {
    let by = caller.person(asked.by)?;
    let Memory { tenant, id, author, .. } =
        find(app, caller, One { tenant: asked.tenant, id: asked.id })?;
    Ok(Confirm::new(id, by.unwrap_or(author)).tenant(tenant))
}

pub fn confirm(app: &App, caller: &Caller, asked: Vouching) -> Result<Value, Problem> {
    let event = confirmation(app, caller, asked)?;
    app.warden.confirm(event.clone())?;
    Ok(shown(app, &app.warden.memory(event.tenant, event.memory)?))
}

pub fn unconfirm(app: &App, caller: &Caller, asked: Vouching) -> Result<Value, Problem> {
    Ok(json!({"withdrawn": app.acting(caller).unconfirm(confirmation(app, caller, asked)?)?}))
}

pub fn withdraw(app: &App, caller: &Caller, asked: One) -> Result<Withdrawal, Problem> {
    let Memory { tenant, id, .. } = changeable(app, caller, asked)?;
    Ok(app.acting(caller).withdraw_memory(tenant, id)?)
}

pub fn erase(app: &App, caller: &Caller, asked: One) -> Result<Erased, Problem> {
    let Memory { tenant, id, .. } = changeable(app, caller, asked)?;
    Ok(app.acting(caller).erase(&Erase::own_memory(id).tenant(tenant))?)
}

fn changeable(app: &App, caller: &Caller, asked: One) -> Result<Memory, Problem> {
    let memory = find(app, caller, asked)?;
    if !caller.may_remove(&memory.author) {
        return Err(
            Problem::forbidden("only its author or an operator removes a memory").field("id")
        );
    }
    Ok(memory)
}

pub fn why(app: &App, caller: &Caller, asked: One) -> Result<Lineage, Problem> {
    let Memory { tenant, id, .. } = find(app, caller, asked)?;
    let lineage = app.warden.why(&tenant, id)?;
    match caller.confined_to(&app.warden) {
        Some(user) => own_part(app, &tenant, user, lineage),
        None => Ok(lineage),
    }
}

/// The graph as far as another user's memories and sessions. What lies behind those is theirs.
fn own_part(
    app: &App,
    tenant: &TenantId,
    user: &UserId,
    mut whole: Lineage,
) -> Result<Lineage, Problem> {
    let (nodes, edges) = (std::mem::take(&mut whole.nodes), std::mem::take(&mut whole.edges));
    let (mut order, mut places) = (vec![0], HashMap::from([(0, 0)]));
    let (mut sources, mut users) = (BTreeSet::new(), BTreeSet::new());
    while let Some(&old) = order.get(whole.nodes.len()) {
        let Some(mut node) = nodes.get(old).cloned() else { break };
        let is_own = match &mut node {
            LineageNode::Memory { name, text, .. } => {
                let memory = app.warden.memory(tenant, &*name)?;
                if memory.author != *user && memory.scope == Scope::Private {
                    text.clear();
                }
                memory.author == *user
            }
            LineageNode::Session { name, .. } => {
                app.warden.owner(&*name)?.is_some_and(|(_, owner)| owner == *user)
            }
            LineageNode::Source { name, .. } => sources.insert(name.clone()),
            LineageNode::User { name, .. } => users.insert(name.clone()),
            _ => false,
        };
        for (_, origin) in edges.iter().filter(|(heir, _)| is_own && *heir == old) {
            let place = *places.entry(*origin).or_insert(order.len());
            order.extend((place == order.len()).then_some(*origin));
            whole.edges.push((whole.nodes.len(), place));
        }
        whole.nodes.push(node);
    }
    (whole.sources, whole.users) = (sources.into_iter().collect(), users.into_iter().collect());
    Ok(whole)
}
