//! Opening sessions, and what they read.

use serde_json::{Value, json};

use super::{Answer, Label, Message, Piece, Reference, Session, anywhere, tenant, values::glob};
use crate::{AUTHORITIES, EXTERNAL, USER, entries, level, list, text};

impl Reference {
    pub(super) fn open(&mut self, event: &Value) -> Option<()> {
        let id = text(&event["session"]);
        if let Some(earlier) = self.sessions.get(id) {
            return (earlier.opened == *event && !earlier.closed).then_some(());
        }
        let mut session = match event["parent"].as_str() {
            Some(parent) => self.sessions.get(parent).filter(|parent| !parent.closed)?.clone(),
            None => Session {
                root: id.into(),
                user: text(&event["user"]).into(),
                tenant: tenant(event).into(),
                partial: event["view"] == "partial",
                ceiling: level(&event["user_authority"]).unwrap_or(USER),
                ..Session::default()
            },
        };
        if event["parent"].is_null() || event["keep"].is_array() {
            let keep = list(&event["keep"]);
            let kept: Option<Vec<_>> =
                keep.iter().map(|id| session.quotable(id).cloned()).collect();
            session.floor = Label::of(if session.partial { EXTERNAL } else { session.ceiling });
            session.evidence.clear();
            session.owed.clear();
            session.had.retain(|(event, _)| keep.contains(&event["id"]));
            kept?.into_iter().for_each(|piece| session.take_in(Piece { step: self.step, ..piece }));
        }
        session.approvals.clear();
        session.accepted.clear();
        session.opened = event.clone();
        self.sessions.insert(id.into(), session);
        Some(())
    }

    pub(super) fn read(&mut self, session: &Session, event: &Value) -> Answer {
        if let Some((_, answer)) =
            session.had.iter().find(|(had, _)| anywhere(had) == anywhere(event))
        {
            let mut answer = answer.clone();
            if let Some(Value::Array(memories)) = answer.get_mut("memories") {
                memories.retain(|memory| self.live(&session.tenant, &memory["id"]).is_some());
            }
            return Some(answer);
        }
        let answer = match text(&event["op"]) {
            "user" => self.hear(session, event),
            "observe" => self.observe(session, event)?,
            _ => self.recall(session, event),
        };
        if event["id"].is_string() {
            self.session(event).had.push((event.clone(), answer.clone()));
        }
        Some(answer)
    }

    pub(super) fn piece(&self, event: &Value, label: Label, source: &str, origin: String) -> Piece {
        Piece {
            event: event.clone(),
            step: self.step,
            content: event["text"].clone(),
            label,
            source: source.into(),
            origins: [origin].into(),
            ..Piece::default()
        }
    }

    fn hear(&mut self, session: &Session, event: &Value) -> Value {
        let resent = event["id"].is_string()
            && self.messages_of(session).iter().any(|old| old.event["id"] == event["id"]);
        if !resent {
            if !session.owed.is_empty() {
                self.session(event).floor.authority = EXTERNAL;
            }
            let (event, root) = (event.clone(), session.root.clone());
            self.messages.push(Message {
                event,
                root,
                time: self.now,
                step: self.step,
                revoked: false,
            });
        }
        let origin = format!("user:{}", session.user);
        let piece = self.piece(event, Label::of(session.ceiling), "user", origin);
        self.session(event).take_in(piece);
        json!({})
    }

    fn observe(&mut self, session: &Session, event: &Value) -> Answer {
        let piece = if let Some(source) = event["source"].as_str() {
            let declared =
                entries(&self.policy["sources"]).filter(|(pattern, _)| glob(pattern, source));
            let lowest = declared.filter_map(|(_, authority)| level(authority)).min();
            let authority = lowest.unwrap_or(if source == "system" { USER } else { EXTERNAL });
            let (most, writers) = self.marked(session, source);
            let mut piece = self.piece(
                event,
                Label::of(authority).min(most),
                source,
                format!("source:{source}"),
            );
            piece.origins.extend(writers);
            piece
        } else {
            let from = self
                .sessions
                .get(text(&event["from"]))
                .filter(|from| from.tenant == session.tenant)?;
            let owes = session.owed.iter().any(|(owner, _)| *owner == event["session"]);
            let authority = match event["from"] == event["session"] && owes {
                true => EXTERNAL,
                false => self.for_reader(session, &from.user, from.floor.authority),
            };
            let piece =
                self.piece(event, Label { authority, ..from.floor }, "agent", String::new());
            Piece { origins: from.origins(), ..piece }
        };
        let answer = json!({"authority": AUTHORITIES[piece.label.authority]});
        self.session(event).take_in(piece);
        Some(answer)
    }

    /// What the user wrote to a session, its parents and their children, the latest first.
    pub(super) fn messages_of(&self, session: &Session) -> Vec<&Message> {
        self.messages.iter().rev().filter(|message| message.root == session.root).collect()
    }
}
