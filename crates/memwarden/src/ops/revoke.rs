//! Revoking: following what derives from something, and withdrawing it.

use std::collections::{BTreeMap, HashMap, HashSet};

use memwarden_core::{
    derivation::{self, Node, Reach, source_matches},
    quoted, refuse,
    session::{Change, Entry},
};
use memwarden_store::{Head, MemoryFilter};
use serde::Serialize;

use crate::{
    AllowedCall, Cause, Memory, MemoryId, Result, Revoke, SessionId, Source, StandingApproval,
    Target, TenantId, Warden,
    state::{Reading, Work},
};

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
        self.withdraw_heirs(&event, None, &[]).map(|(impact, _)| impact.revoked)
    }

    /// Revokes through at most `depth` rewrites, or all of them, and tells what that reached.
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
        let (impact, reach) = self.withdraw_heirs(event, depth, keep)?;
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

    fn withdraw_heirs(
        &self,
        event: &Revoke,
        depth: Option<usize>,
        keep: &[MemoryId],
    ) -> Result<(Impact, Reach)> {
        event.tenant.check()?;
        self.in_tenant("revoke", &event.tenant, |work| {
            let mut plan = Plan::new(self, &mut work.read(), event, depth)?;
            if !keep.is_empty() {
                let preview = self.sorted(&mut work.read(), event, &plan.reach, plan.impact())?;
                // A preview lists them in the order of their ids.
                if let Some(id) =
                    keep.iter().find(|id| preview.unrelated.binary_search(id).is_err())
                {
                    refuse!(
                        NotPermitted,
                        "the memory {} is not one that only shared a session with what is revoked; \
                         revoke without it, and restore it if it is sound",
                        quoted(id)
                    );
                }
                let kept: HashSet<_> = keep.iter().collect();
                plan.memories.retain(|memory| !kept.contains(&memory.id));
                work.note("kept", keep);
            }
            let mut impact = plan.impact();
            if !plan.memories.is_empty() || !plan.standing.is_empty() {
                impact.withdrawal = Some(work.withdraw(
                    Cause::Revoked { target: event.target.clone() },
                    plan.memories,
                    plan.standing,
                )?);
            }
            work.taint(&plan.reach)?;
            work.lower_marks(&plan.reach)?;
            work.note("target", &event.target);
            work.note("revoked", &impact.revoked);
            work.note("sessions", &impact.sessions.len());
            depth.iter().for_each(|depth| work.note("depth", depth));
            Ok((impact, plan.reach))
        })
    }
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
                let mut sources =
                    self.db.sources(tenant, pattern.split('*').next().unwrap_or_default())?;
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
    /// Tells each session what it read that has been revoked. A closed one may still be quoted or replied to.
    pub(super) fn taint(&mut self, reach: &Reach) -> Result<()> {
        let mut heads: HashMap<SessionId, Head> = HashMap::new();
        for (session, reads) in &reach.sessions {
            // A family that has been altered or retired can do nothing more, and must not stop this.
            let stored = self.read().db.head(session)?;
            let Some(stored) = stored.filter(|head| {
                !head.retired && head.tenant == self.batch.tenant && self.keys.holds(head)
            }) else {
                continue;
            };
            let head = heads.entry(stored.root.clone()).or_insert(stored);
            let change = Change::Tainted { reads: reads.clone() };
            self.append(
                head,
                &Entry { time: self.now, session: session.clone(), change, erased: false },
            )?;
        }
        heads.into_values().for_each(|head| self.put_head(head));
        Ok(())
    }
}
