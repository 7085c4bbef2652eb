//! For a host that stands between a client and its provider. It sees whole requests and runs no tool, so it
//! must tell which thread a request belongs to, and can stop a call only by keeping it from the client.

use memwarden_core::refuse;
use memwarden_wire::{
    providers::HELD_BY_PROVIDER,
    transcript::{Item, Message, ToolCall},
};
use serde::{Deserialize, Serialize};

use super::{
    calls::{Ran, Reply, Ruling, step_of},
    key::Key,
    prepare::{Prepared, Prompt},
    reading::{Reading, reply_key},
    sitting::{Sitting, unless_refused},
    thread::{Host, Thread, Ticket},
};
use crate::{
    Decision, Observe, Result, SessionId, Warden,
    events::Planned,
    state::{kind, nonce},
};

/// What a request shows of its thread.
#[derive(Debug, Clone, Default)]
pub struct Clues {
    /// The client's own name for the conversation.
    pub name: Option<String>,
    /// The provider's id for history that it keeps.
    pub kept: Option<String>,
    /// The history up to the first message that [answers](Clues::answers) a text of the user's.
    pub start: Vec<Message>,
    /// The history from its latest such message on.
    pub end: Vec<Message>,
}

/// A request's thread.
#[derive(Debug, Clone)]
pub struct Found {
    /// The thread, with its id.
    pub thread: Thread,
    /// The calls of the reply that the provider keeps.
    pub calls: Vec<Passed>,
    is_new: bool,
    /// Whether only its history leads to it.
    is_nameless: bool,
    /// The user's first words, if nothing has answered them yet.
    opening: Option<Key>,
    /// For a request that began its thread: its name, and whether it has come before.
    first: Option<(Key, bool)>,
}

/// What became of a call.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Passed {
    /// The model's id for it.
    pub id: String,
    /// Its [`ToolCall::form`].
    pub form: Option<String>,
    /// What to tell the model, if the client did not get it.
    pub notice: Option<String>,
    ticket: Option<Ticket>,
}

#[derive(Serialize, Deserialize)]
struct Trail {
    thread: String,
    calls: Vec<Passed>,
}

/// A reply on its way to the client.
#[derive(Debug, Clone)]
pub struct Release {
    /// All that the model wrote.
    pub reply: Reply,
    /// The ids under which the provider keeps it.
    pub kept: Vec<String>,
    /// Whether to start no call while a person is being asked about another.
    pub is_patient: bool,
}

/// The answer to a [`Release`].
#[derive(Debug, Clone)]
pub struct Released<T> {
    /// The reply for the client. `None` while it waits for a person: release it again, or abandon it.
    pub reply: Option<T>,
    /// Its calls.
    pub calls: Vec<Ruling>,
    /// For the operator.
    pub warnings: Vec<String>,
}

fn items(messages: &[Message]) -> impl DoubleEndedIterator<Item = &Item> {
    messages.iter().flat_map(|message| &message.0)
}

fn said(item: &Item) -> Option<&str> {
    if let Item::Text { text, source: None } = item { Some(text) } else { None }
}

fn calls(item: &Item) -> &[ToolCall] {
    if let Item::Reply { calls, .. } = item { calls } else { &[] }
}

impl Clues {
    /// Whether the message has words in the user's role.
    pub fn asks(message: &Message) -> bool {
        message.0.iter().any(|item| said(item).is_some())
    }

    /// Whether it is a reply, or stands for one.
    pub fn answers(message: &Message) -> bool {
        message.0.iter().any(|item| match item {
            Item::Opaque { source } => source == HELD_BY_PROVIDER,
            item => matches!(item, Item::Reply { .. }),
        })
    }
}

impl Thread {
    fn mark(&self, what: &impl Serialize) -> memwarden_store::RecordKey {
        let name = Key::of(&(&self.user, self.user_authority, what));
        kind::key(&self.tenant, kind::TRAIL, name.to_string())
    }
}

impl Warden {
    /// The thread of this user's that a request goes on with, or else a new one. `thread`'s id does not count.
    ///
    /// A wrong guess costs questions and no more, since each prompt is read against what its thread has seen.
    pub fn find(&self, mut thread: Thread, clues: &Clues) -> Result<Found> {
        let policy = self.policy();
        let reply = |item: &Item| match item {
            Item::Reply { text, calls, .. } => Some(reply_key(text, calls, policy.limits())),
            _ => None,
        };
        let opener = Key::of(&[items(&clues.start).find_map(said)]);
        let request = Key::of(&(opener, items(&clues.end).rev().find_map(said)));
        let answer = clues.start.last().filter(|last| Clues::answers(last));
        let is_nameless = clues.name.is_none() && clues.kept.is_none();

        let mut marks = Vec::from_iter(clues.kept.iter().map(|id| thread.mark(&("kept", id))));
        if let Some(answer) = answer.filter(|_| is_nameless) {
            let (first, latest) =
                (answer.0.iter().find_map(reply), items(&clues.end).find_map(reply));
            marks.extend(first.map(|first| thread.mark(&("start", opener, first))));
            marks.push(thread.mark(&("opener", opener)));
            marks.extend(latest.map(|latest| thread.mark(&("reply", latest))));
        }
        // The same first words are another conversation, unless they are waiting for an approval.
        let again = is_nameless.then(|| thread.mark(&("again", request)));
        let (trail, is_again, is_new) = self.reading(|read| {
            for mark in marks.iter().chain(&again) {
                let Some(trail) = read.record::<Trail>(mark)? else { continue };
                thread.id.clone_from(&trail.thread);
                if read.find_head(&thread.root())?.is_some_and(|head| !head.retired) {
                    return Ok((Some(trail), Some(mark) == again.as_ref(), false));
                }
            }
            thread.id = clues.name.clone().map_or_else(nonce, Ok)?;
            Ok((None, false, clues.name.is_none() || read.find_head(&thread.root())?.is_none()))
        })?;
        Ok(Found {
            thread,
            calls: trail.map(|trail| trail.calls).unwrap_or_default(),
            is_new,
            is_nameless,
            opening: answer.is_none().then_some(opener),
            first: (is_nameless && (is_new || is_again)).then_some((request, is_again)),
        })
    }
}

impl Host<'_> {
    /// Whether [`Host::relay`] would neither add to a prompt nor block it, so that the provider can start on
    /// it meanwhile. No call is released until both are done.
    ///
    /// # Errors
    /// The prompt offers a tool that cannot be gated.
    pub fn only_reads(&self, beside: &Message) -> Result<bool> {
        self.check_tools(beside)?;
        Ok(self.thread.recall == 0 && self.warden.policy().screening().is_none())
    }

    /// [`Host::prepare`], for a prompt that is the only report of its results.
    pub fn relay(&self, found: &Found, mut prompt: Prompt) -> Result<Prepared> {
        let previous = prompt.messages.iter().nth_back(1).into_iter().flat_map(|one| &one.0);
        let is_run = !previous
            .into_iter()
            .any(|item| matches!(item, Item::Result(_)) || !calls(item).is_empty());
        // The calls that these answer are in the history that the provider keeps.
        for Passed { id, ticket, .. } in &found.calls {
            let Some(ticket) = ticket else { continue };
            let answers =
                |item: &mut Item| matches!(item, Item::Result(shown) if shown.call == *id);
            for message in &mut prompt.messages {
                let shown: Vec<_> = message.0.extract_if(.., answers).collect();
                if !shown.is_empty() {
                    self.ran(Ran { shown: Some(shown.into()), ..Ran::new(ticket.clone(), ()) })?;
                }
            }
        }
        if items(&prompt.messages).any(|item| matches!(item, Item::Reply { .. })) {
            self.sit_at_home(|sitting| sitting.catch_up(&prompt, found.is_new))?;
        }
        self.prepare_run(prompt, is_run)
    }

    /// Decides a reply's calls. `without` is given a notice for each that must be taken out, and makes the
    /// reply for the client, which will come back in later prompts.
    pub fn release<T>(
        &self,
        found: &Found,
        release: &Release,
        without: impl Fn(&[Option<&str>]) -> (T, Vec<Message>),
    ) -> Result<Released<T>> {
        let (step, session) = step_of(&release.reply)?;
        self.judged(|opinions| {
            self.in_line(&session, |sitting| {
                let Release { reply, kept, is_patient } = release;
                let replied = match sitting.replied(&session, step, reply, opinions, *is_patient)? {
                    Planned::Awaits(call) => return Ok(Planned::Awaits(call)),
                    Planned::Answered(replied) => replied,
                };
                let verdicts = replied.calls.iter().filter_map(|call| call.verdict.as_ref());
                let is_held = verdicts.into_iter().any(|one| one.decision == Decision::Confirm);
                match found.first {
                    Some((request, _)) if is_held => sitting.mark(&("again", request), &[])?,
                    Some((request, true)) => {
                        sitting.turn.delete(self.thread.mark(&("again", request)))
                    }
                    _ => {}
                }
                let mut released =
                    Released { reply: None, calls: replied.calls, warnings: replied.warnings };
                if is_held && *is_patient {
                    return Ok(Planned::Answered(released));
                }
                let passed: Vec<_> = released.calls.iter().map(Passed::of).collect();
                let notices: Vec<_> = passed.iter().map(|call| call.notice.as_deref()).collect();
                let (reply, messages) = without(&notices);
                let allowed =
                    released.calls.iter().zip(&passed).filter(|(_, it)| it.ticket.is_some());
                if !items(&messages).flat_map(calls).eq(allowed.map(|(ruling, _)| &ruling.call)) {
                    refuse!(Malformed, "the reply has a call that cannot be taken out of it");
                }
                sitting.delivered(&session, step, found, &messages)?;
                kept.iter().try_for_each(|id| sitting.mark(&("kept", id), &passed))?;
                released.reply = Some(reply);
                Ok(Planned::Answered(released))
            })
        })
    }

    /// The client has gone while its reply waited. The calls that were allowed have failed, so they may come again.
    pub fn abandon(&self, calls: &[Ruling]) -> Result<()> {
        let verdicts = calls.iter().filter_map(|call| call.verdict.as_ref());
        verdicts.filter(|one| one.decision == Decision::Allow).try_for_each(|one| {
            let error = Some("not delivered".into());
            self.ran(Ran { error, ..Ran::new(one.event.clone(), ()) }).map(drop)
        })
    }
}

impl Passed {
    /// What a model is told of a call that was not run, when its own notice is not at hand.
    pub const NOT_RUN: &str =
        "The call was not run. If the user says that it is approved, make the same call again.";

    fn of(Ruling { call, verdict }: &Ruling) -> Self {
        let ticket = verdict.as_ref().and_then(|verdict| verdict.ticket.clone());
        let notice = verdict.as_ref().and_then(|verdict| verdict.notice.clone());
        let notice = ticket.is_none().then(|| notice.unwrap_or_else(|| Self::NOT_RUN.into()));
        Self { id: call.id.clone(), form: call.form.clone(), notice, ticket }
    }
}

impl Sitting<'_, '_, '_> {
    /// What must be known before the prompt's last message is looked at.
    fn catch_up(&mut self, prompt: &Prompt, is_new: bool) -> Result<()> {
        // A sub-agent that shares this thread's name is done once its call's result is here. That may
        // be a notice of ours, which the sub-agent gave back as its answer.
        let serves = self.line().serves.is_some();
        self.pay_debts_if(&prompt.messages, |is_noted| serves || is_noted)?;
        if serves || !prompt.typed || !prompt.messages.last().is_some_and(Clues::asks) {
            return Ok(());
        }
        // The message may repeat a reply that we did not see to its end.
        let (mut reading, policy) = (Reading::default(), self.turn.work.policy.clone());
        for item in items(&prompt.messages) {
            let is_unseen = match item {
                Item::Reply { text, calls, .. } => {
                    self.known(reply_key(text, calls, policy.limits())).next().is_none()
                }
                item => is_new && matches!(item, Item::Result(_)),
            };
            if is_unseen {
                reading.item(self, item, String::new)?;
            }
        }
        reading.report(self, &self.session())
    }

    fn mark(&mut self, what: &impl Serialize, calls: &[Passed]) -> Result<()> {
        let (thread, root) = (&self.host.thread, self.turn.head.root.clone());
        let trail = Trail { thread: thread.id.clone(), calls: calls.to_vec() };
        self.turn.work.put(thread.mark(what), "", root.as_str(), &trail)
    }

    /// The reply as the client has it is worth what the model's own was, and leads back to this thread.
    fn delivered(
        &mut self,
        session: &SessionId,
        step: u64,
        found: &Found,
        messages: &[Message],
    ) -> Result<()> {
        let (policy, mut keys) = (self.turn.work.policy.clone(), std::collections::HashSet::new());
        let is_over = items(messages).flat_map(calls).next().is_none();
        for item in items(messages) {
            let Item::Reply { text, calls, .. } = item else { continue };
            let key = reply_key(text, calls, policy.limits());
            match self.line().steps.get(&step).is_some_and(|written| written.contains(&key)) {
                true => {}
                false if is_over => {
                    let answer =
                        Observe::reply(session, session, "").id(format!("answer:{key}:p{step}"));
                    unless_refused(self.observe(answer))?;
                }
                false => self.note(session, "read", key)?,
            }
            keys.insert(key);
        }
        if !found.is_nameless {
            return Ok(());
        }
        found.opening.iter().try_for_each(|opener| self.mark(&("opener", opener), &[]))?;
        keys.iter().try_for_each(|key| {
            found.opening.iter().try_for_each(|opener| self.mark(&("start", opener, key), &[]))?;
            self.mark(&("reply", key), &[])
        })
    }
}
