//! What a host needs to take up a conversation that another process began.

use crate::{Result, SessionId, SessionOutline, Warden};

impl Warden {
    /// Every session in the family of this one, oldest first, with the ids of its events but no text.
    pub fn outline(&self, session: impl Into<SessionId>) -> Result<Vec<SessionOutline>> {
        let (session, policy) = (session.into(), self.policy());
        session.check()?;
        self.catch_up(&session)?;
        self.reading(|read| {
            let head = read.head(&session)?;
            self.0.families.peek(read, &policy, &head, |family, _| {
                Ok(family.contexts(self.now()).map(|session| session.outline()).collect())
            })
        })
    }
}
