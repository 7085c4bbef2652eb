//! Prometheus metrics. No label's value comes from a request, so their number is fixed.

use std::time::Duration;

use memwarden::{Decision, Risk};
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
