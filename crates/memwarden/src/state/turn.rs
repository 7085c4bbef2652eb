//! The events of one family: load it, ask the rules, record, and only then answer.

use memwarden_core::session::{Change, Context, Entry, Family, Step};
use memwarden_store::{Head, Lock, Need, RecordKey, Seal};

use super::{ChainEnd, Work, families::Slot, indexes, reading::damaged};
use crate::{ErrorCode, EventId, Open, Result, SessionId, Warden};

/// An event's name in the audit log.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Op<'a> {
    /// It reports what the model read, so the floor drops if it is refused.
    Read(&'static str),
    /// It reports the result of this call, which has run even if the report is refused.
    Result(&'a EventId),
    Other(&'static str),
}

impl Op<'_> {
    fn name(self) -> &'static str {
        match self {
            Self::Read(name) | Self::Other(name) => name,
            Self::Result(_) => "result",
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
    /// Runs an event of an open session. `plan` may add to the work; the step that it gives is stored with it.
    pub(crate) fn in_session<A>(
        &self,
        op: Op<'_>,
        session: &SessionId,
        need: Need<'_>,
        plan: impl FnOnce(Context<'_>, &Head, &mut Work<'_>) -> Result<Step<A>>,
    ) -> Result<A> {
        let outcome = self.catch_up(session).and_then(|()| self.turn(op, session, need, plan));
        if let Op::Read(_) | Op::Result(_) = op {
            self.unless_recorded(session, &outcome);
        }
        outcome
    }

    /// Keeps in mind a read that the store failed to record.
    pub(crate) fn unless_recorded<A>(&self, session: &SessionId, outcome: &Result<A>) {
        if outcome.as_ref().is_err_and(crate::Error::is_fault) {
            self.0.unrecorded.lock().insert(session.clone());
        }
    }

    /// Drops the floor of a session for a read that could not be recorded at the time.
    pub(crate) fn catch_up(&self, session: &SessionId) -> Result<()> {
        if self.0.unrecorded.lock().contains(session) {
            self.record_refusal(session, |context| context.refuse_read())?;
            self.0.unrecorded.lock().remove(session);
        }
        Ok(())
    }

    pub(crate) fn record_refusal(
        &self,
        session: &SessionId,
        entry: impl FnOnce(Context<'_>) -> Option<Entry>,
    ) -> Result<()> {
        let outcome = self.turn(Op::Other("refuse"), session, Need::Journal, |context, _, work| {
            work.must_record = true;
            work.outcome("error");
            Ok(Step { answer: (), entry: entry(context), edges: Vec::new() })
        });
        outcome.or_else(|error| {
            if matches!(error.code(), ErrorCode::NotFound | ErrorCode::Closed) {
                Ok(())
            } else {
                Err(error)
            }
        })
    }

    fn turn<A>(
        &self,
        op: Op<'_>,
        session: &SessionId,
        need: Need<'_>,
        plan: impl FnOnce(Context<'_>, &Head, &mut Work<'_>) -> Result<Step<A>>,
    ) -> Result<A> {
        self.transact(op.name(), session, need, |turn| turn.event(op, session, plan))
    }

    /// Runs events of a session's family, and stores them together, unless one meets a fault.
    pub(crate) fn transact<A>(
        &self,
        op: &str,
        session: &SessionId,
        need: Need<'_>,
        run: impl FnOnce(&mut Turn<'_, '_>) -> Result<A>,
    ) -> Result<A> {
        session.check()?;
        let mut work = self.work(Lock::Family(session, need), op)?;
        let head = work.read().head(session)?;
        self.in_family(work, head, session, run)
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
        work.put_head(head);
        work.commit()
    }

    fn in_family<A>(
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
    // The store has gone back in time, and may have lost a weak read.
    if slot.load(&mut work.read(), &policy, &head)?.entries() != head.entries {
        return Err(damaged(&head.root));
    }
    let mut turn = Turn { work: &mut work, slot, head, is_changed: false, is_broken: false };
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
        let (outcome, entry) = match context.clone().and_then(|context| plan(context, head, work)) {
            Ok(step) => {
                work.batch.edges.extend(step.edges);
                (Ok(step.answer), step.entry)
            }
            Err(error) => {
                work.refused(&error)?;
                let entry = context.as_ref().ok().and_then(|context| match op {
                    Op::Read(_) => context.refuse_read(),
                    Op::Result(call) => context.refuse_result(Some(call)),
                    Op::Other(_) => None,
                });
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
        if let Some(entry) = entry {
            slot.is_ahead = true;
            slot.apply(&work.policy, entry)?;
        }
        self.is_broken = false;
        outcome
    }
}

impl Work<'_> {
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
