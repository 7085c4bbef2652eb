//! Listing and revoking standing approvals.

use std::collections::BTreeSet;

use memwarden_core::{derivation::Node, quoted, refuse, session::Change};

use crate::{Cause, Page, Result, StandingApproval, TenantId, UserQuery, Warden, state::kind};

impl Warden {
    /// The standing approvals that count now.
    pub fn standing_approvals(&self, query: &UserQuery) -> Result<Page<StandingApproval>> {
        let now = self.now();
        self.reading(|read| {
            query.page(read, (kind::STANDING, ""), |read, row| {
                Ok(read
                    .keys
                    .open_record(row)
                    .filter(|approval: &StandingApproval| approval.is_live(now)))
            })
        })
    }

    /// One standing approval, whether or not it still counts.
    pub fn standing_approval(
        &self,
        tenant: impl Into<TenantId>,
        id: &str,
    ) -> Result<Option<StandingApproval>> {
        self.reading(|read| read.record(&kind::key(&tenant.into(), kind::STANDING, id)))
    }

    /// Withdraws a standing approval with any that grant the same, and gives the withdrawal that [`Warden::restore`] undoes.
    pub fn revoke_standing(&self, tenant: impl Into<TenantId>, id: &str) -> Result<u64> {
        let tenant = tenant.into();
        tenant.check()?;
        self.in_tenant("revoke_standing", &tenant, |work| {
            let approval: Option<StandingApproval> =
                work.read().record(&kind::key(&tenant, kind::STANDING, id))?;
            let Some(approval) = approval.filter(|approval| approval.withdrawn_by.is_empty())
            else {
                refuse!(
                    NotFound,
                    "there is no standing approval {}, or it has been revoked",
                    quoted(id)
                );
            };
            work.note("standing", id);
            let mut all = work.read().standing(&tenant, &approval.user, &approval.tool)?;
            all.retain(|other| {
                other.id == id || (other.is_live(work.now) && other.is_twin_of(&approval))
            });
            // The answer that gave it would let the same values pass for the rest of its request.
            let mut sessions = BTreeSet::new();
            for one in &all {
                for origin in work.read().db.origins(&tenant, &Node::Standing(one.id.clone()), 0)? {
                    if let Node::Session(session, _) = origin {
                        sessions.insert(session);
                    }
                }
            }
            work.tell(sessions.iter().map(|session| (session, Change::Ungranted)))?;
            work.withdraw(Cause::ApprovalRevoked, Vec::new(), all)
        })
    }
}
