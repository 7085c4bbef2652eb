//! The host layer's steps, so that a program in any language can send transcripts in place of events.

use std::{sync::Arc, time::Instant};

use axum::{extract::Request, response::Response};
use memwarden::{TenantId, host::Thread};

use super::input::{self, Nothing};
use crate::{
    app::App,
    auth::Caller,
    body::{Limit, without_bom},
    lanes::Kind,
    problem::{Problem, json},
};

/// Each ends in the name of its step.
pub const PATHS: [&str; 14] = [
    "/v1/prepare",
    "/v1/replied",
    "/v1/admit",
    "/v1/ran",
    "/v1/thread/begin",
    "/v1/thread/user",
    "/v1/thread/observe",
    "/v1/thread/read",
    "/v1/thread/note",
    "/v1/thread/status",
    "/v1/thread/typed",
    "/v1/thread/recall",
    "/v1/thread/keep",
    "/v1/thread/aside",
];

/// A transcript up to this size does not queue behind larger ones.
const ORDINARY: usize = 1 << 20;

pub async fn post(
    path: &'static str,
    app: Arc<App>,
    caller: Arc<Caller>,
    request: Request,
) -> Result<Response, Problem> {
    let (op, (head, body)) = (path.rsplit('/').next().unwrap_or_default(), request.into_parts());
    let received = app.receive(&caller, &head.headers, body, Limit::transcript).await;
    let received = received.map_err(|refused| refused.problem)?;
    let kind = if received.bytes.len() > ORDINARY { Kind::Bulk } else { Kind::Events };
    app.timed(kind, &caller, move |app, caller, waited| {
        let start = Instant::now();
        input::query::<Nothing>(&head.uri)?;
        let request = without_bom(&received.bytes);
        let (mut thread, fields) = Thread::of_request(request, app.warden.policy().limits())?;
        thread.tenant =
            caller.one_tenant(Some(thread.tenant).filter(|named| *named != TenantId::default()))?;
        let host = app.warden.host(thread).recording();
        let answer = host.step(op, fields);
        if !answer.as_ref().is_err_and(memwarden::Error::is_fault) {
            for (event, outcome) in host.events() {
                app.announce((&event).into(), &outcome, waited + start.elapsed());
            }
        }
        json(&answer?)
    })
    .await
}
