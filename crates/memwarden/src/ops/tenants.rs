//! The tenants that a store has. An empty list for a mistyped one would say that all is well.

use std::collections::BTreeSet;

use memwarden_core::{quoted, refuse, suggest};
use memwarden_store::{MemoryFilter, RecordFilter, Span};

use crate::{Result, TenantId, UserId, Warden, state::kind};

impl Warden {
    /// The tenants in which anything has happened, or in which this user has a session. It reads every session's head.
    pub fn tenants(&self, user: Option<&UserId>) -> Result<BTreeSet<TenantId>> {
        self.reading(|read| {
            let mut all = BTreeSet::new();
            if user.is_none() {
                let filter = RecordFilter { kind: kind::CHAIN, ..RecordFilter::default() };
                all.extend(read.db.records(&filter)?.into_iter().map(|row| row.key.tenant));
            }
            read.each_head(None, |_, head| {
                all.extend(user.is_none_or(|user| *user == head.user).then_some(head.tenant));
                Ok(())
            })?;
            all.retain(|tenant| !tenant.as_str().is_empty());
            Ok(all)
        })
    }

    /// Refuses a tenant in which nothing has happened, other than the default one. The error may name a tenant
    /// that this user has, or any if there is no user.
    pub fn check_tenant(&self, tenant: &TenantId, user: Option<&UserId>) -> Result<()> {
        tenant.check()?;
        let memories = MemoryFilter {
            tenant: Some(tenant.clone()),
            span: Span { limit: 1, ..Span::default() },
            ..MemoryFilter::default()
        };
        let is_known = *tenant == TenantId::default()
            || self.reading(|read| {
                Ok(read.db.record(&kind::key(tenant, kind::CHAIN, ""))?.is_some()
                    || !read.db.memories(&memories)?.is_empty()
                    || !read.db.heads(Some(tenant), None, 1)?.is_empty())
            })?;
        if is_known {
            return Ok(());
        }
        let all = self.tenants(user)?;
        let names: Vec<_> = all.iter().map(TenantId::as_str).collect();
        let hint = match suggest(tenant.as_str(), &names) {
            hint if names.is_empty() || hint.len() > 300 => "check its spelling".into(),
            hint => crate::visible(&hint).into_owned(),
        };
        refuse!(NotFound, "there is no tenant {}; {hint}", quoted(tenant))
    }
}
