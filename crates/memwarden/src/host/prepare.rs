//! The model is about to read a prompt.

use memwarden_core::{quoted, refuse};
use memwarden_wire::{
    providers,
    transcript::{Item, Message},
};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{
    key::Key,
    ledger::{Latest, Reported},
    reading::{Reading, reply_key},
    sitting::Sitting,
    thread::Host,
    turns::Begun,
};
use crate::{
    Authority, Fields, Limits, Observe, OpenChild, Result, Risk, SessionId, events::Planned,
    ranking::Embedded,
};

/// How the id ends of a text whose source the host has named.
pub(super) const OBSERVED: &str = "-named";

/// What a model is about to read.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Prompt {
    /// The history, without the memories that earlier steps added to it.
    pub messages: Vec<Message>,
    /// The `cursor` of the thread's latest prompt, if `messages` has only what comes after that.
    pub after: Option<String>,
    /// A system prompt that stands apart from the messages, in a provider's format.
    pub system: Value,
    /// The rest of the request to the provider: its `tools`, `previous_response_id` and so on.
    pub settings: Option<Fields>,
    /// Whatever else the model reads.
    pub beside: Message,
    /// Says that the provider keeps no history but what `settings` or `beside` tell of. Without it, a
    /// floor never rises in a thread whose replies the provider may have kept.
    pub whole: bool,
    /// Says that a person typed the last message, if it is in the user's role and the model is not in
    /// the middle of a turn.
    pub typed: bool,
    /// The host's own id for that message. However late it comes again, it is then the same turn.
    pub turn: Option<String>,
}

/// The answer to a [`Prompt`].
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Prepared {
    /// What became of the last message. With `resend` or `blocked`, the rest is empty.
    #[serde(flatten)]
    pub begun: Begun,
    /// Names this prompt, for its [`Reply`](super::Reply).
    pub step: String,
    /// Lets the next prompt leave out these messages.
    pub cursor: String,
    /// Recalled memories to add, in order. With `after`, those of earlier answers stay where they were.
    pub memories: Vec<Insert>,
}

/// A message in the user's role, to add to this prompt and to each later one, but not to the history.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Insert {
    /// The index in the whole history of the message that it goes before.
    pub before: usize,
    /// Its text.
    pub text: String,
}

impl Prompt {
    /// A prompt of these messages.
    pub fn new(messages: impl IntoIterator<Item = impl Into<Message>>) -> Self {
        Self { messages: messages.into_iter().map(Into::into).collect(), ..Self::default() }
    }
}

/// Names a history by the one before these messages, and by their texts and replies.
pub(super) fn history(before: Key, messages: &[Message], limits: &Limits) -> Key {
    messages.iter().flat_map(|message| &message.0).fold(before, |before, item| match item {
        Item::Text { text, .. } => Key::of(&(before, text)),
        Item::Reply { text, calls, .. } => Key::of(&(before, reply_key(text, calls, limits))),
        _ => before,
    })
}

impl Host<'_> {
    /// Reports whatever in a prompt the thread has not read, and recalls memories for a new turn.
    ///
    /// # Errors
    /// Beside a fault, the prompt offers a tool that cannot be gated and that the policy does not make
    /// low risk. Then do not send it.
    pub fn prepare(&self, prompt: Prompt) -> Result<Prepared> {
        self.prepare_run(prompt, false)
    }

    pub(super) fn check_tools(&self, beside: &Message) -> Result<()> {
        for item in &beside.0 {
            if let Item::Hosted { tool } = item
                && self.warden.policy().risk(tool) != Risk::Low
            {
                refuse!(
                    Malformed,
                    "the tool {} runs where its calls cannot be gated; give the model a function tool \
                     instead or, if it can do no harm, make it low risk in the policy",
                    quoted(tool)
                );
            }
        }
        Ok(())
    }

    /// With `is_run`, the last message starts a turn even if the model seems to be in the middle of one.
    pub(super) fn prepare_run(&self, mut prompt: Prompt, is_run: bool) -> Result<Prepared> {
        prompt.beside.0.extend(providers::system(&std::mem::take(&mut prompt.system)));
        prompt.beside.0.extend(prompt.settings.iter().flat_map(providers::settings));
        self.check_tools(&prompt.beside)?;
        let is_said = |message: &Message| {
            message.0.iter().any(|item| matches!(item, Item::Text { .. }))
                && !message
                    .0
                    .iter()
                    .any(|item| matches!(item, Item::Result(_) | Item::Reply { .. }))
        };
        let has_reply =
            |message: &Message| message.0.iter().any(|item| matches!(item, Item::Reply { .. }));
        let unanswered = prompt.messages.rsplit(has_reply).next().filter(|_| prompt.typed);
        let unanswered = unanswered.unwrap_or_default();
        let (earlier, last) = unanswered.split_at(unanswered.len().saturating_sub(1));
        self.overhear(earlier)?;
        let begun = match prompt.messages.last() {
            Some(last) if prompt.typed && is_said(last) => self.start_turn(&prompt, is_run)?,
            _ => Begun::default(),
        };
        if begun.resend || begun.blocked.is_some() {
            return Ok(Prepared { begun, ..Prepared::default() });
        }
        if begun.turn.is_none() {
            self.overhear(last)?;
        }
        let mut embedded = None;
        loop {
            match self.sit(|sitting| sitting.prepare(&prompt, embedded.as_ref()))? {
                Planned::Awaits(query) => embedded = Some(self.warden.embed_query(query)?),
                Planned::Answered(mut prepared) => {
                    prepared.begun.turn = begun.turn;
                    prepared.begun.warnings.extend(begun.warnings);
                    return Ok(prepared);
                }
            }
        }
    }

    /// Reports messages that a model other than the agent's reads, in a session from [`Host::aside`], or
    /// else that the agent's is given outside a prompt. It gives the warnings.
    pub fn read(&self, session: Option<&SessionId>, messages: &[Message]) -> Result<Vec<String>> {
        self.sit(|sitting| {
            let (mut reading, session) =
                (Reading::default(), session.cloned().unwrap_or_else(|| sitting.session()));
            for (index, message) in messages.iter().enumerate() {
                for item in &message.0 {
                    reading.item(sitting, item, || format!("message {}", index + 1))?;
                }
            }
            reading.report(sitting, &session).map(|()| reading.warnings)
        })
    }

    /// The `step` of a prompt that has all that the thread has been told of, for a recording whose reads
    /// were reported one by one. Nothing has left such a prompt, so the floor never rises.
    pub fn step_so_far(&self) -> Result<String> {
        self.sit(|sitting| Ok(sitting.step()))
    }

    /// Says where a text came from. Wherever exactly this text stands in a prompt, it has that authority.
    pub fn observe(&self, text: &str, source: &str) -> Result<Authority> {
        self.sit(|sitting| {
            let id = format!("{}{OBSERVED}", sitting.new_id("read", Key::of_text(text)));
            sitting.observe(Observe::new(sitting.session(), source, text).id(id))
        })
    }

    /// Says that the host wrote this for the model. It supports no value, and has the floor of this moment.
    pub fn note(&self, message: &Message) -> Result<()> {
        let policy = self.warden.policy();
        let keys = message.0.iter().filter_map(|item| match item {
            Item::Text { text, .. } => Some(Key::of_text(text)),
            Item::Reply { text, calls, .. } => Some(reply_key(text, calls, policy.limits())),
            _ => None,
        });
        self.sit(|sitting| {
            keys.clone().try_for_each(|key| sitting.note(&sitting.session(), "read", key))
        })
    }
}

impl Sitting<'_, '_, '_> {
    /// The prompt that this one adds to. `None` if we no longer have it.
    pub fn earlier(&self, prompt: &Prompt) -> Option<&Reported> {
        static NOTHING: std::sync::LazyLock<Reported> = std::sync::LazyLock::new(Reported::default);
        let Some(cursor) = &prompt.after else { return Some(&NOTHING) };
        self.line().prompt.as_ref().filter(|earlier| earlier.cursor == *cursor)
    }

    fn prepare(
        &mut self,
        prompt: &Prompt,
        embedded: Option<&Embedded>,
    ) -> Result<Planned<Prepared, String>> {
        let resend =
            || Ok(Planned::Answered(Prepared { begun: Begun::resend(), ..Prepared::default() }));
        let Some((first, weakest)) =
            self.earlier(prompt).map(|earlier| (earlier.messages, earlier.weakest))
        else {
            return resend();
        };
        self.hear_task(prompt)?;
        let mut reading = Reading::default();
        for item in &prompt.beside.0 {
            reading.item(self, item, || "a part of the request".into())?;
        }
        reading.messages(self, first, &prompt.messages)?;
        let mut turns = self.turns_in(&reading);
        let recalled = turns.iter().filter_map(|(_, turn)| self.recalled_authority(turn));
        let weakest = recalled.chain(weakest).fold(reading.weakest(self), Authority::min);
        if self.may_rise(prompt, weakest)? {
            if prompt.after.is_some() {
                return resend();
            }
            self.trim(&reading)?;
        }
        let session = self.session();
        reading.report(self, &session)?;
        if let Some(query) = self.recall_for_turn(self.recall_limit(), embedded)? {
            return Ok(Planned::Awaits(query));
        }

        let earlier = self.line_mut().prompt.take().filter(|_| prompt.after.is_some());
        let mut reported = earlier.unwrap_or_default();
        reported.messages += prompt.messages.len();
        reported.history =
            history(reported.history, &prompt.messages, &self.turn.work.policy.limits);
        // A turn whose message is not there as it was typed may be inside a template.
        let last = reading.texts.last().map_or(reported.messages, |(index, _)| *index);
        turns.extend(self.line().turn.iter().map(|(turn, _)| (last, turn.clone())));
        let memories = self.show_memories(&turns, &reading, &mut reported)?;
        let recalled = turns.iter().filter_map(|(_, turn)| self.recalled_authority(turn));
        reported.weakest = recalled.chain(reported.weakest).chain([reading.weakest(self)]).min();
        let cursor = crate::state::nonce()?;
        reported.cursor.clone_from(&cursor);
        self.line_mut().prompt = Some(reported);
        let begun = Begun { warnings: reading.warnings, ..Begun::default() };
        Ok(Planned::Answered(Prepared { begun, step: self.step(), cursor, memories }))
    }

    fn step(&self) -> String {
        format!("{}@{}", self.turn.head.entries, self.session())
    }

    /// A text that is an argument of the call that a sub-agent serves has the caller's floor.
    fn hear_task(&mut self, prompt: &Prompt) -> Result<()> {
        let Some(caller) = self.caller.clone() else { return Ok(()) };
        let task = self.task_of(&caller)?;
        for item in prompt.messages.iter().flat_map(|message| &message.0) {
            if let Item::Text { text, source: None } = item
                && task.contains(text)
                && self.known(Key::of_text(text)).next().is_none()
            {
                let id = self.new_id("read", Key::of_text(text));
                self.observe(Observe::reply(self.session(), &caller.session, text).id(id))?;
            }
        }
        Ok(())
    }

    /// Whether a turn starts, and the prompt proves that what lowered the floor has left the model's context.
    fn may_rise(&self, prompt: &Prompt, weakest: Authority) -> Result<bool> {
        let (line, session) = (self.line(), self.session());
        let recent = line.recent.iter().filter_map(|(_, session, id)| self.authority(session, id));
        Ok(line.latest == Latest::User
            && self.caller.is_none()
            && (prompt.whole || !line.is_kept)
            && recent.fold(weakest.min(self.host.thread.user_authority), Authority::min) > self.floor(&session)?
            // An approval belongs to its session.
            && !self.context(&session)?.is_waiting())
    }

    /// Goes on in a child session, with only what remains.
    fn trim(&mut self, reading: &Reading<'_>) -> Result<()> {
        let session = self.session();
        let floor = self.floor(&session)?;
        let keys = reading.keys().chain(self.line().recent.iter().map(|(key, ..)| *key));
        let known = keys.flat_map(|key| self.known(key));
        let kept =
            known.filter(|(known, authority)| known.session == session && *authority > floor);
        let keep: hashlink::LinkedHashSet<_> = kept.map(|(known, _)| known.id.clone()).collect();
        let trims = self.line().trim.as_ref().map_or(0, |(_, trims)| *trims);
        self.fork(OpenChild::new(format!("{}~{}", self.base, trims + 1), session).keep(keep))
    }
}
