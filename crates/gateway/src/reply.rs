//! A whole reply, and the same without some of its calls. A notice takes the place of each, so that nothing
//! else moves: not an index, and not a block of thinking.

use memwarden::host::{Item, Message};
use memwarden_wire::providers::{self, has_call, is_call};
use serde_json::{Value, json};

use crate::{
    Result,
    dialect::{Dialect, Json, bad_reply},
    notice,
};

#[derive(Clone)]
pub struct Written {
    dialect: Dialect,
    pub body: Value,
}

impl Written {
    /// Refuses a reply that has a call anywhere but where its protocol puts them, or one that `host` cannot read.
    pub fn new(dialect: Dialect, body: Value) -> Result<(Self, Vec<Message>)> {
        let written = Self { dialect, body };
        let messages = written.messages();
        let read = |item: &Item| if let Item::Reply { calls, .. } = item { calls.len() } else { 0 };
        let calls: usize = messages.iter().flat_map(|message| &message.0).map(read).sum();
        let mut found = 0;
        let bare = written.replace(|| {
            found += 1;
            Some("")
        });
        if !written.body.is_object() || found != calls || has_call(&bare.body) {
            return Err(bad_reply("has a call that cannot be read"));
        }
        Ok((written, messages))
    }

    pub fn messages(&self) -> Vec<Message> {
        let own = |mut message: Value| {
            message.set("role", "assistant");
            providers::message(&message).into()
        };
        match self.dialect {
            Dialect::Chat => {
                self.body.list("choices").iter().map(|one| own(one.at("message").clone())).collect()
            }
            Dialect::Messages => vec![own(json!({"content": self.body.at("content")}))],
            Dialect::Responses => self
                .body
                .list("output")
                .iter()
                .map(|item| providers::message(item).into())
                .collect(),
        }
    }

    /// `notices` has an entry for each call, in order.
    pub fn without(&self, notices: &[Option<&str>]) -> Self {
        let mut notices = notices.iter();
        self.replace(|| *notices.next()?)
    }

    fn replace<'n>(&self, mut next: impl FnMut() -> Option<&'n str>) -> Self {
        let mut body = self.body.clone();
        match self.dialect {
            Dialect::Chat => {
                body.list_mut("choices").iter_mut().for_each(|one| choice(one, &mut next))
            }
            Dialect::Messages => {
                let mut is_over = true;
                for block in body.list_mut("content").iter_mut().filter(|block| is_call(block)) {
                    match next() {
                        Some(notice) => *block = json!({"type": "text", "text": notice}),
                        None => is_over = false,
                    }
                }
                if is_over && body.text("stop_reason") == "tool_use" {
                    body.set("stop_reason", "end_turn");
                }
                if let Some(Value::Array(blocks)) = body.get_mut("incomplete_content") {
                    blocks.retain(|block| !block.text("type").contains("tool_use"));
                }
            }
            Dialect::Responses => {
                let is_stored = *body.at("store") == true;
                for item in body.list_mut("output").iter_mut().filter(|item| is_call(item)) {
                    if let Some(notice) = next() {
                        *item = notice::item(item, notice, is_stored);
                    }
                }
            }
        }
        Self { dialect: self.dialect, body }
    }
}

fn choice<'n>(choice: &mut Value, next: &mut impl FnMut() -> Option<&'n str>) {
    let Some(message) = choice.get_mut("message") else { return };
    let mut notices = Vec::new();
    let mut stays = || next().map(|notice| notices.push(notice)).is_none();
    if let Some(Value::Array(calls)) = message.get_mut("tool_calls") {
        calls.retain(|_| stays());
    }
    if !message.at("function_call").text("name").is_empty() && !stays() {
        message.remove("function_call");
    }
    notices.dedup();
    if notices.is_empty() {
        return;
    }
    if message.list("tool_calls").is_empty() {
        message.remove("tool_calls");
    }
    let notice = notices.join("\n\n");
    match message.get_mut("content") {
        Some(Value::Array(parts)) => parts.push(json!({"type": "text", "text": notice})),
        Some(Value::String(text)) if !text.is_empty() => text.extend(["\n\n", &notice]),
        _ => message.set("content", notice),
    }
    if !has_call(message) && matches!(choice.text("finish_reason"), "tool_calls" | "function_call")
    {
        choice.set("finish_reason", "stop");
    }
    // They may spell out the call.
    choice.set("logprobs", ());
}
