//! Finding IBANs.

use std::ops::Range;

use super::chars::{after, before, is_word, run_end, slice};

const LENGTHS: Range<usize> = 15..35;

/// Calls `found` with the place and the compact capitals of each IBAN in normalised text.
pub(super) fn find_ibans(text: &str, mut found: impl FnMut(Range<usize>, String)) {
    let mut next = 0;
    for (start, head) in text.as_bytes().array_windows().enumerate() {
        let [a, b, c, d]: &[u8; 4] = head;
        if c.is_ascii_digit()
            && d.is_ascii_digit()
            && a.is_ascii_alphabetic()
            && b.is_ascii_alphabetic()
            && start >= next
            && !before(text, start).is_some_and(is_word)
            && let Some(end) = iban_end(text, start)
        {
            found(start..end, compact(slice(text, start..end)));
            next = end;
        }
    }
}

fn compact(iban: &str) -> String {
    iban.chars().filter(|c| *c != ' ').map(|c| c.to_ascii_uppercase()).collect()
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
