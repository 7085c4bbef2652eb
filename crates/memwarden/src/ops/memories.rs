//! Looking through memories as an operator. Nothing here becomes a session's evidence, so keep it out of prompts.

use memwarden_core::{
    derivation::source_matches,
    keywords,
    memory::{Reader, Search},
    setters,
};
use memwarden_policy::Ranker;
use memwarden_store::{MemoryFilter, Span};

use super::cursor;
use crate::{
    Authority, Cause, Fields, Memory, MemoryId, Page, Recall, Recollection, Result, Scope,
    TenantId, Timestamp, UserId, Warden, Withdrawal, ranking::Query,
};

/// How many versions a history has.
const VERSIONS: usize = 100;

keywords! {
    /// Whether a memory can be recalled, and why not.
    #[non_exhaustive]
    MemoryState, "a memory's state" {
        /// It can be recalled.
        Live = "live",
        /// It was revoked, forgotten or replaced, and can be restored.
        Withdrawn = "withdrawn",
        /// The screen holds it for review. Restoring it releases it.
        Quarantined = "quarantined",
        /// Its expiry has passed.
        Expired = "expired",
        /// Its text is gone for good.
        Erased = "erased",
    }
}

impl MemoryState {
    /// The state of a memory at `now`.
    pub fn of(memory: &Memory, now: Timestamp) -> Self {
        match memory {
            _ if memory.erased => Self::Erased,
            _ if memory.is_quarantined() => Self::Quarantined,
            _ if !memory.is_active() => Self::Withdrawn,
            _ if !memory.is_live(now) => Self::Expired,
            _ => Self::Live,
        }
    }
}

/// Which memories to list. By default, all in every tenant, oldest first.
#[derive(Debug, Clone, Default)]
pub struct MemoryQuery {
    tenant: Option<TenantId>,
    author: Option<UserId>,
    source: Option<String>,
    authority: Option<Authority>,
    scope: Option<Scope>,
    state: Option<MemoryState>,
    contains: Option<String>,
    metadata: Fields,
    newest_first: bool,
    after: Option<String>,
    limit: Option<usize>,
}

impl MemoryQuery {
    setters! {
        /// Only this tenant's.
        tenant: TenantId;
        /// Only this user's.
        author: UserId;
        /// Only those whose source matches this pattern, in which `*` matches anything.
        source: String;
        /// Only those with this authority for their author.
        authority: Authority;
        /// Only those with this scope.
        scope: Scope;
        /// Only those in this state.
        state: MemoryState;
        /// Only those whose text or id has this in it, in any letter case.
        contains: String;
        /// Only those whose metadata has all these fields with these values.
        metadata: Fields;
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

    fn page_size(&self) -> usize {
        self.limit.unwrap_or(Page::<Memory>::DEFAULT_LIMIT).max(1)
    }

    fn matches(&self, memory: &Memory, now: Timestamp) -> bool {
        let has = |part: &String| {
            [memory.text.as_str(), memory.id.as_str()]
                .iter()
                .any(|text| text.to_lowercase().contains(&part.to_lowercase()))
        };
        self.author.as_ref().is_none_or(|author| *author == memory.author)
            && self.source.as_ref().is_none_or(|pattern| source_matches(pattern, &memory.source))
            && self.authority.is_none_or(|authority| authority == memory.authority())
            && self.scope.is_none_or(|scope| scope == memory.scope)
            && self.state.is_none_or(|state| state == MemoryState::of(memory, now))
            && memory.has_metadata(&self.metadata)
            && self.contains.as_ref().is_none_or(has)
    }
}

impl Warden {
    /// One memory, in any state.
    pub fn memory(&self, tenant: impl Into<TenantId>, id: impl Into<MemoryId>) -> Result<Memory> {
        let (tenant, id) = (tenant.into(), id.into());
        tenant.check().and(id.check())?;
        self.reading(|read| read.memory(&tenant, &id))
    }

    /// The versions of a fact, the newest first: a memory, what replaced it, and what those replaced. It has
    /// 100 at most.
    pub fn history(
        &self,
        tenant: impl Into<TenantId>,
        id: impl Into<MemoryId>,
    ) -> Result<Vec<Memory>> {
        let (tenant, id) = (tenant.into(), id.into());
        tenant.check().and(id.check())?;
        self.reading(|read| {
            let (mut all, mut at) = (vec![read.memory(&tenant, &id)?], 0);
            while let Some(memory) = all.get(at).filter(|_| all.len() < VERSIONS).cloned() {
                let is_new = |all: &[Memory], id: &MemoryId| all.iter().all(|own| own.id != *id);
                let mut successor = None;
                for withdrawal in &memory.withdrawn_by {
                    if let Some(Withdrawal { cause: Cause::Replaced { by }, .. }) =
                        read.withdrawal(&tenant, *withdrawal)?
                        && is_new(&all, &by)
                    {
                        successor = read.find_memory(&tenant, &by)?;
                    }
                }
                if let Some(successor) = successor {
                    all.insert(at, successor);
                    continue;
                }
                let mut older = memory.replaces;
                older.retain(|id| is_new(&all, id));
                all.extend(read.memories(&tenant, &older)?);
                at += 1;
            }
            all.truncate(VERSIONS);
            Ok(all)
        })
    }

    /// Memories in the order in which they were stored.
    pub fn memories(&self, query: &MemoryQuery) -> Result<Page<Memory>> {
        let filter = MemoryFilter {
            tenant: query.tenant.clone(),
            author: query.author.clone(),
            source: query.source.clone().filter(|pattern| !pattern.contains('*')),
            active: query
                .state
                .map(|state| matches!(state, MemoryState::Live | MemoryState::Expired)),
            span: Span {
                after: cursor(query.after.as_deref())?,
                newest_first: query.newest_first,
                ..Span::default()
            },
        };
        let (now, limit, mut found) = (self.now(), query.page_size(), Vec::new());
        self.reading(|read| {
            read.each_memory(filter, |row| {
                let (number, memory) = (row.number, self.0.keys.open_memory(row));
                found.extend(query.matches(&memory, now).then_some((memory, number)));
                Ok(found.len() <= limit)
            })
        })?;
        Ok(Page::of(found, limit))
    }

    /// The live memories of any user that best match `words`, among those that `query` lists. It searches
    /// one tenant: the default one, unless the query names another. It ranks as the policy says, or by
    /// BM25 if that takes a vector and there is no embedder.
    pub fn search(&self, words: &str, query: &MemoryQuery) -> Result<Vec<Memory>> {
        let (tenant, now, policy) =
            (query.tenant.clone().unwrap_or_default(), self.now(), self.policy());
        let ranked = match policy.recall().ranker(false, false) {
            Ranker::Vector | Ranker::Hybrid if !self.0.vectors.has_embedder(&policy) => {
                Query::words(words)
            }
            _ => self.query_now(&policy, (words, None))?,
        };
        let admits = |memory: &Memory| memory.is_live(now) && query.matches(memory, now);
        self.reading(|read| ranked.rank(read, (&tenant, None), query.page_size(), admits))
    }

    /// What a recall would give this user in a session that had read nothing weak. Its `session` is not used.
    pub fn preview_recall(
        &self,
        tenant: impl Into<TenantId>,
        user: impl Into<UserId>,
        recall: &Recall,
    ) -> Result<Vec<Recollection>> {
        let (policy, reader) = (self.policy(), Reader::new(tenant.into(), user.into()));
        let search = Search::new(
            &policy,
            &reader,
            recall,
            recall.query.as_deref().unwrap_or_default(),
            Authority::Confirmed,
            self.now(),
        )?;
        let query = match recall.ids {
            Some(_) => Query::words(""),
            None => self.query_now(&policy, (search.query(), recall.vector.as_deref()))?,
        };
        let chosen = self.reading(|read| self.choose(&search, &query, read))?;
        Ok(chosen.into_iter().map(|(memory, label)| memory.recollection(label)).collect())
    }
}
