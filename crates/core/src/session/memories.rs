//! What a session remembers and recalls.

use std::collections::{HashMap, HashSet};

use super::{
    Change, Context, Entry, PieceKind, Recalled, Request, SeenKind, Step, Text, tracing::whole,
};
use crate::{
    Authority, Label, MemoryId, Recollection, Result, Risk, SessionId, Source, StandingApproval,
    derivation::{Edge, Node, Reach},
    event::{Content, Recall, Remember},
    memory::{Memory, Search, Written, poison::items_from},
    quoted, refuse,
};
use memwarden_text::{
    Haystack, Needle, Wanted,
    json::{self, Digest, Digester, Leaf},
};

/// A memory to store, unless an equal one is there.
#[derive(Debug)]
pub struct RememberPlan {
    /// The memory.
    pub memory: Memory,
    /// It is a fact that is worth keeping only if it replaces something.
    pub is_spare: bool,
    /// What it derives from directly.
    pub origins: Vec<Node>,
    /// For a quoted observation, the session and the place at which it was read. It also derives from all
    /// that came with that read, such as the sessions that wrote to its source.
    pub read_at: Option<(SessionId, u64)>,
}

impl RememberPlan {
    /// What the stored memory with this id derives from, by this event.
    pub fn edges(&self, id: &MemoryId) -> Vec<Edge> {
        let restated = self.memory.restates.iter().cloned().map(Node::Memory);
        let edge = |origin| Edge { origin, heir: Node::Memory(id.clone()) };
        self.origins.iter().cloned().chain(restated).map(edge).collect()
    }
}

/// How to answer a recall.
#[derive(Debug)]
pub enum RecallPlan<'a> {
    /// It has come before: answer with those of these memories that are still live.
    Again(Vec<(MemoryId, Label)>),
    /// Run this search, and pass its choice to [`Context::recalled`].
    Search(Search<'a>),
}

fn recall_digest(event: &Recall) -> Digest {
    let mut digester = Digester::new("recall");
    digester.maybe(event.query.as_ref()).list(event.ids.as_deref()).text(event.limit.to_string());
    digester.text(event.min_authority.as_str()).fields(&event.metadata).finish()
}

pub(super) fn named(kind: &str, digest: Digest) -> String {
    format!("{kind}-{}", blake3::Hash::from(digest).to_hex().chars().take(16).collect::<String>())
}

impl<'f> Context<'f> {
    /// An id that is the same on every replay, and new for each `nonce` in a family.
    pub(super) fn fresh_id(self, kind: &str, nonce: u64) -> String {
        named(kind, Digester::new(kind).text(self.id()).text(nonce.to_string()).finish())
    }

    /// Plans a memory. `load` fetches an entry of the family's journal, for a quote. `nonce` differs
    /// for each event of the family.
    pub fn remember(
        self,
        event: &Remember,
        nonce: u64,
        load: impl FnOnce(u64) -> Result<Entry>,
    ) -> Result<RememberPlan> {
        let mut read_at = None;
        let (text, label, source, origin, quote) = match &event.content {
            Content::Text(text) => (text.clone(), self.floor(), Source::agent(), self.node(), None),
            Content::Example(example) => {
                (example.to_string(), self.floor(), Source::agent(), self.node(), None)
            }
            Content::Quote(id) => {
                let piece = self.quotable(id)?;
                let Entry {
                    change: Change::Said { text, .. } | Change::Observed { text, .. },
                    erased: false,
                    session,
                    ..
                } = load(piece.at)?
                else {
                    refuse!(NotFound, "the text of the event {} has been erased", quoted(id));
                };
                read_at = matches!(piece.origin, Node::Source(_)).then_some((session, piece.at));
                (text, piece.label, piece.source.clone(), piece.origin.clone(), Some(id.clone()))
            }
        };
        let memory = Memory {
            secrets: self.family.disclosure.label_for(&text, &source),
            id: event.id.clone().unwrap_or_else(|| self.fresh_id("memory", nonce).into()),
            tenant: self.family.tenant().clone(),
            text,
            author: self.family.user().clone(),
            source,
            time: self.now,
            label: label.limited(event.risk),
            scope: event.scope,
            metadata: event.metadata.clone(),
            expires: event.expires,
            trust: None,
            written: Some(Written {
                session: self.id().clone(),
                at: self.family.entries,
                quote,
                risk: event.risk,
            }),
            restates: Vec::new(),
            replaces: Vec::new(),
            confirmed_by: Vec::new(),
            withdrawn_by: Vec::new(),
            erased: false,
        };
        memory.check(&self.policy().limits)?;
        Ok(RememberPlan { memory, is_spare: false, origins: vec![origin], read_at })
    }

    /// Whether a revocation spares a standing approval that was given here, at the place `at`: the session
    /// had read each of its values elsewhere, and none in what is revoked. A reply is no such place, and
    /// neither is a result that echoes its call.
    pub fn spares(
        self,
        (approval, at): (&StandingApproval, u64),
        revoked: &Reach,
        text: &mut dyn Text,
    ) -> Result<bool> {
        let (grammar, mut needles) = (&self.policy().grammar, Vec::new());
        for value in approval.args.values().chain(approval.under.values()) {
            json::leaves(value, &mut |leaf| {
                needles.extend((!matches!(leaf, Leaf::Bool(_))).then(|| Needle::of(leaf, grammar)))
            });
        }
        let needles = Needle::set(needles.iter());
        let own = revoked.sessions.iter().filter(|(id, _)| self.family.numbers.contains_key(*id));
        let mut places = HashMap::<u64, Vec<&Node>>::new();
        for (at, origin) in own.flat_map(|(_, reads)| reads) {
            places.entry(*at).or_default().push(origin);
        }
        let (wanted, mut found) = (Wanted::new(&needles), HashSet::new());
        let (mut held, mut echoed) = (Vec::new(), Vec::new());
        for (_, piece) in self.pieces(|session| &session.reads).filter(|(own, _)| *own < at) {
            if matches!(piece.kind, PieceKind::Reply | PieceKind::Links) {
                continue;
            }
            wanted.find(whole(self, piece, text)?, grammar, &mut held);
            if let PieceKind::Result { call_at, .. } = piece.kind
                && !held.is_empty()
                && let Change::Decided { request: Request::Call(_, args), .. } =
                    text.entry(call_at)?.change
            {
                wanted.find_echoes(&Haystack::of_arguments(&args), grammar, &mut echoed);
                held.retain(|needle| echoed.binary_search(needle).is_err());
            }
            let is_revoked = match (&piece.origin, places.get(&piece.at)) {
                _ if held.is_empty() => false,
                (Node::Memory(id), _) => revoked.memories.contains_key(id),
                (_, None) => false,
                (_, Some(origins)) => {
                    items_from(&text.entry(piece.at)?, origins).is_none_or(|items| {
                        let mut theirs = Vec::new();
                        wanted.find(&Haystack::of_values(items), grammar, &mut theirs);
                        !theirs.is_empty()
                    })
                }
            };
            if is_revoked {
                return Ok(false);
            }
            found.extend(held.iter().copied());
        }
        Ok(!needles.is_empty() && found.len() == needles.len())
    }

    /// Plans a recall.
    pub fn recall(self, event: &'f Recall) -> Result<RecallPlan<'f>> {
        if let Some(seen) = self.repeated(event.id.as_ref(), || recall_digest(event))? {
            let pieces =
                if let SeenKind::Recall { pieces } = &seen.kind { pieces.clone() } else { 0..0 };
            let memory = |piece: &super::Piece| match &piece.origin {
                Node::Memory(id) => Some((id.clone(), piece.label)),
                _ => None,
            };
            return Ok(RecallPlan::Again(
                self.family.pieces.get(pieces).into_iter().flatten().filter_map(memory).collect(),
            ));
        }
        // An attacker who writes the query must not choose which strong memories appear.
        let floor = self.floor().at(Risk::High);
        let selects = event.ids.is_some() || event.vector.is_some() || !event.metadata.is_empty();
        let is_steered = event.query.is_some() || (event.by_model && selects);
        let cap = if is_steered && floor < Authority::User { floor } else { Authority::Confirmed };
        let query = event.query.as_deref().unwrap_or(&self.family.requests.latest);
        Search::new(self.policy(), &self.family.reader, event, query, cap, self.now)
            .map(RecallPlan::Search)
    }

    /// Plans the reading of the memories that a search chose.
    pub fn recalled(
        self,
        event: &Recall,
        chosen: Vec<(Memory, Label)>,
    ) -> Result<Step<Vec<Recollection>>> {
        let read = |(memory, label): &(Memory, Label)| Recalled {
            id: memory.id.clone(),
            label: *label,
            source: memory.source.clone(),
            confirmed: memory.is_confirmed(self.policy()),
            bytes: memory.text.len(),
            age: (label.is_strong())
                .then(|| (memory.time, memory.written.as_ref().map_or(0, |written| written.at))),
            text: label.is_strong().then(|| memory.text.clone()),
            secrets: super::disclosure::Carried::of(self.policy(), memory),
        };
        let memories: Vec<_> = chosen.iter().map(read).collect();
        let origins: Vec<_> =
            memories.iter().map(|memory| Node::Memory(memory.id.clone())).collect();
        let answer = chosen.into_iter().map(|(memory, label)| memory.recollection(label)).collect();
        let asked_as = event.id.as_ref().map(|_| recall_digest(event));
        self.step(answer, Change::Recalled { id: event.id.clone(), asked_as, memories }, origins)
    }
}
