//! Applying a journal's entries to its family.

mod calls;
mod reads;

use std::collections::{HashMap, HashSet};

use super::{
    CallState, Change, Entry, Family, OpenQuestion, PieceKind, Seen, SeenKind, Session,
    groups::likeness,
    interjections::{Gist, INTERJECTION, REPEAT},
    lifecycle::{child_digest, root_digest},
    reads::{message_digest, observation_digest, resend_digest},
};
use crate::{
    Authority, Error, ErrorCode, EventId, Label, Result, SessionId, Source, Timestamp,
    derivation::Node, event::View, quoted,
};
use memwarden_text::{json::Digest, kinds::Setting, passages::own_words};

/// An entry being applied to the session with the number `to`. Each method gives `None` if the entry
/// refers to something that the journal does not have.
struct Applying<'f> {
    family: &'f mut Family,
    to: usize,
    at: u64,
    time: Timestamp,
    /// When a message was written, if the host said.
    written: Option<Timestamp>,
    erased: bool,
}

impl Family {
    /// The setting of text that is not the user's, read at this time.
    pub(super) fn setting(&self, time: Timestamp) -> Setting {
        Setting { time, zone: self.zone.clone(), is_request: false, is_users: false }
    }

    /// Applies the journal's next entry. After an error the family must be dropped.
    pub fn apply(&mut self, entry: Entry) -> Result<()> {
        self.bytes += entry.bytes();
        *self.unloaded.get_mut() += entry.weak_bytes();
        self.latest = self.latest.max(entry.time);
        self.disclosure.apply(&self.policy, self.entries, &entry);
        let Entry { time, session, change, erased } = entry;
        let (at, to) =
            (self.entries, self.numbers.get(&session).copied().unwrap_or(self.sessions.len()));
        self.entries += 1;
        Applying { family: self, to, at, time, written: None, erased }
            .change(&session, change)
            .ok_or_else(|| {
                let message = format!(
                    "entry {at} of the session {} does not follow from those before it",
                    quoted(&session)
                );
                Error::new(ErrorCode::Damaged, message)
            })
    }
}

impl Applying<'_> {
    fn change(mut self, id: &SessionId, change: Change) -> Option<()> {
        match change {
            Change::Opened { user, tenant, view, user_authority, time_zone, .. } => {
                let digest =
                    root_digest(&user, &tenant, view, user_authority, time_zone.as_deref());
                self.open(id, digest, None)?;
            }
            Change::Forked { parent, keep } => self.fork(id, &parent, keep)?,
            Change::Said { id, text, tools, resent, written, .. } => {
                self.written = written;
                if !resent {
                    self.family.last_word = self.at;
                    self.call_in_debts()?;
                }
                let Family { requests, policy, reader, pieces, gaps, .. } = &mut *self.family;
                if self.erased || id.as_ref().is_some_and(|id| gaps.messages.contains(id)) {
                    gaps.lose_message(policy, self.at, id.as_ref());
                } else if !resent {
                    gaps.hear(policy, &text);
                }
                if !resent {
                    let time = written.map_or(self.time, |written| written.min(self.time));
                    requests.hear(policy, &text, tools.as_deref(), pieces.len(), time);
                }
                requests.resendable.extend(id.as_ref().map(|id| resend_digest(id, &text)));
                let (origin, label) = (Node::User(reader.user.clone()), Label::of(reader.ceiling));
                let named = id.map(|id| (id, message_digest(&text, tools.as_deref())));
                self.read_text(PieceKind::Message, origin, Source::user(), label, &text, named)?;
            }
            Change::Observed { id, text, origin, label, requests, .. } => {
                if requests {
                    self.delegate();
                }
                let (kind, source) = match &origin {
                    Node::Source(source) => (PieceKind::Observation, source.clone()),
                    _ => (PieceKind::Reply, Source::agent()),
                };
                if matches!(&origin, Node::Session(from, _) if *from == self.session()?.id) {
                    self.family.requests.replied(&text, self.at);
                    self.note_gap(self.erased);
                }
                let gist = || Gist::of(&self.family.policy, &text, self.erased);
                match source.as_str() {
                    REPEAT => self.family.requests.uncut = Some(gist()),
                    INTERJECTION if gist().objects() => self.family.requests.void(self.time),
                    _ => {}
                }
                self.note_gap(self.erased && label.is_strong());
                let named = id.map(|id| (id, observation_digest(&text, &origin)));
                let own = if requests { own_words(&text) } else { &text };
                self.read_text(kind, origin, source, label, own, named)?;
                if requests && (self.erased || own.len() < text.len()) {
                    self.lower(Label::of(Authority::External))?;
                }
            }
            Change::Decided { id, request, decision, reasons, lookup, asked, owes } => {
                self.decide(&id, &request, decision, &reasons, lookup)?;
                let (at, session) = (self.at, self.session()?);
                if owes && session.floor.is_strong() {
                    session.owed.insert(id.clone(), at);
                }
                if asked {
                    let (time, expires) =
                        (self.time, self.time.after(self.family.policy.lifetimes.question));
                    let likeness = likeness(&self.family.policy, &request);
                    self.session()?.questions.push(OpenQuestion {
                        likeness,
                        call: id,
                        request,
                        reasons,
                        time,
                        expires,
                    });
                }
            }
            Change::Returned { call, outcome, trusted, sources } => {
                self.read_result(&call, &outcome, &trusted, &sources)?
            }
            Change::Recalled { id, asked_as, memories } => {
                self.read_memories(id, asked_as, memories)?
            }
            Change::Answered { call, approved, also, .. } => std::iter::once(&call)
                .chain(&also)
                .try_for_each(|call| self.answer(call, approved))?,
            Change::Started { call } => self.call(&call)?.started = Some(self.time),
            Change::Stopped { call } => self.call(&call)?.started = None,
            Change::Lost { calls } => {
                self.lower(Label::of(Authority::External))?;
                for call in calls {
                    let policy = self.family.policy.clone();
                    let state = self.call(&call)?;
                    state.result = Some((None, Authority::External));
                    let is_secret = policy.is_secret(&state.source())
                        || state.sources.iter().any(|named| policy.is_secret(&named.source));
                    self.family.disclosure.has_lost_secret |= is_secret;
                }
            }
            Change::Serves { .. } => {}
            Change::Refused => self.lower(Label::of(Authority::External))?,
            Change::Unheard => {
                self.family.unheard = Some(self.at);
                self.family.requests.void(self.time);
                self.lower(Label::of(Authority::External))?;
            }
            Change::Tainted { reads } => self.taint(&reads)?,
            Change::Ungranted => self.session()?.accepted.clear(),
            Change::Rewound => self.family.rewind(self.at, self.time)?,
            Change::Restored => self.family.lose_sequel(self.at),
            Change::Closed => {
                let session = self.session()?;
                session.closed = true;
                session.questions.clear();
            }
        }
        Some(())
    }

    fn session(&mut self) -> Option<&mut Session> {
        self.family.sessions.get_mut(self.to)
    }

    fn note_gap(&mut self, is_gap: bool) {
        if is_gap {
            self.family.gaps.text = Some(self.at);
        }
    }

    fn lower(&mut self, label: Label) -> Option<()> {
        let session = self.session()?;
        session.floor = session.floor.join(label);
        Some(())
    }

    /// The user has written again, so the model has read whatever results are owed.
    fn call_in_debts(&mut self) -> Option<()> {
        let context = self.family.context_of(self.family.sessions.get(self.to)?, self.time);
        if context.floor().is_strong() && context.owes() {
            self.lower(Label::of(Authority::External))?;
        }
        Some(())
    }

    /// The call with this id, in the session or an ancestor.
    fn call(&mut self, id: &EventId) -> Option<&mut CallState> {
        let context = self.family.context_of(self.family.sessions.get(self.to)?, self.time);
        let owner = *self.family.numbers.get(&context.find_call(id)?.0.id)?;
        match &mut self.family.sessions.get_mut(owner)?.events.get_mut(id)?.kind {
            SeenKind::Call(state) => Some(state),
            _ => None,
        }
    }

    fn see(&mut self, id: EventId, digest: Option<Digest>, kind: SeenKind) -> Option<()> {
        let seen = Seen { at: self.at, digest: digest.filter(|_| !self.erased), kind };
        self.session()?.events.insert(id, seen);
        Some(())
    }

    fn open(&mut self, id: &SessionId, opened_as: Digest, parent: Option<usize>) -> Option<()> {
        let family = &mut *self.family;
        let start =
            if family.view == View::Partial { Authority::External } else { family.reader.ceiling };
        family.numbers.insert(id.clone(), self.to).is_none().then_some(())?;
        family.sessions.push(Session {
            id: id.clone(),
            opened_as,
            opened_at: self.at,
            parent,
            inherits: false,
            reads: Vec::new(),
            strong: Vec::new(),
            floor: Label::of(start),
            closed: false,
            events: HashMap::new(),
            questions: Vec::new(),
            approvals: Vec::new(),
            accepted: Vec::new(),
            owed: HashMap::new(),
            recalled: HashMap::new(),
        });
        Some(())
    }

    fn fork(
        &mut self,
        id: &SessionId,
        parent: &SessionId,
        keep: Option<Vec<EventId>>,
    ) -> Option<()> {
        self.open(
            id,
            child_digest(parent, keep.as_deref()),
            Some(*self.family.numbers.get(parent)?),
        )?;
        let Some(keep) = keep else {
            self.session()?.inherits = true;
            return self.lower(self.family.any_context(parent, self.time).ok()?.floor());
        };
        for id in keep {
            let seen = self.family.any_context(parent, self.time).ok()?.visible(&id)?;
            let (SeenKind::Text { piece, answer, .. }, digest) = (&seen.kind, seen.digest) else {
                return None;
            };
            let (piece, answer) = (*piece, *answer);
            self.lower(self.family.pieces.get(piece)?.label)?;
            self.hold(piece)?;
            self.see(id, digest, SeenKind::Text { piece, answer, kept: true })?;
        }
        Some(())
    }

    /// Whatever the session has relied on since it read something revoked can be relied on no longer.
    fn taint(&mut self, reads: &[(u64, Node)]) -> Option<()> {
        self.lower(Label::of(Authority::External))?;
        let since = reads.iter().map(|(at, _)| *at).min()?;
        let revoked: HashSet<_> = reads.iter().map(|(at, origin)| (*at, origin)).collect();
        let user = Node::User(self.family.user().clone());
        let user_revoked = reads.iter().any(|(_, origin)| *origin == user);
        if user_revoked {
            self.family.requests.disown();
        }
        let Family { sessions, pieces, delegated, .. } = &mut *self.family;
        let session = sessions.get_mut(self.to)?;
        for (at, piece) in &session.reads {
            let is_delegated = delegated.binary_search_by_key(piece, |(own, _)| *own).is_ok();
            let piece = pieces.get_mut(*piece)?;
            let relied = match piece.kind {
                PieceKind::Message => user_revoked,
                PieceKind::Observation => is_delegated && *at >= since,
                PieceKind::Result { .. } | PieceKind::Links => *at >= since,
                PieceKind::Reply | PieceKind::Memory { .. } => *at > since,
            };
            if relied || revoked.contains(&(*at, &piece.origin)) {
                piece.label = piece.label.capped(Authority::External);
                piece.strong = None;
            }
        }
        session.void_approvals();
        Some(())
    }
}

impl Session {
    /// Each call that has not run is decided afresh, with no earlier answer.
    pub(super) fn void_approvals(&mut self) {
        self.approvals.clear();
        self.accepted.clear();
        for seen in self.events.values_mut() {
            if let SeenKind::Call(state @ CallState { tool: Some(_), .. }) = &mut seen.kind {
                (state.allowed, state.lookup) = (None, None);
            }
        }
    }
}
