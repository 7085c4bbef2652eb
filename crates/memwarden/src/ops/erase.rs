//! Erasing memories for good, with every copy of their text.

use std::collections::{BTreeSet, HashSet};

use memwarden_core::{derivation::Node, setters};
use memwarden_store::{Head, MemoryFilter, RecordFilter};
use memwarden_text::json;
use serde::Serialize;

use super::{
    copies::Copies,
    pending::{FEW, Job, ROW, STEP, Task},
    scrub::Erasing,
};
use crate::{
    Memory, MemoryId, Policy, Result, Source, StandingApproval, Target, TenantId, UserId, Warden,
    state::{Reading, Work, kind},
};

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
    /// One memory, with the user's sentences that were kept for it and the older versions that it replaced.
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
    /// Other memories that have the same text in them or restate or were restated by these, and were left.
    pub copies_left: Vec<MemoryId>,
}

/// What an erasure starts with.
struct Plan {
    erased: Erased,
    erasing: Erasing,
    standing: Vec<StandingApproval>,
}

impl Warden {
    /// Erases memories and the copies of their text in sessions, then rewrites the store so that no trace
    /// is left in it. No recall returns them from the start. The rest takes time in line with the store's
    /// size, blocks no writer, and is finished after a crash. Backups are not touched.
    pub fn erase(&self, erase: &Erase) -> Result<Erased> {
        let Erase { tenant, target, dry_run, .. } = erase;
        tenant.check()?;
        let plan = self.reading(|read| Plan::new(read, &self.policy(), erase));
        // To erase a user is not to empty their files.
        let is_named = matches!(target, Target::Memory(_)) && !dry_run;
        let blocks = plan.iter().filter(|_| is_named).flat_map(|plan| &plan.erased.memories);
        let blocks = self.in_files(tenant, blocks, true)?;
        let (mut erased, job) = if *dry_run {
            let Plan { erased, erasing, .. } = plan?;
            let ids = erased.memories.clone();
            (erased, Job::new((tenant, target), self.now(), ids, Task::Erase(erasing))?)
        } else {
            self.in_tenant("erase", tenant, |work| {
                work.drop_unproved_prompts()?;
                plan?.begin(work, erase)
            })?
        };
        if let Task::Erase(erasing) = &job.task {
            erased.events += self.scrub(&job, erasing, *dry_run)?;
        }
        if !dry_run {
            self.end_erasure(job)?;
        }
        self.edit_files(tenant, &blocks).map(|()| erased)
    }
}

impl Plan {
    fn new(read: &mut Reading<'_>, policy: &Policy, erase: &Erase) -> Result<Self> {
        let (tenant, mut erasing, mut erased) =
            (&erase.tenant, Erasing::default(), Erased::default());
        let mut memories = match &erase.target {
            Target::Memory(id) if erase.is_own => {
                let memory = read.memory(tenant, id)?;
                erasing.only = Some(memory.author.clone());
                read.own_copies(policy, memory)?
            }
            _ => read.doomed(erase)?,
        };
        if let Target::Memory(id) = &erase.target {
            read.add_history(tenant, &mut memories, |one| erase.is_own || one.id == *id)?;
        }
        memories.retain(|memory| !memory.erased);
        erased.memories = memories.iter().map(|memory| memory.id.clone()).collect();
        let user = if let Target::User(user) = &erase.target { Some(user) } else { None };
        if user.is_some() {
            read.each_head(Some(tenant), |_, head| {
                if Some(&head.user) == user && !head.retired {
                    erased.events += head.entries;
                    erasing.retired.insert(head.root);
                }
                Ok(())
            })?;
        }

        let (mut copies, mut sessions) = (Copies::new(), HashSet::new());
        // What only derives from the target may restate anything else.
        let is_named =
            |one: &&Memory| !erase.derived || erase.target == Target::Memory(one.id.clone());
        let mut related: HashSet<_> =
            memories.iter().filter(is_named).flat_map(|one| one.restates.clone()).collect();
        for memory in &memories {
            copies.add(&memory.text);
            sessions.extend(memory.written.as_ref().map(|written| written.session.clone()));
            let node = Node::Memory(memory.id.clone());
            let heirs = read.db.heirs(tenant, &node, u64::MAX)?;
            for node in heirs.into_iter().chain(read.db.origins(tenant, &node, 0)?) {
                match node {
                    Node::Session(id, _) => drop(sessions.insert(id)),
                    Node::Memory(id) => {
                        let other = read.find_memory(tenant, &id)?;
                        related.extend(
                            other.filter(|one| one.restates.contains(&memory.id)).map(|_| id),
                        );
                    }
                    _ => {}
                }
            }
        }
        for session in &sessions {
            erasing.near.extend(read.db.head(session)?.map(|head| head.root));
        }

        let gone: HashSet<_> = erased.memories.iter().collect();
        let (author, mut left) = (erasing.only.clone(), Vec::new());
        let filter = MemoryFilter { tenant: Some(tenant.clone()), author, ..Default::default() };
        read.each_memory(filter, |row| {
            let stays = !gone.contains(&row.id) && !row.text.is_empty();
            if stays && (related.contains(&row.id) || copies.are_in(&row.text, false)) {
                left.push(row.id);
            }
            Ok(true)
        })?;

        let authors: HashSet<_> = memories.iter().map(|memory| &memory.author).collect();
        let (tenant, mut standing) = (Some(tenant.as_str()), Vec::new());
        let filter = RecordFilter { kind: kind::STANDING, tenant, ..RecordFilter::default() };
        for approval in read.records::<StandingApproval>(&filter)? {
            let mut text = approval.source.as_ref().map(Source::to_string).unwrap_or_default();
            for value in approval.args.values().chain(approval.under.values()) {
                json::leaves(value, &mut |leaf| text.extend(["\n", &leaf.text()]));
            }
            // Trust in a sender is given in no session.
            let is_copied = match approval.source {
                Some(_) => copies.are_in(&text, authors.contains(&approval.user)),
                None => erasing.is_copied(read, &copies, (&approval.session, &text))?,
            };
            if Some(&approval.user) == user || (is_copied && erasing.reaches(&approval.user)) {
                standing.push(approval);
            }
        }
        (erased.copies_left, erased.standing) = (left, standing.len());
        Ok(Self { erased, erasing, standing })
    }

    /// Puts it in force, and does as much as one step may.
    fn begin(self, work: &mut Work<'_>, erase: &Erase) -> Result<(Erased, Job)> {
        let Self { erased, mut erasing, standing } = self;
        standing.iter().try_for_each(|approval| work.delete_standing(approval))?;
        for root in &erasing.retired {
            // A head that has been altered is not sealed again, so that it stays exposed.
            if let Some(head) = work.read().db.head(root)?.filter(|head| work.keys.holds(head)) {
                work.put_head(Head { retired: true, open: 0, ..head });
            }
        }
        let (mut rest, mut done) = (erased.memories.as_slice(), 0);
        while done < STEP
            && let Some(ids) = rest.split_off(..FEW.min(rest.len())).filter(|ids| !ids.is_empty())
        {
            for memory in work.read().memories(&erase.tenant, ids)? {
                erasing.texts.push(memory.text.clone());
                done += work.erase_memory(memory)?;
            }
        }
        let mut near = erasing.near.difference(&erasing.retired).take(STEP / ROW);
        near.try_for_each(|root| work.reload(root))?;
        work.note("target", &erase.target);
        work.note("memories", &erased.memories.len());
        let job = Job::new(
            (&erase.tenant, &erase.target),
            work.now,
            rest.to_vec(),
            Task::Erase(erasing),
        )?;
        job.store(work)?;
        Ok((erased, job))
    }
}

impl Reading<'_> {
    fn doomed(&mut self, Erase { target, tenant, derived, .. }: &Erase) -> Result<Vec<Memory>> {
        let mut ids = Vec::new();
        match target {
            Target::User(user) if !derived => {
                user.check()?;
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
            _ => ids
                .extend(self.reach(tenant, target, (!derived).then_some(0))?.memories.into_keys()),
        }
        self.memories(tenant, &ids)
    }

    /// Adds what the store kept unasked because of the memories that are named: the user's sentences that they
    /// restate, and the older versions that they replaced. What only derives from the target brings none.
    fn add_history(
        &mut self,
        tenant: &TenantId,
        all: &mut Vec<Memory>,
        is_named: impl Fn(&Memory) -> bool,
    ) -> Result<()> {
        let mut seen: BTreeSet<_> = all.iter().map(|memory| memory.id.clone()).collect();
        let mut waiting: Vec<_> = all.iter().filter(|one| is_named(one)).cloned().collect();
        while let Some(memory) = waiting.pop() {
            let ids = memory.restates.iter().chain(&memory.replaces);
            let ids: Vec<_> = ids.filter(|id| !seen.contains(*id)).cloned().collect();
            let mut more = if ids.is_empty() { Vec::new() } else { self.memories(tenant, &ids)? };
            more.retain(|other| {
                let is_kept_fact = other.source == Source::user()
                    && other.written.as_ref().is_some_and(|written| written.quote.is_none());
                let goes = if memory.replaces.contains(&other.id) {
                    !other.is_active()
                } else {
                    is_kept_fact
                };
                goes && other.author == memory.author && seen.insert(other.id.clone())
            });
            waiting.extend(more.iter().cloned());
            all.append(&mut more);
        }
        Ok(())
    }
}
