//! Telling what a revocation reaches from what the revoked text did: which memories repeat it, which calls
//! used it, and which standing approvals owe it nothing.

use std::collections::{HashMap, HashSet};

use memwarden_core::{
    derivation::{Node, Reach, source_matches},
    memory::Poison,
    session::{Change, Entry, Request},
};
use memwarden_store::AuditFilter;
use serde::Serialize;
use serde_json::Value;

use super::Texts;
use crate::{
    AuditRecord, EventId, Fields, Memory, MemoryId, Policy, Reject, Result, Revoke, Risk,
    SessionId, StandingApproval, Target, Timestamp, ToolName, UserId, Warden, state::Reading,
};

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
    /// Its arguments; empty if they have been erased or pruned.
    pub args: Fields,
    /// Whether those have an account, address, link, path or id from what is revoked.
    pub used_revoked: bool,
    /// When it was allowed.
    pub time: Timestamp,
}

impl Warden {
    /// The user's weak memories through which the weak values of these held calls came. Ask before
    /// rejecting them, and offer to [withdraw](Warden::withdraw_memory) those.
    pub fn memories_behind(&self, event: &Reject) -> Result<Vec<MemoryId>> {
        let mut behind = Vec::new();
        for call in [&event.call].into_iter().chain(&event.also) {
            let Some(question) = self.question(&event.session, call)? else { break };
            let new: Vec<_> =
                question.behind.into_iter().filter(|id| !behind.contains(id)).collect();
            behind.extend(new);
        }
        Ok(behind)
    }

    /// Whether a standing approval's values came from elsewhere. If that cannot be shown, they did not.
    pub(super) fn spares(
        &self,
        read: &mut Reading<'_>,
        approval: &StandingApproval,
        reach: &Reach,
    ) -> bool {
        let mut ask = || {
            let node = Node::Standing(approval.id.clone());
            let given =
                read.db.origins(&approval.tenant, &node, 0)?.into_iter().find_map(|origin| {
                    if let Node::Session(session, at) = origin { Some((session, at)) } else { None }
                });
            let Some((session, at)) = given else { return Ok(false) };
            let head = read.head(&session)?;
            self.0.families.peek(read, &self.policy(), &head, |family, read| {
                let session = family.any_context(&session, self.now())?;
                session.spares((approval, at), reach, &mut Texts(read, &head))
            })
        };
        ask().unwrap_or(false)
    }
}

impl Reading<'_> {
    /// An entry of a session's journal, unless that has been pruned or altered.
    fn surviving_entry(&mut self, session: &SessionId, at: u64) -> Result<Option<Entry>> {
        let head = self.db.head(session)?.filter(|head| !head.retired);
        let Some(head) = head else { return Ok(None) };
        let row = self.db.journal(&head, at, 1)?.pop().filter(|row| row.seq == at);
        Ok(row.and_then(|row| self.keys.open_entry(&row)))
    }

    /// The text of what is revoked. `memories` are those that it reaches.
    pub(super) fn poison<'p>(
        &mut self,
        policy: &'p Policy,
        event: &Revoke,
        reach: &Reach,
        memories: &[Memory],
    ) -> Result<Poison<'p>> {
        let mut poison = Poison::new(policy);
        let is_target = |memory: &&Memory| match &event.target {
            Target::Memory(id) => memory.id == *id,
            Target::Source(pattern) => source_matches(pattern, &memory.source),
            _ => false,
        };
        memories.iter().filter(is_target).for_each(|memory| poison.add(&memory.text));
        for (session, reads) in &reach.sessions {
            let mut direct = HashMap::<u64, Vec<&Node>>::new();
            for (at, origin) in reads.iter().filter(|(_, own)| matches!(own, Node::Source(_))) {
                direct.entry(*at).or_default().push(origin);
            }
            for (at, origins) in direct {
                if !poison.is_full() {
                    poison.add_entry(self.surviving_entry(session, at)?.as_ref(), &origins);
                }
            }
        }
        Ok(poison)
    }

    /// The calls that acted after reading it, and any other that used it. Those that used it come first. The
    /// audit log has them even when the sessions' journals have gone.
    pub(super) fn allowed_calls(
        &mut self,
        reach: &Reach,
        poison: &Poison<'_>,
    ) -> Result<Vec<AllowedCall>> {
        let mut roots = HashSet::new();
        for session in reach.sessions.keys() {
            roots.extend(self.db.head(session)?.map(|head| head.root));
        }
        let (mut calls, mut seen) = (Vec::new(), HashSet::new());
        let first_read = |reads: &[(u64, Node)]| reads.iter().map(|(at, _)| *at).min();
        let since: HashMap<_, _> =
            reach.sessions.iter().map(|(id, reads)| (id, first_read(reads))).collect();
        for root in roots {
            let (root, op) = (Some(root.to_string()), Some("call".into()));
            self.each_audit_row(
                AuditFilter { root, op, ..AuditFilter::default() },
                |read, row| {
                    let record = AuditRecord::from(row);
                    let text = |key| record.detail.get(key).and_then(Value::as_str);
                    let at = record.detail.get("at").and_then(Value::as_u64);
                    let ran = record.outcome.as_deref() == Some("allow")
                        || record.detail.contains_key("shadow");
                    let acted = text("risk") != Some(Risk::Low.as_str());
                    if let Some(id) = text("id").map(EventId::from)
                        && let (Some(session), Some(user), Some(tool), Some(at)) =
                            (record.session, record.user, record.tool, at)
                        && ran
                        && since.get(&session).is_some_and(|since| Some(at) > *since)
                        && seen.insert((session.clone(), id.clone()))
                    {
                        let args =
                            match read.surviving_entry(&session, at)?.map(|entry| entry.change) {
                                Some(Change::Decided {
                                    id: own,
                                    request: Request::Call(_, args),
                                    ..
                                }) if own == id => std::sync::Arc::unwrap_or_clone(args),
                                _ => Fields::new(),
                            };
                        let (used_revoked, time) = (poison.is_used_in(&args), record.time);
                        let call =
                            AllowedCall { session, user, id, tool, args, used_revoked, time };
                        calls.extend((acted || used_revoked).then_some((record.id, call)));
                    }
                    Ok(())
                },
            )?;
        }
        calls.sort_by_key(|(order, call)| (!call.used_revoked, *order));
        Ok(calls.into_iter().map(|(_, call)| call).collect())
    }
}
