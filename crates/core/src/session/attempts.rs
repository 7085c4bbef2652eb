//! Questions in a session whose host gives each attempt at a call a new id, as a proxy must.
//!
//! Such a session lasts for months, so its questions must not pile up. A repeated attempt joins the question
//! that is open about it, and when there is no room the oldest makes way. Neither allows anything.

use super::{Context, Request, Step};
use crate::{Decision, EventId, ReasonCode, Result, Verdict};

/// What becomes of an attempt that the gate did not allow.
#[derive(Debug)]
pub enum Queued {
    /// Its verdict stands, and its own question if it has one.
    Alone,
    /// It is held under the question of an earlier attempt.
    Joined(EventId, Verdict),
    /// The oldest question has made way, so it is to be decided again.
    GivenRoom,
}

impl Context<'_> {
    /// Plans the place among the open questions of the attempt `id`, which has just got `verdict`.
    pub fn queue(self, id: &EventId, request: &Request, verdict: &Verdict) -> Result<Step<Queued>> {
        let is_crowded = verdict.decision() == Decision::Deny
            && verdict.reasons().iter().any(|reason| reason.code == ReasonCode::TooManyQuestions);
        let same = self.questions().find(|open| open.request == *request);
        // Only a question about one call makes room by going.
        let oldest = || self.questions().find(|open| self.group(open).nth(1).is_none());
        let (dismissed, answer) = match (same, is_crowded.then(oldest).flatten()) {
            (Some(earlier), _)
                if earlier.call != *id
                    && (is_crowded || verdict.decision() == Decision::Confirm) =>
            {
                let mut reasons = verdict.reasons().to_vec();
                reasons.retain(|reason| reason.code != ReasonCode::TooManyQuestions);
                let tool = if let Request::Call(tool, _) = request { Some(tool) } else { None };
                // Whatever the mode has become since, this attempt was not allowed.
                let held = Verdict::new(crate::Mode::Enforce, Decision::Confirm, reasons, tool);
                (id, Queued::Joined(earlier.call.clone(), held))
            }
            (None, Some(oldest)) => (&oldest.call, Queued::GivenRoom),
            _ => return Ok(Step::unchanged(Queued::Alone)),
        };
        let Step { entry, edges, .. } = self.dismiss(dismissed)?;
        Ok(Step { answer, entry, edges })
    }
}
