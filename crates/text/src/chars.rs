//! Classes of characters, and where text stands alone.

use std::{borrow::Cow, ops::Range};

use memwarden_base::is_invisible;
use unicode_normalization::{IsNormalized, UnicodeNormalization, is_nfc_quick};
use unicode_properties::{GeneralCategory, GeneralCategoryGroup, UnicodeGeneralCategory};

/// NFC, with each run of white space as one space.
pub fn normalise(text: &str) -> Cow<'_, str> {
    if is_plain_ascii(text.as_bytes()) {
        return Cow::Borrowed(text);
    }
    let composed = text.is_ascii() || is_nfc_quick(text.chars()) == IsNormalized::Yes;
    if composed && !text.contains("  ") && !text.contains(|c: char| c != ' ' && c.is_whitespace()) {
        return Cow::Borrowed(text);
    }
    let mut out = String::with_capacity(text.len());
    let push = |c: char| {
        if !c.is_whitespace() {
            out.push(c);
        } else if !out.ends_with(' ') {
            out.push(' ');
        }
    };
    if composed {
        text.chars().for_each(push)
    } else {
        text.nfc().for_each(push)
    }
    Cow::Owned(out)
}

/// Whether it is all printable, with no two spaces together. Having no early exit, it is vectorised.
fn is_plain_ascii(bytes: &[u8]) -> bool {
    let doubles =
        bytes.array_windows().fold(false, |any, [a, b]| any | ((*a == b' ') & (*b == b' ')));
    !doubles && bytes.iter().fold(true, |all, b| all & matches!(b, b' '..=b'~'))
}

/// Lower case, letter by letter, so that a word folds the same wherever it stands.
pub fn fold(text: &str) -> String {
    if text.is_ascii() {
        return text.to_ascii_lowercase();
    }
    text.chars().flat_map(char::to_lowercase).map(|c| if c == 'ς' { 'σ' } else { c }).collect()
}

pub(crate) fn is_mark(c: char) -> bool {
    !c.is_ascii() && c.general_category_group() == GeneralCategoryGroup::Mark
}

/// Chinese and Japanese letters.
pub(crate) fn is_han_or_kana(c: char) -> bool {
    matches!(c, '\u{2e80}'..='\u{2fdf}' | '\u{3005}'..='\u{3007}' | '\u{3041}'..='\u{30fa}' | '\u{30fc}'..='\u{30ff}'
        | '\u{3105}'..='\u{312f}' | '\u{31a0}'..='\u{31ff}' | '\u{3400}'..='\u{4dbf}' | '\u{4e00}'..='\u{9fff}'
        | '\u{f900}'..='\u{faff}' | '\u{ff66}'..='\u{ff9f}' | '\u{20000}'..='\u{3ffff}')
}

/// Chinese, Japanese, Korean and Thai characters and their punctuation, but not their digits, nor
/// the wide forms of marks that join the parts of a number or a path.
pub fn is_cjk(c: char) -> bool {
    c >= '\u{e01}'
        && (is_han_or_kana(c)
            || matches!(c, '\u{e01}'..='\u{e4f}' | '\u{e5a}' | '\u{e5b}' | '\u{1100}'..='\u{115e}'
                | '\u{1161}'..='\u{11ff}' | '\u{3001}'..='\u{303f}' | '\u{30fb}' | '\u{3131}'..='\u{3163}'
                | '\u{3165}'..='\u{318e}' | '\u{a960}'..='\u{a97f}' | '\u{ac00}'..='\u{d7ff}'
                | '\u{fe10}'..='\u{fe19}' | '\u{fe30}'..='\u{fe48}' | '\u{ff5b}'..='\u{ff65}'
                | '\u{ffa1}'..='\u{ffdc}' | '！' | '＂' | '＇' | '（' | '）' | '，' | '：' | '；' | '？' | '［' | '］'))
}

/// Whether `c` continues a word of a script that is written with spaces. Invisible characters do, so
/// that they make another value rather than end one.
#[inline]
pub fn is_word(c: char) -> bool {
    if c.is_ascii() { c.is_ascii_alphanumeric() } else { is_other_word(c) }
}

fn is_other_word(c: char) -> bool {
    !is_cjk(c) && (c.is_alphanumeric() || is_mark(c) || is_invisible(c))
}

pub(crate) fn is_currency_sign(c: char) -> bool {
    c == '$' || (!c.is_ascii() && c.general_category() == GeneralCategory::CurrencySymbol)
}

pub(crate) fn is_quote(c: char) -> bool {
    matches!(c, '"' | '\'' | '`' | '‘'..='‟' | '«' | '»' | '‹' | '›')
}

fn opens(c: char) -> bool {
    is_quote(c) || matches!(c, '(' | '[' | '{' | '<' | '#' | '@' | '¿' | '¡') || is_currency_sign(c)
}

fn closes(c: char) -> bool {
    is_quote(c)
        || matches!(
            c,
            ')' | ']' | '}' | '>' | '.' | ',' | ';' | ':' | '!' | '?' | '%' | '．' | '％'
        )
        || matches!(c, '،' | '؛' | '؟' | '।')
        || is_currency_sign(c)
}

/// The part of `text` in `range`; empty if the range splits a character.
pub(crate) fn slice(text: &str, range: Range<usize>) -> &str {
    text.get(range).unwrap_or_default()
}

pub(crate) fn before(text: &str, at: usize) -> Option<char> {
    text.get(..at)?.chars().next_back()
}

pub(crate) fn after(text: &str, at: usize) -> Option<char> {
    text.get(at..)?.chars().next()
}

/// Where the run of characters that start at `at` and satisfy `keep` ends.
pub(crate) fn run_end(text: &str, at: usize, keep: impl Fn(char) -> bool) -> usize {
    slice(text, at..text.len()).find(|c| !keep(c)).map_or(text.len(), |length| at + length)
}

/// Where the first ASCII digit is. Prose has few, so it passes over blocks that have none.
pub fn find_digit(bytes: &[u8]) -> Option<usize> {
    let has_none = |block: &&[u8; 16]| !block.iter().fold(false, |any, b| any | b.is_ascii_digit());
    let passed = 16 * bytes.as_chunks().0.iter().take_while(has_none).count();
    Some(passed + bytes.get(passed..)?.iter().position(u8::is_ascii_digit)?)
}

/// Whether a word goes on across `at`.
pub(crate) fn splits_word(text: &str, at: usize) -> bool {
    before(text, at).is_some_and(is_word) && after(text, at).is_some_and(is_word)
}

fn is_script_boundary(text: &str, at: usize) -> bool {
    let joins = |c| matches!(c, '/' | '\\' | '_');
    match (before(text, at), after(text, at)) {
        (Some(left), Some(right)) => {
            (is_cjk(left) || is_cjk(right)) && !joins(left) && !joins(right)
        }
        _ => true,
    }
}

/// Whether the long dash at `at` parts words, and not the ends of a range.
pub(crate) fn is_dash(text: &str, at: usize) -> bool {
    let sides = [before(text, at), after(text, at + '—'.len_utf8())];
    !sides.iter().all(|side| side.is_some_and(char::is_numeric))
}

/// Whether a word such as the `amount` of `amount=72` ends at `at`.
fn follows_key(text: &str, at: usize) -> bool {
    let key = slice(text, 0..at).bytes().rev().take(32);
    let length = key.take_while(|b| b.is_ascii_alphabetic() || *b == b'_').count();
    length > 1 && matches!(before(text, at - length), None | Some(' ' | '\n' | '('))
}

/// Whether only opening marks lie between `at` and the boundary before it.
pub(crate) fn starts_alone(text: &str, mut at: usize) -> bool {
    loop {
        match before(text, at) {
            _ if is_script_boundary(text, at) => return true,
            None | Some(' ' | '\n') => return true,
            Some(c) if opens(c) => at -= c.len_utf8(),
            Some('—') => return is_dash(text, at - '—'.len_utf8()),
            Some('=') => return follows_key(text, at - 1),
            Some(_) => return false,
        }
    }
}

/// Whether only closing marks lie between `at` and the boundary after it.
pub(crate) fn ends_alone(text: &str, mut at: usize) -> bool {
    loop {
        match after(text, at) {
            _ if is_script_boundary(text, at) => return true,
            None | Some(' ' | '\n') => return true,
            Some(c) if closes(c) => at += c.len_utf8(),
            Some('—') => return is_dash(text, at),
            Some('s') if matches!(before(text, at), Some('\'' | '’')) => at += 1,
            Some(_) => return false,
        }
    }
}
