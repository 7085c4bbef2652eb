//! A thread's memories: recalling them for a turn, showing them, and labelling what is written.
//!
//! A turn's memories go before its message, and stay there word for word in every later prompt, so that
//! a provider's cache and signed thinking stay valid. Only a memory that is withdrawn leaves.

use std::collections::{HashMap, HashSet};

use memwarden_text::json;
use memwarden_wire::transcript::{Item, ToolCall};
use serde::Deserialize;

use super::{
    key::Key,
    ledger::Reported,
    prepare::Insert,
    reading::{Reading, arguments, call_key},
    sitting::{Sitting, unless_refused},
    thread::{Host, some_memories},
};
use crate::{
    Authority, Close, ErrorCode, EventId, MemoryId, OpenChild, Recall, Recollection, Remember,
    Result, SessionId,
    events::{Planned, again},
    ranking::Embedded,
    render_memories,
    state::{Op, nonce},
};

/// A search of the user's memories. With no field set, it gives those of the turn.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Search {
    /// What to look for. Unless the user typed it, what is found is capped at the floor.
    pub query: Option<String>,
    /// The hits of the host's own search.
    pub ids: Option<Vec<MemoryId>>,
    /// How many at most.
    pub limit: Option<usize>,
    /// Whether the model may have chosen `ids`.
    pub by_model: bool,
}

/// What a short-lived session starts with.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Aside {
    /// The pieces of a text that is to be stored, whose label the session's floor will be. Code that
    /// writes to a store may have fetched anything, so a piece has the thread's floor only if it is among
    /// `call`'s arguments. It keeps its label if the thread has seen exactly that text, and is `external` otherwise.
    pub pieces: Option<Vec<String>>,
    /// The call that is running.
    pub call: Option<ToolCall>,
}

fn recall_id(turn: &EventId, limit: usize) -> EventId {
    format!("recall:{}", Key::of(&(turn, limit))).into()
}

impl Host<'_> {
    /// Memories, which become the thread's evidence.
    pub fn recall(&self, search: &Search) -> Result<Vec<Recollection>> {
        let limit = search
            .limit
            .or(Some(self.thread.recall).filter(|limit| *limit > 0))
            .unwrap_or(some_memories());
        let event = self.sit(|sitting| {
            let (mut event, turn) =
                (Recall::new(sitting.session()).limit(limit), sitting.line().turn.as_ref());
            if search.query.is_none() && search.ids.is_none() {
                return Ok(turn.map(|(turn, _)| event.id(recall_id(turn, limit))));
            }
            let is_users = |query: &&String| match &search.ids {
                Some(_) => sitting.is_typed(Key::of_text(query)),
                None => turn.is_some_and(|(_, latest)| *latest == Key::of_text(query)),
            };
            event.query = search
                .query
                .as_ref()
                .filter(|query| !query.trim().is_empty() && !is_users(query))
                .cloned();
            (event.ids, event.by_model) = (search.ids.clone(), search.by_model);
            Ok(Some(event.id(format!("recall:{}:{}", Key::default(), nonce()?))))
        })?;
        event
            .map_or(Ok(Vec::new()), |event| self.recorded(event, |event| self.warden.recall(event)))
    }

    /// Stores a message of the user's word for word, or the facts that were drawn from it alone, which have
    /// its authority. It gives the warnings.
    pub fn keep(&self, turn: &EventId, quote: bool, facts: &[String]) -> Result<Vec<String>> {
        // First, so that this turn's own facts do not take the places of older ones.
        if self.thread.recall > 0 {
            self.recall(&Search::default())?;
        }
        let (session, aside, statements) = self.sit(|sitting| {
            let session = sitting.session();
            // A one-off order is no fact, unless the host's own rule has chosen the message.
            let statements = if quote && self.thread.quote {
                sitting.context(&session)?.statements(turn)
            } else {
                None
            };
            let has_facts = facts.iter().chain(statements.iter().flatten()).next().is_some();
            let aside = has_facts.then(|| sitting.open_aside(None, Some(vec![turn.clone()])));
            Ok((session, aside.transpose()?, statements))
        })?;
        let quoted = (quote && statements.is_none()).then(|| Remember::quote(session, turn));
        let facts = || statements.iter().flatten().chain(facts);
        let drawn =
            aside.iter().flat_map(|aside| facts().map(move |fact| Remember::text(aside, fact)));
        let mut warnings = Vec::new();
        for event in quoted.into_iter().chain(drawn) {
            match self.recorded(event, |event| self.warden.remember(event)) {
                Err(error) if error.code() == ErrorCode::Limit => {
                    warnings.push(format!("a message is not remembered: {error}"))
                }
                outcome => drop(outcome?),
            }
        }
        aside.map_or(Ok(()), |aside| self.warden.close(Close::new(aside))).map(|()| warnings)
    }

    /// Opens a session for a context other than the agent's. Close it afterwards.
    pub fn aside(&self, aside: &Aside) -> Result<SessionId> {
        let policy = self.warden.policy();
        let args = aside.call.as_ref().and_then(|call| arguments(call, policy.limits()).ok());
        let mut given = HashSet::new();
        for value in args.unwrap_or_default().values() {
            json::leaves(value, &mut |leaf| {
                given.insert(leaf.text().into_owned());
                given.extend(if let json::Leaf::Number(number) = leaf {
                    Some(number.to_string())
                } else {
                    None
                });
            });
        }
        self.sit(|sitting| {
            let Some(pieces) = &aside.pieces else {
                return sitting.open_aside(None, Some(Vec::new()));
            };
            let is_written =
                |piece: &&String| given.contains(*piece) && !sitting.is_typed(Key::of_text(piece));
            let (written, others): (Vec<_>, Vec<_>) = pieces.iter().partition(is_written);
            let writer =
                aside.call.as_ref().map(|call| sitting.writer_of(call_key(call, policy.limits())));
            let keep = (written.is_empty() && !pieces.is_empty()).then(Vec::new);
            let session = sitting.open_aside(writer.flatten(), keep)?;
            let unlabelled = |text: &&String| Item::Text {
                text: (*text).clone(),
                source: Some("store:unlabelled".into()),
            };
            let (items, mut reading): (Vec<_>, _) =
                (others.iter().map(unlabelled).collect(), Reading::default());
            items.iter().try_for_each(|item| reading.item(sitting, item, String::new))?;
            reading.report(sitting, &session).map(|()| session)
        })
    }
}

impl Sitting<'_, '_, '_> {
    /// A child of `parent`, or of the session in which the line goes on.
    fn open_aside(
        &mut self,
        parent: Option<SessionId>,
        keep: Option<Vec<EventId>>,
    ) -> Result<SessionId> {
        let mut event = OpenChild::new(
            format!("{}+{}", self.base, self.turn.head.entries),
            parent.unwrap_or_else(|| self.session()),
        );
        event.keep = keep;
        let session = event.session.clone();
        self.fork(event).map(|()| session)
    }

    /// How many memories a turn recalls. A sub-agent has no turns.
    pub fn recall_limit(&self) -> usize {
        if self.caller.is_some() { 0 } else { self.host.thread.recall }
    }

    fn recall(&mut self, event: Recall, embedded: Option<&Embedded>) -> Result<Option<String>> {
        let warden = self.host.warden;
        let planned = self.turn.event(Op::Read("recall"), &event.session, |session, head, work| {
            warden.plan_recall(&event, embedded, session, head, work)
        });
        match planned? {
            Planned::Awaits(query) => Ok(Some(query)),
            Planned::Answered(memories) => {
                self.host.recorded(event, |_| Ok(memories)).map(|_| None)
            }
        }
    }

    /// Recalls for the latest turn, unless that is done. It gives the query if that must first be embedded.
    pub fn recall_for_turn(
        &mut self,
        limit: usize,
        embedded: Option<&Embedded>,
    ) -> Result<Option<String>> {
        let id = self.line().turn.as_ref().map(|(turn, _)| recall_id(turn, limit));
        match id.filter(|id| limit > 0 && !self.line().recalls.contains_key(id)) {
            Some(id) => self.recall(Recall::new(self.session()).limit(limit).id(id), embedded),
            None => Ok(None),
        }
    }

    /// What the weakest memory that a turn recalled is worth.
    pub fn recalled_authority(&self, turn: &EventId) -> Option<Authority> {
        let id = recall_id(turn, self.recall_limit());
        self.authority(&self.line().recalls.get(&id)?.session, &id)
    }

    /// The turns whose messages a prompt has, with their indexes. Equal ones pair off from the latest backwards.
    pub fn turns_in(&self, reading: &Reading<'_>) -> Vec<(usize, EventId)> {
        let mut later = HashMap::<Key, usize>::new();
        let turn = |(index, key): &(usize, Key)| {
            let (turns, later) = (self.line().turns.get(key)?, later.entry(*key).or_default());
            *later += 1;
            Some((*index, turns.iter().nth_back(*later - 1)?.clone()))
        };
        let mut turns: Vec<_> = reading.texts.iter().rev().filter_map(turn).collect();
        turns.reverse();
        turns
    }

    /// The memories of these turns that the prompt does not have yet, as evidence and as text.
    pub fn show_memories(
        &mut self,
        turns: &[(usize, EventId)],
        reading: &Reading<'_>,
        reported: &mut Reported,
    ) -> Result<Vec<Insert>> {
        let ids = |block: &&str| {
            block
                .lines()
                .filter_map(|line| {
                    Some(line.split_once("\" id=\"")?.1.split_once('"')?.0.to_owned())
                })
                .collect::<Vec<_>>()
        };
        reported.memories.extend(reading.blocks.iter().flat_map(ids));
        let (session, mut inserts) = (self.session(), Vec::new());
        let mut texts = reading.texts.iter().peekable();
        for (before, turn) in turns {
            // A memory is left out only for a message that comes before it, so that later ones change nothing.
            while let Some((_, key)) = texts.next_if(|(index, _)| index <= before) {
                reported.texts.insert(*key);
            }
            let id = recall_id(turn, self.recall_limit());
            let Some(block) = self
                .line()
                .recalls
                .get(&id)
                .filter(|_| reported.turns.insert(turn.clone()))
                .cloned()
            else {
                continue;
            };
            let all: Vec<_> = block.memories.iter().map(|(id, _)| id.clone()).collect();
            let new: Vec<_> =
                all.iter().filter(|id| !reported.memories.contains(id.as_str())).cloned().collect();
            if new.is_empty() {
                continue;
            }
            if self.context(&session)?.event(&id).is_none() {
                let event = Recall::new(&session).limit(all.len()).ids(all).id(id);
                unless_refused(self.recall(event, None))?;
            }
            let stored = self.turn.work.read().memories(&self.turn.head.tenant, &new)?;
            let live = stored
                .into_iter()
                .filter_map(|memory| again(memory, &block.memories, self.turn.work.now));
            let shown: Vec<_> = live
                .filter(|memory| !reported.texts.contains(&Key::of_text(&memory.text)))
                .collect();
            reported.memories.extend(new.iter().map(MemoryId::to_string));
            if !shown.is_empty() {
                let text = render_memories(&shown, block.time);
                self.note(&session, "read", Key::of_text(&text))?;
                inserts.push(Insert { before: *before, text });
            }
        }
        reported.texts.extend(texts.map(|(_, key)| *key));
        inserts.sort_by_key(|insert| insert.before);
        Ok(inserts)
    }
}
