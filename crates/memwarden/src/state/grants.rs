//! Long lists of standing approvals, kept in memory by their values.
//!
//! The store is the truth. Whatever changes a user's approvals also changes a small record, their version,
//! which each use of a list checks.

use std::{
    collections::{BTreeSet, HashMap},
    sync::Arc,
};

use hashlink::LinkedHashMap;
use memwarden_core::session::{Context, SKEW};
use memwarden_store::{RecordFilter, RecordKey};
use memwarden_text::json::Digest;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::{Work, kind, nonce};
use crate::{Fields, Policy, Result, StandingApproval, TenantId, ToolName, UserId};

/// A list up to this long is read afresh for each call.
const FEW: usize = 16;
/// How many longer ones are kept.
const LISTS: usize = 256;

type Name = (TenantId, UserId, ToolName);

#[derive(Default)]
pub(crate) struct Grants(Mutex<LinkedHashMap<Name, Arc<Mutex<List>>>>);

#[derive(Default)]
struct List {
    /// The version that it is of, and the policy under which its keys were made.
    state: Option<(String, Arc<Policy>)>,
    /// Each set of arguments that an approval has values for.
    forms: BTreeSet<Vec<String>>,
    by_key: HashMap<Digest, Vec<StandingApproval>>,
}

#[derive(Default, Serialize, Deserialize)]
struct Version {
    name: String,
    /// The version before, and the id of the approval that has been given since, if that is all.
    adds: Option<(String, String)>,
}

fn version_key(tenant: &TenantId, user: &UserId) -> RecordKey {
    let name = blake3::hash(user.as_str().as_bytes()).to_hex();
    kind::key(tenant, kind::STANDING_VERSION, name.as_str())
}

impl Grants {
    /// Whether some user has a long list for this tool.
    pub fn has_many(&self, tool: &ToolName) -> bool {
        self.0.lock().keys().any(|(.., own)| own == tool)
    }

    pub fn clear(&self) {
        self.0.lock().clear();
    }
}

impl List {
    fn file(&mut self, session: Context<'_>, tool: &ToolName, mut all: Vec<StandingApproval>) {
        all.retain(|one| one.tool == *tool && one.withdrawn_by.is_empty());
        let keys = session.grant_keys(tool, all.iter().map(|one| &one.args));
        for (key, approval) in keys.into_iter().zip(all) {
            self.forms.insert(approval.args.keys().cloned().collect());
            self.by_key.entry(key).or_default().push(approval);
        }
    }

    fn find(&self, session: Context<'_>, tool: &ToolName, args: &Fields) -> Vec<StandingApproval> {
        let part = |form: &Vec<String>| {
            form.iter().map(|name| Some((name.clone(), args.get(name)?.clone()))).collect()
        };
        let parts: Vec<Fields> = self.forms.iter().filter_map(part).collect();
        let keys = session.grant_keys(tool, parts.iter());
        keys.iter().filter_map(|key| self.by_key.get(key)).flatten().cloned().collect()
    }
}

impl Work<'_> {
    /// The standing approvals of the session's user that may cover these arguments of a tool.
    pub fn grants(
        &mut self,
        session: Context<'_>,
        tool: &ToolName,
        args: &Fields,
    ) -> Result<Vec<StandingApproval>> {
        let mut found = self.find_grants(session, tool, args)?;
        // One that was given under a clock that ran ahead would outlast its lifetime.
        found.retain(|approval| approval.time.since(self.now) <= SKEW);
        Ok(found)
    }

    fn find_grants(
        &mut self,
        session: Context<'_>,
        tool: &ToolName,
        args: &Fields,
    ) -> Result<Vec<StandingApproval>> {
        let (tenant, user) = (session.family().tenant(), session.family().user());
        let (name, lists) = ((tenant.clone(), user.clone(), tool.clone()), &self.shared.grants.0);
        let mut filter = RecordFilter {
            kind: kind::STANDING,
            tenant: Some(tenant.as_str()),
            user: Some(user.as_str()),
            topic: Some(tool.as_str()),
            ..RecordFilter::default()
        };
        if !lists.lock().contains_key(&name) {
            let rows = self.read().db.records(&filter)?;
            if rows.len() <= FEW {
                return Ok(rows.iter().filter_map(|row| self.keys.open_record(row)).collect());
            }
        }
        let list = {
            let mut lists = lists.lock();
            let list = lists.remove(&name).unwrap_or_default();
            if lists.len() == LISTS {
                lists.pop_front();
            }
            lists.insert(name, list.clone());
            list
        };
        let mut list = list.lock();
        let version: Version = self.read().record(&version_key(tenant, user))?.unwrap_or_default();
        let known = list.state.take().filter(|(_, policy)| Arc::ptr_eq(policy, &self.policy));
        match (known.map(|(name, _)| name), version.adds) {
            (Some(known), _) if known == version.name => {}
            (Some(known), Some((before, id))) if known == before => {
                let added = self.read().record(&kind::key(tenant, kind::STANDING, id))?;
                list.file(session, tool, added.into_iter().collect());
            }
            _ => {
                // With a limit they are read now, after the version, and not taken from what came with the lock.
                filter.limit = Some(usize::MAX);
                *list = List::default();
                list.file(session, tool, self.read().records(&filter)?);
            }
        }
        list.state = Some((version.name, self.policy.clone()));
        Ok(list.find(session, tool, args))
    }

    pub fn put_standing(&mut self, approval: &StandingApproval) -> Result<()> {
        let key = kind::key(&approval.tenant, kind::STANDING, &approval.id);
        self.put(key, approval.user.as_str(), approval.tool.as_str(), approval)?;
        self.put_version(approval, None)
    }

    /// Stores one with a new id. The transaction must keep the user's other sessions from doing the same.
    pub fn add_standing(&mut self, approval: &StandingApproval) -> Result<()> {
        let before: Option<Version> =
            self.read().record(&version_key(&approval.tenant, &approval.user))?;
        self.put_standing(approval)?;
        self.put_version(approval, Some((before.unwrap_or_default().name, approval.id.clone())))
    }

    pub fn delete_standing(&mut self, approval: &StandingApproval) -> Result<()> {
        self.batch.deleted.push(kind::key(&approval.tenant, kind::STANDING, &approval.id));
        self.put_version(approval, None)
    }

    fn put_version(&mut self, of: &StandingApproval, adds: Option<(String, String)>) -> Result<()> {
        self.put(version_key(&of.tenant, &of.user), "", "", &Version { name: nonce()?, adds })
    }
}
