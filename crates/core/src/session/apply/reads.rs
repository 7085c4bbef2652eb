//! Adding what a session has read to its evidence.

use std::sync::OnceLock;

use super::Applying;
use crate::{
    Authority, EventId, Label, MemoryId, Source,
    derivation::Node,
    event::Outcome,
    session::{
        Family, Parts, Piece, PieceKind, Recalled, SeenKind, Sourced, Trusted,
        reads::result_digest,
        senders::{as_sent, prose_of},
    },
};
use memwarden_policy::Tool;
use memwarden_text::{
    Haystack,
    json::Digest,
    kinds::{Setting, links_on_page},
    prose::Records,
};

impl Applying<'_> {
    /// Adds a piece of the family to the session's evidence.
    pub(super) fn hold(&mut self, piece: usize) -> Option<()> {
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

    pub(super) fn read_text(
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
    pub(super) fn delegate(&mut self) {
        self.family.delegated.push((self.family.pieces.len(), self.family.requests.messages));
    }

    pub(super) fn read_result(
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

    pub(super) fn read_memories(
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
}
