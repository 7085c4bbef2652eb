//! The audit log: a keyed hash chain for each root session, and one for each tenant.

mod export;
mod heads;
mod rows;
mod tally;
mod verify;
mod words;

pub use export::AuditFormat;
pub use heads::AuditHeads;
use memwarden_core::setters;
use memwarden_store::{AuditFilter, AuditRow, Span};
use serde::Serialize;
pub use tally::Tally;
pub use verify::{AuditProblem, AuditReport};

use crate::{
    Fields, Page, Result, SessionId, TenantId, Timestamp, ToolName, UserId, Warden,
    ops::cursor,
    state::{Reading, listing},
};

/// One event or operation. It holds names and codes, and only a salted commitment to any text.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct AuditRecord {
    /// Its number in the store.
    pub id: u64,
    /// When it was made.
    pub time: Timestamp,
    /// Its tenant, unless it concerns the whole store.
    pub tenant: Option<TenantId>,
    /// The event's session.
    pub session: Option<SessionId>,
    /// The session's user, or the person who acted.
    pub user: Option<UserId>,
    /// The event's `op`, or the operation's name.
    pub op: String,
    /// The tool that was called.
    pub tool: Option<ToolName>,
    /// The decision (in shadow mode, the real one), the authority, or `error`.
    pub outcome: Option<String>,
    /// The rest, such as `id`, `reasons`, `floor`, `source` and `memory`.
    pub detail: Fields,
    /// The hash of the policy that was in force.
    pub policy: String,
    /// The root session whose chain it is in; without one, it is in its tenant's.
    pub chain: Option<SessionId>,
    /// Its place in that chain, from 1.
    pub seq: u64,
    /// Its keyed hash, which covers the record before it.
    pub hash: String,
}

impl From<AuditRow> for AuditRecord {
    fn from(row: AuditRow) -> Self {
        fn some<T: From<String>>(text: String) -> Option<T> {
            (!text.is_empty()).then(|| text.into())
        }
        let mut detail: Fields = serde_json::from_str(&row.detail).unwrap_or_default();
        detail.remove(listing::FIELD);
        Self {
            id: row.id,
            time: row.time,
            tenant: some(row.tenant),
            session: some(row.session),
            user: some(row.user),
            op: row.op,
            tool: some(row.tool),
            outcome: some(row.outcome),
            detail,
            policy: row.policy,
            chain: some(row.root),
            seq: row.seq,
            hash: hex::encode(row.hash),
        }
    }
}

/// Which audit records to list. By default, all of them, oldest first.
#[derive(Debug, Clone, Default)]
pub struct AuditQuery {
    tenant: Option<TenantId>,
    session: Option<SessionId>,
    user: Option<UserId>,
    op: Option<String>,
    tool: Option<ToolName>,
    outcome: Option<String>,
    since: Option<Timestamp>,
    until: Option<Timestamp>,
    newest_first: bool,
    after: Option<String>,
    limit: Option<usize>,
}

impl AuditQuery {
    setters! {
        /// Only this tenant's.
        tenant: TenantId;
        /// Only this session's.
        session: SessionId;
        /// Only this user's.
        user: UserId;
        /// Only this event or operation.
        op: String;
        /// Only calls of this tool.
        tool: ToolName;
        /// Only those with this decision or authority, or `error`.
        outcome: String;
        /// Only from this instant on.
        since: Timestamp;
        /// Only before this instant.
        until: Timestamp;
        /// Lists the latest first.
        newest_first: bool;
        /// Starts after the page with this `next`.
        after: String;
    }

    /// How many at most. The default is 100.
    #[must_use]
    pub fn limit(self, limit: usize) -> Self {
        Self { limit: Some(limit), ..self }
    }
}

impl Warden {
    /// Audit records as they are stored. [`Warden::verify_audit`] checks them.
    pub fn audit(&self, query: &AuditQuery) -> Result<Page<AuditRecord>> {
        fn name(name: &Option<impl ToString>) -> Option<String> {
            name.as_ref().map(ToString::to_string)
        }
        let limit = query.limit.unwrap_or(Page::<AuditRecord>::DEFAULT_LIMIT).max(1);
        let mut filter = AuditFilter {
            tenant: name(&query.tenant),
            root: None,
            session: name(&query.session),
            user: name(&query.user),
            op: query.op.as_deref().map(str::to_lowercase),
            tool: name(&query.tool),
            outcome: query.outcome.as_deref().map(str::to_lowercase),
            since: query.since,
            until: query.until,
            span: Span {
                after: cursor(query.after.as_deref())?,
                newest_first: query.newest_first,
                limit: limit.saturating_add(1),
            },
        };
        let rows = self.reading(|read| {
            // Records are indexed by their chain.
            if let Some(session) = &query.session {
                filter.root = Some(
                    read.db.head(session)?.map_or(session.clone(), |head| head.root).to_string(),
                );
            }
            read.db.audit(&filter)
        })?;
        if rows.is_empty() {
            words::check("op", filter.op.as_deref(), AuditRecord::OPS)?;
            words::check("outcome", filter.outcome.as_deref(), AuditRecord::OUTCOMES)?;
        }
        Ok(Page::of(
            rows.into_iter().map(|row| (row.id, row)).map(|(id, row)| (row.into(), id)).collect(),
            limit,
        ))
    }
}

impl Reading<'_> {
    pub(crate) fn each_audit_row(
        &mut self,
        mut filter: AuditFilter,
        mut visit: impl FnMut(&mut Self, AuditRow) -> Result<()>,
    ) -> Result<()> {
        loop {
            let rows = self.db.audit(&filter)?;
            let is_last = rows.len() < filter.span.limit;
            filter.span.after = rows.last().map(|row| row.id);
            rows.into_iter().try_for_each(|row| visit(self, row))?;
            if is_last {
                return Ok(());
            }
        }
    }
}
