//! Items with senders, trust in them, and what a write leaves on a source.

use serde_json::{Value, json};

use super::{Label, Origins, Piece, Reference, Session, Standing, tenant};
use crate::{CONFIRMED, TRUSTED, USER, list, text};

impl Reference {
    pub(super) fn trust(&mut self, event: &Value) {
        let (source, user) = (text(&event["source"]), text(&event["user"]));
        // To trust again renews.
        let earlier = (self.standing.iter()).position(|one| {
            one.event == *event && !one.withdrawn && self.lasts(one.time, "standing")
        });
        earlier.map(|at| self.standing.remove(at));
        self.standing.push(Standing {
            tenant: tenant(event).into(),
            user: user.into(),
            tool: Value::Null,
            args: json!({}),
            event: event.clone(),
            time: self.now,
            origins: [format!("source:{source}"), format!("user:{user}")].into(),
            evidence: Vec::new(),
            withdrawn: false,
        });
    }

    /// The most that a read of a source counts as, and what it derives from. A relative path may be the
    /// end of the one that was written.
    pub(super) fn marked(&self, reader: &Session, source: &str) -> (Label, Origins) {
        let (mut label, mut origins) = (Label::of(CONFIRMED), Origins::new());
        let is_written = ["kb:a/b", "kb:../b"].contains(&source);
        for writer in self.writers.iter().filter(|one| is_written && one.tenant == reader.tenant) {
            let authority = self.for_reader(reader, &writer.user, writer.floor.authority);
            label = label.min(Label { authority, ..writer.floor });
            origins.extend(writer.origins());
        }
        (label, origins)
    }

    fn is_named_sender(&self, session: &Session, by: &str) -> bool {
        let is_trusted = self.standing.iter().any(|one| {
            (&one.tenant, &one.user) == (&session.tenant, &session.user)
                && one.event["source"] == format!("post:{by}")
                && !one.withdrawn
                && self.lasts(one.time, "standing")
        });
        let latest = self.messages_of(session).first().copied();
        is_trusted
            && session.ceiling == USER
            && latest.is_some_and(|message| {
                !message.revoked
                    && self.lasts(message.time, "request")
                    && text(&message.event["text"]).to_lowercase().contains(by)
            })
    }

    /// Makes `piece` the trusted ones of a list of items. Gives whether all are, and the senders' prose.
    pub(super) fn by_sender(
        &self,
        session: &Session,
        piece: &mut Piece,
        may_trust: bool,
    ) -> (bool, Vec<Piece>) {
        let event = piece.event.clone();
        let rows = list(event.get("value").unwrap_or(&event["error"]));
        let senders = rows.iter().filter_map(|row| row["by"].as_str());
        piece.origins.extend(senders.map(|by| format!("source:post:{by}")));
        let is_named = |row: &&Value| may_trust && self.is_named_sender(session, text(&row["by"]));
        let strong: Vec<_> =
            rows.iter().filter(|row| is_named(row) || (may_trust && row["by"] == "kim")).collect();
        if !strong.is_empty() {
            (piece.content, piece.label) = (json!(strong), Label::of(TRUSTED));
        }
        let prose =
            |row: &Value| Piece { content: row["name"].clone(), requests: true, ..piece.clone() };
        (strong.len() == rows.len(), rows.iter().filter(is_named).map(prose).collect())
    }
}
