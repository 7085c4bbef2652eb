//! `POST /v1/events`.

mod parse;
mod refused;
mod rights;

use std::{sync::Arc, time::Instant};

use axum::{extract::Request, http::HeaderMap, response::Response};
use memwarden::{
    Answer, Error, Event, Recollection, Warden,
    trace::{ReadKind, RefusedRead},
};
use memwarden_core::session::unknown_session;

use self::parse::Batch;
use crate::{
    app::{App, Happening},
    auth::Caller,
    body::{self, Limit, Refused},
    lanes::Kind,
    problem::{Problem, json},
    provenance,
    tokens::Role,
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
            let mut room = warden.policy().limits().event_bytes;
            let each = batch.events.into_iter().enumerate().map(|(index, (header, event))| {
                let (mut happening, start) = (Happening::from(&event), Instant::now());
                let key = key.map(|key| format!("{key}/{index}"));
                let outcome = match event {
                    Event::Recall(_) if room == 0 => Err(no_room()),
                    event => answer(warden, caller, event, key, &mut happening),
                };
                if let Ok(Answer::Recalled { memories, .. }) = &outcome {
                    let size = |one: &Recollection| one.text.len() + fields_size(&one.metadata);
                    room = room.saturating_sub(memories.iter().map(size).sum());
                }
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

fn fields_size(fields: &memwarden::Fields) -> usize {
    serde_json::to_vec(fields).map_or(0, |json| json.len())
}

/// A short request must not make a long answer. The recall is not run, so its session has read nothing.
fn no_room() -> Error {
    let message = "the earlier recalls of this array have returned more than `limits.event_bytes`; \
                   send this one in another request";
    Error::past("event_bytes", message.into())
}

fn answer(
    warden: &Warden,
    grant: &Caller,
    event: Event,
    key: Option<String>,
    happening: &mut Happening,
) -> memwarden::Result<Answer> {
    let is_read = matches!(event, Event::Message(_) | Event::Observe(_) | Event::ToolResult(_));
    let reader = event.session().filter(|_| is_read).cloned();
    let event = match &grant.tenant {
        Some(tenant) => warden.event_in(tenant, event).inspect(|own| *happening = own.into()),
        None => Ok(event),
    };
    let outcome = event.and_then(|event| {
        let actor = matches!(event, Event::Revoke(_)).then(|| {
            let user = grant.user.as_ref().map(ToString::to_string);
            warden.acting_as(&user.unwrap_or_else(|| format!("token:{}", grant.token.id)))
        });
        let warden = actor.as_ref().unwrap_or(warden);
        match key {
            Some(key) => warden.apply_once(&key, event),
            None => warden.apply(event),
        }
    });
    // It may have overtaken its session's `open`.
    if let (Err(error), Some(session)) = (&outcome, reader)
        && *error == unknown_session(&session)
    {
        let read = RefusedRead { session, kind: ReadKind::Text };
        warden.refusals(grant.tenant.as_ref()).record(&read)?;
    }
    outcome
}
