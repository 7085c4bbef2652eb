//! The messages of OpenAI's Chat Completions.

use memwarden_core::{Fields, Result, quoted, refuse, suggest};
use serde_json::{Value, json};

use super::conversation::{Conversation, Parts, need_text, object, take, text};

const ROLES: &[&str] = &["system", "developer", "user", "assistant", "tool", "function"];

impl Conversation<'_> {
    pub(crate) fn openai(&mut self, role: &str, mut message: Fields) -> Result<()> {
        let content = take(&mut message, "content");
        match role {
            "system" | "developer" => self.instruct(content),
            "user" => {
                let Parts { texts, others } = parts(content)?;
                self.say(&texts);
                self.attach(others);
                Ok(())
            }
            "assistant" => {
                parts(content)?;
                self.openai_calls(message)
            }
            "tool" | "function" => {
                let key = if role == "tool" { "tool_call_id" } else { "name" };
                self.answer(&text(&mut message, key).unwrap_or_default(), content, false)
            }
            _ => refuse!(Malformed, "unknown role {}; {}", quoted(role), suggest(role, ROLES)),
        }
    }

    fn openai_calls(&mut self, mut message: Fields) -> Result<()> {
        let calls = match take(&mut message, "tool_calls") {
            Value::Null => Vec::new(),
            Value::Array(calls) => calls,
            _ => refuse!(Malformed, "`tool_calls` must be a list"),
        };
        for call in calls {
            let mut call = object(call, "a tool call")?;
            let id = text(&mut call, "id").unwrap_or_default();
            if let Value::Object(mut custom) = take(&mut call, "custom") {
                let tool = need_text(&mut custom, "name", "a tool call")?;
                self.call(id, tool, json!({ "input": take(&mut custom, "input") }));
            } else {
                let mut function = object(take(&mut call, "function"), "a call's `function`")?;
                let tool = need_text(&mut function, "name", "a tool call")?;
                self.call(id, tool, take(&mut function, "arguments"));
            }
        }
        // The older form has no ids: its result names the function.
        if let Some(function) = message.remove("function_call").filter(|call| !call.is_null()) {
            let mut function = object(function, "`function_call`")?;
            let tool = need_text(&mut function, "name", "`function_call`")?;
            self.call(tool.clone(), tool, take(&mut function, "arguments"));
        }
        Ok(())
    }
}

/// Read as this format, another's calls would go unseen and the log would look clean.
fn parts(content: Value) -> Result<Parts> {
    let parts = Parts::of(content)?;
    if let Some(kind) = parts.others.iter().find(|kind| kind.contains("tool")) {
        let kind = quoted(kind);
        refuse!(Malformed, "Chat Completions has no {kind} part; is the format `anthropic`?");
    }
    Ok(parts)
}
