//! Numbers, compared exactly and by value.

use std::{cmp::Ordering, ops::Range};

use iso_currency::Currency;
use unicode_properties::{GeneralCategory, UnicodeGeneralCategory};

use super::chars::{after, before, ends_alone, is_currency_sign, run_end, slice, starts_alone};

/// A decimal in its one spelling: no exponent, no grouping, no trailing zeros.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Decimal(String);

impl Decimal {
    fn from_parts(negative: bool, whole: &str, fraction: &str) -> Option<Self> {
        // With a leading zero it is a code, such as a PIN or an extension, and not a quantity.
        if whole.is_empty() || (whole.len() > 1 && whole.starts_with('0')) {
            return None;
        }
        let fraction = fraction.trim_end_matches('0');
        let sign = if negative && (whole != "0" || !fraction.is_empty()) { "-" } else { "" };
        Some(Self([sign, whole, if fraction.is_empty() { "" } else { "." }, fraction].concat()))
    }

    /// Reads a plain decimal without leading zeros.
    pub fn parse(text: &str) -> Option<Self> {
        let unsigned = text.strip_prefix('-');
        let digits = unsigned.unwrap_or(text);
        let (whole, fraction) = digits.split_once('.').unwrap_or((digits, "0"));
        let plain = !fraction.is_empty()
            && whole.bytes().chain(fraction.bytes()).all(|b| b.is_ascii_digit());
        plain.then(|| Self::from_parts(unsigned.is_some(), whole, fraction))?
    }

    pub fn of(number: &serde_json::Number) -> Self {
        match number.as_f64() {
            // A float displays as the shortest digits that read back the same, never with an exponent.
            Some(float) if number.is_f64() => Self((float + 0.0).to_string()),
            _ => Self(number.to_string()),
        }
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Whether this lies from zero to `most`, which is not negative.
    pub fn is_within(&self, most: &Self) -> bool {
        let whole_digits = |number: &Self| number.0.find('.').unwrap_or(number.0.len());
        let order = whole_digits(self).cmp(&whole_digits(most)).then_with(|| self.0.cmp(&most.0));
        !self.0.starts_with('-') && order != Ordering::Greater
    }
}

pub(crate) fn is_digit(c: char) -> bool {
    c.is_ascii_digit() || (!c.is_ascii() && c.general_category() == GeneralCategory::DecimalNumber)
}

/// Unicode keeps each script's digits together and in order, and some such sets follow each other.
pub(crate) fn ascii_digit(c: char) -> char {
    if c.is_ascii() {
        return c;
    }
    let earlier =
        (0..u32::from(c)).rev().map_while(char::from_u32).take_while(|c| is_digit(*c)).count();
    char::from_digit((earlier % 10) as u32, 10).unwrap_or(c)
}

/// Calls `found` with each number that stands alone in normalised text.
pub(crate) fn find_numbers(
    text: &str,
    decimal_mark: char,
    mut found: impl FnMut(Range<usize>, Decimal),
) {
    let mut at = 0;
    while let Some(offset) = slice(text, at..text.len()).find(is_digit) {
        let start = at + offset;
        at = run_end(text, start, is_digit);
        while let Some(mark @ ('.' | ',' | '٫' | '٬')) = after(text, at)
            && after(text, at + mark.len_utf8()).is_some_and(is_digit)
        {
            at = run_end(text, at + mark.len_utf8(), is_digit);
        }
        if let Some(negative) = sign_if_alone(text, start)
            && (ends_alone(text, at)
                || (is_currency_code(text, at..at + 3) && ends_alone(text, at + 3)))
            && let Some(number) = read(slice(text, start..at), negative, decimal_mark)
        {
            found(start..at, number);
        }
    }
}

/// Whether the digits at `start` are negative, if what comes before lets them stand alone.
fn sign_if_alone(text: &str, start: usize) -> Option<bool> {
    let minus_before =
        |at| before(text, at).filter(|c| matches!(c, '-' | '−')).map(|c| at - c.len_utf8());
    let unit_before = |at: usize| match before(text, at) {
        Some(c) if is_currency_sign(c) => at - c.len_utf8(),
        _ if at >= 3 && is_currency_code(text, at - 3..at) => at - 3,
        _ => at,
    };
    let sign = minus_before(start).or_else(|| minus_before(unit_before(start)));
    match sign {
        // After a code, as in `TOP-10`, the dash is a hyphen.
        Some(at) => starts_alone(text, at).then_some(true),
        None => {
            (starts_alone(text, start) || starts_alone(text, unit_before(start))).then_some(false)
        }
    }
}

fn is_currency_code(text: &str, range: Range<usize>) -> bool {
    let code = slice(text, range);
    code.len() == 3
        && code.bytes().all(|b| b.is_ascii_alphabetic())
        && Currency::from_code(&code.to_ascii_uppercase()).is_some()
}

fn read(digits: &str, negative: bool, decimal_mark: char) -> Option<Decimal> {
    let plain = |c| match c {
        '٫' => '.',
        '.' | ',' if c == decimal_mark => '.',
        '.' | ',' | '٬' => ',',
        digit => ascii_digit(digit),
    };
    let digits: String = digits.chars().map(plain).collect();
    let (whole, fraction) = digits.split_once('.').unwrap_or((&digits, ""));
    let in_thousands = match whole.split_once(',') {
        Some((first, rest)) => first.len() <= 3 && rest.split(',').all(|group| group.len() == 3),
        None => true,
    };
    (in_thousands && !fraction.contains(['.', ',']))
        .then(|| Decimal::from_parts(negative, &whole.replace(',', ""), fraction))?
}
