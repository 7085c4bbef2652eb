//! What both formats share: who said what, and which result belongs to which call.

use std::collections::{HashMap, VecDeque};

use memwarden_core::{
    Error, ErrorCode, EventId, Fields, Limits, Result, SessionId,
    event::{Call, Event, Message, Observe, ToolResult},
    refuse,
};
use memwarden_policy::parse_json;
use serde_json::Value;

use super::{Format, Step};

/// Turns the messages of one conversation, in order, into the events of one open session.
#[derive(Debug)]
pub struct Conversation<'l> {
    format: Format,
    session: SessionId,
    limits: &'l Limits,
    /// How often each call id has been used. Some servers number calls afresh in every step.
    uses: HashMap<String, usize>,
    /// For each id in the log, the latest turn that used it and its calls that still lack a result.
    waiting: HashMap<String, (usize, VecDeque<EventId>)>,
    turn: usize,
    steps: Vec<Step>,
}

/// A message's content: its text, and the kinds of its other parts.
#[derive(Default)]
pub(crate) struct Parts {
    pub texts: Vec<String>,
    pub others: Vec<String>,
}

impl<'l> Conversation<'l> {
    /// A conversation with no messages yet.
    pub fn new(format: Format, session: SessionId, limits: &'l Limits) -> Self {
        let (uses, waiting, steps) = Default::default();
        Self { format, session, limits, uses, waiting, turn: 0, steps }
    }

    /// Its session.
    pub fn session(&self) -> &SessionId {
        &self.session
    }

    /// The events of a system prompt that stands outside the messages.
    ///
    /// # Errors
    /// It is neither text nor a list of parts.
    pub fn system(&mut self, content: Value) -> Result<Vec<Step>> {
        self.instruct(content).map(|()| std::mem::take(&mut self.steps))
    }

    /// The events of the next message.
    ///
    /// # Errors
    /// It is not a message of this format.
    pub fn message(&mut self, message: Value) -> Result<Vec<Step>> {
        let mut message = object(message, "a message")?;
        let role = need_text(&mut message, "role", "a message")?.to_ascii_lowercase();
        self.turn += usize::from(role != "assistant");
        let read = match self.format {
            Format::OpenAi => self.openai(&role, message),
            Format::Anthropic => self.anthropic(&role, message),
        };
        let steps = std::mem::take(&mut self.steps);
        read.map(|()| steps)
    }

    fn report(&mut self, event: impl Into<Event>) {
        self.steps.push(Step::Event(event.into()));
    }

    /// What has no text, or none that we can vouch for, is an empty observation: it only lowers the floor.
    pub(crate) fn attach(&mut self, kinds: Vec<String>) {
        for kind in kinds {
            self.report(Observe::new(&self.session, format!("attachment:{kind}"), ""));
        }
    }

    pub(crate) fn observe(&mut self, source: &str, text: String) {
        self.report(Observe::new(&self.session, source, text));
    }

    pub(crate) fn instruct(&mut self, content: Value) -> Result<()> {
        let Parts { texts, others } = Parts::of(content)?;
        texts.into_iter().for_each(|text| self.observe("system", text));
        self.attach(others);
        Ok(())
    }

    /// However many parts it has, it is one of the five messages that can ask for a tool.
    pub(crate) fn say(&mut self, texts: &[String]) {
        if !texts.is_empty() {
            self.report(Message::new(&self.session, texts.join("\n")));
        }
    }

    /// `key` is what the call's result will name it by.
    pub(crate) fn call(&mut self, key: String, tool: String, args: Value) {
        let mut id = if key.is_empty() { "call".into() } else { key.clone() };
        while let Some(uses) = self.uses.get_mut(&id) {
            *uses += 1;
            id = format!("{id}#{uses}");
        }
        self.uses.insert(id.clone(), 1);
        let (id, args) = (EventId::from(id), self.arguments(args));
        let (turn, waiting) = self.waiting.entry(key).or_default();
        if std::mem::replace(turn, self.turn) != self.turn {
            waiting.clear();
        }
        match args {
            Ok(args) => {
                waiting.push_back(id.clone());
                self.report(Call::new(&self.session, id, tool).args(args));
            }
            Err(error) => {
                let error = Error::new(error.code(), format!("the call's arguments: {error}"));
                self.steps.push(Step::BadCall { session: self.session.clone(), id, error });
            }
        }
    }

    fn arguments(&self, args: Value) -> Result<Fields> {
        match args {
            Value::Null => Ok(Fields::new()),
            Value::String(json) if json.trim().is_empty() => Ok(Fields::new()),
            Value::String(json) => object(parse_json(json.as_bytes(), self.limits)?, "their JSON"),
            args => object(args, "their JSON"),
        }
    }

    /// A result whose content is text and attachments.
    pub(crate) fn answer(&mut self, key: &str, content: Value, failed: bool) -> Result<()> {
        let is_part = |part: &Value| part.get("type").is_some_and(Value::is_string);
        let is_content = match &content {
            Value::Array(parts) => !parts.is_empty() && parts.iter().all(is_part),
            other => other.is_string(),
        };
        if !is_content {
            self.result(key, content, failed);
            return Ok(());
        }
        let Parts { texts, others } = Parts::of(content)?;
        let parse = |text: String| parse_json(text.as_bytes(), self.limits).unwrap_or(text.into());
        let value = match <[Value; 1]>::try_from(texts.into_iter().map(parse).collect::<Vec<_>>()) {
            Ok([only]) => only,
            Err(several) => several.into(),
        };
        self.result(key, value, failed);
        self.attach(others);
        Ok(())
    }

    pub(crate) fn result(&mut self, key: &str, value: Value, failed: bool) {
        match self.waiting.get_mut(key).and_then(|(_, calls)| calls.pop_front()) {
            Some(call) if failed => self.report(ToolResult::error(&self.session, call, value)),
            Some(call) => self.report(ToolResult::value(&self.session, call, value)),
            // The log was trimmed, or the call was unreadable. The model read this all the same.
            None => match value {
                Value::String(text) => self.observe("unmatched-result", text),
                value => self.observe("unmatched-result", value.to_string()),
            },
        }
    }
}

impl Parts {
    pub fn of(content: Value) -> Result<Self> {
        let mut parts = Self::default();
        for (kind, mut part) in blocks(content)? {
            match kind.as_str() {
                "text" | "input_text" | "output_text" => {
                    parts.texts.push(need_text(&mut part, "text", "a text part")?);
                }
                _ => parts.others.push(kind),
            }
        }
        Ok(parts)
    }
}

/// The parts of a message's content, each with its `type`. Plain text is one part.
pub(crate) fn blocks(content: Value) -> Result<Vec<(String, Fields)>> {
    let block = |part| match part {
        Value::String(_) => Ok(("text".into(), Fields::from_iter([("text".into(), part)]))),
        part => {
            let mut part = object(part, "a part of `content`")?;
            Ok((need_text(&mut part, "type", "a part of `content`")?.to_ascii_lowercase(), part))
        }
    };
    match content {
        Value::Null => Ok(Vec::new()),
        Value::Array(parts) => parts.into_iter().map(block).collect(),
        Value::String(_) => Ok(vec![block(content)?]),
        _ => refuse!(Malformed, "`content` must be text or a list of parts"),
    }
}

pub(crate) fn object(value: Value, what: &str) -> Result<Fields> {
    match value {
        Value::Object(fields) => Ok(fields),
        _ => refuse!(Malformed, "{what} must be an object"),
    }
}

pub(crate) fn take(fields: &mut Fields, key: &str) -> Value {
    fields.remove(key).unwrap_or_default()
}

pub(crate) fn text(fields: &mut Fields, key: &str) -> Option<String> {
    match take(fields, key) {
        Value::String(text) => Some(text),
        _ => None,
    }
}

pub(crate) fn need_text(fields: &mut Fields, key: &str, what: &str) -> Result<String> {
    text(fields, key)
        .ok_or_else(|| Error::new(ErrorCode::Malformed, format!("{what} needs `{key}`, as text")))
}
