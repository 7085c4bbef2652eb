//! `kind = "phone"`.
//!
//! The keys are the digits of each number as it is written, after its `+` if it has one. The value is
//! parsed, and spelt in each way in which it is dialled from the region.

use phonenumber::{Mode, country, metadata::DATABASE};

use super::{Reading, cursor::Cursor};
use crate::{
    quoted,
    values::number::{ascii_digit, is_digit},
};

const DIGITS: std::ops::RangeInclusive<usize> = 6..=18;
const MARKS: [char; 8] = [' ', '-', '.', '/', '(', ')', '‑', '–'];

/// A country whose national numbers are understood.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Region(country::Id);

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

pub(super) fn read(text: &str, found: &mut dyn FnMut(&str)) {
    Cursor::scan(text, |first| {
        first.next().filter(|c| is_digit(*c))?;
        // A number is taken whole: a part of one is another number.
        let (mut end, mut groups) = (first, Vec::new());
        loop {
            let (gap, next) = end.run(|c| MARKS.contains(&c));
            let (digits, after) = next.run(is_digit);
            if digits.is_empty() || gap.chars().count() > 3 || gap.starts_with(". ") {
                break;
            }
            groups.push(digits.chars().count());
            end = after;
        }
        let start = if first.previous() == Some('+') { first.to(first.at - 1) } else { first };
        let (written, key) = (start.written_until(end), key(start.written_until(end)));
        let is_date = matches!(groups.as_slice(), [4, 2, 2] | [1 | 2, 1 | 2, 4])
            && !written.contains([' ', '+']);
        // In "DE89 3704 0044", the digits go on from a word.
        let goes_on = start.previous() == Some(' ')
            && start.to(start.at - 1).previous().is_some_and(is_digit);
        let starts = start.starts_alone() || start.previous() == Some(':');
        if starts && end.ends_alone() && DIGITS.contains(&key.len()) && !is_date && !goes_on {
            found(&key);
        }
        Some(end.at)
    });
}
