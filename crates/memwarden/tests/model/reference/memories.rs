//! Remembering, recalling, forgetting, confirming and revoking.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::{
    Answer, Label, Memory, Origins, Piece, Reference, Session, Standing, tenant,
    values::{holds, leaves},
};
use crate::{
    AUTHORITIES, CONFIRMED, EXTERNAL, HIGH, Level, RISKS, TRUSTED, USER, entries, level, list, text,
};

/// The subject and the value of the one statement that the generators write.
fn claim(text: &str) -> Option<(&str, &str)> {
    text.strip_prefix("My ")?.strip_suffix('.')?.split_once(" is at ")
}

/// Whether a text has a value of the original's, or two thirds of the words of one that has no value.
fn repeats(copy: &str, original: &str) -> bool {
    let read = |text: &str| -> (BTreeSet<String>, BTreeSet<String>) {
        let text = text.to_lowercase().replace("'s", "");
        let all = text.split_whitespace().map(|one| one.trim_matches(|c| "()\",.?".contains(c)));
        all.filter(|one| !["my", "is", "at", "note", "thanks"].contains(one))
            .map(|one| one.replace("1,200", "1200").replace("$1200.00", "1200"))
            .partition(|one| one.chars().all(char::is_alphabetic))
    };
    let ((own_words, own_values), (words, values)) = (read(copy), read(original));
    let shared = words.intersection(&own_words).count();
    let is_telling =
        |value: &String| value.parse::<f64>().is_err() || shared > 0 || words.is_empty();
    copy == original
        || values.intersection(&own_values).any(is_telling)
        || (values.is_empty() && shared > 0 && shared * 3 >= words.len() * 2)
}

impl Standing {
    /// Whether each of its values was read, and only in what is not revoked.
    fn is_spared(&self, revoked: &Origins) -> bool {
        let all = entries(&self.args).flat_map(|(_, value)| leaves(value)).map(|leaf| leaf.0);
        let values: Vec<_> = all.filter(|value| !value.is_boolean()).collect();
        let is_from_elsewhere = |value: &Value| {
            let has = |Piece { event, content, echo, .. }: &&Piece| {
                let whole = event.get("value").or(event.get("error")).unwrap_or(content);
                let mut echoes = entries(echo).map(|(_, given)| given);
                event.get("from").is_none()
                    && holds(whole, value)
                    && !echoes.any(|given| holds(given, value))
            };
            let mut holders = self.evidence.iter().filter(has).peekable();
            holders.peek().is_some() && holders.all(|piece| piece.origins.is_disjoint(revoked))
        };
        !values.is_empty() && values.iter().all(is_from_elsewhere)
    }
}

impl Memory {
    fn name(&self) -> String {
        format!("memory:{}", text(&self.event["id"]))
    }

    /// For its author.
    fn authority(&self) -> Level {
        if self.confirmed_by.contains(&self.author) { CONFIRMED } else { self.label.authority }
    }

    fn is_no_weaker_than(&self, other: &Self) -> bool {
        (&self.tenant, &self.author) == (&other.tenant, &other.author)
            && self.authority() >= other.authority()
            && self.label.risk >= other.label.risk
            && other.confirmed_by.iter().all(|person| self.confirmed_by.contains(person))
    }

    fn contradicts(&self, other: &Self) -> bool {
        let claims = claim(&self.text).zip(claim(&other.text));
        claims.is_some_and(|(own, other)| own.0 == other.0 && own.1 != other.1)
    }
}

impl Reference {
    fn stored(&self, tenant: &str, id: &Value) -> Option<usize> {
        self.memories.iter().position(|memory| memory.tenant == tenant && memory.event["id"] == *id)
    }

    pub(super) fn live(&self, tenant: &str, id: &Value) -> Option<usize> {
        self.stored(tenant, id).filter(|at| !self.memories[*at].withdrawn)
    }

    pub(super) fn remember(&mut self, session: &Session, event: &Value) -> Answer {
        let (text, label, source, mut origins) = match event.get("quote") {
            None => (&event["text"], session.floor, "agent", session.origins()),
            Some(id) => {
                let piece = session.quotable(id)?;
                let origins = piece.origins.clone();
                (&piece.event["text"], piece.label, piece.source.as_str(), origins)
            }
        };
        let at = self.stored(&session.tenant, &event["id"]).unwrap_or_else(|| {
            let restates = self.keep_facts(session, event);
            origins.extend(restates.iter().map(|at| self.memories[*at].name()));
            self.store(Memory {
                event: event.clone(),
                time: self.now,
                step: self.step,
                restates,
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
            })
        });
        let Memory { event: first, label, .. } = &self.memories[at];
        (first == event)
            .then(|| json!({"authority": AUTHORITIES[label.authority], "risk": RISKS[label.risk]}))
    }

    /// Keeps what the user has lately stated of a weak note's subject.
    fn keep_facts(&mut self, session: &Session, note: &Value) -> Vec<usize> {
        let (label, mut kept) = (Label::of(session.ceiling), Vec::new());
        let Some((subject, _)) = claim(text(&note["text"])).filter(|_| session.floor != label)
        else {
            return kept;
        };
        let own = self.messages.iter().filter(|message| message.root == session.root);
        let latest: Vec<_> = own.rev().take(10).filter(|one| !one.revoked).cloned().collect();
        for message in latest.iter().rev() {
            let said = text(&message.event["text"]);
            if claim(said).is_none_or(|(own, _)| own != subject) {
                continue;
            }
            let fact = Memory {
                event: json!({"id": format!("fact-{}", message.step)}),
                tenant: session.tenant.clone(),
                author: session.user.clone(),
                text: said.into(),
                source: "user".into(),
                label,
                time: message.time,
                step: message.step,
                restates: Vec::new(),
                confirmed_by: Vec::new(),
                origins: [format!("user:{}", session.user)].into(),
                withdrawn: false,
            };
            let covers = |other: &Memory| {
                !other.withdrawn
                    && other.is_no_weaker_than(&fact)
                    && (other.text == fact.text
                        || other.time > fact.time && other.contradicts(&fact))
            };
            let known = self.stored(&session.tenant, &fact.event["id"]);
            let at = known.or(self.memories.iter().rposition(covers));
            let at = at.unwrap_or_else(|| self.store(fact));
            kept.extend((!kept.contains(&at)).then_some(at));
        }
        kept
    }

    /// Adds a memory, and withdraws those that it replaces.
    fn store(&mut self, new: Memory) -> usize {
        let yields = |old: &Memory| {
            !old.withdrawn && new.label.authority > EXTERNAL && new.is_no_weaker_than(old)
        };
        let is_replaced =
            |old: &Memory| yields(old) && old.time <= new.time && new.contradicts(old);
        let only_restates = |note: &Memory| match note.restates[..] {
            [old] => is_replaced(&self.memories[old]) && note.text == self.memories[old].text,
            _ => false,
        };
        let goes = |one| is_replaced(one) || (yields(one) && only_restates(one));
        let gone: Vec<_> = self.memories.iter().map(goes).collect();
        self.memories.iter_mut().zip(gone).for_each(|(memory, goes)| memory.withdrawn |= goes);
        self.memories.push(new);
        self.memories.len() - 1
    }

    /// Withdraws a memory, the facts that it restates, and what derives from any of those and repeats it.
    pub(super) fn forget(&mut self, session: &Session, named: usize) {
        let all = &self.memories;
        let may_take = |with: usize, at: usize| {
            let most = session.floor.at(HIGH).max(all[with].authority());
            !all[at].withdrawn
                && all[at].author == session.user
                && all[at].authority().min(USER) <= most
        };
        let latest = self.messages.iter().rfind(|message| message.root == session.root);
        let is_edit = |memory: &Memory| {
            let writer = self.sessions.get(text(&memory.event["session"]));
            writer.is_some_and(|writer| writer.root == session.root)
                && latest.is_some_and(|latest| {
                    !latest.revoked && session.ceiling > EXTERNAL && memory.step > latest.step
                })
        };
        let facts = all[named].restates.iter().copied().filter(|at| may_take(named, *at));
        let mut gone: Vec<_> = facts.chain([named]).collect();
        for original in gone.clone() {
            let heirs = self.heirs(&session.tenant, [all[original].name()].into());
            gone.extend((0..all.len()).filter(|at| {
                let heir = &all[*at];
                (heir.tenant == session.tenant
                    && heirs.contains(&heir.name())
                    && may_take(original, *at))
                    && (heir.restates.contains(&original)
                        || !is_edit(heir) && repeats(&heir.text, &all[original].text))
            }));
        }
        gone.into_iter().for_each(|at| self.memories[at].withdrawn = true);
    }

    /// These origins, and every memory that derives from them.
    fn heirs(&self, tenant: &str, mut origins: Origins) -> Origins {
        for _ in 0..self.memories.len() {
            for memory in self.memories.iter().filter(|memory| memory.tenant == tenant) {
                if !memory.origins.is_disjoint(&origins) {
                    origins.insert(memory.name());
                }
            }
        }
        origins
    }

    /// The texts of the memories that count, each with its author and authority.
    pub fn live_memories(&self) -> Vec<(String, String, &'static str)> {
        let live = self.memories.iter().filter(|memory| !memory.withdrawn);
        live.map(|one| (one.author.clone(), one.text.clone(), AUTHORITIES[one.authority()]))
            .collect()
    }

    /// A memory's label for a reader who may see it.
    pub(super) fn label(&self, reader: &Session, memory: &Memory) -> Option<Label> {
        let mut authority = self.for_reader(reader, &memory.author, memory.authority());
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
        let hits = list(&event["ids"]).iter().filter_map(|id| self.live(&session.tenant, id));
        let seen = hits.filter(|at| self.label(session, &self.memories[*at]).is_some());
        let latest = self.messages.iter().rfind(|message| message.root == session.root);
        let query = event.get("query").or(latest.map(|one| &one.event["text"])).map_or("", text);
        let mut all = Vec::new();
        for note in seen.map(|at| &self.memories[at]) {
            for mut fact in note.restates.iter().map(|at| self.memories[*at].clone()) {
                if claim(&fact.text).is_some_and(|(subject, _)| !query.contains(subject)) {
                    fact.label = fact.label.min(note.label);
                }
                all.push(fact);
            }
            all.push(note.clone());
        }
        for memory in all.into_iter().filter(|memory| !memory.withdrawn) {
            let id = &memory.event["id"];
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
        let revoked = self.heirs(tenant, revoked);

        let mut count = 0;
        for memory in
            self.memories.iter_mut().filter(|m| m.tenant == tenant && revoked.contains(&m.name()))
        {
            count += usize::from(!std::mem::replace(&mut memory.withdrawn, true));
        }
        for standing in self
            .standing
            .iter_mut()
            .filter(|s| s.tenant == tenant && !s.origins.is_disjoint(&revoked))
            .filter(|s| kind == "user" || !s.is_spared(&revoked))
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
