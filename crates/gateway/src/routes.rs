//! Which routes are gated, which pass, and which are refused.

use std::sync::Arc;

use axum::{
    body::{Body, HttpBody},
    extract::{Request, State},
    http::{Method, StatusCode},
    response::Response,
};
use memwarden_wire::providers::has_call;

use crate::{
    Gateway, Result, caller,
    dialect::{Dialect, bad_reply, parse, refusal},
    exchange, upstream,
};

enum Route {
    Gated(Dialect),
    /// It cannot return a call.
    Harmless,
    /// It returns what the provider has stored, which passes if it has no call.
    Stored,
}

/// Only what is listed passes, and only under a path that every server reads in the same way.
fn route(method: &Method, path: &str) -> Option<Route> {
    let segments: Vec<_> = upstream::unversioned(path).strip_prefix('/')?.split('/').collect();
    // A model's name may have a slash or a colon in it.
    let is_model = segments.first() == Some(&"models") && !path.contains("..");
    let is_plain = |segment: &&str| {
        let plain = if is_model {
            segment.replace("%2F", "").replace("%3A", "")
        } else {
            (*segment).into()
        };
        plain.starts_with(|c: char| c.is_ascii_alphanumeric())
            && plain.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-.:@".contains(&byte))
    };
    if !segments.iter().all(is_plain) {
        return None;
    }
    Some(match (method.as_str(), segments.as_slice()) {
        ("POST", ["chat", "completions"]) => Route::Gated(Dialect::Chat),
        ("POST", ["responses"]) => Route::Gated(Dialect::Responses),
        ("POST", ["messages"]) => Route::Gated(Dialect::Messages),
        ("GET", ["models", ..])
        | ("POST", ["embeddings" | "moderations" | "completions"])
        | ("POST", ["messages", "count_tokens"] | ["responses", "input_tokens"])
        // Not a file's content, which may be a batch's replies.
        | (_, ["files"] | ["files", _])
        | (_, ["images" | "audio" | "videos" | "uploads" | "vector_stores", ..]) => Route::Harmless,
        (_, ["responses", _, ..] | ["conversations", ..] | ["chat", "completions", ..]) => Route::Stored,
        _ => return None,
    })
}

pub async fn answer(State(gateway): State<Arc<Gateway>>, request: Request) -> Response {
    let route = route(request.method(), request.uri().path());
    let dialect = match route {
        Some(Route::Gated(dialect)) => dialect,
        _ if request.headers().contains_key("anthropic-version") => Dialect::Messages,
        _ => Dialect::Chat,
    };
    forward(gateway, route, request).await.unwrap_or_else(|refusal| dialect.refuse(&refusal))
}

async fn forward(
    gateway: Arc<Gateway>,
    route: Option<Route>,
    request: Request,
) -> Result<Response> {
    let (head, body) = request.into_parts();
    let thread = caller::thread(&gateway, &head).await?;
    let ungated = |why: &str| refusal(StatusCode::FORBIDDEN, "ungated", why);
    let is_stored = match route {
        Some(Route::Gated(dialect)) => {
            return exchange::run(gateway, dialect, thread, head, body).await;
        }
        Some(route) => matches!(route, Route::Stored),
        None => {
            return Err(ungated(
                "this route may return calls that cannot be gated; use POST /v1/chat/completions, \
                 /v1/responses or /v1/messages",
            ));
        }
    };
    let body = (!body.is_end_stream()).then(|| reqwest::Body::wrap_stream(body.into_data_stream()));
    let (mut reply, body) = gateway.options.upstream.send(&head, body).await?;
    if !is_stored || !reply.status.is_success() {
        return Ok(Response::from_parts(reply, Body::new(body)));
    }
    let bytes = upstream::whole(&mut reply, body).await?;
    if !bytes.is_empty() && has_call(&parse(&bytes).map_err(|_| bad_reply("is not plain JSON"))?) {
        return Err(ungated("what the provider has stored has a call, which cannot be gated"));
    }
    Ok(Response::from_parts(reply, bytes.into()))
}
