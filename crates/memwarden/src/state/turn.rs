//! The events of one family: load it, ask the rules, record, and only then answer.

use std::collections::BTreeSet;

use memwarden_core::session::{Change, Context, Entry, Family, INTERJECTION, REPEAT, Step};
use memwarden_store::{Head, Lock, Need, RecordKey, Seal};

use super::{
    ChainEnd, Missed, Work, aliases::alias, families::Slot, indexes, kind, reading::damaged,
    whole_store,
};
use crate::{ErrorCode, EventId, Observe, Open, Result, SessionId, Speaker, TenantId, Warden};

/// An event's name in the audit log.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Op<'a> {
    /// It reports what the model read, so the floor drops if it is refused.
    Read(&'static str),
    /// It reports words in the user's role, so the request also ends if it is refused.
    Message(&'static str, Option<&'a EventId>),
    /// It reports the result of this call, which has run even if the report is refused.
    Result(&'a EventId),
    Other(&'static str),
}

impl Op<'_> {
    pub fn observing(event: &Observe) -> Self {
        match &event.speaker {
            Speaker::Source(source) if [INTERJECTION, REPEAT].contains(&source.as_str()) => {
                Self::Message("observe", None)
            }
            _ => Self::Read("observe"),
        }
    }

    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Read(name) | Self::Message(name, _) | Self::Other(name) => name,
            Self::Result(_) => "result",
        }
    }

    /// What the model may have read, if the event is not recorded. After a fault it may be recorded yet.
    pub(super) fn missed(self, is_fault: bool) -> Option<Missed> {
        match self {
            Self::Read(_) => Some(Missed::Text),
            Self::Message(_, id) => Some(Missed::Message(id.filter(|_| is_fault).cloned())),
            Self::Result(call) => Some(Missed::Result(Some(call.clone()))),
            Self::Other(_) => None,
        }
    }
}

/// A transaction on one family, with any number of its events. Each sees those before it.
pub(crate) struct Turn<'t, 'w> {
    pub work: &'t mut Work<'w>,
    pub slot: &'t mut Slot,
    pub head: Head,
    is_changed: bool,
    /// Whether an event was left half added, so that nothing may be stored.
    is_broken: bool,
}

impl Warden {
    /// Runs events of a session's family, and stores them together, unless one meets a fault.
    pub(super) fn turn<A>(
        &self,
        op: &str,
        session: &SessionId,
        need: Need<'_>,
        run: impl FnOnce(&mut Turn<'_, '_>) -> Result<A>,
    ) -> Result<A> {
        session.check()?;
        let mut work = self.work(Lock::Family(session, need), op)?;
        let head = work.read().head(session)?;
        let outcome = self.in_family(work, head, session, run);
        self.do_chores();
        outcome
    }

    /// Starts a family, or answers an `open` that comes again.
    pub(crate) fn start_family(&self, event: Open) -> Result<()> {
        let session = event.session.clone();
        session.check()?;
        let mut work = self.work(Lock::Family(&session, Need::Journal), "open")?;
        if let Some(head) = work.read().find_head(&session)? {
            return self.in_family(work, head, &session, |turn| {
                turn.event(Op::Other("open"), &session, |context, _, _| context.reopen(&event))
            });
        }
        let mut head = Head {
            root: session.clone(),
            tenant: event.tenant.clone(),
            user: event.user.clone(),
            entries: 0,
            generation: 0,
            open: 0,
            retired: false,
            touched: work.now,
            audit_seq: 0,
            audit_hash: Seal::default(),
            seal: Seal::default(),
        };
        let step = Family::open(event, work.now)?;
        work.address(&head, &session);
        work.batch.edges = step.edges;
        work.finish(&mut head, step.entry.as_ref())?;
        if let (true, Some(first)) = (work.has_read_early(&session, &head.tenant)?, step.entry) {
            let family = Family::start(work.policy.clone(), first)?;
            work.start("refuse");
            work.address(&head, &session);
            let step = work.refusal(family.context(&session, work.now)?.refuse_read())?;
            work.finish(&mut head, step.entry.as_ref())?;
        }
        work.put_head(head);
        work.commit()
    }

    pub(super) fn in_family<A>(
        &self,
        mut work: Work<'_>,
        head: Head,
        session: &SessionId,
        run: impl FnOnce(&mut Turn<'_, '_>) -> Result<A>,
    ) -> Result<A> {
        work.unless_done(&head.tenant)?;
        let (root, families) = (head.root.clone(), &self.0.families);
        families.note_root(session, &root);
        let slot = families.slot(&root);
        let mut slot = slot.lock();
        let outcome = in_slot(&mut slot, work, head, run);
        families.weigh(&root, &slot);
        outcome
    }
}

fn in_slot<A>(
    slot: &mut Slot,
    mut work: Work<'_>,
    head: Head,
    run: impl FnOnce(&mut Turn<'_, '_>) -> Result<A>,
) -> Result<A> {
    let policy = work.policy.clone();
    if slot.load(&mut work.read(), &policy, &head)?.entries() != head.entries {
        // If the lock went with its connection, another turn has overtaken this one, and any query fails.
        work.read().db.heads(Some(&head.tenant), None, 1)?;
        // Otherwise the store has gone back in time, and may have lost a weak read.
        return Err(damaged(&head.root));
    }
    let mut turn = Turn { work: &mut work, slot, head, is_changed: false, is_broken: false };
    turn.follow_clock()?;
    let outcome = run(&mut turn);
    let Turn { head, is_changed, is_broken, .. } = turn;
    if is_broken {
        return outcome.and(Err(broken()));
    }
    if is_changed && !outcome.as_ref().is_err_and(crate::Error::is_fault) {
        work.put_head(head);
        work.commit()?;
        slot.is_ahead = false;
    }
    outcome
}

fn broken() -> crate::Error {
    crate::Error::new(ErrorCode::Store, "an event could not be recorded, so none of its step was")
}

impl Turn<'_, '_> {
    /// An entry of the family's journal, which this transaction may have added.
    pub fn entry(&mut self, at: u64) -> Result<Entry> {
        match self.work.batch.journal.iter().find(|row| row.seq == at) {
            Some(row) => self.work.keys.open_entry(row).ok_or_else(|| damaged(&self.head.root)),
            None => self.work.read().entry(&self.head, at),
        }
    }

    /// Tells the family if the clock has gone back.
    fn follow_clock(&mut self) -> Result<()> {
        let Some(entry) = self.family()?.rewinding(self.work.now) else { return Ok(()) };
        self.work.batch.tenant = self.head.tenant.clone();
        self.work.append(&mut self.head, &entry)?;
        (self.head.touched, self.is_changed, self.slot.is_ahead) = (entry.time, true, true);
        self.slot.apply(&self.work.policy, entry)
    }

    /// Deletes a record that is out of date.
    pub fn delete(&mut self, key: RecordKey) {
        self.work.batch.tenant = self.head.tenant.clone();
        self.work.batch.deleted.push(key);
        self.is_changed = true;
    }

    pub fn family(&self) -> Result<&Family> {
        self.slot.family().ok_or_else(|| damaged(&self.head.root))
    }

    /// One of the family's sessions, open or closed.
    pub fn context(&self, session: &SessionId) -> Result<Context<'_>> {
        self.family()?.any_context(session, self.work.now)
    }

    /// Adds an event of an open session, with its audit record. One that is refused is recorded as that.
    pub fn event<A>(
        &mut self,
        op: Op<'_>,
        session: &SessionId,
        plan: impl FnOnce(Context<'_>, &Head, &mut Work<'_>) -> Result<Step<A>>,
    ) -> Result<A> {
        if std::mem::replace(&mut self.is_broken, true) {
            return Err(broken());
        }
        let Self { work, slot, head, .. } = self;
        let earlier = self.is_changed.then(|| std::mem::take(&mut work.batch));
        work.start(op.name());
        work.address(head, session);
        let family = slot.family().ok_or_else(|| damaged(session))?;
        let context = family.context(session, work.now);
        let planned = context.clone().and_then(|context| plan(context, head, work));
        let (outcome, entry) = match planned.and_then(|step| work.check_dimension().map(|()| step))
        {
            Ok(step) => {
                work.batch.edges.extend(step.edges);
                (Ok(step.answer), step.entry)
            }
            Err(error) => {
                work.refused(&error)?;
                let entry =
                    context.as_ref().ok().and_then(|context| op.missed(false)?.entry(*context));
                (Err(error), entry)
            }
        };
        if let (Ok(context), Some(entry)) = (context, &entry) {
            indexes::keep_up(work, context, entry)?;
        }
        if entry.is_some() || work.must_record {
            work.finish(head, entry.as_ref())?;
            self.is_changed = true;
        }
        if let Some(earlier) = earlier {
            let own = std::mem::replace(&mut work.batch, earlier);
            work.batch.extend(own);
        }
        let forked = entry.as_ref().filter(|entry| matches!(entry.change, Change::Forked { .. }));
        let child = forked.map(|entry| entry.session.clone());
        if let Some(entry) = entry {
            slot.is_ahead = true;
            let secrets = slot.family().map(Family::secrets);
            slot.apply(&work.policy, entry)?;
            // Otherwise, after a power cut, any value might be a secret that was read.
            work.batch.sync |= slot.family().map(Family::secrets) != secrets;
        }
        self.is_broken = false;
        if let Some(child) = child
            && self.work.has_read_early(&child, &self.head.tenant)?
        {
            self.lower(&child)?;
        }
        outcome
    }

    /// Adds a read that was refused.
    pub(super) fn lower(&mut self, session: &SessionId) -> Result<()> {
        self.event(Op::Other("refuse"), session, |context, _, work| {
            work.refusal(context.refuse_read())
        })
    }
}

/// The record of a read that was refused before its session was opened. It lists the tenants in which that
/// counts, with `None` for all.
fn early_read(session: &SessionId) -> RecordKey {
    let name = blake3::hash(session.as_str().as_bytes()).to_hex();
    kind::key(&whole_store(), kind::EARLY_READ, name.as_str())
}

impl Work<'_> {
    pub(super) fn lower_when_opened(
        &mut self,
        session: &SessionId,
        tenant: Option<&TenantId>,
    ) -> Result<()> {
        let key = early_read(session);
        let mut tenants: BTreeSet<Option<TenantId>> = self.read().record(&key)?.unwrap_or_default();
        tenants.insert(tenant.cloned());
        self.batch.sync = true;
        self.put(key, "", "", &tenants)
    }

    /// Whether a session that is being opened has had a read refused. That is then forgotten.
    fn has_read_early(&mut self, session: &SessionId, tenant: &TenantId) -> Result<bool> {
        let key = early_read(session);
        let Some(tenants) = self.read().record::<Vec<Option<TenantId>>>(&key)? else {
            return Ok(false);
        };
        self.batch.deleted.push(key);
        for other in tenants.iter().flatten().filter(|other| *other != tenant) {
            self.lower_when_opened(&alias(session, other), Some(other))?;
        }
        Ok(tenants.iter().any(|only| only.as_ref().is_none_or(|only| only == tenant)))
    }

    /// A refusal is audited even if the floor is down already.
    pub fn refusal(&mut self, entry: Option<Entry>) -> Result<Step<()>> {
        self.must_record = true;
        self.outcome("error");
        Ok(Step { answer: (), entry, edges: Vec::new() })
    }

    fn address(&mut self, head: &Head, session: &SessionId) {
        self.batch.tenant = head.tenant.clone();
        (self.audit.root, self.audit.session) =
            (head.root.as_str().into(), session.as_str().into());
        self.audit.user = head.user.as_str().into();
    }

    /// Adds the entry and the audit record, and moves the head past them.
    fn finish(&mut self, head: &mut Head, entry: Option<&Entry>) -> Result<()> {
        self.note("at", &head.entries);
        if let Some(entry) = entry {
            match entry.change {
                Change::Opened { .. } | Change::Forked { .. } => {
                    self.batch.sessions.push((entry.session.clone(), head.root.clone()));
                    head.open += 1;
                    // If a power cut took it, it could be opened again with its first floor. A child
                    // that inherits would have its parent's.
                    self.batch.sync |= !matches!(entry.change, Change::Forked { keep: None, .. });
                }
                Change::Closed => head.open = head.open.saturating_sub(1),
                _ => {}
            }
            let commitment = self.append(head, entry)?;
            self.note("commitment", blake3::Hash::from(commitment).to_hex().as_str());
        }
        let end = self.record(&ChainEnd { seq: head.audit_seq, hash: head.audit_hash })?;
        (head.audit_seq, head.audit_hash) = (end.seq, end.hash);
        head.touched = head.touched.max(self.now);
        Ok(())
    }
}
