//! The host layer's steps, so that a program in any language can send transcripts in place of events.

use std::{borrow::Cow, sync::Arc, time::Instant};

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
        let request = well_formed(without_bom(&received.bytes));
        let (mut thread, fields) = Thread::of_request(&request, app.warden.policy().limits())?;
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

/// Puts U+FFFD for each half of a surrogate pair that stands alone. JavaScript writes one for an emoji that
/// was cut in two, and it would otherwise stop its thread for as long as it stayed in the history.
fn well_formed(json: &[u8]) -> Cow<'_, [u8]> {
    let unit = |at: usize| {
        let digits = json.get(at..at + 6)?.strip_prefix(b"\\u")?;
        u16::from_str_radix(str::from_utf8(digits).ok()?, 16).ok()
    };
    let (mut mended, mut at) = (Cow::Borrowed(json), 0);
    while let Some(gap) = json.get(at..).and_then(|rest| rest.iter().position(|b| *b == b'\\')) {
        at += gap;
        at += match (unit(at), unit(at + 6)) {
            (Some(0xd800..0xdc00), Some(0xdc00..0xe000)) => 12,
            (Some(0xd800..0xe000), _) => {
                if let Some(escape) = mended.to_mut().get_mut(at..at + 6) {
                    escape.copy_from_slice(b"\\ufffd");
                }
                6
            }
            _ => 2,
        };
    }
    mended
}
