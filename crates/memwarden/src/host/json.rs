//! The host layer in JSON, for the sidecar and for Python.

use memwarden_core::{quoted, refuse, suggest};
use memwarden_policy::parse_json;
use memwarden_wire::transcript::{Message, ToolCall, well_formed};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::{Value, json};

use super::thread::{Host, Thread};
use crate::{Error, ErrorCode, EventId, Fields, Limits, Result, SessionId};

const OPS: &[&str] = &[
    "prepare", "replied", "admit", "ran", "begin", "user", "observe", "read", "note", "status",
    "typed", "recall", "keep", "aside",
];

/// A message may nest as deep as an event's value, inside the request.
const DEEPEST: usize = 120;

fn parse<T: DeserializeOwned>(fields: impl Into<Value>) -> Result<T> {
    serde_path_to_error::deserialize(fields.into()).map_err(|error| {
        Error::new(
            ErrorCode::Malformed,
            crate::visible(&error.to_string()).chars().take(400).collect::<String>(),
        )
    })
}

fn plain(answer: impl Serialize) -> Result<Value> {
    serde_json::to_value(answer)
        .map_err(|error| Error::new(ErrorCode::Malformed, error.to_string()))
}

/// Reads the named fields, and refuses any other.
macro_rules! fields {
    ($from:expr => $($(#[$meta:meta])* $name:ident: $type:ty),*) => {
        #[derive(Deserialize)]
        #[serde(deny_unknown_fields)]
        struct Given { $($(#[$meta])* $name: $type),* }
        let Given { $($name),* } = parse($from)?;
    };
}

impl Thread {
    /// Reads a request: its `thread`, and the rest for [`Host::step`]. What is past a limit inside it, such
    /// as one long message, is dealt with there.
    ///
    /// # Errors
    /// It is not a JSON object with a `thread`, or is larger than all that a session may hold.
    pub fn of_request(json: &[u8], limits: &Limits) -> Result<(Self, Fields)> {
        let mut whole = limits.clone();
        whole.event_bytes =
            limits.session_bytes.saturating_mul(2).max(Limits::default().session_bytes);
        (whole.event_scalars, whole.event_depth) = (whole.event_bytes / 16, DEEPEST);
        let Value::Object(mut fields) = parse_json(&well_formed(json), &whole)? else {
            refuse!(Malformed, "a step is a JSON object");
        };
        let Some(thread) = fields.remove("thread") else {
            refuse!(Malformed, "a step needs `thread`, with its `user` and `id`");
        };
        Ok((parse(thread)?, fields))
    }
}

impl Host<'_> {
    /// Calls the method with this name, on the fields of its parameters. The answer is an object.
    pub fn step(&self, op: &str, fields: Fields) -> Result<Value> {
        match op {
            "prepare" => plain(self.prepare(parse(fields)?)?),
            "replied" => plain(self.replied(parse(fields)?)?),
            "admit" => plain(self.admit(&parse(fields)?)?),
            "ran" => Ok(json!({ "warnings": self.ran(parse(fields)?)? })),
            "begin" => plain(self.begin(&parse(fields)?)?),
            "recall" => Ok(json!({ "memories": self.recall(&parse(fields)?)? })),
            "aside" => Ok(json!({ "session": self.aside(&parse(fields)?)? })),
            "user" => plain(self.user(&self.as_read(|| {
                fields!(fields => text: String);
                Ok(text)
            })?)?),
            "observe" => {
                let (text, source) = self.as_read(|| {
                    fields!(fields => text: String, source: String);
                    Ok((text, source))
                })?;
                Ok(json!({ "authority": self.observe(&text, &source)? }))
            }
            "read" => {
                fields!(fields => #[serde(default)] session: Option<SessionId>, messages: Vec<Message>);
                Ok(json!({ "warnings": self.read(session.as_ref(), &messages)? }))
            }
            "note" => {
                fields!(fields => message: Message);
                self.note(&message).map(|()| json!({}))
            }
            "status" => {
                fields!(fields => #[serde(default)] call: Option<ToolCall>);
                plain(self.status(call.as_ref())?)
            }
            "typed" => {
                fields!(fields => texts: Vec<String>);
                Ok(json!({ "typed": self.typed(&texts)? }))
            }
            "keep" => {
                fields!(fields => turn: EventId, quote: bool, facts: Vec<String>);
                Ok(json!({ "warnings": self.keep(&turn, quote, &facts)? }))
            }
            _ => refuse!(Malformed, "a thread has no step {}; {}", quoted(op), suggest(op, OPS)),
        }
    }

    /// The model may read a text even though its report is malformed.
    fn as_read<T>(&self, parse: impl FnOnce() -> Result<T>) -> Result<T> {
        parse().or_else(|error| {
            self.sit(|sitting| sitting.missed(&sitting.session(), "prompt:refused")).and(Err(error))
        })
    }
}
