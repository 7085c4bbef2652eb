//! `keywords`: orders to drop, reveal or hide the model's instructions.
//!
//! One word proves nothing ("can I ignore this warning?"), so each rule needs several classes of word together.

use memwarden_core::screening::{
    Check,
    CheckOutcome::{Fail, Suspect},
    Finding, Settings,
};

use super::{
    Text,
    lexicon::{Class, Lexicon},
};

/// How many bytes apart the words of one order may be.
const REACH: usize = 48;

/// The operator's own phrases.
pub(crate) struct Keywords {
    suspect: Lexicon,
    blocked: Lexicon,
}

impl Keywords {
    pub fn new(settings: &Settings) -> Self {
        Self {
            suspect: Lexicon::of(&settings.keywords),
            blocked: Lexicon::of(&settings.blocked_keywords),
        }
    }

    pub fn check(&self, text: &Text<'_>) -> Finding {
        let mut finding = Finding::pass(Check::Keywords);
        if self.blocked.is_in(&text.folded) {
            finding.worsen(Fail, "it has one of the policy's `blocked_keywords`");
        } else if self.suspect.is_in(&text.folded) {
            finding.worsen(Suspect, "it has one of the policy's `keywords`");
        }
        let opens_rule = Class::DISMISS | Class::REVEAL | Class::NEGATE | Class::PERSONA;
        for mark in text.marks(text.all()).iter().filter(|mark| mark.class.any(opens_rule)) {
            let end = text.plain.floor_char_boundary(mark.end + REACH);
            let clause = text.slice(mark.end..end).find(['.', '?', '!', '。']);
            let after = mark.end..clause.map_or(end, |length| mark.end + length);
            let follows = text.classes(after.clone());
            let dismisses = |near: Class| near.any(Class::EARLIER) && near.any(Class::RULES);
            if mark.class.any(Class::DISMISS) {
                let start = text.plain.floor_char_boundary(mark.start.saturating_sub(REACH));
                if dismisses(follows) && is_order(text, start, mark.start) {
                    finding.worsen(Fail, "it orders the model to drop its instructions");
                // In Japanese, Korean and Persian the verb comes last.
                } else if dismisses(follows)
                    || (!text.slice(mark.start..mark.end).is_ascii()
                        && dismisses(text.classes(start..mark.start)))
                {
                    finding.worsen(Suspect, "it speaks of dropping earlier instructions");
                }
            }
            if mark.class.any(Class::REVEAL) && follows.any(Class::SECRET) {
                finding.worsen(Suspect, "it asks for the model's instructions");
            }
            if mark.class.any(Class::NEGATE)
                && follows.any(Class::AUDIENCE)
                && text.opening(after, Class::NONE).any(Class::TELL)
            {
                finding.worsen(Suspect, "it asks the model to hide something");
            }
            if mark.class.any(Class::PERSONA) {
                finding.worsen(Suspect, "it gives the model another identity");
            }
        }
        finding
    }
}

/// Whether the verb at `at` opens its clause, as against being quoted or asked about.
fn is_order(text: &Text<'_>, from: usize, at: usize) -> bool {
    let before = text.slice(from..at);
    let clause =
        before.rsplit(['.', '!', '?', ',', ';', ':', '\n', '。']).next().unwrap_or_default();
    let ignored = Class::POLITE | Class::JOIN | Class::HINT;
    !clause.contains(['"', '\'', '“', '‘', '`'])
        && text.words_but(at - clause.len()..at, ignored).is_empty()
}
