//! What all requests share.

use std::{sync::Arc, time::Duration};

use axum::http::StatusCode;
use memwarden::{SessionId, Warden};
use parking_lot::Mutex;
use tokio::sync::{Semaphore, broadcast, watch};

use crate::{
    PolicyLoader, Settings, StartError,
    auth::{Caller, Callers},
    body::Budgets,
    events::Debts,
    lanes::{Kind, Lanes},
    metrics::Metrics,
    problem::Problem,
    tls::Tls,
    webhook::Outbox,
};

/// How many requests may wait for an answer at once.
const WAITERS: usize = 1000;
/// How many exports may be under way.
const EXPORTS: usize = 2;

pub(crate) struct App {
    pub warden: Warden,
    pub connections: usize,
    pub tls: Option<Tls>,
    pub metrics: Metrics,
    pub callers: Callers,
    pub budgets: Budgets,
    pub debts: Debts,
    pub outbox: Option<Outbox>,
    /// Sessions in which this process has just recorded an answer. It only makes a wait end sooner.
    pub answered: broadcast::Sender<SessionId>,
    pub waiters: Semaphore,
    pub exports: Arc<Semaphore>,
    lanes: Lanes,
    policy: Mutex<PolicyLoader>,
    stopping: watch::Sender<bool>,
}

impl App {
    pub fn new(warden: Warden, settings: Settings) -> Result<Self, StartError> {
        Ok(Self {
            warden,
            connections: settings.connections,
            tls: settings.tls.map(|(certificate, key)| Tls::new(certificate, key)).transpose()?,
            metrics: Metrics::new(),
            callers: Callers::default(),
            budgets: Budgets::default(),
            debts: Debts::default(),
            outbox: settings.webhook.map(Outbox::new),
            answered: broadcast::Sender::new(256),
            waiters: Semaphore::new(WAITERS),
            exports: Arc::new(Semaphore::new(EXPORTS)),
            lanes: Lanes::new(settings.queue),
            policy: Mutex::new(settings.policy),
            stopping: watch::Sender::new(false),
        })
    }

    /// Runs a job that may block, and tells it how long it waited for its turn.
    pub async fn blocking<T: Send + 'static>(
        self: &Arc<Self>,
        kind: Kind,
        job: impl FnOnce(&Self, Duration) -> Result<T, Problem> + Send + 'static,
    ) -> Result<T, Problem> {
        let app = self.clone();
        let done = self.lanes.of(kind).run(move |waited| job(&app, waited)).await;
        done.unwrap_or_else(|| Err(self.overloaded(kind.name())))
    }

    /// Runs a job for a caller, if the store still has their token.
    pub async fn work<T: Send + 'static>(
        self: &Arc<Self>,
        kind: Kind,
        caller: &Arc<Caller>,
        job: impl FnOnce(&Self, &Caller) -> Result<T, Problem> + Send + 'static,
    ) -> Result<T, Problem> {
        let caller = caller.clone();
        self.blocking(kind, move |app, _| caller.recheck(app).and_then(|()| job(app, &caller)))
            .await
    }

    pub fn overloaded(&self, lacking: &'static str) -> Problem {
        self.metrics.shed(lacking);
        Problem::overloaded()
    }

    /// Reads the certificate and the policy again, and gives the policy's hash. What is bad stays as it was.
    pub fn reload(&self) -> Result<String, Problem> {
        let certificate = self.tls.as_ref().map_or(Ok(()), Tls::reload).map_err(|error| {
            tracing::error!(%error, "the certificate was not reloaded; the old one stays in use");
            let detail = format!("the policy was reloaded, but the old certificate stays: {error}");
            Problem::new(StatusCode::CONFLICT, "certificate", detail)
        });
        let hash = self.reload_policy()?;
        certificate.map(|()| hash)
    }

    fn reload_policy(&self) -> Result<String, Problem> {
        // Held to the end, so that of two reloads the later reading wins.
        let load = self.policy.lock();
        let policy = load();
        self.metrics.reloaded(policy.is_ok());
        let policy = policy.map_err(|error| {
            tracing::error!(error, "the policy was not reloaded; the old one stays in force");
            let detail = format!("the old policy stays in force: {error}");
            Problem::new(StatusCode::CONFLICT, "policy", detail)
        })?;
        let hash = policy.hash().to_owned();
        // Another policy makes every session load again, which the same one need not.
        if hash != self.warden.policy().hash() {
            self.warden.set_policy(policy);
        }
        tracing::info!(policy = hash, "reloaded");
        Ok(hash)
    }

    pub fn stop(&self) {
        tracing::info!("stopping");
        self.stopping.send_replace(true);
    }

    pub fn is_stopping(&self) -> bool {
        *self.stopping.borrow()
    }

    /// Ends once the server has been told to stop.
    pub async fn stopped(&self) {
        let _ = self.stopping.subscribe().wait_for(|stopping| *stopping).await;
    }
}
