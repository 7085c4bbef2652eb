//! Looking at memories, and removing one's own. Nothing here becomes a session's evidence, so none of it belongs in a prompt.

use std::collections::{BTreeSet, HashMap};

use memwarden::{
    Authority, Erase, Erased, Lineage, LineageNode, Memory, MemoryId, MemoryQuery, MemoryState,
    Scope, TenantId, UserId, Withdrawal,
};
use memwarden_core::memory::unknown_memory;
use serde::Deserialize;
use serde_json::{Value, json};

use super::input::{Given, Limit, page_size};
use crate::{app::App, auth::Caller, problem::Problem, tokens::Role};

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

/// With its state, and its authority for its author.
fn shown(app: &App, memory: &Memory) -> Value {
    let mut json = json!(memory);
    if let Some(fields) = json.as_object_mut() {
        fields.insert("authority".into(), json!(memory.authority()));
        fields.insert("state".into(), json!(MemoryState::of(memory, app.warden.now())));
    }
    json
}

pub fn list(app: &App, caller: &Caller, asked: Filter) -> Result<Value, Problem> {
    let query = MemoryQuery::default()
        .given(caller.tenants(asked.tenant)?, MemoryQuery::tenant)
        .given(caller.users(&app.warden, "author", asked.author)?, MemoryQuery::author)
        .given(asked.source, MemoryQuery::source)
        .given(asked.authority, MemoryQuery::authority)
        .given(asked.scope, MemoryQuery::scope)
        .given(asked.state, MemoryQuery::state)
        .given(asked.contains, MemoryQuery::contains)
        .given(asked.newest_first, MemoryQuery::newest_first)
        .given(asked.after, MemoryQuery::after)
        .limit(page_size(asked.limit));
    let page = app.warden.memories(&query)?;
    let items: Vec<_> = page.items.iter().map(|memory| shown(app, memory)).collect();
    Ok(json!({"items": items, "next": page.next}))
}

fn find(app: &App, caller: &Caller, asked: One) -> Result<Memory, Problem> {
    let memory = app.warden.memory(caller.one_tenant(asked.tenant)?, &asked.id)?;
    let is_seen = caller.sees(&app.warden, &memory.author);
    if is_seen { Ok(memory) } else { Err(unknown_memory(&asked.id).into()) }
}

pub fn one(app: &App, caller: &Caller, asked: One) -> Result<Value, Problem> {
    Ok(shown(app, &find(app, caller, asked)?))
}

pub fn withdraw(app: &App, caller: &Caller, asked: One) -> Result<Withdrawal, Problem> {
    let Memory { tenant, id, .. } = changeable(app, caller, asked)?;
    Ok(app.warden.withdraw_memory(tenant, id)?)
}

pub fn erase(app: &App, caller: &Caller, asked: One) -> Result<Erased, Problem> {
    let Memory { tenant, id, .. } = changeable(app, caller, asked)?;
    Ok(app.warden.erase(&Erase::own_memory(id).tenant(tenant))?)
}

/// A curator sees everyone's memories, but removes only their own.
fn changeable(app: &App, caller: &Caller, asked: One) -> Result<Memory, Problem> {
    let memory = find(app, caller, asked)?;
    if caller.role == Role::Approver && caller.user.as_ref() != Some(&memory.author) {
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
