//! Finding IBANs.

use std::ops::Range;

use super::chars::{after, before, find_digit, is_word, run_end, slice};

const LENGTHS: Range<usize> = 15..35;

/// Calls `found` with the place and the compact capitals of each IBAN in normalised text.
pub(crate) fn find_ibans(text: &str, mut found: impl FnMut(Range<usize>, String)) {
    let (bytes, mut next) = (text.as_bytes(), 0);
    // It has two letters and then two digits.
    while let Some(offset) = bytes.get(next + 2..).and_then(find_digit) {
        let start = next + offset;
        next = start + 1;
        if let Some([a, b, _, d]) = bytes.get(start..start + 4)
            && d.is_ascii_digit()
            && a.is_ascii_alphabetic()
            && b.is_ascii_alphabetic()
            && !before(text, start).is_some_and(is_word)
            && let Some(end) = iban_end(text, start)
        {
            found(start..end, compact(slice(text, start..end)));
            next = end;
        }
    }
}

fn compact(iban: &str) -> String {
    let mut compact = iban.to_ascii_uppercase();
    compact.retain(|c| c != ' ');
    compact
}

/// Spaces leave the end open, and one wrong end in 97 passes the checksum too. So the end that fits
/// the country's own format wins, and other ends count only in the usual groups of four.
fn iban_end(text: &str, start: usize) -> Option<usize> {
    let (mut at, mut length, mut in_fours, mut longest) = (start, 0, true, None);
    loop {
        let end = run_end(text, at, is_word);
        let group = slice(text, at..end);
        length += group.len();
        if group.is_empty() || length >= LENGTHS.end || !group.is_ascii() {
            return longest;
        }
        if LENGTHS.contains(&length) {
            if at == start && !group.bytes().any(|b| b.is_ascii_lowercase()) {
                return Some(end);
            }
            let candidate = compact(slice(text, start..end));
            if candidate.parse::<iban::Iban>().is_ok() {
                return Some(end);
            }
            if (at == start || (in_fours && group.len() <= 4))
                && candidate.parse::<iban::BaseIban>().is_ok()
            {
                longest = Some(end);
            }
        }
        if after(text, end) != Some(' ') {
            return longest;
        }
        in_fours &= group.len() == 4;
        at = end + 1;
    }
}
