//! Anthropic's Messages: numbered blocks, each with a start, deltas and a stop.
//!
//! Clients append blocks in the order of their starts, so all that follows a call waits with it.

use memwarden_wire::providers::{has_call, is_call};
use serde_json::{Value, json};

use super::{Assembler, Event, Flow, Out, malformed};
use crate::{Result, dialect::Json};

#[derive(Default)]
pub struct Messages {
    /// Without its blocks.
    message: Value,
    blocks: Vec<Block>,
    waiting: Vec<Waiting>,
}

struct Block {
    value: Value,
    /// The JSON of a call's input, if that comes in pieces.
    input: String,
    is_open: bool,
}

enum Waiting {
    Event(Event),
    /// A `message_start` that has calls in it.
    Start(Value),
    Call(usize),
}

impl Messages {
    fn open(&mut self, event: &Value) -> Result<&mut Block> {
        let index = event.at("index").as_u64().and_then(|index| usize::try_from(index).ok());
        index
            .and_then(|index| self.blocks.get_mut(index))
            .filter(|block| block.is_open)
            .ok_or_else(malformed)
    }

    fn add(&mut self, value: Value, is_open: bool) {
        self.blocks.push(Block { value, input: String::new(), is_open });
    }
}

impl Assembler for Messages {
    fn take(&mut self, event: Event, out: &mut Out) -> Result<Flow> {
        let (json, kind) = (&event.json, event.json.text("type"));
        match kind {
            _ if kind == "error" || event.name.as_deref() == Some("error") => {
                out.pass(&event.without_calls()?);
                return Ok(Flow::Failed);
            }
            "ping" => {
                out.pass(&event.without_calls()?);
                return Ok(Flow::More);
            }
            _ if self.message.is_null() != (kind == "message_start") => return Err(malformed()),
            "message_start" => {
                self.message = Some(json.at("message"))
                    .filter(|it| it.is_object())
                    .ok_or_else(malformed)?
                    .clone();
                json.at("message")
                    .list("content")
                    .iter()
                    .for_each(|block| self.add(block.clone(), false));
                if has_call(&self.message) {
                    self.waiting
                        .push(Waiting::Start(json!({"type": kind, "message": self.message})));
                    return Ok(Flow::More);
                }
            }
            "content_block_start" if *json.at("index") != self.blocks.len() => {
                return Err(malformed());
            }
            "content_block_start" => {
                self.add(json.at("content_block").clone(), true);
                if is_call(json.at("content_block")) {
                    self.waiting.push(Waiting::Call(self.blocks.len() - 1));
                    return Ok(Flow::More);
                }
            }
            "content_block_delta" => {
                let (block, delta) = (self.open(json)?, json.at("delta"));
                match delta.text("type") {
                    kind if is_call(&block.value) => {
                        block.input.extend(
                            (kind == "input_json_delta").then(|| delta.text("partial_json")),
                        );
                        return Ok(Flow::More);
                    }
                    "input_json_delta" if block.value.get("input").is_none() => {
                        return Err(malformed());
                    }
                    "text_delta" => block.value.append("text", delta.text("text")),
                    "compaction_delta" => block.value.set("content", delta.at("content").clone()),
                    "citations_delta" => {
                        block.value.set("citations", json!([delta.at("citation")]))
                    }
                    _ => {}
                }
            }
            "content_block_stop" => {
                let block = self.open(json)?;
                block.is_open = false;
                let was_call = is_call(&block.value);
                // The provider takes such a block back, and the next has its index.
                if *json.at("incomplete") == true {
                    let is_last = *json.at("index") == self.blocks.len() - 1;
                    self.blocks.pop().filter(|_| is_last).ok_or_else(malformed)?;
                    let start = self.waiting.iter().rposition(|it| matches!(it, Waiting::Call(_)));
                    start.filter(|_| was_call).map(|start| self.waiting.remove(start));
                }
                if was_call {
                    return Ok(Flow::More);
                }
            }
            "message_delta" => {
                self.message.set("stop_reason", json.at("delta").at("stop_reason").clone())
            }
            _ => {}
        }
        let (is_last, ends) =
            (kind == "message_stop", matches!(kind, "message_delta" | "message_stop"));
        let event = event.without_calls()?;
        if ends || !self.waiting.is_empty() {
            self.waiting.push(Waiting::Event(event))
        } else {
            out.pass(&event)
        }
        Ok(if is_last { Flow::Done } else { Flow::More })
    }

    fn written(&mut self) -> Result<Value> {
        let whole = |Block { mut value, input, is_open }| {
            if is_open && is_call(&value) {
                return Err(malformed());
            }
            if !input.trim().is_empty() {
                value.set("input", input);
            }
            Ok(value)
        };
        let mut message = self.message.take();
        message.set("content", self.blocks.drain(..).map(whole).collect::<Result<Vec<_>>>()?);
        Ok(message)
    }

    fn finish(&mut self, delivered: Value, out: &mut Out) {
        let (blocks, reason) = (delivered.list("content"), delivered.at("stop_reason"));
        for waiting in self.waiting.drain(..) {
            match waiting {
                Waiting::Event(mut event) => match event.json.pointer_mut("/delta/stop_reason") {
                    Some(own) if own != reason => {
                        own.clone_from(reason);
                        out.add(event.json);
                    }
                    _ => out.pass(&event),
                },
                Waiting::Start(mut event) => {
                    let mut message = event.remove("message");
                    message
                        .list_mut("content")
                        .iter_mut()
                        .zip(blocks)
                        .for_each(|(own, block)| own.clone_from(block));
                    if !message.at("stop_reason").is_null() {
                        message.set("stop_reason", reason.clone());
                    }
                    event.set("message", message);
                    out.add(event);
                }
                Waiting::Call(index) => {
                    blocks.get(index).into_iter().for_each(|one| block(index, one.clone(), out))
                }
            }
        }
    }
}

/// The events of a call, or of the notice in its place.
fn block(index: usize, mut block: Value, out: &mut Out) {
    let delta = if is_call(&block) {
        let json = match block.remove("input") {
            Value::String(json) if !json.trim().is_empty() => json,
            input @ Value::Object(_) => input.to_string(),
            _ => "{}".into(),
        };
        block.set("input", json!({}));
        json!({"type": "input_json_delta", "partial_json": json})
    } else {
        let text = block.remove("text");
        block.set("text", "");
        json!({"type": "text_delta", "text": text})
    };
    out.add(json!({"type": "content_block_start", "index": index, "content_block": block}));
    out.add(json!({"type": "content_block_delta", "index": index, "delta": delta}));
    out.add(json!({"type": "content_block_stop", "index": index}));
}
