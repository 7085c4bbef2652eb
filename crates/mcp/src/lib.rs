//! memwarden as an MCP proxy and memory server.
//!
//! A [`Proxy`] is one server to its clients and a client to each [`Server`] behind it. It gates every
//! tool call, and reports what the servers send to the same [`Warden`]. It decides nothing itself.

// Sampling, roots and logging are deprecated in the newest revision, and in use in all the others.
#![expect(deprecated)]

mod asking;
mod calls;
mod clients;
mod exchange;
mod handler;
mod http;
mod hub;
mod lists;
mod memory;
mod pins;
mod prompts;
mod reading;
mod resources;
mod servers;
mod sessions;
mod stdio;
mod tools;
mod upstream;
mod wording;

use std::{fmt::Display, io::Write, sync::Arc, time::Duration};

pub use http::Listener;
use memwarden::{Policy, TenantId, UserId, Warden};
use memwarden_core::quoted;
pub use pins::ChangedTool;
use rmcp::{
    ErrorData, ServiceExt,
    model::{Implementation, Tool},
    service::ServerInitializeError,
    transport::async_rw::AsyncRwTransport,
};
pub use servers::Server;
pub use wording::describe;

use crate::{handler::Handler, hub::Hub};

/// The largest message that is read from a client or a server.
const MAX_MESSAGE_BYTES: usize = 64 << 20;
/// How long the other servers are kept waiting for one.
const PATIENCE: Duration = Duration::from_secs(10);

/// Why the proxy could not start or go on.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A server, a file or an option is not as it must be.
    #[error("{0}")]
    Input(String),
    /// A socket or a stream failed.
    #[error(transparent)]
    Io(#[from] std::io::Error),
}

impl Error {
    fn input(message: impl Into<String>) -> Self {
        Self::Input(message.into())
    }
}

/// The firewall in front of some MCP servers, for one user.
pub struct Proxy {
    warden: Warden,
    user: UserId,
    tenant: TenantId,
    servers: Vec<Server>,
    memory: bool,
    timeout: Duration,
    approve_with: String,
}

impl Proxy {
    /// A proxy with no server behind it yet, in the default tenant.
    pub fn new(warden: Warden, user: impl Into<UserId>) -> Self {
        Self {
            warden,
            user: user.into(),
            tenant: TenantId::default(),
            servers: Vec::new(),
            memory: false,
            timeout: Duration::from_secs(120),
            approve_with: "memwarden approve".into(),
        }
    }

    /// Fronts these servers. Where two offer the same name, the earlier keeps it.
    #[must_use]
    pub fn servers(self, servers: Vec<Server>) -> Self {
        Self { servers, ..self }
    }

    /// The tenant that the user belongs to.
    #[must_use]
    pub fn tenant(self, tenant: impl Into<TenantId>) -> Self {
        Self { tenant: tenant.into(), ..self }
    }

    /// Whether to offer the tools `remember`, `recall` and `forget`.
    #[must_use]
    pub fn memory(self, memory: bool) -> Self {
        Self { memory, ..self }
    }

    /// How long a server may take over a request without a sign of progress. The default is two minutes.
    #[must_use]
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout: timeout.min(Duration::from_hours(24 * 365)), ..self }
    }

    /// The command that a held call tells the user to run, before the question's id.
    #[must_use]
    pub fn approve_with(self, command: impl Into<String>) -> Self {
        Self { approve_with: command.into(), ..self }
    }

    /// Serves one client on standard input and output, until it leaves or the process is told to stop.
    ///
    /// # Errors
    /// There is nothing to serve, two servers have one name, or the client's handshake fails.
    pub fn serve_stdio(self) -> Result<(), Error> {
        self.run(false, async |hub| {
            let (input, output) = stdio::streams()?;
            let transport =
                AsyncRwTransport::new_server(input, output).with_max_line_length(MAX_MESSAGE_BYTES);
            match Handler::new(hub).serve(transport).await {
                Ok(service) => {
                    Ok(service.waiting().await.map(drop).map_err(std::io::Error::from)?)
                }
                Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
                Err(error) => Err(Error::input(format!("the client's handshake failed: {error}"))),
            }
        })
        .map(drop)
    }

    /// Serves clients over Streamable HTTP, until the process is told to stop. All count as the user.
    ///
    /// # Errors
    /// There is nothing to serve, two servers have one name, or the socket fails.
    pub fn serve_http(self, listener: Listener) -> Result<(), Error> {
        self.run(true, async |hub| listener.serve(hub).await).map(drop)
    }

    /// Gives `None` if the process was told to stop first.
    fn run<T>(
        self,
        many_clients: bool,
        work: impl AsyncFnOnce(Arc<Hub>) -> Result<T, Error>,
    ) -> Result<Option<T>, Error> {
        self.check()?;
        // One thread keeps a server's messages in their order; the store's work has threads of its own.
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .max_blocking_threads(16)
            .build()?;
        let hub = Hub::new(self, many_clients);
        let outcome = runtime.block_on(async {
            let outcome = tokio::select! {
                biased;
                stopped = told_to_stop() => stopped.map(|()| None).map_err(Error::from),
                outcome = work(hub.clone()) => outcome.map(Some),
            };
            hub.close().await;
            outcome
        });
        // A read of standard input cannot be interrupted, and must not keep the process alive.
        runtime.shutdown_timeout(Duration::from_millis(200));
        outcome
    }

    fn check(&self) -> Result<(), Error> {
        (self.user.check().and(self.tenant.check()))
            .map_err(|error| Error::input(error.to_string()))?;
        if self.servers.is_empty() && !self.memory {
            return Err(Error::input("there is no server to front, and memory is off"));
        }
        let mut names = std::collections::HashSet::new();
        match self.servers.iter().find(|server| !names.insert(server.name())) {
            Some(twin) => {
                Err(Error::input(format!("two servers are named {}", quoted(twin.name()))))
            }
            None => Ok(()),
        }
    }
}

/// Starts these servers, and gives their tools as the result of a `tools/list`, under the names that
/// a proxy with a new store would give them.
///
/// # Errors
/// Any of the servers cannot be started or listed.
pub fn list_tools(servers: Vec<Server>) -> Result<serde_json::Value, Error> {
    let policy = Policy::parse("").map_err(|error| Error::input(error.to_string()))?;
    let warden = Warden::new(policy).map_err(|error| Error::input(error.to_string()))?;
    let listed = Proxy::new(warden, "nobody").servers(servers).run(false, async |hub| {
        futures::future::join_all(hub.upstreams.iter().map(|upstream| upstream.link())).await;
        for refreshed in hub.refresh_tools(&hub.upstreams).await {
            refreshed.map_err(|failure| Error::input(failure.to_string()))?;
        }
        Ok(hub.tools.all().iter().map(|offered| offered.shown.clone()).collect::<Vec<Tool>>())
    })?;
    let tools = listed.ok_or(std::io::Error::from(std::io::ErrorKind::Interrupted))?;
    Ok(serde_json::json!({ "tools": tools }))
}

#[cfg(unix)]
async fn told_to_stop() -> std::io::Result<()> {
    use tokio::signal::unix::{SignalKind, signal};
    let (mut ended, mut hung_up) =
        (signal(SignalKind::terminate())?, signal(SignalKind::hangup())?);
    tokio::select! {
        interrupted = tokio::signal::ctrl_c() => interrupted,
        _ = ended.recv() => Ok(()),
        _ = hung_up.recv() => Ok(()),
    }
}

#[cfg(not(unix))]
async fn told_to_stop() -> std::io::Result<()> {
    tokio::signal::ctrl_c().await
}

fn implementation() -> Implementation {
    Implementation::new("memwarden", env!("CARGO_PKG_VERSION"))
}

/// Standard output is the client's. Standard error may be closed, which `eprintln!` would panic at.
fn log(message: impl Display) {
    let message = message.to_string();
    let _ = writeln!(std::io::stderr(), "memwarden: {}", memwarden::visible(&message));
}

/// Runs a task from a destructor, which may be running because the runtime has gone.
fn spawn(task: impl Future<Output = ()> + Send + 'static) {
    if let Ok(runtime) = tokio::runtime::Handle::try_current() {
        runtime.spawn(task);
    }
}

fn rpc_error(error: impl Display) -> ErrorData {
    ErrorData::internal_error(error.to_string(), None)
}

fn cancelled() -> ErrorData {
    rpc_error("the request was cancelled")
}
