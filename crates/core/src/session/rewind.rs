//! A clock, or a store, that has gone back.
//!
//! A family's time never runs backwards, so that nothing lapsed comes alive. But if one event came under a
//! clock that ran far ahead, time would stand still from then on, and no approval would lapse. So the
//! family's whole past is moved back with the clock: each thing stays as old as it was, and ages again.

use std::time::Duration;

use super::{Change, Context, Entry, Family, SeenKind};
use crate::{Authority, Label, Timestamp, derivation::Node};

/// How far the clocks of two replicas may differ. Within it, a family's time waits for the slower.
pub const SKEW: Duration = Duration::from_secs(300);

impl Family {
    /// The entry that must come before any other at `now`, if the clock has gone back.
    pub fn rewinding(&self, now: Timestamp) -> Option<Entry> {
        let session = self.sessions.first().filter(|_| self.latest.since(now) > SKEW)?.id.clone();
        Some(Entry { time: now, session, change: Change::Rewound, erased: false })
    }

    /// The store has lost what came after the place `at`. Any session may have read weak text since, and any
    /// request, approval or allowed call may have been used.
    pub(super) fn lose_sequel(&mut self, at: u64) {
        (self.gaps.text, self.last_word) = (Some(at), at);
        for session in &mut self.sessions {
            session.floor = session.floor.join(Label::of(Authority::External));
            session.void_approvals();
        }
    }

    /// Applies the entry of a clock that has gone back, at the place `at`.
    pub(super) fn rewind(&mut self, at: u64, now: Timestamp) -> Option<()> {
        let root = self.sessions.first()?;
        let context: Context<'_> = self.context_of(root, now);
        // A grant's time is not moved, so it could come to lie after the "stop" that ended it.
        let has_stop =
            self.requests.heard.iter().filter_map(|one| one.text(context)).any(|text| {
                text.prose.turn.ending.is_some() || !text.prose.turn.stopped.is_empty()
            });
        if has_stop || self.requests.heard.iter().any(|one| one.voided.is_some()) {
            self.gaps.text = Some(at);
        }
        // What the user let leave is forgotten, as when they are revoked.
        let change = Change::Tainted { reads: vec![(at, Node::User(self.user().clone()))] };
        let entry = Entry { time: now, session: root.id.clone(), change, erased: false };
        self.disclosure.apply(&self.policy, at, &entry);

        let by = std::mem::replace(&mut self.latest, now).millis().saturating_sub(now.millis());
        let back =
            |time: &mut Timestamp| *time = Timestamp::from_millis(time.millis().saturating_sub(by));
        self.requests.heard.iter_mut().for_each(|heard| back(&mut heard.time));
        self.requests.rejected.values_mut().for_each(back);
        for session in &mut self.sessions {
            session.accepted.clear();
            session.approvals.iter_mut().for_each(|(_, time)| back(time));
            session.questions.iter_mut().for_each(|question| back(&mut question.expires));
            for seen in session.events.values_mut() {
                if let SeenKind::Call(state) = &mut seen.kind {
                    state.allowed.iter_mut().for_each(|(time, _)| back(time));
                    state.started.iter_mut().for_each(back);
                }
            }
        }
        Some(())
    }
}
