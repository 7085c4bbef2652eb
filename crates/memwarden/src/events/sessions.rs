//! Opening and closing sessions.

use memwarden_core::{quoted, refuse};
use memwarden_store::Need;

use crate::{
    Close, Label, Open, OpenChild, Result, SessionId, TenantId, UserId, Warden, state::Op,
};

impl Warden {
    /// Starts a session.
    pub fn open(&self, event: Open) -> Result<()> {
        self.start_family(event)
    }

    /// Starts a session with another's evidence.
    pub fn open_child(&self, event: OpenChild) -> Result<()> {
        let again = |event: &OpenChild| {
            self.in_session(Op::Other("open"), &event.session, Need::Journal, |child, _, _| {
                child.reopen_child(event)
            })
        };
        event.session.check()?;
        // It may come again after its parent has been closed.
        if self.reading(|read| read.db.head(&event.session))?.is_some() {
            return again(&event);
        }
        self.in_session(
            Op::Other("open"),
            &event.parent.clone(),
            Need::Journal,
            |parent, _, work| {
                if let Ok(child) = parent.family().context(&event.session, work.now) {
                    return child.reopen_child(&event);
                }
                if work.read().db.head(&event.session)?.is_some() {
                    refuse!(
                        IdReused,
                        "there is a session {} already; give this one its own id",
                        quoted(&event.session)
                    );
                }
                work.note("parent", &event.parent);
                work.audit.session = event.session.to_string();
                parent.open_child(event)
            },
        )
    }

    /// Ends a session. Its later events are errors.
    pub fn close(&self, event: Close) -> Result<()> {
        self.in_session(Op::Other("close"), &event.session, Need::Journal, |session, _, _| {
            session.close()
        })
    }

    /// The lowest label in a session's evidence.
    pub fn floor(&self, session: impl Into<SessionId>) -> Result<Label> {
        let session = session.into();
        self.catch_up(&session)?;
        self.reading(|read| {
            let head = read.head(&session)?;
            self.0.families.peek(read, &self.policy(), &head, |family, _| {
                Ok(family.any_context(&session, self.now())?.floor())
            })
        })
    }

    /// The tenant and the user of a session, open or closed, if there is one.
    pub fn owner(&self, session: impl Into<SessionId>) -> Result<Option<(TenantId, UserId)>> {
        let session = session.into();
        session.check()?;
        Ok(self.reading(|read| read.find_head(&session))?.map(|head| (head.tenant, head.user)))
    }
}
