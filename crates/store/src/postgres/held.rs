//! A transaction or a snapshot, with what its first round trip brought.

use std::collections::{HashMap, HashSet, VecDeque};

use crate::{Head, JournalRow, Lock, MemoryRow, Need, Record};
use futures_util::future::join;
use memwarden_core::{
    Error, ErrorCode, MemoryId, Result, SessionId, TenantId, ToolName, derivation::Node,
};
use tokio_postgres::Row;

use super::{
    columns::Cells,
    names::key,
    pool::{Lease, Pool},
    statement::{Statement, int},
};

/// A snapshot holds no lock, only the clean-up of old rows, so its reader may take its time.
const IDLE_SNAPSHOT_MILLIS: u128 = 3_600_000;

pub(super) struct Held<'p> {
    pool: &'p Pool,
    /// A snapshot has none until it first reads.
    lease: Option<Lease<'p>>,
    pub audit_id: u64,
    pub fetched: Fetched,
    /// The memories that were looked for and not found.
    pub absent: HashSet<(TenantId, MemoryId)>,
    /// Only where no one else can add edges meanwhile.
    pub lookahead: Option<Lookahead>,
}

/// What came with the lock on a family.
#[derive(Default)]
pub(super) struct Fetched {
    pub session: Option<SessionId>,
    pub head: Option<Head>,
    pub tool: Option<ToolName>,
    pub standing: Vec<Record>,
    pub journal: Vec<JournalRow>,
    pub memories: HashMap<MemoryId, MemoryRow>,
}

/// A node's kind and name, whatever its place.
pub(super) type Name = (u8, String);

/// The edges that were fetched before they were needed.
#[derive(Default)]
pub(super) struct Lookahead {
    pub tenant: Option<TenantId>,
    /// Each heir, after the place from which it derives.
    pub heirs: HashMap<Name, Vec<(u64, Node)>>,
    /// Nodes that have been given as heirs.
    pub expected: VecDeque<Name>,
}

/// Settings last only as long as the transaction, because a pooler lends the connection to others.
fn opening(mode: &str, pool: &Pool, idle_millis: u128) -> String {
    let millis = pool.address.statement_timeout.as_millis();
    format!(
        "BEGIN ISOLATION LEVEL {mode}; SET LOCAL statement_timeout = {millis};
         SET LOCAL idle_in_transaction_session_timeout = {idle_millis}"
    )
}

fn start<'p>(
    pool: &'p Pool,
    opening: &str,
    first: &Statement<'_>,
) -> Result<(Lease<'p>, Vec<Row>)> {
    pool.start(async |client| {
        let (opened, rows) = join(client.batch_execute(opening), first.run(client)).await;
        opened.and(rows)
    })
}

impl<'p> Held<'p> {
    pub fn snapshot(pool: &'p Pool) -> Self {
        Self {
            pool,
            lease: None,
            audit_id: 0,
            fetched: Fetched::default(),
            absent: HashSet::new(),
            lookahead: Some(Lookahead::default()),
        }
    }

    /// Takes the lock, and fetches the family's journal from the place `known` on.
    pub fn lock(pool: &'p Pool, lock: Lock<'_>, known: u64) -> Result<Self> {
        let (mut held, millis) = (Self::snapshot(pool), pool.address.statement_timeout.as_millis());
        // The idle timeout frees the locks of a replica that has frozen or been cut off.
        let (first, idle_millis) = match lock {
            Lock::Tenant(tenant) => (
                Statement::calling("SELECT 0, memwarden.enter_tenant($1)").with(key(tenant)),
                4 * millis,
            ),
            Lock::Family(session, need) => {
                let tool = if let Need::Standing(tool) = need { Some(tool) } else { None };
                (held.fetched.session, held.fetched.tool) = (Some(session.clone()), tool.cloned());
                held.lookahead = None;
                let enter =
                    Statement::calling("SELECT * FROM memwarden.enter_family($1, $2, $3, $4)")
                        .with(key(session))
                        .with(tool.map(key))
                        .with(matches!(need, Need::Memories))
                        .with(int(known));
                (enter, millis)
            }
        };
        let (lease, rows) = start(pool, &opening("READ COMMITTED", pool, idle_millis), &first)?;
        held.lease = Some(lease);
        rows.iter().try_for_each(|row| held.keep(Cells::of(row)))?;
        Ok(held)
    }

    fn keep(&mut self, mut cells: Cells<'_>) -> Result<()> {
        let fetched = &mut self.fetched;
        match (cells.take::<i32>()?, &fetched.head) {
            (0, _) => self.audit_id = cells.count()?,
            (1, _) => fetched.head = Some(cells.head()?),
            (2, _) => fetched.standing.push(cells.record()?),
            (3, Some(head)) => fetched.journal.push(cells.entry(head)?),
            (4, _) => {
                let memory = cells.memory()?;
                fetched.memories.insert(memory.id.clone(), memory);
            }
            _ => {}
        }
        Ok(())
    }

    /// Runs a query, and reads each of its rows.
    pub fn all<T>(
        &mut self,
        query: Statement<'_>,
        mut read: impl FnMut(&mut Cells<'_>) -> Result<T>,
    ) -> Result<Vec<T>> {
        let rows = match &mut self.lease {
            Some(lease) => lease.trip(async |client| query.run(client).await)?,
            none => {
                let opening = opening("REPEATABLE READ READ ONLY", self.pool, IDLE_SNAPSHOT_MILLIS);
                let (lease, rows) = start(self.pool, &opening, &query)?;
                *none = Some(lease);
                rows
            }
        };
        rows.iter().map(|row| read(&mut Cells::of(row))).collect()
    }

    /// Runs a statement that writes. After the last one, in the same round trip, comes the commit.
    pub fn write(&mut self, statement: &Statement<'_>, is_last: bool) -> Result<()> {
        let lease = self.lease.as_mut().ok_or(super::failure::Failure::Closed)?;
        lease.is_inside = !is_last;
        let written = lease.trip(async |client| {
            if !is_last {
                return statement.run(client).await.map(drop);
            }
            let (written, committed) =
                join(statement.run(client), client.batch_execute("COMMIT")).await;
            written.and(committed)
        });
        written.map_err(|failure| {
            if let Some(kind) = failure.taken() {
                let message = format!("another {kind} has just taken this id; give this one its own");
                Error::new(ErrorCode::IdReused, message)
            } else if is_last && failure.is_loss() {
                let message = format!(
                    "the store failed during the commit, so the event may or may not have been recorded; send it again with the same id: {failure}"
                );
                Error::new(ErrorCode::Store, message)
            } else {
                failure.into()
            }
        })
    }
}
