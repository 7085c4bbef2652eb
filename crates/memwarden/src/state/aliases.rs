//! Session ids that two tenants have both chosen.
//!
//! An event names no tenant, so a store has each id once. A caller who is bound to a tenant gets an alias
//! for an id that another tenant has taken. Ids stay taken for ever, so it is the same alias each time.

use crate::{Event, Result, SessionId, Speaker, TenantId, Warden};

const DIGITS: usize = 12;

pub(super) fn alias(session: &SessionId, tenant: &TenantId) -> SessionId {
    let hash = blake3::hash(tenant.as_str().as_bytes()).to_hex();
    format!("{session}@{:.DIGITS$}", hash.as_str()).into()
}

/// The id of which this one may be an alias.
pub(super) fn unaliased(session: &SessionId) -> Option<SessionId> {
    let (name, hash) = session.as_str().rsplit_once('@')?;
    (hash.len() == DIGITS && hash.bytes().all(|byte| byte.is_ascii_hexdigit())).then(|| name.into())
}

impl Warden {
    /// The id under which the store has, or will have, a tenant's session, and whether it has it.
    pub fn session_in(&self, tenant: &TenantId, session: &SessionId) -> Result<(SessionId, bool)> {
        let mut name = session.clone();
        loop {
            match self.owner(&name)? {
                Some((other, _)) if other != *tenant => name = alias(&name, tenant),
                found => return Ok((name, found.is_some())),
            }
        }
    }

    /// A tenant's event, with the store's ids for its sessions. It reaches no other tenant's.
    #[doc(hidden)]
    pub fn event_in(&self, tenant: &TenantId, mut event: Event) -> Result<Event> {
        let rename = |session: &mut SessionId, may_be_new: bool| {
            let (name, exists) = self.session_in(tenant, session)?;
            if !exists && !may_be_new {
                return Err(memwarden_core::session::unknown_session(session));
            }
            *session = name;
            Ok(())
        };
        match &mut event {
            Event::Open(open) => rename(&mut open.session, true),
            Event::OpenChild(child) => {
                rename(&mut child.parent, false).and_then(|()| rename(&mut child.session, true))
            }
            Event::Observe(observe) => {
                // A speaker who cannot be found is for the session to refuse, which lowers its floor.
                if let Speaker::Session(from) = &mut observe.speaker {
                    rename(from, false).ok();
                }
                rename(&mut observe.session, false)
            }
            Event::Message(event) => rename(&mut event.session, false),
            Event::Call(event) => rename(&mut event.session, false),
            Event::ToolResult(event) => rename(&mut event.session, false),
            Event::Remember(event) => rename(&mut event.session, false),
            Event::Recall(event) => rename(&mut event.session, false),
            Event::Forget(event) => rename(&mut event.session, false),
            Event::Approve(event) => rename(&mut event.session, false),
            Event::Reject(event) => rename(&mut event.session, false),
            Event::Close(event) => rename(&mut event.session, false),
            other => other
                .session()
                .map_or(Ok(()), |session| Err(memwarden_core::session::unknown_session(session))),
        }?;
        Ok(event)
    }
}
