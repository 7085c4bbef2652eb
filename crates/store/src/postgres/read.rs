//! Queries.

use std::collections::HashMap;

use crate::{
    AuditFilter, AuditRow, Head, Hit, JournalRow, MemoryFilter, MemoryRow, Ranking, Read, Record,
    RecordFilter, RecordKey,
};
use memwarden_core::{
    MemoryId, Result, SessionId, Source, TenantId,
    derivation::{Edge, Node},
};

use super::{
    columns::{AUDIT, ENTRY, HEAD, HEIR, MEMORY, ORIGIN, RECORD},
    held::{Fetched, Held},
    names::{self, key},
    search,
    statement::{Statement, int},
};

/// How many memories are asked for in one statement, so that each stays well within its timeout.
const AT_ONCE: usize = 1000;

impl Held<'_> {
    /// Those of these memories that exist, as they are now.
    pub fn stored(
        &mut self,
        wanted: &[(&TenantId, &MemoryId)],
    ) -> Result<HashMap<(TenantId, MemoryId), MemoryRow>> {
        let mut found = HashMap::new();
        for some in wanted.chunks(AT_ONCE) {
            let query = Statement::new(format!(
                "SELECT {MEMORY} FROM unnest($1, $2) wanted (of_tenant, with_id), LATERAL (
                     SELECT * FROM memwarden.memories WHERE tenant = of_tenant AND id = with_id OFFSET 0
                 ) memories"
            ))
            .with(some.iter().map(|(tenant, _)| key(*tenant)).collect::<Vec<_>>())
            .with(some.iter().map(|(_, id)| key(*id)).collect::<Vec<_>>());
            let rows = self.all(query, |cells| cells.memory())?;
            found.extend(rows.into_iter().map(|row| ((row.tenant.clone(), row.id.clone()), row)));
        }
        Ok(found)
    }
}

impl Fetched {
    fn journal(&self, head: &Head, from: u64, limit: usize) -> Option<Vec<JournalRow>> {
        let first = self.journal.first().filter(|first| first.root == head.root)?;
        let start = usize::try_from(from.checked_sub(first.seq)?).ok()?;
        let rows = self.journal.get(start..start.checked_add(limit)?)?;
        (rows.first()?.seq == from).then(|| rows.to_vec())
    }

    fn memories(&self, tenant: &TenantId, ids: &[MemoryId]) -> Option<Vec<MemoryRow>> {
        let row = |id| self.memories.get(id).filter(|row| row.tenant == *tenant).cloned();
        ids.iter().map(row).collect()
    }

    fn standing(&self, filter: &RecordFilter<'_>) -> Option<Vec<Record>> {
        let (head, tool) = (self.head.as_ref()?, self.tool.as_ref()?);
        let RecordFilter { kind: "standing", tenant, user, topic, after: None, limit: None } =
            *filter
        else {
            return None;
        };
        ([tenant?, user?, topic?] == [head.tenant.as_str(), head.user.as_str(), tool.as_str()])
            .then(|| self.standing.clone())
    }
}

impl Read for Held<'_> {
    fn head(&mut self, session: &SessionId) -> Result<Option<Head>> {
        if self.fetched.session.as_ref() == Some(session) {
            return Ok(self.fetched.head.clone());
        }
        let query =
            Statement::select(HEAD, "sessions JOIN memwarden.families USING (tenant, root)")
                .then(" AND session = ", key(session));
        Ok(self.all(query, |cells| cells.head())?.pop())
    }

    fn heads(
        &mut self,
        tenant: Option<&TenantId>,
        after: Option<&SessionId>,
        limit: usize,
    ) -> Result<Vec<Head>> {
        let query = Statement::select(HEAD, "families")
            .and("tenant =", tenant.map(key))
            .and("root >", after.map(key));
        self.all(query.sorted("root", limit), |cells| cells.head())
    }

    fn sessions(
        &mut self,
        after: Option<&SessionId>,
        limit: usize,
    ) -> Result<Vec<(TenantId, SessionId, SessionId)>> {
        let columns = "memwarden.whole(tenant), memwarden.whole(session), memwarden.whole(root)";
        let query = Statement::select(columns, "sessions").and("session >", after.map(key));
        self.all(query.sorted("session", limit), |cells| {
            Ok((cells.text()?, cells.text()?, cells.text()?))
        })
    }

    fn journal(&mut self, head: &Head, from: u64, limit: usize) -> Result<Vec<JournalRow>> {
        if let Some(rows) = self.fetched.journal(head, from, limit) {
            return Ok(rows);
        }
        let query = Statement::select(ENTRY, "journal")
            .then(" AND tenant = ", key(&head.tenant))
            .then(" AND root = ", key(&head.root))
            .then(" AND seq >= ", int(from));
        self.all(query.sorted("seq", limit), |cells| cells.entry(head))
    }

    fn memories_by_id(&mut self, tenant: &TenantId, ids: &[MemoryId]) -> Result<Vec<MemoryRow>> {
        if let Some(rows) = self.fetched.memories(tenant, ids) {
            return Ok(rows);
        }
        let found = self.stored(&ids.iter().map(|id| (tenant, id)).collect::<Vec<_>>())?;
        let mut rows = Vec::new();
        for name in ids.iter().map(|id| (tenant.clone(), id.clone())) {
            match found.get(&name) {
                Some(row) => rows.push(row.clone()),
                None => drop(self.absent.insert(name)),
            }
        }
        Ok(rows)
    }

    fn memories(&mut self, filter: &MemoryFilter) -> Result<Vec<MemoryRow>> {
        let query = Statement::select(MEMORY, "memories")
            .and("tenant =", filter.tenant.as_ref().map(key))
            .and("author =", filter.author.as_ref().map(key))
            .and("source =", filter.source.as_ref().map(key))
            .and("active =", filter.active);
        self.all(query.spanned("number", filter.span), |cells| cells.memory())
    }

    fn twins(&mut self, tenant: &TenantId, fingerprint: i64) -> Result<Vec<MemoryRow>> {
        let query = Statement::select(MEMORY, "memories")
            .then(" AND active AND tenant = ", key(tenant))
            .then(" AND fingerprint = ", fingerprint);
        // The sum keeps the planner from walking the whole tenant in order.
        self.all(query.sorted("number + 0", 16), |cells| cells.memory())
    }

    fn rank(
        &mut self,
        ranking: &Ranking<'_>,
        admits: &dyn Fn(&MemoryRow) -> bool,
    ) -> Result<Vec<Hit>> {
        search::rank(self, ranking, admits)
    }

    fn vectors(&mut self, tenant: &TenantId, ids: &[MemoryId]) -> Result<Vec<Option<Vec<f32>>>> {
        let mut vectors = Vec::new();
        for some in ids.chunks(AT_ONCE) {
            let query = Statement::new(
                "SELECT (
                     SELECT vector::real[] FROM memwarden.memories m
                     JOIN memwarden.vectors v ON v.tenant = $1 AND v.memory = m.number
                     WHERE m.tenant = $1 AND m.id = wanted.id
                 ) FROM unnest($2) WITH ORDINALITY wanted (id, place) ORDER BY place",
            );
            let query = query.with(key(tenant)).with(some.iter().map(key).collect::<Vec<_>>());
            vectors.extend(self.all(query, |cells| cells.take::<Option<Vec<f32>>>())?);
        }
        Ok(vectors)
    }

    fn heirs(&mut self, tenant: &TenantId, node: &Node, until: u64) -> Result<Vec<Node>> {
        self.heirs_of(tenant, node, until)
    }

    fn origins(&mut self, tenant: &TenantId, node: &Node, since: u64) -> Result<Vec<Node>> {
        let (kind, name, at) = node.parts();
        let query = Statement::select(ORIGIN, "edges")
            .then(" AND tenant = ", key(tenant))
            .then(" AND heir_kind = ", int(kind))
            .then(" AND heir = ", key(name))
            .then(" AND heir_at >= ", int(since))
            .then(" AND heir_at < ", if matches!(node, Node::Session(..)) { int(at) } else { 1 })
            .sql(" ORDER BY heir_at, origin_kind, origin, origin_at");
        self.all(query, |cells| cells.node())
    }

    fn edges(
        &mut self,
        after: Option<&(TenantId, Edge)>,
        limit: usize,
    ) -> Result<Vec<(TenantId, Edge)>> {
        const KEY: &str = "tenant, origin_kind, origin, origin_at, heir_kind, heir, heir_at";
        let mut query =
            Statement::select(&format!("memwarden.whole(tenant), {ORIGIN}, {HEIR}"), "edges");
        if let Some((tenant, edge)) = after {
            query = query.then(&format!(" AND ({KEY}) > ("), key(tenant));
            for (kind, name, at) in [edge.origin.parts(), edge.heir.parts()] {
                query = query.then(", ", int(kind)).then(", ", key(name)).then(", ", int(at));
            }
            query.push(")");
        }
        self.all(query.sorted(KEY, limit), |cells| {
            Ok((cells.text()?, Edge { origin: cells.node()?, heir: cells.node()? }))
        })
    }

    fn sources(&mut self, tenant: &TenantId, prefix: &str) -> Result<Vec<Source>> {
        let query = Statement::new(
            "SELECT memwarden.whole(origin) FROM memwarden.edges
             WHERE tenant = $1 AND origin_kind = $2 AND origin >= $3 AND starts_with(origin, $3)
             GROUP BY origin ORDER BY origin",
        );
        let start = std::borrow::Cow::from(names::start(prefix));
        let query = query.with(key(tenant)).with(int(Node::SOURCE)).with(start);
        let mut sources: Vec<Source> = self.all(query, |cells| cells.text())?;
        sources.retain(|source| source.as_str().starts_with(prefix));
        Ok(sources)
    }

    fn kinds(&mut self) -> Result<Vec<String>> {
        let query = Statement::select("memwarden.whole(kind)", "records");
        self.all(query.sql(" GROUP BY kind ORDER BY kind"), |cells| cells.text())
    }

    fn record(&mut self, name: &RecordKey) -> Result<Option<Record>> {
        let query = Statement::select(RECORD, "records")
            .then(" AND kind = ", key(&name.kind))
            .then(" AND tenant = ", key(&name.tenant))
            .then(" AND name = ", key(&name.name));
        Ok(self.all(query, |cells| cells.record())?.pop())
    }

    fn records(&mut self, filter: &RecordFilter<'_>) -> Result<Vec<Record>> {
        if let Some(standing) = self.fetched.standing(filter) {
            return Ok(standing);
        }
        let query = Statement::select(RECORD, "records")
            .then(" AND kind = ", key(filter.kind))
            .and("tenant =", filter.tenant.map(key))
            .and(r#""user" ="#, filter.user.map(key))
            .and("topic =", filter.topic.map(key));
        let query = match filter.after {
            Some((tenant, name)) if filter.tenant == Some(tenant) => {
                query.then(" AND name > ", key(name))
            }
            Some((tenant, name)) => {
                query.then(" AND (tenant, name) > (", key(tenant)).then(", ", key(name)).sql(")")
            }
            None => query,
        };
        self.all(query.sorted("tenant, name", filter.limit.unwrap_or(usize::MAX)), |cells| {
            cells.record()
        })
    }

    fn audit(&mut self, filter: &AuditFilter) -> Result<Vec<AuditRow>> {
        let query = Statement::select(AUDIT, "audit")
            .and("tenant =", filter.tenant.as_ref().map(key))
            .and("root =", filter.root.as_ref().map(key))
            .and("session =", filter.session.as_ref().map(key))
            .and(r#""user" ="#, filter.user.as_ref().map(key))
            .and("op =", filter.op.as_ref().map(key))
            .and("tool =", filter.tool.as_ref().map(key))
            .and("outcome =", filter.outcome.as_ref().map(key))
            .and("time >=", filter.since.map(|time| int(time.millis())))
            .and("time <", filter.until.map(|time| int(time.millis())));
        self.all(query.spanned("id", filter.span), |cells| cells.audit())
    }
}
