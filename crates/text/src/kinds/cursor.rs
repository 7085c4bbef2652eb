//! Reading phrases out of running text. Each step gives the place after it, or `None`.

use std::{cmp::Reverse, ops::RangeInclusive, sync::OnceLock};

use super::numerals;
use crate::{
    chars::{after, before, ends_alone, is_cjk, is_word, run_end, slice, starts_alone},
    number::{ascii_digit, is_digit},
};

/// Phrases in lower case, with `|` between those that mean the same and `;` between such groups.
pub(super) struct Words {
    source: &'static str,
    by_first: OnceLock<Index>,
    by_last: OnceLock<Index>,
}

/// For each byte, the phrases that have it at one end, the longest first, and their groups.
type Index = Vec<Vec<(&'static str, usize)>>;

impl Words {
    pub const fn new(source: &'static str) -> Self {
        Self { source, by_first: OnceLock::new(), by_last: OnceLock::new() }
    }

    fn index(&self, end: fn(&[u8]) -> Option<&u8>) -> Index {
        let mut index = vec![Vec::new(); 256];
        for (group, words) in self.source.split(';').enumerate() {
            for word in words.split('|').map(str::trim) {
                let list = end(word.as_bytes()).and_then(|byte| index.get_mut(usize::from(*byte)));
                list.into_iter().for_each(|list| list.push((word, group)));
            }
        }
        index.iter_mut().for_each(|list| list.sort_by_key(|(word, _)| Reverse(word.len())));
        index
    }
}

/// Lower case, with every character at the place that it had.
pub(crate) fn lower(text: &str) -> String {
    if text.is_ascii() {
        return text.to_ascii_lowercase();
    }
    let same_width = |c: char| c.to_lowercase().next().filter(|l| l.len_utf8() == c.len_utf8());
    text.chars().map(|c| same_width(c).unwrap_or(c)).collect()
}

#[derive(Debug, Clone, Copy)]
pub(super) struct Cursor<'t> {
    written: &'t str,
    lower: &'t str,
    pub at: usize,
}

impl<'t> Cursor<'t> {
    pub fn new(written: &'t str, lower: &'t str) -> Self {
        Self { written, lower, at: 0 }
    }

    /// Calls `read` wherever a word or number starts, and goes on from where it stopped reading.
    pub fn scan(written: &str, mut read: impl FnMut(Cursor<'_>) -> Option<usize>) {
        let lower = lower(written);
        let mut at = 0;
        while let Some(offset) = slice(&lower, at..lower.len()).find(char::is_alphanumeric) {
            let start = Cursor::new(written, &lower).to(at + offset);
            at = read(start).filter(|end| *end > start.at).unwrap_or_else(|| start.token_end());
        }
    }

    fn token_end(self) -> usize {
        match self.next() {
            Some(c) if numerals::is_chinese(c) => {
                run_end(self.lower, self.at, numerals::is_chinese)
            }
            Some(c) if is_cjk(c) => self.at + c.len_utf8(),
            _ => run_end(self.lower, self.at, is_word),
        }
    }

    pub fn to(self, at: usize) -> Self {
        Self { at, ..self }
    }

    pub fn next(self) -> Option<char> {
        after(self.lower, self.at)
    }

    pub fn previous(self) -> Option<char> {
        before(self.lower, self.at)
    }

    pub fn rest(self) -> &'t str {
        slice(self.lower, self.at..self.lower.len())
    }

    pub fn earlier(self) -> &'t str {
        slice(self.lower, 0..self.at)
    }

    /// The text from here to `end`, in the case in which it was written.
    pub fn written_until(self, end: Self) -> &'t str {
        slice(self.written, self.at..end.at)
    }

    pub fn starts_alone(self) -> bool {
        starts_alone(self.lower, self.at)
    }

    pub fn ends_alone(self) -> bool {
        ends_alone(self.lower, self.at)
    }

    /// Past a space, if there is one.
    pub fn spaced(self) -> Self {
        self.to(self.at + usize::from(self.lower.as_bytes().get(self.at) == Some(&b' ')))
    }

    /// One of these characters, with no space before it.
    pub fn mark(self, marks: &[char]) -> Option<Self> {
        self.next().filter(|c| marks.contains(c)).map(|c| self.to(self.at + c.len_utf8()))
    }

    /// The run of such characters that starts here. It may be empty.
    pub fn run(self, keep: impl Fn(char) -> bool) -> (&'t str, Self) {
        let end = run_end(self.lower, self.at, keep);
        (slice(self.lower, self.at..end), self.to(end))
    }

    /// The longest of these phrases, and the number of its group.
    pub fn group(self, words: &Words) -> Option<(usize, Self)> {
        self.phrase(words, false)
    }

    /// The same, even if the word goes on, as in "Freitagabend".
    pub fn stem(self, words: &Words) -> Option<(usize, Self)> {
        self.phrase(words, true)
    }

    fn phrase(self, words: &Words, may_go_on: bool) -> Option<(usize, Self)> {
        let start = self.spaced();
        let rest = start.rest();
        let first = rest.as_bytes().first()?;
        let is_letter = |c: char| is_word(c) && !is_digit(c);
        let index = words.by_first.get_or_init(|| words.index(<[u8]>::first));
        index.get(usize::from(*first))?.iter().find_map(|(word, group)| {
            let end = start.to(start.at + word.len());
            let is_cut = || {
                !may_go_on
                    && end.previous().is_some_and(is_letter)
                    && end.next().is_some_and(is_letter)
            };
            (rest.starts_with(word) && !is_cut()).then_some((*group, end))
        })
    }

    pub fn word(self, words: &Words) -> Option<Self> {
        self.group(words).map(|(_, end)| end)
    }

    /// Past one of these phrases, if there is one.
    pub fn past(self, words: &Words) -> Self {
        self.word(words).unwrap_or(self)
    }

    /// Whether one of these phrases ends here, or a space before.
    pub fn follows(self, words: &Words) -> bool {
        let text = self.earlier();
        let text = text.strip_suffix(' ').unwrap_or(text);
        let index = words.by_last.get_or_init(|| words.index(<[u8]>::last));
        let own = text.bytes().next_back().and_then(|last| index.get(usize::from(last)));
        own.into_iter().flatten().filter_map(|(word, _)| text.strip_suffix(word)).any(|earlier| {
            !(earlier.ends_with(is_word) && after(text, earlier.len()).is_some_and(is_word))
        })
    }

    /// A whole run of digits of this length, with no space before it.
    pub fn digits(self, length: RangeInclusive<usize>) -> Option<(i16, Self)> {
        let (run, end) = self.run(is_digit);
        length.contains(&run.chars().count()).then_some(())?;
        Some((run.chars().map(ascii_digit).collect::<String>().parse().ok()?, end))
    }

    /// A number below 100, in digits or Chinese numerals.
    pub fn small(self) -> Option<(i8, Self)> {
        let start = self.spaced();
        match start.run(numerals::is_chinese) {
            ("", _) => start.digits(1..=2).and_then(|(n, end)| Some((n.try_into().ok()?, end))),
            (run, end) => Some((numerals::chinese(run)?.try_into().ok()?, end)),
        }
    }

    /// The same, or a number in words.
    pub fn count(self) -> Option<(i8, Self)> {
        let start = self.spaced();
        let until =
            |end: Self| Some((i8::try_from(numerals::spelt(start.written_until(end))?).ok()?, end));
        self.small().or_else(|| {
            numerals::may_be_spelt(start).then_some(())?;
            let (number, end) = until(start.run(is_word).1)?;
            let second = end.mark(&['-', ' ']).filter(|_| number >= 20).map(|at| at.run(is_word).1);
            second.and_then(until).filter(|(more, _)| *more > number).or(Some((number, end)))
        })
    }
}
