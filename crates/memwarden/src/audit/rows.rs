//! Finding rows that have been edited, added, removed or put back.

use std::collections::{BTreeMap, HashMap};

use memwarden_core::{
    derivation::{Edge, Node},
    quoted,
};
use memwarden_store::{AuditRow, MemoryFilter, RecordFilter};
use serde::Deserialize;

use super::AuditReport;
use crate::{
    MemoryId, Result, TenantId,
    place::{is_listed, key_checks},
    state::{
        Reading,
        listing::{self, DELETED, Name, PRESENT, State},
    },
};

/// How many edges are read at a time.
const PAGE: usize = 5000;

const PUT_BACK: &str = "is not what was last written: an older row has been put back";

/// What the audit log says of each lasting row that has not been met yet.
#[derive(Default)]
pub(super) struct Rows {
    /// With the id of the record that says so.
    expected: BTreeMap<Name, (State, u64)>,
    /// The ids of the memories that were remembered, with the record of that.
    remembered: HashMap<Name, (MemoryId, u64)>,
    /// Whether a row that is not listed has been added by someone else.
    is_complete: bool,
}

impl Rows {
    /// Takes in the next audit record.
    pub fn take(&mut self, row: AuditRow) {
        #[derive(Default, Deserialize)]
        struct Detail {
            rows: Option<String>,
            memory: Option<MemoryId>,
        }
        let Detail { rows, memory } = serde_json::from_str(&row.detail).unwrap_or_default();
        for [name, state] in rows.iter().flat_map(|rows| listing::decode(rows)) {
            // An inventory says only what it found, which may since have changed.
            if row.op != "inventory" || !self.expected.contains_key(&name) {
                self.expected.insert(name, (state, row.id));
            }
        }
        if let Some(id) = memory.filter(|_| row.op == "remember") {
            self.remembered.entry(listing::memory(&row.tenant.into(), &id)).or_insert((id, row.id));
        }
    }

    /// Whether a row is the one that was last written under its name.
    fn is_latest(&mut self, name: Name, state: State) -> bool {
        self.expected.remove(&name).map_or(!self.is_complete, |(latest, _)| latest == state)
    }

    /// Holds the store's rows against their seals and the log.
    pub fn check(
        mut self,
        read: &mut Reading<'_>,
        tenant: Option<&TenantId>,
        report: &mut AuditReport,
    ) -> Result<()> {
        self.families(read, tenant, report)?;
        self.is_complete = is_listed(&key_checks(read.db)?, read.keys);
        self.memories(read, tenant, report)?;
        self.records(read, tenant, report)?;
        self.edges(read, tenant, report)?;
        for (name, (_, id)) in self.expected.iter().filter(|(_, (state, _))| *state != DELETED) {
            let sort = listing::sort_of(name);
            report.found(Some(*id), format!("{sort}, which record {id} wrote, has been removed"));
        }
        Ok(())
    }

    fn families(
        &mut self,
        read: &mut Reading<'_>,
        tenant: Option<&TenantId>,
        report: &mut AuditReport,
    ) -> Result<()> {
        read.each_head(tenant, |read, head| {
            let root = &head.root;
            let mut is_whole = self.is_latest(listing::head(root), listing::state(&head.seal));
            if !head.retired && read.keys.holds(&head) {
                let opened = read.each_entry_row(&head, 0, |_, row, _| {
                    is_whole &=
                        self.is_latest(listing::entry(root, row.seq), listing::state(&row.seal));
                    Ok(())
                });
                match opened {
                    Err(error) if error.is_fault() => return Err(error),
                    opened => is_whole &= opened.is_ok(),
                }
            }
            let all = listing::entry(root, 0)..=listing::entry(root, u64::MAX);
            let unmet = self.expected.extract_if(all, |_, _| true).count();
            if !is_whole || (unmet > 0 && !head.retired) {
                let root = quoted(root);
                report.found(
                    None,
                    format!("an event of the session {root} has been edited or removed"),
                );
            }
            Ok(())
        })
    }

    fn memories(
        &mut self,
        read: &mut Reading<'_>,
        tenant: Option<&TenantId>,
        report: &mut AuditReport,
    ) -> Result<()> {
        let keys = read.keys;
        read.each_memory(MemoryFilter { tenant: tenant.cloned(), ..Default::default() }, |row| {
            let name = listing::memory(&row.tenant, &row.id);
            self.remembered.remove(&name);
            report.memories += 1;
            let problem = match (self.is_latest(name, listing::state(&row.seal)), keys.holds(&row))
            {
                (_, false) => "has been edited; it counts as `external`",
                (false, true) => PUT_BACK,
                (true, true) => return Ok(true),
            };
            report.found(None, format!("the memory {} {problem}", quoted(&row.id)));
            Ok(true)
        })?;
        let mut removed: Vec<_> = self.remembered.drain().collect();
        removed.sort_by_key(|(_, (_, id))| *id);
        for (name, (memory, id)) in removed {
            self.expected.remove(&name);
            let memory = quoted(memory);
            report.found(
                Some(id),
                format!("the memory {memory}, which record {id} stored, has been removed"),
            );
        }
        Ok(())
    }

    fn records(
        &mut self,
        read: &mut Reading<'_>,
        tenant: Option<&TenantId>,
        report: &mut AuditReport,
    ) -> Result<()> {
        for kind in read.db.kinds()? {
            let tenant = tenant.map(TenantId::as_str);
            for row in
                read.db.records(&RecordFilter { kind: &kind, tenant, ..Default::default() })?
            {
                let name = listing::record(&row.key);
                let is_latest =
                    name.is_none_or(|name| self.is_latest(name, listing::state(&row.seal)));
                let problem = match (is_latest, read.keys.holds(&row)) {
                    (_, false) => "has been edited; it is ignored",
                    (false, true) => PUT_BACK,
                    (true, true) => continue,
                };
                let (kind, name) = (quoted(&kind), quoted(&row.key.name));
                report.found(None, format!("the {kind} record {name} {problem}"));
            }
        }
        Ok(())
    }

    fn edges(
        &mut self,
        read: &mut Reading<'_>,
        tenant: Option<&TenantId>,
        report: &mut AuditReport,
    ) -> Result<()> {
        let least = Edge { origin: Node::User("".into()), heir: Node::User("".into()) };
        let mut after = tenant.map(|tenant| (tenant.clone(), least));
        loop {
            let mut edges = read.db.edges(after.as_ref(), PAGE)?;
            edges.retain(|(own, _)| tenant.is_none_or(|tenant| tenant == own));
            for (tenant, edge) in &edges {
                if !self.is_latest(listing::edge(tenant, edge), PRESENT) {
                    let [from, to] = [&edge.origin, &edge.heir].map(|node| quoted(node.parts().1));
                    report.found(
                        None,
                        format!("an edge of derivation from {from} to {to} has been added"),
                    );
                }
            }
            after = edges.pop();
            if after.is_none() {
                return Ok(());
            }
        }
    }
}
