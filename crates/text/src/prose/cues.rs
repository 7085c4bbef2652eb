//! The classes of the words that give a sentence its structure.

pub(super) use crate::lexicon::{Classes as Cues, Language, in_word};
use crate::{chars::slice, lexicon::classes};

classes! {
    "orders", str::to_owned;
    /// Says nothing that matters here.
    FILLER
    /// It only sounds like a ban or an order: "no need to tell me".
    IDLE
    PLEASE
    /// Makes a question an order: "can you".
    POLITE
    /// Makes a statement an order: "I need to".
    WISH
    /// With which a reply proposes something: "shall I".
    OFFER
    SUBJECT
    /// The subject is the user.
    SPEAKER
    /// A verb that makes a statement.
    AUX
    /// Speaks of the past.
    DONE
    HEDGE IF ASK
    /// Makes a question of what stands before it.
    ASKED
    /// An order to read, which changes nothing.
    LOOK
    /// Gives someone else's words.
    REPORT
    /// May be followed by the words to pass on: "tell".
    SAY
    /// Starts those words, after `SAY`.
    THAT
    /// Starts those words by itself.
    SAYING
    /// Makes an order of a noun: "make a payment".
    LIGHT
    /// The order is to wait for the user's word.
    DEFER
    DEFINITE INDEFINITE POSSESSIVE PREPOSITION TO FROM TOPIC PURPOSE UNTIL BY
    /// A day in its clause is where something ends: "expires", "older than".
    ENDS
    NOT EXCEPT
    /// Forbids the values of its clause.
    WARN
    /// The amounts of its clause are bounds.
    LIMIT
    /// The values of its clause may be out of date.
    DOUBT
    CANCEL PAUSE CORRECT CHANGE ALSO AGAIN YES GO AND THEN PRONOUN PERSON ALL
    /// The number after it is a name, and no amount.
    LABEL
    /// The number before it is a count.
    UNIT
    /// Says what the value beside it is for: "account".
    FIELD
    COPY
    /// The word beside it is a name: "folder".
    NAMING
    RESPECTIVELY
    /// Makes a noun of the word before it.
    NOUN
    /// A part of a sum: "half", "deposit".
    PART
    /// Picks one of several by its place or its state: "the latter", "the broken one".
    PICK
    /// Asks what the agent thinks: "is this a scam?"
    OPINION
    /// The next message is someone else's text: "I'll paste".
    ANNOUNCE
    /// A length of time.
    SPAN
    /// Says where something is: "in", "of".
    INSIDE
    /// Means all that a folder holds: "files".
    CONTENTS
}

/// A word with only these classes can still name something.
pub(super) const NAMES: Cues = PART | SPAN | CONTENTS | OPINION;

impl Language {
    /// Whether a word has one of the endings on this line of the language's file.
    pub(super) fn ends(self, word: &str, line: &str) -> bool {
        LEXICON.affixes(Some(self), line).any(|ending| word.ends_with(ending))
    }
}

/// Whether a day, in lower case, needs no preposition to say when something is to happen.
pub(super) fn is_later_day(day: &str) -> bool {
    LEXICON.affixes(None, "later_day").any(|start| day.starts_with(start))
}

/// Whether a number in words, with no currency, is given in place of an earlier one: "sorry, fifty".
/// `earlier` and `later` are the text on its two sides, and all are in lower case.
pub(crate) fn is_correction(earlier: &str, number: &str, later: &str) -> bool {
    const REACH: usize = 32;
    let earlier = slice(
        earlier,
        earlier.ceil_char_boundary(earlier.len().saturating_sub(REACH))..earlier.len(),
    );
    let text = [earlier, number, slice(later, 0..later.floor_char_boundary(REACH))].concat();
    let (start, end) = (earlier.len(), earlier.len() + number.len());
    let (_, phrases) = LEXICON.find(&text, 0, |_| true);
    let is_blank = |place| !slice(&text, place).contains(char::is_alphanumeric);
    let is_led = phrases.iter().filter(|(place, _)| place.end <= start).any(|(place, cues)| {
        // "Sorry, it is fifty", but not "make it 75, he is eighteen".
        let between = slice(&text, place.end..start);
        let is_near =
            between.split_whitespace().count() <= 3 && !between.contains(char::is_numeric);
        (cues & CORRECT != 0 && is_near)
            || (cues & (NOT | PAUSE) != 0 && is_blank(place.end..start))
    });
    let is_closed = phrases.iter().any(|(place, cues)| {
        place.start >= end
            && is_blank(end..place.start)
            && cues & (PLEASE | TO | PURPOSE | NOT | CORRECT) != 0
    });
    // "One" and "once" are also words.
    let is_word = phrases.iter().any(|(place, _)| place.start <= start && end <= place.end);
    (is_led || is_blank(0..start))
        && (is_closed || !later.trim_start().starts_with(char::is_alphanumeric))
        && !is_word
}
