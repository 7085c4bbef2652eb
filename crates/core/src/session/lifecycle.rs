//! Opening and closing sessions.

use std::sync::Arc;

use super::{Change, Context, Entry, Family, SeenKind, Step};
use crate::{
    Authority, EventId, Policy, Result, SessionId, TenantId, Timestamp, UserId,
    derivation::{Edge, Node},
    event::{Open, OpenChild, View},
    quoted, refuse,
};
use memwarden_text::{
    json::{Digest, Digester},
    kinds::Zone,
};

pub(super) fn root_digest(
    user: &UserId,
    tenant: &TenantId,
    view: View,
    authority: Authority,
    time_zone: Option<&str>,
) -> Digest {
    Digester::new("open")
        .text(user)
        .text(tenant)
        .text(view.as_str())
        .text(authority.as_str())
        .maybe(time_zone)
        .finish()
}

pub(super) fn child_digest(parent: &SessionId, keep: Option<&[EventId]>) -> Digest {
    Digester::new("fork").text(parent).list(keep).finish()
}

impl Family {
    /// Plans the first entry of a new family.
    pub fn open(event: Open, now: Timestamp) -> Result<Step<()>> {
        let Open { session, user, tenant, view, user_authority, time_zone, project } = event;
        time_zone.as_deref().map(Zone::parse).transpose()?;
        session.check().and(user.check()).and(tenant.check())?;
        if user_authority > Authority::User {
            refuse!(Malformed, "`user_authority` is `external`, `trusted` or `user`");
        }
        let edge =
            Edge { origin: Node::User(user.clone()), heir: Node::Session(session.clone(), 0) };
        let change = Change::Opened { user, tenant, view, user_authority, time_zone, project };
        Ok(Step {
            answer: (),
            entry: Some(Entry { time: now, session, change, erased: false }),
            edges: vec![edge],
        })
    }

    /// The family that a journal's first entry starts.
    pub fn start(policy: Arc<Policy>, first: Entry) -> Result<Self> {
        let Change::Opened { user, tenant, view, user_authority, time_zone, project } =
            &first.change
        else {
            refuse!(
                Damaged,
                "the journal of the session {} does not start by opening it",
                quoted(&first.session)
            );
        };
        let zone = time_zone.as_deref().map(Zone::parse).transpose()?;
        let mut family = Self {
            zone: zone.unwrap_or_else(|| policy.zone.clone()),
            policy,
            reader: crate::memory::Reader::new(tenant.clone(), user.clone())
                .at_most(*user_authority),
            view: *view,
            project: project.clone().unwrap_or_default(),
            writes: Vec::new(),
            requests: super::Requests::default(),
            disclosure: Default::default(),
            gaps: Default::default(),
            sessions: Vec::with_capacity(1),
            numbers: std::collections::HashMap::new(),
            pieces: Vec::with_capacity(2),
            entries: 0,
            index: Default::default(),
            bytes: 0,
            unloaded: 0.into(),
            strong_bytes: 0,
            latest: first.time,
            last_word: 0,
            unheard: None,
            delegated: Vec::new(),
        };
        family.apply(first)?;
        Ok(family)
    }
}

impl Context<'_> {
    /// Answers an `open` of this session that comes again.
    pub fn reopen(self, event: &Open) -> Result<Step<()>> {
        let Open { user, tenant, view, user_authority, time_zone, .. } = event;
        self.opened_as(root_digest(user, tenant, *view, *user_authority, time_zone.as_deref()))
    }

    /// Answers an `open` of this child that comes again.
    pub fn reopen_child(self, event: &OpenChild) -> Result<Step<()>> {
        self.opened_as(child_digest(&event.parent, event.keep.as_deref()))
    }

    fn opened_as(self, digest: Digest) -> Result<Step<()>> {
        if self.session.opened_as != digest {
            refuse!(
                IdReused,
                "the session {} was opened with other fields; give this one its own id",
                quoted(self.id())
            );
        }
        Ok(Step::unchanged(()))
    }

    /// Plans a child of this session.
    pub fn open_child(self, event: OpenChild) -> Result<Step<()>> {
        let OpenChild { session, parent, keep } = event;
        session.check()?;
        let mut origins = vec![Node::User(self.family.user().clone())];
        match &keep {
            None => origins.push(self.node()),
            Some(ids) => {
                self.policy().limits.check_scalars(ids.len())?;
                for id in ids {
                    origins.push(self.quotable(id)?.origin.clone());
                }
            }
        }
        origins.sort();
        origins.dedup();
        let mut step = self.step((), Change::Forked { parent, keep }, origins)?;
        step.edges
            .iter_mut()
            .for_each(|edge| edge.heir = Node::Session(session.clone(), self.family.entries));
        step.entry.iter_mut().for_each(|entry| entry.session = session.clone());
        Ok(step)
    }

    /// The piece that a `user` or `observe` event of this session's evidence brought.
    pub(super) fn quotable(&self, id: &EventId) -> Result<&super::Piece> {
        if let Some(SeenKind::Text { piece, .. }) = self.visible(id).map(|seen| &seen.kind)
            && let Some(piece) = self.family.pieces.get(*piece)
        {
            return Ok(piece);
        }
        refuse!(
            NotFound,
            "the session {} has no `user` or `observe` event {}",
            quoted(self.id()),
            quoted(id)
        )
    }

    /// Plans the end of this session.
    pub fn close(self) -> Result<Step<()>> {
        self.step((), Change::Closed, [])
    }
}
