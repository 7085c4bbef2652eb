//! The long part of an erasure: its copies in sessions and marks, and the rest of its memories.

use std::collections::BTreeSet;

use memwarden_core::session::{Change, Entry, Mark};
use memwarden_store::{Head, RecordFilter};
use memwarden_text::leaks::secrets_in;
use serde::{Deserialize, Serialize};

use super::{
    copies::{Copies, gone_names},
    pending::{FEW, Job, ROW, STEP, cost},
};
use crate::{
    Memory, Result, SessionId, Target, UserId, Warden,
    state::{Reading, Work, kind},
};

/// How many heads, marks or memories are looked at in one view of the store.
const PAGE: usize = 256;

/// What an erasure needs to go on. Its JSON is part of the stored format.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Erasing {
    /// The texts of the memories whose rows are erased already.
    pub texts: Vec<String>,
    /// The roots of the families that wrote or recalled any of the memories.
    pub near: BTreeSet<SessionId>,
    /// The roots of the families whose journals go whole.
    pub retired: BTreeSet<SessionId>,
    /// The only user whose things it reaches, if the author asked for it.
    pub only: Option<UserId>,
}

impl Erasing {
    pub fn reaches(&self, user: &UserId) -> bool {
        self.only.as_ref().is_none_or(|only| only == user)
    }

    /// Whether a text that a session left outside its journal has a copy.
    pub fn is_copied(
        &self,
        read: &mut Reading<'_>,
        copies: &Copies,
        (session, text): (&SessionId, &str),
    ) -> Result<bool> {
        Ok(copies.are_in(text, true)
            && (copies.are_in(text, false)
                || read.db.head(session)?.is_some_and(|head| self.near.contains(&head.root))))
    }

    /// The places of the entries with a copy, from this one on. `None` if the journal has been altered, so
    /// that it can neither be used nor be searched.
    fn places(
        &self,
        read: &mut Reading<'_>,
        copies: &Copies,
        head: &Head,
        from: u64,
    ) -> Result<Option<Vec<u64>>> {
        let (is_near, is_reached) = (self.near.contains(&head.root), self.reaches(&head.user));
        // Another user's family has a shared memory's text if that has a secret.
        let counts = |entry: &Entry| is_reached || matches!(entry.change, Change::Recalled { .. });
        let mut places = Vec::new();
        let scanned = read.each_entry(head, from, |_, at, entry| {
            let is_copy = counts(&entry) && copies.are_in(&entry.whole_text(), is_near);
            places.extend(is_copy.then_some(at));
            Ok(())
        });
        match scanned {
            Err(error) if error.is_fault() => Err(error),
            scanned => Ok((scanned.is_ok() && read.keys.holds(head)).then_some(places)),
        }
    }
}

impl Warden {
    /// Does all that an erasure has left but the purge, and gives how many events had a copy.
    pub(super) fn scrub(&self, job: &Job, erasing: &Erasing, is_dry: bool) -> Result<u64> {
        let (tenant, mut copies) = (&job.tenant, Copies::new());
        erasing.texts.iter().for_each(|text| copies.add(text));
        for ids in job.memories.chunks(PAGE) {
            let memories = self.reading(|read| read.memories(tenant, ids))?;
            memories.iter().for_each(|memory| copies.add(&memory.text));
        }
        let events = self.scrub_journals(job, erasing, &copies, is_dry)?;
        if is_dry {
            return Ok(events);
        }
        self.scrub_marks(job, erasing, &copies)?;
        self.in_steps(tenant, &erasing.retired, |work, root| {
            work.drop_journal(root).map(|()| STEP / FEW)
        })?;
        // Last, because their texts are what a search after a crash looks for.
        self.in_steps(tenant, job.memories.chunks(FEW), |work, ids| {
            let memories = work.read().memories(tenant, ids)?;
            memories.into_iter().map(|memory| work.erase_memory(memory)).sum()
        })?;
        self.in_steps(tenant, &erasing.near, |work, root| work.reload(root).map(|()| 0))?;
        erasing.near.union(&erasing.retired).for_each(|root| self.0.families.evict(root));
        self.0.grants.clear();
        Ok(events)
    }

    fn scrub_journals(
        &self,
        job: &Job,
        erasing: &Erasing,
        copies: &Copies,
        is_dry: bool,
    ) -> Result<u64> {
        let (mut after, mut events) = (None, 0);
        while !copies.is_empty() {
            let mut found = Vec::new();
            after = self.reading(|read| {
                let heads = read.db.heads(Some(&job.tenant), after.as_ref(), PAGE)?;
                let last = heads.last().map(|head| head.root.clone());
                for head in heads {
                    let is_reached = erasing.reaches(&head.user);
                    if head.retired
                        || erasing.retired.contains(&head.root)
                        || !(is_reached || erasing.near.contains(&head.root))
                    {
                        continue;
                    }
                    let places = erasing.places(read, copies, &head, 0)?;
                    let count = places.as_ref().map_or(head.entries, |all| all.len() as u64);
                    events += if is_reached { count } else { 0 };
                    if count > 0 && !is_dry && (is_reached || places.is_some()) {
                        found.push((head, places));
                    }
                }
                Ok(last)
            })?;
            // A family is done whole, since a decision must see all of its gaps or none.
            self.in_steps(&job.tenant, &found, |work, (seen, places)| {
                let stored = work.read().db.head(&seen.root)?;
                let Some(head) = stored.filter(|head| !head.retired) else { return Ok(0) };
                let later = erasing.places(&mut work.read(), copies, &head, seen.entries)?;
                let Some((places, later)) = places.as_ref().zip(later) else {
                    return work.drop_journal(&head.root).map(|()| STEP / FEW);
                };
                let mut done = 0;
                for at in places.iter().chain(&later) {
                    let mut entry = work.read().entry(&head, *at)?;
                    done += ROW + entry.whole_text().len();
                    entry.erase();
                    work.batch.journal.push(work.keys.seal_entry(&head, *at, &entry)?);
                }
                work.put_head(Head { generation: head.generation + 1, ..head });
                Ok(done)
            })?;
            found.iter().for_each(|(head, _)| self.0.families.evict(&head.root));
            if after.is_none() {
                break;
            }
        }
        Ok(events)
    }

    /// A mark loses the name of its source, and keeps its floor.
    fn scrub_marks(&self, job: &Job, erasing: &Erasing, copies: &Copies) -> Result<()> {
        let (tenant, mut after) = (job.tenant.as_str(), String::new());
        loop {
            let mut found = Vec::new();
            let last = self.reading(|read| {
                let rows = read.db.records(&RecordFilter {
                    kind: kind::MARK,
                    tenant: Some(tenant),
                    after: Some((tenant, &after)),
                    limit: Some(PAGE),
                    ..RecordFilter::default()
                })?;
                for row in &rows {
                    let Some(mark) = read.keys.open_record::<Mark>(row) else { continue };
                    if matches!(&job.target, Target::User(user) if *user == mark.user)
                        || (erasing.reaches(&mark.user)
                            && erasing.is_copied(
                                read,
                                copies,
                                (&mark.session, mark.source.as_str()),
                            )?)
                    {
                        found.push(row.key.clone());
                    }
                }
                Ok(rows.last().map(|row| row.key.name.clone()))
            })?;
            self.in_steps(&job.tenant, found, |work, key| {
                let Some(mut mark) = work.read().record::<Mark>(&key)? else { return Ok(0) };
                mark.erase();
                work.put(key, "", &mark.topic(), &mark).map(|()| 0)
            })?;
            let Some(last) = last else { return Ok(()) };
            after = last;
        }
    }
}

impl Work<'_> {
    /// Erases a memory's row, and gives how much work that is.
    pub(super) fn erase_memory(&mut self, mut memory: Memory) -> Result<usize> {
        if memory.erased {
            return Ok(0);
        }
        // With the key, a PIN could be worked out from its hash. Only an import is worth that.
        let is_noted = memory.written.is_none()
            || (memory.secrets.is_empty() && secrets_in(&memory.text, true).is_empty());
        if let Some(name) = gone_names(self.keys, &memory).first().filter(|_| is_noted) {
            self.put(kind::key(&memory.tenant, kind::GONE, name), "", "", &())?;
        }
        let done = cost(&memory);
        memory.erase();
        self.batch.vectors.push((memory.id.clone(), None));
        self.put_memory(memory).map(|_| done)
    }

    /// Makes every process load a family again, since it may have a memory's text in a cache.
    pub(super) fn reload(&mut self, root: &SessionId) -> Result<()> {
        let head = self.read().db.head(root)?;
        if let Some(head) = head.filter(|head| !head.retired && self.keys.holds(head)) {
            self.put_head(Head { generation: head.generation + 1, ..head });
        }
        Ok(())
    }
}
