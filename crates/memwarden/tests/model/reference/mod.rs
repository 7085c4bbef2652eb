//! The rules, written to be read and not to be fast. It shares no code with the product: it has no
//! index, journal or graph, and it copies and scans everything.

mod calls;
mod gate;
mod memories;
mod sessions;
mod sources;
mod values;

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use crate::{EXTERNAL, HIGH, Level, TRUSTED, USER, list, text};

/// What something derives from: `user:NAME`, `source:NAME` or `memory:ID`.
type Origins = BTreeSet<String>;

/// An answer's fields, or `None` for an event that is refused.
type Answer = Option<Value>;

#[derive(Clone, Copy, PartialEq, Default)]
struct Label {
    authority: Level,
    risk: Level,
}

impl Label {
    fn of(authority: Level) -> Self {
        Self { authority, risk: HIGH }
    }

    fn at(self, risk: Level) -> Level {
        if risk > self.risk { EXTERNAL } else { self.authority }
    }

    fn min(self, other: Self) -> Self {
        Self { authority: self.authority.min(other.authority), risk: self.risk.min(other.risk) }
    }
}

/// One thing that a session read.
#[derive(Clone, Default)]
struct Piece {
    /// The event that brought it.
    event: Value,
    /// How many events came before it.
    step: usize,
    /// What has `label`: of a result with trusted fields, only those.
    content: Value,
    label: Label,
    source: String,
    origins: Origins,
    /// For a result, its call's arguments.
    echo: Value,
    /// For a memory, whether its author or a curator had confirmed it.
    confirmed: bool,
    /// It is the prose of a trusted sender whom the user had named.
    requests: bool,
}

#[derive(Clone, Default)]
struct Session {
    /// The event that opened it.
    opened: Value,
    root: String,
    user: String,
    tenant: String,
    partial: bool,
    /// What its user's words count as.
    ceiling: Level,
    floor: Label,
    evidence: Vec<Piece>,
    closed: bool,
    /// The `user`, `observe` and `recall` events that it has had, with their first answers.
    had: Vec<(Value, Value)>,
    /// Approvals that have not been used: the request, and when.
    approvals: Vec<(Value, u64)>,
    /// Calls that were approved, with only the checked arguments that were objected to, a time and a step.
    accepted: Vec<(Value, u64, usize)>,
    /// The calls in its context that were allowed and have no result, each with its session.
    owed: Vec<(Value, Value)>,
}

/// A `call` or a `forget`.
#[derive(Clone, Default)]
struct Call {
    event: Value,
    /// When it was last allowed, as a time and a step.
    counted: Option<(u64, usize)>,
    /// When it was allowed and the answer, unless that is void.
    allowed: Option<(u64, Value)>,
    asked: Option<u64>,
    reasons: Vec<Value>,
    strong_lookup: bool,
    /// The result and its first answer.
    result: Option<(Value, Value)>,
}

#[derive(Clone)]
struct Message {
    event: Value,
    root: String,
    time: u64,
    step: usize,
    revoked: bool,
}

#[derive(Clone)]
struct Memory {
    event: Value,
    tenant: String,
    author: String,
    text: String,
    source: String,
    label: Label,
    /// When it was written, and how many events came before that.
    time: u64,
    step: usize,
    /// The places of the memories that keep the user's words for it.
    restates: Vec<usize>,
    confirmed_by: Vec<String>,
    origins: Origins,
    withdrawn: bool,
}

struct Standing {
    tenant: String,
    user: String,
    tool: Value,
    args: Value,
    /// The event that gave it, with any `up_to`, `under` or trusted `source`.
    event: Value,
    time: u64,
    origins: Origins,
    /// What its session had read.
    evidence: Vec<Piece>,
    withdrawn: bool,
}

#[derive(Default)]
pub struct Reference {
    /// The policy's TOML, as JSON.
    policy: Value,
    /// In seconds.
    now: u64,
    step: usize,
    sessions: BTreeMap<String, Session>,
    messages: Vec<Message>,
    calls: Vec<Call>,
    /// The root session, the request and the step.
    rejections: Vec<(String, Value, usize)>,
    memories: Vec<Memory>,
    standing: Vec<Standing>,
    /// The sessions that have written to the generator's one store, as they were then.
    writers: Vec<Session>,
    /// The real gate's reasons for the event in hand. Random words mean nothing, so for the rules that
    /// turn on what they mean, this gate takes the real one's word. `meaning.rs` checks those rules.
    pub told: Vec<Value>,
}

impl Reference {
    pub fn new(policy: Value) -> Self {
        Self { policy, ..Self::default() }
    }

    pub fn answer(&mut self, event: &Value) -> Answer {
        self.step += 1;
        let (op, id) = (text(&event["op"]), text(&event["session"]));
        match op {
            "wait" => self.now += event["seconds"].as_u64()?,
            "open" => self.open(event)?,
            "trust" => self.trust(event),
            "confirm" => self.confirm(event)?,
            "revoke" => return self.revoke(event),
            _ => {
                let session = self.sessions.get(id).filter(|session| !session.closed)?.clone();
                let answer = self.in_session(&session, event);
                if answer.is_none() && ["user", "observe", "result", "recall"].contains(&op) {
                    self.session(event).floor.authority = EXTERNAL;
                }
                return answer;
            }
        }
        Some(json!({}))
    }

    fn in_session(&mut self, session: &Session, event: &Value) -> Answer {
        match text(&event["op"]) {
            "user" | "observe" | "recall" => self.read(session, event),
            "call" | "forget" => self.call(session, event),
            "result" => self.result(session, event),
            "approve" | "reject" => self.answer_question(session, event),
            "remember" => self.remember(session, event),
            _ => {
                self.session(event).closed = true;
                Some(json!({}))
            }
        }
    }

    fn session(&mut self, event: &Value) -> &mut Session {
        self.sessions.get_mut(text(&event["session"])).unwrap()
    }

    fn is_curator(&self, user: &str) -> bool {
        list(&self.policy["curators"]).contains(&user.into())
    }

    /// Whether something that began at `time` is still within the lifetime of this name.
    fn lasts(&self, time: u64, lifetime: &str) -> bool {
        let seconds = text(&self.policy["lifetimes"][lifetime]).trim_end_matches('s');
        self.now - time < seconds.parse().unwrap()
    }

    /// Authority is relative to the reader.
    fn for_reader(&self, reader: &Session, author: &str, authority: Level) -> Level {
        match author == reader.user {
            true if reader.ceiling == USER => authority,
            true => authority.min(reader.ceiling),
            false if self.is_curator(author) => authority.min(TRUSTED),
            false => EXTERNAL,
        }
    }
}

impl Session {
    fn origins(&self) -> Origins {
        let read = self.evidence.iter().flat_map(|piece| piece.origins.clone());
        read.chain([format!("user:{}", self.user)]).collect()
    }

    fn take_in(&mut self, piece: Piece) {
        self.floor = self.floor.min(piece.label);
        self.evidence.push(piece);
    }

    /// The `user` or `observe` event with this id.
    fn quotable(&self, id: &Value) -> Option<&Piece> {
        let is_text =
            |piece: &&Piece| piece.event["op"] == "user" || piece.event["op"] == "observe";
        self.evidence.iter().filter(is_text).find(|piece| piece.event["id"] == *id)
    }
}

fn tenant(event: &Value) -> &str {
    event["tenant"].as_str().unwrap_or("default")
}

/// An event, whichever session it was sent to.
pub fn anywhere(event: &Value) -> Value {
    let mut event = event.clone();
    event["session"] = Value::Null;
    event
}
