//! Looking through memories as an operator. Nothing here becomes a session's evidence, so keep it out of prompts.

use std::collections::{HashMap, HashSet, hash_map::Entry};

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
    Authority, Cause, Fields, Memory, MemoryId, Page, Recall, Recollection, Result, Scope, Source,
    Target, TenantId, Timestamp, UserId, Warden, Withdrawal, ranking::Query, state::Reading,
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
    withdrawal: Option<u64>,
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
        /// Only those that quote or derive from a source that matches this pattern, in which `*` matches anything.
        source: String;
        /// Only those with this authority for their author.
        authority: Authority;
        /// Only those with this scope.
        scope: Scope;
        /// Only those in this state.
        state: MemoryState;
        /// Only those whose text or id has each of these words in it, in any order and letter case.
        contains: String;
        /// Only those that this withdrawal covers.
        withdrawal: u64;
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

    /// The memories of a tenant that derive from `source`. Nearly all derive from `user` or `agent`, so those
    /// names go by a memory's own source.
    fn heirs(&self, read: &mut Reading<'_>, tenant: &TenantId) -> Result<HashSet<MemoryId>> {
        let is_outside = |pattern: &&String| {
            ![Source::user(), Source::agent()].iter().any(|own| source_matches(pattern, own))
        };
        let Some(pattern) = self.source.as_ref().filter(is_outside) else {
            return Ok(HashSet::new());
        };
        match read.reach(tenant, &Target::Source(pattern.clone()), None) {
            Err(error) if !error.is_fault() => Ok(HashSet::new()),
            reach => Ok(reach?.memories.into_keys().collect()),
        }
    }

    fn matches(&self, warden: &Warden, memory: &Memory, heirs: &HashSet<MemoryId>) -> bool {
        let has = |words: &String| {
            let text = format!("{} {}", memory.text, memory.id).to_lowercase();
            words.to_lowercase().split_whitespace().all(|word| text.contains(word))
        };
        let is_from = |pattern: &String| {
            heirs.contains(&memory.id) || source_matches(pattern, &memory.source)
        };
        self.author.as_ref().is_none_or(|author| *author == memory.author)
            && self.source.as_ref().is_none_or(is_from)
            && self.authority.is_none_or(|authority| authority == warden.authority_of(memory))
            && self.scope.is_none_or(|scope| scope == memory.scope)
            && self.state.is_none_or(|state| state == MemoryState::of(memory, warden.now()))
            && self.withdrawal.is_none_or(|id| memory.withdrawn_by.contains(&id))
            && memory.has_metadata(&self.metadata)
            && self.contains.as_ref().is_none_or(has)
    }
}

impl Warden {
    /// A memory's authority when its author recalls it. Unlike [`Memory::authority`], it counts a curator's confirmation.
    pub fn authority_of(&self, memory: &Memory) -> Authority {
        let author = Reader::new(memory.tenant.clone(), memory.author.clone());
        author.label(&self.policy(), memory).map_or(Authority::External, |label| label.authority())
    }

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
        let mut filter = MemoryFilter {
            tenant: query.tenant.clone(),
            author: query.author.clone(),
            source: None,
            active: query
                .state
                .map(|state| matches!(state, MemoryState::Live | MemoryState::Expired)),
            span: Span {
                after: cursor(query.after.as_deref())?,
                newest_first: query.newest_first,
                limit: 256,
            },
        };
        let (limit, mut found, mut heirs) = (query.page_size(), Vec::new(), HashMap::new());
        self.reading(|read| {
            while found.len() <= limit {
                let rows = read.db.memories(&filter)?;
                let Some(last) = rows.last() else { break };
                filter.span.after = Some(last.number);
                for row in rows {
                    let heirs = match heirs.entry(row.tenant.clone()) {
                        Entry::Occupied(known) => known.into_mut(),
                        Entry::Vacant(new) => new.insert(query.heirs(read, &row.tenant)?),
                    };
                    let (number, memory) = (row.number, self.0.keys.open_memory(row));
                    found.extend(query.matches(self, &memory, heirs).then_some((memory, number)));
                }
            }
            Ok(())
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
        self.reading(|read| {
            let heirs = query.heirs(read, &tenant)?;
            let admits =
                |memory: &Memory| memory.is_live(now) && query.matches(self, memory, &heirs);
            ranked.rank(read, (&tenant, None), query.page_size(), admits)
        })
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
