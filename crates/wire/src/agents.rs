//! The hooks of Claude Code, Codex and Gemini CLI: how they are set up, what they say, and what they obey.

use std::io::BufRead;

use memwarden_core::{Result, refuse};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::transcript::{Shown, ToolCall, well_formed};

/// What the agents put in the user's role although nobody typed it.
const WRAPPERS: [&str; 9] = [
    "pasted_content",
    "system-reminder",
    "task-notification",
    "local-command-stdout",
    "bash-stdout",
    "agent-message",
    "session_context",
    "hook_context",
    "state_snapshot",
];
/// In Gemini's prompt, the text of each `@file` follows this.
const ATTACHED: &str = "--- Content from referenced files ---";

/// A coding agent.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[allow(missing_docs)]
pub enum Agent {
    Claude,
    Codex,
    Gemini,
}

/// One event of an agent's.
#[derive(Debug, Clone)]
pub struct Hook {
    /// Whose it is.
    pub agent: Agent,
    /// The agent's id for the conversation. Its sub-agents have the same.
    pub session: String,
    /// The folder in which it works.
    pub cwd: String,
    /// The file in which it records the conversation.
    pub transcript: Option<String>,
    /// Whether it is in a mode in which its permission prompt goes to a person.
    pub can_ask: bool,
    /// What has happened.
    pub step: Step,
}

/// What a hook reports.
#[derive(Debug, Clone)]
pub enum Step {
    /// A session starts or is resumed. With `false`, it only goes on after a compaction.
    Start(bool),
    /// There is a message in the user's role.
    Prompt(Said),
    /// A call is about to run.
    Before(ToolCall),
    /// A call has run.
    After(ToolCall, Shown),
    /// The model has ended its turn with these words.
    Stop(String),
}

/// A message in the user's role.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Said {
    /// The agent's id for its turn.
    pub id: String,
    /// All of it.
    pub text: String,
    /// Whether it is known to be a model's.
    pub is_models: bool,
}

#[derive(Deserialize)]
struct Event {
    hook_event_name: String,
    session_id: String,
    cwd: String,
    transcript_path: Option<String>,
    permission_mode: Option<String>,
    source: Option<Value>,
    agent_id: Option<String>,
    prompt_id: Option<String>,
    turn_id: Option<String>,
    timestamp: Option<String>,
    prompt: Option<String>,
    tool_name: Option<String>,
    tool_input: Option<Value>,
    tool_response: Option<Value>,
    error: Option<Value>,
    last_assistant_message: Option<String>,
    prompt_response: Option<String>,
}

/// The kinds of event, which differ in how they are blocked.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[allow(missing_docs, reason = "they are those of `Step`")]
pub enum Kind {
    Start,
    Prompt,
    Before,
    After,
    Stop,
}

/// What a hook tells its agent. There is no "allow", which would skip the agent's own prompts.
#[derive(Debug, Clone)]
pub enum Answer {
    /// Show this to the person, and not to the model.
    Show(String),
    /// Ask the person about the call, with this text.
    Ask(String),
    /// Do not run the call. The first text is for the model, and the second for the person.
    Deny(String, String),
}

impl Agent {
    /// Every one.
    pub const ALL: [Self; 3] = [Self::Claude, Self::Codex, Self::Gemini];

    /// Its name on memwarden's command line.
    pub fn name(self) -> &'static str {
        match self {
            Self::Claude => "claude-code",
            Self::Codex => "codex",
            Self::Gemini => "gemini",
        }
    }

    /// The events that are hooked.
    fn events(self) -> &'static [(&'static str, Kind)] {
        const CLAUDE: [(&str, Kind); 6] = [
            ("PostToolUseFailure", Kind::After),
            ("SessionStart", Kind::Start),
            ("UserPromptSubmit", Kind::Prompt),
            ("PreToolUse", Kind::Before),
            ("PostToolUse", Kind::After),
            ("Stop", Kind::Stop),
        ];
        match self {
            Self::Claude => &CLAUDE,
            Self::Codex => CLAUDE.split_at(1).1,
            Self::Gemini => &[
                ("SessionStart", Kind::Start),
                ("BeforeAgent", Kind::Prompt),
                ("BeforeTool", Kind::Before),
                ("AfterTool", Kind::After),
                ("AfterAgent", Kind::Stop),
            ],
        }
    }

    /// For each event, the part of the agent's settings that has it run `command`, for at most so long.
    pub fn hooks(self, command: &str, seconds: u64) -> Vec<Value> {
        let timeout = if self == Self::Gemini { seconds * 1000 } else { seconds };
        let part = |(name, kind): &(&str, Kind)| {
            let hook = match (self, kind) {
                // Gemini has no `onFailure`, and runs the call if its hook is killed.
                (Self::Gemini, Kind::Before) if cfg!(unix) => {
                    let command =
                        format!("{command} || {{ echo 'Blocked by memwarden.' >&2; exit 2; }}");
                    json!({"type": "command", "command": command, "timeout": timeout})
                }
                (Self::Claude | Self::Codex, Kind::Before) => {
                    json!({"type": "command", "command": command, "timeout": timeout, "onFailure": "block"})
                }
                _ => json!({"type": "command", "command": command, "timeout": timeout}),
            };
            json!({"hooks": {*name: [{"hooks": [hook]}]}})
        };
        self.events().iter().map(part).collect()
    }

    /// An event's kind, if that much can be read.
    pub fn kind(self, json: &[u8]) -> Option<Kind> {
        #[derive(Deserialize)]
        struct Named {
            hook_event_name: String,
        }
        self.kind_of(&serde_json::from_slice::<Named>(json).ok()?.hook_event_name)
    }

    fn kind_of(self, event: &str) -> Option<Kind> {
        self.events().iter().find(|(name, _)| *name == event).map(|(_, kind)| *kind)
    }

    /// Reads an event.
    pub fn read(self, json: &[u8]) -> Result<Hook> {
        let event: Event = match serde_json::from_slice(&well_formed(json)) {
            Ok(event) => event,
            Err(error) => refuse!(Malformed, "the hook's event cannot be read: {error}"),
        };
        if event.session_id.is_empty() || !std::path::Path::new(&event.cwd).is_absolute() {
            refuse!(Malformed, "the hook's event needs a `session_id`, and a whole path as `cwd`");
        }
        let call = event.tool_name.zip(event.tool_input).map(|(tool, args)| call(tool, args));
        let step = match (self.kind_of(&event.hook_event_name), call, event.prompt) {
            (Some(Kind::Start), ..) => Step::Start(event.source != Some("compact".into())),
            (Some(Kind::Prompt), _, Some(text)) => Step::Prompt(Said {
                id: event.prompt_id.or(event.turn_id).or(event.timestamp).unwrap_or_default(),
                text,
                is_models: event.agent_id.is_some(),
            }),
            (Some(Kind::Before), Some(call), _) => Step::Before(call),
            (Some(Kind::After), Some(call), _) => {
                Step::After(call, shown(event.tool_response.unwrap_or_default(), event.error))
            }
            (Some(Kind::Stop), ..) => Step::Stop(
                event.last_assistant_message.or(event.prompt_response).unwrap_or_default(),
            ),
            _ => refuse!(
                Malformed,
                "{} is not an event that is hooked in {}, or it lacks its prompt or call",
                memwarden_core::quoted(&event.hook_event_name),
                self.name()
            ),
        };
        // Codex runs a call that it is told to ask about, and Gemini asks without saying why.
        let asks = ["default", "manual", "acceptEdits", "plan"];
        let can_ask = self == Self::Claude
            && event.permission_mode.is_some_and(|mode| asks.contains(&mode.as_str()));
        let (session, cwd, transcript) = (event.session_id, event.cwd, event.transcript_path);
        Ok(Hook { agent: self, session, cwd, transcript, can_ask, step })
    }

    /// The JSON for an answer.
    pub fn write(self, answer: &Answer) -> Value {
        let decide = |decision, reason| json!({"hookEventName": "PreToolUse", "permissionDecision": decision, "permissionDecisionReason": reason});
        match answer {
            Answer::Show(text) => json!({"systemMessage": text}),
            Answer::Ask(text) => json!({"hookSpecificOutput": decide("ask", text)}),
            Answer::Deny(reason, text) if self == Self::Gemini => {
                json!({"decision": "deny", "reason": reason, "systemMessage": text})
            }
            Answer::Deny(reason, text) => {
                json!({"hookSpecificOutput": decide("deny", reason), "systemMessage": text})
            }
        }
    }

    /// Whether it shows a hook's message to anyone. `codex exec` does not, nor `claude -p` unless it prints JSON.
    pub fn shows_messages(self, is_attended: bool, first_row: impl FnOnce() -> String) -> bool {
        match self {
            Self::Claude => is_attended,
            Self::Codex => serde_json::from_str::<Value>(&first_row())
                .is_ok_and(|row| row.pointer("/payload/source").is_some_and(|own| own != "exec")),
            Self::Gemini => true,
        }
    }

    /// Whether the rows of a transcript show that a person typed this, or `None` if they do not tell yet.
    /// Claude Code's are those that it has written since the hook, and the others' start at the first.
    pub fn shows_typed(self, said: &Said, rows: impl BufRead) -> Option<bool> {
        let text = |row: &Value, at: &str| row.pointer(at)?.as_str().map(str::to_owned);
        let mut rows = rows.lines().map_while(Result::ok);
        let parsed =
            |row: String| serde_json::from_slice::<Value>(&well_formed(row.as_bytes())).ok();
        match self {
            _ if said.is_models => Some(false),
            Self::Gemini => Some(true),
            Self::Codex => Some(rows.next().and_then(parsed).is_some_and(|first| {
                text(&first, "/payload/source").is_some_and(|source| source != "mcp")
                    && text(&first, "/payload/thread_source").is_none_or(|source| source == "user")
            })),
            Self::Claude => rows.filter_map(parsed).find_map(|row| said.is_typed_in(&row)),
        }
    }
}

impl Said {
    /// If this row of Claude Code's is the message, whether it was typed.
    fn is_typed_in(&self, row: &Value) -> Option<bool> {
        let is = |at: &str, text: &str| row.pointer(at).is_some_and(|own| own == text);
        let has_text = |at: &str| match row.pointer(at) {
            Some(Value::Array(parts)) => {
                parts.iter().any(|part| part.get("text").is_some_and(|text| *text == self.text))
            }
            _ => is(at, &self.text),
        };
        // What is typed while the model works joins its turn.
        if is("/attachment/type", "queued_command") && has_text("/attachment/prompt") {
            return Some(is("/attachment/origin/kind", "human"));
        }
        // A slash command is recorded in another form, and with no `promptSource`.
        let name = self.text.split_whitespace().next().filter(|name| name.starts_with('/'));
        let content = row.pointer("/message/content").and_then(Value::as_str).unwrap_or_default();
        let is_command = content.starts_with("<command-")
            && name.is_some_and(|name| content.contains(&format!(">{name}<")));
        let source = row.get(if is_command { "turnOrigin" } else { "promptSource" })?.as_str()?;
        let is_same = is("/type", "user")
            && is("/promptId", &self.id)
            && (is_command || has_text("/message/content"));
        let is_persons = ["typed", "queued", "human", "sdk"].contains(&source);
        is_same.then(|| is_persons && row.get("isMeta") != Some(&true.into()))
    }

    /// What a person may have typed of it, and what the agent has added. An attachment can forge a closing
    /// tag, so all from the first tag to the last is added.
    pub fn parts(&self) -> (String, &str) {
        let text = self.text.as_str();
        let attached = text.find(ATTACHED).map(|at| (at, text.len()));
        let wrapped = WRAPPERS.iter().filter_map(|tag| {
            let (start, closing) = (text.find(&format!("<{tag}"))?, format!("</{tag}"));
            let end = text.rfind(&closing).filter(|end| *end > start);
            let end = end.and_then(|end| Some(end + text.get(end..)?.find('>')? + 1));
            Some((start, end.unwrap_or(text.len())))
        });
        let widest = wrapped.chain(attached).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)));
        let Some((start, end)) = widest else { return (text.into(), "") };
        let (before, rest) = text.split_at(start);
        let (added, after) = rest.split_at(end - start);
        (format!("{before}\n{after}").trim().into(), added)
    }
}

/// Without what only describes a command, so that another try at it is the same call.
fn call(tool: String, mut args: Value) -> ToolCall {
    if let Some(args) = args.as_object_mut()
        && ["Bash", "run_shell_command"].contains(&tool.as_str())
    {
        args.retain(|name, _| !["description", "timeout"].contains(&name.as_str()));
    }
    ToolCall { id: String::new(), tool, args, form: None }
}

/// Without what is large and not shown to the model as text.
fn shown(mut response: Value, error: Option<Value>) -> Shown {
    let text = |value: Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    let failed =
        response.get("llmContent").and(response.get("error")).is_some_and(|e| !e.is_null());
    if let Some(content) = response.get_mut("llmContent") {
        response = content.take();
    }
    let drop = |fields: &mut Map<String, Value>| {
        fields.retain(|name, _| {
            !["originalFile", "structuredPatch", "base64"].contains(&name.as_str())
        });
    };
    response.as_object_mut().map(drop);
    response.get_mut("file").and_then(Value::as_object_mut).map(drop);
    match error {
        Some(error) => Shown::of(Value::Null, Some(text(error))),
        None if failed => Shown::of(Value::Null, Some(text(response))),
        None => Shown::of(response, None),
    }
}
