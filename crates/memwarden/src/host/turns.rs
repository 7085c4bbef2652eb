//! The start of a turn. Text is the user's only if the host says that a person typed it, and not even
//! then if it is a running call's task, or as far as it repeats what a model or a tool wrote.

use std::borrow::Cow;

use memwarden_core::session::{Entry, INTERJECTION, REPEAT};
use memwarden_store::RecordFilter;
use memwarden_text::{
    facts::is_worth_quoting,
    passages::{repeats, unescaped},
};
use memwarden_wire::transcript::{self, Item, Shown};
use serde::Serialize;

use super::{
    key::Key,
    ledger::{Latest, USERS},
    prepare::{OBSERVED, Prompt, history},
    reading::blocks,
    sitting::{Sitting, unless_refused},
    thread::{Host, Ticket},
};
use crate::{
    EventId, Message, Observe, Result, Screened, SessionId,
    state::{Op, kind},
};

/// A repeat has this many characters. Fewer are no passage in a script whose characters count as words.
const LEAST_CHARS: usize = 14;
/// An argument with fewer letters and digits shows nothing of where a text came from.
const LEAST_OF_TASK: usize = 3;

/// What became of a message that the host says a person typed.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Begun {
    /// The prompt of `after` is not known here, or is not enough. Send this one again, whole.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub resend: bool,
    /// The screen has blocked the message. Skip the turn, and keep the message out of the history.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub blocked: Option<Screened>,
    /// The turn, if the message starts one that the thread has not had.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub turn: Option<NewTurn>,
    /// For the operator: what could not be read or kept, and what came of that.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
}

/// A message of the user's.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct NewTurn {
    /// The id of its event.
    pub id: EventId,
    /// As much of it as is the user's own.
    pub text: String,
}

impl Begun {
    pub(super) fn resend() -> Self {
        Self { resend: true, ..Self::default() }
    }
}

/// What is to be done about a message, once the transaction that looked at it has ended.
pub(super) enum Next {
    Nothing,
    Resend,
    /// With whether the thread has not had it.
    Hear(Message, bool),
}

impl Host<'_> {
    /// A run starts, and a person typed the prompt's last message. Only `messages`, `after` and `turn` count.
    pub fn begin(&self, prompt: &Prompt) -> Result<Begun> {
        self.start_turn(prompt, true)
    }

    /// A person typed `text`. It starts a turn, even if they have just typed the same.
    pub fn user(&self, text: &str) -> Result<Begun> {
        self.hear(|sitting| sitting.plan_turn(text, |sitting, key| sitting.new_id("user", key)))
    }

    /// With `is_run`, the host says that a run starts. Otherwise the prompt alone shows that.
    pub(super) fn start_turn(&self, prompt: &Prompt, is_run: bool) -> Result<Begun> {
        let Some((last, before)) = prompt.messages.split_last() else {
            return Ok(Begun::default());
        };
        self.hear(|sitting| {
            let Some(earlier) = sitting.earlier(prompt) else { return Ok(Next::Resend) };
            let history = history(earlier.history, before, &sitting.turn.work.policy.limits);
            let line = sitting.line();
            // The host has said where these came from.
            let is_observed = |key| {
                line.recent
                    .iter()
                    .any(|(read, _, id)| *read == key && id.as_str().ends_with(OBSERVED))
            };
            let mut texts = last
                .0
                .iter()
                .filter_map(|item| match item {
                    Item::Text { text, source: None } => Some(text),
                    _ => None,
                })
                .filter(|text| !is_observed(Key::of_text(text)));
            // Of several texts, nothing tells which was typed and which attached.
            let (Some(text), None) = (texts.next(), texts.next()) else { return Ok(Next::Nothing) };
            if text.trim().is_empty() {
                return Ok(Next::Nothing);
            }
            let is_said =
                |item: &Item| matches!(item, Item::Text { text: said, .. } if said == text);
            let is_in_history = earlier.texts.contains(&Key::of_text(text))
                || before.iter().flat_map(|message| &message.0).any(is_said);
            if matches!(line.latest, Latest::Step(_)) && !is_run && prompt.turn.is_none() {
                // A sub-agent may go by the name of the thread whose call it serves.
                return sitting.serve_if_task(text).map(|_| Next::Nothing);
            }
            sitting.pay_debts(&prompt.messages)?;
            sitting.plan_turn(text, |sitting, key| {
                let line = sitting.line();
                let same = line
                    .turn
                    .as_ref()
                    .filter(|(_, latest)| *latest == key)
                    .map(|(id, _)| id.clone());
                match (&prompt.turn, same) {
                    (Some(turn), _) => format!("user:{key}:{}", Key::of_text(turn)).into(),
                    (None, Some(id)) if line.latest == Latest::User => id,
                    // The latest words come again without their answer, which is being made anew. Only a
                    // run with no history at all may have it out of our view.
                    (None, Some(id)) if !(is_in_history || is_run && history == Key::default()) => {
                        id
                    }
                    // The same words after the same history are the same turn, sent again.
                    _ if history != Key::default() => format!("user:{key}:{history}").into(),
                    (None, Some(id)) if !line.is_answered => id,
                    _ => sitting.new_id("user", key),
                }
            })
        })
    }

    /// Reports the new texts in the user's role among these messages, none of which starts a turn.
    pub(super) fn overhear(&self, messages: &[transcript::Message]) -> Result<()> {
        let texts = messages.iter().flat_map(|message| &message.0).filter_map(|item| match item {
            Item::Text { text, source: None } if !text.trim().is_empty() => Some(text),
            _ => None,
        });
        if self.thread.caller.is_some() || texts.clone().next().is_none() {
            return Ok(());
        }
        self.sit_at_home(|sitting| {
            for text in texts.clone() {
                let (key, line) = (Key::of_text(text), sitting.line());
                if line.turn.is_some()
                    && line.serves.is_none()
                    && sitting.known(key).next().is_none()
                {
                    let event = Observe::new(sitting.session(), INTERJECTION, text);
                    unless_refused(sitting.observe(event.id(sitting.new_id("read", key))))?;
                }
            }
            Ok(())
        })
    }

    pub(super) fn hear(
        &self,
        plan: impl FnMut(&mut Sitting<'_, '_, '_>) -> Result<Next>,
    ) -> Result<Begun> {
        let next =
            if self.thread.caller.is_some() { Next::Nothing } else { self.sit_at_home(plan)? };
        let (message, is_new) = match next {
            Next::Nothing => return Ok(Begun::default()),
            Next::Resend => return Ok(Begun::resend()),
            Next::Hear(message, is_new) => (message, is_new),
        };
        let turn = message
            .id
            .clone()
            .filter(|_| is_new)
            .map(|id| NewTurn { id, text: message.text.clone() });
        let heard = self.recorded(message, |message| self.warden.user(message))?;
        if heard.is_blocked() {
            return Ok(Begun { blocked: heard.screened, ..Begun::default() });
        }
        let quoted = turn.as_ref().filter(|turn| self.thread.quote && is_worth_quoting(&turn.text));
        let warnings =
            quoted.map(|turn| self.keep(&turn.id, true, &[])).transpose()?.unwrap_or_default();
        Ok(Begun { turn, warnings, ..Begun::default() })
    }

    /// Whether a person typed each of these texts in this thread.
    pub fn typed(&self, texts: &[String]) -> Result<Vec<bool>> {
        self.sit(|sitting| {
            Ok(texts.iter().map(|text| sitting.is_typed(Key::of_text(text))).collect())
        })
    }
}

impl Sitting<'_, '_, '_> {
    pub fn plan_turn(&mut self, text: &str, name: impl Fn(&Self, Key) -> EventId) -> Result<Next> {
        let session = self.session();
        let is_new = |this: &Self, id: &EventId, key| {
            !this.line().turns.get(&key).is_some_and(|ids| ids.contains(id))
        };
        let key = Key::of_text(text);
        let id = name(self, key);
        if !is_new(self, &id, key) {
            return Ok(Next::Hear(Message::new(session, text).id(id), false));
        }
        // One that is past the limit is about to be refused.
        let fits = text.len() <= self.turn.work.policy.limits.event_bytes;
        if fits && self.serve_if_task(text)? {
            return Ok(Next::Nothing);
        }
        let own = (fits && !self.is_typed(key)).then(|| {
            let own = self.without_repeats(text);
            match unescaped(own.as_deref().unwrap_or(text)) {
                Cow::Owned(plain) => self.without_repeats(&plain).or(own),
                Cow::Borrowed(_) => own,
            }
        });
        let Some(own) = own.flatten() else {
            return Ok(Next::Hear(Message::new(session, text).id(id), true));
        };
        self.observe(Observe::new(&session, REPEAT, text).id(self.new_id("read", key)))?;
        let key = Key::of_text(&own);
        let id = name(self, key);
        let is_new = is_new(self, &id, key);
        Ok(Next::Hear(Message::new(session, own).id(id), is_new))
    }

    /// The text with a gap for each part that a model or a tool wrote first, if it has any.
    fn without_repeats(&self, text: &str) -> Option<String> {
        let (own, others): (Vec<_>, Vec<_>) =
            self.ledger().passages.find(text).into_iter().partition(|(owner, _)| *owner == USERS);
        let places =
            |found: Vec<(u32, _)>| found.into_iter().map(|(_, place)| place).collect::<Vec<_>>();
        let (own, mut others) = (places(own), places(others));
        others.extend(
            self.line().short.iter().flat_map(|(short, least)| repeats(text, short, *least)),
        );
        others.extend(blocks(text));
        let ends = text.find(['[', '{']).zip(text.rfind([']', '}']));
        others.extend(ends.map(|(start, end)| start..end + 1).filter(|place| {
            let shown = Shown::of(text.get(place.clone()).unwrap_or_default().into(), None);
            self.ledger()
                .structures
                .contains(&Key::of_value(shown.structure(&self.turn.work.policy.limits)))
        }));
        others.retain(|range| {
            text.get(range.clone()).is_some_and(|part| part.chars().nth(LEAST_CHARS - 1).is_some())
        });
        if others.is_empty() {
            return None;
        }
        let mut is_repeat = vec![false; text.len()];
        for (ranges, value) in [(others, true), (own, false)] {
            ranges
                .into_iter()
                .for_each(|range| is_repeat.get_mut(range).unwrap_or_default().fill(value));
        }
        let (mut rest, mut was_repeat) = (String::new(), false);
        for (at, c) in text.char_indices() {
            let is_repeat = is_repeat.get(at) == Some(&true);
            match (is_repeat, std::mem::replace(&mut was_repeat, is_repeat)) {
                (false, _) => rest.push(c),
                (true, false) => rest.push_str("[…]"),
                (true, true) => {}
            }
        }
        (rest != text).then_some(rest)
    }

    /// The texts in the arguments of a call of this family.
    pub fn task_of(&mut self, call: &Ticket) -> Result<Vec<String>> {
        let mut texts = Vec::new();
        if let Some(at) = self.context(&call.session)?.decided_at(&call.call) {
            self.turn.entry(at)?.values(|text| texts.push(text.to_owned()));
        }
        Ok(texts)
    }

    /// If the text has an argument of a call that is running for this user, in any thread or process,
    /// this thread goes on as that call's sub-agent.
    fn serve_if_task(&mut self, text: &str) -> Result<bool> {
        let (tenant, user) = (self.turn.head.tenant.clone(), self.turn.head.user.clone());
        let (tenant, user) = (Some(tenant.as_str()), Some(user.as_str()));
        let filter = RecordFilter { kind: kind::RUNNING, tenant, user, ..RecordFilter::default() };
        let plain = unescaped(text);
        for row in self.turn.work.read().db.records(&filter)? {
            let call: Option<(SessionId, EventId)> = self.turn.work.keys.open_record(&row);
            let Some((entry, (session, call))) = call
                .map(|call| self.running(&call).map(|entry| entry.zip(Some(call))))
                .transpose()?
                .flatten()
            else {
                self.turn.delete(row.key);
                continue;
            };
            let mut is_task = false;
            entry.values(|value| {
                let is_telling =
                    value.chars().filter(|c| c.is_alphanumeric()).nth(LEAST_OF_TASK - 1).is_some();
                is_task = is_task
                    || (is_telling
                        && [text, &plain].iter().any(|text| !repeats(text, value, 1).is_empty()));
            });
            if is_task {
                if self
                    .line()
                    .serves
                    .as_ref()
                    .is_none_or(|old| (&old.session, &old.call) != (&session, &call))
                {
                    self.turn.event(Op::Other("serve"), &self.session(), |own, _, work| {
                        work.note("from", &session);
                        own.serve(session, call)
                    })?;
                }
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// The entry that has a call of any family, if that is running.
    fn running(&mut self, (session, call): &(SessionId, EventId)) -> Result<Option<Entry>> {
        let place = |context: memwarden_core::session::Context<'_>| {
            context.decided_at(call).filter(|_| context.is_running(call))
        };
        if let Ok(context) = self.context(session) {
            return place(context).map(|at| self.turn.entry(at)).transpose();
        }
        let (policy, now) = (self.turn.work.policy.clone(), self.turn.work.now);
        let read = &mut self.turn.work.read();
        let Some(head) = read.find_head(session)?.filter(|head| !head.retired) else {
            return Ok(None);
        };
        self.host.warden.0.families.peek(read, &policy, &head, |family, read| {
            place(family.any_context(session, now)?).map(|at| read.entry(&head, at)).transpose()
        })
    }
}
