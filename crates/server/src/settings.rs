//! What the server is started with.

use std::{
    path::PathBuf,
    sync::{Arc, OnceLock},
};

use memwarden::Policy;
use tracing::Level;

use crate::{local::Local, webhook::Webhook};

/// Reads the policy again, or says what is wrong with it.
pub type PolicyLoader = Box<dyn Fn() -> Result<Policy, String> + Send + Sync>;

/// How to serve.
pub struct Settings {
    /// The host and port. Port 0 takes any that is free.
    pub listen: String,
    /// Its own URL, to be set once the port is known. Links lead there if the store knows no console.
    pub address: Arc<OnceLock<String>>,
    /// Set for a local console.
    pub local: Option<Local>,
    /// The PEM files of a certificate chain and of its key.
    pub tls: Option<(PathBuf, PathBuf)>,
    /// Whom to tell when a question opens.
    pub webhook: Option<Webhook>,
    /// Where a reload gets the policy.
    pub policy: PolicyLoader,
    /// How many connections may be open.
    pub connections: usize,
    /// How many requests with events may wait for a worker.
    pub queue: usize,
    /// The least severe of what is logged.
    pub log: Level,
}

impl Settings {
    /// The defaults, for a server that listens here.
    pub fn new(listen: String, policy: PolicyLoader) -> Self {
        Self {
            listen,
            address: Arc::default(),
            local: None,
            tls: None,
            webhook: None,
            policy,
            connections: Self::CONNECTIONS,
            queue: Self::QUEUE,
            log: Level::INFO,
        }
    }

    /// The default for [`Settings::connections`].
    pub const CONNECTIONS: usize = 4096;
    /// The default for [`Settings::queue`].
    pub const QUEUE: usize = 256;
}
