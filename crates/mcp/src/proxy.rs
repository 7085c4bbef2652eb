//! Setting a proxy up, and running it.

use std::{sync::Arc, time::Duration};

use memwarden::{Policy, TenantId, UserId, Warden};
use memwarden_core::quoted;
use rmcp::{
    ServiceExt, model::Tool, service::ServerInitializeError, transport::async_rw::AsyncRwTransport,
};

use crate::{
    error::Error, handler::Handler, http::Listener, hub::Hub, numbers::marking,
    process::told_to_stop, protocol::MAX_MESSAGE_BYTES, servers::Server, sessions::Sessions, stdio,
};

/// The firewall in front of some MCP servers, for one user.
pub struct Proxy {
    warden: Warden,
    user: UserId,
    tenant: TenantId,
    servers: Vec<Server>,
    memory: bool,
    timeout: Duration,
    approve_with: String,
    private: Vec<String>,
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
            private: Vec::new(),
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

    /// The command that standard error names for a held call, before the question's id.
    #[must_use]
    pub fn approve_with(self, command: impl Into<String>) -> Self {
        Self { approve_with: command.into(), ..self }
    }

    /// The absolute paths of the store and its key. A call that names one is denied.
    #[must_use]
    pub fn private(self, private: Vec<String>) -> Self {
        Self { private, ..self }
    }

    /// Serves one client on standard input and output, until it leaves or the process is told to stop.
    ///
    /// # Errors
    /// There is nothing to serve, two servers have one name, or the client's handshake fails.
    pub fn serve_stdio(self) -> Result<(), Error> {
        self.run(false, async |hub| {
            let (input, output) = stdio::streams()?;
            let transport = AsyncRwTransport::new_server(marking(input), output)
                .with_max_line_length(MAX_MESSAGE_BYTES);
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
        let project = memwarden::Project { private: self.private, ..Default::default() };
        let sessions = Sessions::new(self.warden, self.tenant, self.user, project);
        let hub = Hub::new(
            sessions,
            self.servers,
            self.timeout,
            self.memory,
            self.approve_with,
            many_clients,
        );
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
        for refreshed in hub.tools.refresh(&hub.upstreams).await {
            refreshed.map_err(|failure| Error::input(failure.to_string()))?;
        }
        Ok(hub.tools.all().iter().map(|offered| offered.shown.clone()).collect::<Vec<Tool>>())
    })?;
    let tools = listed.ok_or(std::io::Error::from(std::io::ErrorKind::Interrupted))?;
    Ok(serde_json::json!({ "tools": tools }))
}
