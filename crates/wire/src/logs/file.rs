//! Finding the conversations in a file, one JSON value at a time.

use std::io::{BufRead, Read};

use memwarden_core::Limits;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::{
    LogError, Step,
    dialogue::Steps,
    exchanges::Exchanges,
    json::{Node, Source},
    record::{Record, are_messages},
    rows::Rows,
};

const SHAPES: &str =
    "expected a list of messages, an object that holds one, or a message with a `role`";

/// The steps of a file's conversations. It ends with the first error.
pub struct Log<R> {
    input: R,
    /// The limits of one message, which may hold images that never become part of an event.
    limits: Limits,
    line: usize,
    steps: Steps,
    rows: Rows,
    exchanges: Exchanges,
    /// How the input ended, once it has.
    end: Option<Result<(), LogError>>,
}

impl<R: BufRead> Iterator for Log<R> {
    type Item = Result<Step, LogError>;

    fn next(&mut self) -> Option<Self::Item> {
        while self.steps.ready.is_empty() && self.end.is_none() {
            self.end = match self.read() {
                Ok(true) => continue,
                Ok(false) if self.steps.has_messages => Some(Ok(())),
                Ok(false) => Some(Err(LogError {
                    line: 1,
                    cause: format!("there are no messages in it; {SHAPES}"),
                })),
                Err(error) => Some(Err(error)),
            };
            self.rows.close(&mut self.steps);
            self.exchanges.close(&mut self.steps);
        }
        self.steps.ready.pop_front().map(Ok).or_else(|| self.end.replace(Ok(()))?.err().map(Err))
    }
}

impl<R: BufRead> Log<R> {
    /// A log in any of the layouts and formats that we know.
    pub fn new(input: R, limits: &Limits) -> Self {
        let mut limits = limits.clone();
        limits.event_bytes = usize::MAX;
        let (steps, rows, exchanges) = Default::default();
        Self { input, limits, line: 1, steps, rows, exchanges, end: None }
    }

    /// Reads one JSON value, if there is one.
    fn read(&mut self) -> Result<bool, LogError> {
        let Some(json) = self.next_value()? else { return Ok(false) };
        let limits = self.limits.clone();
        let source = Source::new(&json, self.line, &limits);
        self.value(source.root(), true)?;
        self.line = source.last_line();
        Ok(true)
    }

    /// A conversation or a row. At the `top` of the file it may also be a list of them.
    fn value(&mut self, node: Node<'_>, top: bool) -> Result<(), LogError> {
        let record = if let Some(list) = node.list() {
            if top && !list.is_empty() && !is_history(&list)? {
                list.into_iter().try_for_each(|node| self.value(node, false))?;
                return Ok(());
            }
            Record::of_list(&list)?
        } else {
            let object = node.object()?.ok_or_else(|| node.error(SHAPES))?;
            if Rows::takes(&object)? {
                self.exchanges.close(&mut self.steps);
                return self.rows.add(&object, &mut self.steps);
            }
            Record::of(&object)?
        };
        if record.is_empty() {
            return Err(node.error(SHAPES));
        }
        self.rows.close(&mut self.steps);
        self.exchanges.add(node.line(), record, &mut self.steps);
        Ok(())
    }

    fn error(&self, cause: impl ToString) -> LogError {
        LogError { line: self.line, cause: cause.to_string() }
    }

    fn next_value(&mut self) -> Result<Option<Box<RawValue>>, LogError> {
        loop {
            match self
                .input
                .fill_buf()
                .map(|bytes| bytes.first().copied())
                .map_err(|error| self.error(error))?
            {
                None => return Ok(None),
                Some(b'[' | b'{') => break,
                Some(b'\n') => self.line += 1,
                // Files that were joined keep their byte order marks.
                Some(b' ' | b'\t' | b'\r' | 0xef | 0xbb | 0xbf) => {}
                Some(_) => return Err(self.error(SHAPES)),
            }
            self.input.consume(1);
        }
        let limit = self.limits.session_bytes;
        let mut bounded = self.input.by_ref().take(limit as u64);
        let read = Box::deserialize(&mut serde_json::Deserializer::from_reader(&mut bounded));
        let is_cut = bounded.limit() == 0;
        read.map(Some).map_err(|error| {
            if is_cut {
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
}

/// Whether a list is one conversation, rather than a list of them or of a transcript's rows.
fn is_history(list: &[Node<'_>]) -> Result<bool, LogError> {
    let first = list.first().map_or(Ok(None), |first| first.object())?;
    Ok(first.is_some_and(|first| first.text("role").is_some() && first.get("messages").is_none())
        || are_messages(list)?)
}
