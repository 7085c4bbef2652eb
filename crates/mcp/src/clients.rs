//! What the servers know of the clients, and the notices that go to all of them.

use std::sync::OnceLock;

use parking_lot::Mutex;
use rmcp::{
    Peer, RoleServer,
    model::{
        ClientCapabilities, ClientConfig, LoggingLevel, PromptListChangedNotification,
        ProtocolVersion, ResourceListChangedNotification, ServerNotification,
        ToolListChangedNotification,
    },
};
use tokio::sync::{broadcast, watch};

use crate::protocol;

pub struct Clients {
    /// Whether several clients share the servers, as they do over HTTP.
    are_many: bool,
    first: OnceLock<ClientConfig>,
    notices: broadcast::Sender<ServerNotification>,
    session: watch::Sender<Option<Peer<RoleServer>>>,
    log_level: Mutex<Option<LoggingLevel>>,
}

impl Clients {
    pub fn new(are_many: bool) -> Self {
        let (first, session, log_level) = Default::default();
        Self { are_many, first, notices: broadcast::Sender::new(256), session, log_level }
    }

    /// The capabilities of a client that the proxy can lend to a server.
    pub fn lent(&self, mut theirs: ClientCapabilities) -> ClientCapabilities {
        let mut lent = ClientCapabilities::default();
        (lent.sampling, lent.elicitation) = (theirs.sampling.take(), theirs.elicitation.take());
        // A server keeps the roots that it is given, and one client's must not become another's.
        lent.roots = theirs.roots.take().filter(|_| !self.are_many);
        lent
    }

    /// Servers are told the revision and capabilities of the first client.
    pub fn meet(&self, version: ProtocolVersion, capabilities: ClientCapabilities) {
        self.first.get_or_init(|| {
            let (mut lent, mut version) = (self.lent(capabilities), version);
            if self.are_many {
                lent.sampling.get_or_insert_default();
                lent.elicitation.get_or_insert_default();
                version =
                    std::cmp::max_by(version, ProtocolVersion::LATEST_WITH_INITIALIZE, |a, b| {
                        a.as_str().cmp(b.as_str())
                    });
            }
            ClientConfig::new(lent, protocol::implementation()).with_protocol_version(version)
        });
    }

    pub fn introduction(&self) -> ClientConfig {
        self.first.get().cloned().unwrap_or_else(|| {
            ClientConfig::new(ClientCapabilities::default(), protocol::implementation())
                .with_protocol_version(ProtocolVersion::LATEST_WITH_INITIALIZE)
        })
    }

    /// The latest client with a session, which a server may ask at any time.
    pub fn session(&self) -> watch::Receiver<Option<Peer<RoleServer>>> {
        self.session.subscribe()
    }

    pub fn set_session(&self, peer: Peer<RoleServer>) {
        self.session.send_replace(Some(peer));
    }

    pub fn log_level(&self) -> Option<LoggingLevel> {
        *self.log_level.lock()
    }

    pub fn set_log_level(&self, level: LoggingLevel) {
        *self.log_level.lock() = Some(level);
    }

    pub fn notices(&self) -> Notices {
        Notices(self.notices.subscribe())
    }

    pub fn announce(&self, notification: impl Into<ServerNotification>) {
        // It fails only when nobody listens.
        let _ = self.notices.send(notification.into());
    }

    pub fn announce_lists(&self) {
        self.announce(ToolListChangedNotification::default());
        self.announce(PromptListChangedNotification::default());
        self.announce(ResourceListChangedNotification::default());
    }
}

pub struct Notices(broadcast::Receiver<ServerNotification>);

impl Notices {
    /// A client that falls behind loses the oldest, so that a server's flood costs no memory.
    pub async fn next(&mut self) -> Option<ServerNotification> {
        loop {
            match self.0.recv().await {
                Err(broadcast::error::RecvError::Lagged(_)) => {}
                notice => return notice.ok(),
            }
        }
    }
}
