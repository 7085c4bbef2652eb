//! What a session remembers and recalls.

use super::{Change, Context, Entry, Recalled, SeenKind, Step};
use crate::{
    Authority, Label, MemoryId, Recollection, Result, Risk, Source,
    derivation::{Edge, Node},
    event::{Content, Recall, Remember},
    memory::{Memory, Search, Written},
    quoted, refuse,
};
use memwarden_text::json::{Digest, Digester};

/// A memory to store, unless an equal one is there.
#[derive(Debug)]
pub struct RememberPlan {
    /// The memory.
    pub memory: Memory,
    origin: Node,
}

impl RememberPlan {
    /// What the stored memory with this id derives from, by this event.
    pub fn edge(&self, id: &MemoryId) -> Edge {
        Edge { origin: self.origin.clone(), heir: Node::Memory(id.clone()) }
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

impl<'f> Context<'f> {
    /// An id that is the same on every replay, and new for each `nonce` in a family.
    pub(super) fn fresh_id(self, kind: &str, nonce: u64) -> String {
        let digest = Digester::new(kind).text(self.id()).text(nonce.to_string()).finish();
        format!(
            "{kind}-{}",
            blake3::Hash::from(digest).to_hex().chars().take(16).collect::<String>()
        )
    }

    /// Plans a memory. `load` fetches an entry of the family's journal, for a quote. `nonce` differs
    /// for each event of the family.
    pub fn remember(
        self,
        event: &Remember,
        nonce: u64,
        load: impl FnOnce(u64) -> Result<Entry>,
    ) -> Result<RememberPlan> {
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
                    ..
                } = load(piece.at)?
                else {
                    refuse!(NotFound, "the text of the event {} has been erased", quoted(id));
                };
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
            confirmed_by: Vec::new(),
            withdrawn_by: Vec::new(),
            erased: false,
        };
        memory.check(&self.policy().limits)?;
        Ok(RememberPlan { memory, origin })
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
