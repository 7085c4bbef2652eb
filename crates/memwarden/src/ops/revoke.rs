//! Revoking: following what derives from something, and withdrawing it.

use std::collections::{BTreeMap, HashMap, HashSet};

use memwarden_core::{
    derivation::{self, Node, Reach, source_matches},
    refuse,
    session::{Change, Entry},
};
use memwarden_store::{AuditFilter, Head, MemoryFilter};
use serde::Serialize;

use crate::{
    AuditRecord, Cause, EventId, Memory, MemoryId, Result, Revoke, SessionId, Source,
    StandingApproval, Target, TenantId, Timestamp, ToolName, UserId, Warden,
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
    /// The ids of those standing approvals.
    pub standing: Vec<String>,
    /// The sessions that had read any of it.
    pub sessions: Vec<SessionId>,
    /// The calls that were allowed in those sessions after they had. Check what these did.
    pub calls: Vec<AllowedCall>,
}

/// A call that was allowed.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct AllowedCall {
    /// Its session.
    pub session: SessionId,
    /// That session's user.
    pub user: UserId,
    /// Its id.
    pub id: EventId,
    /// Its tool.
    pub tool: ToolName,
    /// When it was allowed.
    pub time: Timestamp,
}

/// What a revocation is to change.
struct Plan {
    reach: Reach,
    memories: Vec<Memory>,
    standing: Vec<StandingApproval>,
}

impl Warden {
    /// Withdraws whatever derives from a source, a user or a memory, and lowers the sessions that read it.
    /// Gives how many memories and standing approvals that was.
    pub fn revoke(&self, event: Revoke) -> Result<usize> {
        self.withdraw_heirs(&event, None).map(|(impact, _)| impact.revoked)
    }

    /// Revokes through at most `depth` rewrites, or all of them, and tells what that reached.
    pub fn revoke_to_depth(&self, event: &Revoke, depth: Option<usize>) -> Result<Impact> {
        let (impact, reach) = self.withdraw_heirs(event, depth)?;
        Ok(Impact { calls: self.reading(|read| read.allowed_calls(&reach))?, ..impact })
    }

    /// What [`Warden::revoke_to_depth`] would do now. It changes nothing.
    pub fn preview_revoke(&self, event: &Revoke, depth: Option<usize>) -> Result<Impact> {
        event.tenant.check()?;
        self.reading(|read| {
            let plan = Plan::new(read, event, depth)?;
            Ok(Impact { calls: read.allowed_calls(&plan.reach)?, ..plan.impact() })
        })
    }

    fn withdraw_heirs(&self, event: &Revoke, depth: Option<usize>) -> Result<(Impact, Reach)> {
        event.tenant.check()?;
        self.in_tenant("revoke", &event.tenant, |work| {
            let plan = Plan::new(&mut work.read(), event, depth)?;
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
        read: &mut Reading<'_>,
        Revoke { tenant, target, .. }: &Revoke,
        depth: Option<usize>,
    ) -> Result<Self> {
        let reach = read.reach(tenant, target, depth)?;
        let memories =
            read.memories(tenant, &reach.memories.keys().cloned().collect::<Vec<_>>())?;
        let standing = read.standing_by_id(tenant, &reach.standing)?;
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
        let sessions = self.reach.sessions.keys().cloned().collect();
        Impact {
            revoked: memories.len() + standing.len(),
            memories,
            standing,
            sessions,
            ..Impact::default()
        }
    }
}

impl Reading<'_> {
    /// Everything that derives from a target.
    pub(super) fn reach(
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

    /// The audit log has these even when the sessions' journals have gone.
    fn allowed_calls(&mut self, reach: &Reach) -> Result<Vec<AllowedCall>> {
        let mut roots = HashSet::new();
        for session in reach.sessions.keys() {
            roots.extend(self.db.head(session)?.map(|head| head.root));
        }
        let (mut calls, mut seen) = (Vec::new(), HashSet::new());
        let since: HashMap<_, _> = reach
            .sessions
            .iter()
            .map(|(id, reads)| (id, reads.iter().map(|(at, _)| *at).min()))
            .collect();
        for root in roots {
            self.each_audit_row(
                AuditFilter {
                    root: Some(root.to_string()),
                    op: Some("call".into()),
                    ..AuditFilter::default()
                },
                |_, row| {
                    let record = AuditRecord::from(row);
                    let at = record.detail.get("at").and_then(serde_json::Value::as_u64);
                    let ran = record.outcome.as_deref() == Some("allow")
                        || record.detail.contains_key("shadow");
                    if let (Some(session), Some(user), Some(tool)) =
                        (record.session, record.user, record.tool)
                        && let Some(id) = record
                            .detail
                            .get("id")
                            .and_then(serde_json::Value::as_str)
                            .map(EventId::from)
                        && ran
                        && since.get(&session).is_some_and(|since| at > *since)
                        && seen.insert((session.clone(), id.clone()))
                    {
                        calls.push((
                            record.id,
                            AllowedCall { session, user, id, tool, time: record.time },
                        ));
                    }
                    Ok(())
                },
            )?;
        }
        calls.sort_by_key(|(order, _)| *order);
        Ok(calls.into_iter().map(|(_, call)| call).collect())
    }
}

impl Work<'_> {
    /// Tells each session what it read that has been revoked. A closed one may still be quoted or replied to.
    fn taint(&mut self, reach: &Reach) -> Result<()> {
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
