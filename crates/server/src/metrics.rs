//! Prometheus metrics. No label's value comes from a request, so their number is fixed.

use std::time::Duration;

use memwarden::{Decision, Risk, Tally, UserQuery, Warden};
use parking_lot::Mutex;
use prometheus_client::{
    encoding::text,
    metrics::{counter::Counter, family::Family, gauge::Gauge, histogram::Histogram},
    registry::Registry,
};

const SECONDS: [f64; 14] = [
    0.000_1, 0.000_25, 0.000_5, 0.001, 0.002_5, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 5.0,
];

type Labels<const N: usize, Value = &'static str> = [(&'static str, Value); N];

pub(crate) struct Metrics {
    registry: Registry,
    latency: Family<Labels<1>, Histogram>,
    decisions: Family<Labels<2>, Counter>,
    events: Family<Labels<2>, Counter>,
    responses: Family<(Labels<1>, Labels<1, u16>), Counter>,
    shed: Family<Labels<1>, Counter>,
    reloads: Family<Labels<1>, Counter>,
    webhooks: Family<Labels<1>, Counter>,
    refused_reads: Counter,
    connections: Gauge,
    /// These are of the whole store, and so the same on every replica.
    store_decisions: Family<Labels<2>, Counter>,
    open_questions: Gauge,
    held_calls: Gauge,
    tally: Mutex<Tally>,
}

/// Counts a connection as open until it is dropped.
pub(crate) struct OpenConnection(Gauge);

impl Drop for OpenConnection {
    fn drop(&mut self) {
        self.0.dec();
    }
}

impl Metrics {
    pub fn new() -> Self {
        let mut this = Self {
            registry: Registry::with_prefix("memwarden"),
            latency: Family::new_with_constructor(|| Histogram::new(SECONDS)),
            decisions: Family::default(),
            events: Family::default(),
            responses: Family::default(),
            shed: Family::default(),
            reloads: Family::default(),
            webhooks: Family::default(),
            refused_reads: Counter::default(),
            connections: Gauge::default(),
            store_decisions: Family::default(),
            open_questions: Gauge::default(),
            held_calls: Gauge::default(),
            tally: Mutex::default(),
        };
        let all = &mut this.registry;
        all.register("decision_seconds", "Time to decide and record a call", this.latency.clone());
        all.register("decisions", "Calls, by the real decision", this.decisions.clone());
        all.register("events", "Events, by whether they were answered", this.events.clone());
        all.register("responses", "HTTP responses", this.responses.clone());
        all.register("shed", "Requests turned away for lack of capacity", this.shed.clone());
        all.register("policy_reloads", "Attempts to reload the policy", this.reloads.clone());
        all.register("webhooks", "Attempts to deliver a webhook", this.webhooks.clone());
        all.register("refused_reads", "Reads in refused requests", this.refused_reads.clone());
        all.register("connections", "Open connections", this.connections.clone());
        all.register(
            "store_decisions",
            "Calls that any process has decided",
            this.store_decisions.clone(),
        );
        all.register(
            "store_open_questions",
            "Questions that wait for a person",
            this.open_questions.clone(),
        );
        all.register("store_held_calls", "The calls of those questions", this.held_calls.clone());
        for risk in [Risk::Low, Risk::Medium, Risk::High] {
            drop(this.latency.get_or_create(&[("risk", risk.as_str())]));
        }
        this
    }

    pub fn decided(&self, risk: Risk, decision: Decision, took: Duration) {
        let risk = ("risk", risk.as_str());
        self.latency.get_or_create(&[risk]).observe(took.as_secs_f64());
        self.decisions.get_or_create(&[risk, ("decision", decision.as_str())]).inc();
    }

    pub fn event(&self, op: &'static str, answered: bool) {
        self.events.get_or_create(&[("op", op), outcome(answered)]).inc();
    }

    pub fn responded(&self, route: &'static str, status: u16) {
        self.responses.get_or_create(&([("route", route)], [("status", status)])).inc();
    }

    pub fn shed(&self, lacking: &'static str) {
        self.shed.get_or_create(&[("lacking", lacking)]).inc();
    }

    pub fn reloaded(&self, loaded: bool) {
        self.reloads.get_or_create(&[outcome(loaded)]).inc();
    }

    pub fn webhook(&self, delivered: bool) {
        self.webhooks.get_or_create(&[outcome(delivered)]).inc();
    }

    pub fn refused_reads(&self, count: usize) {
        self.refused_reads.inc_by(count as u64);
    }

    pub fn connection(&self) -> OpenConnection {
        self.connections.inc();
        OpenConnection(self.connections.clone())
    }

    /// Brings the store's figures up to date.
    pub fn count(&self, warden: &Warden) -> memwarden::Result<()> {
        // Held to the end, so that two scrapes cannot both add the same difference.
        let mut tally = self.tally.lock();
        for (risk, counts) in warden.decisions(&mut tally)? {
            for (decision, count) in counts {
                let labels = [("risk", risk.as_str()), ("decision", decision.as_str())];
                let counter = self.store_decisions.get_or_create(&labels);
                counter.inc_by(count.saturating_sub(counter.get()));
            }
        }
        let (mut query, mut questions, mut calls) = (UserQuery::default().limit(1000), 0, 0);
        loop {
            let page = warden.tasks(&query, None)?;
            questions += page.items.len();
            calls += page.items.iter().map(|task| task.calls.len()).sum::<usize>();
            let Some(next) = page.next else { break };
            query = query.after(next);
        }
        self.open_questions.set(questions as i64);
        self.held_calls.set(calls as i64);
        Ok(())
    }

    /// Everything, in the OpenMetrics text format.
    pub fn render(&self) -> String {
        let mut out = String::new();
        // Writing to a string cannot fail.
        let _ = text::encode(&mut out, &self.registry);
        out
    }
}

fn outcome(good: bool) -> (&'static str, &'static str) {
    ("outcome", if good { "ok" } else { "error" })
}
