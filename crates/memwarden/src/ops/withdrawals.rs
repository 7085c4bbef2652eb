//! Withdrawing memories and standing approvals, and undoing that.

use memwarden_core::{quoted, refuse};
use memwarden_store::{AuditFilter, Record, RecordKey, Span};
use serde::{Deserialize, Serialize};

use crate::{
    AuditRecord, Confirm, Memory, MemoryId, Page, Result, SessionId, StandingApproval, Target,
    TenantId, Timestamp, UserQuery, Warden,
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
    /// It had its authority from a confirmation that was taken back.
    Unconfirmed {
        /// The memory that had been confirmed.
        memory: MemoryId,
    },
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
    /// In a listing, the ids of what it also covers, but an earlier withdrawal had withdrawn.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub covered: Vec<String>,
    /// In a listing, who made it, if the audit log says.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub by: Option<String>,
}

impl Withdrawal {
    fn new(id: u64, tenant: TenantId, time: Timestamp, cause: Cause) -> Self {
        let (memories, standing, covered) = Default::default();
        Self { id, tenant, time, cause, memories, standing, covered, by: None }
    }

    fn is_empty(&self) -> bool {
        self.memories.is_empty() && self.standing.is_empty() && self.covered.is_empty()
    }
}

/// What undoing a withdrawal brought back. The floors of the sessions that it lowered stay low.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Restored {
    /// How many memories and standing approvals count again.
    pub restored: usize,
    /// How many do not, because another withdrawal covers them too, or they are in quarantine.
    pub still_withdrawn: usize,
}

fn key(tenant: &TenantId, id: u64) -> RecordKey {
    kind::key(tenant, kind::WITHDRAWAL, format!("{id:020}"))
}

impl Reading<'_> {
    pub(crate) fn withdrawal(&mut self, tenant: &TenantId, id: u64) -> Result<Option<Withdrawal>> {
        self.record(&key(tenant, id))
    }

    /// A withdrawal as it stands now, unless all of it has since been restored or erased, one by one.
    fn in_force(&mut self, row: &Record) -> Result<Option<Withdrawal>> {
        let Some(stored) = self.keys.open_record::<Withdrawal>(row) else { return Ok(None) };
        let (id, tenant) = (stored.id, &stored.tenant);
        let mut now = Withdrawal::new(id, tenant.clone(), stored.time, stored.cause.clone());
        let place = |withdrawn_by: &[u64]| withdrawn_by.iter().position(|other| *other == id);
        for ids in stored.memories.chunks(256) {
            for memory in self.memories(tenant, ids)? {
                match place(&memory.withdrawn_by).filter(|_| !memory.erased) {
                    Some(0) => now.memories.push(memory.id),
                    other => now.covered.extend(other.map(|_| memory.id.to_string())),
                }
            }
        }
        for approval in self.standing_by_id(tenant, &stored.standing)? {
            match place(&approval.withdrawn_by) {
                Some(0) => now.standing.push(approval.id),
                other => now.covered.extend(other.map(|_| approval.id)),
            }
        }
        let span = Span { after: id.checked_sub(1), limit: 1, ..Span::default() };
        let made = self.db.audit(&AuditFilter { span, ..AuditFilter::default() })?.pop();
        let made = made.filter(|row| row.id == id).map(AuditRecord::from);
        now.by = made.and_then(|made| Some(made.detail.get("by")?.as_str()?.into()));
        Ok((stored.is_empty() || !now.is_empty()).then_some(now))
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
        let mut withdrawal = Withdrawal::new(id, tenant, self.now, cause);
        // A power cut must not bring them back.
        self.batch.sync = true;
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
            query.page(read, (kind::WITHDRAWAL, ""), |read, row| read.in_force(row))
        })
    }

    /// The same, the latest first.
    pub fn latest_withdrawals(&self, query: &UserQuery) -> Result<Page<Withdrawal>> {
        self.reading(|read| {
            query.page_backwards(read, kind::WITHDRAWAL, |read, row| read.in_force(row))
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
        let withdrawal = self.in_tenant("withdraw", &tenant, |work| {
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
            Ok(Withdrawal {
                memories,
                ..Withdrawal::new(id, tenant.clone(), work.now, Cause::Retracted)
            })
        })?;
        self.follow_in_files(&tenant, &withdrawal.memories).map(|()| withdrawal)
    }

    /// Takes back a person's confirmation. The sessions that recalled the memory are lowered, and the notes that
    /// had their authority from it are withdrawn. Gives those.
    pub fn unconfirm(&self, event: Confirm) -> Result<Vec<MemoryId>> {
        let Confirm { tenant, memory: id, by, .. } = &event;
        tenant.check().and(id.check()).and(by.check())?;
        self.in_tenant("unconfirm", tenant, |work| {
            work.audit.user = by.to_string();
            work.note("memory", id);
            let mut memory = work.read().memory(tenant, id)?;
            if memory.confirmed_by.extract_if(.., |person| *person == *by).count() == 0 {
                refuse!(NotFound, "{} has not confirmed the memory {}", quoted(by), quoted(id));
            }
            let reach = work.read().reach(tenant, &Target::Memory(id.clone()), None)?;
            let ids: Vec<_> = reach.memories.keys().filter(|heir| *heir != id).cloned().collect();
            let mut raised = work.read().memories(tenant, &ids)?;
            let left = self.authority_of(&memory);
            raised.retain(|heir| {
                // Another user reads it as `external`, unless a curator vouches for it.
                let most =
                    if heir.author == memory.author { left } else { crate::Authority::External };
                heir.is_active() && heir.confirmed_by.is_empty() && heir.label.authority() > most
            });
            let ids = raised.iter().map(|heir| heir.id.clone()).collect();
            if !raised.is_empty() {
                work.withdraw(Cause::Unconfirmed { memory: id.clone() }, raised, Vec::new())?;
            }
            work.put_memory(memory)?;
            work.taint(&reach)?;
            Ok(ids)
        })
    }

    /// Undoes a withdrawal. What an import put in quarantine stays there: a person releases each text by itself.
    pub fn restore(&self, tenant: impl Into<TenantId>, id: u64) -> Result<Restored> {
        let tenant = tenant.into();
        tenant.check()?;
        let (restored, ids) = self.in_tenant("restore", &tenant, |work| {
            work.note("withdrawal", &id);
            let Some(mut withdrawal) = work.read().withdrawal(&tenant, id)? else {
                refuse!(NotFound, "there is no withdrawal {id}, or it has been undone");
            };
            let (mut restored, ids) =
                (Restored::default(), std::mem::take(&mut withdrawal.memories));
            for mut memory in work.read().memories(&tenant, &ids)? {
                if withdrawal.cause == Cause::Imported && memory.is_quarantined() {
                    restored.still_withdrawn += 1;
                    withdrawal.memories.push(memory.id);
                } else if !memory.erased && restored.lift(id, &mut memory.withdrawn_by) {
                    work.put_memory(memory)?;
                }
            }
            for mut approval in work.read().standing_by_id(&tenant, &withdrawal.standing)? {
                if restored.lift(id, &mut approval.withdrawn_by) {
                    work.put_standing(&approval)?;
                }
            }
            if withdrawal.memories.is_empty() {
                work.batch.deleted.push(key(&tenant, id));
            } else {
                work.put(key(&tenant, id), "", "", &withdrawal)?;
            }
            work.note("restored", &restored.restored);
            Ok((restored, ids))
        })?;
        self.follow_in_files(&tenant, &ids).map(|()| restored)
    }

    /// Brings back one memory, whatever withdrew it. What derives from it stays withdrawn. One in quarantine is
    /// only released: whoever found its text harmless has not judged its revoked source.
    pub fn restore_memory(
        &self,
        tenant: impl Into<TenantId>,
        id: impl Into<MemoryId>,
    ) -> Result<Restored> {
        let (tenant, id) = (tenant.into(), id.into());
        tenant.check().and(id.check())?;
        let restored = self.in_tenant("restore", &tenant, |work| {
            work.note("memory", &id);
            let mut memory = work.read().memory(&tenant, &id)?;
            if memory.erased {
                refuse!(NotFound, "the memory {} has been erased for good", quoted(&id));
            }
            let mut restored = Restored::default();
            match memory.trust.as_ref().and_then(|trust| trust.withdrawal) {
                Some(quarantine) if restored.lift(quarantine, &mut memory.withdrawn_by) => {}
                _ => {
                    restored.restored =
                        usize::from(!std::mem::take(&mut memory.withdrawn_by).is_empty())
                }
            }
            work.put_memory(memory)?;
            Ok(restored)
        })?;
        self.follow_in_files(&tenant, [&id]).map(|()| restored)
    }
}
