//! Finding audit records that have been edited, removed or reordered.

use std::collections::{BTreeMap, HashMap};

use memwarden_core::quoted;
use memwarden_store::{AuditFilter, AuditRow};
use serde::Serialize;

use super::{AuditHeads, heads::Chain, rows::Rows};
use crate::{
    Result, TenantId, Warden,
    state::{ChainEnd, Keyring, Link, Reading, kind, whole_store},
};

/// How many problems a report lists.
const LISTED: usize = 100;

/// What a check of the store found.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct AuditReport {
    /// Whether it found nothing wrong.
    pub ok: bool,
    /// How many audit records it checked.
    pub records: u64,
    /// How many chains they are in.
    pub chains: usize,
    /// How many memories' labels it checked.
    pub memories: u64,
    /// How many problems it found.
    pub problem_count: u64,
    /// The first 100 of them.
    pub problems: Vec<AuditProblem>,
}

/// Something that is not as memwarden wrote it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct AuditProblem {
    /// The id of the audit record at which it shows, if any.
    pub record: Option<u64>,
    /// What is wrong, safe to print.
    pub message: String,
}

impl AuditReport {
    pub(super) fn found(&mut self, record: Option<u64>, message: String) {
        self.problem_count += 1;
        if self.problems.len() < LISTED {
            self.problems.push(AuditProblem { record, message });
        }
    }
}

fn named((tenant, root): &Chain) -> String {
    match (tenant.as_str(), root.as_str()) {
        ("", "") => "the store's own chain".into(),
        (_, "") => format!("the chain of the tenant {}", quoted(tenant)),
        _ => format!("the chain of the session {}", quoted(root)),
    }
}

struct Check<'a> {
    report: AuditReport,
    tenant: Option<&'a TenantId>,
    /// Where each chain has got to.
    reached: HashMap<Chain, ChainEnd>,
    /// The signed heads that have not been met yet.
    signed: BTreeMap<Chain, ChainEnd>,
    /// The id of the last record, if they are numbered without gaps.
    last_id: Option<u64>,
    /// The id of the last record that was copied from a store that numbers them with gaps.
    gaps_until: u64,
}

impl Warden {
    /// Checks the audit log and every label, session and approval: in the whole store, or in one tenant.
    /// With `heads` from earlier, it also finds a log that has since been cut short or rolled back.
    pub fn verify_audit(
        &self,
        tenant: Option<&TenantId>,
        heads: Option<&AuditHeads>,
    ) -> Result<AuditReport> {
        let last_id = (tenant.is_none() && self.0.store.numbers_densely()).then_some(0);
        let mut check = Check {
            report: AuditReport::default(),
            tenant,
            reached: HashMap::new(),
            signed: BTreeMap::new(),
            last_id,
            gaps_until: 0,
        };
        match heads {
            Some(heads) if !self.0.keys.held(heads) => {
                check.report.found(
                    None,
                    "the signed heads have been altered, or are another store's".into(),
                );
            }
            Some(heads) => {
                let heads = heads
                    .chains
                    .iter()
                    .filter(|head| tenant.is_none_or(|tenant| tenant.as_str() == head.tenant));
                let ends = heads.map(|head| {
                    (
                        (head.tenant.clone(), head.chain.clone()),
                        ChainEnd { seq: head.seq, hash: head.hash },
                    )
                });
                check.signed = ends.collect();
            }
            None => {}
        }
        self.reading(|read| {
            check.gaps_until =
                read.record(&kind::key(&whole_store(), kind::GAPS, ""))?.unwrap_or(0);
            let filter =
                AuditFilter { tenant: tenant.map(TenantId::to_string), ..AuditFilter::default() };
            let mut rows = Rows::default();
            read.each_audit_row(filter, |read, row| {
                check.record(read.keys, &row);
                rows.take(row);
                Ok(())
            })?;
            check.ends(read)?;
            rows.check(read, tenant, &mut check.report)
        })?;
        Ok(AuditReport { ok: check.report.problem_count == 0, ..check.report })
    }
}

impl Check<'_> {
    fn record(&mut self, keys: &Keyring, row: &AuditRow) {
        let (id, chain, report) =
            (row.id, (row.tenant.clone(), row.root.clone()), &mut self.report);
        report.records += 1;
        if let Some(last) = self
            .last_id
            .as_mut()
            .map(|last| std::mem::replace(last, id))
            .filter(|last| last.wrapping_add(1) != id && id > self.gaps_until)
        {
            report.found(
                Some(id),
                format!(
                    "record {id} follows record {last}: those between have been removed or moved"
                ),
            );
        }
        let before = self
            .reached
            .insert(chain.clone(), ChainEnd { seq: row.seq, hash: row.hash })
            .unwrap_or_default();
        if row.seq != before.seq.wrapping_add(1) {
            let place = format!(
                "record {id} is number {} in {}, but follows number {}",
                row.seq,
                named(&chain),
                before.seq
            );
            report.found(Some(id), format!("{place}: records have been removed or reordered"));
        } else if !keys.held(&Link(&before.hash, row)) {
            report.found(
                Some(id),
                format!("record {id}, in {}, has been edited or moved", named(&chain)),
            );
        }
        if self.signed.get(&chain).is_some_and(|head| (head.seq, head.hash) == (row.seq, row.hash))
        {
            self.signed.remove(&chain);
        }
    }

    fn ends(&mut self, read: &mut Reading<'_>) -> Result<()> {
        self.report.chains = self.reached.len();
        for (chain, end) in read.chain_ends(self.tenant)? {
            let reached = self.reached.remove(&chain).unwrap_or_default();
            let problem = match end {
                None => "its head has been edited".into(),
                Some(end) if end.seq != reached.seq => {
                    format!("it ends at number {}, but its head is at {}", reached.seq, end.seq)
                }
                Some(end) if end.hash != reached.hash => {
                    "its last record is not the one that its head names".into()
                }
                Some(_) => continue,
            };
            self.report.found(None, format!("{}: {problem}", named(&chain)));
        }
        for chain in
            std::mem::take(&mut self.reached).into_keys().collect::<std::collections::BTreeSet<_>>()
        {
            self.report.found(None, format!("{}: its head has been removed", named(&chain)));
        }
        for (chain, head) in &self.signed {
            let problem = format!(
                "its number {} is not the one that was signed: the log has been cut short or rolled back",
                head.seq
            );
            self.report.found(None, format!("{}: {problem}", named(chain)));
        }
        Ok(())
    }
}
