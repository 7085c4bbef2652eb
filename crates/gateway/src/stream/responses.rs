//! OpenAI's Responses: numbered items, which the last event repeats.
//!
//! Clients append items in the order in which they are added, so all that follows a call waits with it.

use std::collections::HashSet;

use memwarden_wire::providers::{has_call, is_call};
use serde_json::{Value, json};

use super::{Assembler, Event, Flow, Out, malformed};
use crate::{Result, dialect::Json};

/// How the events start that have a piece of a call for the client.
const PIECES: [&str; 3] =
    ["response.function_call_", "response.custom_tool_call_", "response.apply_patch_call"];

#[derive(Default)]
pub struct Responses {
    /// The items that are done.
    items: Vec<Value>,
    waiting: Vec<Waiting>,
    /// The indexes of the calls, or their ids if the server numbers nothing.
    calls: HashSet<String>,
    /// The last event, without its response.
    last: Value,
    /// The last event's own output, if that lacks items which were streamed.
    output: Option<Value>,
    /// Which items of the reply are calls.
    places: Vec<usize>,
    response: Value,
}

enum Waiting {
    Event(Value),
    /// With its `output_index`.
    Call(Value),
}

fn name(event: &Value) -> String {
    let item = event.at("item");
    let names = [event.at("output_index"), item.at("call_id"), item.at("id")];
    names.into_iter().find(|name| !name.is_null()).map(Value::to_string).unwrap_or_default()
}

impl Assembler for Responses {
    fn take(&mut self, mut event: Event, out: &mut Out) -> Result<Flow> {
        let (json, kind) = (&event.json, event.json.text("type"));
        match kind {
            "response.completed" | "response.incomplete" => {
                self.response = event.json.remove("response");
                self.last = event.without_calls()?.json;
                return if self.response.is_object() { Ok(Flow::Done) } else { Err(malformed()) };
            }
            _ if matches!(kind, "response.failed" | "error") || !json.at("error").is_null() => {
                if let Some(Value::Array(items)) = event.json.pointer_mut("/response/output") {
                    items.retain(|item| !has_call(item));
                }
                out.add(event.without_calls()?.json);
                return Ok(Flow::Failed);
            }
            "response.output_item.done" => self.items.push(json.at("item").clone()),
            _ => {}
        }
        if is_call(json.at("item")) {
            if self.calls.insert(name(json)) {
                self.waiting.push(Waiting::Call(json.at("output_index").clone()));
            }
        } else if PIECES.iter().any(|start| kind.starts_with(start))
            || (!self.calls.is_empty() && self.calls.contains(&name(json)))
        {
            if self.calls.is_empty() || json.get("item").is_some() {
                return Err(malformed());
            }
        } else if self.waiting.is_empty() {
            out.pass(&event.without_calls()?);
        } else {
            self.waiting.push(Waiting::Event(event.without_calls()?.json));
        }
        Ok(Flow::More)
    }

    fn written(&mut self) -> Result<Value> {
        let (mut response, items) = (self.response.take(), std::mem::take(&mut self.items));
        let output = response.list("output");
        if !has_call(&json!({"output": output})) && (output.is_empty() || !self.calls.is_empty()) {
            self.output = Some(output.into());
            response.set("output", items);
        }
        let items = response.list("output").iter().enumerate();
        self.places = items.filter(|(_, item)| is_call(item)).map(|(place, _)| place).collect();
        if self.places.len() == self.calls.len() { Ok(response) } else { Err(malformed()) }
    }

    fn finish(&mut self, mut delivered: Value, out: &mut Out) {
        let mut calls = self
            .places
            .iter()
            .filter_map(|place| Some((*place, delivered.list("output").get(*place)?)));
        for waiting in self.waiting.drain(..) {
            match waiting {
                Waiting::Event(event) => out.add(event),
                Waiting::Call(index) => {
                    let Some((place, call)) = calls.next() else { continue };
                    item(if index.is_null() { place.into() } else { index }, call, out);
                }
            }
        }
        if let Some(output) = self.output.take().filter(|_| self.places.is_empty()) {
            delivered.set("output", output);
        }
        self.last.set("response", delivered);
        out.add(self.last.take());
    }
}

/// The events of a call, or of the notice in its place.
fn item(index: Value, item: &Value, out: &mut Out) {
    let mut add = |kind: &str, mut event: Value| {
        event.set("type", format!("response.{kind}"));
        event.set("output_index", index.clone());
        if event.get("item").is_none() {
            event.set("item_id", item.get("id").unwrap_or(item.at("call_id")).clone());
        }
        out.add(event);
    };
    let pieces = match item.text("type") {
        "function_call" => Some(("function_call_arguments", "arguments")),
        "custom_tool_call" => Some(("custom_tool_call_input", "input")),
        _ => None,
    };
    let (mut start, notice) =
        (item.clone(), item.list("content").first().filter(|_| !is_call(item)));
    pieces.into_iter().for_each(|(_, key)| start.set(key, ""));
    notice.into_iter().for_each(|_| start.set("content", json!([])));
    item.get("status").into_iter().for_each(|_| start.set("status", "in_progress"));
    add("output_item.added", json!({"item": start}));
    if let Some((kind, key)) = pieces {
        add(&format!("{kind}.delta"), json!({"delta": item.at(key)}));
        add(&format!("{kind}.done"), json!({key: item.at(key), "name": item.at("name")}));
    }
    if let Some(part) = notice {
        let (mut empty, text) = (part.clone(), part.at("text"));
        empty.set("text", "");
        add("content_part.added", json!({"content_index": 0, "part": empty}));
        add("output_text.delta", json!({"content_index": 0, "delta": text, "logprobs": []}));
        add("output_text.done", json!({"content_index": 0, "text": text, "logprobs": []}));
        add("content_part.done", json!({"content_index": 0, "part": part}));
    }
    add("output_item.done", json!({"item": item}));
}
