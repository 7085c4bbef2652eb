//! From a JSON object to an event, with errors that name the field.

use std::{sync::Arc, time::Duration};

use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{Action, Expect, Header, Line};
use crate::{
    Error, ErrorCode, Fields, Result,
    event::{
        Approve, Call, Close, Confirm, Content, Event, Forget, Message, Observe, Open, OpenChild,
        Outcome, Recall, Reject, Remember, Revoke, Speaker, Target, ToolResult,
    },
    quoted, refuse, suggest,
};

/// Each `op`, with its keys beside `tag` and `expect`.
const OPS: &[(&str, &[&str])] = &[
    (
        "open",
        &["session", "user", "tenant", "view", "user_authority", "time_zone", "parent", "keep"],
    ),
    ("user", &["session", "id", "text", "tools", "time"]),
    ("observe", &["session", "id", "text", "source", "from"]),
    ("call", &["session", "id", "tool", "args"]),
    ("result", &["session", "call", "value", "error"]),
    (
        "remember",
        &[
            "session", "id", "text", "quote", "example", "scope", "risk", "metadata", "expires",
            "vector",
        ],
    ),
    ("recall", &["session", "id", "query", "ids", "limit", "min_authority", "metadata", "vector"]),
    ("forget", &["session", "id", "memory"]),
    ("approve", &["session", "call", "by", "always"]),
    ("reject", &["session", "call", "by"]),
    ("confirm", &["memory", "by", "tenant"]),
    ("revoke", &["source", "user", "memory", "tenant"]),
    ("close", &["session"]),
    ("wait", &["seconds"]),
];

pub(super) fn line(json: Value) -> Result<Line> {
    let Value::Object(fields) = json else {
        refuse!(Malformed, "an event is a JSON object, one to a line")
    };
    let mut fields = Reader { op: "an event", fields };
    let given: String = fields.need("op")?;
    let Some((op, keys)) = OPS.iter().find(|(op, _)| op.eq_ignore_ascii_case(&given)) else {
        let ops: Vec<_> = OPS.iter().map(|(op, _)| *op).collect();
        refuse!(Malformed, "unknown op {}; {}", quoted(&given), suggest(&given, &ops));
    };
    fields.op = op;
    let tag = fields.get("tag")?;
    let expect = fields.take("expect").map(Expect::parse).transpose()?;
    if let Some(key) = fields.fields.keys().find(|key| !keys.contains(&key.as_str())) {
        let hint = suggest(key, &[keys, &["tag", "expect"][..]].concat());
        refuse!(Malformed, "unknown key {} in `{op}`; {hint}", quoted(key));
    }
    let text = |key| fields.fields.get(key).and_then(Value::as_str);
    let header = Header {
        op: (*op).into(),
        session: text("session").map(Into::into),
        id: text("id").map(Into::into),
        tag,
        expect,
    };
    let action = if *op == "wait" {
        Action::Wait(fields.seconds()?)
    } else {
        Action::Event(fields.event()?)
    };
    Ok(Line { header, action })
}

struct Reader {
    op: &'static str,
    fields: Fields,
}

impl Reader {
    /// A field's JSON. A null is the same as leaving it out.
    fn take(&mut self, key: &str) -> Option<Value> {
        self.fields.remove(key).filter(|value| !value.is_null())
    }

    fn get<T: DeserializeOwned>(&mut self, key: &str) -> Result<Option<T>> {
        self.take(key).map(serde_json::from_value).transpose().map_err(|error| {
            let cause: String = error
                .to_string()
                .replace("expected usize", "expected a whole number")
                .chars()
                .take(300)
                .collect();
            Error::new(ErrorCode::Malformed, format!("`{key}`: {}", crate::values::visible(&cause)))
        })
    }

    fn need<T: DeserializeOwned>(&mut self, key: &str) -> Result<T> {
        let op = if key == "op" { self.op.into() } else { format!("`{}`", self.op) };
        self.get(key)?
            .ok_or_else(|| Error::new(ErrorCode::Malformed, format!("{op} needs the key `{key}`")))
    }

    fn or<T: DeserializeOwned>(&mut self, key: &str, default: T) -> Result<T> {
        Ok(self.get(key)?.unwrap_or(default))
    }

    fn object(&mut self, key: &str) -> Result<Option<Fields>> {
        match self.take(key) {
            None => Ok(None),
            Some(Value::Object(fields)) => Ok(Some(fields)),
            Some(_) => refuse!(Malformed, "`{key}` must be a JSON object"),
        }
    }

    fn one_of<T, const N: usize>(&self, keys: &str, choices: [Option<T>; N]) -> Result<T> {
        let mut given = choices.into_iter().flatten();
        match (given.next(), given.next()) {
            (Some(only), None) => Ok(only),
            _ => refuse!(Malformed, "`{}` needs exactly one of {keys}", self.op),
        }
    }

    fn seconds(&mut self) -> Result<Duration> {
        let seconds = Duration::try_from_secs_f64(self.need("seconds")?);
        seconds.map_err(|_| Error::new(ErrorCode::Malformed, "`seconds` is negative or too large"))
    }

    fn event(&mut self) -> Result<Event> {
        if self.op == "confirm" {
            let (memory, by) = (self.need("memory")?, self.need("by")?);
            return Ok(
                Confirm { memory, by, tenant: self.get("tenant")?.unwrap_or_default() }.into()
            );
        }
        if self.op == "revoke" {
            let targets = [
                self.get("source")?.map(Target::Source),
                self.get("user")?.map(Target::User),
                self.get("memory")?.map(Target::Memory),
            ];
            let target = self.one_of("`source`, `user` and `memory`", targets)?;
            return Ok(Revoke { target, tenant: self.get("tenant")?.unwrap_or_default() }.into());
        }
        let session = self.need("session")?;
        Ok(match self.op {
            "open" => self.open(session)?,
            "user" => Message {
                session,
                id: self.get("id")?,
                text: self.need("text")?,
                tools: self.get("tools")?,
                time: self.get("time")?,
            }
            .into(),
            "observe" => {
                let speakers = [
                    self.get("source")?.map(Speaker::Source),
                    self.get("from")?.map(Speaker::Session),
                ];
                let speaker = self.one_of("`source` and `from`", speakers)?;
                Observe { session, id: self.get("id")?, text: self.need("text")?, speaker }.into()
            }
            "call" => {
                let (id, tool) = (self.need("id")?, self.need("tool")?);
                let Some(args) = self.object("args")? else {
                    refuse!(Malformed, "`call` needs the key `args`")
                };
                Call { session, id, tool, args: Arc::new(args) }.into()
            }
            "result" => {
                // A null is a value like any other, unless it stands beside an error.
                let error = self.take("error");
                let value =
                    self.fields.remove("value").filter(|value| error.is_none() || !value.is_null());
                let outcome = self.one_of(
                    "`value` and `error`",
                    [value.map(Outcome::Value), error.map(Outcome::Error)],
                )?;
                ToolResult { session, call: self.need("call")?, outcome }.into()
            }
            "remember" => self.remember(session)?.into(),
            "recall" => self.recall(Recall::new(session))?.into(),
            "forget" => {
                Forget { session, id: self.need("id")?, memory: self.need("memory")? }.into()
            }
            "approve" => Approve {
                session,
                call: self.need("call")?,
                by: self.get("by")?,
                always: self.get("always")?,
            }
            .into(),
            "reject" => Reject { session, call: self.need("call")?, by: self.get("by")? }.into(),
            "close" => Close { session }.into(),
            other => refuse!(Malformed, "`{other}` is not an event"),
        })
    }

    fn open(&mut self, session: crate::SessionId) -> Result<Event> {
        if let Some(parent) = self.get("parent")? {
            let keep = self.get("keep")?;
            if let Some((key, _)) = self.fields.iter().find(|(_, value)| !value.is_null()) {
                refuse!(
                    Malformed,
                    "an `open` with `parent` takes its `{key}` from the parent; leave it out"
                );
            }
            return Ok(OpenChild { session, parent, keep }.into());
        }
        if self.take("keep").is_some() {
            refuse!(Malformed, "`keep` needs a `parent`");
        }
        let open = Open::new(session, self.need::<crate::UserId>("user")?);
        let (view, user_authority) =
            (self.or("view", open.view)?, self.or("user_authority", open.user_authority)?);
        let (tenant, time_zone) = (self.get("tenant")?.unwrap_or_default(), self.get("time_zone")?);
        Ok(Open { tenant, view, user_authority, time_zone, ..open }.into())
    }

    fn remember(&mut self, session: crate::SessionId) -> Result<Remember> {
        let contents = [
            self.get("text")?.map(Content::Text),
            self.get("quote")?.map(Content::Quote),
            self.get("example")?.map(Content::Example),
        ];
        let event = Remember::new(session, self.one_of("`text`, `quote` and `example`", contents)?);
        Ok(Remember {
            id: self.get("id")?,
            scope: self.or("scope", event.scope)?,
            risk: self.or("risk", event.risk)?,
            metadata: self.object("metadata")?.unwrap_or_default(),
            expires: self.get("expires")?,
            vector: self.get("vector")?,
            ..event
        })
    }

    fn recall(&mut self, event: Recall) -> Result<Recall> {
        Ok(Recall {
            id: self.get("id")?,
            query: self.get("query")?,
            ids: self.get("ids")?,
            limit: self.or("limit", event.limit)?,
            min_authority: self.or("min_authority", event.min_authority)?,
            metadata: self.object("metadata")?.unwrap_or_default(),
            vector: self.get("vector")?,
            ..event
        })
    }
}
