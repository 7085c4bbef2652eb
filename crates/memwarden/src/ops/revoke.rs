//! Revoking: following what derives from something, and withdrawing it.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use memwarden_core::{
    derivation::{self, Node, Reach, source_matches},
    quoted, refuse,
    session::{Change, Entry},
};
use memwarden_store::{Head, MemoryFilter, RecordKey};
use serde::{Deserialize, Serialize};

use super::pending::{FEW, Job, STEP, Task, cost};
use crate::{
    AllowedCall, Cause, Memory, MemoryId, Result, Revoke, SessionId, Source, StandingApproval,
    Target, TenantId, Warden, Withdrawal,
    state::{Reading, Work, kind},
    visible,
};

/// How often a large revocation looks again for what has come to derive from its target meanwhile.
const ROUNDS: usize = 4;

/// What a revocation reaches.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Impact {
    /// The withdrawal that [`Warden::restore`] undoes; `None` in a preview, or if nothing was withdrawn.
    pub withdrawal: Option<u64>,
    /// How many memories and standing approvals it withdraws that counted before.
    pub revoked: usize,
    /// Those memories, each with the number of rewrites between it and what is revoked.
    pub memories: BTreeMap<MemoryId, usize>,
    /// Those of the memories that only shared a session with it: they have none of its values and few of its
    /// words. It may have shaped them all the same. None if its text is no longer all there, or it is a user.
    pub unrelated: Vec<MemoryId>,
    /// The ids of those standing approvals.
    pub standing: Vec<String>,
    /// The ids of the standing approvals that stay, because their values came from elsewhere.
    pub spared: Vec<String>,
    /// The sessions that had read any of it.
    pub sessions: Vec<SessionId>,
    /// The calls that acted in those sessions after they had, and any other that used a value of it. Those
    /// that used one come first. Check what these did.
    pub calls: Vec<AllowedCall>,
}

/// What a large revocation needs to go on. Its JSON is part of the stored format.
#[derive(Serialize, Deserialize)]
pub(super) struct Revoking {
    withdrawal: u64,
    depth: Option<usize>,
    /// The memories that it reaches and leaves alone.
    left: Vec<MemoryId>,
    /// The standing approvals that it has dealt with.
    standing: BTreeSet<String>,
    /// How many reads each session has been told of.
    sessions: BTreeMap<SessionId, usize>,
}

/// What a revocation is to change.
struct Plan {
    reach: Reach,
    memories: Vec<Memory>,
    standing: Vec<StandingApproval>,
    spared: Vec<StandingApproval>,
}

impl Warden {
    /// Withdraws whatever derives from a source, a user or a memory, and lowers the sessions that read it.
    /// Gives how many memories and standing approvals that was.
    pub fn revoke(&self, event: Revoke) -> Result<usize> {
        self.withdraw_heirs(&event, None, &[], false).map(|(impact, _)| impact.revoked)
    }

    /// Revokes through at most `depth` rewrites, or all of them, and tells what that reached. A name
    /// that nothing has is an error.
    pub fn revoke_to_depth(&self, event: &Revoke, depth: Option<usize>) -> Result<Impact> {
        self.revoke_keeping(event, depth, &[])
    }

    /// The same, but leaves these memories, which a person has looked at. Each must be among the
    /// [`Impact::unrelated`] of a preview.
    pub fn revoke_keeping(
        &self,
        event: &Revoke,
        depth: Option<usize>,
        keep: &[MemoryId],
    ) -> Result<Impact> {
        let (impact, reach) = self.withdraw_heirs(event, depth, keep, true)?;
        self.reading(|read| self.sorted(read, event, &reach, impact))
    }

    /// What [`Warden::revoke_to_depth`] would do now. It changes nothing.
    pub fn preview_revoke(&self, event: &Revoke, depth: Option<usize>) -> Result<Impact> {
        event.tenant.check()?;
        self.reading(|read| {
            let plan = Plan::new(self, read, event, depth)?;
            self.sorted(read, event, &plan.reach, plan.impact())
        })
    }

    /// Adds what takes a reading of the revoked text.
    fn sorted(
        &self,
        read: &mut Reading<'_>,
        event: &Revoke,
        reach: &Reach,
        mut impact: Impact,
    ) -> Result<Impact> {
        let (policy, ids) = (self.policy(), reach.memories.keys().cloned().collect::<Vec<_>>());
        let mut memories = read.memories(&event.tenant, &ids)?;
        let poison = read.poison(&policy, event, reach, &memories)?;
        memories.retain(|one| impact.memories.contains_key(&one.id) && poison.is_absent_from(one));
        impact.unrelated = memories.into_iter().map(|memory| memory.id).collect();
        Ok(Impact { calls: read.allowed_calls(reach, &poison)?, ..impact })
    }

    /// The plan, without the memories to keep.
    fn plan_keeping(
        &self,
        read: &mut Reading<'_>,
        event: &Revoke,
        depth: Option<usize>,
        keep: &[MemoryId],
    ) -> Result<Plan> {
        let mut plan = Plan::new(self, read, event, depth)?;
        if !keep.is_empty() {
            let preview = self.sorted(read, event, &plan.reach, plan.impact())?;
            // A preview lists them in the order of their ids.
            if let Some(id) = keep.iter().find(|id| preview.unrelated.binary_search(id).is_err()) {
                refuse!(
                    NotPermitted,
                    "the memory {} is not one that only shared a session with what is revoked; \
                     revoke without it, and restore it if it is sound",
                    quoted(id)
                );
            }
            let kept: HashSet<_> = keep.iter().collect();
            plan.memories.retain(|memory| !kept.contains(&memory.id));
        }
        Ok(plan)
    }

    fn withdraw_heirs(
        &self,
        event: &Revoke,
        depth: Option<usize>,
        keep: &[MemoryId],
        must_exist: bool,
    ) -> Result<(Impact, Reach)> {
        let Revoke { tenant, target, .. } = event;
        tenant.check()?;
        // A small one is planned again under the lock, and done in one transaction.
        let large = self.reading(|read| self.plan_keeping(read, event, depth, keep)).ok();
        let large = large.filter(|plan| plan.memories.iter().map(cost).sum::<usize>() > 2 * STEP);
        let large = large.map(|plan| (plan.impact(), plan));
        let (impact, reach, job) = self.in_tenant("revoke", tenant, |work| {
            work.note("target", target);
            let is_large = large.is_some();
            let (mut impact, Plan { reach, memories, standing, .. }) = match large {
                Some(large) => large,
                None => {
                    let plan = self.plan_keeping(&mut work.read(), event, depth, keep)?;
                    (plan.impact(), plan)
                }
            };
            if must_exist && is_empty(&reach) && is_empty(&work.read().reach(tenant, target, None)?) {
                refuse!(
                    NotFound,
                    "nothing in the tenant {} derives from the {}, so nothing was revoked; check the \
                     name and its letter case",
                    quoted(tenant),
                    visible(&target.to_string())
                );
            }
            let (cause, mut job) = (Cause::Revoked { target: target.clone() }, None);
            if is_large {
                let standing = work.read().standing_by_id(tenant, standing.iter().map(|one| &one.id))?;
                let withdrawal = work.withdraw(cause, Vec::new(), standing)?;
                let record = work.batch.records.pop().and_then(|row| work.keys.open_record(&row));
                record.map_or(Ok(()), |record| work.add_to(record, &memories, &[]))?;
                let ids: Vec<_> = memories.into_iter().map(|memory| memory.id).collect();
                // They are in the order of their ids.
                let left = reach.memories.keys().filter(|id| ids.binary_search(id).is_err());
                let revoking = Revoking {
                    withdrawal,
                    depth,
                    left: left.cloned().collect(),
                    standing: reach.standing.clone(),
                    sessions: reach.sessions.iter().map(|(id, all)| (id.clone(), all.len())).collect(),
                };
                job.insert(Job::new((tenant, target), work.now, ids, Task::Revoke(revoking))?).store(work)?;
                impact.withdrawal = Some(withdrawal);
            } else if !memories.is_empty() || !standing.is_empty() {
                impact.withdrawal = Some(work.withdraw(cause, memories, standing)?);
            }
            work.taint(&reach)?;
            if !keep.is_empty() {
                work.note("kept", keep);
            }
            work.note("revoked", &impact.revoked);
            work.note("sessions", &impact.sessions.len());
            depth.iter().for_each(|depth| work.note("depth", depth));
            Ok((impact, reach, job))
        })?;
        job.map_or(Ok(()), |job| self.finish(job))?;
        self.follow_in_files(tenant, reach.memories.keys())?;
        Ok((impact, reach))
    }

    /// Withdraws the rows of a large revocation, unless it is undone meanwhile.
    pub(super) fn go_on_revoking(&self, key: &RecordKey) -> Result<()> {
        let (tenant, mut done) = (&key.tenant, 0);
        for _ in 0..ROUNDS {
            let Some((ids, id)) = self.widen(key)?.filter(|(ids, _)| ids.len() > done) else {
                break;
            };
            let rest = ids.get(done..).unwrap_or_default();
            self.in_steps(tenant, rest.chunks(FEW), |work, ids| {
                // The record is long, so it is looked for once a transaction.
                if work.batch.memories.is_empty()
                    && work.read().db.record(&withdrawal_key(tenant, id))?.is_none()
                {
                    return Ok(0);
                }
                let mut done = 0;
                for mut memory in work.read().memories(tenant, ids)? {
                    done += cost(&memory);
                    if !memory.erased && !memory.withdrawn_by.contains(&id) {
                        memory.withdrawn_by.push(id);
                        work.put_memory(memory)?;
                    }
                }
                Ok(done)
            })?;
            done = ids.len();
        }
        Ok(())
    }

    /// Adds to a large revocation what has come to derive from its target since it was planned. Gives its
    /// memories and its withdrawal.
    fn widen(&self, key: &RecordKey) -> Result<Option<(Vec<MemoryId>, u64)>> {
        let tenant = &key.tenant;
        let news = self.reading(|read| {
            let Some(Job { target, memories, task: Task::Revoke(own), .. }) = read.record(key)?
            else {
                return Ok(None);
            };
            let mut reach = read.reach(tenant, &target, own.depth)?;
            memories.iter().chain(&own.left).for_each(|id| _ = reach.memories.remove(id));
            reach.standing.retain(|id| !own.standing.contains(id));
            reach.sessions.retain(|id, reads| own.sessions.get(id) != Some(&reads.len()));
            Ok(Some((reach, memories, own.withdrawal)))
        })?;
        let Some((reach, memories, id)) = news else { return Ok(None) };
        if is_empty(&reach) {
            return Ok(Some((memories, id)));
        }
        self.in_step(tenant, |work| {
            let job: Option<Job> = work.read().record(key)?;
            let Some((mut job, record)) = job.zip(work.read().withdrawal(tenant, id)?) else {
                return Ok(None);
            };
            // Another process may be doing the same.
            let later = job.memories.get(memories.len()..).unwrap_or_default();
            let ids: Vec<_> =
                reach.memories.keys().filter(|id| !later.contains(id)).cloned().collect();
            let mut standing = work.read().standing_by_id(tenant, &reach.standing)?;
            standing.retain(|approval| !approval.withdrawn_by.contains(&id));
            let memories = work.read().memories(tenant, &ids)?;
            work.add_to(record, &memories, &standing)?;
            for mut approval in standing {
                approval.withdrawn_by.push(id);
                work.put_standing(&approval)?;
            }
            work.taint(&reach)?;
            job.memories.extend(ids);
            if let Task::Revoke(own) = &mut job.task {
                own.standing.extend(reach.standing);
                own.sessions.extend(reach.sessions.into_iter().map(|(id, all)| (id, all.len())));
            }
            job.store(work)?;
            work.batch.sync = true;
            Ok(Some((job.memories, id)))
        })
    }
}

fn is_empty(reach: &Reach) -> bool {
    reach.memories.is_empty() && reach.standing.is_empty() && reach.sessions.is_empty()
}

fn withdrawal_key(tenant: &TenantId, id: u64) -> RecordKey {
    kind::key(tenant, kind::WITHDRAWAL, format!("{id:020}"))
}

impl Plan {
    fn new(
        warden: &Warden,
        read: &mut Reading<'_>,
        Revoke { tenant, target, .. }: &Revoke,
        depth: Option<usize>,
    ) -> Result<Self> {
        let reach = read.reach(tenant, target, depth)?;
        let memories =
            read.memories(tenant, &reach.memories.keys().cloned().collect::<Vec<_>>())?;
        // Who gave an approval matters as much as its values do.
        let may_spare = !matches!(target, Target::User(_));
        let (spared, standing): (Vec<_>, Vec<_>) =
            (read.standing_by_id(tenant, &reach.standing)?.into_iter())
                .partition(|approval| may_spare && warden.spares(read, approval, &reach));
        // A revocation that comes again leaves alone what it has withdrawn, so that one restore undoes it.
        let earlier: HashSet<u64> = (memories
            .iter()
            .map(|memory| &memory.withdrawn_by)
            .chain(standing.iter().map(|approval| &approval.withdrawn_by)))
        .flatten()
        .copied()
        .collect();
        let (cause, mut same) = (Cause::Revoked { target: target.clone() }, HashSet::new());
        for id in earlier {
            same.extend(
                read.withdrawal(tenant, id)?
                    .filter(|withdrawal| withdrawal.cause == cause)
                    .map(|_| id),
            );
        }
        let is_new = |withdrawn_by: &[u64]| !withdrawn_by.iter().any(|id| same.contains(id));
        Ok(Self {
            reach,
            spared,
            memories: memories
                .into_iter()
                .filter(|memory| !memory.erased && is_new(&memory.withdrawn_by))
                .collect(),
            standing: standing
                .into_iter()
                .filter(|approval| is_new(&approval.withdrawn_by))
                .collect(),
        })
    }

    fn impact(&self) -> Impact {
        let depth = |memory: &Memory| {
            (memory.id.clone(), self.reach.memories.get(&memory.id).copied().unwrap_or_default())
        };
        let memories: BTreeMap<_, _> =
            self.memories.iter().filter(|memory| memory.is_active()).map(depth).collect();
        let counted = self.standing.iter().filter(|approval| approval.withdrawn_by.is_empty());
        let standing: Vec<_> = counted.map(|approval| approval.id.clone()).collect();
        let spared = self.spared.iter().filter(|approval| approval.withdrawn_by.is_empty());
        let sessions = self.reach.sessions.keys().cloned().collect();
        Impact {
            revoked: memories.len() + standing.len(),
            memories,
            standing,
            spared: spared.map(|approval| approval.id.clone()).collect(),
            sessions,
            ..Impact::default()
        }
    }
}

impl Reading<'_> {
    /// Everything that derives from a target.
    pub(crate) fn reach(
        &mut self,
        tenant: &TenantId,
        target: &Target,
        depth: Option<usize>,
    ) -> Result<Reach> {
        let origins = match target {
            Target::Memory(id) => {
                vec![Node::Memory(id.check().and_then(|()| self.memory(tenant, id))?.id)]
            }
            Target::User(user) => user.check().map(|()| vec![Node::User(user.clone())])?,
            Target::Source(pattern) => {
                Source::from(pattern.as_str()).check()?;
                let mut sources = self.db.sources(tenant, derivation::fixed_start(pattern))?;
                sources.extend([Source::agent(), Source::user()]);
                sources
                    .into_iter()
                    .filter(|source| source_matches(pattern, source))
                    .map(Node::Source)
                    .collect()
            }
            other => refuse!(Malformed, "cannot revoke the {other}"),
        };
        derivation::reach(origins, depth, |node, until| {
            let mut heirs = self.db.heirs(tenant, node, until)?;
            // No edge ties a memory to its author, or to the sources `agent` and `user`.
            let mut filter =
                MemoryFilter { tenant: Some(tenant.clone()), ..MemoryFilter::default() };
            match node {
                Node::User(user) => filter.author = Some(user.clone()),
                Node::Source(source) if [Source::agent(), Source::user()].contains(source) => {
                    filter.source = Some(source.to_string())
                }
                _ => return Ok(heirs),
            }
            self.each_memory(filter, |row| {
                heirs.push(Node::Memory(row.id));
                Ok(true)
            })?;
            Ok(heirs)
        })
    }
}

impl Work<'_> {
    /// Stores a withdrawal, with these added to it.
    fn add_to(
        &mut self,
        mut record: Withdrawal,
        memories: &[Memory],
        standing: &[StandingApproval],
    ) -> Result<()> {
        record.memories.extend(memories.iter().map(|memory| memory.id.clone()));
        record.standing.extend(standing.iter().map(|approval| approval.id.clone()));
        self.put(withdrawal_key(&record.tenant, record.id), "", "", &record)
    }

    /// Tells each session what it read that has been revoked, and lowers what it wrote since. A closed one
    /// may still be quoted or replied to.
    pub(super) fn taint(&mut self, reach: &Reach) -> Result<()> {
        let reads = reach.sessions.iter();
        self.tell(
            reads.map(|(session, reads)| (session, Change::Tainted { reads: reads.clone() })),
        )?;
        self.lower_marks(reach)
    }

    /// Adds an entry to the journal of each of these sessions.
    pub(crate) fn tell<'s>(
        &mut self,
        changes: impl Iterator<Item = (&'s SessionId, Change)>,
    ) -> Result<()> {
        let mut heads: HashMap<SessionId, Head> = HashMap::new();
        for (session, change) in changes {
            // A family that has been altered or retired can do nothing more, and must not stop this.
            let stored = self.read().db.head(session)?;
            let Some(stored) = stored.filter(|head| {
                !head.retired && head.tenant == self.batch.tenant && self.keys.holds(head)
            }) else {
                continue;
            };
            let head = heads.entry(stored.root.clone()).or_insert(stored);
            self.append(
                head,
                &Entry { time: self.now, session: session.clone(), change, erased: false },
            )?;
        }
        heads.into_values().for_each(|head| self.put_head(head));
        Ok(())
    }
}
