//! `kind = "phone"`.
//!
//! The keys are the digits of each number as it is written, after its `+` if it has one. The value is
//! parsed, and spelt in each way in which it is dialled from the region.

use std::{ops::Range, sync::Arc};

use phonenumber::{Mode, country, metadata::DATABASE};

use super::{
    KindName, Reading, Sure, Typed,
    cursor::{Cursor, Words},
};
use crate::{
    Entity, Grammar, Needle,
    chars::slice,
    json::Leaf,
    number::{ascii_digit, is_digit},
};
use memwarden_base::quoted;

const DIGITS: std::ops::RangeInclusive<usize> = 6..=18;
const MARKS: [char; 11] = [' ', '-', '.', '/', '(', ')', '‑', '–', '－', '（', '）'];
/// So many digits can be a whole number, with its area code.
const WHOLE: usize = 10;

static TEL: Words = Words::new("tel.|tél.");

/// A country whose national numbers are understood.
#[derive(Debug, Clone, Copy)]
pub struct Region(country::Id);

impl Region {
    pub fn parse(code: &str) -> Result<Self, String> {
        code.to_ascii_uppercase().parse().map(Self).map_err(|_| {
            format!(
                "{} is not a region; write its ISO 3166 code, such as `US`, `GB` or `DE`",
                quoted(code)
            )
        })
    }
}

fn key(written: &str) -> String {
    let written = &written.replace('＋', "+");
    // "+49 (0)30" shows the digit that is dialled only from inside the country.
    let written = if written.starts_with('+') { &written.replacen("(0)", "", 1) } else { written };
    written.chars().filter(|c| *c == '+' || is_digit(*c)).map(ascii_digit).collect()
}

pub(super) fn reading(value: &str, region: Option<Region>) -> Option<Reading> {
    let value = value.strip_prefix("tel:").unwrap_or(value);
    let is_number = |text: &str| text.chars().all(|c| c.is_ascii_digit() || MARKS.contains(&c));
    let own = key(value);
    (is_number(value.strip_prefix('+').unwrap_or(value)) && DIGITS.contains(&own.len()))
        .then_some(())?;
    let forms = region.and_then(|region| forms(&own, region));
    // The parser forgives stray digits, and a telephone does not.
    let mut reading =
        Reading::of(forms.filter(|forms| forms.contains(&own)).unwrap_or_else(|| vec![own]));
    let without_plus = reading.keys.iter().filter_map(|key| key.strip_prefix('+'));
    reading.echoes.extend(without_plus.map(Into::into));
    Some(reading)
}

/// The numbering plans are loaded here, on first use.
fn forms(number: &str, Region(region): Region) -> Option<Vec<String>> {
    let number =
        phonenumber::parse(Some(region).filter(|_| !number.starts_with('+')), number).ok()?;
    let plan = DATABASE.by_id(region.as_ref())?;
    let (code, digits) = (number.code().value(), number.national().to_string());
    let mut forms = vec![format!("+{code}{digits}")];
    let is_exit = |prefix: &&str| {
        let found = plan.international_prefix().and_then(|pattern| pattern.find(prefix));
        found.is_some_and(|found| found.as_str() == *prefix)
    };
    let exits = ["00", "011", "0011", "010", "810"].into_iter().filter(is_exit);
    forms.extend(exits.map(|exit| format!("{exit}{code}{digits}")));
    if code == plan.country_code() {
        forms.push(key(&number.format().mode(Mode::National).to_string()));
        forms.push(format!("{}{digits}", plan.national_prefix().unwrap_or_default()));
    }
    Some(forms)
}

/// Address books put these around a number, and they are copied with it.
fn sets_direction(c: char) -> bool {
    matches!(c, '\u{200e}' | '\u{202a}' | '\u{202c}' | '\u{202d}' | '\u{2066}' | '\u{2069}')
}

/// A run of digits, and the marks before it.
struct Group<'t> {
    gap: &'t str,
    start: Cursor<'t>,
    digits: usize,
    end: Cursor<'t>,
}

fn groups(first: Cursor<'_>) -> Vec<Group<'_>> {
    let (mut last, mut groups) = (first, Vec::new());
    loop {
        let (gap, start) = last.run(|c| MARKS.contains(&c));
        let (digits, end) = start.run(is_digit);
        if digits.is_empty() || gap.chars().count() > 3 || gap.starts_with(". ") {
            return groups;
        }
        groups.push(Group { gap, start, digits: digits.chars().count(), end });
        last = end;
    }
}

fn length(groups: &[Group<'_>]) -> usize {
    groups.iter().map(|group| group.digits).sum()
}

/// A run is taken whole, since a part of a number is another number. Only a change of style shows
/// where one ends: in a list that is too long to be one, and before the 2 of "415-555-2671 2 times".
fn numbers<'g, 't>(groups: &'g [Group<'t>]) -> Vec<&'g [Group<'t>]> {
    let (is_list, mut numbers) = (length(groups) > *DIGITS.end(), vec![groups]);
    let (mut from, mut digits, mut style) = (0, 0, "");
    for (place, group) in groups.iter().enumerate() {
        let is_count = group.digits <= 2 && place + 1 == groups.len() && !style.contains(' ');
        if digits >= WHOLE && group.gap.contains(' ') && group.gap != style && (is_list || is_count)
        {
            numbers.extend(groups.get(from..place));
            (from, digits) = (place, 0);
        }
        style = if place == from { "" } else { group.gap };
        digits += group.digits;
    }
    numbers.extend(groups.get(from..).filter(|rest| from > 0 && length(rest) >= WHOLE));
    numbers
}

pub(crate) fn read(text: &str, found: Sure<'_>) {
    // Each such mark becomes as many spaces as it had bytes, so that places stay what they were.
    let blanked = text.replace(sets_direction, "   ");
    scan(&blanked, |place, key, sizes| found(place, key, is_phone(key, sizes)));
}

/// Whether digits in groups of these sizes can only be a phone number.
fn is_phone(key: &str, sizes: &[usize]) -> bool {
    match sizes {
        _ if key.starts_with('+') => (9..=16).contains(&key.len()),
        [1 | 2, 1 | 2, 4, ..] | [1, _] => false,
        [3, 3, 4] | [1, 3, 3, 4] => true,
        _ => key.starts_with('0') && (WHOLE..=15).contains(&key.len()),
    }
}

/// What can only be a phone number in normalised text, outside its `entities`: each one's spelling, and
/// what supports it. It starts with `+` or `0`, or is grouped as in North America.
pub fn phone_numbers<'t>(
    text: &'t str,
    entities: &[Entity],
    grammar: &Grammar,
) -> Vec<(&'t str, Needle)> {
    let mut all = Vec::new();
    if text.bytes().filter(u8::is_ascii_digit).nth(7).is_none() {
        return all;
    }
    let mut taken: Vec<_> = entities.iter().map(|entity| entity.place.clone()).collect();
    taken.sort_unstable_by_key(|place| place.start);
    let mut taken = taken.into_iter().peekable();
    scan(text, |place, key, sizes| {
        while taken.next_if(|other| other.end <= place.start).is_some() {}
        if is_phone(key, sizes) && taken.peek().is_none_or(|other| other.start >= place.end) {
            let written = slice(text, place);
            // With no region to go by, the country's code may be any of the first three digits.
            let national = (2..=4).filter(|_| key.starts_with('+')).filter_map(|at| key.get(at..));
            let keys = national.flat_map(|digits| [digits.to_owned(), format!("0{digits}")]);
            let reading = Reading::of(keys.chain([key.to_owned()]).collect());
            let plain = Needle::of(Leaf::Text(written), grammar);
            let typed = Typed { plain, name: KindName::Phone, reading };
            all.push((written, Needle::Typed(Arc::new(typed))));
        }
    });
    all
}

/// Calls `found` with the place, the key and the sizes of the groups of all that could be a number.
fn scan(text: &str, mut found: impl FnMut(Range<usize>, &str, &[usize])) {
    Cursor::scan(text, |first| {
        first.next().filter(|c| is_digit(*c))?;
        let groups = groups(first);
        let plus = first.previous().filter(|c| matches!(c, '+' | '＋'));
        let (start, end) =
            (first.to(first.at - plus.map_or(0, char::len_utf8)), groups.last()?.end);
        // In "DE89 3704 0044", the digits go on from a word.
        let goes_on = start.previous() == Some(' ')
            && start.to(start.at - 1).previous().is_some_and(is_digit);
        let starts = start.starts_alone() || start.previous() == Some(':') || start.follows(&TEL);
        for number in numbers(&groups).into_iter().filter(|_| starts && !goes_on) {
            let (from, to) = (number.first()?.start, number.last()?.end);
            let written = if from.at == first.at { start } else { from }.written_until(to);
            let sizes: Vec<_> = number.iter().map(|group| group.digits).collect();
            let is_date = matches!(sizes.as_slice(), [4, 2, 2] | [1 | 2, 1 | 2, 4])
                && !written.contains([' ', '+']);
            let key = key(written);
            if to.ends_alone() && DIGITS.contains(&key.len()) && !is_date {
                found(to.at - written.len()..to.at, &key, &sizes);
            }
        }
        Some(end.at)
    });
}
