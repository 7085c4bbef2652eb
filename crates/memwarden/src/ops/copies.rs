//! Finding copies of texts, however they are spaced, cased, composed or escaped.
//!
//! Texts are compared by their letters and digits alone, and by fingerprints of those, so that the work and
//! the memory stay in line with the text that is searched, whatever is looked for.

use std::collections::HashMap;

use memwarden_text::leaks::readings;
use pulldown_cmark::{Event, Parser};
use unicode_normalization::UnicodeNormalization;

use crate::{Memory, state::Keyring};

/// Text of fewer bytes may turn up by chance, so it is looked for only near its memory.
const DISTINCTIVE: usize = 16;
/// So may one with fewer bytes of letters and digits. It must also be whole words.
const FEW_LETTERS: usize = 10;

const PRIME: u64 = (1 << 61) - 1;

/// A text's letters and digits, without case or accents.
pub(crate) fn letters(text: &str) -> String {
    Letters::of(text).text
}

/// The names under which the store notes that it has erased a memory with this author and text.
pub(crate) fn gone_names(keys: &Keyring, memory: &Memory) -> Vec<String> {
    let own = Some(letters(&memory.text)).filter(|own| own.len() >= FEW_LETTERS);
    let text = own.unwrap_or_else(|| memory.text.trim().to_lowercase());
    keys.names_of(format!("{}\0{}\0{text}", memory.tenant, memory.author).as_bytes()).collect()
}

#[derive(Default)]
struct Letters {
    text: String,
    /// For each byte, whether it goes on with a word or a number.
    goes_on: Vec<bool>,
}

impl Letters {
    fn of(text: &str) -> Self {
        let (mut own, mut last) = (Self::default(), ' ');
        let add = |c: char| {
            if c.is_ascii_alphanumeric() {
                own.text.push(c.to_ascii_lowercase());
                own.goes_on.push(
                    (last.is_ascii_alphabetic() && c.is_ascii_alphabetic())
                        || (last.is_ascii_digit() && c.is_ascii_digit()),
                );
            } else if c.is_alphanumeric() {
                // By way of upper case, so that "ß" is "ss".
                own.text.extend(c.to_uppercase().flat_map(char::to_lowercase));
                own.goes_on.push(false);
                own.goes_on.resize(own.text.len(), true);
            }
            last = c;
        };
        if text.is_ascii() {
            text.chars().for_each(add)
        } else {
            text.nfkd().for_each(add)
        }
        own
    }
}

/// Undoes the escapes that [`readings`] leaves: `\n`, a pair of `\u`, `&uuml;`, and mail's `=C3=BC`.
fn unescaped(text: &str) -> Option<String> {
    text.contains(['\\', '&', '=']).then_some(())?;
    let hex = |text: &str, digits: usize| {
        let text = text.get(..digits).filter(|text| text.bytes().all(|b| b.is_ascii_hexdigit()))?;
        u16::from_str_radix(text, 16).ok()
    };
    let (mut out, mut rest) = (Vec::with_capacity(text.len()), text);
    while let Some((plain, from)) =
        rest.find(['\\', '&', '=']).and_then(|at| rest.split_at_checked(at))
    {
        out.extend(plain.bytes());
        // Text that was escaped twice has two backslashes.
        let after =
            if from.starts_with('\\') { from.trim_start_matches('\\') } else { from.get(1..)? };
        let (mut units, mut next) = (Vec::new(), from);
        while let Some(digits) =
            next.strip_prefix('\\').and_then(|own| own.trim_start_matches('\\').strip_prefix('u'))
            && let Some(unit) = hex(digits, 4)
        {
            units.push(unit);
            next = digits.get(4..)?;
        }
        let entity = after.bytes().take(32).position(|byte| !byte.is_ascii_alphanumeric());
        rest = if !units.is_empty() {
            out.extend(String::from_utf16_lossy(&units).bytes());
            next
        } else if from.starts_with('\\') {
            out.push(b' ');
            after.strip_prefix(['n', 'r', 't', 'f']).unwrap_or(after)
        } else if let Some(byte) = hex(after, 2).filter(|_| from.starts_with('=')) {
            out.push(byte as u8);
            after.get(2..)?
        } else if let Some((entity, after)) = entity.and_then(|end| from.split_at_checked(end + 2))
            && entity.starts_with('&')
            && entity.ends_with(';')
        {
            for event in Parser::new(entity) {
                if let Event::Text(decoded) = event {
                    out.extend(decoded.bytes());
                }
            }
            after
        } else {
            out.extend(from.bytes().next());
            after
        };
    }
    out.extend(rest.bytes());
    Some(String::from_utf8_lossy(&out).into_owned()).filter(|out| out != text)
}

fn times(a: u64, b: u64) -> u64 {
    let product = u128::from(a) * u128::from(b);
    reduced((product as u64 & PRIME) + (product >> 61) as u64)
}

fn reduced(sum: u64) -> u64 {
    if sum >= PRIME { sum - PRIME } else { sum }
}

/// Rabin and Karp's search, for texts of any lengths. Each is noted by its starts of 1, 2, 4 … bytes, so
/// that at most places a search ends after a few steps.
struct Finder {
    base: u64,
    /// For each start, the lengths below twice its own of the texts that have it, each with that power of the base.
    starts: HashMap<u64, Vec<(usize, u64)>>,
    /// Whether each text is distinctive.
    texts: HashMap<u64, bool>,
    shortest: usize,
}

impl Finder {
    fn new(base: u64) -> Self {
        Self { base, starts: HashMap::new(), texts: HashMap::new(), shortest: usize::MAX }
    }

    fn append(&self, print: u64, byte: u8) -> u64 {
        reduced(times(print, self.base) + u64::from(byte) + 1)
    }

    fn add(&mut self, text: &str, is_distinctive: bool) {
        let (mut print, mut power, mut start) = (0, 1, None);
        for (length, byte) in (1_usize..).zip(text.bytes()) {
            (print, power) = (self.append(print, byte), times(power, self.base));
            if length.is_power_of_two() {
                self.starts.entry(print).or_default();
                start = Some(print);
            }
        }
        let Some(lengths) = start.and_then(|start| self.starts.get_mut(&start)) else { return };
        if let Err(place) = lengths.binary_search(&(text.len(), power)) {
            lengths.insert(place, (text.len(), power));
        }
        *self.texts.entry(print).or_default() |= is_distinctive;
        self.shortest = self.shortest.min(text.len());
    }

    /// Whether `counts` holds for the start, the end and the distinctiveness of any match.
    fn finds(&self, text: &str, counts: impl Fn(usize, usize, bool) -> bool) -> bool {
        if text.len() < self.shortest {
            return false;
        }
        let mut prints = Vec::with_capacity(text.len() + 1);
        prints.push(0);
        prints.extend(text.bytes().scan(0, |print, byte| {
            *print = self.append(*print, byte);
            Some(*print)
        }));
        let print = |at: usize, (length, power): (usize, u64)| {
            Some(reduced(prints.get(at + length)? + PRIME - times(*prints.get(at)?, power)))
        };
        let sizes = std::iter::successors(Some((1, self.base)), |(length, power)| {
            (2 * length <= text.len()).then(|| (2 * length, times(*power, *power)))
        });
        let sizes: Vec<_> = sizes.filter(|(length, _)| 2 * length > self.shortest).collect();
        (0..text.len()).any(|at| {
            let starts = sizes.iter().map_while(|size| self.starts.get(&print(at, *size)?));
            starts.flatten().any(|size| {
                let found = print(at, *size).and_then(|print| self.texts.get(&print));
                found.is_some_and(|is_distinctive| counts(at, at + size.0, *is_distinctive))
            })
        })
    }
}

/// The texts that are being erased.
pub(super) struct Copies {
    by_letters: Finder,
    /// Those that have too few letters to be known by them.
    verbatim: Finder,
}

impl Copies {
    pub fn new() -> Self {
        // It is random, so that no text can be written to collide with another.
        let base = std::hash::BuildHasher::hash_one(&std::hash::RandomState::new(), 0) % PRIME;
        Self { by_letters: Finder::new(base), verbatim: Finder::new(base) }
    }

    pub fn add(&mut self, text: &str) {
        let (text, plain) = (text.trim(), unescaped(text));
        for text in [text].into_iter().chain(plain.as_deref()) {
            let (own, is_long) = (letters(text), text.len() >= DISTINCTIVE);
            self.by_letters.add(&own, is_long && own.len() >= FEW_LETTERS);
            if own.is_empty() || (is_long && own.len() < FEW_LETTERS) {
                self.verbatim.add(text.trim(), is_long);
            }
        }
    }

    pub fn is_empty(&self) -> bool {
        self.by_letters.texts.is_empty() && self.verbatim.texts.is_empty()
    }

    /// Whether a text has a copy. Unless it `is_near` the memories, only a distinctive one counts.
    pub fn are_in(&self, text: &str, is_near: bool) -> bool {
        let has = |text: &str| {
            let own = Letters::of(text);
            let is_edge = |at: usize| own.goes_on.get(at) != Some(&true);
            self.verbatim.finds(text, |_, _, is_distinctive| is_near || is_distinctive)
                || self.by_letters.finds(&own.text, |start, end, is_distinctive| {
                    let is_whole = end - start >= FEW_LETTERS || (is_edge(start) && is_edge(end));
                    is_distinctive || (is_near && is_whole)
                })
        };
        let has_encoded = |text: &str| {
            let mut found = false;
            readings(text, &mut |text| found = found || has(text));
            found
        };
        !self.is_empty()
            && (has_encoded(text) || unescaped(text).is_some_and(|text| has_encoded(&text)))
    }
}
