//! The servers behind the proxy. Each is started when first needed, and again after it fails.

mod child;
mod connect;
mod desk;
mod failure;
mod link;

use std::{
    collections::HashMap,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

pub use desk::is_extension;
pub use failure::Failure;
use futures::{
    FutureExt,
    future::{BoxFuture, Shared},
};
pub use link::Link;
use parking_lot::Mutex;
use rmcp::{
    ErrorData,
    model::{
        ClientRequest, ListToolsRequest, LoggingLevel, ServerResult, SetLevelRequest,
        SetLevelRequestParams, SubscriptionFilter,
    },
};
use tokio::time::{Instant, timeout, timeout_at};

use self::desk::Desk;
use crate::{
    clients::Clients, exchange::Caller, process, protocol, servers::Server, sessions::Sessions,
};

/// The least time between two starts of a server that failed to start.
const RETRY: Duration = Duration::from_secs(1);

#[derive(Clone)]
struct Attempt {
    started: Instant,
    link: Shared<BoxFuture<'static, Result<Arc<Link>, Failure>>>,
}

pub struct Upstream {
    server: Server,
    timeout: Duration,
    clients: Arc<Clients>,
    sessions: Arc<Sessions>,
    attempt: Mutex<Option<Attempt>>,
    /// Whether a list has gone to a client without this server's part.
    missed: AtomicBool,
    /// How many clients have subscribed to each resource.
    subscriptions: Mutex<HashMap<String, usize>>,
}

impl Upstream {
    pub fn new(
        server: Server,
        timeout: Duration,
        clients: Arc<Clients>,
        sessions: Arc<Sessions>,
    ) -> Arc<Self> {
        let (attempt, missed, subscriptions) = Default::default();
        Arc::new(Self { server, timeout, clients, sessions, attempt, missed, subscriptions })
    }

    pub fn name(&self) -> &str {
        &self.server.name
    }

    /// Whether the server's entry leaves one of its tools switched on.
    pub fn is_on(&self, tool: &str) -> bool {
        self.server.switches.is_on(self.name(), tool)
    }

    /// The connection, if there is one now.
    pub fn current(&self) -> Option<Arc<Link>> {
        self.attempt.lock().as_ref()?.link.peek()?.clone().ok().filter(|link| link.is_open())
    }

    /// The connection, starting the server if need be.
    pub async fn link(self: &Arc<Self>) -> Result<Arc<Link>, Failure> {
        self.attempt().link.await
    }

    /// The connection, unless the server has been starting for longer than `patience`.
    pub async fn link_within(self: &Arc<Self>, patience: Duration) -> Result<Arc<Link>, Failure> {
        let Attempt { started, link } = self.attempt();
        (timeout_at(started + patience, link).await)
            .unwrap_or_else(|_| Err(Failure::of(self.name(), "is still starting")))
    }

    /// Has the clients told to list again when the server next starts.
    pub fn miss(&self) {
        self.missed.store(true, Ordering::Relaxed);
    }

    fn attempt(self: &Arc<Self>) -> Attempt {
        let mut attempt = self.attempt.lock();
        attempt.take_if(|attempt| match attempt.link.peek() {
            Some(Ok(link)) => !link.is_open(),
            Some(Err(_)) => attempt.started.elapsed() >= RETRY,
            None => false,
        });
        let start = || {
            let link = self.clone().start().boxed().shared();
            tokio::spawn(link.clone().map(drop));
            Attempt { started: Instant::now(), link }
        };
        attempt.get_or_insert_with(start).clone()
    }

    async fn start(self: Arc<Self>) -> Result<Arc<Link>, Failure> {
        // A first start may have a package to download, however short calls are meant to be.
        let patience = self.timeout.max(Duration::from_secs(60));
        let desk = || Arc::new(Desk::new(self.name(), self.clients.clone(), self.sessions.clone()));
        let connecting = async {
            let link =
                connect::connect(&self.server.address, self.clients.introduction(), desk).await?;
            self.resume(&link).await;
            Ok(link)
        };
        let link = (timeout(patience, connecting).await)
            .unwrap_or_else(|_| Err(format!("did not start in {} s", patience.as_secs())))
            .map_err(|why| Failure::of(self.name(), why))
            .inspect_err(|failure| process::log(failure))?;
        if self.missed.swap(false, Ordering::Relaxed) {
            self.clients.announce_lists();
        }
        Ok(Arc::new(link))
    }

    /// Asks a new connection for what the clients had asked of the last. A server may lack any of it.
    async fn resume(&self, link: &Link) {
        let mut changes = SubscriptionFilter::default();
        changes.tools_list_changed = Some(true);
        changes.prompts_list_changed = Some(true);
        changes.resources_list_changed = Some(true);
        let changes = changes.supported_by(link.can());
        if !link.has_session() && changes != SubscriptionFilter::default() {
            let _ = timeout(RETRY, link.listen(changes, link.desk.ended.child_token())).await;
        }
        if let Some(level) = self.clients.log_level() {
            self.set_level(link, level).await;
        }
        let uris: Vec<_> = self.subscriptions.lock().keys().cloned().collect();
        for uri in uris {
            let _ = link.subscribe(&uri, self.timeout).await;
        }
    }

    pub async fn set_level(&self, link: &Link, level: LoggingLevel) {
        if link.has_session() && link.can().logging.is_some() {
            let request = SetLevelRequest::new(SetLevelRequestParams::new(level));
            let _ = link.request(request.into(), None, self.timeout.min(protocol::PATIENCE)).await;
        }
    }

    pub async fn request(
        &self,
        link: &Arc<Link>,
        request: impl Into<ClientRequest>,
        caller: Option<&Caller>,
    ) -> Result<ServerResult, Failure> {
        self.request_within(link, request.into(), caller, self.timeout).await
    }

    /// Makes a request over `link`. If the server is silent and stays so, it is stopped, so that the
    /// next request starts it afresh. The request itself is never made twice.
    pub async fn request_within(
        &self,
        link: &Arc<Link>,
        request: ClientRequest,
        caller: Option<&Caller>,
        patience: Duration,
    ) -> Result<ServerResult, Failure> {
        let result = link.request(request, caller, self.timeout.min(patience)).await;
        if let Err(Failure::Silent(_)) = &result {
            let (link, patience) = (link.clone(), self.timeout);
            tokio::spawn(async move {
                let answer = link.request(ListToolsRequest::default().into(), None, patience).await;
                if let Err(Failure::Silent(_)) = answer {
                    link.desk.log("no longer answers; it will be started again");
                    link.close().await;
                }
            });
        }
        result
    }

    pub async fn subscribe(self: &Arc<Self>, uri: &str) -> Result<Subscription, ErrorData> {
        let link = self.link().await?;
        let count = *(self.subscriptions.lock().entry(uri.into()))
            .and_modify(|count| *count += 1)
            .or_insert(1);
        let subscription = Subscription { upstream: self.clone(), uri: uri.into() };
        if count == 1 {
            link.subscribe(uri, self.timeout).await?;
        }
        Ok(subscription)
    }

    pub async fn close(&self) {
        if let Some(link) = self.current() {
            link.close().await;
        }
    }
}

/// One client's interest in a resource. The server is told when the last is dropped.
pub struct Subscription {
    upstream: Arc<Upstream>,
    uri: String,
}

impl Drop for Subscription {
    fn drop(&mut self) {
        let mut all = self.upstream.subscriptions.lock();
        match all.get_mut(&self.uri) {
            Some(count) if *count > 1 => *count -= 1,
            _ => {
                all.remove(&self.uri);
                let (uri, timeout) = (self.uri.clone(), self.upstream.timeout);
                if let Some(link) = self.upstream.current() {
                    process::spawn(async move { link.unsubscribe(&uri, timeout).await });
                }
            }
        }
    }
}
