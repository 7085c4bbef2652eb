//! Queries.

use std::sync::LazyLock;

use memwarden_core::{
    MemoryId, Result, SessionId, Source, TenantId,
    derivation::{Edge, Node},
};
use rusqlite::{OptionalExtension, params, types::Value};

use super::{
    Held,
    columns::{self, AUDIT, HEAD, MEMORY, RECORD, Select, all, bytes, count, int, text},
    fault, search, vectors,
};
use crate::{
    AuditFilter, AuditRow, Head, Hit, JournalRow, MemoryFilter, MemoryRow, Ranking, Read, Record,
    RecordFilter, RecordKey,
};

impl Read for Held<'_> {
    fn head(&mut self, session: &SessionId) -> Result<Option<Head>> {
        static QUERY: LazyLock<String> = LazyLock::new(|| {
            format!("SELECT {HEAD} FROM sessions JOIN families USING (root) WHERE session = ?")
        });
        let mut query = self.prepare_cached(&QUERY).map_err(fault)?;
        query.query_row([session.as_str()], columns::head).optional().map_err(fault)
    }

    fn heads(
        &mut self,
        tenant: Option<&TenantId>,
        after: Option<&SessionId>,
        limit: usize,
    ) -> Result<Vec<Head>> {
        let select =
            Select::new(HEAD, "families").named("tenant = ?", tenant).named("root > ?", after);
        select.sorted(self, "root", limit, columns::head).map_err(fault)
    }

    fn sessions(
        &mut self,
        after: Option<&SessionId>,
        limit: usize,
    ) -> Result<Vec<(TenantId, SessionId, SessionId)>> {
        let select = Select::new("tenant, session, root", "sessions JOIN families USING (root)")
            .named("session > ?", after);
        select
            .sorted(self, "session", limit, |row| Ok((text(row, 0)?, text(row, 1)?, text(row, 2)?)))
            .map_err(fault)
    }

    fn journal(&mut self, head: &Head, from: u64, limit: usize) -> Result<Vec<JournalRow>> {
        let query = "SELECT seq, body, salt, seal FROM journal WHERE root = ? AND seq >= ? ORDER BY seq LIMIT ?";
        all(self, query, params![head.root.as_str(), int(from), int(limit)], |row| {
            let (tenant, root) = (head.tenant.clone(), head.root.clone());
            Ok(JournalRow {
                tenant,
                root,
                seq: count(row, 0)?,
                body: text(row, 1)?,
                salt: bytes(row, 2)?,
                seal: bytes(row, 3)?,
            })
        })
        .map_err(fault)
    }

    fn memories_by_id(&mut self, tenant: &TenantId, ids: &[MemoryId]) -> Result<Vec<MemoryRow>> {
        let mut query = self
            .prepare_cached(&format!("SELECT {MEMORY} FROM memories WHERE tenant = ? AND id = ?"))
            .map_err(fault)?;
        let rows = ids
            .iter()
            .map(|id| query.query_row([tenant.as_str(), id.as_str()], columns::memory).optional());
        rows.filter_map(rusqlite::Result::transpose).collect::<rusqlite::Result<_>>().map_err(fault)
    }

    fn memories(&mut self, filter: &MemoryFilter) -> Result<Vec<MemoryRow>> {
        // Without an author no index has the order, and sorting a whole tenant for each page is quadratic.
        let tenant = if filter.author.is_some() { "tenant = ?" } else { "+tenant = ?" };
        let select = Select::new(MEMORY, "memories")
            .named(tenant, &filter.tenant)
            .named("author = ?", &filter.author);
        let select = select.named("source = ?", &filter.source).and("+active = ?", filter.active);
        select.spanned(self, filter.span, columns::memory).map_err(fault)
    }

    fn twins(&mut self, tenant: &TenantId, fingerprint: i64) -> Result<Vec<MemoryRow>> {
        let query = format!(
            "SELECT {MEMORY} FROM memories WHERE fingerprint = ? AND active = 1 AND +tenant = ? LIMIT 16"
        );
        all(self, &query, params![fingerprint, tenant.as_str()], columns::memory).map_err(fault)
    }

    fn rank(
        &mut self,
        ranking: &Ranking<'_>,
        admits: &dyn Fn(&MemoryRow) -> bool,
    ) -> Result<Vec<Hit>> {
        search::rank(self, self.copies, ranking, admits).map_err(fault)
    }

    fn vectors(&mut self, tenant: &TenantId, ids: &[MemoryId]) -> Result<Vec<Option<Vec<f32>>>> {
        ids.iter().map(|id| vectors::of(self, tenant, id).map_err(fault)).collect()
    }

    fn heirs(&mut self, tenant: &TenantId, node: &Node, until: u64) -> Result<Vec<Node>> {
        let query = "SELECT heir_kind, heir, heir_at FROM edges
                     WHERE tenant = ? AND origin_kind = ? AND origin = ? AND origin_at > ? AND origin_at <= ?";
        let (kind, name, at) = node.parts();
        let after = if matches!(node, Node::Session(..)) { int(at) } else { -1 };
        all(self, query, params![tenant.as_str(), kind, name, after, int(until)], columns::node)
            .map_err(fault)
    }

    fn origins(&mut self, tenant: &TenantId, node: &Node, since: u64) -> Result<Vec<Node>> {
        let query = "SELECT origin_kind, origin, origin_at FROM edges INDEXED BY edges_by_heir
                     WHERE tenant = ? AND heir_kind = ? AND heir = ? AND heir_at >= ? AND heir_at < ? ORDER BY heir_at";
        let (kind, name, at) = node.parts();
        let before = if matches!(node, Node::Session(..)) { int(at) } else { 1 };
        all(self, query, params![tenant.as_str(), kind, name, int(since), before], columns::node)
            .map_err(fault)
    }

    fn edges(
        &mut self,
        after: Option<&(TenantId, Edge)>,
        limit: usize,
    ) -> Result<Vec<(TenantId, Edge)>> {
        const KEY: &str = "tenant, origin_kind, origin, origin_at, heir_kind, heir, heir_at";
        let mut values = Vec::<Value>::new();
        if let Some((tenant, edge)) = after {
            values.push(tenant.to_string().into());
            for (kind, name, at) in [edge.origin.parts(), edge.heir.parts()] {
                values.extend([kind.into(), name.to_owned().into(), int(at).into()]);
            }
        }
        let select =
            Select::new(KEY, "edges").and(&format!("({KEY}) > (?, ?, ?, ?, ?, ?, ?)"), values);
        let edge = |row: &rusqlite::Row<'_>| {
            Ok((
                text(row, 0)?,
                Edge { origin: columns::node_at(row, 1)?, heir: columns::node_at(row, 4)? },
            ))
        };
        select.sorted(self, KEY, limit, edge).map_err(fault)
    }

    fn sources(&mut self, tenant: &TenantId, prefix: &str) -> Result<Vec<Source>> {
        // No byte of UTF-8 is 0xff, so that ends the range of what starts with the prefix.
        let query = "SELECT DISTINCT origin FROM edges
                     WHERE tenant = ?1 AND origin_kind = ?2 AND origin >= ?3 AND origin < ?3 || x'ff'";
        all(self, query, params![tenant.as_str(), Node::SOURCE, prefix], |row| text(row, 0))
            .map_err(fault)
    }

    fn kinds(&mut self) -> Result<Vec<String>> {
        all(self, "SELECT DISTINCT kind FROM records ORDER BY kind", &[], |row| text(row, 0))
            .map_err(fault)
    }

    fn record(&mut self, key: &RecordKey) -> Result<Option<Record>> {
        let query =
            format!("SELECT {RECORD} FROM records WHERE kind = ? AND tenant = ? AND name = ?");
        Ok(all(self, &query, params![key.kind, key.tenant.as_str(), key.name], columns::record)
            .map_err(fault)?
            .pop())
    }

    fn records(&mut self, filter: &RecordFilter<'_>) -> Result<Vec<Record>> {
        let limit = filter.limit.unwrap_or(usize::MAX);
        if let RecordFilter {
            kind,
            tenant: Some(tenant),
            user: Some(user),
            topic: Some(topic),
            after: None,
            ..
        } = filter
        {
            // Every decision below its floor comes this way.
            static QUERY: LazyLock<String> = LazyLock::new(|| {
                format!(
                    "SELECT {RECORD} FROM records WHERE kind = ? AND tenant = ? AND user = ? AND topic = ? ORDER BY name LIMIT ?"
                )
            });
            return all(
                self,
                &QUERY,
                params![kind, tenant, user, topic, int(limit)],
                columns::record,
            )
            .map_err(fault);
        }
        let select = Select::new(RECORD, "records")
            .named("kind = ?", [filter.kind])
            .named("tenant = ?", filter.tenant);
        let select = select.named("user = ?", filter.user).named("topic = ?", filter.topic);
        let select = match filter.after {
            Some((tenant, name)) if filter.tenant == Some(tenant) => {
                select.named("name > ?", [name])
            }
            after => select
                .named("(tenant, name) > (?, ?)", after.into_iter().flat_map(<[&str; 2]>::from)),
        };
        select.sorted(self, "tenant, name", limit, columns::record).map_err(fault)
    }

    fn audit(&mut self, filter: &AuditFilter) -> Result<Vec<AuditRow>> {
        let select = (Select::new(AUDIT, "audit")
            .named("tenant = ?", &filter.tenant)
            .named("root = ?", &filter.root))
        .named("session = ?", &filter.session)
        .named("user = ?", &filter.user)
        .named("op = ?", &filter.op)
        .named("tool = ?", &filter.tool)
        .named("outcome = ?", &filter.outcome)
        .and("time >= ?", filter.since.map(|time| int(time.millis())))
        .and("time < ?", filter.until.map(|time| int(time.millis())));
        select.spanned(self, filter.span, columns::audit).map_err(fault)
    }
}
