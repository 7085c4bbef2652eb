//! Withdrawing memories and standing approvals, and undoing that.

use memwarden_core::{quoted, refuse};
use memwarden_store::RecordKey;
use serde::{Deserialize, Serialize};

use crate::{
    Memory, MemoryId, Page, Result, SessionId, StandingApproval, Target, TenantId, Timestamp,
    UserQuery, Warden,
    state::{Reading, Work, kind},
};

/// Why something was withdrawn.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Cause {
    /// It derives from something that was revoked.
    Revoked {
        /// What was revoked.
        target: Target,
    },
    /// A session asked to forget it.
    Forgotten {
        /// That session.
        session: SessionId,
    },
    /// Its author took it back.
    Retracted,
    /// A newer memory on the same subject took its place.
    Replaced {
        /// That memory.
        by: MemoryId,
    },
    /// The standing approval itself was revoked.
    ApprovalRevoked,
    /// The screen held it for review when it was stored.
    Quarantined,
    /// A clean-up found it aged and of low trust.
    Decayed,
    /// A summary took its place.
    Consolidated,
    /// It was imported as withdrawn, or the screen held it for review then.
    Imported,
}

/// One act of withdrawing. Something counts again once every withdrawal of it has been undone.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Withdrawal {
    /// Its id, which is that of its audit record.
    pub id: u64,
    /// Its tenant.
    pub tenant: TenantId,
    /// When it was made.
    pub time: Timestamp,
    /// Why.
    pub cause: Cause,
    /// The memories that it withdrew.
    pub memories: Vec<MemoryId>,
    /// The ids of the standing approvals that it withdrew.
    pub standing: Vec<String>,
}

/// What undoing a withdrawal brought back. The floors of the sessions that it lowered stay low.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Restored {
    /// How many memories and standing approvals count again.
    pub restored: usize,
    /// How many do not, because another withdrawal covers them too.
    pub still_withdrawn: usize,
}

fn key(tenant: &TenantId, id: u64) -> RecordKey {
    kind::key(tenant, kind::WITHDRAWAL, format!("{id:020}"))
}

impl Reading<'_> {
    pub(crate) fn withdrawal(&mut self, tenant: &TenantId, id: u64) -> Result<Option<Withdrawal>> {
        self.record(&key(tenant, id))
    }

    /// Those of these standing approvals that exist.
    pub(super) fn standing_by_id<'i>(
        &mut self,
        tenant: &TenantId,
        ids: impl IntoIterator<Item = &'i String>,
    ) -> Result<Vec<StandingApproval>> {
        ids.into_iter()
            .filter_map(|id| self.record(&kind::key(tenant, kind::STANDING, id)).transpose())
            .collect()
    }
}

impl Work<'_> {
    /// Stores these as withdrawn, and gives the withdrawal's id. A transaction makes one at most.
    pub(crate) fn withdraw(
        &mut self,
        cause: Cause,
        memories: Vec<Memory>,
        standing: Vec<StandingApproval>,
    ) -> Result<u64> {
        let (id, tenant) = (self.audit_id()?, self.batch.tenant.clone());
        let mut withdrawal = Withdrawal {
            id,
            tenant,
            time: self.now,
            cause,
            memories: Vec::new(),
            standing: Vec::new(),
        };
        for mut memory in memories {
            withdrawal.memories.push(memory.id.clone());
            memory.withdrawn_by.push(id);
            self.put_memory(memory)?;
        }
        for mut approval in standing {
            approval.withdrawn_by.push(id);
            self.put_standing(&approval)?;
            withdrawal.standing.push(approval.id);
        }
        self.put(key(&withdrawal.tenant, id), "", "", &withdrawal)?;
        Ok(id)
    }
}

impl Restored {
    /// Takes a withdrawal off a list, and tells whether it was there.
    fn lift(&mut self, id: u64, withdrawn_by: &mut Vec<u64>) -> bool {
        let Some(place) = withdrawn_by.iter().position(|other| *other == id) else { return false };
        withdrawn_by.remove(place);
        *if withdrawn_by.is_empty() { &mut self.restored } else { &mut self.still_withdrawn } += 1;
        true
    }
}

impl Warden {
    /// The withdrawals that have not been undone, oldest first. They belong to no user.
    pub fn withdrawals(&self, query: &UserQuery) -> Result<Page<Withdrawal>> {
        self.reading(|read| {
            query.page(read, (kind::WITHDRAWAL, ""), |read, row| Ok(read.keys.open_record(row)))
        })
    }

    /// One withdrawal, unless it has been undone.
    pub fn withdrawal(&self, tenant: impl Into<TenantId>, id: u64) -> Result<Option<Withdrawal>> {
        self.reading(|read| read.withdrawal(&tenant.into(), id))
    }

    /// Withdraws a memory at its author's word, with the facts that it restates and the author's copies of
    /// either. Nothing of another user's changes. That word must not come through a model: there, use `forget`.
    pub fn withdraw_memory(
        &self,
        tenant: impl Into<TenantId>,
        id: impl Into<MemoryId>,
    ) -> Result<Withdrawal> {
        let (tenant, id) = (tenant.into(), id.into());
        tenant.check().and(id.check())?;
        self.in_tenant("withdraw", &tenant, |work| {
            work.note("memory", &id);
            let (memory, policy) = (work.read().memory(&tenant, &id)?, work.policy.clone());
            if !memory.is_active() {
                refuse!(NotFound, "the memory {} has been withdrawn already", quoted(&id));
            }
            work.audit.user = memory.author.to_string();
            let mut all = work.read().own_copies(&policy, memory)?;
            all.retain(Memory::is_active);
            let memories = all.iter().map(|memory| memory.id.clone()).collect();
            let id = work.withdraw(Cause::Retracted, all, Vec::new())?;
            let (tenant, time, cause) = (tenant.clone(), work.now, Cause::Retracted);
            Ok(Withdrawal { id, tenant, time, cause, memories, standing: Vec::new() })
        })
    }

    /// Undoes a withdrawal.
    pub fn restore(&self, tenant: impl Into<TenantId>, id: u64) -> Result<Restored> {
        let tenant = tenant.into();
        tenant.check()?;
        self.in_tenant("restore", &tenant, |work| {
            work.note("withdrawal", &id);
            let Some(withdrawal) = work.read().withdrawal(&tenant, id)? else {
                refuse!(NotFound, "there is no withdrawal {id}, or it has been undone");
            };
            let mut restored = Restored::default();
            for mut memory in work.read().memories(&tenant, &withdrawal.memories)? {
                if !memory.erased && restored.lift(id, &mut memory.withdrawn_by) {
                    work.put_memory(memory)?;
                }
            }
            for mut approval in work.read().standing_by_id(&tenant, &withdrawal.standing)? {
                if restored.lift(id, &mut approval.withdrawn_by) {
                    work.put_standing(&approval)?;
                }
            }
            work.batch.deleted.push(key(&tenant, id));
            work.note("restored", &restored.restored);
            Ok(restored)
        })
    }

    /// Brings back one memory, whatever withdrew it. What derives from it stays withdrawn.
    pub fn restore_memory(
        &self,
        tenant: impl Into<TenantId>,
        id: impl Into<MemoryId>,
    ) -> Result<Restored> {
        let (tenant, id) = (tenant.into(), id.into());
        tenant.check().and(id.check())?;
        self.in_tenant("restore", &tenant, |work| {
            work.note("memory", &id);
            let mut memory = work.read().memory(&tenant, &id)?;
            if memory.erased {
                refuse!(NotFound, "the memory {} has been erased for good", quoted(&id));
            }
            let restored = usize::from(!std::mem::take(&mut memory.withdrawn_by).is_empty());
            work.put_memory(memory)?;
            Ok(Restored { restored, still_withdrawn: 0 })
        })
    }
}
