//! A bounded pool of connections, made as they are needed.

use std::{
    collections::VecDeque,
    process,
    time::{Duration, Instant},
};

use memwarden_core::{Error, ErrorCode, Result, refuse};
use parking_lot::{Condvar, Mutex};
use tokio::runtime::{self, Runtime};
use tokio_postgres::error::SqlState;
use tokio_postgres_rustls::MakeRustlsConnect;

use super::{
    Address,
    failure::Failure,
    link::{Client, Link},
};

/// How much longer than the server's own timeout we wait for it to say that the time is up.
const GRACE: Duration = Duration::from_secs(2);

pub(super) struct Pool {
    pub address: Address,
    tls: MakeRustlsConnect,
    state: Mutex<State>,
    freed: Condvar,
}

struct State {
    process: u32,
    runtime: Option<Runtime>,
    idle: VecDeque<Link>,
    leased: usize,
}

/// A place in the pool, with its connection.
pub(super) struct Lease<'p> {
    pool: &'p Pool,
    link: Option<Link>,
    /// Whether a transaction is open.
    pub is_inside: bool,
    /// How long a round trip may take.
    pub limit: Duration,
}

impl State {
    fn new() -> Self {
        Self { process: process::id(), runtime: None, idle: VecDeque::new(), leased: 0 }
    }

    /// After a fork, the connections and the runtime's thread are the parent's. Even closing them would harm it.
    fn disown_inherited(&mut self) {
        if self.process != process::id() {
            std::mem::forget(std::mem::replace(self, Self::new()));
        }
    }
}

impl Pool {
    pub fn new(address: Address) -> Result<Self> {
        let tls = address.tls.connector()?;
        Ok(Self { address, tls, state: Mutex::new(State::new()), freed: Condvar::new() })
    }

    /// Starts a transaction with `requests`, which must change nothing. If the connection turns out to
    /// have died while it was idle, they are sent again on a new one.
    pub fn start<T>(
        &self,
        requests: impl AsyncFn(&Client) -> Result<T, tokio_postgres::Error>,
    ) -> Result<(Lease<'_>, T)> {
        let mut lease = self.lease()?;
        if lease.link.is_some() {
            match lease.trip(&requests) {
                Ok(answer) => return Ok((lease, answer)),
                // A primary that has become a standby keeps its connections.
                Err(failure)
                    if failure.is_loss()
                        || failure.state() == Some(&SqlState::READ_ONLY_SQL_TRANSACTION) =>
                {
                    // What ended this one has most likely ended the others.
                    lease.link = None;
                    self.state.lock().idle.clear();
                    if matches!(failure, Failure::Silent(_)) {
                        return Err(failure.into());
                    }
                }
                Err(failure) => return Err(failure.into()),
            }
        }
        lease.link = Some(self.connect()?);
        let answer = lease.trip(&requests)?;
        Ok((lease, answer))
    }

    fn lease(&self) -> Result<Lease<'_>> {
        let Address { pool_size, statement_timeout, .. } = self.address;
        let (mut state, deadline) = (self.state.lock(), Instant::now() + statement_timeout);
        state.disown_inherited();
        if self
            .freed
            .wait_while_until(&mut state, |state| state.leased == pool_size, deadline)
            .timed_out()
            && state.leased == pool_size
        {
            refuse!(
                Store,
                "all {pool_size} connections to the store stayed busy for {statement_timeout:.1?}; try again, or raise `pool_size` in the URL"
            );
        }
        state.leased += 1;
        let link = state.idle.pop_front();
        Ok(Lease { pool: self, link, is_inside: true, limit: statement_timeout + GRACE })
    }

    fn connect(&self) -> Result<Link> {
        let failed = |cause: &dyn std::fmt::Display| {
            Error::new(ErrorCode::Store, format!("cannot connect to {}: {cause}", self.address))
        };
        let runtime = match &mut self.state.lock().runtime {
            Some(runtime) => runtime.handle().clone(),
            none => {
                let mut builder = runtime::Builder::new_multi_thread();
                builder
                    .worker_threads(1)
                    .thread_name("memwarden-postgres")
                    .enable_io()
                    .enable_time();
                none.insert(builder.build().map_err(|error| failed(&error))?).handle().clone()
            }
        };
        Link::open(&self.address.config, self.tls.clone(), runtime).map_err(|error| failed(&error))
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        let state = self.state.get_mut();
        state.disown_inherited();
        state.idle.clear();
        // Waiting for its thread would panic inside another runtime.
        if let Some(runtime) = state.runtime.take() {
            runtime.shutdown_background();
        }
    }
}

impl Lease<'_> {
    pub fn trip<T>(
        &mut self,
        requests: impl AsyncFnOnce(&Client) -> Result<T, tokio_postgres::Error>,
    ) -> Result<T, Failure> {
        self.link.as_mut().ok_or(Failure::Closed)?.trip(self.limit, requests)
    }
}

impl Drop for Lease<'_> {
    fn drop(&mut self) {
        if let (Some(link), true) = (&mut self.link, self.is_inside) {
            link.roll_back();
        }
        let link = self.link.take().filter(Link::is_open);
        let mut state = self.pool.state.lock();
        state.idle.extend(link);
        state.leased -= 1;
        self.pool.freed.notify_one();
    }
}
