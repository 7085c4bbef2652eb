//! The classes of the words that name a secret, or hand something over.
//!
//! Case and accents do not count. All languages serve at once, since a tool's result may mix them.

use super::tokens::split;
use crate::lexicon::classes;
pub(super) use crate::lexicon::{Classes as Roles, Sense};

classes! {
    "secrets", |phrase| split(phrase).map(|word| word.text).collect::<Vec<_>>().join(" ");
    PIN PASSWORD CODE KEY CARD
    /// A label that often means nothing secret.
    VAGUE
    /// Beside a vague label, it makes a secret.
    GUARD
    /// Beside a vague label, it makes none.
    PUBLIC
    BE OF TO AND ARTICLE FILLER NOT
    /// A pronoun for a person.
    HIM
    /// A pronoun for a thing.
    IT
    /// What follows is said about something, and is not the thing.
    THAT
    /// What can be said of a secret without giving it.
    STATE
    /// The secret that follows is what someone wants or says.
    HEARSAY
    /// The clause is for the agent alone.
    ASIDE
    SEND ADD USE SEARCH READS
    /// Any other order, which ends the one before it.
    OTHER
    /// It speaks of a text as a whole.
    COPY
    DIGEST RING VISIT
    /// It tells no source from another.
    GENERIC
}

pub(super) const LABEL: Roles = PIN | PASSWORD | CODE | KEY | CARD;
pub(super) const VERB: Roles = SEND | ADD | USE | SEARCH | READS | OTHER;
pub(super) const FUNCTION: Roles = BE | OF | TO | AND | ARTICLE | HIM | IT | FILLER | NOT | THAT;

/// The names of the numbers from 10 to 99 start or end with one of these.
pub(super) const TENS: [&str; 18] = [
    "ten", "eleven", "twelve", "teen", "ty", "elf", "zwolf", "zehn", "zig", "ßig", "diec", "veint",
    "nta", "dix", "ze", "vingt", "ente", "ante",
];

/// What is written in place of the dot of a host.
pub(super) const DOTS: [&str; 6] = ["dot", "punkt", "punto", "point", "点", "點"];

/// In the name of a tool, these say that its arguments go to an outside service.
pub(super) const OUTWARD: &str = "web webpage website internet online http url fetch browse browser google bing duckduckgo brave tavily serp scrape crawl curl";

/// The fields of a record that say who wrote it, and what it is called.
pub(super) const AUTHOR_FIELDS: &str =
    "from sender author owner organizer organiser user username reply_to from_email email";
pub(super) const TITLE_FIELDS: &str =
    "subject title name filename path label service site account customer id";

/// The attributes of a form's field, other than its value.
pub(super) const ATTRIBUTES: &str =
    "name id for type class placeholder autocomplete label title href";

/// Endings that far more often end the name of a file, or of a field in code, than of a host.
pub(super) const FILE_ENDINGS: &str = "md py sh rs pl pm ps cc so ml mk tf am ac js ts zip mov java txt pdf doc docx csv xls xlsx json \
    html css yml yaml toml png jpg name id data map next new open read save run call date day email phone total style select \
    search target host home post channel stream storage services tools properties events global group author active final";

pub(super) fn lists(words: &str, word: &str) -> bool {
    words.split(' ').any(|listed| listed == word)
}
