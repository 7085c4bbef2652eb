//! Looking for a call's values in evidence, in time linear in both.

use std::{collections::HashMap, sync::Arc};

use aho_corasick::AhoCorasick;
use memchr::memmem::Finder;

use super::{
    Decimal, Grammar, Haystack,
    chars::{ends_alone, fold, is_mark, normalise, slice, starts_alone},
    json::Leaf,
    kinds::{KindName, Search, Typed},
};

/// What evidence must have to hold a value.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Needle {
    /// A number or an entity, by its index key.
    Key(String),
    /// Text that must stand alone. If `folded`, it is in lower case and matches any case.
    Text { folded: bool, text: String },
    /// A boolean, or text with no letter or digit.
    Never,
    /// A value of an argument that has a kind.
    Typed(Arc<Typed>),
}

impl Needle {
    /// Needles as [`Wanted`] takes them: sorted, distinct, and with the plain form of each.
    pub fn set<'a>(needles: impl Iterator<Item = &'a Self> + Clone) -> Vec<Self> {
        let plain = needles.clone().filter_map(|needle| match needle {
            Self::Typed(typed) => Some(&typed.plain),
            _ => None,
        });
        let mut set: Vec<_> = needles.chain(plain).cloned().collect();
        set.sort_unstable();
        set.dedup();
        set
    }

    /// Whether it is an address, an account or an entity of the policy's.
    pub fn is_entity(&self) -> bool {
        matches!(self, Self::Key(key) if crate::EntityKind::of_key(key).is_some())
    }

    /// What all spellings of the same value have in common, if it is an entity, a sum, a phone number or a path.
    pub fn identity(self) -> Option<Self> {
        match self {
            Self::Typed(typed) if typed.kind() == KindName::Url => typed.plain.clone().identity(),
            // The keys of a day leave out its seconds, and may leave out its time.
            Self::Typed(typed) if typed.kind() == KindName::Date => None,
            Self::Typed(typed) => {
                Some(Self::Text { folded: false, text: typed.keys().first()?.clone() })
            }
            _ => self.is_entity().then_some(self),
        }
    }

    pub fn of(leaf: Leaf<'_>, grammar: &Grammar) -> Self {
        let text = match leaf {
            Leaf::Bool(_) => return Self::Never,
            Leaf::Number(number) => return Self::Key(Decimal::of(number).as_str().into()),
            Leaf::Key(text) | Leaf::Text(text) => normalise(text),
        };
        if let Some(number) = Decimal::parse(&text) {
            Self::Key(number.as_str().into())
        } else if let Some(entity) =
            grammar.entities(&text).iter().find(|entity| entity.place.len() == text.len())
        {
            Self::Key(entity.index_key())
        } else if !text.contains(char::is_alphanumeric) {
            Self::Never
        } else if text.chars().all(|c| c == ' ' || c.is_alphabetic() || is_mark(c)) {
            Self::Text { folded: true, text: fold(&text) }
        } else {
            Self::Text { folded: false, text: text.into_owned() }
        }
    }
}

/// Up to this many values are looked for one by one; more share one pass.
const FEW: usize = 12;
/// A value is found by its first bytes, and then compared whole.
const PREFIX: usize = 256;
/// How often the rest of a longer value may fail to match in one piece before it counts as absent.
/// This bounds the work on repetitive text, and can only lose support.
const MISSES: usize = 64;

/// A set of needles, sorted and distinct, prepared for searching many pieces of evidence.
pub struct Wanted<'n> {
    keys: &'n [Needle],
    texts: [Texts<'n>; 2],
    typed: Option<Search<'n>>,
}

struct Texts<'n> {
    /// The number of the first of these needles in the whole set.
    first: usize,
    needles: &'n [Needle],
    folded: bool,
    /// It has each prefix once.
    automaton: Option<AhoCorasick>,
    /// For each of those, the needles that have it, and the number of the first.
    groups: Vec<(usize, &'n [Needle])>,
}

fn content(needle: &Needle) -> &str {
    match needle {
        Needle::Key(text) | Needle::Text { text, .. } => text,
        Needle::Never | Needle::Typed(_) => "",
    }
}

fn prefix(needle: &Needle) -> &str {
    let text = content(needle);
    slice(text, 0..text.floor_char_boundary(PREFIX))
}

impl<'n> Wanted<'n> {
    pub fn new(sorted: &'n [Needle]) -> Self {
        let (keys, rest) =
            sorted.split_at(sorted.partition_point(|needle| matches!(needle, Needle::Key(_))));
        let (exact, rest) = rest
            .split_at(rest.partition_point(|n| matches!(n, Needle::Text { folded: false, .. })));
        let (folded, _) = rest.split_at(rest.partition_point(|n| matches!(n, Needle::Text { .. })));
        let texts = |first, needles: &'n [Needle], folded| {
            let (mut groups, mut next) = (Vec::new(), first);
            for group in needles.chunk_by(|a, b| prefix(a) == prefix(b)) {
                groups.extend((needles.len() > FEW).then_some((next, group)));
                next += group.len();
            }
            let prefixes = groups.iter().filter_map(|(_, group)| group.first()).map(prefix);
            let automaton = (!groups.is_empty()).then(|| AhoCorasick::new(prefixes).ok()).flatten();
            Texts { first, needles, folded, automaton, groups }
        };
        Self {
            keys,
            texts: [texts(keys.len(), exact, false), texts(keys.len() + exact.len(), folded, true)],
            typed: Search::new(sorted),
        }
    }

    /// Puts in `held` the number of each needle that `haystack` holds, in order.
    pub fn find(&self, haystack: &Haystack, grammar: &Grammar, held: &mut Vec<usize>) {
        self.search(haystack, grammar, false, held);
    }

    /// The same for a call's arguments, which also count as holding what they only might mean.
    pub fn find_echoes(&self, args: &Haystack, grammar: &Grammar, held: &mut Vec<usize>) {
        self.search(args, grammar, true, held);
    }

    fn search(&self, haystack: &Haystack, grammar: &Grammar, echo: bool, held: &mut Vec<usize>) {
        held.clear();
        if self.keys.len() > FEW && self.keys.len() > haystack.keys(grammar).len() {
            held.extend(
                haystack
                    .keys(grammar)
                    .filter_map(|key| self.keys.binary_search_by_key(&key, content).ok()),
            );
        } else {
            let numbered = self.keys.iter().enumerate();
            held.extend(
                numbered
                    .filter(|(_, key)| haystack.has(grammar, content(key)))
                    .map(|(number, _)| number),
            );
        }
        for texts in self.texts.iter().filter(|texts| !texts.needles.is_empty()) {
            texts.find(haystack.text(texts.folded), held);
        }
        if let Some(typed) = &self.typed {
            typed.find(haystack, grammar, echo, held);
        }
        held.sort_unstable();
        held.dedup();
    }
}

impl Texts<'_> {
    fn find(&self, text: &str, held: &mut Vec<usize>) {
        let Some(automaton) = &self.automaton else {
            let numbered = (self.first..).zip(self.needles);
            held.extend(
                numbered
                    .filter(|(_, needle)| stands_alone_in(text, needle))
                    .map(|(number, _)| number),
            );
            return;
        };
        let mut tries_left: HashMap<usize, usize> = HashMap::new();
        for hit in automaton.find_overlapping_iter(text) {
            let number = hit.pattern().as_usize();
            let Some((first, group)) = self.groups.get(number) else { continue };
            let tries = tries_left.entry(number).or_insert(MISSES * group.len());
            if let [needle] = group {
                if *tries > 0 && stands_alone_at(text, hit.start(), needle, tries) {
                    held.push(*first);
                    *tries = 0;
                }
                continue;
            }
            // They are sorted, so the last that is not after the text is the longest that it may start with.
            let (mut rest, mut group) =
                (text.as_bytes().get(hit.start()..).unwrap_or_default(), *group);
            while *tries > 0
                && rest.len() >= hit.len()
                && let Some(up_to) =
                    group.get(..group.partition_point(|n| content(n).as_bytes() <= rest))
                && let Some((last, earlier)) = up_to.split_last()
            {
                let common = content(last).bytes().zip(rest).take_while(|(a, b)| a == *b).count();
                *tries -= 1;
                if stands_alone_at(text, hit.start(), last, &mut 1) {
                    held.push(first + earlier.len());
                }
                (rest, group) = (rest.get(..common).unwrap_or_default(), earlier);
            }
        }
    }
}

fn stands_alone_in(text: &str, needle: &Needle) -> bool {
    if content(needle).len() > text.len() {
        return false;
    }
    let (finder, mut at, mut tries) = (Finder::new(prefix(needle)), 0, MISSES);
    while tries > 0
        && let Some(offset) = text.as_bytes().get(at..).and_then(|rest| finder.find(rest))
    {
        if stands_alone_at(text, at + offset, needle, &mut tries) {
            return true;
        }
        at += offset + 1;
    }
    false
}

fn stands_alone_at(text: &str, at: usize, needle: &Needle, tries: &mut usize) -> bool {
    let value = content(needle);
    *tries -= usize::from(value.len() > PREFIX);
    starts_alone(text, at)
        && slice(text, at..at + value.len()) == value
        && ends_alone(text, at + value.len())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_with_one_long_prefix_share_one_pattern_and_are_told_apart() {
        let start = "ab-".repeat(100);
        let needle = |end: String| Needle::Text { folded: false, text: format!("{start}{end}") };
        let all: Vec<_> = (0..500).map(|n| needle(format!("k{n}"))).collect();
        let needles = Needle::set(all.iter());
        let (wanted, mut held) = (Wanted::new(&needles), Vec::new());
        assert_eq!(wanted.texts[0].automaton.as_ref().unwrap().patterns_len(), 1);
        wanted.texts[0]
            .find(&format!("{start}k12, x{start}k3, {start}k4000 {start}k499"), &mut held);
        let found: Vec<_> = held.iter().map(|number| &needles[*number]).collect();
        assert_eq!(found, [&all[12], &all[499]]);
    }
}
