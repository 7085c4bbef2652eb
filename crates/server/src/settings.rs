//! What the server is started with.

use std::path::PathBuf;

use memwarden::Policy;
use tracing::Level;

use crate::webhook::Webhook;

/// Reads the policy again, or says what is wrong with it.
pub type PolicyLoader = Box<dyn Fn() -> Result<Policy, String> + Send + Sync>;

/// How to serve.
pub struct Settings {
    /// The host and port. Port 0 takes any that is free.
    pub listen: String,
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
    /// The default for [`Settings::connections`].
    pub const CONNECTIONS: usize = 4096;
    /// The default for [`Settings::queue`].
    pub const QUEUE: usize = 256;
}
