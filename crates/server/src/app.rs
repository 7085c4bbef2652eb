//! What all requests share.

use std::{
    sync::{
        Arc, OnceLock,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use axum::{
    body::Body,
    http::{HeaderMap, StatusCode},
};
use memwarden::{Answer, Decision, Event, EventId, Limits, Risk, SessionId, ToolName, Warden};
use parking_lot::Mutex;
use tokio::sync::{Semaphore, broadcast, watch};

use crate::{
    auth::{self, Caller, Callers},
    body::{self, Budgets, Limit, Received, Refused},
    lanes::{Kind, Lanes},
    local::Local,
    metrics::Metrics,
    problem::{Problem, StartError},
    settings::{PolicyLoader, Settings},
    tls::Tls,
    webhook::Outbox,
};

/// How many requests may wait for an answer at once.
const WAITERS: usize = 1000;
/// How many exports may be under way.
const EXPORTS: usize = 2;
/// How long a host has to send a request again, before the reads in it lower their floors.
const GRACE: Duration = Duration::from_secs(10);

pub(crate) struct App {
    pub warden: Warden,
    pub connections: usize,
    pub tls: Option<Tls>,
    pub local: Option<Local>,
    address: Arc<OnceLock<String>>,
    pub metrics: Metrics,
    callers: Callers,
    budgets: Budgets,
    pub outbox: Option<Outbox>,
    /// Sessions in which this process has just recorded an answer. It only makes a wait end sooner.
    pub answered: broadcast::Sender<SessionId>,
    pub waiters: Semaphore,
    pub exports: Arc<Semaphore>,
    /// Whether the store has failed, and no write has shown since that it works.
    store_is_suspect: AtomicBool,
    lanes: Lanes,
    policy: Mutex<PolicyLoader>,
    stopping: watch::Sender<bool>,
}

/// As much of an event as [`App::announce`] needs.
pub(crate) struct Happening {
    op: &'static str,
    session: Option<SessionId>,
    /// The tool of a call.
    tool: Option<ToolName>,
}

impl From<&Event> for Happening {
    fn from(event: &Event) -> Self {
        let tool = if let Event::Call(call) = event { Some(call.tool.clone()) } else { None };
        Self { op: event.op(), session: event.session().cloned(), tool }
    }
}

impl App {
    pub fn new(warden: Warden, settings: Settings) -> Result<Self, StartError> {
        Ok(Self {
            outbox: settings.webhook.map(Outbox::new),
            warden,
            connections: settings.connections,
            tls: settings.tls.map(|(certificate, key)| Tls::new(certificate, key)).transpose()?,
            metrics: Metrics::new(),
            address: settings.address,
            callers: Callers::new(settings.local.clone()),
            local: settings.local,
            budgets: Budgets::default(),
            answered: broadcast::Sender::new(256),
            waiters: Semaphore::new(WAITERS),
            exports: Arc::new(Semaphore::new(EXPORTS)),
            store_is_suspect: false.into(),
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
        if let Some(Err(Problem { code: "store", .. })) = done {
            self.store_is_suspect.store(true, Ordering::Relaxed);
        }
        done.unwrap_or_else(|| Err(self.overloaded(kind.name())))
    }

    /// Runs a job for a caller, if the store still has their token.
    pub async fn work<T: Send + 'static>(
        self: &Arc<Self>,
        kind: Kind,
        caller: &Arc<Caller>,
        job: impl FnOnce(&Self, &Caller) -> Result<T, Problem> + Send + 'static,
    ) -> Result<T, Problem> {
        self.timed(kind, caller, move |app, caller, _| job(app, caller)).await
    }

    /// The same, for a job that counts how long it waited.
    pub async fn timed<T: Send + 'static>(
        self: &Arc<Self>,
        kind: Kind,
        caller: &Arc<Caller>,
        job: impl FnOnce(&Self, &Caller, Duration) -> Result<T, Problem> + Send + 'static,
    ) -> Result<T, Problem> {
        let caller = caller.clone();
        self.blocking(kind, move |app, waited| {
            app.callers.recheck(&app.warden, &caller)?;
            job(app, &caller, waited)
        })
        .await
    }

    pub async fn identify(self: &Arc<Self>, headers: &HeaderMap) -> Result<Arc<Caller>, Problem> {
        let secret = auth::bearer(headers)?;
        if let Some(caller) = self.callers.known(secret) {
            return Ok(caller);
        }
        let secret = secret.to_owned();
        self.blocking(Kind::Admission, move |app, _| app.callers.look_up(&app.warden, &secret))
            .await
    }

    pub async fn receive(
        &self,
        caller: &Caller,
        headers: &HeaderMap,
        body: Body,
        limit: fn(&Limits) -> Limit,
    ) -> Result<Received, Refused> {
        let limit = limit(self.warden.policy().limits());
        let received = body::receive(headers, body, limit, self.budgets.of(caller.role)).await;
        if received.as_ref().is_err_and(|refused| refused.problem.is_passing()) {
            self.metrics.shed("memory");
        }
        received
    }

    /// Tells the metrics of an event, the webhook of a question, and those who wait of an answer.
    pub fn announce(&self, event: Happening, outcome: &memwarden::Result<Answer>, took: Duration) {
        let Happening { op, session, tool } = event;
        self.metrics.event(op, outcome.is_ok());
        match (outcome, session) {
            (Ok(Answer::Verdict(verdict)), _) => {
                let risk = tool.map_or(Risk::High, |tool| self.warden.policy().risk(tool.as_str()));
                self.metrics.decided(risk, verdict.real_decision(), took);
                if let (Decision::Confirm, Some(outbox)) = (verdict.decision(), &self.outbox) {
                    outbox.wake();
                }
            }
            (Ok(_), Some(session)) if matches!(op, "approve" | "reject" | "close") => {
                let _ = self.answered.send(session);
            }
            _ => {}
        }
    }

    /// The link to a call's question, if that is open and people can reach a console.
    pub fn link(&self, session: &SessionId, call: &EventId) -> memwarden::Result<Option<String>> {
        let own = self
            .address
            .get()
            .filter(|url| !url.contains("//0.0.0.0:") && !url.contains("//[::]:"));
        match (self.warden.link(session, call)?, own) {
            (None, Some(own)) => self.warden.link_at(own, session, call),
            (link, _) => Ok(link),
        }
    }

    /// The firewall, for an operation whose audit record is to say who made it.
    pub fn acting(&self, caller: &Caller) -> Warden {
        let token = || format!("token:{}", caller.token.id);
        self.warden.acting_as(&caller.user.as_ref().map_or_else(token, ToString::to_string))
    }

    /// Checks that the store answers. After a failure it must take a write too, and the reads that wait for
    /// one. Anyone may ask, so nothing is written otherwise.
    pub async fn check_store(self: &Arc<Self>) -> Result<(), Problem> {
        if !self.store_is_suspect.load(Ordering::Relaxed) {
            return self.blocking(Kind::Admission, |app, _| Ok(app.warden.ping()?)).await;
        }
        let write = self.blocking(Kind::Bulk, |app, _| {
            app.warden.record_refusals(Duration::ZERO)?;
            app.warden.notes("server", None).put("store_check", "writable", app.warden.now())?;
            app.store_is_suspect.store(false, Ordering::Relaxed);
            Ok(())
        });
        write.await
    }

    /// Sends the webhook's notices, and writes the reads that were deferred, so that other replicas see them.
    pub async fn keep_up(self: Arc<Self>) {
        tokio::spawn(Outbox::watch(self.clone()));
        if self.local.as_ref().is_some_and(|local| local.follows_policy) {
            tokio::spawn(self.clone().follow_policy());
        }
        loop {
            tokio::time::sleep(Duration::from_secs(1)).await;
            let warden = self.warden.clone();
            if let Ok(Err(error)) =
                tokio::task::spawn_blocking(move || warden.record_refusals(GRACE)).await
            {
                self.store_is_suspect.store(true, Ordering::Relaxed);
                tracing::error!(%error, "cannot record a refused read");
            }
        }
    }

    async fn follow_policy(self: Arc<Self>) {
        let mut seen = None;
        loop {
            tokio::time::sleep(Duration::from_millis(250)).await;
            if let Err(error) = tokio::task::block_in_place(|| self.warden.follow_policy(&mut seen))
            {
                tracing::error!(%error, "cannot read the policy from the store");
            }
        }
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
