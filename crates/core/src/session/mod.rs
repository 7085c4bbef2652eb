//! Sessions: what each has read, what was asked in it, and what was allowed.
//!
//! A root session and its children are one [`Family`], which is the sum of the entries of its journal.
//! Each event is planned against the family without changing it. The caller stores the planned
//! entry, and only then applies it.

mod answers;
mod apply;
mod approvals;
mod attempts;
mod calls;
pub(crate) mod disclosure;
mod entry;
mod erasure;
mod evidence;
mod facts;
mod groups;
mod index;
mod interjections;
mod lifecycle;
mod memories;
mod offers;
mod outline;
mod reads;
mod requests;
mod rewind;
mod screening;
mod senders;
mod sources;
mod stores;
mod tickets;
mod tracing;

use std::{
    collections::HashMap,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
};

pub use approvals::OpenQuestion;
pub use attempts::Queued;
pub use entry::{Change, Entry, Recalled, Request, Trusted};
pub(crate) use evidence::{Age, Counting, Parts, Piece, PieceKind, Written};
pub use interjections::{INTERJECTION, REPEAT};
pub use memories::{RecallPlan, RememberPlan};
pub use offers::Rehearsal;
pub use outline::{EventOutline, Progress, SessionOutline};
pub use reads::Voice;
pub(crate) use requests::{Allowed, Heard, Requests, targets};
pub use rewind::SKEW;
pub use sources::Sourced;
pub use stores::{Ledger, Mark};
pub use tracing::{Choice, Lead, Sought, Text, Weakness};

use crate::{
    Authority, EventId, Label, Policy, Result, SessionId, TenantId, Timestamp, ToolName, UserId,
    derivation::{Edge, Node},
    event::View,
    memory::Reader,
    quoted, refuse,
};
use memwarden_policy::within;
use memwarden_text::{Haystack, json::Digest, kinds::Zone};

/// The plan for one event: its answer, and what to store before giving it.
#[derive(Debug)]
pub struct Step<A> {
    /// The answer.
    pub answer: A,
    /// The next entry of the family's journal. An event that comes again has none.
    pub entry: Option<Entry>,
    /// What now derives from what.
    pub edges: Vec<Edge>,
}

impl<A> Step<A> {
    /// A step that changes nothing.
    pub fn unchanged(answer: A) -> Self {
        Self { answer, entry: None, edges: Vec::new() }
    }
}

/// A root session and its children.
#[derive(Debug)]
pub struct Family {
    pub(crate) policy: Arc<Policy>,
    pub(crate) reader: Reader,
    pub(crate) view: View,
    pub(crate) zone: Zone,
    pub(crate) project: Box<crate::Project>,
    /// The allowed calls that may have written a script. `None` stands for one that has been erased.
    pub(crate) writes: Vec<Option<(ToolName, Arc<crate::Fields>)>>,
    pub(crate) requests: Requests,
    pub(crate) disclosure: disclosure::Disclosure,
    pub(crate) gaps: erasure::Gaps,
    sessions: Vec<Session>,
    numbers: HashMap<SessionId, usize>,
    pieces: Vec<Piece>,
    index: index::Index,
    entries: u64,
    bytes: usize,
    /// The part of `bytes` that is surely not in memory.
    unloaded: AtomicUsize,
    /// The size of the strong parts of `pieces`.
    strong_bytes: usize,
    latest: Timestamp,
    /// The place of the latest message or answer of a person's.
    last_word: u64,
    /// The place of the latest message that was refused.
    unheard: Option<u64>,
    /// The pieces from trusted senders, each with how many messages came before it.
    delegated: Vec<(usize, u64)>,
}

#[derive(Debug)]
struct Session {
    id: SessionId,
    /// Tells whether an `open` that comes again is the same.
    opened_as: Digest,
    opened_at: u64,
    parent: Option<usize>,
    /// Whether it has all that its parent had read when it was opened.
    inherits: bool,
    /// The rest of its evidence: the place at which it got each piece, and the piece's number.
    reads: Vec<(u64, usize)>,
    /// Those of `reads` that were above `external`. Decisions look at no others.
    strong: Vec<(u64, usize)>,
    floor: Label,
    closed: bool,
    events: HashMap<EventId, Seen>,
    questions: Vec<OpenQuestion>,
    /// Approvals that have not been used.
    approvals: Vec<(Digest, Timestamp)>,
    accepted: Vec<answers::Accepted>,
    /// The calls whose results it owes, with their places. At the lowest floor none is added.
    owed: HashMap<EventId, u64>,
    /// The latest piece of each strong memory that it has recalled.
    recalled: HashMap<crate::MemoryId, usize>,
}

/// An event with an id.
#[derive(Debug)]
struct Seen {
    at: u64,
    /// `None` once its text has been erased.
    digest: Option<Digest>,
    kind: SeenKind,
}

#[derive(Debug)]
enum SeenKind {
    /// A `user` or `observe` event. It is `kept` if the session was opened with it.
    Text {
        piece: usize,
        answer: Authority,
        kept: bool,
    },
    Recall {
        pieces: std::ops::Range<usize>,
    },
    Call(CallState),
}

#[derive(Debug)]
struct CallState {
    /// `None` for a `forget`.
    tool: Option<ToolName>,
    /// When it was allowed, and whether by a person.
    allowed: Option<(Timestamp, bool)>,
    /// The ruling, if it was not allowed.
    held: Option<(crate::Decision, Vec<crate::Reason>)>,
    /// When a host took its ticket.
    started: Option<Timestamp>,
    /// Its arguments, if they were strong enough for its result to be trusted.
    lookup: Option<Arc<Haystack>>,
    /// What its arguments say that its result is from.
    sources: Vec<memwarden_policy::Named>,
    result: Option<(Option<Digest>, Authority)>,
}

impl Seen {
    fn is(&self, digest: &Digest) -> bool {
        self.digest.is_none_or(|own| own == *digest)
    }
}

/// One session of a family, for planning an event at one instant.
#[derive(Debug, Clone, Copy)]
pub struct Context<'f> {
    pub(crate) family: &'f Family,
    session: &'f Session,
    pub(crate) now: Timestamp,
}

/// What each event adds to a session's size beside its text, so that empty events are bounded too.
const EVENT_OVERHEAD: usize = 200;

/// About how many bytes of memory an entry takes beyond that, and the tokens and indexes of a byte of strong text.
const ENTRY: usize = 1200;
const ANALYSIS: usize = 28;

impl Family {
    /// The family's tenant.
    pub fn tenant(&self) -> &TenantId {
        &self.reader.tenant
    }

    /// The user for whom it works.
    pub fn user(&self) -> &UserId {
        &self.reader.user
    }

    /// Where it works. Its root is empty if the host gave none.
    pub fn project(&self) -> &crate::Project {
        &self.project
    }

    /// The policy under which its journal was read.
    pub fn policy(&self) -> &Arc<Policy> {
        &self.policy
    }

    /// How many entries of its journal have been applied.
    pub fn entries(&self) -> u64 {
        self.entries
    }

    /// About how many bytes it takes in memory, once a call has needed all its strong evidence.
    pub fn weight(&self) -> usize {
        let text = self.bytes - self.unloaded.load(Relaxed);
        let entries = usize::try_from(self.entries).unwrap_or_default();
        text + self.strong_bytes * ANALYSIS + entries * ENTRY + self.disclosure.weight()
    }

    /// How many secrets it has read.
    pub fn secrets(&self) -> usize {
        self.disclosure.secrets.len()
    }

    /// Whether all its sessions are closed.
    pub fn is_closed(&self) -> bool {
        self.sessions.iter().all(|session| session.closed)
    }

    /// All its sessions, open or closed.
    pub fn contexts(&self, now: Timestamp) -> impl Iterator<Item = Context<'_>> {
        self.sessions.iter().map(move |session| self.context_of(session, now))
    }

    /// One of its sessions, open or closed.
    pub fn any_context(&self, id: &SessionId, now: Timestamp) -> Result<Context<'_>> {
        match self.numbers.get(id).and_then(|number| self.sessions.get(*number)) {
            Some(session) => Ok(self.context_of(session, now)),
            None => Err(unknown_session(id)),
        }
    }

    /// One of its open sessions.
    pub fn context(&self, id: &SessionId, now: Timestamp) -> Result<Context<'_>> {
        let context = self.any_context(id, now)?;
        if context.session.closed {
            refuse!(Closed, "the session {} is closed; open a new one", quoted(id));
        }
        Ok(context)
    }

    fn context_of<'f>(&'f self, session: &'f Session, now: Timestamp) -> Context<'f> {
        // A clock that is set back must not revive what has lapsed.
        Context { family: self, session, now: now.max(self.latest) }
    }

    /// A session and its ancestors, nearest first.
    fn lineage<'f>(&'f self, session: &'f Session) -> impl Iterator<Item = &'f Session> {
        std::iter::successors(Some(session), |session| self.sessions.get(session.parent?))
    }

    /// The sessions whose evidence this one has, each with the place before which it has it.
    fn inheritance<'f>(&'f self, session: &'f Session) -> impl Iterator<Item = (&'f Session, u64)> {
        std::iter::successors(Some((session, u64::MAX)), |(session, _)| {
            Some((
                self.sessions.get(session.parent.filter(|_| session.inherits)?)?,
                session.opened_at,
            ))
        })
    }
}

/// The error for a session that was never opened.
pub fn unknown_session(id: &SessionId) -> crate::Error {
    crate::Error::new(
        crate::ErrorCode::NotFound,
        format!("there is no session {}; open it first", quoted(id)),
    )
}

impl<'f> Context<'f> {
    /// The session's id.
    pub fn id(self) -> &'f SessionId {
        &self.session.id
    }

    /// The lowest label in the session's evidence.
    pub fn floor(self) -> Label {
        self.session.floor
    }

    /// The instant for which events are planned.
    pub fn now(self) -> Timestamp {
        self.now
    }

    /// The family that it belongs to.
    pub fn family(self) -> &'f Family {
        self.family
    }

    pub(crate) fn policy(self) -> &'f Policy {
        &self.family.policy
    }

    /// The session at the journal's next place.
    fn node(self) -> Node {
        Node::Session(self.id().clone(), self.family.entries)
    }

    fn entry(self, change: Change) -> Entry {
        Entry { time: self.now, session: self.id().clone(), change, erased: false }
    }

    /// A step that adds `change` to the journal, by which the session reads from `origins`.
    fn step<A>(
        self,
        answer: A,
        change: Change,
        origins: impl IntoIterator<Item = Node>,
    ) -> Result<Step<A>> {
        let entry = self.entry(change);
        if entry.bytes() > 0 {
            let (bytes, limit) =
                (self.family.bytes + entry.bytes(), self.policy().limits.session_bytes);
            within(
                bytes,
                limit,
                "session_bytes",
                "the evidence of this session and its children, in bytes, would be",
            )?;
        }
        let edges = origins.into_iter().map(|origin| Edge { origin, heir: self.node() }).collect();
        Ok(Step { answer, entry: Some(entry), edges })
    }

    /// The event with this id in the session's evidence, its own or inherited.
    fn visible(self, id: &EventId) -> Option<&'f Seen> {
        let mut sessions = self.family.inheritance(self.session);
        sessions.find_map(|(session, until)| session.events.get(id).filter(|seen| seen.at < until))
    }

    /// The earlier event that this one repeats, if any.
    fn repeated(
        self,
        id: Option<&EventId>,
        digest: impl FnOnce() -> Digest,
    ) -> Result<Option<&'f Seen>> {
        let Some(id) = id else { return Ok(None) };
        id.check()?;
        let Some(seen) = self.visible(id) else { return Ok(None) };
        if seen.is(&digest()) {
            return Ok(Some(seen));
        }
        if self.session.events.contains_key(id)
            && !matches!(seen.kind, SeenKind::Text { kept: true, .. })
        {
            return Err(id_reused(id));
        }
        Ok(None)
    }
}

fn id_reused(id: &EventId) -> crate::Error {
    let message = format!(
        "the id {} belongs to another event of this session; give this one its own",
        quoted(id)
    );
    crate::Error::new(crate::ErrorCode::IdReused, message)
}
