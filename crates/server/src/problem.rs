//! Responses, and errors: a request's are problem documents (RFC 9457).

use std::io;

use axum::{
    http::{HeaderValue, StatusCode, header},
    response::{IntoResponse, Response},
};
use memwarden::{Error, ErrorCode};
use serde::Serialize;
use serde_json::{Value, json};

/// Why the server could not start.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct StartError(String);

impl StartError {
    pub(crate) fn new(message: impl Into<String>) -> Self {
        Self(message.into())
    }
}

impl From<io::Error> for StartError {
    fn from(error: io::Error) -> Self {
        Self(format!("cannot start the server: {error}"))
    }
}

pub(crate) fn json(value: &impl Serialize) -> Result<Response, Problem> {
    let body = serde_json::to_vec(value).map_err(|_| Problem::internal())?;
    Ok(([(header::CONTENT_TYPE, "application/json")], body).into_response())
}

#[derive(Debug, Clone)]
pub(crate) struct Problem {
    pub status: StatusCode,
    pub code: &'static str,
    pub detail: String,
    /// The key, parameter or header at fault.
    field: Option<String>,
    /// The place in an array of the event at fault.
    index: Option<usize>,
    /// The answer that a trace would give to the event that was refused.
    answer: Option<Box<Value>>,
}

/// A problem's code, which a response carries for the log.
#[derive(Clone, Copy)]
pub(crate) struct Code(pub &'static str);

impl Problem {
    pub fn new(status: StatusCode, code: &'static str, detail: impl Into<String>) -> Self {
        Self { status, code, detail: detail.into(), field: None, index: None, answer: None }
    }

    pub fn malformed(detail: impl Into<String>) -> Self {
        Self::new(StatusCode::BAD_REQUEST, "malformed", detail)
    }

    pub fn invalid(field: &str, detail: impl Into<String>) -> Self {
        Self::malformed(detail).field(field)
    }

    pub fn too_large(detail: impl Into<String>) -> Self {
        Self::new(StatusCode::PAYLOAD_TOO_LARGE, "limit", detail)
    }

    pub fn unauthenticated(reason: &str, detail: impl Into<String>) -> Self {
        let problem = Self::new(StatusCode::UNAUTHORIZED, "unauthenticated", detail);
        problem.field("Authorization").answer(json!({"reason": reason}))
    }

    pub fn forbidden(detail: impl Into<String>) -> Self {
        Self::new(StatusCode::FORBIDDEN, "not_permitted", detail)
    }

    pub fn not_found(field: &str, detail: impl Into<String>) -> Self {
        Self::new(StatusCode::NOT_FOUND, "not_found", detail).field(field)
    }

    pub fn overloaded() -> Self {
        let detail = "the server is past its capacity; try again";
        Self::new(StatusCode::SERVICE_UNAVAILABLE, "overloaded", detail)
    }

    pub fn internal() -> Self {
        Self::new(StatusCode::INTERNAL_SERVER_ERROR, "internal", "the server failed; see its log")
    }

    pub fn field(self, field: &str) -> Self {
        Self { field: Some(field.into()), ..self }
    }

    pub fn answer(self, answer: Value) -> Self {
        Self { answer: Some(answer.into()), ..self }
    }

    /// Whether the same request may succeed later.
    pub fn is_passing(&self) -> bool {
        matches!(self.status, StatusCode::TOO_MANY_REQUESTS | StatusCode::SERVICE_UNAVAILABLE)
    }

    /// Places the problem at an event of an array.
    pub fn at(self, index: Option<usize>) -> Self {
        let Some(place) = index else { return self };
        Self { index, detail: format!("event {place}: {}", self.detail), ..self }
    }
}

impl From<Error> for Problem {
    fn from(error: Error) -> Self {
        let (status, code) = match error.code() {
            ErrorCode::Malformed => (StatusCode::BAD_REQUEST, "malformed"),
            ErrorCode::Limit => (StatusCode::PAYLOAD_TOO_LARGE, "limit"),
            ErrorCode::NotFound => (StatusCode::NOT_FOUND, "not_found"),
            ErrorCode::NotPermitted => (StatusCode::FORBIDDEN, "not_permitted"),
            ErrorCode::Closed => (StatusCode::CONFLICT, "closed"),
            ErrorCode::IdReused => (StatusCode::CONFLICT, "id_reused"),
            ErrorCode::NoQuestion => (StatusCode::CONFLICT, "no_question"),
            ErrorCode::Damaged => (StatusCode::CONFLICT, "damaged"),
            _ => {
                // What the store says of itself is for the operator, not for whoever holds a token.
                tracing::error!(%error, "the store failed");
                let detail = match error.code() {
                    ErrorCode::Model => {
                        "the embedding model failed; the server's log has the cause"
                    }
                    _ => "the store failed; try again",
                };
                return Self::new(StatusCode::SERVICE_UNAVAILABLE, "store", detail);
            }
        };
        let detail = error.to_string();
        let field = error.limit().map(|limit| format!("limits.{limit}"));
        let field = field.or_else(|| field_named_in(&detail).map(str::to_owned));
        Self { field, ..Self::new(status, code, detail) }
    }
}

/// The key that one of the library's messages is about.
fn field_named_in(message: &str) -> Option<&str> {
    const OPENINGS: [(&str, &str); 11] = [
        ("unknown op", "op"),
        ("a session id", "session"),
        ("there is no session", "session"),
        ("there is no tenant", "tenant"),
        ("a user's name", "user"),
        ("a tenant's name", "tenant"),
        ("an event's id", "id"),
        ("the id ", "id"),
        ("a memory's id", "memory"),
        ("a source", "source"),
        ("a tool's name", "tool"),
    ];
    const LEAD_INS: [&str; 5] =
        ["unknown key `", "needs the key `", "exactly one of `", "takes its `", "duplicate key `"];
    if let Some((_, field)) = OPENINGS.iter().find(|(words, _)| message.starts_with(words)) {
        return Some(field);
    }
    let named = LEAD_INS.iter().find_map(|words| Some(message.split_once(words)?.1));
    Some(named.or_else(|| message.strip_prefix('`'))?.split_once('`')?.0)
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        let Self { status, code, detail, field, index, answer } = self;
        let mut body = json!({
            "type": "about:blank",
            "title": status.canonical_reason(),
            "status": status.as_u16(),
            "code": code,
            "detail": detail,
            "field": field,
            "index": index,
        });
        if let Some(fields) = body.as_object_mut() {
            fields.retain(|_, value| !value.is_null());
            if let Some(Value::Object(answer)) = answer.map(|answer| *answer) {
                fields.extend(answer);
            }
        }
        let kind = [(header::CONTENT_TYPE, "application/problem+json")];
        let mut response = (status, kind, body.to_string()).into_response();
        response.extensions_mut().insert(Code(code));
        let (name, value) = match status {
            StatusCode::UNAUTHORIZED => (header::WWW_AUTHENTICATE, "Bearer"),
            StatusCode::TOO_MANY_REQUESTS | StatusCode::SERVICE_UNAVAILABLE => {
                (header::RETRY_AFTER, "1")
            }
            _ => return response,
        };
        response.headers_mut().insert(name, HeaderValue::from_static(value));
        response
    }
}
