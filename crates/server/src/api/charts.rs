//! The figures behind the console's charts.

use std::collections::BTreeMap;

use memwarden::{AuditQuery, MemoryQuery, MemoryState, TenantId, Timestamp, Warden};
use serde::{Deserialize, Serialize};

use super::input::{Given, Within};
use crate::{app::App, auth::Caller, problem::Problem};

/// How many of the latest calls, and of the latest memories, are counted.
const COUNTED: usize = 50_000;
const PAGE: usize = 500;
const HOUR: u64 = 3_600_000;
const PERIODS: u64 = 24;
const BANDS: usize = 10;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Span {
    tenant: Option<TenantId>,
    hours: Option<Within<1, 8784>>,
}

#[derive(Serialize)]
struct Bar<T> {
    from: T,
    counts: BTreeMap<String, usize>,
}

#[derive(Serialize)]
pub struct Charts {
    decisions: Vec<Bar<Timestamp>>,
    trust: Vec<Bar<f64>>,
    /// Whether older calls or memories were left out.
    truncated: bool,
}

impl<T> Bar<T> {
    fn new(from: T) -> Self {
        Self { from, counts: BTreeMap::new() }
    }

    fn count(&mut self, word: &str) {
        *self.counts.entry(word.into()).or_default() += 1;
    }
}

pub fn get(app: &App, caller: &Caller, asked: Span) -> Result<Charts, Problem> {
    let tenant = caller.known_tenants(&app.warden, asked.tenant)?;
    let period = asked.hours.map_or(24, |Within(hours)| hours) * HOUR / PERIODS;
    let start = (app.warden.now().millis() / period + 1).saturating_sub(PERIODS) * period;
    let mut charts = Charts {
        decisions: (0..PERIODS)
            .map(|n| Bar::new(Timestamp::from_millis(start + n * period)))
            .collect(),
        trust: (0..BANDS).map(|n| Bar::new(n as f64 / BANDS as f64)).collect(),
        truncated: false,
    };
    let all_calls = charts.count_calls(&app.warden, tenant.clone(), start, period)?;
    let all_memories = charts.count_memories(&app.warden, tenant)?;
    Ok(Charts { truncated: !(all_calls && all_memories), ..charts })
}

impl Charts {
    /// The log is in order of time and has no index on it, so this reads backwards until it is past `start`.
    fn count_calls(
        &mut self,
        warden: &Warden,
        tenant: Option<TenantId>,
        start: u64,
        period: u64,
    ) -> memwarden::Result<bool> {
        let mut query = AuditQuery::default()
            .given(tenant, AuditQuery::tenant)
            .op("call")
            .newest_first(true)
            .limit(PAGE);
        for _ in 0..COUNTED / PAGE {
            let page = warden.audit(&query)?;
            for record in &page.items {
                let place =
                    record.time.millis().checked_sub(start).map(|since| (since / period) as usize);
                if let Some((bar, outcome)) = place
                    .and_then(|place| self.decisions.get_mut(place))
                    .zip(record.outcome.as_ref())
                {
                    bar.count(outcome);
                }
            }
            match page
                .next
                .filter(|_| page.items.last().is_some_and(|last| last.time.millis() >= start))
            {
                Some(next) => query = query.after(next),
                None => return Ok(true),
            }
        }
        Ok(false)
    }

    fn count_memories(
        &mut self,
        warden: &Warden,
        tenant: Option<TenantId>,
    ) -> memwarden::Result<bool> {
        let mut query = MemoryQuery::default()
            .given(tenant, MemoryQuery::tenant)
            .newest_first(true)
            .limit(PAGE);
        for _ in 0..COUNTED / PAGE {
            let page = warden.memories(&query)?;
            for memory in &page.items {
                let band = memory
                    .trust
                    .as_ref()
                    .map(|trust| ((trust.score * BANDS as f64) as usize).min(BANDS - 1));
                if let Some(bar) = band.and_then(|band| self.trust.get_mut(band)) {
                    bar.count(MemoryState::of(memory, warden.now()).as_str());
                }
            }
            let Some(next) = page.next else { return Ok(true) };
            query = query.after(next);
        }
        Ok(false)
    }
}
