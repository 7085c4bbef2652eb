//! Sessions and their questions.

use std::{sync::Arc, time::Duration};

use axum::{extract::Request, response::Response};
use memwarden::{AuditQuery, EventId, Page, Question, SessionId, Warden};
use memwarden_core::quoted;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::time::{Instant, sleep_until};

use super::input::{self, Listing, Within};
use crate::{
    app::App,
    auth::Caller,
    lanes::Kind,
    problem::{self, Problem},
};

/// How often a wait looks in the store, for an answer that another process recorded.
const POLL: Duration = Duration::from_millis(400);

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct OfSession {
    session: SessionId,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct OfCall {
    session: SessionId,
    call: EventId,
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
struct Wait {
    session: SessionId,
    call: EventId,
    wait: Option<Within<0, 120>>,
}

pub fn outline(app: &App, caller: &Caller, asked: OfSession) -> Result<Value, Problem> {
    caller.reach(&app.warden, &asked.session)?;
    Ok(json!({"sessions": app.warden.outline(asked.session)?}))
}

pub fn list(app: &App, caller: &Caller, asked: Listing) -> Result<Page<Question>, Problem> {
    Ok(app.warden.questions(&asked.within(app, caller)?)?)
}

pub fn one(app: &App, caller: &Caller, asked: OfCall) -> Result<Question, Problem> {
    caller.look_into(&app.warden, &asked.session)?;
    app.warden.question(asked.session, &asked.call)?.ok_or_else(|| {
        Problem::not_found("call", format!("the call {} has no open question", quoted(asked.call)))
    })
}

/// What became of a question, waiting for it to be answered if need be.
pub async fn answer(
    app: Arc<App>,
    caller: Arc<Caller>,
    request: Request,
) -> Result<Response, Problem> {
    let asked: Wait = input::query(request.uri())?;
    let deadline = Instant::now() + Duration::from_secs(asked.wait.map_or(0, |Within(wait)| wait));
    let _waiting = app.waiters.try_acquire().map_err(|_| app.overloaded("waiters"))?;
    let (mut answered, mut seen) = (app.answered.subscribe(), None);
    loop {
        let is_last = Instant::now() >= deadline || app.is_stopping();
        let Wait { session, call, .. } = asked.clone();
        let look = app.work(Kind::Queries, &caller, move |app, caller| {
            if seen.is_none() {
                caller.look_into(&app.warden, &session)?;
            }
            let latest = app
                .warden
                .audit(&history(&session).limit(1))?
                .items
                .first()
                .map(|record| record.id);
            let may_differ = is_last || seen.is_none() || latest != seen;
            Ok((latest, if may_differ { outcome(&app.warden, &session, &call)? } else { None }))
        });
        match look.await? {
            (_, Some(outcome)) => return problem::json(&outcome),
            _ if is_last => return problem::json(&json!({"state": "open"})),
            (latest, None) => seen = latest,
        }
        let here =
            async { while answered.recv().await.is_ok_and(|other| other != asked.session) {} };
        tokio::select! {
            () = here => {}
            () = sleep_until(deadline.min(Instant::now() + POLL)) => {}
            () = app.stopped() => {}
        }
    }
}

fn history(session: &SessionId) -> AuditQuery {
    AuditQuery::default().session(session).newest_first(true)
}

/// `None` while it is open. This only informs: the host runs nothing until the call itself is allowed.
fn outcome(warden: &Warden, session: &SessionId, call: &EventId) -> Result<Option<Value>, Problem> {
    if warden.waiting(session)?.iter().any(|open| open.call == *call) {
        return Ok(None);
    }
    let mut query = history(session);
    loop {
        let page = warden.audit(&query)?;
        for record in &page.items {
            let also = record.detail.get("also").and_then(Value::as_array).into_iter().flatten();
            if !also.chain(record.detail.get("id")).any(|id| id == call.as_str()) {
                continue;
            }
            let by = record.detail.get("by");
            return Ok(Some(match (record.op.as_str(), record.outcome.as_deref()) {
                (_, Some("error")) => continue,
                ("approve", _) => json!({"state": "approved", "by": by}),
                ("reject", _) => json!({"state": "rejected", "by": by}),
                (_, Some("confirm")) if !record.detail.contains_key("shadow") => {
                    json!({"state": "lapsed"})
                }
                _ => continue,
            }));
        }
        let never = || {
            Problem::not_found("call", format!("nobody was asked about the call {}", quoted(call)))
        };
        query = query.after(page.next.ok_or_else(never)?);
    }
}
