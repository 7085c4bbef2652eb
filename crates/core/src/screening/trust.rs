//! A memory's trust: set once when it is stored, and decaying from then on. It is no part of the label.

use serde::{Deserialize, Serialize};

use memwarden_policy::screen::rounded;

use super::{Check, Finding, ScreenVerdict, Screened};
use crate::{Policy, Timestamp, UserId, memory::Memory};

/// What the screen made of a memory when it was stored.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Trust {
    /// From 0 to 1, before any decay.
    pub score: f64,
    /// Whether it was put in quarantine. If it is no longer withdrawn, a person has released it.
    #[serde(default)]
    pub quarantined: bool,
    /// The withdrawal that is its quarantine. Restoring that releases it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub withdrawal: Option<u64>,
    /// Whether the operator's database bore out the link that it claims.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub verified: bool,
    /// The checks that did not pass.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub flags: Vec<Finding>,
}

impl Trust {
    #[doc(hidden)]
    pub fn verdict(&self) -> ScreenVerdict {
        match self.flags.as_slice() {
            _ if self.quarantined => ScreenVerdict::Block,
            [] => ScreenVerdict::Pass,
            _ => ScreenVerdict::Suspect,
        }
    }
}

impl Memory {
    /// Whether it is waiting in quarantine for a person's review.
    pub fn is_quarantined(&self) -> bool {
        let withdrawal = self.trust.as_ref().and_then(|trust| trust.withdrawal);
        !self.erased && withdrawal.is_some_and(|id| self.withdrawn_by.contains(&id))
    }
}

#[doc(hidden)]
impl Memory {
    /// Takes the screen's outcome, before it is stored. The text and the authority stay as they are.
    pub fn screen(&mut self, policy: &Policy, screened: &Screened) {
        let Some(settings) = &policy.screen else { return };
        if screened.verdict != ScreenVerdict::Pass {
            self.label = self.label.limited(settings.flagged_risk);
        }
        let checks = screened.checks.iter();
        self.trust = Some(Trust {
            score: screened.score,
            quarantined: screened.verdict == ScreenVerdict::Block,
            withdrawal: None,
            verified: checks
                .clone()
                .any(|found| found.check == Check::GroundTruth && found.passed()),
            flags: checks.filter(|finding| !finding.passed()).cloned().collect(),
        });
    }

    /// An author's own confirmation vouches for it to nobody else.
    fn is_vouched_for(&self, policy: &Policy, reader: &UserId) -> bool {
        self.confirmed_by.iter().any(|person| person == reader || policy.is_curator(person))
    }

    /// Its score for `reader` at `now`, if the policy screens. One that was never scored starts at 1.
    pub fn trust_at(&self, policy: &Policy, reader: &UserId, now: Timestamp) -> Option<f64> {
        let settings = policy.screen.as_ref()?;
        let vouched = self.is_vouched_for(policy, reader);
        let score = match &self.trust {
            // A person's review would be pointless if recall still left the memory out.
            Some(trust) if vouched || (trust.quarantined && self.is_active()) => {
                trust.score.max(settings.write_threshold).max(settings.recall_threshold)
            }
            Some(trust) => trust.score,
            None => 1.0,
        };
        let half_lives = (settings.half_life.filter(|_| !vouched))
            .map_or(0.0, |half_life| now.since(self.time).div_duration_f64(half_life));
        Some(rounded(score * 0.5_f64.powf(half_lives)))
    }

    /// Whether recall must look at its text for a redirection.
    pub fn awaits_redirect_check(&self, policy: &Policy, reader: &UserId) -> bool {
        let cleared = self.trust.as_ref().is_some_and(|trust| trust.quarantined || trust.verified);
        policy.enforced_screen().is_some_and(|settings| settings.runs(Check::Redirection))
            && !cleared
            && !self.is_vouched_for(policy, reader)
    }

    /// Whether its score is high enough for a recall.
    pub fn is_trusted_enough(&self, policy: &Policy, reader: &UserId, now: Timestamp) -> bool {
        (policy.enforced_screen().zip(self.trust_at(policy, reader, now)))
            .is_none_or(|(settings, score)| score >= settings.recall_threshold)
    }

    /// Whether a clean-up withdraws it.
    pub fn is_stale(&self, policy: &Policy, now: Timestamp) -> bool {
        let scored = policy.screen.as_ref().zip(self.trust_at(policy, &self.author, now));
        self.is_active()
            && !self.is_vouched_for(policy, &self.author)
            && scored.is_some_and(|(settings, score)| {
                score < settings.cleanup_below && !self.time.lasts(settings.cleanup_after, now)
            })
    }
}
