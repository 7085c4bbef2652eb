//! What the server lends to routes that are not its own: tokens, bounded bodies, and news of answers.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use axum::{
    Router,
    body::{Body, Bytes},
    extract::Request,
    http::{HeaderMap, StatusCode, request::Parts},
    middleware::{Next, from_fn},
    response::IntoResponse,
};
use memwarden::{
    SessionId, TenantId, Warden,
    host::{Host, Thread, Ticket},
};
use tokio::sync::Semaphore;

use crate::{
    app::App,
    body::{self, Budgets, Limit},
    lanes::Kind,
    listen::Connection,
    problem::Problem,
    tokens::Role,
};

/// How many jobs use the store at once. The others wait: their number is bounded by the connections, and
/// a reply that has been paid for is not worth shedding.
const WORKERS: usize = 16;

/// The running server.
pub struct Mount {
    app: Arc<App>,
    workers: Arc<Semaphore>,
    budgets: Budgets,
}

/// Why a request gets no answer, in no particular format.
#[derive(Debug, Clone)]
pub struct Refusal {
    /// Its HTTP status.
    pub status: StatusCode,
    /// A stable name for the cause.
    pub code: &'static str,
    /// The cause.
    pub message: String,
}

impl From<Problem> for Refusal {
    fn from(problem: Problem) -> Self {
        Self { status: problem.status, code: problem.code, message: problem.detail }
    }
}

impl From<memwarden::Error> for Refusal {
    fn from(error: memwarden::Error) -> Self {
        Problem::from(error).into()
    }
}

impl From<tokio::task::JoinError> for Refusal {
    fn from(_: tokio::task::JoinError) -> Self {
        Problem::internal().into()
    }
}

/// The server's own requests go on when their client hangs up, as they do when it serves nothing else.
pub(crate) fn beside(own: Router, others: Router) -> Router {
    let detached = async |request: Request, next: Next| {
        tokio::spawn(next.run(request))
            .await
            .unwrap_or_else(|_| Problem::internal().into_response())
    };
    own.layer(from_fn(detached)).fallback_service(others)
}

impl Mount {
    pub(crate) fn new(app: Arc<App>) -> Self {
        Self { app, workers: Semaphore::new(WORKERS).into(), budgets: Budgets::default() }
    }

    /// The firewall. What uses its store must go through [`Mount::work`].
    pub fn warden(&self) -> &Warden {
        &self.app.warden
    }

    /// Runs a job that may block.
    pub async fn work<T: Send + 'static>(
        &self,
        job: impl FnOnce() -> Result<T, Refusal> + Send + 'static,
    ) -> Result<T, Refusal> {
        let worker = self.workers.clone().acquire_owned().await;
        tokio::task::spawn_blocking(move || (job(), worker).0).await?
    }

    /// Takes a thread's steps, and tells the metrics and the webhook of them. It blocks.
    pub fn steps<T>(
        &self,
        thread: Thread,
        steps: impl FnOnce(&Host<'_>) -> memwarden::Result<T>,
    ) -> memwarden::Result<T> {
        let (host, start) = (self.app.warden.host(thread).recording(), Instant::now());
        let answer = steps(&host);
        if !answer.as_ref().is_err_and(memwarden::Error::is_fault) {
            for (event, outcome) in host.events() {
                self.app.announce((&event).into(), &outcome, start.elapsed());
            }
        }
        answer
    }

    /// Checks that this is a host's token, and gives the tenant that it is bound to.
    pub async fn host(&self, bearer: &HeaderMap) -> Result<Option<TenantId>, Refusal> {
        let caller = self.app.identify(bearer).await?;
        let checked = self.app.work(Kind::Admission, &caller, |_, caller| match caller.role {
            Role::Host => Ok(caller.tenant.clone()),
            _ => Err(Problem::forbidden("this needs a token with the role host")),
        });
        Ok(checked.await?)
    }

    /// Whether a request comes from this machine.
    pub fn is_local(request: &Parts) -> bool {
        request.extensions.get().is_some_and(Connection::is_local)
    }

    /// Stops a request's connection from giving way to newer ones.
    pub fn keep(request: &Parts) {
        request.extensions.get().into_iter().for_each(Connection::keep);
    }

    /// Receives and decodes a transcript, within bounds of size, time and memory.
    pub async fn receive(&self, headers: &HeaderMap, body: Body) -> Result<Bytes, Refusal> {
        let limit = Limit::transcript(self.app.warden.policy().limits());
        let received = body::receive(headers, body, limit, self.budgets.of(Role::Host)).await;
        Ok(received.map_err(|refused| refused.problem)?.bytes)
    }

    /// The link to a call's question. It blocks.
    pub fn link(&self, call: &Ticket) -> memwarden::Result<Option<String>> {
        self.app.link(&call.session, &call.call)
    }

    /// Waits until this process records an answer in the session, or for `most`. False if it is stopping.
    pub async fn pause(&self, session: &SessionId, most: Duration) -> bool {
        let mut answered = self.app.answered.subscribe();
        let here = async { while answered.recv().await.is_ok_and(|other| other != *session) {} };
        tokio::select! {
            _ = tokio::time::timeout(most, here) => true,
            () = self.app.stopped() => false,
        }
    }
}
