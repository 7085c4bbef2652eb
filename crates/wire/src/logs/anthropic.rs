//! The messages of Anthropic's Messages API.

use memwarden_core::{Fields, Result, quoted, refuse};
use serde_json::Value;

use super::conversation::{Conversation, blocks, need_text, take, text};

impl Conversation<'_> {
    pub(crate) fn anthropic(&mut self, role: &str, mut message: Fields) -> Result<()> {
        // Read as this format, another's calls would go unseen and the log would look clean.
        for key in ["tool_calls", "function_call"] {
            if !take(&mut message, key).is_null() {
                refuse!(Malformed, "Anthropic's messages have no `{key}`; is the format `openai`?");
            }
        }
        let content = take(&mut message, "content");
        if role == "system" {
            return self.instruct(content);
        }
        if !matches!(role, "user" | "assistant") {
            refuse!(
                Malformed,
                "Anthropic's messages have no role {}; is the format `openai`?",
                quoted(role)
            );
        }
        // Blocks stay in order: the model reads a server tool's result in the middle of its own message.
        let mut typed = Vec::new();
        for (kind, mut block) in blocks(content)? {
            let result_of = text(&mut block, "tool_use_id").unwrap_or_default();
            let failed = block.get("is_error") == Some(&Value::Bool(true));
            match kind.as_str() {
                "text" if role == "user" => {
                    typed.push(need_text(&mut block, "text", "a text block")?);
                }
                "text" | "thinking" | "redacted_thinking" if role == "assistant" => {}
                "tool_result" | "mcp_tool_result" => {
                    self.answer(&result_of, take(&mut block, "content"), failed)?;
                }
                kind if kind.ends_with("_tool_result") => {
                    self.result(&result_of, take(&mut block, "content"), failed);
                }
                kind if kind.ends_with("tool_use") => {
                    let tool = need_text(&mut block, "name", "a tool call")?;
                    let id = text(&mut block, "id").unwrap_or_default();
                    self.call(id, tool, take(&mut block, "input"));
                }
                "document" => {
                    self.observe("attachment:document", document(take(&mut block, "source")))
                }
                _ => self.attach(vec![kind]),
            }
        }
        self.say(&typed);
        Ok(())
    }
}

/// A document's text, if it is plain text. It shows where a held value came from.
fn document(source: Value) -> String {
    let Value::Object(mut source) = source else { return String::new() };
    let is_plain = text(&mut source, "type").is_some_and(|kind| kind == "text");
    text(&mut source, "data").filter(|_| is_plain).unwrap_or_default()
}
