//! Listing and revoking standing approvals.

use memwarden_core::{quoted, refuse};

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

    /// Withdraws a standing approval, and gives the withdrawal that [`Warden::restore`] undoes.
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
            work.withdraw(Cause::ApprovalRevoked, Vec::new(), vec![approval])
        })
    }
}
