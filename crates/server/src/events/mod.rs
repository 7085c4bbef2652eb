//! `POST /v1/events`.

mod debts;
mod parse;
mod rights;

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use axum::{
    extract::Request,
    http::{HeaderMap, StatusCode},
    response::Response,
};
pub(crate) use debts::{Debts, collect_debts};
use memwarden::{Answer, Event};

use self::parse::Batch;
use crate::{
    app::{App, Happening},
    auth::Caller,
    body::{self, Limit, Refused},
    lanes::Kind,
    problem::{Problem, json},
    provenance,
    tokens::{Grant, Role},
};

pub(crate) async fn post(
    app: Arc<App>,
    caller: Arc<Caller>,
    request: Request,
) -> Result<Response, Problem> {
    // A task of its own outlives the connection: a read is recorded or lowers its floor, whoever hangs up.
    let task = tokio::spawn(async move {
        let (head, body) = request.into_parts();
        let (Refused { problem, reads }, sent) =
            match app.receive(&caller, &head.headers, body, Limit::event).await {
                Ok(received) => match submit(&app, &caller, head.headers, &received.bytes).await {
                    Ok(outcome) => return outcome,
                    Err(problem) => {
                        (Refused { problem, reads: received.reads().await }, Some(received))
                    }
                },
                Err(refused) => (refused, None),
            };
        if problem.status != StatusCode::UNAUTHORIZED {
            let body = sent.as_ref().map(|sent| &*sent.bytes);
            debts::incur(
                &app,
                &caller,
                reads.into_iter().map(|read| read.session).collect(),
                &problem,
                body,
            )
            .await?;
        }
        Err(problem)
    });
    task.await.unwrap_or_else(|_| Err(Problem::internal()))
}

/// The outer error means that the firewall has not seen all of the request. The inner one is its refusal.
async fn submit(
    app: &Arc<App>,
    caller: &Arc<Caller>,
    headers: HeaderMap,
    body: &axum::body::Bytes,
) -> Result<Result<Response, Problem>, Problem> {
    let kind = match caller.role {
        _ if body.len() > body::ORDINARY => Kind::Bulk,
        Role::Agent => Kind::Agents,
        _ => Kind::Events,
    };
    let body = body.clone();
    app.timed(kind, caller, move |app, caller, waited| {
        let source = provenance::source(&headers)?;
        let key = idempotency_key(&headers)?;
        let batch = Batch::parse(&body, app.warden.policy().limits(), caller, source.as_ref())?;
        let mut replies = Vec::with_capacity(batch.events.len());
        let sessions = batch.events.iter().flat_map(|(_, event)| rights::sessions(event));
        let owed = app.debts.settle(app, caller, sessions, &body)?;
        for (index, (header, event)) in batch.events.into_iter().enumerate() {
            let key = key.map(|key| format!("{key}/{index}"));
            let outcome = answer(app, caller, event, key, waited);
            if let Some(fault) = outcome.as_ref().err().filter(|error| error.is_fault()) {
                return Err(Problem::from(fault.clone()).at(batch.is_array.then_some(index)));
            }
            replies.push((header, outcome));
        }
        app.debts.paid(owed);
        Ok(match replies.as_slice() {
            [(header, outcome)] if !batch.is_array => match outcome {
                Ok(_) => json(&header.reply(outcome)),
                Err(error) => {
                    let reply = serde_json::to_value(header.reply(outcome)).unwrap_or_default();
                    Err(Problem::from(error.clone()).answer(reply))
                }
            },
            all => {
                json(&all.iter().map(|(header, outcome)| header.reply(outcome)).collect::<Vec<_>>())
            }
        })
    })
    .await
}

fn idempotency_key(headers: &HeaderMap) -> Result<Option<&str>, Problem> {
    const HEADER: &str = "Idempotency-Key";
    let Some(key) = headers.get(HEADER) else { return Ok(None) };
    let key = key.to_str().ok().filter(|key| (1..=200).contains(&key.len()));
    let detail = || format!("`{HEADER}` must have from 1 to 200 printable ASCII characters");
    key.map(Some).ok_or_else(|| Problem::invalid(HEADER, detail()))
}

fn answer(
    app: &App,
    grant: &Grant,
    event: Event,
    key: Option<String>,
    waited: Duration,
) -> memwarden::Result<Answer> {
    let (happening, start) = (Happening::from(&event), Instant::now());
    let outcome = rights::within_tenant(&app.warden, grant, &event).and_then(|()| match key {
        Some(key) => app.warden.apply_once(&key, event),
        None => app.warden.apply(event),
    });
    app.announce(happening, &outcome, waited + start.elapsed());
    outcome
}
