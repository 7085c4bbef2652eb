//! Bringing the schema up to date. A migration that has been released is never edited; a new one is added.

use std::time::Duration;

use memwarden_core::{Error, ErrorCode, Result, refuse};
use tokio_postgres::error::SqlState;

use super::{
    columns::Cells,
    failure::Failure,
    pool::{Lease, Pool},
    reindex,
    statement::{Statement, int},
};

const MIGRATIONS: &[&str] = &[
    include_str!("migrations/0001_tables.sql"),
    include_str!("migrations/0002_transactions.sql"),
    include_str!("migrations/0003_recall.sql"),
    include_str!("migrations/0004_terms.sql"),
];

/// The version of the schema that this memwarden uses.
pub const VERSION: u64 = MIGRATIONS.len() as u64;

/// The version since which texts have had the terms that they have today.
const TERMS: u64 = 4;

/// How long one migration may take, or the wait for another replica's.
const PATIENCE: Duration = Duration::from_secs(3600);

/// "mwdn", as the first key of a lock. Locks with two keys never meet those of tenants, which have one.
const LOCK: &str = "SELECT pg_advisory_xact_lock(1836541038, 0)";

fn run(lease: &mut Lease<'_>, sql: &str) -> Result<(), Failure> {
    lease.trip(async |client| client.batch_execute(sql).await)
}

fn one<T>(
    lease: &mut Lease<'_>,
    query: &str,
    read: impl FnOnce(&mut Cells<'_>) -> Result<T>,
) -> Result<Option<T>> {
    let rows = lease.trip(async |client| Statement::new(query).run(client).await)?;
    rows.first().map(|row| read(&mut Cells::of(row))).transpose()
}

fn version(lease: &mut Lease<'_>, pool: &Pool) -> Result<u64> {
    // A query of the catalogue sees what another replica has just made; its cache may not.
    let exists = "SELECT FROM pg_catalog.pg_tables WHERE schemaname = 'memwarden' AND tablename = 'migrations'";
    if one(lease, exists, |_| Ok(()))?.is_none() {
        return Ok(0);
    }
    let latest = "SELECT coalesce(max(version), 0) FROM memwarden.migrations";
    let version = one(lease, latest, |cells| cells.count())?.unwrap_or(0);
    if version > VERSION {
        refuse!(
            Store,
            "{} has schema version {version}, which is newer than this memwarden's {VERSION}; upgrade memwarden",
            pool.address
        );
    }
    Ok(version)
}

/// Applies what is missing and grants `role` its rights, all or nothing. Gives the version from before.
pub(super) fn migrate(pool: &Pool, create: bool, role: Option<&str>) -> Result<u64> {
    let begin = "BEGIN ISOLATION LEVEL READ COMMITTED";
    let (mut lease, ()) = pool.start(async |client| client.batch_execute(begin).await)?;
    let lease = &mut lease;
    match version(lease, pool)? {
        VERSION if role.is_none() => return Ok(VERSION),
        0 if !create => refuse!(Store, "{} has no memwarden store", pool.address),
        _ => {}
    }
    lease.limit = PATIENCE;
    run(lease, &format!("SET LOCAL statement_timeout = {}; {LOCK}", PATIENCE.as_millis()))?;
    // Another replica may have come first.
    let before = version(lease, pool)?;
    let failed = |failure: Failure| {
        Error::new(ErrorCode::Store, format!("cannot migrate {}: {failure}", pool.address))
    };
    let extension = extension(lease, pool)?;
    run(lease, &format!("SET LOCAL search_path = {extension}, pg_temp"))?;
    if before == 0 {
        // `IF NOT EXISTS` needs the right to create a schema even where there is one.
        let made = "SELECT FROM pg_namespace WHERE nspname = 'memwarden'";
        if one(lease, made, |_| Ok(()))?.is_none() {
            run(lease, "CREATE SCHEMA memwarden").map_err(failed)?;
        }
        let table = "CREATE TABLE memwarden.migrations (version bigint PRIMARY KEY, applied timestamptz NOT NULL)";
        run(lease, table).map_err(failed)?;
    }
    for (version, sql) in (1..).zip(MIGRATIONS).filter(|(version, _)| *version > before) {
        let version = int(version);
        run(lease, &format!("{sql}; INSERT INTO memwarden.migrations VALUES ({version}, now())"))
            .map_err(failed)?;
    }
    // Last, because today's code knows only today's tables.
    if before < TERMS {
        reindex::afresh(lease)?;
    }
    if let Some(role) = role {
        // Quoting does not stop PostgreSQL from reading this one as "everyone".
        if role == "public" {
            refuse!(Malformed, "name one role to grant the rights to, not `public`");
        }
        let role = format!("\"{}\"", role.replace('"', "\"\""));
        let grants = include_str!("migrations/grants.sql").replace(":role", &role);
        run(lease, &format!("{grants} GRANT USAGE ON SCHEMA {extension} TO {role}"))
            .map_err(failed)?;
    }
    lease.is_inside = false;
    run(lease, "COMMIT").map_err(failed)?;
    Ok(before)
}

/// Checks that the database is one that we can use, and gives the schema that pgvector is in.
fn extension(lease: &mut Lease<'_>, pool: &Pool) -> Result<String> {
    let address = &pool.address;
    let encoding =
        one(lease, "SELECT current_setting('server_encoding')", |cells| cells.text::<String>())?;
    if let Some(encoding) = encoding.filter(|encoding| encoding != "UTF8") {
        refuse!(Store, "{address} has the encoding {encoding}; create one with UTF8");
    }
    let schema =
        "SELECT extnamespace::regnamespace::text FROM pg_extension WHERE extname = 'vector'";
    if let Some(schema) = one(lease, schema, |cells| cells.text())? {
        return Ok(schema);
    }
    if let Err(failure) = run(lease, "CREATE EXTENSION vector") {
        let remedy = match failure.state() {
            Some(&SqlState::INSUFFICIENT_PRIVILEGE) => {
                "have a superuser run `CREATE EXTENSION vector` in it"
            }
            Some(&SqlState::FEATURE_NOT_SUPPORTED | &SqlState::UNDEFINED_FILE) => {
                "install pgvector on the server"
            }
            _ => return Err(failure.into()),
        };
        refuse!(Store, "{address} lacks the extension `vector` (pgvector); {remedy}");
    }
    Ok(one(lease, schema, |cells| cells.text())?.unwrap_or_default())
}
