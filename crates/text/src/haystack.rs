//! Evidence in the form that is searched.

use std::{cmp::Ordering, ops::Range, sync::OnceLock};

use serde_json::{Map, Value};

use super::{
    Decimal, EntityKind, Grammar,
    chars::{fold, normalise, slice},
    json::{self, Leaf},
    kinds::{KindName, Setting, lower, without_odd_names},
    markup::unmarked,
    number::find_numbers,
    prose::{Term, terms},
};

/// Normalised text, with an index of its numbers and entities that is built when first needed.
#[derive(Debug, Default)]
pub struct Haystack {
    /// One line for each scalar. A normalised value has no line break, so it cannot span two.
    text: String,
    /// JSON numbers, which do not depend on the policy's decimal mark, one a line.
    numbers: String,
    /// The spaces of `text` that were line breaks, each with whether an empty line was there.
    breaks: Vec<(usize, bool)>,
    folded: OnceLock<String>,
    lower: OnceLock<String>,
    index: OnceLock<Index>,
    setting: Setting,
    by_kind: OnceLock<Box<[OnceLock<Index>; KindName::COUNT]>>,
}

/// Sorted keys in one allocation: a table of figures has millions.
#[derive(Debug, Default)]
pub(crate) struct Index {
    keys: String,
    /// Where each key starts, and last where they all end.
    starts: Vec<u32>,
}

/// The keys of an index in the order in which they are found.
#[derive(Default)]
struct Found {
    keys: String,
    places: Vec<Range<u32>>,
}

impl Found {
    fn push(&mut self, key: &str) {
        // A key past 4 GiB is left out, which can only lose support.
        if let (Ok(start), Ok(end)) =
            (u32::try_from(self.keys.len()), u32::try_from(self.keys.len() + key.len()))
        {
            self.keys.push_str(key);
            self.places.push(start..end);
        }
    }

    fn sorted(self) -> Index {
        let Self { keys, mut places } = self;
        places.sort_unstable_by_key(|place| key(&keys, place));
        places.dedup_by_key(|place| key(&keys, place));
        let mut index = Index {
            keys: String::with_capacity(places.iter().map(ExactSizeIterator::len).sum()),
            starts: Vec::with_capacity(places.len() + 1),
        };
        for place in &places {
            index.starts.push(index.keys.len() as u32);
            index.keys.push_str(key(&keys, place));
        }
        index.starts.push(index.keys.len() as u32);
        index
    }
}

impl Index {
    pub fn has(&self, wanted: &str) -> bool {
        let (mut low, mut high) = (0, self.keys().len());
        while low < high {
            let middle = low.midpoint(high);
            let Some(&[start, end]) = self.starts.get(middle..middle + 2) else { break };
            match key(&self.keys, &(start..end)).cmp(wanted) {
                Ordering::Less => low = middle + 1,
                Ordering::Equal => return true,
                Ordering::Greater => high = middle,
            }
        }
        false
    }

    pub fn keys(&self) -> impl ExactSizeIterator<Item = &str> {
        self.starts.array_windows().map(|[start, end]| key(&self.keys, &(*start..*end)))
    }
}

fn key<'k>(keys: &'k str, place: &Range<u32>) -> &'k str {
    slice(keys, place.start as usize..place.end as usize)
}

impl Haystack {
    /// A text without its markup.
    pub fn of_text(text: &str) -> Self {
        let (mut haystack, mut follows_gap) = (Self::default(), false);
        for line in text.lines() {
            let line = normalise(line.trim());
            if !line.is_empty() && !haystack.text.is_empty() {
                haystack.breaks.push((haystack.text.len(), follows_gap));
                haystack.text.push(' ');
            }
            follows_gap = line.is_empty();
            haystack.text.push_str(&normalise(&unmarked(&line)));
        }
        haystack
    }

    /// The trusted parts of a tool's result. The name in `Name <address>` may have come from anyone who
    /// wrote to the user, so only a name of plain words is kept.
    pub fn of_result<'v>(values: impl IntoIterator<Item = &'v Value>) -> Self {
        let mut haystack = Self::default();
        let mut push = |leaf| match leaf {
            Leaf::Text(text) => haystack.push(Leaf::Text(&without_odd_names(text))),
            _ => haystack.push(leaf),
        };
        values.into_iter().for_each(|value| json::leaves(value, &mut push));
        haystack
    }

    pub fn of_values<'v>(values: impl IntoIterator<Item = &'v Value>) -> Self {
        let mut haystack = Self::default();
        values.into_iter().for_each(|value| json::leaves(value, &mut |leaf| haystack.push(leaf)));
        haystack
    }

    /// The values of a call's arguments. Their names are the tool's, not the caller's.
    pub fn of_arguments(args: &Map<String, Value>) -> Self {
        Self::of_values(args.values())
    }

    /// Says when and by whom it was written.
    pub fn set_in(self, setting: Setting) -> Self {
        Self { setting, ..self }
    }

    pub(crate) fn setting(&self) -> &Setting {
        &self.setting
    }

    pub(crate) fn breaks(&self) -> &[(usize, bool)] {
        &self.breaks
    }

    /// Its text with its line breaks, and every character at the place that it had.
    pub(crate) fn lines(&self) -> String {
        let mut text = self.text.clone().into_bytes();
        self.breaks
            .iter()
            .for_each(|(at, _)| text.get_mut(*at).into_iter().for_each(|byte| *byte = b'\n'));
        String::from_utf8(text).unwrap_or_default()
    }

    /// Its text in lower case, with every character at the place that it had.
    pub(crate) fn lower(&self) -> &str {
        self.lower.get_or_init(|| lower(&self.text))
    }

    /// Whether it has no text and no number.
    pub fn is_empty(&self) -> bool {
        self.text.trim().is_empty() && self.numbers.is_empty()
    }

    /// Whether any of its texts has a letter.
    pub fn has_words(&self) -> bool {
        self.text.contains(char::is_alphabetic)
    }

    /// Its only scalar or key, if it has just one.
    pub fn first_value(&self) -> Option<&str> {
        let mut lines = self.text.lines().chain(self.numbers.lines());
        lines.next().filter(|_| lines.next().is_none())
    }

    /// Each of its values that is a text.
    pub fn texts(&self) -> impl Iterator<Item = &str> {
        self.text.lines()
    }

    /// The terms of its texts, by which a request may name it.
    pub fn terms(&self) -> Vec<Term> {
        let mut all = Vec::new();
        self.text.lines().chain(self.numbers.lines()).for_each(|line| terms(line, &mut all));
        all.sort_unstable();
        all.dedup();
        all
    }

    pub(crate) fn numbers(&self) -> &str {
        &self.numbers
    }

    fn push(&mut self, leaf: Leaf<'_>) {
        match leaf {
            Leaf::Key(text) | Leaf::Text(text) => self.text.extend([&normalise(text), "\n"]),
            Leaf::Number(number) => self.numbers.extend([Decimal::of(number).as_str(), "\n"]),
            Leaf::Bool(_) => {}
        }
    }

    pub(crate) fn text(&self, folded: bool) -> &str {
        if folded { self.folded.get_or_init(|| fold(&self.text)) } else { &self.text }
    }

    fn index(&self, grammar: &Grammar) -> &Index {
        self.index.get_or_init(|| {
            let mut index = Found::default();
            let entities = grammar.entities(&self.text);
            for entity in entities.iter().chain(&grammar.entities(&self.numbers)) {
                entity.index_keys(|key| index.push(key));
            }
            let mut ibans =
                entities.iter().filter(|entity| entity.kind == EntityKind::IBAN).peekable();
            find_numbers(&self.text, grammar.decimal_mark, |place, number| {
                while ibans.next_if(|iban| iban.place.end <= place.start).is_some() {}
                if ibans.peek().is_none_or(|iban| iban.place.start >= place.end) {
                    index.push(number.as_str());
                }
            });
            self.numbers.lines().for_each(|number| index.push(number));
            index.sorted()
        })
    }

    /// Its entities of one kind, or without a kind its numbers: each one's index key and spelling.
    pub fn spellings(&self, kind: Option<EntityKind>, grammar: &Grammar) -> Vec<(String, &str)> {
        let mut all = Vec::new();
        if let Some(kind) = kind {
            let entities = grammar.entities(&self.text).into_iter().filter(|one| one.kind == kind);
            all.extend(entities.map(|entity| (entity.index_key(), entity.spelling(&self.text))));
        } else {
            find_numbers(&self.text, grammar.decimal_mark, |place, number| {
                // The index leaves out the parts of an IBAN.
                if self.index(grammar).has(number.as_str()) {
                    all.push((number.as_str().to_owned(), slice(&self.text, place)));
                }
            });
        }
        all
    }

    /// The keys of one kind, which are read when first needed.
    pub(crate) fn index_of(&self, kind: KindName, grammar: &Grammar) -> &Index {
        static EMPTY: Index = Index { keys: String::new(), starts: Vec::new() };
        let read = || {
            let mut index = Found::default();
            kind.read(self, grammar, &mut |key| index.push(key));
            index.sorted()
        };
        let indexes = self.by_kind.get_or_init(Box::default);
        indexes.get(kind as usize).map_or(&EMPTY, |index| index.get_or_init(read))
    }

    /// Whether it holds the number or entity with this index key.
    pub fn has(&self, grammar: &Grammar, wanted: &str) -> bool {
        self.index(grammar).has(wanted)
    }

    /// The index keys of all its numbers and entities.
    pub fn keys(&self, grammar: &Grammar) -> impl ExactSizeIterator<Item = &str> {
        self.index(grammar).keys()
    }
}
