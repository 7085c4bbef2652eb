//! Counting every decision on a store, whichever process made it, from the audit log.

use std::{collections::BTreeMap, time::Duration};

use memwarden_store::{AuditFilter, Span};
use serde::{Deserialize, Serialize};

use crate::{AuditRecord, Decision, Result, Risk, Warden};

/// On PostgreSQL a record may be committed after one with a higher id, so the latest are counted afresh each time.
const SETTLING: Duration = Duration::from_secs(10);
/// The counts are saved after so many records, so that a new process need not read the whole log.
const UNSAVED: u64 = 100_000;

type Counts = BTreeMap<Risk, BTreeMap<Decision, u64>>;

/// The decisions up to one record.
#[doc(hidden)]
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Tally {
    after: Option<u64>,
    counts: Counts,
    #[serde(skip)]
    unsaved: u64,
}

impl Warden {
    /// How many calls have had each decision, by risk. `tally` spares the next count what this one has read.
    #[doc(hidden)]
    pub fn decisions(&self, tally: &mut Tally) -> Result<Counts> {
        let (notes, now) = (self.notes("server", None), self.now());
        if tally.after.is_none() {
            *tally = notes.get("tally")?.unwrap_or_default();
        }
        let (mut latest, span) = (None::<Counts>, Span { after: tally.after, ..Span::default() });
        self.reading(|read| {
            read.each_audit_row(AuditFilter { span, ..AuditFilter::default() }, |_, row| {
                if latest.is_none() && now.since(row.time).max(row.time.since(now)) >= SETTLING {
                    (tally.after, tally.unsaved) = (Some(row.id), tally.unsaved + 1);
                } else {
                    latest.get_or_insert_with(|| tally.counts.clone());
                }
                if matches!(row.op.as_str(), "call" | "forget")
                    && let Ok(decision) = row.outcome.parse()
                {
                    let record = AuditRecord::from(row);
                    let risk =
                        record.detail.get("risk").and_then(|risk| risk.as_str()?.parse().ok());
                    let counts = latest.as_mut().unwrap_or(&mut tally.counts);
                    *counts
                        .entry(risk.unwrap_or(Risk::High))
                        .or_default()
                        .entry(decision)
                        .or_default() += 1;
                }
                Ok(())
            })
        })?;
        if tally.unsaved >= UNSAVED {
            tally.unsaved = 0;
            notes.put("tally", "tally", tally.clone())?;
        }
        Ok(latest.unwrap_or_else(|| tally.counts.clone()))
    }
}
