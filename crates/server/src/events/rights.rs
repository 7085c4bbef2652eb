//! Which events each token may send.

use memwarden::{Content, Event, Remember, Scope, UserId};
use memwarden_core::quoted;

use crate::{
    problem::Problem,
    tokens::{Grant, Role},
};

const REPORTS: [&str; 5] = ["open", "user", "observe", "result", "close"];
const ACTS: [&str; 4] = ["call", "remember", "recall", "forget"];
const ANSWERS: [&str; 4] = ["approve", "reject", "confirm", "trust"];

fn permits(grant: &Grant, op: &str) -> bool {
    match grant.role {
        Role::Host => REPORTS.contains(&op) || ACTS.contains(&op),
        Role::Agent => ACTS.contains(&op),
        Role::Approver | Role::Relay => ANSWERS.contains(&op),
        Role::Operator => op == "revoke" || (grant.user.is_some() && ANSWERS.contains(&op)),
    }
}

fn refusal(grant: &Grant, op: &str) -> Problem {
    let unnamed = grant.role == Role::Operator && ANSWERS.contains(&op);
    let hint = if unnamed { ", unless it was made with --user" } else { "" };
    let detail = format!("a token with the role {} cannot send `{op}`{hint}", grant.role);
    Problem::forbidden(detail).field("op")
}

/// Refuses a known `op` before its fields are looked at. An unknown one is left to the parser.
pub(super) fn may_send(grant: &Grant, op: &str) -> Result<(), Problem> {
    let is_known = [&REPORTS[..], &ACTS, &ANSWERS, &["revoke"]].iter().any(|ops| ops.contains(&op));
    if is_known && !permits(grant, op) { Err(refusal(grant, op)) } else { Ok(()) }
}

/// Everything that can be checked without the store.
pub(super) fn check(grant: &Grant, event: &Event) -> Result<(), Problem> {
    if !permits(grant, event.op()) {
        return Err(refusal(grant, event.op()));
    }
    if let Some(own) = grant.session.as_ref().filter(|own| event.session() != Some(own)) {
        let detail = format!("this token reaches only the session {}", quoted(own));
        return Err(Problem::forbidden(detail).field("session"));
    }
    match event {
        Event::Open(open) => grant.tenants(Some(open.tenant.clone())).map(drop),
        Event::Revoke(revoke) => grant.tenants(Some(revoke.tenant.clone())).map(drop),
        Event::Confirm(confirm) => {
            grant.tenants(Some(confirm.tenant.clone()))?;
            in_own_name(grant, Some(&confirm.by))
        }
        Event::TrustSource(trust) => {
            grant.tenants(Some(trust.tenant.clone()))?;
            in_own_name(grant, Some(trust.by.as_ref().unwrap_or(&trust.user)))
        }
        Event::Approve(approve) => in_own_name(grant, approve.by.as_ref()),
        Event::Reject(reject) => in_own_name(grant, reject.by.as_ref()),
        Event::Remember(remember) if grant.role == Role::Agent => agent_remembers(remember),
        _ => Ok(()),
    }
}

fn in_own_name(grant: &Grant, by: Option<&UserId>) -> Result<(), Problem> {
    match &grant.user {
        Some(own) if by != Some(own) => {
            let detail = format!("this token answers only as {}; leave out `by`", quoted(own));
            Err(Problem::forbidden(detail).field("by"))
        }
        _ => Ok(()),
    }
}

fn first_given<const N: usize>(fields: [(&'static str, bool); N]) -> Option<&'static str> {
    fields.into_iter().find_map(|(field, is_given)| is_given.then_some(field))
}

/// A quote would be above the floor, and who finds a memory is for the host to say.
fn agent_remembers(event: &Remember) -> Result<(), Problem> {
    let field = first_given([
        ("quote", matches!(event.content, Content::Quote(_))),
        ("example", !matches!(event.content, Content::Text(_))),
        ("scope", event.scope != Scope::Private),
        ("metadata", !event.metadata.is_empty()),
        ("vector", event.vector.is_some()),
    ]);
    field.map_or(Ok(()), |field| {
        let detail = format!("an agent remembers only private `text`; `{field}` is for the host");
        Err(Problem::forbidden(detail).field(field))
    })
}
