//! An index of secrets, which finds them in a text in time linear in its length.

use std::{
    collections::HashMap,
    hash::{BuildHasher, RandomState},
    ops::Range,
};

use super::secret::{Secret, SecretKind, bones};
use crate::{chars::is_cjk, passages::mix};

/// A secret is found by this many of its first bytes at most.
const LONGEST: usize = 63;
/// A long secret is also found by its pieces, which start this far apart.
const STRIDE: usize = 4;
/// The length of a piece that has a digit, and of one that may be only common words.
const PIECE: usize = 10;
const WORDS: usize = 20;
/// Only so many bytes of a value are cut into pieces.
const CUT: usize = 4096;
const FILTER_BITS: usize = 12;

/// Secrets, each with what its reader noted about it.
#[derive(Debug)]
pub struct Known<T> {
    seed: u64,
    secrets: Vec<(Secret, T)>,
    /// For the hash of two bytes, the lengths of the keys that start with them. It has a fixed size.
    lengths: HashMap<u16, u64, foldhash::fast::RandomState>,
    /// The secret that each key is of, and whether the key is the whole of it.
    keys: HashMap<u64, (u32, bool), foldhash::fast::RandomState>,
    bytes: usize,
}

impl<T> Default for Known<T> {
    fn default() -> Self {
        let (lengths, keys) = Default::default();
        Self { seed: RandomState::new().hash_one(0), secrets: Vec::new(), lengths, keys, bytes: 0 }
    }
}

/// A secret, or a piece of one, in a text.
#[derive(Debug, Clone)]
pub struct Hit {
    /// The secret's number in the index.
    pub number: usize,
    /// Its bytes in the text's skeleton.
    pub place: Range<usize>,
    pub is_whole: bool,
    /// The skeleton of what was found.
    pub found: String,
    /// The skeleton of the word that it is in, if that is longer.
    pub within: Option<String>,
}

fn start_of(bytes: &[u8]) -> Option<u16> {
    let [first, second] = *bytes.first_chunk()?;
    Some(((u16::from(first) << 5) ^ u16::from(second)) % (1 << FILTER_BITS))
}

fn rot13(byte: u8) -> u8 {
    if byte.is_ascii_lowercase() { b'a' + (byte - b'a' + 13) % 26 } else { byte }
}

impl<T> Known<T> {
    fn hash(&self, bytes: &[u8]) -> u64 {
        bytes.iter().take(LONGEST).map(|byte| u64::from(*byte)).fold(self.seed, mix)
    }

    pub fn is_empty(&self) -> bool {
        self.secrets.is_empty()
    }

    pub fn all(&self) -> &[(Secret, T)] {
        &self.secrets
    }

    /// About how many bytes it takes.
    pub fn weight(&self) -> usize {
        self.bytes
            + self.secrets.capacity() * size_of::<(Secret, T)>()
            + (self.keys.capacity() + self.lengths.capacity()) * 17
    }

    pub fn len(&self) -> usize {
        self.secrets.len()
    }

    /// Adds a secret. One that is there keeps its first description, unless the new one `prevails`:
    /// otherwise a text could rename a PIN to what the user is about to send.
    pub fn add(&mut self, secret: Secret, note: T, prevails: bool) {
        let (value, is_marked) =
            (secret.value.clone().into_bytes(), secret.kind == SecretKind::Marked);
        let same = self
            .keys
            .get(&self.hash(&value))
            .and_then(|(number, _)| self.secrets.get_mut(*number as usize));
        if let Some(old) = same.filter(|(old, _)| old.value == secret.value) {
            if prevails && !secret.about.is_empty() {
                *old = (secret, note);
            } else if prevails {
                old.1 = note;
            }
            return;
        }
        let Ok(number) = u32::try_from(self.secrets.len()) else { return };
        self.bytes += value.len() + secret.about.iter().map(|word| word.len() + 32).sum::<usize>();
        self.key(&value, number, true, true);
        if !is_marked && value.len() >= 4 {
            self.key(
                secret.value.chars().rev().collect::<String>().as_bytes(),
                number,
                true,
                false,
            );
            self.key(&Vec::from_iter(value.iter().copied().map(rot13)), number, true, false);
        }
        let cut = if is_marked { usize::MAX } else { CUT };
        for (length, needs_digit) in [(PIECE, true), (WORDS, false)] {
            let pieces = value.windows(length).take(cut).step_by(STRIDE);
            let pieces = pieces.chain(value.windows(length).next_back());
            let is_kept = |piece: &&[u8]| match needs_digit {
                true => !is_marked && piece.iter().any(u8::is_ascii_digit),
                false => is_marked || !piece.iter().any(u8::is_ascii_digit),
            };
            for piece in pieces.filter(|_| value.len() >= length + STRIDE).filter(is_kept) {
                self.key(piece, number, false, false);
            }
        }
        self.secrets.push((secret, note));
    }

    fn key(&mut self, key: &[u8], number: u32, is_whole: bool, replaces: bool) {
        let Some(start) = start_of(key) else { return };
        *self.lengths.entry(start).or_default() |= 1 << key.len().min(LONGEST);
        let entry = self.keys.entry(self.hash(key)).or_insert((number, is_whole));
        if replaces {
            *entry = (number, is_whole);
        }
    }

    /// The secrets in a text, whatever marks and spaces are put into them. Pieces that overlap are one.
    pub fn find(&self, text: &str) -> Vec<Hit> {
        if self.is_empty() {
            return Vec::new();
        }
        let text = Skeleton::of(text);
        let (bytes, mut hits) = (text.bones.as_bytes(), Vec::<Hit>::new());
        let mut latest = HashMap::<usize, usize, foldhash::fast::RandomState>::default();
        for start in 0..bytes.len() {
            let rest = bytes.get(start..).unwrap_or_default();
            let Some(mut lengths) =
                start_of(rest).and_then(|start| self.lengths.get(&start)).copied()
            else {
                continue;
            };
            let mut hash = self.seed;
            for (end, byte) in (start + 1..).zip(rest) {
                (hash, lengths) = (mix(hash, u64::from(*byte)), lengths >> 1);
                if lengths == 0 {
                    break;
                }
                let Some(&(number, is_whole)) =
                    (lengths & 1 == 1).then(|| self.keys.get(&hash)).flatten()
                else {
                    continue;
                };
                let number = number as usize;
                let length = self.secrets.get(number).map_or(0, |(secret, _)| secret.value.len());
                if !text.can_stand(start..end) {
                    continue;
                }
                let is_all =
                    is_whole
                        && length > LONGEST
                        && self.secrets.get(number).is_some_and(|(secret, _)| {
                            // One comparison for each stretch of the text, however often it repeats itself.
                            latest.get(&number).and_then(|at| hits.get(*at)).is_none_or(|hit| {
                                hit.place.end <= start || hit.place.start == start
                            }) && rest.starts_with(secret.value.as_bytes())
                        });
                let end = if is_all { start + length } else { end };
                let is_whole = is_whole && end - start == length;
                match latest.get(&number).and_then(|at| hits.get_mut(*at)) {
                    Some(open) if start < open.place.end => {
                        (open.place.end, open.is_whole) =
                            (open.place.end.max(end), open.is_whole || is_whole);
                    }
                    _ => {
                        latest.insert(number, hits.len());
                        hits.push(Hit {
                            number,
                            place: start..end,
                            is_whole,
                            found: String::new(),
                            within: None,
                        });
                    }
                }
            }
        }
        for hit in &mut hits {
            hit.found = text.part(hit.place.clone()).into();
            hit.within = text.word_around(&hit.place).map(Into::into);
        }
        hits
    }
}

/// A skeleton that knows where its words were parted.
struct Skeleton {
    bones: String,
    /// For each byte and for the end, whether a word started there.
    parted: Vec<bool>,
}

impl Skeleton {
    fn of(text: &str) -> Self {
        let (mut all, mut parted) =
            (String::with_capacity(text.len()), Vec::with_capacity(text.len() + 1));
        let mut is_parted = true;
        for c in text.chars() {
            let length = all.len();
            bones(c, |c| all.push(c));
            if all.len() > length {
                parted.push(is_parted || is_cjk(c));
                parted.resize(all.len(), false);
            }
            is_parted = all.len() == length || is_cjk(c);
        }
        parted.push(true);
        Self { bones: all, parted }
    }

    fn part(&self, place: Range<usize>) -> &str {
        let (start, end) =
            (self.bones.floor_char_boundary(place.start), self.bones.ceil_char_boundary(place.end));
        self.bones.get(start..end).unwrap_or_default()
    }

    fn is_parted(&self, at: usize) -> bool {
        self.parted.get(at).is_none_or(|parted| *parted)
    }

    /// A short secret turns up by chance inside words and numbers, so it counts only on its own.
    fn can_stand(&self, place: Range<usize>) -> bool {
        let bytes = self.bones.as_bytes();
        let is_digit = |at: usize| bytes.get(at).is_some_and(u8::is_ascii_digit);
        let is_edge =
            |at: usize| self.is_parted(at) || is_digit(at) != is_digit(at.saturating_sub(1));
        let least = if place.clone().any(is_digit) { 4 } else { 10 };
        place.len() >= least || (is_edge(place.start) && is_edge(place.end))
    }

    fn word_around(&self, place: &Range<usize>) -> Option<&str> {
        let start = (place.start.saturating_sub(LONGEST)..=place.start)
            .rev()
            .find(|at| self.is_parted(*at))?;
        let end = (place.end..=place.end + LONGEST).find(|at| self.is_parted(*at))?;
        (end - start > place.len()).then(|| self.part(start..end))
    }
}
