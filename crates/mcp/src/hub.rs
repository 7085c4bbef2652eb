//! Everything that the clients of one proxy share.

use std::{sync::Arc, time::Duration};

use futures::future::join_all;
use rmcp::model::{ServerCapabilities, ServerConfig};

use crate::{
    asking::Asker, clients::Clients, exchange::Exchanges, lists::Upstreams, memory,
    prompts::Prompts, protocol, resources::Resources, servers::Server, sessions::Sessions,
    tools::Tools, upstream::Upstream,
};

/// How long a client's handshake waits for the servers' own. Clients give up after about ten seconds.
const GREETING: Duration = Duration::from_secs(5);

pub struct Hub {
    pub upstreams: Upstreams,
    pub clients: Arc<Clients>,
    pub sessions: Arc<Sessions>,
    pub exchanges: Exchanges,
    pub asker: Asker,
    pub tools: Arc<Tools>,
    pub prompts: Arc<Prompts>,
    pub resources: Arc<Resources>,
}

impl Hub {
    pub fn new(
        sessions: Sessions,
        servers: Vec<Server>,
        timeout: Duration,
        has_memory: bool,
        approve_with: String,
        many_clients: bool,
    ) -> Arc<Self> {
        let (clients, sessions) = (Arc::new(Clients::new(many_clients)), Arc::new(sessions));
        let upstream = |server| Upstream::new(server, timeout, clients.clone(), sessions.clone());
        let upstreams = Upstreams(servers.into_iter().map(upstream).collect());
        Arc::new(Self {
            exchanges: Exchanges::default(),
            asker: Asker::new(sessions.clone(), approve_with),
            tools: Tools::new(upstreams.clone(), sessions.clone(), has_memory).into(),
            prompts: Prompts::new(upstreams.clone(), sessions.clone()).into(),
            resources: Resources::new(upstreams.clone(), sessions.clone()).into(),
            upstreams,
            clients,
            sessions,
        })
    }

    /// Starts the servers, and waits a little for them to say what they can do.
    pub async fn start(&self) {
        join_all(self.upstreams.iter().map(|upstream| upstream.link_within(GREETING))).await;
    }

    /// What the servers can do between them. One that has yet to start may turn out to do anything.
    pub fn greeting(&self) -> ServerConfig {
        let mut can = ServerCapabilities::default();
        can.tools.get_or_insert_default().list_changed = Some(true);
        let mut instructions =
            Vec::from_iter(self.tools.has_memory.then_some(memory::INSTRUCTIONS.into()));
        for link in self.upstreams.iter().map(|upstream| upstream.current()) {
            let may =
                |has: fn(&ServerCapabilities) -> bool| link.as_ref().is_none_or(|l| has(l.can()));
            if may(|can| can.prompts.is_some()) {
                can.prompts.get_or_insert_default().list_changed = Some(true);
            }
            if may(|can| can.resources.is_some()) {
                can.resources.get_or_insert_default().list_changed = Some(true);
            }
            if may(|can| can.resources.as_ref().is_some_and(|can| can.subscribe == Some(true))) {
                can.resources.get_or_insert_default().subscribe = Some(true);
            }
            if may(|can| can.logging.is_some()) {
                can.logging.get_or_insert_default();
            }
            if may(|can| can.completions.is_some()) {
                can.completions.get_or_insert_default();
            }
            instructions.extend(link.and_then(|link| link.info.instructions.clone()));
        }
        let mut greeting = ServerConfig::new(can).with_server_info(protocol::implementation());
        greeting.instructions = (!instructions.is_empty()).then(|| instructions.join("\n\n"));
        greeting
    }

    pub async fn close(&self) {
        join_all(self.upstreams.iter().map(|upstream| upstream.close())).await;
    }
}
