//! The proxy's own process: its signals, its log and its tasks.

use std::{fmt::Display, io::Write};

#[cfg(unix)]
pub async fn told_to_stop() -> std::io::Result<()> {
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
pub async fn told_to_stop() -> std::io::Result<()> {
    tokio::signal::ctrl_c().await
}

/// Standard output is the client's. Standard error may be closed, which `eprintln!` would panic at.
pub fn log(message: impl Display) {
    let message = message.to_string();
    let _ = writeln!(std::io::stderr(), "memwarden: {}", memwarden::visible(&message));
}

/// Runs a task from a destructor, which may be running because the runtime has gone.
pub fn spawn(task: impl Future<Output = ()> + Send + 'static) {
    if let Ok(runtime) = tokio::runtime::Handle::try_current() {
        runtime.spawn(task);
    }
}
