//! Finds the reads in input that we refuse.
//!
//! The input may be too large to keep, or not JSON at all, so this looks at each byte once, keeps
//! almost nothing, and accepts anything.

use std::collections::BTreeSet;

use memwarden_core::{EventId, SessionId};

/// The longest string that can be a session's id, with every byte escaped.
const LONGEST: usize = 6 * 2048 + 2;
/// The most reads that are collected. Input that has more is past every limit many times over.
const MOST: usize = 50_000;

const NOT_READS: [&str; 10] = [
    "open", "call", "remember", "forget", "approve", "reject", "confirm", "revoke", "close", "wait",
];

/// A read that was reported in input that we refuse.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct RefusedRead {
    /// The session whose model may have read it.
    pub session: SessionId,
    /// What it may have been.
    pub kind: ReadKind,
}

/// What a refusal must make up for. An event that may be of two kinds counts as both.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum ReadKind {
    /// A text, which lowers the floor.
    Text,
    /// A user's message, which also ends the request. It has its id if there is no doubt about it.
    Message(Option<EventId>),
    /// A result, which also ends its call. That is named if there is no doubt about it.
    Result(Option<EventId>),
}

impl RefusedRead {
    fn all(
        sessions: impl Iterator<Item = SessionId>,
        message: Option<Option<EventId>>,
        result: Option<Option<EventId>>,
    ) -> impl Iterator<Item = Self> {
        let text = (message.is_none() && result.is_none()).then_some(ReadKind::Text);
        let kinds = [text, message.map(ReadKind::Message), result.map(ReadKind::Result)];
        sessions.flat_map(move |session| {
            let kinds = kinds.clone().into_iter().flatten();
            kinds.map(move |kind| Self { session: session.clone(), kind })
        })
    }
}

/// Takes one event, an array of them or several lines, piece by piece.
#[derive(Debug)]
pub struct Scanner {
    events: Events,
    sessions: Mentions,
    ops: Mentions,
}

impl Default for Scanner {
    fn default() -> Self {
        let (sessions, ops) = (Mentions::of(b"session"), Mentions::of(b"op"));
        Self { events: Events::default(), sessions, ops }
    }
}

impl Scanner {
    /// Takes the next piece.
    pub fn feed(&mut self, bytes: &[u8]) {
        // Without its zero bytes, UTF-16 shows its keys too.
        for &byte in bytes.iter().filter(|byte| **byte != 0) {
            self.events.step(byte);
            self.sessions.step(byte);
            self.ops.step(byte);
        }
    }

    /// The events that may be reads. Where the quotes or brackets do not pair up, the structure
    /// cannot be relied on, and every session that the input mentions counts.
    pub fn finish(self) -> BTreeSet<RefusedRead> {
        let Self { mut events, sessions, ops } = self;
        let cut_off = events.depth != 0 || events.in_string;
        let only_writes =
            events.reads.is_empty() && events.event.ops == 1 && !events.event.may_read;
        events.end_event();
        if events.confused || (cut_off && !(only_writes && sessions.found.len() <= 1)) {
            let has = |name| ops.found.iter().any(|op| op.eq_ignore_ascii_case(name));
            // What stands before a cut was read soundly.
            let sound = events.reads.iter().filter(|_| !events.confused);
            let sound: BTreeSet<_> = sound.map(|read| read.session.clone()).collect();
            let others = sessions.found.into_iter().map(SessionId::from);
            let others = others.filter(|session| !sound.contains(session));
            events.reads.extend(RefusedRead::all(
                others,
                has("user").then_some(None),
                has("result").then_some(None),
            ));
        }
        events.reads.retain(|read| read.session.check().is_ok());
        events.reads
    }
}

/// Follows the structure of JSON, so that a `session` key inside a tool's result is not taken for the event's.
#[derive(Debug, Default)]
struct Events {
    depth: usize,
    /// The depth of an event's own keys: 1, or 2 in an array.
    event_depth: usize,
    in_string: bool,
    escaped: bool,
    string: Vec<u8>,
    /// The last string, until a colon makes it a key.
    word: Option<String>,
    key: Option<String>,
    event: Seen,
    reads: BTreeSet<RefusedRead>,
    confused: bool,
}

/// What has been seen of one event. Any key may come twice.
#[derive(Debug, Default)]
struct Seen {
    ops: usize,
    may_read: bool,
    is_message: bool,
    is_result: bool,
    sessions: Vec<SessionId>,
    calls: Vec<EventId>,
    ids: Vec<EventId>,
}

impl Events {
    fn step(&mut self, byte: u8) {
        if self.in_string {
            if self.string.len() < LONGEST {
                self.string.push(byte);
            }
            if !self.escaped && byte == b'"' {
                self.end_string();
            }
            self.escaped = !self.escaped && byte == b'\\';
            return;
        }
        match byte {
            b'"' => {
                self.in_string = true;
                self.string.clear();
                self.string.push(byte);
            }
            b'{' | b'[' => {
                if self.depth == 0 {
                    self.event_depth = if byte == b'[' { 2 } else { 1 };
                }
                self.confused |= byte == b'[' && self.depth == 1 && self.event_depth == 2;
                self.depth += 1;
            }
            b'}' | b']' => {
                if self.depth == self.event_depth {
                    let Seen { ops, may_read, sessions, .. } = &self.event;
                    self.confused |= sessions.is_empty() && (*may_read || *ops == 0);
                    self.end_event();
                }
                self.confused |= self.depth == 0;
                self.depth = self.depth.saturating_sub(1);
            }
            b':' => {
                self.key = self.word.take();
                // The `op` may be misspelt, or past a cut.
                self.event.is_result |=
                    matches!(self.key.as_deref(), Some("call" | "value" | "error"));
            }
            b',' => self.key = None,
            // White space, and what numbers, `true`, `false` and `null` are made of.
            _ if byte.is_ascii_whitespace() || b"0123456789+-.Etruefalsn".contains(&byte) => {}
            _ => self.confused = true,
        }
    }

    fn end_string(&mut self) {
        self.in_string = false;
        if self.depth != self.event_depth {
            return;
        }
        let (event, text) = (&mut self.event, serde_json::from_slice::<String>(&self.string).ok());
        match (self.key.take().as_deref(), text) {
            (Some("op"), op) => {
                let op = op.unwrap_or_default().to_lowercase();
                event.ops += 1;
                event.may_read |= !NOT_READS.contains(&op.as_str());
                event.is_message |= op == "user";
                event.is_result |= op == "result";
            }
            (Some("session"), Some(session)) if event.sessions.len() < 16 => {
                event.sessions.push(session.into());
            }
            (Some("call"), Some(call)) if event.calls.len() < 2 => event.calls.push(call.into()),
            (Some("id"), Some(id)) if event.ids.len() < 2 => event.ids.push(id.into()),
            (_, text) => self.word = text.map(|text| text.to_ascii_lowercase()),
        }
    }

    fn end_event(&mut self) {
        let Seen { ops, may_read, is_message, is_result, sessions, calls, ids } =
            std::mem::take(&mut self.event);
        self.key = None;
        if (may_read || ops == 0) && self.reads.len() < MOST {
            let only =
                |mut ids: Vec<EventId>| ids.pop().filter(|id| ids.is_empty() && id.check().is_ok());
            let (message, result) = (is_message.then(|| only(ids)), is_result.then(|| only(calls)));
            self.reads.extend(RefusedRead::all(sessions.into_iter(), message, result));
        }
    }
}

/// Finds a key, a colon and a string, wherever they stand, with either kind of quote.
#[derive(Debug)]
struct Mentions {
    key: &'static [u8],
    state: Mention,
    string: Vec<u8>,
    found: BTreeSet<String>,
}

#[derive(Debug, Clone, Copy)]
enum Mention {
    Key { matched: usize },
    Gap { colon: bool },
    Value { quote: u8, escaped: bool },
}

impl Mentions {
    fn of(key: &'static [u8]) -> Self {
        Self { key, state: Mention::Key { matched: 0 }, string: Vec::new(), found: BTreeSet::new() }
    }

    fn step(&mut self, byte: u8) {
        let restart = Mention::Key { matched: usize::from(self.key.first() == Some(&byte)) };
        self.state = match (self.state, byte) {
            (Mention::Key { matched }, _) if self.key.get(matched) != Some(&byte) => restart,
            (Mention::Key { matched }, _) if matched + 1 < self.key.len() => {
                Mention::Key { matched: matched + 1 }
            }
            (Mention::Key { .. }, _) | (Mention::Gap { colon: false }, b'"' | b'\'') => {
                Mention::Gap { colon: false }
            }
            (Mention::Gap { colon: false }, b':') => Mention::Gap { colon: true },
            (Mention::Gap { colon: true }, b'"' | b'\'') => {
                self.string = vec![b'"'];
                Mention::Value { quote: byte, escaped: false }
            }
            (Mention::Gap { .. }, _) if byte.is_ascii_whitespace() => self.state,
            (Mention::Gap { .. }, _) => restart,
            (Mention::Value { quote, escaped: false }, _) if byte == quote => {
                self.string.push(b'"');
                let value = serde_json::from_slice::<String>(&self.string).ok();
                let room = self.found.len() < MOST;
                self.found.extend(value.filter(|_| room));
                restart
            }
            (Mention::Value { .. }, _) if self.string.len() > LONGEST => restart,
            (Mention::Value { quote, escaped }, _) => {
                self.string.push(byte);
                Mention::Value { quote, escaped: !escaped && byte == b'\\' }
            }
        };
    }
}
