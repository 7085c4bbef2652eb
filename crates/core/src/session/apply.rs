//! Applying a journal's entries to its family.

use std::{
    collections::{HashMap, HashSet},
    sync::{Arc, OnceLock},
};

use super::{
    CallState, Change, Entry, Family, OpenQuestion, Parts, Piece, PieceKind, Recalled, Request,
    Seen, SeenKind, Session, Sourced, Trusted,
    answers::Accepted,
    erasure::any_call_of,
    groups::likeness,
    interjections::{Gist, INTERJECTION, REPEAT},
    lifecycle::{child_digest, root_digest},
    reads::{message_digest, observation_digest, resend_digest, result_digest},
    senders::{as_sent, prose_of},
};
use crate::{
    Authority, Decision, Error, ErrorCode, EventId, Label, MemoryId, Reason, ReasonCode, Result,
    SessionId, Source, Timestamp,
    derivation::Node,
    event::{Outcome, View},
    quoted,
};
use memwarden_policy::Tool;
use memwarden_text::{
    Haystack,
    json::Digest,
    kinds::{Setting, links_on_page},
    passages::own_words,
    prose::Records,
};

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

    /// Adds a piece of the family to the session's evidence.
    fn hold(&mut self, piece: usize) -> Option<()> {
        let (read, is_strong) = ((self.at, piece), self.family.pieces.get(piece)?.strong.is_some());
        let session = self.session()?;
        session.reads.push(read);
        session.strong.extend(is_strong.then_some(read));
        Some(())
    }

    fn read(
        &mut self,
        kind: PieceKind,
        origin: Node,
        source: Source,
        label: Label,
        strong: Option<Haystack>,
    ) -> Option<usize> {
        let piece = self.family.pieces.len();
        let is_request = matches!(kind, PieceKind::Message);
        // A trusted sender's item that the request names speaks for the user.
        let is_delegated = self.family.delegated.last().is_some_and(|(own, _)| *own == piece);
        let is_users = is_request || label.authority() >= Authority::User || is_delegated;
        let strong = strong.map(|strong| {
            let setting = self.family.setting(self.written.unwrap_or(self.time));
            strong.set_in(Setting { is_request, is_users, ..setting })
        });
        self.family.strong_bytes += strong.as_ref().map_or(0, Haystack::size);
        self.family.pieces.push(Piece {
            at: self.at,
            kind,
            origin,
            source,
            label,
            strong,
            whole: OnceLock::new(),
            parts: Parts::new(piece, (self.written.unwrap_or(self.time), self.at)),
        });
        self.hold(piece)?;
        self.lower(label)?;
        Some(piece)
    }

    fn read_text(
        &mut self,
        kind: PieceKind,
        origin: Node,
        source: Source,
        label: Label,
        text: &str,
        named: Option<(EventId, Digest)>,
    ) -> Option<()> {
        let piece = self.read(
            kind,
            origin,
            source,
            label,
            label.is_strong().then(|| Haystack::of_text(text)),
        )?;
        let kind = SeenKind::Text { piece, answer: label.authority(), kept: false };
        named.map_or(Some(()), |(id, digest)| self.see(id, Some(digest), kind))
    }

    /// The next piece is from a trusted sender, and can request tools.
    fn delegate(&mut self) {
        self.family.delegated.push((self.family.pieces.len(), self.family.requests.messages));
    }

    fn read_result(
        &mut self,
        call: &EventId,
        outcome: &Outcome,
        trusted: &Trusted,
        sources: &[Sourced],
    ) -> Option<()> {
        let context = self.family.context_of(self.family.sessions.get(self.to)?, self.time);
        let (owner, seen, state) = context.find_call(call)?;
        let (owner, call_at, source, echo) =
            (*self.family.numbers.get(&owner.id)?, seen.at, state.source(), state.lookup.clone());
        // With its call erased, a result is no longer known to be a lookup's.
        let is_gap = if echo.is_some() { self.erased } else { *trusted != Trusted::Nothing };
        let policy = &self.family.policy;
        let tool = state.tool.as_ref().and_then(|tool| policy.tools.get(tool));
        let links = match (&echo, outcome) {
            (Some(args), Outcome::Value(page))
                if *trusted != Trusted::Whole && tool.is_some_and(Tool::follows_links) =>
            {
                links_on_page(page, args, &policy.grammar)
            }
            _ => None,
        };
        let result =
            as_sent(outcome.json(), if *trusted == Trusted::Nothing { &[] } else { sources });
        let strong = echo.as_ref().and_then(|_| match trusted {
            Trusted::Nothing => None,
            Trusted::Whole => Some(Haystack::of_result([&*result])),
            Trusted::Fields(places) => {
                Some(Haystack::of_result(places.iter().filter_map(|at| result.pointer(at))))
            }
        });
        let label = Label::of(if *trusted == Trusted::Nothing {
            Authority::External
        } else {
            Authority::Trusted
        });
        let fields = if let Trusted::Fields(places) = trusted { Some(&**places) } else { None };
        let setting = self.family.setting(self.time);
        let records = strong.as_ref().map(|_| Records::of(&result, fields, &setting));
        let whole =
            sources.first().filter(|part| part.at.is_empty()).map_or(&source, |part| &part.source);
        let piece = self.read(
            PieceKind::Result { call_at, echo },
            Node::Source(whole.clone()),
            source.clone(),
            label,
            strong,
        )?;
        self.family.pieces.get_mut(piece)?.parts.records = records.map(Box::new);
        for part in sources.iter().filter(|part| part.requests) {
            let text = Haystack::of_text(&prose_of(result.pointer(&part.at)?));
            let (origin, label) =
                (Node::Source(part.source.clone()), Label::of(Authority::Trusted));
            self.delegate();
            self.read(PieceKind::Observation, origin, source.clone(), label, Some(text))?;
        }
        if matches!(outcome, Outcome::Error(_)) {
            self.family.requests.fail((&self.family.sessions.get(owner)?.id, call));
        }
        if links.is_some() {
            *self.family.unloaded.get_mut() = 0;
            let (origin, label) = (Node::Source(source.clone()), Label::of(Authority::External));
            self.read(PieceKind::Links, origin, source, label, links)?;
        }
        self.lower(Label::of(trusted.authority()))?;
        self.family.sessions.get_mut(owner)?.owed.remove(call);
        self.note_gap(is_gap);
        let erased = self.erased;
        let first = || ((!erased).then(|| result_digest(outcome)), trusted.authority());
        self.call(call)?.result.get_or_insert_with(first);
        Some(())
    }

    fn read_memories(
        &mut self,
        id: Option<EventId>,
        asked_as: Option<Digest>,
        memories: Vec<Recalled>,
    ) -> Option<()> {
        let first = self.family.pieces.len();
        for Recalled { id, label, source, confirmed, text, age, bytes, .. } in memories {
            self.note_gap(
                label.is_strong() && bytes > 0 && text.as_ref().is_none_or(String::is_empty),
            );
            let strong = text.as_deref().map(Haystack::of_text);
            let kind = PieceKind::Memory { confirmed };
            let piece = self.read(kind, Node::Memory(id.clone()), source, label, strong)?;
            self.family.pieces.get_mut(piece)?.parts.age = age.unwrap_or_default();
            if label.is_strong() {
                self.supersede(id, piece, bytes)?;
            }
        }
        let pieces = first..self.family.pieces.len();
        id.map_or(Some(()), |id| self.see(id, asked_as, SeenKind::Recall { pieces }))
    }

    /// A chat recalls the same memories turn after turn, and needs each one's text only once.
    fn supersede(&mut self, id: MemoryId, piece: usize, bytes: usize) -> Option<()> {
        let Some(earlier) = self.session()?.recalled.insert(id, piece) else { return Some(()) };
        let Family { sessions, pieces, unloaded, strong_bytes, .. } = &mut *self.family;
        let (label, last_opened) = (pieces.get(piece)?.label, sessions.last()?.opened_at);
        let earlier = pieces.get_mut(earlier)?;
        // A child that was opened in between has only the earlier one.
        if earlier.label == label
            && last_opened < earlier.at
            && let Some(text) = earlier.strong.take()
        {
            *strong_bytes -= text.size();
            earlier.parts = Parts::new(earlier.parts.number, earlier.parts.age);
            *unloaded.get_mut() += bytes;
        }
        Some(())
    }

    fn decide(
        &mut self,
        id: &EventId,
        request: &Request,
        decision: Decision,
        reasons: &[Reason],
        lookup: bool,
    ) -> Option<()> {
        let (time, digest, lifetime) =
            (self.time, request.digest(), self.family.policy.lifetimes.approval);
        let approved = reasons.iter().any(|reason| reason.code == ReasonCode::Approved);
        let session = self.session()?;
        session.questions.retain(|question| {
            let is_settled = decision == Decision::Allow && question.request == *request;
            question.call != *id && time < question.expires && !is_settled
        });
        session.approvals.retain(|(_, given)| given.lasts(lifetime, time));
        if approved
            && let Some(used) = session.approvals.iter().position(|(covered, _)| *covered == digest)
        {
            session.approvals.remove(used);
        }
        let call = (session.id.clone(), id.clone());
        let allowed = (decision == Decision::Allow).then_some((time, approved));
        let held = allowed.is_none().then(|| (decision, reasons.to_vec()));
        let mut state = CallState {
            tool: None,
            allowed,
            held,
            started: None,
            lookup: None,
            sources: Vec::new(),
            result: None,
        };
        if let Request::Call(tool, args) = request {
            state.tool = Some(tool.clone());
            let source =
                self.family.policy.tools.get(tool).and_then(|tool| tool.sources.source.as_ref());
            state.sources = source.map(|source| source.of_call(args)).unwrap_or_default();
            state.lookup = lookup.then(|| {
                let setting = Setting { is_request: true, ..self.family.setting(time) };
                Arc::new(Haystack::of_arguments(args).set_in(setting))
            });
            if allowed.is_some() {
                if self.family.policy.tools.get(tool).is_some_and(Tool::writes_files) {
                    let unloaded = self.family.unloaded.get_mut();
                    *unloaded = unloaded.saturating_sub(memwarden_text::json::fields_size(args));
                    self.family.writes.push((!self.erased).then(|| (tool.clone(), args.clone())));
                }
                self.family.requests.allow(&self.family.policy, tool, args, call, time);
                if self.erased {
                    self.family.gaps.calls.insert(tool.clone(), self.at);
                }
            }
        }
        self.see(id.clone(), Some(digest), SeenKind::Call(state))
    }

    fn answer(&mut self, call: &EventId, approved: bool) -> Option<()> {
        let time = self.time;
        self.family.last_word = self.at;
        let (policy, messages) = (self.family.policy.clone(), self.family.requests.messages);
        let session = self.session()?;
        session.accepted.retain(|one| approved && one.is_live(&policy, messages, time));
        let answered = session.questions.iter().find(|question| approved && question.call == *call);
        session
            .accepted
            .extend(answered.and_then(|question| Accepted::of(&policy, question, time, messages)));
        // Equal calls are one question, so that one payment is not approved twice.
        let own = session.questions.iter().find(|question| question.call == *call);
        if let Some(same) = own.map(|question| question.request.clone()) {
            session.questions.retain(|other| other.call == *call || other.request != same);
        }
        // An erased call has no question left, and so no targets.
        let args = match session.questions.extract_if(.., |question| question.call == *call).last()
        {
            Some(OpenQuestion { request: Request::Call(_, args), .. }) => args,
            _ => Arc::default(),
        };
        let tool = match &session.events.get(call)?.kind {
            SeenKind::Call(state) if !approved => state.tool.clone(),
            _ => None,
        };
        let is_erased = session.events.get(call)?.digest.is_none();
        if let Some(tool) = tool {
            if is_erased {
                self.family.requests.rejected.insert(any_call_of(&tool), time);
            }
            self.family.requests.reject(&self.family.policy, tool, &args);
        }
        let session = self.session()?;
        match session.events.get(call)?.digest {
            Some(digest) if approved => session.approvals.push((digest, time)),
            Some(digest) => {
                session.approvals.retain(|(covered, _)| *covered != digest);
                self.family.requests.rejected.insert(digest, time);
            }
            None => {}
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
