//! Sources that a session has written to, or that a person trusts.

use memwarden_core::{
    derivation::Reach,
    session::{Context, Ledger, Mark},
};
use memwarden_store::RecordFilter;

use crate::{
    Authority, Call, Result, StandingApproval, TrustSource, Warden,
    state::{Reading, Work, kind, nonce},
};

/// The store, as one session's rules see it.
pub(crate) struct Stored<'a>(pub Reading<'a>, pub Context<'a>);

impl Ledger for Stored<'_> {
    fn marks(&mut self, topic: &str) -> Result<Vec<Option<Mark>>> {
        let (tenant, user, topic) =
            (Some(self.1.family().tenant().as_str()), Some(""), Some(topic));
        let filter = RecordFilter { kind: kind::MARK, tenant, user, topic, ..Default::default() };
        Ok(self.0.db.records(&filter)?.iter().map(|row| self.0.keys.open_record(row)).collect())
    }

    fn trusted(&mut self) -> Result<Vec<StandingApproval>> {
        self.0.standing(self.1.family().tenant(), self.1.family().user(), &"".into())
    }
}

impl Warden {
    /// Records that a person trusts a source, such as `email:bob@example.com`. When their request names that
    /// sender, the sender's items count as `trusted` and can request tools. It is listed, lapses and is revoked
    /// as any standing approval is.
    pub fn trust(&self, event: &TrustSource) -> Result<StandingApproval> {
        event.tenant.check()?;
        self.in_tenant("trust", &event.tenant, |work| work.trust(event))
    }
}

impl Work<'_> {
    pub(super) fn trust(&mut self, event: &TrustSource) -> Result<StandingApproval> {
        let id = format!("standing-{}", nonce()?);
        let (mut approval, edges) = StandingApproval::trusting(&self.policy, event, id, self.now)?;
        // Trusting again renews, so that one revocation ends it.
        let earlier = self.read().standing(&event.tenant, &event.user, &approval.tool)?;
        match earlier.into_iter().find(|one| {
            one.source == approval.source && one.by == approval.by && one.is_live(self.now)
        }) {
            Some(earlier) => approval.id = earlier.id,
            None => self.batch.edges.extend(edges),
        }
        self.audit.user = event.user.as_str().into();
        self.note("trusted", &approval.id);
        self.note("source", &approval.source);
        self.put_standing(&approval).map(|()| approval)
    }

    /// Leaves the session's floor on what an allowed call writes to.
    pub(super) fn mark(&mut self, session: Context<'_>, call: &Call) -> Result<()> {
        let marks = session.marks_of(call, &mut Stored(self.read(), session))?;
        // The write outlives a crash, so its mark must too.
        self.batch.sync |= !marks.is_empty();
        marks.iter().try_for_each(|mark| self.put_mark(mark))
    }

    fn put_mark(&mut self, mark: &Mark) -> Result<()> {
        self.put(kind::key(&self.batch.tenant, kind::MARK, mark.name()), "", &mark.topic(), mark)
    }

    /// Lowers what sessions wrote after they had read something that is now revoked.
    pub(crate) fn lower_marks(&mut self, reach: &Reach) -> Result<()> {
        let tenant = self.batch.tenant.clone();
        let filter =
            RecordFilter { kind: kind::MARK, tenant: Some(tenant.as_str()), ..Default::default() };
        let mut lowered = std::collections::BTreeMap::<String, Mark>::new();
        for mut mark in self.read().records::<Mark>(&filter)? {
            if reach
                .sessions
                .get(&mark.session)
                .is_some_and(|reads| reads.iter().any(|(at, _)| *at < mark.at))
            {
                mark.label = mark.label.capped(Authority::External);
                let kept = lowered.entry(mark.name()).or_insert_with(|| mark.clone());
                kept.at = kept.at.max(mark.at);
            }
        }
        lowered.values().try_for_each(|mark| self.put_mark(mark))
    }
}
