//! One connection, driven by the thread that uses it.
//!
//! That thread may be any: a plain one, or one of a server's own runtime. So nothing here starts or blocks
//! on a runtime; the pool's only tells us when a socket is ready.
//!
//! A pool library drives each connection from a task on another thread. That task sends a request as soon as
//! it is queued, so those of one round trip no longer leave together.

use std::{
    collections::HashMap,
    future::poll_fn,
    ops::Deref,
    pin::pin,
    sync::{Arc, OnceLock},
    task::Poll,
    time::Duration,
};

use futures_util::{FutureExt, future::BoxFuture};
use parking_lot::Mutex;
use tokio::runtime::Handle;
use tokio_postgres::{Config, Error, Statement, types::Type};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::failure::Failure;

type Task = BoxFuture<'static, Result<(), Error>>;

/// Whether the server's process was started for this very connection. A pooler starts its own, and at most
/// passes a client's name on with `SET`, which gives the setting another source.
const IS_DIRECT: &str = "SELECT FROM pg_catalog.pg_settings
    WHERE name = 'application_name' AND source = 'client' AND setting = $1";

pub(super) struct Client {
    driver: tokio_postgres::Client,
    /// The statements that are prepared, by their SQL. Unset behind a pooler, which may lend the server's
    /// process to others between transactions.
    pub prepared: OnceLock<Mutex<HashMap<String, Statement>>>,
}

impl Deref for Client {
    type Target = tokio_postgres::Client;

    fn deref(&self) -> &Self::Target {
        &self.driver
    }
}

pub(super) struct Link {
    client: Option<Arc<Client>>,
    /// Reads and writes the socket. It is gone once the connection is.
    wire: Option<Task>,
    /// A rollback that has been sent, and whose answer nobody has waited for.
    rollback: Option<Task>,
    runtime: Handle,
}

fn wait<T>(
    runtime: &Handle,
    limit: Duration,
    work: impl Future<Output = Result<T, Failure>>,
) -> Result<T, Failure> {
    let _entered = runtime.enter();
    // Inside a task, tokio would make the socket yield to a scheduler that is waiting for us.
    let work = tokio::task::coop::unconstrained(tokio::time::timeout(limit, work));
    pollster::block_on(work).unwrap_or(Err(Failure::Silent(limit)))
}

impl Link {
    pub fn open(config: &Config, tls: MakeRustlsConnect, runtime: Handle) -> Result<Self, Failure> {
        // The driver's own timeout covers only the TCP handshake, for each host in turn.
        let hosts = u32::try_from(config.get_hosts().len()).unwrap_or(u32::MAX);
        let limit = config.get_connect_timeout().copied().unwrap_or_default();
        let limit = limit.saturating_mul(hosts.saturating_add(1));
        let (driver, wire) = wait(&runtime, limit, async { Ok(config.connect(tls).await?) })?;
        let client = Some(Client { driver, prepared: OnceLock::new() }.into());
        let mut link = Self { client, wire: Some(wire.boxed()), rollback: None, runtime };
        let name = config.get_application_name().unwrap_or_default();
        link.trip(limit, async |client| {
            if !client.query_typed(IS_DIRECT, &[(&name, Type::TEXT)]).await?.is_empty() {
                client.prepared.get_or_init(Mutex::default);
            }
            Ok(())
        })?;
        Ok(link)
    }

    pub fn is_open(&self) -> bool {
        self.wire.is_some()
    }

    /// One round trip: all that `requests` asks for before it first waits is sent together.
    pub fn trip<T>(
        &mut self,
        limit: Duration,
        requests: impl AsyncFnOnce(&Client) -> Result<T, Error>,
    ) -> Result<T, Failure> {
        let (Some(client), rollback) = (&self.client, self.rollback.take()) else {
            return Err(Failure::Closed);
        };
        let mut work = pin!(async {
            // A pooler may give the next transaction another server, so it must not overtake this one.
            if let Some(rollback) = rollback {
                rollback.await?;
            }
            requests(client).await
        });
        let mut wire = self.wire.take();
        let driven = poll_fn(|context| {
            let mut poll = || work.as_mut().poll(context).map_err(Failure::from);
            let Some(open) = &mut wire else { return Poll::Ready(Err(Failure::Closed)) };
            if let ready @ Poll::Ready(_) = poll() {
                return ready;
            }
            let Poll::Ready(ending) = open.poll_unpin(context) else { return Poll::Pending };
            wire = None;
            // The answer may have come just before the end.
            match work.as_mut().poll(context) {
                Poll::Ready(answer) => Poll::Ready(answer.map_err(Failure::from)),
                Poll::Pending => {
                    Poll::Ready(Err(ending.map_or_else(Failure::from, |()| Failure::Closed)))
                }
            }
        });
        let outcome = wait(&self.runtime, limit, driven);
        self.wire = wire.filter(|_| !outcome.as_ref().is_err_and(Failure::is_loss));
        outcome
    }

    /// Ends the transaction and frees its locks, at no round trip's cost.
    pub fn roll_back(&mut self) {
        let Some(client) = self.client.clone() else { return };
        let mut rollback = async move { client.batch_execute("ROLLBACK").await }.boxed();
        if (&mut rollback).now_or_never().is_some() {
            self.wire = None;
        }
        self.rollback = Some(rollback);
        self.send();
    }

    fn send(&mut self) {
        let _entered = self.runtime.enter();
        let ended =
            |wire: &mut Task| tokio::task::coop::unconstrained(wire).now_or_never().is_some();
        self.wire.take_if(ended);
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        // Without a client the driver says goodbye, which keeps the server's log clean.
        (self.client, self.rollback) = (None, None);
        self.send();
    }
}
