//! Finding the conversations in a file, one JSON value at a time.

use std::io::{BufRead, Read};

use memwarden_core::{
    Limits, SessionId,
    event::{Close, Open},
};
use memwarden_policy::parse_json;
use serde::{Deserialize, de::IgnoredAny};
use serde_json::{Value, value::RawValue};

use super::{Conversation, Format, Step};

const SHAPES: &str =
    "expected a list of messages, an object with `messages`, or a message with a `role`";

/// Why a log cannot be read on.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{line}: {cause}")]
pub struct LogError {
    /// The line, from 1.
    pub line: usize,
    /// What is wrong there.
    pub cause: String,
}

/// A file of conversations. Each becomes a session, named by a prefix and its number in the file.
pub struct Log<'l, F> {
    format: Format,
    prefix: String,
    limits: &'l Limits,
    /// The limits of one message, which may hold images that never become part of an event.
    message_limits: Limits,
    report: F,
    conversations: usize,
    open: Option<Conversation<'l>>,
    line: usize,
    /// How far into the current JSON value lines have been counted.
    counted: usize,
}

#[derive(Deserialize)]
struct Shape<'j> {
    role: Option<IgnoredAny>,
    #[serde(borrow)]
    messages: Option<&'j RawValue>,
    #[serde(borrow)]
    system: Option<&'j RawValue>,
}

impl<'l, E: From<LogError>, F: FnMut(usize, Step) -> Result<(), E>> Log<'l, F> {
    /// `report` gets each step, with the line on which its message starts.
    pub fn new(format: Format, prefix: String, limits: &'l Limits, report: F) -> Self {
        let mut message_limits = limits.clone();
        message_limits.event_bytes = usize::MAX;
        let (conversations, open, line, counted) = (0, None, 1, 0);
        Self { format, prefix, limits, message_limits, report, conversations, open, line, counted }
    }

    /// Reads to the end of the input.
    ///
    /// # Errors
    /// The first thing that is not a conversation in this format, or the first error of `report`.
    pub fn read(mut self, mut input: impl BufRead) -> Result<(), E> {
        while let Some(json) = self.next_value(&mut input)? {
            self.counted = 0;
            self.value(json.get(), &json, true)?;
            self.advance(json.get(), json.get().len());
        }
        self.close()
    }

    fn error(&self, cause: impl ToString) -> LogError {
        LogError { line: self.line, cause: cause.to_string() }
    }

    fn next_value(&mut self, input: &mut impl BufRead) -> Result<Option<Box<RawValue>>, LogError> {
        loop {
            match input.fill_buf().map_err(|error| self.error(error))?.first() {
                None => return Ok(None),
                Some(b'[' | b'{') => break,
                Some(b'\n') => self.line += 1,
                // Files that were joined keep their byte order marks.
                Some(b' ' | b'\t' | b'\r' | 0xef | 0xbb | 0xbf) => {}
                Some(_) => return Err(self.error(SHAPES)),
            }
            input.consume(1);
        }
        let limit = self.limits.session_bytes;
        let mut bounded = input.take(limit as u64);
        let read = Box::deserialize(&mut serde_json::Deserializer::from_reader(&mut bounded));
        read.map(Some).map_err(|error| {
            if bounded.limit() == 0 {
                return self.error(format!(
                    "the JSON that starts here is past the limit of {limit} bytes \
                     (`limits.session_bytes` in the policy); save one conversation a line"
                ));
            }
            let message = error.to_string();
            let cause = message.rsplit_once(" at line ").map_or(&*message, |(cause, _)| cause);
            if error.is_io() {
                return self.error(cause);
            }
            let cause =
                format!("not valid JSON: {cause}, in the value that starts on line {}", self.line);
            LogError { line: self.line + error.line().saturating_sub(1), cause }
        })
    }

    /// Counts the lines of `whole` up to the offset `to`.
    fn advance(&mut self, whole: &str, to: usize) {
        if let Some(passed) = whole.get(self.counted..to) {
            self.line += passed.matches('\n').count();
            self.counted = to;
        }
    }

    fn enter(&mut self, whole: &str, part: &RawValue) {
        self.advance(whole, part.get().as_ptr().addr() - whole.as_ptr().addr());
    }

    fn list<'j>(&self, json: &'j RawValue) -> Result<Vec<&'j RawValue>, LogError> {
        serde_json::from_str(json.get()).map_err(|_| self.error(SHAPES))
    }

    /// A conversation. At the `top` of the file it may also be a list of them, or one message.
    fn value(&mut self, whole: &str, json: &RawValue, top: bool) -> Result<(), E> {
        self.enter(whole, json);
        if json.get().starts_with('[') {
            let items = self.list(json)?;
            let is_conversation = |json: &&RawValue| {
                json.get().starts_with('[')
                    || serde_json::from_str::<Shape<'_>>(json.get())
                        .is_ok_and(|s| s.messages.is_some())
            };
            if top && items.first().is_some_and(is_conversation) {
                return items.iter().try_for_each(|item| self.value(whole, item, false));
            }
            return self.conversation(whole, None, &items);
        }
        match serde_json::from_str(json.get()) {
            Ok(Shape { messages: Some(messages), system, .. }) => {
                self.conversation(whole, system, &self.list(messages)?)
            }
            Ok(Shape { role: Some(_), .. }) if top => self.part(json, Conversation::message),
            _ => Err(self.error(SHAPES).into()),
        }
    }

    fn conversation(
        &mut self,
        whole: &str,
        system: Option<&RawValue>,
        messages: &[&RawValue],
    ) -> Result<(), E> {
        self.close()?;
        if let Some(system) = system {
            self.part(system, Conversation::system)?;
        }
        for message in messages {
            self.enter(whole, message);
            self.part(message, Conversation::message)?;
        }
        self.close()
    }

    fn part(
        &mut self,
        json: &RawValue,
        read: fn(&mut Conversation<'l>, Value) -> memwarden_core::Result<Vec<Step>>,
    ) -> Result<(), E> {
        let mut conversation = match self.open.take() {
            Some(open) => open,
            None => {
                self.conversations += 1;
                let session = SessionId::from(format!("{}#{}", self.prefix, self.conversations));
                (self.report)(self.line, Step::Event(Open::new(&session, "user").into()))?;
                Conversation::new(self.format, session, self.limits)
            }
        };
        let steps = parse_json(json.get().as_bytes(), &self.message_limits)
            .and_then(|value| read(&mut conversation, value))
            .map_err(|error| self.error(error))?;
        self.open = Some(conversation);
        steps.into_iter().try_for_each(|step| (self.report)(self.line, step))
    }

    fn close(&mut self) -> Result<(), E> {
        let Some(open) = self.open.take() else { return Ok(()) };
        (self.report)(self.line, Step::Event(Close::new(open.session()).into()))
    }
}
