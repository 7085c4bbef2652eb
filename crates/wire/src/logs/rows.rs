//! Logs with a row for each message: bare messages, and Claude Code's transcripts.
//!
//! A transcript lacks the system prompt, and older versions leave out `CLAUDE.md` and the files that a prompt
//! mentions. A replay cannot count what it does not see.

use std::collections::{BTreeMap, HashMap};

use serde_json::Value;

use super::{
    LogError, Step, What,
    dialogue::{Dialogue, Message, Steps},
    json::Object,
};
use crate::{providers, transcript::Item};

const SESSION: &[&str] = &["sessionId", "session_id", "conversation_id", "thread_id"];
/// The marks of a row in the user's role that the client wrote.
#[rustfmt::skip]
const NOT_TYPED: &[&str] = &[
    "isMeta", "isSynthetic", "isVisibleInTranscriptOnly", "planContent", "sourceToolUseID", "toolUseResult",
];

/// The conversations that a file's rows belong to. Their rows may be interleaved.
#[derive(Default)]
pub(super) struct Rows {
    open: BTreeMap<usize, Dialogue>,
    sessions: HashMap<String, usize>,
    /// Sub-agents, by their session and their id.
    agents: HashMap<(String, String), usize>,
    /// Each row's conversation, and whether that is a sub-agent's.
    uuids: HashMap<String, (usize, bool)>,
    /// The session of the latest row that named one.
    session: String,
    folder: String,
    /// What came before the first conversation's first row.
    waiting: Vec<Message>,
}

impl Rows {
    /// Whether this is a message, or a row of a transcript. A row holds no list of messages.
    pub fn takes(row: &Object<'_>) -> Result<bool, LogError> {
        if row.any(&["messages", "request", "response", "choices"]).is_some() {
            return Ok(row.text("role").is_some() && row.get("messages").is_none());
        }
        if row.text("role").is_some() || row.is_message() {
            return Ok(true);
        }
        for list in row.fields.iter().filter_map(|(_, node)| node.list()) {
            if super::record::are_messages(&list)? {
                return Ok(false);
            }
        }
        let ids = ["uuid", "leafUuid", "messageId", "sessionId"];
        Ok((row.text("type").is_some() && row.any(&ids).is_some())
            || row.child("message")?.is_some_and(|message| message.is_message()))
    }

    pub fn add(&mut self, row: &Object<'_>, steps: &mut Steps) -> Result<(), LogError> {
        let (line, kind) = (row.node.line(), row.text("type").unwrap_or_default());
        // A sub-agent's rows may be copied into the notes of its progress.
        let data = row.child("data")?.filter(|_| kind == "progress");
        let copied = data.as_ref().map_or(Ok(None), |data| data.child("message"))?;
        let copied = copied.filter(|copied| copied.get("message").is_some());
        let agent = match (&data, &copied) {
            (Some(data), Some(_)) => data.text("agentId").or(row.text("parentToolUseID")),
            _ => row
                .text("parent_tool_use_id")
                .or(row.text("agentId").filter(|_| row.flags(&["isSidechain"]))),
        };
        let is_agent = copied.is_some() || agent.is_some() || row.flags(&["isSidechain"]);
        let mut message = message(copied.as_ref().unwrap_or(row))?;
        if is_agent {
            disown(&mut message, "prompt:task");
        }
        if let Some(folder) = row.text("cwd").filter(|folder| *folder != self.folder) {
            self.folder.clone_from(&folder);
            steps.ready.push_back(Step { conversation: 0, line, what: What::Folder(folder) });
        }
        // Bookkeeping starts no conversation, since only a later row may say where that works.
        if self.open.is_empty()
            && row.get("cwd").is_none()
            && row.any(&["leafUuid", "messageId", "operation"]).is_some()
            && row.get("message").is_none()
        {
            self.waiting.push(Message { line, ..message });
            return Ok(());
        }
        let number = if is_agent { self.agent(row, agent, steps) } else { self.main(row, steps) };
        self.uuids
            .extend(row.text("uuid").map(|uuid| (uuid, (number, is_agent && copied.is_none()))));
        let Some(dialogue) = self.open.get_mut(&number) else { return Ok(()) };
        self.waiting.drain(..).for_each(|earlier| dialogue.add(earlier, steps));
        dialogue.add(Message { line, ..message }, steps);
        // Someone on a pipe may be waiting for the answer, and such a message is a whole reply.
        if kind.is_empty() && row.get("message").is_none() {
            dialogue.flush(steps);
        }
        Ok(())
    }

    fn start(&mut self, row: &Object<'_>, parent: Option<usize>, steps: &mut Steps) -> usize {
        let mut dialogue = Dialogue::open(row.node.line(), parent, steps);
        if row.get("parentUuid").is_some() && parent.is_none() {
            dialogue.read(row.node.line(), Item::opaque("log:earlier-rows"), steps);
        }
        self.open.insert(dialogue.number, dialogue);
        steps.conversations
    }

    fn before(&self, row: &Object<'_>, is_agent: bool) -> Option<usize> {
        let (number, kind) = self.uuids.get(&row.text("parentUuid")?)?;
        (*kind == is_agent).then_some(*number)
    }

    fn name_session(&mut self, row: &Object<'_>) {
        if let Some(name) = row.any(SESSION) {
            // A transcript's first rows name no session.
            let unnamed = self.sessions.remove("");
            self.session = name.raw().into();
            self.sessions.extend(unnamed.map(|number| (self.session.clone(), number)));
        }
    }

    fn main(&mut self, row: &Object<'_>, steps: &mut Steps) -> usize {
        self.name_session(row);
        // A session that is resumed gets a new name.
        let known = self.sessions.get(&self.session).copied().or_else(|| self.before(row, false));
        let number = known.unwrap_or_else(|| self.start(row, None, steps));
        self.sessions.insert(self.session.clone(), number);
        number
    }

    fn agent(&mut self, row: &Object<'_>, id: Option<String>, steps: &mut Steps) -> usize {
        self.name_session(row);
        let key = id.map(|id| (self.session.clone(), id));
        let known = key
            .as_ref()
            .map_or_else(|| self.before(row, true), |key| self.agents.get(key).copied());
        let number = known.unwrap_or_else(|| {
            let parent = self.sessions.get(&self.session).copied();
            // The call that started it comes first.
            parent
                .and_then(|parent| self.open.get_mut(&parent))
                .into_iter()
                .for_each(|parent| parent.flush(steps));
            self.start(row, parent, steps)
        });
        self.agents.extend(key.map(|key| (key, number)));
        number
    }

    /// Closes the conversations, sub-agents before their parents.
    pub fn close(&mut self, steps: &mut Steps) {
        let mut open = std::mem::take(self).open;
        open.values_mut().for_each(|dialogue| dialogue.flush(steps));
        open.into_values().rev().for_each(|dialogue| dialogue.close(steps));
    }
}

/// What the model read or wrote in a row. For the client's own bookkeeping, that is nothing.
fn message(row: &Object<'_>) -> Result<Message, LogError> {
    let (line, kind) = (row.node.line(), row.text("type").unwrap_or_default());
    let quote = |source: &str, keys: &[&str]| -> Result<Vec<Item>, LogError> {
        let mut texts = Vec::new();
        for node in keys.iter().filter_map(|key| row.get(key)) {
            strings(&node.value()?, &mut texts);
        }
        Ok(vec![Item::Text { text: texts.join("\n"), source: Some(source.into()) }])
    };
    let mut message = if row.text("role").is_some() || row.is_message() {
        Message::read(row.node)?
    } else if let Some(inner) = row.child("message")? {
        let mut value = inner.node.value()?;
        if let Some(fields) = value.as_object_mut() {
            fields.entry("role").or_insert(kind.into());
        }
        Message::new(line, providers::recorded(&value))
    } else if let Some(attachment) = row.child("attachment")? {
        let kind = attachment.text("type").filter(|kind| is_word(kind)).unwrap_or("file".into());
        match attachment.get("prompt") {
            // What the person typed while the model was at work.
            Some(prompt) if kind == "queued_command" && is_queued_by_a_person(&attachment)? => {
                let message = serde_json::json!({"role": "user", "content": prompt.value()?});
                Message::new(line, providers::recorded(&message))
            }
            _ => Message { line, items: quote(&format!("attachment:{kind}"), &["attachment"])? },
        }
    } else {
        let items = match &*kind {
            "user" | "assistant" => vec![Item::unread("a row whose `message` is not an object")],
            "summary" => quote("prompt:summary", &["summary"])?,
            // Older versions keep no other record of a message that was delivered in mid-turn.
            "queue-operation" if row.text("operation").is_some_and(|op| op == "remove") => {
                vec![Item::opaque("prompt:queued-message")]
            }
            "queue-operation" => Vec::new(),
            _ if row.any(&["content", "message"]).is_some() => {
                quote("prompt:client", &["content", "message"])?
            }
            _ => Vec::new(),
        };
        Message { line, items }
    };
    if row.flags(&["isCompactSummary"]) {
        disown(&mut message, "prompt:summary");
        let summary = message.items.iter().find_map(|item| match item {
            Item::Reply { text, .. } => {
                Some(Item::Text { text: text.clone(), source: Some("prompt:summary".into()) })
            }
            _ => None,
        });
        message.items.splice(..0, summary);
    } else if !may_be_typed(row)? {
        disown(&mut message, "prompt:client");
    }
    Ok(message)
}

fn may_be_typed(row: &Object<'_>) -> Result<bool, LogError> {
    let is =
        |found: Option<String>, expected: &[&str]| found.is_none_or(|it| expected.contains(&&*it));
    let origin = row.child("origin")?.and_then(|origin| origin.text("kind"));
    Ok(!row.flags(NOT_TYPED)
        && is(row.text("promptSource"), &["typed", "sdk"])
        && is(origin, &["human"])
        && is(row.text("turnOrigin"), &["human"]))
}

fn is_queued_by_a_person(attachment: &Object<'_>) -> Result<bool, LogError> {
    Ok(attachment.child("origin")?.is_some_and(|origin| origin.text("kind").is_some())
        && may_be_typed(attachment)?)
}

fn disown(message: &mut Message, from: &str) {
    for item in &mut message.items {
        if let Item::Text { source: source @ None, .. } = item {
            *source = Some(from.into());
        }
    }
}

fn is_word(text: &str) -> bool {
    text.len() <= 64
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte))
}

/// The texts in a value, without the bytes of images.
fn strings(value: &Value, texts: &mut Vec<String>) {
    match value {
        Value::String(text) => texts.push(text.clone()),
        Value::Array(values) => values.iter().for_each(|value| strings(value, texts)),
        Value::Object(fields) => {
            let kept = fields.iter().filter(|(key, _)| !matches!(key.as_str(), "type" | "base64"));
            kept.for_each(|(_, value)| strings(value, texts));
        }
        _ => {}
    }
}
