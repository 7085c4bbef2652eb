//! Text as the checks read it: with disguises removed, and the lexicon's words marked.

use std::{borrow::Cow, ops::Range, sync::LazyLock};

use aho_corasick::{AhoCorasick, MatchKind};

use super::{
    characters::{fold, plain},
    lexicon::{self, Class, Mark},
};

pub(crate) struct Text<'a> {
    pub plain: Cow<'a, str>,
    /// `plain` through [`fold`].
    pub(super) folded: Vec<u8>,
    /// In the order of their starts.
    marks: Vec<Mark>,
}

impl<'a> Text<'a> {
    pub fn new(raw: &'a str) -> Self {
        let plain = plain(raw);
        let folded = fold(&plain);
        Self { marks: lexicon::BUILT_IN.marks(&folded), plain, folded }
    }

    pub(super) fn all(&self) -> Range<usize> {
        0..self.plain.len()
    }

    pub(super) fn slice(&self, range: Range<usize>) -> &str {
        self.plain.get(range).unwrap_or_default()
    }

    /// The marks that start in the range.
    pub(super) fn marks(&self, range: Range<usize>) -> &[Mark] {
        let place = |at| self.marks.partition_point(|mark| mark.start < at);
        self.marks.get(place(range.start)..place(range.end)).unwrap_or_default()
    }

    pub(super) fn classes(&self, range: Range<usize>) -> Class {
        self.marks(range).iter().fold(Class::NONE, |all, mark| all | mark.class)
    }

    /// The words of the range, in lower case, without those of some classes.
    pub(super) fn words_but(&self, range: Range<usize>, but: Class) -> Vec<String> {
        let mut bytes =
            self.folded.get(range.start + 1..range.end + 1).unwrap_or_default().to_vec();
        for mark in self.marks(range.clone()).iter().filter(|mark| mark.class.any(but)) {
            let covered = mark.start - range.start..mark.end.min(range.end) - range.start;
            bytes.get_mut(covered).unwrap_or_default().fill(b' ');
        }
        String::from_utf8_lossy(&bytes).split_whitespace().map(Into::into).collect()
    }

    /// The classes of the range's first word, once words of the classes `after` are passed over.
    pub(super) fn opening(&self, range: Range<usize>, after: Class) -> Class {
        let mut at = range.start;
        loop {
            while at < range.end && self.folded.get(at + 1) == Some(&b' ') {
                at += 1;
            }
            let marks = self.marks(at..range.end.min(at + 1));
            match marks.iter().find(|mark| mark.class.any(after)) {
                Some(passed) => at = passed.end,
                None => return marks.iter().fold(Class::NONE, |all, mark| all | mark.class),
            }
        }
    }

    /// Each sentence, with its closing mark.
    pub(super) fn sentences(&self) -> Vec<Range<usize>> {
        let (mut all, mut start) = (Vec::new(), 0);
        static CLOSERS: LazyLock<Option<AhoCorasick>> =
            LazyLock::new(|| any_of(&[".", "!", "?", ";", "\n", "。", "؟", "।"]));
        for hit in CLOSERS.iter().flat_map(|closers| closers.find_iter(&*self.plain)) {
            let (at, end, mark) = (hit.start(), hit.end(), self.slice(hit.range()));
            let is_inside_word = mark == "."
                && (self.slice(end..self.plain.len()).starts_with(|c: char| c.is_ascii_graphic())
                    || self.slice(0..at).ends_with(" vs"));
            if !is_inside_word && !self.slice(start..at).trim().is_empty() {
                all.push(start..end);
                start = end;
            }
        }
        all.push(start..self.plain.len());
        all
    }
}

/// Finds a few strings. With this kind of match it uses vector instructions.
pub(super) fn any_of(strings: &[&str]) -> Option<AhoCorasick> {
    AhoCorasick::builder().match_kind(MatchKind::LeftmostFirst).build(strings).ok()
}
