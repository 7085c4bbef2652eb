//! Where the screen's outcomes enter a session. Each can hold something back, and none lets anything through.

use super::{Change, Context, Entry, SeenKind, Step, reads::message_digest};
use crate::{Decision, ReasonCode, Result, Verdict, event::Message, screening::Screened};

impl<'f> Context<'f> {
    /// Plans a user's message with the screen's outcome. A blocked message counts like any other, since
    /// dropping it would leave the gate without a subject if the host went on regardless.
    pub fn hear_screened(self, event: Message, screened: Screened) -> Result<Step<Screened>> {
        let Step { mut entry, edges, .. } = self.hear(event)?;
        if let Some(Entry { change: Change::Said { screened: slot, .. }, .. }) = &mut entry {
            *slot = Some(screened.clone());
        }
        Ok(Step { answer: screened, entry, edges })
    }

    /// The outcome that this message had the first time, if it has come before. `load` fetches an entry.
    pub fn screened_before(
        self,
        event: &Message,
        load: impl FnOnce(u64) -> Result<Entry>,
    ) -> Result<Option<Screened>> {
        let digest = || message_digest(&event.text, event.tools.as_deref());
        let piece = self.repeated(event.id.as_ref(), digest)?.and_then(|seen| match seen.kind {
            SeenKind::Text { piece, .. } => self.family.pieces.get(piece),
            _ => None,
        });
        Ok(match piece.map(|piece| load(piece.at)).transpose()? {
            Some(Entry { change: Change::Said { screened, .. }, .. }) => screened,
            _ => None,
        })
    }

    /// What to show the judge beside a call, if nothing but its opinion stands in the way.
    pub fn request_to_judge(self, verdict: &Verdict) -> Option<&'f str> {
        let awaits = verdict.real_decision() != Decision::Allow
            && verdict.reasons().iter().any(|reason| reason.code == ReasonCode::SecondOpinion);
        awaits.then_some(&self.family.requests.latest)
    }
}
