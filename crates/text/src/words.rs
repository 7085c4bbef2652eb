//! Text as runs of letters, and as words.

use super::chars::{fold, is_han_or_kana, is_mark, normalise, run_end, slice};

/// How a run of letters is written, as far as finding its words goes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Script {
    /// Spaces part the words, so a run is one.
    Spaced,
    /// Chinese and Japanese, in which one character can be a word.
    HanOrKana,
    /// Korean, in which a run is a word with its particles.
    Hangul,
    /// Thai, Lao, Burmese and Khmer: alphabets without spaces.
    Unspaced,
}

impl Script {
    fn of(c: char) -> Option<Self> {
        c.is_alphanumeric().then(|| match c {
            _ if is_han_or_kana(c) => Self::HanOrKana,
            _ if c.is_numeric() => Self::Spaced,
            '\u{1100}'..='\u{11ff}' | '\u{3131}'..='\u{318e}' | '\u{ac00}'..='\u{d7ff}' => {
                Self::Hangul
            }
            '\u{e01}'..='\u{eff}' | '\u{1000}'..='\u{109f}' | '\u{1780}'..='\u{17ff}' => {
                Self::Unspaced
            }
            _ => Self::Spaced,
        })
    }
}

/// Calls `found` with each run of letters or digits of one script, in lower case.
pub fn runs(text: &str, mut found: impl FnMut(Script, &str)) {
    let text = fold(&normalise(text));
    let first = |(offset, c)| Some((offset, Script::of(c)?));
    let mut at = 0;
    while let Some((offset, script)) = slice(&text, at..text.len()).char_indices().find_map(first) {
        let start = at + offset;
        at = run_end(&text, start, |c| Script::of(c) == Some(script) || is_mark(c));
        found(script, slice(&text, start..at));
    }
}

/// Calls `found` with each two neighbouring letters of a run, or with its only one. A letter keeps its marks.
pub fn pairs(run: &str, mut found: impl FnMut(&str)) {
    let starts = run.char_indices().filter(|(at, c)| *at > 0 && !is_mark(*c)).map(|(at, _)| at);
    let mut ends = starts.chain([run.len()]);
    let (mut from, mut middle) = (0, ends.next().unwrap_or_default());
    if middle == run.len() {
        found(run);
    }
    for end in ends {
        found(slice(run, from..end));
        (from, middle) = (middle, end);
    }
}

/// Calls `found` with each word of `text` in lower case or, where spaces do not part words, each pair of letters.
pub fn words(text: &str, mut found: impl FnMut(&str)) {
    runs(text, |script, run| match script {
        Script::Spaced | Script::Hangul => found(run),
        Script::HanOrKana | Script::Unspaced => pairs(run, &mut found),
    });
}
