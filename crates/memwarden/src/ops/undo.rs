//! Undoing revocations by what they named.

use memwarden_core::{quoted, refuse};

use crate::{Cause, Restored, Result, Revoke, Target, UserQuery, Warden};

impl Warden {
    /// Undoes each revocation of exactly this target. A memory that was withdrawn in some other way
    /// is brought back alone.
    pub fn undo_revoke(&self, event: &Revoke) -> Result<Restored> {
        let (cause, mut query, mut ids) = (
            Cause::Revoked { target: event.target.clone() },
            UserQuery::default().tenant(&event.tenant),
            Vec::new(),
        );
        loop {
            let page = self.withdrawals(&query)?;
            ids.extend(
                page.items
                    .iter()
                    .filter(|withdrawal| withdrawal.cause == cause)
                    .map(|withdrawal| withdrawal.id),
            );
            let Some(next) = page.next else { break };
            query = query.after(next);
        }
        match &event.target {
            _ if !ids.is_empty() => ids.into_iter().try_fold(Restored::default(), |sum, id| {
                let Restored { restored, still_withdrawn } = self.restore(&event.tenant, id)?;
                Ok(Restored {
                    restored: sum.restored + restored,
                    still_withdrawn: sum.still_withdrawn + still_withdrawn,
                })
            }),
            Target::Memory(id) => self.restore_memory(&event.tenant, id),
            other => refuse!(
                NotFound,
                "{} has not been revoked, or has been restored",
                quoted(other.to_string())
            ),
        }
    }
}
