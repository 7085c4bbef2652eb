//! Long lists, a page at a time.

use memwarden_core::{quoted, setters};
use memwarden_store::{Record, RecordFilter};
use serde::{Serialize, de::DeserializeOwned};

use crate::{Error, ErrorCode, Result, TenantId, UserId, state::Reading};

/// Part of a list.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Page<T> {
    /// Its items.
    pub items: Vec<T>,
    /// If there are more, the `after` of the query for the next page.
    pub next: Option<String>,
}

impl<T> From<Vec<T>> for Page<T> {
    fn from(items: Vec<T>) -> Self {
        Self { items, next: None }
    }
}

impl<T> Page<T> {
    /// The same page with each item changed.
    pub fn map<U>(self, change: impl FnMut(T) -> U) -> Page<U> {
        Page { items: self.items.into_iter().map(change).collect(), next: self.next }
    }

    pub(crate) const DEFAULT_LIMIT: usize = 100;

    /// A page from up to one more item than `limit`, each with the position that follows it.
    pub(crate) fn of(mut found: Vec<(T, impl Serialize)>, limit: usize) -> Self {
        let has_more = found.len() > limit;
        found.truncate(limit);
        let next = found
            .last()
            .filter(|_| has_more)
            .and_then(|(_, at)| serde_json::to_vec(at).ok())
            .map(hex::encode);
        Self { items: found.into_iter().map(|(item, _)| item).collect(), next }
    }
}

/// The position in a page's `next`.
pub(crate) fn cursor<P: DeserializeOwned>(after: Option<&str>) -> Result<Option<P>> {
    let parse = |after: &str| {
        let position = hex::decode(after).ok().and_then(|json| serde_json::from_slice(&json).ok());
        position.ok_or_else(|| {
            Error::new(
                ErrorCode::Malformed,
                format!("`after`: {} is not the `next` of a page", quoted(after)),
            )
        })
    };
    after.map(parse).transpose()
}

/// Whose questions, standing approvals or withdrawals to list. By default, everyone's in every tenant.
#[derive(Debug, Clone, Default)]
pub struct UserQuery {
    tenant: Option<TenantId>,
    user: Option<UserId>,
    after: Option<String>,
    limit: Option<usize>,
}

impl UserQuery {
    setters! {
        /// Only this tenant's.
        tenant: TenantId;
        /// Only this user's.
        user: UserId;
        /// Starts after the page with this `next`.
        after: String;
    }

    /// How many at most. The default is 100.
    #[must_use]
    pub fn limit(self, limit: usize) -> Self {
        Self { limit: Some(limit), ..self }
    }

    /// As [`UserQuery::page`], from the highest name down. The store lists only upwards, so it reads them all.
    pub(super) fn page_backwards<T>(
        &self,
        read: &mut Reading<'_>,
        kind: &str,
        mut open: impl FnMut(&mut Reading<'_>, &Record) -> Result<Option<T>>,
    ) -> Result<Page<T>> {
        let limit = self.limit.unwrap_or(Page::<T>::DEFAULT_LIMIT).max(1);
        let (tenant, user) =
            (self.tenant.as_ref().map(TenantId::as_str), self.user.as_ref().map(UserId::as_str));
        let before: Option<String> = cursor(self.after.as_deref())?;
        let mut rows =
            read.db.records(&RecordFilter { kind, tenant, user, ..Default::default() })?;
        rows.retain(|row| before.as_ref().is_none_or(|before| row.key.name < *before));
        rows.sort_unstable_by(|a, b| a.key.name.cmp(&b.key.name));
        let mut found = Vec::new();
        while let Some(row) = rows.pop().filter(|_| found.len() <= limit) {
            found.extend(open(read, &row)?.map(|item| (item, row.key.name)));
        }
        Ok(Page::of(found, limit))
    }

    /// A page of what `open` makes of the records of a kind. Names before `first` are passed over.
    pub(super) fn page<T>(
        &self,
        read: &mut Reading<'_>,
        (kind, first): (&str, &str),
        mut open: impl FnMut(&mut Reading<'_>, &Record) -> Result<Option<T>>,
    ) -> Result<Page<T>> {
        let limit = self.limit.unwrap_or(Page::<T>::DEFAULT_LIMIT).max(1);
        let (tenant, user) =
            (self.tenant.as_ref().map(TenantId::as_str), self.user.as_ref().map(UserId::as_str));
        let mut after: Option<(String, String)> = cursor(self.after.as_deref())?;
        let mut found = Vec::new();
        while found.len() <= limit {
            let from = after.as_ref().map(|(tenant, name)| (tenant.as_str(), name.as_str()));
            let rows = read.db.records(&RecordFilter {
                kind,
                tenant,
                user,
                topic: None,
                after: from,
                limit: Some(limit.min(200) + 1),
            })?;
            let Some(last) = rows.last() else { break };
            after = Some((last.key.tenant.to_string(), last.key.name.as_str().max(first).into()));
            for row in rows.iter().filter(|row| row.key.name.as_str() > first) {
                if found.len() <= limit {
                    found.extend(
                        open(read, row)?
                            .map(|item| (item, (row.key.tenant.clone(), row.key.name.clone()))),
                    );
                }
            }
        }
        Ok(Page::of(found, limit))
    }
}
