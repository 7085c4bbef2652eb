//! Finding the messages in a record: a saved run, a request, or a request with its response.

use memwarden_core::Fields;
use serde_json::{Value, json};

use super::{
    LogError,
    dialogue::Message,
    json::{Node, Object},
};
use crate::{providers, transcript::Item};

/// How deep in other values the messages may be. Each level is one more pass over them.
const DEEPEST: usize = 8;
/// The parts of a key that holds what was sent, and of one that holds what came back.
const REQUEST: &[&str] =
    &["request", "req", "input", "inputs", "body", "kwargs", "params", "payload"];
#[rustfmt::skip]
const RESPONSE: &[&str] = &[
    "response", "responses", "resp", "res", "output", "outputs", "choices", "completion", "reply", "result",
    "message",
];
/// What we take from a request. A log's other keys may have the names of settings by chance.
#[rustfmt::skip]
const SETTINGS: &[&str] = &[
    "model", "mcp_servers", "web_search_options", "search_parameters", "data_sources", "container",
    "cached_content", "cachedContent", "extra_body",
];
const CALLS: &[&str] = &["tool_calls", "toolCalls", "function_call", "functionCall", "toolUse"];

/// The messages of one record.
#[derive(Default)]
pub(super) struct Record {
    /// What was read before any message: the system prompt and the request's settings.
    pub preamble: Vec<Message>,
    /// Its lists of messages that hold a prompt. There is usually one.
    pub histories: Vec<Vec<Message>>,
    /// What follows them.
    pub response: Vec<Message>,
    pub response_id: Option<String>,
    pub previous_response_id: Option<String>,
    /// Whether it has the `input` of Responses, and whether it has a whole body, which names its model.
    has_input: bool,
    has_model: bool,
    /// The records inside it.
    pub inner: Vec<Record>,
    /// Whether it has a list of messages, if only an empty one.
    has_list: bool,
    /// Whether its messages make a call.
    has_calls: bool,
    /// The first call that stands outside them.
    stray_call: Option<LogError>,
}

pub(super) fn are_messages(list: &[Node<'_>]) -> Result<bool, LogError> {
    for node in list {
        if node.object()?.is_some_and(|object| object.is_message()) {
            return Ok(true);
        }
    }
    Ok(false)
}

impl Record {
    /// A bare list of messages.
    pub fn of_list(list: &[Node<'_>]) -> Result<Self, LogError> {
        let mut record = Self::default();
        record.messages(list, false).map(|()| record)
    }

    pub fn of(object: &Object<'_>) -> Result<Self, LogError> {
        let mut record = Self::default();
        record.object(object, false, 0)?;
        // Beside messages that make calls, it is a copy or what a test expects.
        record.stray_call.take().filter(|_| !record.has_calls).map_or(Ok(record), Err)
    }

    /// Whether the provider may have kept earlier turns. An `input` is only what a request adds, and
    /// the rest of the body says to what.
    pub fn may_lack_history(&self) -> bool {
        let mut items = self
            .histories
            .iter()
            .flatten()
            .chain(&self.response)
            .flat_map(|message| &message.items);
        self.has_input
            && !self.has_model
            && items.any(|item| matches!(item, Item::Reply { kept: true, .. }))
    }

    pub fn is_empty(&self) -> bool {
        !self.has_list && self.inner.is_empty()
    }

    fn messages(&mut self, list: &[Node<'_>], is_response: bool) -> Result<(), LogError> {
        let messages =
            list.iter().map(|node| Message::read(*node)).collect::<Result<Vec<_>, _>>()?;
        let mut items = messages.iter().flat_map(|message| &message.items);
        self.has_calls |=
            items.any(|item| matches!(item, Item::Reply { calls, .. } if !calls.is_empty()));
        self.has_list = true;
        if is_response && !messages.iter().any(Message::is_prompt) {
            self.response.extend(messages);
        } else if !messages.is_empty() {
            self.histories.push(messages);
        }
        Ok(())
    }

    /// Takes what `object` holds as part of this record.
    fn object(
        &mut self,
        object: &Object<'_>,
        is_response: bool,
        depth: usize,
    ) -> Result<(), LogError> {
        if is_response && object.is_message() {
            return self.messages(&[object.node], true);
        }
        if object.get("delta").is_some() {
            return Err(object.node.error("this is a piece of a stream; save the whole response"));
        }
        let (mut is_body, before) = (false, self.size());
        for (key, node) in &object.fields {
            let size = self.size();
            match &**key {
                "tools" | "functions" | "system" | "instructions" => continue,
                _ => self.field(key, *node, is_response, depth + 1)?,
            }
            if key == "input" && size == self.size() && !is_response {
                self.text_input(object, *node);
            }
            is_body |= size != self.size() && !node.raw().starts_with('{');
        }
        let has_calls = object.any(CALLS).is_some_and(|calls| calls.raw().contains('{'))
            || object.text("type").is_some_and(|kind| kind == "tool_use");
        if has_calls {
            let stray = object.node.error("there is a tool call here, outside any message");
            if is_response && before == self.size() {
                return Err(stray);
            }
            self.stray_call.get_or_insert(stray);
        }
        if is_body { self.body(object) } else { Ok(()) }
    }

    fn size(&self) -> usize {
        self.histories.len() + self.response.len()
    }

    /// The `input` of Responses may be the user's text alone.
    fn text_input(&mut self, object: &Object<'_>, input: Node<'_>) {
        let is_request = object.any(&["model", "output", "instructions", "response"]).is_some()
            || object.fields.len() == 1;
        if let Some(text) = input.text().filter(|_| is_request && object.get("messages").is_none())
        {
            let items = providers::recorded(&json!({"role": "user", "content": text}));
            self.histories.push(vec![Message::new(input.line(), items)]);
        }
    }

    fn field(
        &mut self,
        key: &str,
        node: Node<'_>,
        in_response: bool,
        depth: usize,
    ) -> Result<(), LogError> {
        let names = |words: &[&str]| {
            let key = key.to_ascii_lowercase();
            let key = key.strip_suffix("body").filter(|rest| !rest.is_empty()).unwrap_or(&key);
            key.split(['_', '-', '.']).any(|word| words.contains(&word))
        };
        let is_response = in_response || names(RESPONSE);
        if depth > DEEPEST {
            let has_role = node.raw().contains("\"role\"") && node.raw().contains("\"content\"");
            return if has_role {
                Err(node.error(format!("these messages are more than {DEEPEST} levels deep")))
            } else {
                Ok(())
            };
        }
        if let Some(list) = node.list() {
            if are_messages(&list)?
                || (key == "messages" && !list.iter().any(|node| node.raw().starts_with('[')))
            {
                return self.messages(&list, is_response);
            }
            for node in list {
                // The choices of a response belong to it. Other lists hold records of their own.
                if is_response && !holds_history(node)? {
                    self.field("", node, true, depth + 1)?;
                } else {
                    self.apart(|record| record.field("", node, false, depth + 1))?;
                }
            }
        } else if let Some(object) = node.object()? {
            // A reply belongs to the record under any key.
            let is_reply =
                object.is_message() && object.text("role").is_some_and(|role| role == "assistant");
            let is_response = is_response
                || is_reply
                || (object.any(&["choices", "output"]).is_some() && !holds_history(node)?);
            if is_response || key.is_empty() || names(REQUEST) {
                self.object(&object, is_response, depth)?;
            } else {
                self.apart(|record| record.object(&object, false, depth))?;
            }
        } else if is_response || names(REQUEST) || node.raw().contains(r#"\"role\""#) {
            node.unquoted(|inner| self.field(key, inner, in_response, depth + 1)).transpose()?;
        }
        Ok(())
    }

    fn apart(
        &mut self,
        read: impl FnOnce(&mut Self) -> Result<(), LogError>,
    ) -> Result<(), LogError> {
        let mut record = Self::default();
        read(&mut record)?;
        self.has_calls |= record.has_calls;
        self.stray_call = self.stray_call.take().or(record.stray_call.take());
        self.inner.extend((!record.is_empty()).then_some(record));
        Ok(())
    }

    /// Reads what stands beside the messages, in the body of a request or a response.
    fn body(&mut self, body: &Object<'_>) -> Result<(), LogError> {
        let is_responses = body.any(&["input", "output"]).is_some();
        self.has_input |= body.get("input").is_some();
        self.has_model |= body.get("model").is_some();
        let system = body.any(if is_responses { &["system", "instructions"] } else { &["system"] });
        if let Some(system) = system {
            let items = providers::system(&system.value()?);
            // A response repeats its request's instructions.
            if self.preamble.iter().all(|message| message.items != items) {
                self.preamble.push(Message { line: system.line(), items });
            }
        }
        let mut settings = Fields::new();
        for (key, node) in &body.fields {
            let is_held = is_responses
                && match &**key {
                    "conversation" => !node.raw().starts_with('['),
                    "prompt" => node.raw().starts_with('{'),
                    _ => false,
                };
            if is_held || key == "tools" || SETTINGS.contains(&&**key) {
                settings.insert(key.clone(), node.value()?);
            }
        }
        // Some logs list only the tools' names.
        settings.retain(|key, value| {
            key != "tools"
                || value.as_array().is_some_and(|tools| tools.iter().any(Value::is_object))
        });
        let mut items = providers::settings(&settings);
        if body
            .any(&["citations", "search_results"])
            .is_some_and(|found| found.list().is_some_and(|list| !list.is_empty()))
        {
            items.push(Item::opaque("prompt:web-search"));
        }
        self.preamble.push(Message { line: body.node.line(), items });
        self.previous_response_id =
            body.text("previous_response_id").or(self.previous_response_id.take());
        self.response_id = body.get("output").and(body.text("id")).or(self.response_id.take());
        Ok(())
    }
}

/// Whether a value is a whole record, rather than a part of a response.
fn holds_history(node: Node<'_>) -> Result<bool, LogError> {
    Ok(node.object()?.is_some_and(|object| {
        // A call has an `input` too.
        object.any(&["messages", "request", "input"]).is_some()
            && object.text("type").is_none_or(|kind| kind != "tool_use")
    }))
}
