//! An index of what a family's threads have read, kept up entry by entry. No label is taken from it.
//!
//! The host layer names each event `KIND:KEY` or `KIND:KEY:SUFFIX`, where the key names its content.

use std::collections::{HashMap, HashSet, VecDeque};

use memwarden_core::{
    derivation::Node,
    session::REPEAT,
    session::{Change, Entry},
};
use memwarden_text::passages::Excerpts;

use serde_json::Value;

use super::{key::Key, thread::Ticket};
use crate::{Authority, EventId, Label, MemoryId, Outcome, SessionId, Timestamp};

/// How many of its latest texts a thread can recognise inside a template.
const PARTS: usize = 64;
/// How many of the latest short replies and results are looked for whole in a message, and their size.
const SHORT: usize = 16;
const SHORT_BYTES: usize = 200;
/// People repeat a name or a value that they have been shown, so a repeat needs more words than that.
pub(super) const WHOLE_WORDS: usize = 4;
/// About how many bytes the index takes for an event.
const EVENT: usize = 300;

/// The owners of a passage.
pub(super) const USERS: u32 = 0;
const OTHERS: u32 = 1;

#[derive(Debug, Default)]
pub(crate) struct Ledger {
    /// By their first sessions.
    lines: HashMap<SessionId, Line>,
    /// The first session of the line that a trim belongs to. An aside belongs to none.
    bases: HashMap<SessionId, Option<SessionId>>,
    texts: HashMap<Key, Vec<Known>>,
    /// Each is the user's or another's, whoever wrote it first.
    pub(super) passages: Excerpts,
    /// The results that are lists or objects.
    pub(super) structures: HashSet<Key>,
    events: usize,
    /// Whether an entry is erased or lost, so that `passages` may lack what a model or a tool wrote.
    pub(super) has_gaps: bool,
}

/// An event that brought a text.
#[derive(Debug, Clone, PartialEq)]
pub(super) struct Known {
    pub session: SessionId,
    pub id: EventId,
    pub is_typed: bool,
    /// Whether the host wrote it.
    pub is_note: bool,
    /// Its label then. Only to tell which events are alike: a revocation may have lowered it.
    label: Option<Label>,
}

/// One agent's conversation: a session, and the children in which it went on after each trim.
#[derive(Debug, Default)]
pub(super) struct Line {
    /// Its latest trim, and how many it has had.
    pub trim: Option<(SessionId, usize)>,
    pub latest: Latest,
    /// The user's latest message, and whether the model has finished its answer to that.
    pub turn: Option<(EventId, Key)>,
    pub is_answered: bool,
    /// Every message of the user's, by its text.
    pub turns: HashMap<Key, Vec<EventId>>,
    pub calls: HashMap<Key, Vec<Ticket>>,
    /// What has been reported since the model last wrote. It may be in the prompt in any form.
    pub recent: Vec<(Key, SessionId, EventId)>,
    /// What each turn's recall first gave.
    pub recalls: HashMap<EventId, Block>,
    /// The replies that each step has had.
    pub steps: HashMap<u64, Vec<Key>>,
    /// The places of its latest texts.
    pub parts: VecDeque<u64>,
    /// Its latest short replies and results, each with how many words it needs to count as a repeat.
    pub short: VecDeque<(String, usize)>,
    /// Whether the provider may keep its history.
    pub is_kept: bool,
    pub serves: Option<Ticket>,
    /// Its latest prompt. This alone is not in the store: without it, a prompt is sent whole.
    pub prompt: Option<Reported>,
}

/// Who wrote last.
#[derive(Debug, Clone, Default, PartialEq)]
pub(super) enum Latest {
    #[default]
    Nobody,
    User,
    /// The model of this session, with calls.
    Step(SessionId),
    Answer,
}

#[derive(Debug, Clone)]
pub(super) struct Block {
    pub session: SessionId,
    pub time: Timestamp,
    pub memories: Vec<(MemoryId, Label)>,
}

/// A prompt that has been reported, so that the next need only say what it adds.
#[derive(Debug, Default)]
pub(super) struct Reported {
    pub cursor: String,
    pub messages: usize,
    /// Of all that it has.
    pub weakest: Option<Authority>,
    /// Names its texts and replies, in order.
    pub history: Key,
    pub texts: HashSet<Key>,
    /// The turns whose memories it has, and those memories.
    pub turns: HashSet<EventId>,
    pub memories: HashSet<String>,
}

static EMPTY: std::sync::LazyLock<Line> = std::sync::LazyLock::new(Line::default);

/// The kind, key and suffix of an id of ours.
fn parts(id: &EventId) -> Option<(&str, Key, Option<&str>)> {
    let mut parts = id.as_str().splitn(3, ':');
    Some((parts.next()?, Key::parse(parts.next()?)?, parts.next()))
}

fn push<T>(latest: &mut VecDeque<T>, most: usize, item: T) {
    latest.truncate(most - 1);
    latest.push_front(item);
}

impl Ledger {
    pub fn weight(&self) -> usize {
        self.events * EVENT + self.passages.weight()
    }

    /// The first session of the line that a session belongs to.
    pub(super) fn base<'a>(&'a self, session: &'a SessionId) -> Option<&'a SessionId> {
        self.bases.get(session).map_or(Some(session), Option::as_ref)
    }

    pub(super) fn line(&self, base: &SessionId) -> &Line {
        self.lines.get(base).unwrap_or(&EMPTY)
    }

    pub(super) fn line_mut(&mut self, base: &SessionId) -> &mut Line {
        self.lines.entry(base.clone()).or_default()
    }

    pub(super) fn texts(&self, key: Key) -> &[Known] {
        self.texts.get(&key).map_or(&[], Vec::as_slice)
    }

    /// Of events that are alike, the latest stands for all.
    fn know(&mut self, key: Key, new: Known) {
        let known = self.texts.entry(key).or_default();
        known.retain(|old| Known { id: new.id.clone(), ..old.clone() } != new);
        known.push(new);
    }

    /// Takes in the journal's entry at this place.
    pub fn apply(&mut self, at: u64, entry: &Entry) {
        self.has_gaps |= entry.erased || matches!(entry.change, Change::Restored);
        let id = match &entry.change {
            Change::Forked { parent, keep } => {
                return self.fork(&entry.session, parent, keep.as_deref());
            }
            // A prompt's labels or memories may have changed.
            Change::Tainted { .. }
            | Change::Restored
            | Change::Decided { request: memwarden_core::session::Request::Forget(_), .. } => {
                return self.lines.values_mut().for_each(|line| line.prompt = None);
            }
            Change::Serves { session, call } => {
                let caller = Ticket { session: session.clone(), call: call.clone() };
                let base = self.base(&entry.session).cloned();
                return base
                    .into_iter()
                    .for_each(|base| self.line_mut(&base).serves = Some(caller.clone()));
            }
            Change::Said { id, .. } | Change::Observed { id, .. } | Change::Recalled { id, .. } => {
                id.as_ref()
            }
            Change::Decided { id, .. } | Change::Returned { call: id, .. } => Some(id),
            _ => None,
        };
        if let Some((id, named)) = id.and_then(|id| Some((id, parts(id)?)))
            && let Some(base) = self.base(&entry.session).cloned()
        {
            self.events += 1;
            self.event(at, entry, &base, id, named);
        }
    }

    fn event(
        &mut self,
        at: u64,
        entry: &Entry,
        base: &SessionId,
        id: &EventId,
        (kind, key, suffix): (&str, Key, Option<&str>),
    ) {
        let (line, session) = (self.lines.entry(base.clone()).or_default(), &entry.session);
        let known = |label| Known {
            session: session.clone(),
            id: id.clone(),
            is_typed: kind == "user",
            is_note: false,
            label,
        };
        match (kind, &entry.change) {
            ("user", Change::Said { text, resent, .. }) => {
                if !resent {
                    (line.latest, line.is_answered, line.serves) = (Latest::User, false, None);
                    line.turn = Some((id.clone(), key));
                    line.turns.entry(key).or_default().push(id.clone());
                    line.recent.push((key, session.clone(), id.clone()));
                    push(&mut line.parts, PARTS, at);
                    self.passages.add_all(USERS, text);
                }
                self.know(key, known(None));
            }
            ("read", Change::Observed { text, label, origin, .. }) => {
                line.recent.push((key, session.clone(), id.clone()));
                if !text.is_empty() {
                    push(&mut line.parts, PARTS, at);
                }
                let is_repeat = matches!(origin, Node::Source(source) if source.as_str() == REPEAT);
                if label.authority() == Authority::External && !is_repeat {
                    self.passages.add_all(OTHERS, text);
                }
                let is_note = text.is_empty() && matches!(origin, Node::Session(..));
                self.know(key, Known { is_note, ..known(Some(*label)) });
            }
            ("kept", Change::Observed { .. }) => line.is_kept = true,
            ("step" | "answer", Change::Observed { text, label, .. }) => {
                line.is_answered |= kind == "answer";
                line.latest =
                    if kind == "step" { Latest::Step(session.clone()) } else { Latest::Answer };
                line.recent.clear();
                if let Some(step) = suffix.and_then(|suffix| suffix.strip_prefix('p')?.parse().ok())
                {
                    line.steps.entry(step).or_default().push(key);
                }
                if !text.is_empty() {
                    push(&mut line.parts, PARTS, at);
                }
                self.wrote(base, text, WHOLE_WORDS);
                self.know(key, known(Some(*label)));
            }
            ("call", Change::Decided { .. }) => {
                let (calls, call) = (
                    line.calls.entry(key).or_default(),
                    Ticket { session: session.clone(), call: id.clone() },
                );
                if calls.last() != Some(&call) {
                    calls.push(call);
                    entry.texts(|text| self.passages.add_all(OTHERS, text));
                }
            }
            ("call", Change::Returned { outcome: Outcome::Value(Value::String(text)), .. }) => {
                self.wrote(base, text, WHOLE_WORDS - 1);
            }
            ("call", Change::Returned { outcome, .. }) => {
                if let Outcome::Value(value) = outcome {
                    self.structures.insert(Key::of_value(value.clone()));
                }
                entry.texts(|text| self.wrote(base, text, WHOLE_WORDS));
            }
            ("recall", Change::Recalled { memories, .. }) => {
                line.recent.push((key, session.clone(), id.clone()));
                if suffix.is_none() {
                    let memories = memories.iter().map(|one| (one.id.clone(), one.label)).collect();
                    let block = Block { session: session.clone(), time: entry.time, memories };
                    line.recalls.entry(id.clone()).or_insert(block);
                }
            }
            _ => {}
        }
    }

    /// A model or a tool wrote this.
    pub(super) fn wrote(&mut self, base: &SessionId, text: &str, least: usize) {
        self.passages.add_all(OTHERS, text);
        if text.len() <= SHORT_BYTES && text.chars().nth(12).is_some() {
            push(&mut self.line_mut(base).short, SHORT, (text.into(), least));
        }
    }

    /// A trim is named `BASE~…`, and an aside `BASE+…`.
    fn fork(&mut self, child: &SessionId, parent: &SessionId, keep: Option<&[EventId]>) {
        let Some(base) = self.base(parent).filter(|base| self.lines.contains_key(*base)).cloned()
        else {
            return;
        };
        match child.as_str().strip_prefix(base.as_str()).and_then(|rest| rest.chars().next()) {
            Some('~') => {}
            Some('+') => return drop(self.bases.insert(child.clone(), None)),
            _ => return,
        }
        let line = self.line_mut(&base);
        let trims = line.trim.as_ref().map_or(0, |(_, trims)| *trims);
        (line.trim, line.prompt) = (Some((child.clone(), trims + 1)), None);
        self.bases.insert(child.clone(), Some(base));
        for (id, key) in keep.into_iter().flatten().filter_map(|id| Some((id, parts(id)?.1))) {
            if let Some(known) = self.texts(key).iter().find(|known| known.id == *id) {
                self.know(key, Known { session: child.clone(), ..known.clone() });
            }
        }
    }
}
