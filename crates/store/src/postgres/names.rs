//! Text as PostgreSQL can hold it: without NUL, and in an index key at most 2,704 bytes.

use std::borrow::Cow;

/// The longest name that is its own key. The function `whole` in the schema has this number too.
const SHORT: usize = 400;

const ESCAPE: char = '\u{1}';

/// Text without NUL. Escaping keeps order and prefixes.
pub(super) fn escaped(text: &str) -> Cow<'_, str> {
    if text.bytes().any(|byte| byte <= 1) {
        text.replace(ESCAPE, "\u{1}1").replace('\0', "\u{1}0").into()
    } else {
        text.into()
    }
}

pub(super) fn unescaped(text: &str) -> Cow<'_, str> {
    if text.contains(ESCAPE) {
        text.replace("\u{1}0", "\0").replace("\u{1}1", "\u{1}").into()
    } else {
        text.into()
    }
}

/// As much of the start of a name as its key is sure to have.
pub(super) fn start(name: &str) -> String {
    let mut name = escaped(name).into_owned();
    name.truncate(name.floor_char_boundary(SHORT));
    name
}

/// A name as a key. A long one keeps its start and gains a hash, so it is longer than any short one.
pub(super) fn key(name: &(impl AsRef<str> + ?Sized)) -> Cow<'_, str> {
    let (name, whole) = (name.as_ref(), escaped(name.as_ref()));
    if whole.len() <= SHORT {
        return whole;
    }
    (start(name) + blake3::hash(name.as_bytes()).to_hex().as_str()).into()
}

pub(super) fn is_cut(key: &str) -> bool {
    key.len() > SHORT
}

/// The number by which the indexes know a shelf.
pub(super) fn shelf(name: &str) -> i64 {
    let [a, b, c, d, e, f, g, h, ..] = *blake3::hash(name.as_bytes()).as_bytes();
    i64::from_le_bytes([a, b, c, d, e, f, g, h])
}
