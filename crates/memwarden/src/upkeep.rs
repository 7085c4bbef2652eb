//! Work on a whole store: listing an older one's rows, retiring keys, and taking up a restored one.

use std::collections::{BTreeMap, BTreeSet};

use memwarden_core::{refuse, session::Change};
use memwarden_store::{Batch, Head, JournalRow, MemoryRow, Record, RecordKey};

use crate::{
    MemoryId, Result, SessionId, TenantId, Warden,
    place::{is_listed, key_checks},
    state::{Walk, Work, kind, listing, whole_store},
};

/// How many rows one record of an inventory lists, and how many families one transaction recovers.
const AT_ONCE: usize = 2000;

/// How often the store is gone through, before another process is blamed for what is left.
const ROUNDS: usize = 3;

/// What has a seal under an earlier key.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Stale {
    Family(SessionId),
    Memory(MemoryId),
    /// By kind and name.
    Record(String, String),
}

impl Warden {
    /// Lists the rows of a store whose audit log does not, because version 0.1.0 made it.
    pub(crate) fn take_inventory(&self) -> Result<()> {
        if self.reading(|read| Ok(is_listed(&key_checks(read.db)?, read.keys)))?
            || self.0.store.is_read_only()
        {
            return Ok(());
        }
        let mut found = BTreeMap::<TenantId, Vec<_>>::new();
        let mut list = |tenant: TenantId, batch: Batch| {
            found
                .entry(tenant.clone())
                .or_default()
                .extend(listing::of(&Batch { tenant, ..batch }, false));
        };
        self.reading(|read| {
            let to = &mut |Batch { tenant, memories, records, edges, .. }| {
                for row in memories {
                    list(row.tenant.clone(), Batch { memories: vec![row], ..Batch::default() });
                }
                for row in records {
                    list(row.key.tenant.clone(), Batch { records: vec![row], ..Batch::default() });
                }
                list(tenant, Batch { edges, ..Batch::default() });
                Ok(())
            };
            let mut walk = Walk { from: read.db, to };
            walk.memories(false).and(walk.records()).and(walk.edges())
        })?;
        for (tenant, rows) in &found {
            for rows in rows.chunks(AT_ONCE) {
                let listed = self.in_tenant("inventory", tenant, |work| {
                    work.note(listing::FIELD, &listing::encode(rows));
                    Ok(())
                });
                // A tenant whose chain has been altered must not keep the store from being verified.
                listed.or_else(|error| if error.is_fault() { Err(error) } else { Ok(()) })?;
            }
        }
        let key = kind::key(&whole_store(), kind::KEY_CHECK, self.0.keys.name());
        self.in_step(&whole_store(), |work| work.put(key, "", "", &true))
    }

    /// Seals every row again under the last key, and gives how many that were. The earlier keys can then be taken
    /// out of the list, and a row that is sealed with one gains no authority.
    ///
    /// Others may go on using the store, if all of them seal with the last key. Run [`Warden::verify_audit`]
    /// first: an older row that was put back is taken as it is. Open the store again afterwards.
    pub fn retire_keys(&self) -> Result<usize> {
        let mut resealed = 0;
        for round in 0.. {
            let stale = self.stale()?;
            if stale.is_empty() {
                break;
            } else if round == ROUNDS {
                refuse!(
                    Key,
                    "another process still seals with an earlier key; put the new key last in every list, restart each, and try again"
                );
            }
            for (tenant, rows) in &stale {
                self.in_steps(tenant, rows, |work, row| {
                    let (rows, bytes) = work.reseal(row)?;
                    resealed += rows;
                    Ok(bytes)
                })?;
            }
        }
        self.in_tenant("retire_keys", &whole_store(), |work| {
            let checks = key_checks(work.read().db)?;
            work.batch.deleted.extend(checks.into_iter().map(|check| check.key));
            work.put(kind::key(&whole_store(), kind::KEY_CHECK, work.keys.name()), "", "", &true)?;
            work.put(
                kind::key(&whole_store(), kind::RETIRED_KEYS, ""),
                "",
                "",
                &work.keys.retiring()?,
            )?;
            work.note("resealed", &resealed);
            Ok(resealed)
        })
    }

    fn stale(&self) -> Result<BTreeMap<TenantId, BTreeSet<Stale>>> {
        let (keys, mut found) = (&self.0.keys, BTreeMap::<TenantId, BTreeSet<Stale>>::new());
        let mut add = |tenant, stale| _ = found.entry(tenant).or_default().insert(stale);
        self.reading(|read| {
            // A row that no head leads to cannot be sealed again, and is never read.
            read.each_head(None, |read, head| {
                let mut is_stale = keys.reseal(&head).is_some();
                if keys.holds(&head) && !head.retired && !is_stale {
                    is_stale = !journal_to_reseal(read, &head)?.is_empty();
                }
                is_stale.then(|| add(head.tenant, Stale::Family(head.root)));
                Ok(())
            })?;
            let to = &mut |batch: Batch| {
                for row in batch.memories.into_iter().filter(|row| keys.reseal(row).is_some()) {
                    add(row.tenant, Stale::Memory(row.id));
                }
                for Record { key, .. } in
                    batch.records.into_iter().filter(|row| keys.reseal(row).is_some())
                {
                    (key.kind != kind::KEY_CHECK)
                        .then(|| add(key.tenant, Stale::Record(key.kind, key.name)));
                }
                Ok(())
            };
            let mut walk = Walk { from: read.db, to };
            walk.memories(false).and(walk.records())
        })?;
        Ok(found)
    }

    /// Takes up a store that has been restored from a backup, and gives how many open sessions it had, not
    /// counting children. Each may since have read weak text, or used a request or an approval. So its floor
    /// falls, and a call is held until it is requested or approved again. Standing approvals stay.
    pub fn recover(&self) -> Result<usize> {
        let mut open = BTreeMap::<TenantId, Vec<SessionId>>::new();
        self.reading(|read| {
            read.each_head(None, |_, head| {
                open.entry(head.tenant).or_default().extend((head.open > 0).then_some(head.root));
                Ok(())
            })
        })?;
        for (tenant, roots) in &open {
            for roots in roots.chunks(AT_ONCE) {
                self.in_step(tenant, |work| {
                    work.tell(roots.iter().map(|root| (root, Change::Restored)))
                })?;
            }
        }
        let sessions = open.values().map(Vec::len).sum();
        self.in_tenant("recover", &whole_store(), |work| {
            work.note("sessions", &sessions);
            Ok(sessions)
        })
    }
}

/// The entries of a journal that hold under an earlier key, with their new seals.
fn journal_to_reseal(read: &mut crate::state::Reading<'_>, head: &Head) -> Result<Vec<JournalRow>> {
    let mut rows = Vec::new();
    let walked = read.each_entry_row(head, 0, |read, row, _| {
        rows.extend(read.keys.reseal(&row).map(|seal| JournalRow { seal, ..row }));
        Ok(())
    });
    // A journal that has been altered stays so.
    walked.or_else(|error| if error.is_fault() { Err(error) } else { Ok(()) }).map(|()| rows)
}

impl Work<'_> {
    /// Gives how many rows that took, and about how many bytes.
    fn reseal(&mut self, stale: &Stale) -> Result<(usize, usize)> {
        let (tenant, keys) = (self.batch.tenant.clone(), self.keys);
        match stale {
            Stale::Family(root) => {
                let head = self.read().db.head(root)?.filter(|head| keys.holds(head));
                let Some(head) = head else { return Ok((0, 0)) };
                let rows = if head.retired {
                    Vec::new()
                } else {
                    journal_to_reseal(&mut self.read(), &head)?
                };
                let done = (rows.len() + 1, rows.iter().map(|row| row.body.len()).sum());
                self.batch.journal.extend(rows);
                self.put_head(head);
                Ok(done)
            }
            Stale::Memory(id) => {
                let row = self.read().db.memories_by_id(&tenant, std::slice::from_ref(id))?.pop();
                let row = row.and_then(|row| Some(MemoryRow { seal: keys.reseal(&row)?, ..row }));
                let done = row.as_ref().map_or((0, 0), |row| (1, row.text.len()));
                self.batch.memories.extend(row);
                Ok(done)
            }
            Stale::Record(kind, name) => {
                let row = self.read().db.record(&RecordKey {
                    tenant,
                    kind: kind.clone(),
                    name: name.clone(),
                })?;
                let row = row.and_then(|row| Some(Record { seal: keys.reseal(&row)?, ..row }));
                let done = row.as_ref().map_or((0, 0), |row| (1, row.body.len()));
                self.batch.records.extend(row);
                Ok(done)
            }
        }
    }
}
