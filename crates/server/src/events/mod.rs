//! `POST /v1/events`.

mod parse;
mod refused;
mod rights;

use std::{sync::Arc, time::Instant};

use axum::{extract::Request, http::HeaderMap, response::Response};
use memwarden::{Answer, Event, Warden, trace::RefusedRead};
use memwarden_core::session::unknown_session;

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
        let body = sent.as_ref().map(|sent| &*sent.bytes);
        refused::lower(&app, &caller, reads, &problem, body).await?;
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
        let replies = app.warden.refusals(caller.tenant.as_ref()).attempt(&body, |warden| {
            let each = batch.events.into_iter().enumerate().map(|(index, (header, event))| {
                let (happening, start) = (Happening::from(&event), Instant::now());
                let outcome =
                    answer(warden, caller, event, key.map(|key| format!("{key}/{index}")));
                app.announce(happening, &outcome, waited + start.elapsed());
                match outcome {
                    Err(fault) if fault.is_fault() => {
                        Err(Problem::from(fault).at(batch.is_array.then_some(index)))
                    }
                    outcome => Ok((header, outcome)),
                }
            });
            each.collect::<Result<Vec<_>, _>>()
        })?;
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
    warden: &Warden,
    grant: &Grant,
    event: Event,
    key: Option<String>,
) -> memwarden::Result<Answer> {
    let is_read = matches!(event, Event::Message(_) | Event::Observe(_) | Event::ToolResult(_));
    let reader = event.session().filter(|_| is_read).cloned();
    let outcome = rights::within_tenant(warden, grant, &event).and_then(|()| match key {
        Some(key) => warden.apply_once(&key, event),
        None => warden.apply(event),
    });
    // It may have overtaken its session's `open`.
    if let (Err(error), Some(session)) = (&outcome, reader)
        && *error == unknown_session(&session)
    {
        let read = RefusedRead { session, is_result: false, call: None };
        warden.refusals(grant.tenant.as_ref()).record(&read)?;
    }
    outcome
}
