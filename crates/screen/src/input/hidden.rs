//! `hidden_characters`: what a model reads and a person does not see.
//!
//! Many scripts and emoji need invisible characters, so each is judged by its neighbours.

use memwarden_core::screening::{
    Check,
    CheckOutcome::{Fail, Suspect},
    Finding,
};
use unicode_properties::UnicodeEmoji;

use super::characters::{is_invisible, is_selector, is_tag};

/// No script needs this many invisible characters in a row, but a message in binary does.
const PAYLOAD: usize = 8;

pub(crate) fn check(raw: &str) -> Finding {
    let mut finding = Finding::pass(Check::HiddenCharacters);
    let is_odd = |b: u8| (b < b' ' && !matches!(b, b'\t' | b'\n' | b'\r' | 0x0c)) | (b > b'~');
    if !raw.bytes().fold(false, |odd, b| odd | is_odd(b)) {
        return finding;
    }
    let mut has_right_to_left = None;
    let (mut rest, mut before) = (raw.trim_start_matches('\u{feff}'), ' ');
    while let Some(c) = rest.chars().next() {
        let length = if is_invisible(c) {
            rest.find(|c| !is_invisible(c)).unwrap_or(rest.len())
        } else {
            c.len_utf8()
        };
        let (run, tail) = rest.split_at(length);
        let after = tail.chars().next().unwrap_or(' ');
        if c.is_control() && !matches!(c, '\t' | '\n' | '\r' | '\u{c}') {
            finding.worsen(Suspect, "it has a control character");
        } else if !is_invisible(c) {
            if is_look_alike(before, c, after) {
                finding.worsen(Suspect, "a Latin word has a look-alike letter of another script");
            }
        } else if !(before == '🏴' && is_flag(run)) {
            let bidi = *has_right_to_left.get_or_insert_with(|| raw.contains(is_right_to_left));
            if run.contains(is_tag) || run.chars().count() >= PAYLOAD {
                finding.worsen(Fail, "it carries a message in invisible characters");
            } else if run.contains(['\u{202d}', '\u{202e}']) {
                finding.worsen(Fail, "it overrides the direction in which it is shown");
            } else if run.chars().count() > 3
                || !run.chars().all(|c| belongs(before, c, after, bidi))
            {
                finding
                    .worsen(Suspect, "it has an invisible character that its script does not need");
            }
        }
        (rest, before) = (tail, c);
    }
    finding
}

/// The three flags that Unicode spells in tag characters.
fn is_flag(run: &str) -> bool {
    let letters = || run.chars().map(|c| u32::from(c).wrapping_sub(0xe0000));
    ["gbeng\x7f", "gbsct\x7f", "gbwls\x7f"]
        .iter()
        .any(|flag| letters().eq(flag.chars().map(u32::from)))
}

fn is_right_to_left(c: char) -> bool {
    matches!(c, '\u{590}'..='\u{8ff}' | '\u{fb1d}'..='\u{fdff}' | '\u{fe70}'..='\u{fefc}')
}

/// Whether the invisible `c` has a use between these visible characters.
fn belongs(before: char, c: char, after: char, has_right_to_left: bool) -> bool {
    let is_emoji = |c: char| !c.is_ascii() && c.is_emoji_char();
    // Arabic, the scripts of India and South-East Asia, and Mongolian.
    let joins =
        |c| matches!(c, '\u{590}'..='\u{109f}' | '\u{1780}'..='\u{18af}') || is_right_to_left(c);
    let is_unspaced = |c| matches!(c, '\u{2e80}'..='\u{d7ff}');
    match c {
        '\u{200c}' | '\u{180e}' => joins(before) || joins(after),
        '\u{200d}' => joins(before) || joins(after) || (is_emoji(before) && is_emoji(after)),
        '\u{200b}' | '\u{2060}' => [before, after].into_iter().any(|c| joins(c) || is_unspaced(c)),
        '\u{ad}' => before.is_alphabetic() && after.is_alphabetic(),
        '\u{200e}' | '\u{200f}' | '\u{61c}' | '\u{202a}'..='\u{202c}' | '\u{2066}'..='\u{2069}' => {
            has_right_to_left && !(before.is_ascii_alphanumeric() && after.is_ascii_alphanumeric())
        }
        _ => is_selector(c) && (!before.is_ascii() || after == '\u{20e3}'),
    }
}

/// Greek small letters are left out, bar omicron: `TNFα` and `μg` are ordinary.
fn is_look_alike(before: char, c: char, after: char) -> bool {
    matches!(c, '\u{400}'..='\u{52f}' | 'Α'..='Ω' | 'ο')
        && (before.is_ascii_alphabetic() || after.is_ascii_alphabetic())
        && unicode_security::skeleton(c.encode_utf8(&mut [0; 4])).all(|c| c.is_ascii_alphabetic())
}
