//! Splitting a word into the pieces of a model's vocabulary.

use std::collections::HashMap;

use serde::Deserialize;

/// How much less likely than the rarest piece SentencePiece takes an unknown character to be.
const UNKNOWN_PENALTY: f64 = 10.0;

/// The `model` of a `tokenizer.json`. Older files do not name its type, so its fields tell.
#[derive(Deserialize)]
#[serde(untagged, expecting = "only WordPiece and Unigram tokenizers are built in")]
pub(super) enum Pieces {
    WordPiece(WordPiece),
    Unigram(Unigram),
}

impl Pieces {
    pub fn split(&self, word: &str) -> Vec<usize> {
        match self {
            Self::WordPiece(model) => (model.split(word))
                .unwrap_or_else(|| Vec::from_iter(model.vocab.get(&model.unk_token).copied())),
            Self::Unigram(model) => model.split(word),
        }
    }
}

#[derive(Deserialize)]
pub(super) struct WordPiece {
    vocab: HashMap<String, usize>,
    unk_token: String,
    continuing_subword_prefix: String,
    max_input_chars_per_word: usize,
}

/// Each start of `text`, the shortest first, with what follows it.
fn starts(text: &str) -> impl DoubleEndedIterator<Item = (&str, &str)> {
    text.char_indices().map(|(at, c)| text.split_at(at + c.len_utf8()))
}

impl WordPiece {
    /// The longest piece first, unless some part of the word is in no piece.
    fn split(&self, word: &str) -> Option<Vec<usize>> {
        if word.chars().count() > self.max_input_chars_per_word {
            return None;
        }
        let (mut tokens, mut prefix, mut left) = (Vec::new(), "", word);
        while !left.is_empty() {
            let known = |(start, rest)| Some((*self.vocab.get(&format!("{prefix}{start}"))?, rest));
            let (token, rest) = starts(left).rev().find_map(known)?;
            tokens.push(token);
            (prefix, left) = (&self.continuing_subword_prefix, rest);
        }
        Some(tokens)
    }
}

#[derive(Deserialize)]
struct UnigramFile {
    vocab: Vec<(String, f64)>,
    unk_id: usize,
}

#[derive(Deserialize)]
#[serde(from = "UnigramFile")]
pub(super) struct Unigram {
    /// Each piece's token, and the logarithm of its likelihood.
    pieces: HashMap<String, (usize, f64)>,
    unknown: (usize, f64),
    /// In characters.
    longest: usize,
}

impl From<UnigramFile> for Unigram {
    fn from(UnigramFile { vocab, unk_id }: UnigramFile) -> Self {
        let rarest = vocab.iter().map(|(_, score)| *score).fold(0.0, f64::min);
        let longest = vocab.iter().map(|(piece, _)| piece.chars().count()).fold(1, usize::max);
        let pieces = (0..).zip(vocab).map(|(token, (piece, score))| (piece, (token, score)));
        Self { pieces: pieces.collect(), unknown: (unk_id, rarest - UNKNOWN_PENALTY), longest }
    }
}

/// The last piece of the likeliest way to some byte of a word.
#[derive(Clone, Copy)]
struct Step {
    score: f64,
    start: usize,
    token: usize,
}

impl Unigram {
    /// The pieces that are likeliest together, by Viterbi's method.
    fn split(&self, word: &str) -> Vec<usize> {
        let mut best: Vec<Option<Step>> = vec![None; word.len() + 1];
        for (start, _) in word.char_indices() {
            let before = best.get(start).copied().flatten().map_or(0.0, |step| step.score);
            for (length, (piece, _)) in (1..=self.longest).zip(starts(word.split_at(start).1)) {
                let known = self.pieces.get(piece).or((length == 1).then_some(&self.unknown));
                if let Some(((token, score), end)) = known.zip(best.get_mut(start + piece.len()))
                    && end.is_none_or(|step| before + score > step.score)
                {
                    *end = Some(Step { score: before + score, start, token: *token });
                }
            }
        }
        let step_to = |end: usize| best.get(end).copied().flatten();
        let back = std::iter::successors(step_to(word.len()), |step| step_to(step.start));
        let mut tokens: Vec<_> = back.map(|step| step.token).collect();
        tokens.reverse();
        tokens.dedup_by(|a, b| a == b && *a == self.unknown.0);
        tokens
    }
}
