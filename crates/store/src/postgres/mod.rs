//! The PostgreSQL store, which any number of replicas share.
//!
//! An event's first round trip locks its family and fetches what it reads; its second writes and commits.
//! Nothing outlasts a transaction on the server, neither a lock, a setting nor a prepared statement, so a
//! transaction-mode pooler may stand between.

mod address;
mod certificate;
mod columns;
mod edges;
mod failure;
mod held;
mod link;
mod migrate;
mod names;
mod pool;
mod read;
mod reindex;
mod search;
mod statement;
mod tls;
mod write;
mod writer;

use std::{path::Path, time::Duration};

use crate::{Lock, Read, Store, Transaction};
pub use address::Address;
use memwarden_core::{Result, refuse};
pub use migrate::VERSION;

use self::{held::Held, pool::Pool, statement::Statement};

/// A store in the schema `memwarden` of a database.
pub struct Postgres {
    pool: Pool,
}

impl std::fmt::Debug for Postgres {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Postgres").field(&self.pool.address).finish()
    }
}

impl Postgres {
    /// Connects, and migrates the schema if it is old or, with `create`, missing.
    pub fn open(address: Address, create: bool) -> Result<Self> {
        let pool = Pool::new(address)?;
        migrate::migrate(&pool, create, None)?;
        Ok(Self { pool })
    }

    /// Migrates the schema, and lets `role` use it. Gives the version that it had, or 0.
    pub fn migrate(address: Address, role: Option<&str>) -> Result<u64> {
        migrate::migrate(&Pool::new(address)?, true, role)
    }

    /// What tells this store from any other, by whatever address it is reached.
    pub fn id(&self) -> Result<String> {
        let query = Statement::select("id::text", "store");
        Ok(Held::snapshot(&self.pool).all(query, |cells| cells.text())?.pop().unwrap_or_default())
    }
}

impl Store for Postgres {
    fn begin(&self, lock: Lock<'_>) -> Result<Box<dyn Transaction + '_>> {
        self.resume(lock, &|| u64::MAX)
    }

    fn resume(&self, lock: Lock<'_>, known: &dyn Fn() -> u64) -> Result<Box<dyn Transaction + '_>> {
        Ok(Box::new(Held::lock(&self.pool, lock, known())?))
    }

    fn snapshot(&self) -> Result<Box<dyn Read + '_>> {
        Ok(Box::new(Held::snapshot(&self.pool)))
    }

    fn numbers_densely(&self) -> bool {
        false
    }

    /// Frees the old rows, if this role owns the tables; autovacuum does it otherwise. Rewriting the
    /// files would stop every tenant meanwhile, so that is left to the operator.
    fn purge(&self) -> Result<()> {
        let (mut lease, ()) = self.pool.start(async |client| client.batch_execute("").await)?;
        (lease.is_inside, lease.limit) = (false, Duration::from_secs(3600));
        let vacuum = "VACUUM (SKIP_LOCKED, TRUNCATE false)
            memwarden.memories, memwarden.journal, memwarden.records, memwarden.vectors, memwarden.postings";
        Ok(lease.trip(async |client| client.batch_execute(vacuum).await)?)
    }

    fn backup(&self, _: &Path) -> Result<()> {
        refuse!(
            Store,
            "back a PostgreSQL store up with `pg_dump`, or with `memwarden store copy URL FILE`"
        )
    }
}
