//! Reads that were refused, or that the store failed to record. Their sessions' floors must drop.
//!
//! One that cannot be written now is kept in mind, and written before its session does anything else in
//! this process. The store's own note, that a result is owed, does not replace that: it knows nothing of
//! a mail or a page, and lets a call pass that comes before the next reply.

use std::{
    collections::HashMap,
    sync::Arc,
    time::{Duration, Instant},
};

use memwarden_core::session::{Context, Entry, Step};
use memwarden_store::{Head, Lock, Need};
use parking_lot::Mutex;

use super::{
    Work,
    aliases::{alias, unaliased},
    turn::{Op, Turn},
};
use crate::{
    EventId, Result, SessionId, TenantId, Warden,
    trace::{ReadKind, RefusedRead},
};

/// What a session's model may have read.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) enum Missed {
    Text,
    /// Words in the user's role. With an id, they may have been sent again through another replica.
    Message(Option<EventId>),
    /// The result of this call, or of any that was allowed.
    Result(Option<EventId>),
    /// Whatever a thread's step had, for any open session of the family.
    Step,
}

impl Missed {
    /// What a session records of it, unless that would change nothing.
    pub(super) fn entry(&self, session: Context<'_>) -> Option<Entry> {
        match self {
            Self::Text | Self::Step => session.refuse_read(),
            Self::Message(Some(id)) if session.event(id).is_some() => session.refuse_read(),
            Self::Message(_) => session.refuse_message(),
            Self::Result(call) => session.refuse_result(call.as_ref()),
        }
    }
}

/// With the only tenant in which it counts, if its sender reaches no other.
type Claim = (Missed, Option<TenantId>);

#[derive(Clone, Copy)]
struct Note {
    /// The request that makes up for it, if one can.
    retry: Option<blake3::Hash>,
    since: Instant,
}

#[derive(Default)]
pub(crate) struct Unrecorded(Mutex<HashMap<SessionId, HashMap<Claim, Note>>>);

/// A request that may have been turned away before, and the notes that it has been found to make up for.
pub(crate) struct Retry {
    request: blake3::Hash,
    met: Mutex<Vec<(SessionId, Claim)>>,
}

impl Unrecorded {
    fn add(&self, session: &SessionId, claim: Claim, retry: Option<blake3::Hash>) {
        let mut all = self.0.lock();
        let notes = all.entry(session.clone()).or_default();
        let note = notes.entry(claim).or_insert(Note { retry, since: Instant::now() });
        note.retry = retry.filter(|_| note.retry == retry);
    }

    fn remove(&self, session: &SessionId, claim: &Claim, is_over: impl Fn(&Note) -> bool) {
        let mut all = self.0.lock();
        let Some(notes) = all.get_mut(session) else { return };
        if notes.get(claim).is_some_and(is_over) {
            notes.remove(claim);
        }
        if notes.is_empty() {
            all.remove(session);
        }
    }

    fn is_empty(&self) -> bool {
        self.0.lock().is_empty()
    }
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
        let call = if let Op::Result(call) = op { Some(call) } else { None };
        let outcome = self.catch_up_before(session, call).and_then(|()| {
            self.turn(op.name(), session, need, |turn| turn.event(op, session, plan))
        });
        if let Some(missed) = op.missed(true) {
            self.unless_recorded(session, missed, &outcome);
        }
        outcome
    }

    /// Runs a thread's step: events of a session's family, which are stored together unless one meets a fault.
    pub(crate) fn transact<A>(
        &self,
        op: &str,
        session: &SessionId,
        need: Need<'_>,
        run: impl FnOnce(&mut Turn<'_, '_>) -> Result<A>,
    ) -> Result<A> {
        session.check()?;
        let outcome =
            self.catch_up_family(session).and_then(|()| self.turn(op, session, need, run));
        self.unless_recorded(session, Missed::Step, &outcome);
        outcome
    }

    /// Lowers a floor, now or else as soon as the store allows.
    pub(crate) fn miss(&self, session: &SessionId, missed: Missed) -> Result<()> {
        let outcome = self.record_missed(session, &missed, None);
        self.unless_recorded(session, missed, &outcome);
        outcome
    }

    /// Keeps in mind a read that the store failed to record.
    pub(crate) fn unless_recorded<A>(
        &self,
        session: &SessionId,
        missed: Missed,
        outcome: &Result<A>,
    ) {
        if outcome.as_ref().is_err_and(crate::Error::is_fault) && session.check().is_ok() {
            self.0.unrecorded.add(session, (missed, None), None);
        }
    }

    /// Records what a session has missed.
    pub(crate) fn catch_up(&self, session: &SessionId) -> Result<()> {
        self.catch_up_before(session, None)
    }

    /// The same before the result of `call`, which is left to end that call itself.
    fn catch_up_before(&self, session: &SessionId, call: Option<&EventId>) -> Result<()> {
        // A read that was turned away is noted under the id that its sender knows.
        std::iter::successors(Some(session.clone()), unaliased)
            .try_for_each(|name| self.catch_up_under(&name, call))
    }

    fn catch_up_under(&self, session: &SessionId, call: Option<&EventId>) -> Result<()> {
        let notes = self.0.unrecorded.0.lock().get(session).cloned();
        for (claim, note) in notes.into_iter().flatten() {
            // The note stands until the request is through, so that a call that overtakes it finds it.
            if let Some(retry) = self.2.as_ref().filter(|retry| note.retry == Some(retry.request)) {
                retry.met.lock().push((session.clone(), claim));
                continue;
            }
            let comes_again = matches!(&claim.0, Missed::Result(Some(own)) if Some(own) == call);
            let missed = if comes_again { &Missed::Text } else { &claim.0 };
            self.record_missed(session, missed, claim.1.as_ref())?;
            self.0.unrecorded.remove(session, &claim, |_| true);
        }
        Ok(())
    }

    /// Records what any session of a family has missed.
    fn catch_up_family(&self, session: &SessionId) -> Result<()> {
        if self.0.unrecorded.is_empty() {
            return Ok(());
        }
        let family = self.reading(|read| {
            let head = read.head(session)?;
            self.0.families.peek(read, &self.policy(), &head, |family, _| {
                Ok(family.contexts(self.now()).map(|one| one.id().clone()).collect::<Vec<_>>())
            })
        })?;
        family.iter().try_for_each(|session| self.catch_up(session))
    }

    /// Records every read that is kept in mind, but one whose request has had less than `grace` to come again.
    #[doc(hidden)]
    pub fn record_refusals(&self, grace: Duration) -> Result<()> {
        let is_due = |note: &Note| note.retry.is_none() || note.since.elapsed() >= grace;
        let all = self.0.unrecorded.0.lock();
        let due = all.iter().filter(|(_, notes)| notes.values().any(is_due));
        let due: Vec<_> = due.map(|(session, _)| session.clone()).collect();
        drop(all);
        due.iter().try_for_each(|session| self.catch_up(session))
    }

    /// It fails only for a fault. A session that is closed or damaged decides nothing more.
    fn record_missed(
        &self,
        session: &SessionId,
        missed: &Missed,
        tenant: Option<&TenantId>,
    ) -> Result<()> {
        session.check()?;
        let record = || {
            let mut work = self.work(Lock::Family(session, Need::Journal), "refuse")?;
            let Some(head) = work.read().find_head(session)? else {
                work.lower_when_opened(session, tenant)?;
                return work.commit();
            };
            if let Some(own) = tenant.filter(|tenant| **tenant != head.tenant) {
                drop(work);
                return self.record_missed(&alias(session, own), missed, tenant);
            }
            self.in_family(work, head, session, |turn| {
                let Missed::Step = missed else {
                    return turn.event(Op::Other("refuse"), session, |context, _, work| {
                        work.refusal(missed.entry(context))
                    });
                };
                let (family, now) = (turn.family()?, turn.work.now);
                let open = family.contexts(now).filter(|one| family.context(one.id(), now).is_ok());
                let strong = open.filter(|one| one.refuse_read().is_some());
                let strong: Vec<_> = strong.map(|one| one.id().clone()).collect();
                strong.iter().try_for_each(|session| turn.lower(session))
            })
        };
        record().or_else(|error| if error.is_fault() { Err(error) } else { Ok(()) })
    }

    /// The reads that a server refuses, from a sender who reaches only this tenant, or all.
    #[doc(hidden)]
    pub fn refusals<'w>(&'w self, tenant: Option<&'w TenantId>) -> Refusals<'w> {
        Refusals { warden: self, tenant }
    }
}

/// See [`Warden::refusals`].
#[doc(hidden)]
#[derive(Debug, Clone, Copy)]
pub struct Refusals<'w> {
    warden: &'w Warden,
    tenant: Option<&'w TenantId>,
}

impl Refusals<'_> {
    /// A message that was only turned away may be recorded yet.
    fn missed(read: &RefusedRead, is_deferred: bool) -> Missed {
        match &read.kind {
            ReadKind::Text => Missed::Text,
            ReadKind::Message(id) => Missed::Message(id.clone().filter(|_| is_deferred)),
            ReadKind::Result(call) => Missed::Result(call.clone()),
        }
    }

    fn name(self, request: &[u8]) -> blake3::Hash {
        let tenant = self.tenant.map_or("", TenantId::as_str);
        blake3::Hasher::new().update(tenant.as_bytes()).update(&[0]).update(request).finalize()
    }

    /// Lowers the floor, and ends a result's call. After a fault, [`Refusals::defer`] it.
    pub fn record(self, read: &RefusedRead) -> Result<()> {
        self.warden.record_missed(&read.session, &Self::missed(read, false), self.tenant)
    }

    /// Only keeps them in mind, with no write. If `request` is the next to reach a session, nothing is lost.
    pub fn defer<'r>(
        self,
        reads: impl IntoIterator<Item = &'r RefusedRead>,
        request: Option<&[u8]>,
    ) {
        let retry = request.map(|request| self.name(request));
        for read in reads {
            let claim = (Self::missed(read, true), self.tenant.cloned());
            self.warden.0.unrecorded.add(&read.session, claim, retry);
        }
    }

    /// Has `apply` send a request's events to the firewall that it is given. If that succeeds, it makes up
    /// for the reads that were deferred with the same bytes.
    pub fn attempt<T, E>(
        self,
        request: &[u8],
        apply: impl FnOnce(&Warden) -> std::result::Result<T, E>,
    ) -> std::result::Result<T, E> {
        let unrecorded = &self.warden.0.unrecorded;
        if unrecorded.is_empty() {
            return apply(self.warden);
        }
        let retry = Arc::new(Retry { request: self.name(request), met: Mutex::default() });
        let answer = apply(&Warden(self.warden.0.clone(), None, Some(retry.clone()), None))?;
        for (session, claim) in retry.met.lock().iter() {
            unrecorded.remove(session, claim, |note| note.retry == Some(retry.request));
        }
        Ok(answer)
    }
}
