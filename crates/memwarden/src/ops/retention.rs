//! Deleting the journals of old sessions. Edges and the audit log stay, so `why` and `revoke` go on working.

use std::{collections::BTreeMap, time::Duration};

use memwarden_core::setters;
use memwarden_store::{Head, RecordFilter};
use serde::Serialize;

use crate::state::name_at;
use crate::{
    Result, SessionId, StandingApproval, TenantId, Timestamp, Warden,
    state::{Work, kind},
};

/// How many families are retired in one transaction, so that live sessions get their turn.
const AT_ONCE: usize = 500;

/// How long after its last event a session's record is kept. By default, for ever.
#[derive(Debug, Clone, Default)]
pub struct Retention {
    closed: Option<Duration>,
    idle: Option<Duration>,
    tenant: Option<TenantId>,
    dry_run: bool,
}

impl Retention {
    setters! {
        /// For a session that is closed, with all its children.
        closed: Duration;
        /// For any session. One that is still open is closed by this.
        idle: Duration;
        /// Only in this tenant.
        tenant: TenantId;
        /// Only counts what would go.
        dry_run: bool;
    }

    fn is_over(&self, head: &Head, now: Timestamp) -> bool {
        let past =
            |kept: Option<Duration>| kept.is_some_and(|kept| now.since(head.touched) >= kept);
        !head.retired && (past(self.idle) || (head.open == 0 && past(self.closed)))
    }
}

/// What pruning deleted.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Pruned {
    /// How many root sessions, each with its children.
    pub sessions: usize,
    /// How many events they had.
    pub events: u64,
}

impl Work<'_> {
    fn retire(&mut self, head: Head) -> Result<()> {
        self.drop_journal(&head.root)?;
        self.put_head(Head { retired: true, open: 0, ..head });
        Ok(())
    }

    /// A session that was cut short leaves its last prompt there, outside its journal.
    pub(super) fn drop_unproved_prompts(&mut self) -> Result<()> {
        let tenant = self.batch.tenant.clone();
        let filter = RecordFilter {
            kind: kind::UNPROVED,
            tenant: Some(tenant.as_str()),
            ..RecordFilter::default()
        };
        let rows = self.read().db.records(&filter)?;
        self.batch.deleted.extend(rows.into_iter().map(|row| row.key));
        Ok(())
    }

    /// Deletes the questions, standing approvals and receipts that have lapsed.
    fn sweep(&mut self) -> Result<()> {
        self.sweep_receipts()?;
        self.drop_unproved_prompts()?;
        let (tenant, lapsed) =
            (self.batch.tenant.clone(), name_at(self.policy.questions_lapsed_before(self.now)));
        let of =
            |kind| RecordFilter { kind, tenant: Some(tenant.as_str()), ..RecordFilter::default() };
        let questions = self.read().db.records(&of(kind::QUESTION))?;
        self.batch
            .deleted
            .extend(questions.into_iter().map(|row| row.key).filter(|key| key.name < lapsed));
        let approvals = self.read().records::<StandingApproval>(&of(kind::STANDING))?;
        let lapsed = approvals.into_iter().filter(|approval| approval.expires <= self.now);
        self.batch
            .deleted
            .extend(lapsed.map(|approval| kind::key(&tenant, kind::STANDING, approval.id)));
        Ok(())
    }
}

impl Warden {
    /// Deletes what old sessions read and called. Their ids stay taken, and their memories are untouched.
    pub fn prune(&self, retention: &Retention) -> Result<Pruned> {
        let (mut due, mut counted) =
            (BTreeMap::<TenantId, Vec<SessionId>>::new(), Pruned::default());
        self.reading(|read| {
            read.each_head(retention.tenant.as_ref(), |read, head| {
                if retention.is_over(&head, self.now()) && read.keys.holds(&head) {
                    counted.add(&head);
                    due.entry(head.tenant).or_default().push(head.root);
                }
                Ok(())
            })
        })?;
        if retention.dry_run {
            return Ok(counted);
        }
        let mut pruned = Pruned::default();
        for (tenant, roots) in &due {
            for (round, roots) in roots.chunks(AT_ONCE).enumerate() {
                self.in_tenant("prune", tenant, |work| {
                    for root in roots {
                        // It may have had an event meanwhile.
                        let head = work.read().head(root)?;
                        if retention.is_over(&head, work.now) {
                            pruned.add(&head);
                            work.retire(head)?;
                        }
                    }
                    work.note("sessions", &work.batch.retired.len());
                    if round == 0 { work.sweep() } else { Ok(()) }
                })?;
                roots.iter().for_each(|root| self.0.families.evict(root));
            }
        }
        Ok(pruned)
    }
}

impl Pruned {
    fn add(&mut self, head: &Head) {
        self.sessions += 1;
        self.events += head.entries;
    }
}
