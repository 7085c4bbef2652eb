//! One event of one session: load its family, ask the rules, record, and only then answer.

use memwarden_core::session::{Change, Context, Entry, Family, Step};
use memwarden_store::{Head, Lock, Need, Seal};

use super::{ChainEnd, Work, families::Slot, reading::damaged};
use crate::{ErrorCode, Open, Result, SessionId, Warden, ops::index_questions};

/// An event's name in the audit log.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Op {
    /// It reports what the model read, so the floor drops if it is refused.
    Read(&'static str),
    Other(&'static str),
}

impl Warden {
    /// Runs an event of an open session. `plan` may add to the work; the step that it gives is stored with it.
    pub(crate) fn in_session<A>(
        &self,
        op: Op,
        session: &SessionId,
        need: Need<'_>,
        plan: impl FnOnce(Context<'_>, &Head, &mut Work<'_>) -> Result<Step<A>>,
    ) -> Result<A> {
        let outcome = self.catch_up(session).and_then(|()| self.turn(op, session, need, plan));
        if let Op::Read(_) = op {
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
            self.record_refusal(session)?;
            self.0.unrecorded.lock().remove(session);
        }
        Ok(())
    }

    pub(crate) fn record_refusal(&self, session: &SessionId) -> Result<()> {
        let outcome = self.turn(Op::Other("refuse"), session, Need::Journal, |context, _, work| {
            work.must_record = true;
            work.outcome("error");
            Ok(Step { answer: (), entry: context.refuse_read(), edges: Vec::new() })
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
        op: Op,
        session: &SessionId,
        need: Need<'_>,
        plan: impl FnOnce(Context<'_>, &Head, &mut Work<'_>) -> Result<Step<A>>,
    ) -> Result<A> {
        session.check()?;
        let (Op::Read(name) | Op::Other(name)) = op;
        let mut work = self.work(Lock::Family(session, need), name)?;
        let head = work.read().head(session)?;
        self.in_family(work, head, op, session, plan)
    }

    /// Starts a family, or answers an `open` that comes again.
    pub(crate) fn start_family(&self, event: Open) -> Result<()> {
        let session = event.session.clone();
        session.check()?;
        let mut work = self.work(Lock::Family(&session, Need::Journal), "open")?;
        if let Some(head) = work.read().find_head(&session)? {
            return self.in_family(work, head, Op::Other("open"), &session, |context, _, _| {
                context.reopen(&event)
            });
        }
        let head = Head {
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
        work.finish(head, step.entry.as_ref())
    }

    fn in_family<A>(
        &self,
        mut work: Work<'_>,
        head: Head,
        op: Op,
        session: &SessionId,
        plan: impl FnOnce(Context<'_>, &Head, &mut Work<'_>) -> Result<Step<A>>,
    ) -> Result<A> {
        work.unless_done(&head.tenant)?;
        let (root, families) = (head.root.clone(), &self.0.families);
        families.note_root(session, &root);
        let slot = families.slot(&root);
        let mut slot = slot.lock();
        let outcome = in_slot(&mut slot, work, head, op, session, plan);
        families.weigh(&root, &slot);
        outcome
    }
}

fn in_slot<A>(
    slot: &mut Slot,
    mut work: Work<'_>,
    head: Head,
    op: Op,
    session: &SessionId,
    plan: impl FnOnce(Context<'_>, &Head, &mut Work<'_>) -> Result<Step<A>>,
) -> Result<A> {
    let policy = work.policy.clone();
    let family = slot.load(&mut work.read(), &policy, &head)?;
    // The store has gone back in time, and may have lost a weak read.
    if family.entries() != head.entries {
        return Err(damaged(session));
    }
    work.address(&head, session);
    let context = family.context(session, work.now);
    let (outcome, entry) = match context.clone().and_then(|context| plan(context, &head, &mut work))
    {
        Ok(step) => {
            work.batch.edges.extend(step.edges);
            (Ok(step.answer), step.entry)
        }
        Err(error) => {
            work.refused(&error)?;
            (
                Err(error),
                context
                    .clone()
                    .ok()
                    .filter(|_| matches!(op, Op::Read(_)))
                    .and_then(Context::refuse_read),
            )
        }
    };
    if let (Ok(context), Some(entry)) = (context, &entry) {
        index_questions(&mut work, context, entry)?;
    }
    if entry.is_some() || work.must_record {
        work.finish(head, entry.as_ref())?;
    }
    entry.map_or(Ok(()), |entry| slot.apply(&policy, entry))?;
    outcome
}

impl Work<'_> {
    fn address(&mut self, head: &Head, session: &SessionId) {
        self.batch.tenant = head.tenant.clone();
        (self.audit.root, self.audit.session) =
            (head.root.as_str().into(), session.as_str().into());
        self.audit.user = head.user.as_str().into();
    }

    /// Stores the entry, the audit record and the head after them.
    fn finish(mut self, mut head: Head, entry: Option<&Entry>) -> Result<()> {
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
            let commitment = self.append(&mut head, entry)?;
            self.note("commitment", blake3::Hash::from(commitment).to_hex().as_str());
        }
        let end = self.record(&ChainEnd { seq: head.audit_seq, hash: head.audit_hash })?;
        self.put_head(Head {
            audit_seq: end.seq,
            audit_hash: end.hash,
            touched: head.touched.max(self.now),
            ..head
        });
        self.commit()
    }
}
