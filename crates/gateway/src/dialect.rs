//! The three protocols, their JSON and their errors.

use std::{collections::HashSet, sync::LazyLock};

use axum::{
    http::{StatusCode, header::CONTENT_TYPE},
    response::{IntoResponse, Response},
};
use memwarden::Limits;
use memwarden_policy::{inexact_numbers, parse_json};
use memwarden_server::Refusal;
use memwarden_wire::transcript::well_formed;
use serde_json::{Value, json};

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Dialect {
    /// OpenAI's Chat Completions.
    Chat,
    /// OpenAI's Responses.
    Responses,
    /// Anthropic's Messages.
    Messages,
}

pub fn refusal(status: StatusCode, code: &'static str, message: impl Into<String>) -> Refusal {
    Refusal { status, code, message: message.into() }
}

pub fn bad_request(message: impl ToString) -> Refusal {
    refusal(StatusCode::BAD_REQUEST, "malformed", message.to_string())
}

/// `fault` never quotes the reply, which may have a call in it.
pub fn bad_reply(fault: &str) -> Refusal {
    refusal(StatusCode::BAD_GATEWAY, "upstream", format!("the provider's reply {fault}"))
}

/// Parses JSON that can be read in only one way. What is too large for an event is `host`'s to deal with.
pub fn parse(json: &[u8]) -> memwarden::Result<Value> {
    static LIMITS: LazyLock<Limits> = LazyLock::new(|| {
        let mut limits = Limits::default();
        (limits.event_bytes, limits.event_scalars, limits.event_depth) = (usize::MAX, 2 << 20, 120);
        limits
    });
    parse_json(json, &LIMITS).or_else(|_| parse_json(&well_formed(json), &LIMITS))
}

/// Refuses JSON that is written anew from `read`, if [`parse`] has made a string of a number in it.
pub fn check_numbers(read: &[u8], written: &str) -> Result<(), Refusal> {
    let numbers: HashSet<_> = inexact_numbers(read).filter_map(|place| read.get(place)).collect();
    if !numbers.is_empty() && written.split('"').any(|part| numbers.contains(part.as_bytes())) {
        return Err(bad_reply("has a number that is too long to pass on; make it a string"));
    }
    Ok(())
}

/// Reads and writes JSON of any shape without a panic. What is not there is null or empty.
pub trait Json {
    fn at(&self, key: &str) -> &Value;
    fn text(&self, key: &str) -> &str;
    fn list(&self, key: &str) -> &[Value];
    fn list_mut(&mut self, key: &str) -> &mut [Value];
    fn set(&mut self, key: &str, value: impl Into<Value>);
    fn remove(&mut self, key: &str) -> Value;
    /// Adds to a text, or starts it.
    fn append(&mut self, key: &str, more: &str);
}

impl Json for Value {
    fn at(&self, key: &str) -> &Value {
        self.get(key).unwrap_or(&Value::Null)
    }

    fn text(&self, key: &str) -> &str {
        self.at(key).as_str().unwrap_or_default()
    }

    fn list(&self, key: &str) -> &[Value] {
        self.at(key).as_array().map_or(&[], Vec::as_slice)
    }

    fn list_mut(&mut self, key: &str) -> &mut [Value] {
        self.get_mut(key).and_then(Value::as_array_mut).map(Vec::as_mut_slice).unwrap_or_default()
    }

    fn set(&mut self, key: &str, value: impl Into<Value>) {
        if self.is_null() {
            *self = json!({});
        }
        if let Some(fields) = self.as_object_mut() {
            fields.insert(key.into(), value.into());
        }
    }

    fn remove(&mut self, key: &str) -> Value {
        self.as_object_mut().and_then(|fields| fields.remove(key)).unwrap_or_default()
    }

    fn append(&mut self, key: &str, more: &str) {
        match self.get_mut(key) {
            Some(Value::String(text)) => text.push_str(more),
            _ => self.set(key, more),
        }
    }
}

impl Dialect {
    /// The key of a request's history.
    pub fn history(self) -> &'static str {
        if self == Self::Responses { "input" } else { "messages" }
    }

    /// An error as the provider would write it.
    pub fn error(self, refusal: &Refusal) -> Value {
        let (message, code) = (format!("memwarden: {}", refusal.message), refusal.code);
        tracing::info!(status = refusal.status.as_u16(), code, "refused");
        let kind = match (refusal.status.as_u16(), self) {
            (401, _) => "authentication_error",
            (403, _) => "permission_error",
            (404, Self::Messages) => "not_found_error",
            (413, Self::Messages) => "request_too_large",
            (..500, _) => "invalid_request_error",
            (_, Self::Messages) => "api_error",
            _ => "server_error",
        };
        match self {
            Self::Messages => json!({"type": "error", "error": {"type": kind, "message": message}}),
            _ => json!({"error": {"message": message, "type": kind, "param": null, "code": code}}),
        }
    }

    pub fn refuse(self, refusal: &Refusal) -> Response {
        let body = self.error(refusal).to_string();
        (refusal.status, [(CONTENT_TYPE, "application/json")], body).into_response()
    }
}
