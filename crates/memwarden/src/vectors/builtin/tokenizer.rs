//! Text as a model's tokens, by its `tokenizer.json`. A step that is not known here fails to load.

use std::collections::HashMap;

use serde::Deserialize;
use spm_precompiled::Precompiled;
use unicode_normalization::UnicodeNormalization;
use unicode_properties::{GeneralCategory, GeneralCategoryGroup, UnicodeGeneralCategory};

use super::pieces::Pieces;

#[derive(Deserialize)]
pub(super) struct Tokenizer {
    added_tokens: Vec<Added>,
    normalizer: Normalizer,
    pre_tokenizer: Splitter,
    model: Pieces,
    post_processor: Frame,
}

/// A token such as `[SEP]`, which is found before anything else is done to the text.
#[derive(Deserialize)]
struct Added {
    id: usize,
    content: String,
}

impl Tokenizer {
    /// At most `most` tokens, with those that frame a sentence.
    pub fn encode(&self, text: &str, most: usize) -> Vec<usize> {
        let (mut tokens, closing) = self.post_processor.parts();
        let (room, mut left) = (most.saturating_sub(closing.len()), text);
        while !left.is_empty() && tokens.len() < room {
            let added = left.char_indices().find_map(|(at, _)| {
                let (plain, rest) = left.split_at(at);
                let here = self.added_tokens.iter().filter(|added| !added.content.is_empty());
                here.filter_map(|added| {
                    Some((plain, Some(added.id), rest.strip_prefix(&added.content)?))
                })
                .min_by_key(|(.., rest)| rest.len())
            });
            let (plain, added, rest) = added.unwrap_or((left, None, ""));
            let words = self.pre_tokenizer.split(&self.normalizer.apply(plain));
            let pieces = words.iter().flat_map(|word| self.model.split(word));
            tokens.extend(pieces.chain(added).take(room));
            left = rest;
        }
        tokens.truncate(room);
        [tokens, closing].concat()
    }
}

#[derive(Deserialize)]
#[serde(tag = "type")]
enum Normalizer {
    #[serde(rename = "BertNormalizer")]
    Bert {
        clean_text: bool,
        handle_chinese_chars: bool,
        strip_accents: Option<bool>,
        lowercase: bool,
    },
    Precompiled {
        #[serde(deserialize_with = "character_map")]
        precompiled_charsmap: Precompiled,
    },
}

fn character_map<'de, D: serde::Deserializer<'de>>(from: D) -> Result<Precompiled, D::Error> {
    let map = String::deserialize(from)?;
    let whole = serde_json::json!({"type": "Precompiled", "precompiled_charsmap": map});
    Precompiled::deserialize(&whole).map_err(serde::de::Error::custom)
}

/// The ideographs that BERT's tokenizer sets apart.
fn is_ideograph(c: char) -> bool {
    matches!(u32::from(c), 0x3400..=0x4dbf | 0x4e00..=0x9fff | 0xf900..=0xfaff | 0x20000..=0x2a6df
        | 0x2a700..=0x2b81f | 0x2b920..=0x2ceaf | 0x2f800..=0x2fa1f)
}

fn is_noise(c: char) -> bool {
    use GeneralCategory::{Control, Format, PrivateUse};
    let is_control = matches!(c.general_category(), Control | Format | PrivateUse);
    c == char::REPLACEMENT_CHARACTER || (is_control && !matches!(c, '\t' | '\n' | '\r'))
}

impl Normalizer {
    fn apply(&self, text: &str) -> String {
        match self {
            Self::Precompiled { precompiled_charsmap: map } => map.normalize_string(text),
            &Self::Bert { clean_text, handle_chinese_chars, strip_accents, lowercase } => {
                let mut out = String::new();
                for c in text.chars().filter(|c| !(clean_text && is_noise(*c))) {
                    let gap = (handle_chinese_chars && is_ideograph(c)).then_some(' ');
                    out.extend([gap, Some(c), gap].into_iter().flatten());
                }
                if strip_accents.unwrap_or(lowercase) {
                    let is_kept =
                        |c: &char| c.general_category() != GeneralCategory::NonspacingMark;
                    out = out.nfd().filter(is_kept).collect();
                }
                if lowercase { out.chars().flat_map(char::to_lowercase).collect() } else { out }
            }
        }
    }
}

#[derive(Deserialize)]
#[serde(tag = "type")]
enum Splitter {
    BertPreTokenizer,
    WhitespaceSplit,
    Metaspace { replacement: char, add_prefix_space: Option<bool>, prepend_scheme: Option<String> },
    Sequence { pretokenizers: Vec<Splitter> },
}

/// `text`, cut wherever `parts` says so of two neighbours.
fn cut(text: &str, parts: impl Fn(char, char) -> bool) -> Vec<String> {
    let all: Vec<_> = text.chars().collect();
    all.chunk_by(|a, b| !parts(*a, *b)).map(String::from_iter).collect()
}

impl Splitter {
    fn split(&self, text: &str) -> Vec<String> {
        match self {
            Self::WhitespaceSplit => text.split_whitespace().map(String::from).collect(),
            Self::BertPreTokenizer => {
                let is_mark = |c: char| {
                    c.is_ascii_punctuation()
                        || c.general_category_group() == GeneralCategoryGroup::Punctuation
                };
                let words = text.split_whitespace();
                words.flat_map(|word| cut(word, |a, b| is_mark(a) || is_mark(b))).collect()
            }
            Self::Metaspace { replacement, add_prefix_space, prepend_scheme } => {
                let mut text = text.replace(' ', &replacement.to_string());
                let is_wanted =
                    *add_prefix_space != Some(false) && prepend_scheme.as_deref() != Some("never");
                if is_wanted && text.starts_with(|c| c != *replacement) {
                    text.insert(0, *replacement);
                }
                cut(&text, |_, next| next == *replacement)
            }
            Self::Sequence { pretokenizers } => {
                pretokenizers.iter().fold(vec![text.into()], |words, splitter| {
                    words.iter().flat_map(|word| splitter.split(word)).collect()
                })
            }
        }
    }
}

#[derive(Deserialize)]
#[serde(tag = "type")]
enum Frame {
    TemplateProcessing { single: Vec<Slot>, special_tokens: HashMap<String, Special> },
    BertProcessing { cls: (String, usize), sep: (String, usize) },
}

#[derive(Deserialize)]
enum Slot {
    SpecialToken { id: String },
    Sequence {},
}

#[derive(Deserialize)]
struct Special {
    ids: Vec<usize>,
}

impl Frame {
    /// The tokens before a sentence, and those after it.
    fn parts(&self) -> (Vec<usize>, Vec<usize>) {
        match self {
            Self::BertProcessing { cls, sep } => (vec![cls.1], vec![sep.1]),
            Self::TemplateProcessing { single, special_tokens } => {
                let special = |slot: &Slot| match slot {
                    Slot::SpecialToken { id } => special_tokens.get(id),
                    Slot::Sequence {} => None,
                };
                let mut sides =
                    single.split(|slot| matches!(slot, Slot::Sequence {})).map(|side| {
                        side.iter()
                            .filter_map(special)
                            .flat_map(|token| token.ids.clone())
                            .collect()
                    });
                (sides.next().unwrap_or_default(), sides.next().unwrap_or_default())
            }
        }
    }
}
