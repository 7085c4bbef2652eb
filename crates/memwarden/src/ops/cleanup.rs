//! Withdrawing memories whose trust has run out.

use memwarden_store::MemoryFilter;
use serde::Serialize;

use crate::{Cause, MemoryId, Result, TenantId, Warden};

/// What a clean-up withdrew.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct CleanedUp {
    /// The memories.
    pub memories: Vec<MemoryId>,
    /// The id by which to restore them, if there were any.
    pub withdrawal: Option<u64>,
}

impl Warden {
    /// The memories that [`Warden::clean_up`] would withdraw. None without `[screen]` in the policy.
    pub fn stale_memories(&self, tenant: impl Into<TenantId>) -> Result<Vec<MemoryId>> {
        let (tenant, policy, now, mut stale) =
            (tenant.into(), self.policy(), self.now(), Vec::new());
        tenant.check()?;
        let filter =
            MemoryFilter { tenant: Some(tenant), active: Some(true), ..MemoryFilter::default() };
        self.reading(|read| {
            read.each_memory(filter, |row| {
                let memory = self.0.keys.open_memory(row);
                stale.extend(memory.is_stale(&policy, now).then_some(memory.id));
                Ok(true)
            })
        })?;
        Ok(stale)
    }

    /// Withdraws a tenant's aged memories of low trust, as `screen.cleanup` says. What derives from them stays.
    pub fn clean_up(&self, tenant: impl Into<TenantId>) -> Result<CleanedUp> {
        let tenant = tenant.into();
        // The long scan locks nothing. What it finds is looked at again under the lock.
        let candidates = self.stale_memories(&tenant)?;
        self.in_tenant("cleanup", &tenant, |work| {
            let mut stale = work.read().memories(&tenant, &candidates)?;
            stale.retain(|memory| memory.is_stale(&work.policy, work.now));
            work.note("withdrawn", &stale.len());
            let memories: Vec<_> = stale.iter().map(|memory| memory.id.clone()).collect();
            let withdrawal =
                (!stale.is_empty()).then(|| work.withdraw(Cause::Decayed, stale, Vec::new()));
            Ok(CleanedUp { memories, withdrawal: withdrawal.transpose()? })
        })
    }
}
