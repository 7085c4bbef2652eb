//! Chat Completions: chunks whose choices have deltas, and then `[DONE]`.

use std::collections::{BTreeMap, HashMap};

use memwarden_wire::providers::has_call;
use serde_json::{Value, json};

use super::{Assembler, Event, Flow, Out, malformed};
use crate::{Result, dialect::Json};

#[derive(Default)]
pub struct Chat {
    choices: BTreeMap<u64, Choice>,
    /// What every chunk has: its id, its model and so on.
    frame: Value,
    /// The chunks that end a choice, and those with none that follow.
    ends: Vec<Value>,
}

#[derive(Default)]
struct Choice {
    /// Without its `tool_calls`.
    message: Value,
    calls: Vec<Value>,
    /// The call that each index is adding to.
    places: HashMap<Option<u64>, usize>,
    reason: Value,
}

fn index(of: &Value) -> Option<u64> {
    of.at("index").as_u64()
}

fn is_blank(value: &Value) -> bool {
    value.is_null() || *value == "" || value.as_array().is_some_and(Vec::is_empty)
}

/// Adds a piece to a call. Some servers repeat its name in each.
fn merge(whole: &mut Value, piece: Value) {
    let Value::Object(piece) = piece else { return };
    for (key, value) in piece.into_iter().filter(|(_, value)| !value.is_null()) {
        match (key.as_str(), whole.get_mut(&key), value) {
            ("arguments" | "input", Some(Value::String(text)), Value::String(more)) => {
                text.push_str(&more)
            }
            ("name", Some(Value::String(name)), Value::String(more)) if *name != more => {
                name.push_str(&more)
            }
            (_, Some(inner @ Value::Object(_)), value) => merge(inner, value),
            (_, Some(_), value) if is_blank(&value) => {}
            (_, _, value) => whole.set(&key, value),
        }
    }
}

impl Choice {
    /// Takes the pieces of calls out of a delta, and notes the rest. Gives whether there were any.
    fn take(&mut self, delta: &mut Value) -> Result<bool> {
        let (pieces, legacy) = (delta.remove("tool_calls"), delta.remove("function_call"));
        let has_pieces = !is_blank(&pieces) || !legacy.is_null();
        if !legacy.is_null() {
            merge(&mut self.message, json!({"function_call": legacy}));
        }
        let pieces = match pieces {
            Value::Array(pieces) if pieces.iter().all(Value::is_object) => pieces,
            Value::Null => Vec::new(),
            _ => return Err(malformed()),
        };
        for mut piece in pieces {
            let (index, id) = (piece.remove("index").as_u64(), piece.text("id"));
            // Some servers give every call the same index, or none.
            let open = self.places.get(&index).and_then(|place| self.calls.get_mut(*place));
            match open.filter(|call| id.is_empty() || ["", id].contains(&call.text("id"))) {
                Some(call) => merge(call, piece),
                None => {
                    self.places.insert(index, self.calls.len());
                    self.calls.push(piece);
                }
            }
        }
        for (key, value) in
            delta.as_object().into_iter().flatten().filter(|(_, value)| !is_blank(value))
        {
            match (key.as_str(), value) {
                ("content" | "refusal", Value::String(more)) => self.message.append(key, more),
                ("content", Value::Array(parts)) => {
                    parts.iter().for_each(|part| self.message.append(key, part.text("text")));
                }
                ("content", _) => return Err(malformed()),
                _ => self.message.set(key, value.clone()),
            }
        }
        Ok(has_pieces)
    }

    fn has_calls(&self) -> bool {
        !self.calls.is_empty() || has_call(&self.message)
    }
}

impl Assembler for Chat {
    fn take(&mut self, mut event: Event, out: &mut Out) -> Result<Flow> {
        if !event.json.at("error").is_null() {
            out.pass(&event.without_calls()?);
            return Ok(Flow::Failed);
        }
        let (mut has_pieces, mut has_more, mut ends) = (false, false, Vec::new());
        for choice in event.json.list_mut("choices") {
            let own = self.choices.entry(index(choice).unwrap_or_default()).or_default();
            if choice.get_mut("delta").map_or(Ok(false), |delta| own.take(delta))? {
                has_pieces = true;
                choice.remove("logprobs");
            }
            has_more |=
                choice.at("delta").as_object().is_some_and(|delta| !delta.values().all(is_blank));
            if !is_blank(choice.at("finish_reason")) {
                own.reason = choice.at("finish_reason").clone();
                let mut end = choice.clone();
                end.set("delta", json!({}));
                end.get_mut("logprobs").map(Value::take);
                ends.push(end);
                choice.set("finish_reason", ());
            }
        }
        let mut event = event.without_calls()?;
        if self.frame.text("id").is_empty() {
            let own = ["id", "object", "created", "model", "system_fingerprint", "service_tier"];
            let own = own.into_iter().filter_map(|key| Some((key, event.json.get(key)?.clone())));
            self.frame = own.collect();
        }
        if !ends.is_empty() {
            let mut end = event.json.clone();
            end.set("choices", ends);
            self.ends.push(end);
            event.json.remove("usage");
        } else if !has_pieces {
            if self.ends.is_empty() || has_more {
                out.pass(&event)
            } else {
                self.ends.push(event.json)
            }
            return Ok(Flow::More);
        }
        if has_more {
            out.add(event.json);
        }
        Ok(Flow::More)
    }

    fn is_whole(&self) -> bool {
        !self.choices.is_empty()
            && self.choices.values().all(|one| !one.reason.is_null() && !one.has_calls())
    }

    fn written(&mut self) -> Result<Value> {
        let whole = |(index, one): (&u64, &mut Choice)| {
            if one.has_calls() && one.reason.is_null() {
                return Err(malformed());
            }
            let mut message = one.message.clone();
            message.set("tool_calls", std::mem::take(&mut one.calls));
            Ok(json!({"index": index, "message": message, "finish_reason": one.reason}))
        };
        Ok(json!({"choices": self.choices.iter_mut().map(whole).collect::<Result<Vec<_>>>()?}))
    }

    fn finish(&mut self, mut delivered: Value, out: &mut Out) {
        for (choice, own) in delivered.list_mut("choices").iter_mut().zip(self.choices.values_mut())
        {
            own.reason = choice.remove("finish_reason");
            let mut message = choice.remove("message");
            let mut add = |delta: Value| {
                let mut chunk = self.frame.clone();
                chunk.set(
                    "choices",
                    json!([{"index": choice.at("index"), "delta": delta, "finish_reason": null}]),
                );
                out.add(chunk);
            };
            let notice = message.text("content").strip_prefix(own.message.text("content"));
            if let Some(notice) = notice.filter(|notice| !notice.is_empty()) {
                add(json!({"content": notice}));
            }
            for (index, call) in message.list_mut("tool_calls").iter_mut().enumerate() {
                call.set("index", index);
                add(json!({"tool_calls": [call]}));
            }
            if let Some(call) = message.get("function_call") {
                add(json!({"function_call": call}));
            }
        }
        for mut end in self.ends.drain(..) {
            for choice in
                end.list_mut("choices").iter_mut().filter(|one| !is_blank(one.at("finish_reason")))
            {
                let own = self.choices.get(&index(choice).unwrap_or_default());
                choice.set("finish_reason", own.map(|own| own.reason.clone()));
            }
            out.add(end);
        }
        out.write(None, "[DONE]");
    }
}
