//! The words by which memories are recalled.

use super::chars::{fold, is_han_or_kana, is_mark, normalise, run_end, slice};

/// Calls `found` with each word of `text` in lower case: a run of letters or digits or, in Chinese
/// and Japanese, each pair of neighbouring characters.
pub fn words(text: &str, mut found: impl FnMut(&str)) {
    let text = fold(&normalise(text));
    let mut at = 0;
    while let Some(offset) = slice(&text, at..text.len()).find(char::is_alphanumeric) {
        let start = at + offset;
        at = run_end(&text, start, is_han_or_kana);
        if at == start {
            at = run_end(&text, start, |c| {
                (c.is_alphanumeric() || is_mark(c)) && !is_han_or_kana(c)
            });
            found(slice(&text, start..at));
            continue;
        }
        let run = slice(&text, start..at);
        if run.chars().nth(1).is_none() {
            found(run);
        }
        for ((from, _), (second, c)) in run.char_indices().zip(run.char_indices().skip(1)) {
            found(slice(run, from..second + c.len_utf8()));
        }
    }
}
