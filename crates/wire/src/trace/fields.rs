//! From a JSON object to an event, with errors that name the field.

use std::time::Duration;

use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{Action, Expect, Header, Line};
use memwarden_core::{
    Error, ErrorCode, EventId, Fields, MemoryId, Result, SessionId, Source, ToolName, UserId,
    event::{
        Approve, Call, Close, Confirm, Content, Event, Forget, Message, Observe, Open, OpenChild,
        Recall, Reject, Remember, Revoke, Speaker, Target, ToolResult, TrustSource,
    },
    quoted, refuse, suggest,
};

/// Each `op`, with its keys beside `tag` and `expect`.
const OPS: &[(&str, &[&str])] = &[
    (
        "open",
        &[
            "session",
            "user",
            "tenant",
            "view",
            "user_authority",
            "time_zone",
            "project",
            "parent",
            "keep",
        ],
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
    ("approve", &["session", "call", "by", "always", "up_to", "under", "seconds", "also", "trust"]),
    ("reject", &["session", "call", "by", "also"]),
    ("trust", &["source", "user", "tenant", "by"]),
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
        call: None,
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
                .replace("expected u64", "expected a whole number")
                .chars()
                .take(300)
                .collect();
            Error::new(
                ErrorCode::Malformed,
                format!("`{key}`: {}", memwarden_core::visible(&cause)),
            )
        })
    }

    fn need<T: DeserializeOwned>(&mut self, key: &str) -> Result<T> {
        let op = if key == "op" { self.op.into() } else { format!("`{}`", self.op) };
        self.get(key)?
            .ok_or_else(|| Error::new(ErrorCode::Malformed, format!("{op} needs the key `{key}`")))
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

    /// Overwrites a default.
    fn set<T: DeserializeOwned>(&mut self, key: &str, field: &mut T) -> Result<()> {
        self.get(key).map(|given| given.into_iter().for_each(|given| *field = given))
    }

    fn event(&mut self) -> Result<Event> {
        if self.op == "confirm" {
            let memory: MemoryId = self.need("memory")?;
            let mut event = Confirm::new(memory, self.need::<UserId>("by")?);
            self.set("tenant", &mut event.tenant)?;
            return Ok(event.into());
        }
        if self.op == "trust" {
            let source: Source = self.need("source")?;
            let mut event = TrustSource::new(source, self.need::<UserId>("user")?);
            self.set("tenant", &mut event.tenant)?;
            event.by = self.get("by")?;
            return Ok(event.into());
        }
        if self.op == "revoke" {
            let targets = [
                self.get("source")?.map(Target::Source),
                self.get("user")?.map(Target::User),
                self.get("memory")?.map(Target::Memory),
            ];
            let mut event = Revoke::new(self.one_of("`source`, `user` and `memory`", targets)?);
            self.set("tenant", &mut event.tenant)?;
            return Ok(event.into());
        }
        let session: SessionId = self.need("session")?;
        Ok(match self.op {
            "open" => self.open(session)?,
            "user" => {
                let id = self.get("id")?;
                let mut event = Message::new(session, self.need::<String>("text")?);
                (event.id, event.tools, event.time) = (id, self.get("tools")?, self.get("time")?);
                event.into()
            }
            "observe" => {
                let speakers = [
                    self.get("source")?.map(Speaker::Source),
                    self.get("from")?.map(Speaker::Session),
                ];
                let mut event = Observe::reply(&session, &session, "");
                event.speaker = self.one_of("`source` and `from`", speakers)?;
                (event.id, event.text) = (self.get("id")?, self.need("text")?);
                event.into()
            }
            "call" => {
                let (id, tool): (EventId, ToolName) = (self.need("id")?, self.need("tool")?);
                let Some(args) = self.object("args")? else {
                    refuse!(Malformed, "`call` needs the key `args`")
                };
                Call::new(session, id, tool).args(args).into()
            }
            "result" => {
                // A null is a value like any other, unless it stands beside an error.
                let error = self.take("error");
                let value =
                    self.fields.remove("value").filter(|value| error.is_none() || !value.is_null());
                let report = if error.is_some() { ToolResult::error } else { ToolResult::value };
                let outcome = self.one_of("`value` and `error`", [value, error])?;
                report(session, self.need::<EventId>("call")?, outcome).into()
            }
            "remember" => self.remember(session)?.into(),
            "recall" => self.recall(Recall::new(session))?.into(),
            "forget" => {
                let (id, memory): (EventId, MemoryId) = (self.need("id")?, self.need("memory")?);
                Forget::new(session, id, memory).into()
            }
            "approve" => {
                let mut event = Approve::new(session, self.need::<EventId>("call")?);
                (event.by, event.always) = (self.get("by")?, self.get("always")?);
                event.up_to = self.object("up_to")?.unwrap_or_default();
                event.under = self.object("under")?.unwrap_or_default();
                (event.seconds, event.trust) = (self.get("seconds")?, self.get("trust")?);
                self.set("also", &mut event.also)?;
                event.into()
            }
            "reject" => {
                let mut event = Reject::new(session, self.need::<EventId>("call")?);
                self.set("also", &mut event.also)?;
                event.by = self.get("by")?;
                event.into()
            }
            "close" => Close::new(session).into(),
            other => refuse!(Malformed, "`{other}` is not an event"),
        })
    }

    fn open(&mut self, session: SessionId) -> Result<Event> {
        if let Some(parent) = self.get::<SessionId>("parent")? {
            let mut event = OpenChild::new(session, parent);
            event.keep = self.get("keep")?;
            if let Some((key, _)) = self.fields.iter().find(|(_, value)| !value.is_null()) {
                refuse!(
                    Malformed,
                    "an `open` with `parent` takes its `{key}` from the parent; leave it out"
                );
            }
            return Ok(event.into());
        }
        if self.take("keep").is_some() {
            refuse!(Malformed, "`keep` needs a `parent`");
        }
        let mut event = Open::new(session, self.need::<UserId>("user")?);
        self.set("view", &mut event.view)?;
        self.set("user_authority", &mut event.user_authority)?;
        self.set("tenant", &mut event.tenant)?;
        (event.time_zone, event.project) = (self.get("time_zone")?, self.get("project")?);
        Ok(event.into())
    }

    fn remember(&mut self, session: SessionId) -> Result<Remember> {
        let contents = [
            self.get("text")?.map(Content::Text),
            self.get("quote")?.map(Content::Quote),
            self.get("example")?.map(Content::Example),
        ];
        let mut event = Remember::text(session, "");
        event.content = self.one_of("`text`, `quote` and `example`", contents)?;
        event.id = self.get("id")?;
        self.set("scope", &mut event.scope)?;
        self.set("risk", &mut event.risk)?;
        event.metadata = self.object("metadata")?.unwrap_or_default();
        (event.expires, event.vector) = (self.get("expires")?, self.get("vector")?);
        Ok(event)
    }

    fn recall(&mut self, mut event: Recall) -> Result<Recall> {
        (event.id, event.query, event.ids) =
            (self.get("id")?, self.get("query")?, self.get("ids")?);
        self.set("limit", &mut event.limit)?;
        self.set("min_authority", &mut event.min_authority)?;
        event.metadata = self.object("metadata")?.unwrap_or_default();
        event.vector = self.get("vector")?;
        Ok(event)
    }
}
