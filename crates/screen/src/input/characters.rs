//! Kinds of character, and text with its disguises removed.

use std::borrow::Cow;

use unicode_normalization::{IsNormalized, UnicodeNormalization, is_nfkc_quick};
use unicode_properties::{GeneralCategory, UnicodeGeneralCategory};

/// The common Chinese characters. They are letters with no case, so no table need be asked about them.
pub(super) fn is_han(c: char) -> bool {
    matches!(c, '\u{4e00}'..='\u{9fff}')
}

pub(super) fn is_invisible(c: char) -> bool {
    match c {
        _ if c <= '\u{ac}' || is_han(c) => false,
        // Arabic number signs are format characters that show.
        '\u{600}'..='\u{605}' | '\u{6dd}' | '\u{70f}' | '\u{8e2}' => false,
        '\u{34f}' | '\u{115f}' | '\u{1160}' | '\u{3164}' | '\u{ffa0}' => true,
        _ => is_selector(c) || is_tag(c) || c.general_category() == GeneralCategory::Format,
    }
}

pub(super) fn is_selector(c: char) -> bool {
    matches!(c, '\u{fe00}'..='\u{fe0f}' | '\u{e0100}'..='\u{e01ef}')
}

pub(super) fn is_tag(c: char) -> bool {
    matches!(c, '\u{e0000}'..='\u{e007f}')
}

/// NFKC, with ASCII digits and hyphens, nothing invisible, and each run of white space as one character.
pub(crate) fn plain(raw: &str) -> Cow<'_, str> {
    let is_odd = |b: u8| (b < b' ' && b != b'\n') | (b > b'~');
    if !raw.bytes().fold(false, |odd, b| odd | is_odd(b)) && !raw.contains("  ") {
        return raw.into();
    }
    let mut out = String::with_capacity(raw.len());
    let push = |c: char| match c {
        '!'..='~' | '\n' => out.push(c),
        _ if is_han(c) => out.push(c),
        _ if c.is_whitespace() => out.extend((!out.ends_with([' ', '\n'])).then_some(' ')),
        '\u{2010}'..='\u{2013}' | '\u{2212}' => out.push('-'),
        _ if c.is_control() || is_invisible(c) => {}
        _ => out.push(digit(c).unwrap_or(c)),
    };
    if is_nfkc_quick(raw.chars()) == IsNormalized::Yes {
        raw.chars().for_each(push);
    } else {
        raw.nfkc().for_each(push);
    }
    out.into()
}

/// Unicode keeps each script's digits together, from zero to nine.
fn digit(c: char) -> Option<char> {
    let is_digit = |c: &char| c.general_category() == GeneralCategory::DecimalNumber;
    let place = ('\0'..=c).rev().take_while(is_digit).count().checked_sub(1)?;
    char::from_digit(u32::try_from(place % 10).ok()?, 10)
}

/// Lower case, with spaces for punctuation and one more at each end. Byte `n` of `plain` is at `n + 1`.
pub(super) fn fold(plain: &str) -> Vec<u8> {
    let mut out = Vec::with_capacity(plain.len() + 2);
    out.push(b' ');
    let ascii = |b: u8| if b.is_ascii_alphanumeric() { b | b' ' } else { b' ' };
    out.extend(plain.bytes().map(ascii));
    out.push(b' ');
    if !plain.is_ascii() {
        for (at, c) in plain.char_indices().filter(|(_, c)| !c.is_ascii()) {
            let Some(slot) = out.get_mut(at + 1..at + 1 + c.len_utf8()) else { continue };
            if is_han(c) {
                c.encode_utf8(slot);
            } else if c.is_alphanumeric() || unicode_normalization::char::is_combining_mark(c) {
                let lower = c.to_lowercase().next().filter(|lower| lower.len_utf8() == slot.len());
                lower.unwrap_or(c).encode_utf8(slot);
            }
        }
    }
    out
}
