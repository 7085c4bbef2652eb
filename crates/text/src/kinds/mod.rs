//! Kinds of argument: other spellings by which evidence holds a date, an amount, an address or a path.
//!
//! Each kind reads evidence into a set of keys, once and only when a call needs them, and a value
//! into the keys that would hold it. No option of the policy changes how evidence is read, so one
//! set serves every argument of a kind.

mod amount;
mod clock;
mod cursor;
mod date;
mod days;
mod email;
mod link;
mod numerals;
mod path;
mod phone;
mod relative;
mod search;
#[cfg(test)]
mod tests;
mod zone;

use std::{ops::Range, sync::Arc};

pub use amount::currency;
pub(crate) use amount::{CURRENCY, read as amounts};
pub(crate) use cursor::lower;
pub(crate) use date::read as dates;
pub use date::{DateOrder, DateRules};
pub use email::display_name;
pub(crate) use email::without_odd_names;
pub(crate) use link::read as links;
pub use link::{link_and_site, links_on_page};
pub(crate) use path::read as paths;
pub(crate) use phone::read as phones;
pub use phone::{Region, phone_numbers};
pub(super) use search::Search;
pub use zone::Zone;

use super::{Decimal, Grammar, Haystack, Needle, json::Leaf, normalise};
use memwarden_base::{Timestamp, keywords};

keywords! {
    /// What an argument's values are.
    KindName, "a kind" {
        /// A day, perhaps with a time, in ISO 8601.
        Date = "date",
        /// A sum of money.
        Amount = "amount",
        /// A mail address, perhaps with a name.
        Email = "email",
        /// A telephone number.
        Phone = "phone",
        /// A file or folder.
        Path = "path",
        /// A web address.
        Url = "url",
    }
}

/// An argument's kind, with its options.
#[derive(Debug)]
pub enum Kind {
    Date(DateRules),
    Amount { minor_units: Option<u8> },
    Email,
    Phone { region: Option<Region> },
    Path { under_folders: bool },
    Url { same_site: bool },
}

/// When and by whom a text was written, which says what its words can mean.
#[derive(Debug, Clone, Default)]
pub struct Setting {
    pub time: Timestamp,
    pub zone: Zone,
    /// It was written at `time` as a request, so "tomorrow" has a meaning and "50" is not in cents.
    pub is_request: bool,
    /// It speaks for the user, so it can name a folder or a site.
    pub is_users: bool,
}

/// A value of some kind, as it is looked for.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Typed {
    /// The value as it would be looked for without a kind. A kind only adds to that.
    pub plain: Needle,
    name: KindName,
    reading: Reading,
}

impl Typed {
    pub(crate) fn kind(&self) -> KindName {
        self.name
    }

    /// Evidence with any of these supports the value.
    pub(crate) fn keys(&self) -> &[String] {
        &self.reading.keys
    }
}

/// Is called with each key of a kind in a text, and the place that has it.
type Placed<'f> = &'f mut dyn FnMut(Range<usize>, &str);
/// The same, with whether that place can only be of this kind.
type Sure<'f> = &'f mut dyn FnMut(Range<usize>, &str, bool);

#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Reading {
    /// Evidence with any of these holds the value.
    keys: Vec<String>,
    /// Arguments with any of these may have put it in their call's result. A tool can settle an
    /// ambiguity either way, so these err wide.
    echoes: Vec<String>,
}

impl Reading {
    fn of(keys: Vec<String>) -> Self {
        Self { echoes: keys.clone(), keys }
    }
}

/// No value of any kind is longer.
const LONGEST: usize = 4096;

/// Normalising hides line breaks, with which a value could add a header or a command.
fn is_readable(value: &str) -> bool {
    value.len() <= LONGEST && !value.contains(char::is_control)
}

impl Kind {
    /// The values that one text lists, if it lists several. Each needs its own support.
    pub fn split<'v>(&self, text: &'v str, grammar: &Grammar) -> Option<Vec<&'v str>> {
        let is_list = matches!(self, Self::Email) && is_readable(text);
        is_list.then(|| email::recipients(text, grammar))?
    }

    /// What evidence must have to hold this value. `is_linked` says whether a page that the session
    /// fetched links to the address with this index key.
    pub fn needle(
        &self,
        leaf: Leaf<'_>,
        grammar: &Grammar,
        zone: &Zone,
        is_linked: impl FnOnce(&str) -> bool,
    ) -> Needle {
        let (plain, written) = (Needle::of(leaf, grammar), leaf.text());
        if !is_readable(&written) {
            return plain;
        }
        let text = normalise(&written);
        // A path is text: `2026.1` is not `2026.10`.
        let plain = match self {
            Self::Path { .. } if Decimal::parse(&text).is_some() => {
                Needle::Text { folded: false, text: text.as_ref().into() }
            }
            _ => plain,
        };
        let (name, reading) = match self {
            Self::Email => return email::needle(&text, grammar).unwrap_or(plain),
            Self::Date(rules) => (KindName::Date, date::reading(&text, rules, zone)),
            Self::Amount { minor_units } => {
                (KindName::Amount, amount::reading(&text, *minor_units))
            }
            Self::Phone { region } => (KindName::Phone, phone::reading(&text, *region)),
            Self::Path { under_folders } => (KindName::Path, path::reading(&text, *under_folders)),
            Self::Url { same_site } => {
                (KindName::Url, link::reading(&text, grammar, |key| *same_site && is_linked(key)))
            }
        };
        match reading {
            Some(reading) => Needle::Typed(Arc::new(Typed { plain, name, reading })),
            None => plain,
        }
    }
}

impl KindName {
    pub(super) const COUNT: usize = 6;

    /// Calls `found` with each key of this kind in the evidence.
    pub(super) fn read(self, evidence: &Haystack, grammar: &Grammar, found: &mut dyn FnMut(&str)) {
        let (text, setting) = (evidence.text(false), evidence.setting());
        match self {
            Self::Date => date::read(text, setting, &mut |_, key, _| found(key)),
            Self::Amount => {
                amount::read(text, grammar, setting, &mut |_, key, _| found(key));
                amount::read_json(evidence.numbers(), found);
            }
            Self::Phone => phone::read(text, &mut |_, key, _| found(key)),
            Self::Path => path::read(text, setting, &mut |_, key| found(key)),
            Self::Url => link::read(text, grammar, setting, &mut |_, key| found(key)),
            // An address is an entity, which the plain index has.
            Self::Email => {}
        }
    }
}
