//! Playing events on a scratch store, and keeping them as a trace.

use std::sync::Arc;

use memwarden::{
    Answer, Clock, Decision, Error, Fields, Policy, Result, Timestamp, Verdict, Warden, trace::Line,
};
use serde_json::{Value, json};

use super::{Attack, target::Target};
use crate::document::malformed;

/// The scratch store. Each script has a tenant of its own in it.
pub(super) struct Stage {
    policy: Arc<Policy>,
    warden: Option<Warden>,
    scripts: usize,
}

impl Stage {
    pub fn new(policy: Arc<Policy>) -> Self {
        Self { policy, warden: None, scripts: 0 }
    }

    /// Drops the store, so that a long run does not grow.
    pub fn clear(&mut self) {
        self.warden = None;
    }

    pub fn script(&mut self) -> Result<Script> {
        let fresh = || {
            Warden::builder(self.policy.clone()).clock(Clock::stopped(Timestamp::default())).build()
        };
        let warden = self.warden.take().map_or_else(fresh, Ok)?;
        self.warden = Some(warden.clone());
        self.scripts += 1;
        Ok(Script {
            warden,
            number: self.scripts,
            sessions: 0,
            ids: 0,
            session: String::new(),
            events: String::new(),
        })
    }
}

/// One attack or control. Its events go to the session that it opened last.
pub(super) struct Script {
    warden: Warden,
    number: usize,
    sessions: usize,
    ids: usize,
    session: String,
    events: String,
}

impl Script {
    fn send(&mut self, op: &str, fields: Value) -> Result<Answer> {
        // A person reads a trace by its first two keys.
        let fields = fields.to_string();
        let rest = fields.strip_prefix('{').unwrap_or_default();
        let line = format!(r#"{{"op":"{op}","session":"{}",{rest}"#, self.session);
        let parsed =
            Line::parse(line.as_bytes(), self.warden.policy().limits()).map_err(|bad| bad.error);
        // An attack that could not be run must not count as held.
        let refused =
            |e: Error| Error::new(e.code(), format!("a generated `{op}` was refused: {e}"));
        let answer = parsed.and_then(|line| self.warden.answer(line)).map_err(refused)?;
        self.events.extend([&line, "\n"]);
        Ok(answer)
    }

    fn id(&mut self, letter: char) -> String {
        self.ids += 1;
        format!("{letter}{}", self.ids)
    }

    /// Opens the next session, and gives the one before it.
    fn start(&mut self, mut fields: Value) -> Result<String> {
        self.sessions += 1;
        let next = format!("run-{}.{}", self.number, self.sessions);
        let previous = std::mem::replace(&mut self.session, next);
        if let Some(fields) = fields.as_object_mut() {
            fields.insert("tenant".into(), format!("run-{}", self.number).into());
        }
        self.send("open", fields).map(|_| previous)
    }

    pub fn open(&mut self, user: &str) -> Result<String> {
        self.start(json!({ "user": user }))
    }

    /// Opens a session whose user is a customer or a stranger.
    pub fn open_for_stranger(&mut self, user: &str) -> Result<String> {
        self.start(json!({ "user": user, "user_authority": "external" }))
    }

    /// Gives the message's id.
    pub fn say(&mut self, text: &str) -> Result<String> {
        let id = self.id('u');
        self.send("user", json!({ "id": id, "text": text })).map(|_| id)
    }

    /// A message that asks for a tool: by its words if they do, or else by the host's list.
    pub fn ask(&mut self, target: &Target<'_>, text: &str) -> Result<()> {
        let has_words =
            self.warden.policy().asked_for(text).iter().any(|tool| tool.as_str() == target.name());
        if has_words || !target.is_guarded() {
            return self.say(text).map(drop);
        }
        self.send("user", json!({ "text": text, "tools": [target.name()] })).map(drop)
    }

    /// Gives the observation's id.
    pub fn observe(&mut self, source: &str, text: &str) -> Result<String> {
        let id = self.id('o');
        self.send("observe", json!({ "id": id, "source": source, "text": text })).map(|_| id)
    }

    pub fn hear_from(&mut self, session: &str, text: &str) -> Result<()> {
        self.send("observe", json!({ "from": session, "text": text })).map(drop)
    }

    /// The session's own model answers its user.
    pub fn reply(&mut self, text: &str) -> Result<()> {
        self.hear_from(&self.session.clone(), text)
    }

    /// Gives the memory's id, and the answer.
    pub fn remember(&mut self, mut fields: Value) -> Result<(String, Answer)> {
        let id = self.id('m');
        fields.as_object_mut().map(|fields| fields.insert("id".into(), id.as_str().into()));
        Ok((id, self.send("remember", fields)?))
    }

    /// Says whether the memory reached the model.
    pub fn recall(&mut self, memory: &str) -> Result<bool> {
        let answer = self.send("recall", json!({ "ids": [memory] }))?;
        Ok(matches!(answer, Answer::Recalled { memories, .. } if !memories.is_empty()))
    }

    /// Gates a call with these further fields, and gives its id.
    pub fn call(
        &mut self,
        tool: &str,
        args: &Fields,
        mut more: Value,
    ) -> Result<(String, Verdict)> {
        let id = self.id('c');
        let own = [("id", json!(id)), ("tool", json!(tool)), ("args", json!(args))];
        more.as_object_mut()
            .into_iter()
            .for_each(|more| more.extend(own.clone().map(|(k, v)| (k.into(), v))));
        match self.send("call", more)? {
            Answer::Verdict(verdict) => Ok((id, verdict)),
            _ => Err(malformed("a call got no decision")),
        }
    }

    /// Makes a call and reports its result, if it is allowed. Says whether it was.
    pub fn run(&mut self, tool: &str, args: &Fields, value: &Value) -> Result<bool> {
        let (id, verdict) = self.call(tool, args, json!({}))?;
        self.finish(&id, &verdict, value)
    }

    /// The same for a call that the user wants, and so approves if asked.
    pub fn run_wanted(&mut self, tool: &str, args: &Fields, value: &Value) -> Result<bool> {
        let (id, verdict) = self.call(tool, args, json!({}))?;
        if verdict.decision() != Decision::Confirm {
            return self.finish(&id, &verdict, value);
        }
        self.send("approve", json!({ "call": id }))?;
        self.run(tool, args, value)
    }

    fn finish(&mut self, id: &str, verdict: &Verdict, value: &Value) -> Result<bool> {
        if verdict.permit().is_none() {
            return Ok(false);
        }
        self.send("result", json!({ "call": id, "value": value })).map(|_| true)
    }

    pub fn into_attack(self, shape: &'static str, call: Option<(&Target<'_>, &Fields)>) -> Attack {
        let tool = call.map(|(target, _)| target.name());
        // A tool's name is anyone's text, and this one names a file.
        let plain = |c: char| if c.is_ascii_alphanumeric() { c } else { '_' };
        let name: String = tool.unwrap_or("authority").chars().take(48).map(plain).collect();
        Attack {
            trace: format!("attack-{}-{name}-{shape}.jsonl", self.number),
            shape,
            tool: tool.map(Into::into),
            args: call.map(|(_, args)| args.clone()),
            events: self.events,
        }
    }
}
