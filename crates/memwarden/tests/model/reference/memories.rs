//! Remembering, recalling, confirming and revoking.

use serde_json::{Value, json};

use super::{Answer, Label, Memory, Origins, Piece, Reference, Session, tenant};
use crate::{AUTHORITIES, CONFIRMED, EXTERNAL, HIGH, RISKS, TRUSTED, USER, level, list, text};

impl Reference {
    fn stored(&self, tenant: &str, id: &Value) -> Option<usize> {
        self.memories.iter().position(|memory| memory.tenant == tenant && memory.event["id"] == *id)
    }

    pub(super) fn live(&self, tenant: &str, id: &Value) -> Option<usize> {
        self.stored(tenant, id).filter(|at| !self.memories[*at].withdrawn)
    }

    pub(super) fn remember(&mut self, session: &Session, event: &Value) -> Answer {
        let (text, label, source, origins) = match event.get("quote") {
            None => (&event["text"], session.floor, "agent", session.origins()),
            Some(id) => {
                let piece = session.quotable(id)?;
                (&piece.event["text"], piece.label, piece.source.as_str(), piece.origins.clone())
            }
        };
        let at = self.stored(&session.tenant, &event["id"]).unwrap_or_else(|| {
            self.memories.push(Memory {
                event: event.clone(),
                tenant: session.tenant.clone(),
                author: session.user.clone(),
                text: crate::text(text).into(),
                source: source.into(),
                label: Label {
                    risk: label.risk.min(level(&event["risk"]).unwrap_or(HIGH)),
                    ..label
                },
                confirmed_by: Vec::new(),
                origins: origins.into_iter().chain([format!("user:{}", session.user)]).collect(),
                withdrawn: false,
            });
            self.memories.len() - 1
        });
        let Memory { event: first, label, .. } = &self.memories[at];
        (first == event)
            .then(|| json!({"authority": AUTHORITIES[label.authority], "risk": RISKS[label.risk]}))
    }

    /// A memory's label for a reader who may see it.
    pub(super) fn label(&self, reader: &Session, memory: &Memory) -> Option<Label> {
        let own = if memory.confirmed_by.contains(&memory.author) {
            CONFIRMED
        } else {
            memory.label.authority
        };
        let mut authority = self.for_reader(reader, &memory.author, own);
        if memory.confirmed_by.iter().any(|person| self.is_curator(person)) {
            authority = authority.max(TRUSTED);
        }
        let is_shared = memory.event["scope"] == "shared"
            && (self.policy["sharing"] == "open" || authority >= TRUSTED);
        (memory.author == reader.user || is_shared).then_some(Label { authority, ..memory.label })
    }

    /// Ranking is the store's business, so the generator always gives `ids` and room for all of them.
    pub(super) fn recall(&mut self, session: &Session, event: &Value) -> Value {
        let floor = session.floor.at(HIGH);
        let cap = if event["query"].is_string() && floor < USER { floor } else { CONFIRMED };
        let mut memories = Vec::new();
        for id in list(&event["ids"]) {
            let Some(memory) = self.live(&session.tenant, id).map(|at| self.memories[at].clone())
            else {
                continue;
            };
            let Some(label) = self.label(session, &memory).map(|label| label.min(Label::of(cap)))
            else {
                continue;
            };
            if label.authority < level(&event["min_authority"]).unwrap_or(EXTERNAL) {
                continue;
            }
            let piece = Piece {
                content: json!(memory.text),
                confirmed: !memory.confirmed_by.is_empty(),
                ..self.piece(event, label, &memory.source, format!("memory:{}", text(id)))
            };
            self.session(event).take_in(piece);
            memories.push(json!({
                "id": id, "text": memory.text, "author": memory.author, "source": memory.source,
                "authority": AUTHORITIES[label.authority], "risk": RISKS[label.risk],
            }));
        }
        json!({ "memories": memories })
    }

    pub(super) fn confirm(&mut self, event: &Value) -> Option<()> {
        let (at, by) = (self.live(tenant(event), &event["memory"])?, text(&event["by"]));
        (self.memories[at].author == by || self.is_curator(by)).then_some(())?;
        self.memories[at].confirmed_by.push(by.into());
        self.memories[at].origins.insert(format!("user:{by}"));
        Some(())
    }

    pub(super) fn revoke(&mut self, event: &Value) -> Answer {
        let tenant = tenant(event);
        let kind =
            ["source", "user", "memory"].into_iter().find(|kind| event.get(kind).is_some())?;
        if kind == "memory" {
            self.stored(tenant, &event["memory"])?;
        }
        let target = format!("{kind}:{}", text(&event[kind]));
        let mut revoked = Origins::from([target.clone()]);
        if let Some(start) = target.strip_suffix('*') {
            let all = self.sessions.values().flat_map(Session::origins);
            revoked.extend(all.filter(|origin| origin.starts_with(start)));
        }
        let name = |memory: &Memory| format!("memory:{}", text(&memory.event["id"]));
        for _ in 0..self.memories.len() {
            for memory in self.memories.iter().filter(|memory| memory.tenant == tenant) {
                if !memory.origins.is_disjoint(&revoked) {
                    revoked.insert(name(memory));
                }
            }
        }

        let mut count = 0;
        for memory in
            self.memories.iter_mut().filter(|m| m.tenant == tenant && revoked.contains(&name(m)))
        {
            count += usize::from(!std::mem::replace(&mut memory.withdrawn, true));
        }
        for standing in self
            .standing
            .iter_mut()
            .filter(|s| s.tenant == tenant && !s.origins.is_disjoint(&revoked))
        {
            count += usize::from(!std::mem::replace(&mut standing.withdrawn, true));
        }
        for (id, session) in
            self.sessions.iter_mut().filter(|(_, session)| session.tenant == tenant)
        {
            if session.origins().is_disjoint(&revoked) {
                continue;
            }
            session.floor.authority = EXTERNAL;
            session.approvals.clear();
            session.accepted.clear();
            let user_revoked = revoked.contains(&format!("user:{}", session.user));
            let mut since = user_revoked.then_some(0);
            for piece in &mut session.evidence {
                let is_revoked = !piece.origins.is_disjoint(&revoked);
                let is_fixed = piece.event["op"] == "user" || piece.event["source"].is_string();
                if is_revoked || (!is_fixed && since.is_some_and(|since| piece.step > since)) {
                    piece.label.authority = EXTERNAL;
                }
                since = since.or(is_revoked.then_some(piece.step));
            }
            for call in self
                .calls
                .iter_mut()
                .filter(|c| c.event["session"] == *id && c.event["op"] == "call")
            {
                (call.allowed, call.strong_lookup) = (None, false);
            }
            for message in self.messages.iter_mut().filter(|message| message.root == session.root) {
                message.revoked |= user_revoked;
            }
        }
        Some(json!({ "revoked": count }))
    }
}
