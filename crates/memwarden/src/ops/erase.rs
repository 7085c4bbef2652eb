//! Erasing memories for good, with every copy of their text.

use std::collections::HashSet;

use aho_corasick::AhoCorasick;
use memwarden_core::{derivation::Node, setters};
use memwarden_store::{Head, MemoryFilter, RecordFilter};
use serde::Serialize;
use serde_json::Value;

use crate::{
    Error, ErrorCode, Memory, MemoryId, Result, SessionId, StandingApproval, Target, TenantId,
    UserId, Warden,
    state::{Reading, Work, kind},
};

/// Text of fewer bytes may turn up by chance, so it is erased only from sessions that wrote or recalled it.
const DISTINCTIVE: usize = 16;

/// What to erase.
#[derive(Debug, Clone)]
pub struct Erase {
    target: Target,
    tenant: TenantId,
    derived: bool,
    dry_run: bool,
    /// It is the author who asks.
    is_own: bool,
}

impl Erase {
    /// One memory.
    pub fn memory(id: impl Into<MemoryId>) -> Self {
        Self {
            target: Target::Memory(id.into()),
            tenant: TenantId::default(),
            derived: false,
            dry_run: false,
            is_own: false,
        }
    }

    /// One memory at its author's word, with the facts that it restates and the author's copies of either.
    /// Nothing of another user's is erased or named, since anyone can write a memory with any text.
    pub fn own_memory(id: impl Into<MemoryId>) -> Self {
        Self { is_own: true, ..Self::memory(id) }
    }

    /// All of a user's memories, sessions and standing approvals.
    pub fn user(user: impl Into<UserId>) -> Self {
        Self { target: Target::User(user.into()), ..Self::memory("") }
    }

    setters! {
        /// The tenant in which to erase.
        tenant: TenantId;
        /// Also every memory that derives from it, whoever's it is.
        derived: bool;
        /// Only tells what would go.
        dry_run: bool;
    }
}

/// What was erased.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Erased {
    /// The memories. Each keeps its id, author and source, so that `why` and `revoke` pass through it.
    pub memories: Vec<MemoryId>,
    /// How many events of sessions had a copy of their text, or were the user's.
    pub events: u64,
    /// How many standing approvals were deleted.
    pub standing: usize,
    /// Other memories that have the same text in them or that these restated, and were left.
    pub copies_left: Vec<MemoryId>,
}

/// Finds copies of the erased texts.
struct Copies {
    any: AhoCorasick,
    distinctive: AhoCorasick,
}

impl Copies {
    fn of(memories: &[Memory]) -> Result<Self> {
        let finder = |shortest: usize| {
            let texts = memories
                .iter()
                .map(|memory| memory.text.trim())
                .filter(|text| text.len() >= shortest);
            AhoCorasick::new(texts).map_err(|error| {
                Error::new(ErrorCode::Limit, format!("too much text to erase at once: {error}"))
            })
        };
        Ok(Self { any: finder(1)?, distinctive: finder(DISTINCTIVE)? })
    }
}

fn has_copy(value: &Value, finder: &AhoCorasick) -> bool {
    match value {
        Value::String(text) => finder.is_match(text),
        Value::Array(items) => items.iter().any(|item| has_copy(item, finder)),
        Value::Object(fields) => {
            fields.iter().any(|(key, item)| finder.is_match(key) || has_copy(item, finder))
        }
        _ => false,
    }
}

impl Warden {
    /// Erases memories and the copies of their text in sessions, then rewrites the store so that no trace
    /// is left in it. That takes time in line with the store's size. Backups are not touched.
    pub fn erase(&self, erase: &Erase) -> Result<Erased> {
        erase.tenant.check()?;
        if erase.dry_run {
            let mut work = self.work(memwarden_store::Lock::Tenant(&erase.tenant), "erase")?;
            work.batch.tenant = erase.tenant.clone();
            return work.erase(erase);
        }
        let (erased, roots) = self.in_tenant("erase", &erase.tenant, |work| {
            Ok((
                work.erase(erase)?,
                work.batch.heads.iter().map(|head| head.root.clone()).collect::<Vec<_>>(),
            ))
        })?;
        roots.iter().for_each(|root| self.0.families.evict(root));
        self.0.store.purge()?;
        Ok(erased)
    }
}

impl Reading<'_> {
    fn doomed(&mut self, Erase { target, tenant, derived, .. }: &Erase) -> Result<Vec<Memory>> {
        let mut ids = Vec::new();
        match target {
            Target::User(user) if !derived => {
                let filter = MemoryFilter {
                    tenant: Some(tenant.clone()),
                    author: Some(user.clone()),
                    ..MemoryFilter::default()
                };
                self.each_memory(filter, |row| {
                    ids.push(row.id);
                    Ok(true)
                })?;
            }
            _ => ids.extend(
                self.reach(tenant, target, if *derived { None } else { Some(0) })?
                    .memories
                    .into_keys(),
            ),
        }
        Ok(self.memories(tenant, &ids)?.into_iter().filter(|memory| !memory.erased).collect())
    }

    /// The roots of the families that wrote or recalled these memories.
    fn families_near(
        &mut self,
        tenant: &TenantId,
        memories: &[Memory],
    ) -> Result<HashSet<SessionId>> {
        let mut sessions: HashSet<_> = memories
            .iter()
            .filter_map(|memory| Some(memory.written.as_ref()?.session.clone()))
            .collect();
        for memory in memories {
            let node = Node::Memory(memory.id.clone());
            let neighbours =
                [self.db.heirs(tenant, &node, u64::MAX)?, self.db.origins(tenant, &node, 0)?]
                    .concat();
            sessions.extend(
                neighbours.into_iter().filter_map(|node| {
                    if let Node::Session(id, _) = node { Some(id) } else { None }
                }),
            );
        }
        sessions
            .iter()
            .filter_map(|session| {
                self.db.head(session).map(|head| head.map(|head| head.root)).transpose()
            })
            .collect()
    }
}

impl Work<'_> {
    fn erase(&mut self, erase: &Erase) -> Result<Erased> {
        let (tenant, keys) = (&erase.tenant, self.keys);
        let user = if let Target::User(user) = &erase.target {
            Some(user.check().map(|()| user)?)
        } else {
            None
        };
        let (memories, only) = match &erase.target {
            Target::Memory(id) if erase.is_own => {
                let (memory, policy) = (self.read().memory(tenant, id)?, self.policy.clone());
                let author = memory.author.clone();
                let mut all = self.read().own_copies(&policy, memory)?;
                all.retain(|memory| !memory.erased);
                (all, Some(author))
            }
            _ => (self.read().doomed(erase)?, None),
        };
        let is_reached = |user: &UserId| only.as_ref().is_none_or(|only| only == user);
        let (copies, near) =
            (Copies::of(&memories)?, self.read().families_near(tenant, &memories)?);
        let mut erased = Erased {
            memories: memories.iter().map(|memory| memory.id.clone()).collect(),
            ..Erased::default()
        };

        let mut heads = Vec::new();
        self.read().each_head(Some(tenant), |_, head| {
            heads.extend((!head.retired).then_some(head));
            Ok(())
        })?;
        for head in heads {
            if Some(&head.user) == user {
                erased.events += head.entries;
                self.retire_even_if_altered(head);
            } else if !is_reached(&head.user) {
                // Its family may have the text of a shared memory in a cache.
                if near.contains(&head.root) && keys.holds(&head) {
                    self.put_head(Head { generation: head.generation + 1, ..head });
                }
            } else if !memories.is_empty() {
                let is_near = near.contains(&head.root);
                erased.events += self.scrub(
                    head,
                    if is_near { &copies.any } else { &copies.distinctive },
                    is_near,
                )?;
            }
        }

        let filter = RecordFilter {
            kind: kind::STANDING,
            tenant: Some(tenant.as_str()),
            ..RecordFilter::default()
        };
        for approval in self.read().records::<StandingApproval>(&filter)? {
            if Some(&approval.user) == user
                || is_reached(&approval.user)
                    && approval
                        .args
                        .values()
                        .chain(approval.under.values())
                        .any(|value| has_copy(value, &copies.distinctive))
            {
                self.batch.deleted.push(kind::key(tenant, kind::STANDING, approval.id));
                erased.standing += 1;
            }
        }

        let gone: HashSet<_> = memories.iter().map(|memory| &memory.id).collect();
        let restated: HashSet<_> = memories.iter().flat_map(|memory| &memory.restates).collect();
        self.read().each_memory(
            MemoryFilter {
                tenant: Some(tenant.clone()),
                author: only.clone(),
                ..MemoryFilter::default()
            },
            |row| {
                let is_copy = copies.distinctive.is_match(&row.text)
                    || (restated.contains(&row.id) && !row.text.is_empty());
                erased.copies_left.extend((is_copy && !gone.contains(&row.id)).then_some(row.id));
                Ok(true)
            },
        )?;
        for mut memory in memories {
            memory.erase();
            self.batch.vectors.push((memory.id.clone(), None));
            self.batch.memories.push(keys.seal_memory(memory)?);
        }
        self.note("target", &erase.target);
        self.note("memories", &erased.memories.len());
        self.note("events", &erased.events);
        Ok(erased)
    }

    /// Deletes a journal. A head that has been altered is not sealed again, so that it stays exposed.
    fn retire_even_if_altered(&mut self, head: Head) {
        if self.keys.holds(&head) { self.retire(head) } else { self.batch.retired.push(head.root) }
    }

    /// Erases the entries of a journal that have a copy, and gives how many did. A family that `is_near` may
    /// have a memory's text in a cache.
    fn scrub(&mut self, head: Head, finder: &AhoCorasick, is_near: bool) -> Result<u64> {
        let mut rows = Vec::new();
        let scanned = self.read().each_entry(&head, 0, |read, at, mut entry| {
            if entry.has_text(|text| finder.is_match(text)) {
                entry.erase();
                rows.push(read.keys.seal_entry(&head, at, &entry)?);
            }
            Ok(())
        });
        if let Err(error) = scanned.and_then(|()| self.read().head(&head.root)) {
            // It has been altered, so it can neither be used nor be searched for copies.
            return if error.is_fault() {
                Err(error)
            } else {
                Ok(head.entries).inspect(|_| self.batch.retired.push(head.root))
            };
        }
        let count = rows.len() as u64;
        if is_near || count > 0 {
            self.batch.journal.append(&mut rows);
            self.put_head(Head { generation: head.generation + 1, ..head });
        }
        Ok(count)
    }
}
