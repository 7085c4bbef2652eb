//! The sidecar: memwarden behind HTTP, with its console.
//!
//! It decides who may send what, and translates. Every other decision is the [`Warden`]'s, and
//! everything that matters is in the store, so that any replica can serve any request. This crate is
//! internal and its interface may change: programs use `memwarden serve`.

mod api;
mod app;
mod auth;
mod body;
mod console;
mod events;
mod lanes;
mod listen;
mod local;
mod metrics;
mod mount;
mod problem;
mod provenance;
mod routes;
mod settings;
mod tls;
mod tokens;
mod webhook;

use std::{io, net::TcpListener, sync::Arc, time::Duration};

pub use local::Local;
use memwarden::Warden;
pub use mount::{Mount, Refusal};
pub use problem::StartError;
pub use settings::{PolicyLoader, Settings};
pub use tokens::{Grant, Role, Token, Tokens};
pub use tracing::Level;
use tracing_appender::non_blocking::NonBlockingBuilder;
use tracing_subscriber::{filter::Targets, layer::SubscriberExt};
pub use webhook::Webhook;

use crate::app::App;

/// Serves until the process is interrupted or terminated. `ready` is given the URL once it answers.
pub fn serve(
    warden: Warden,
    settings: Settings,
    ready: impl FnOnce(&str) -> io::Result<()>,
) -> Result<(), StartError> {
    serve_with(warden, settings, None, ready)
}

/// The same, with routes for every path that is not the server's own.
pub fn serve_with(
    warden: Warden,
    settings: Settings,
    others: Option<Box<dyn FnOnce(Mount) -> axum::Router>>,
    ready: impl FnOnce(&str) -> io::Result<()>,
) -> Result<(), StartError> {
    // Lines are dropped if nobody reads the log, so that it can never hold up a decision.
    let (log, _flushes) =
        NonBlockingBuilder::default().buffered_lines_limit(4096).finish(io::stderr());
    let logger = tracing_subscriber::fmt().json().flatten_event(true).with_target(false);
    // A database driver's own messages may quote what is stored.
    let own = Targets::new()
        .with_targets([module_path!(), "memwarden_gateway"].map(|own| (own, settings.log)));
    let logger = logger.with_max_level(settings.log).with_writer(log).finish().with(own);
    let _ = tracing::subscriber::set_global_default(logger);

    let (listen, own_url) = (settings.listen.clone(), settings.address.clone());
    let app = Arc::new(App::new(warden, settings)?);
    let listener = TcpListener::bind(&listen)
        .map_err(|error| StartError::new(format!("cannot listen on {listen}: {error}")))?;
    listener.set_nonblocking(true)?;
    let address = listener.local_addr()?;
    if app.tls.is_none() && !address.ip().is_loopback() {
        tracing::warn!("listening beyond loopback without TLS: tokens travel in the clear");
    }
    let url = format!("{}://{address}", if app.tls.is_some() { "https" } else { "http" });
    let _ = own_url.set(url.clone());

    let runtime = tokio::runtime::Builder::new_multi_thread().enable_all().build()?;
    let served = runtime.block_on(async {
        let listener = tokio::net::TcpListener::from_std(listener)?;
        obey_signals(&app)?;
        tokio::spawn(app.clone().keep_up());
        tracing::info!(url, policy = app.warden.policy().hash(), "listening");
        ready(&url)?;
        let (own, forwards) = (routes::router(&app), others.is_some());
        let router = match others {
            Some(others) => mount::beside(own, others(Mount::new(app.clone()))),
            None => own,
        };
        listen::serve(&app, listener, router, forwards).await;
        if let Some(outbox) = &app.outbox {
            outbox.drain().await;
        }
        Ok(())
    });
    runtime.shutdown_timeout(Duration::from_secs(5));
    if let Err(error) = app.warden.record_refusals(Duration::ZERO) {
        tracing::error!(%error, "refused reads are lost, and their sessions' floors stay as they were");
    }
    tracing::info!("stopped");
    served
}

#[cfg(unix)]
fn obey_signals(app: &Arc<App>) -> io::Result<()> {
    use tokio::signal::unix::{SignalKind, signal};
    let (mut interrupt, mut terminate) =
        (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    let (mut hangup, stopping, reloading) =
        (signal(SignalKind::hangup())?, app.clone(), app.clone());
    tokio::spawn(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
        stopping.stop();
    });
    tokio::spawn(async move {
        while hangup.recv().await.is_some() {
            // A reload logs its own outcome.
            let _ = reloading.blocking(lanes::Kind::Queries, |app, _| app.reload()).await;
        }
    });
    Ok(())
}

#[cfg(not(unix))]
fn obey_signals(app: &Arc<App>) -> io::Result<()> {
    let app = app.clone();
    tokio::spawn(async move { tokio::signal::ctrl_c().await.map(|()| app.stop()) });
    Ok(())
}
