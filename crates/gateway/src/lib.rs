//! The gateway: memwarden between a client and its model's API.
//!
//! It translates, and keeps a call from the client until [`memwarden::host`] has released it. This crate is
//! internal and its interface may change: programs use `memwarden gateway`.

mod caller;
mod dialect;
mod exchange;
mod notice;
mod prompts;
mod reply;
mod request;
mod routes;
mod stream;
mod upstream;

use std::{io, sync::Arc, time::Duration};

use axum::Router;
use memwarden::{UserId, Warden, host::Thread};
use memwarden_server::{Mount, Refusal, Settings, StartError};
pub use upstream::Upstream;

type Result<T> = std::result::Result<T, Refusal>;

/// What the operator has fixed.
pub struct Options {
    /// The provider.
    pub upstream: Upstream,
    /// The user of a request that names none.
    pub user: Option<UserId>,
    /// What every thread is like, apart from its user and its id.
    pub thread: Thread,
    /// Whether a person types the messages in the user's role.
    pub is_typed: bool,
    /// How long a held call waits for a person.
    pub wait: Duration,
}

struct Gateway {
    options: Options,
    server: Mount,
    prompts: prompts::Prompts,
}

/// Serves the gateway, the console and the server's API until the process is told to stop.
pub fn serve(
    warden: Warden,
    settings: Settings,
    options: Options,
    ready: impl FnOnce(&str) -> io::Result<()>,
) -> std::result::Result<(), StartError> {
    let routes = |server| {
        let gateway = Gateway { options, server, prompts: prompts::Prompts::default() };
        Router::new().fallback(routes::answer).with_state(Arc::new(gateway))
    };
    memwarden_server::serve_with(warden, settings, Some(Box::new(routes)), ready)
}
