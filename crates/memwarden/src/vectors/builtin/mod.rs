//! The built-in embedder: a BERT sentence model, on the CPU.
//!
//! It is written out here, because a tensor library and a general tokenizer would take longer to compile
//! than the rest of memwarden. `tests/embeddings.rs` holds it to the vectors that those give.

mod encoder;
mod hub;
mod pieces;
mod tokenizer;
mod weights;

use std::{fmt::Display, fs, path::Path};

use serde::{Deserialize, de::DeserializeOwned};

use self::{
    encoder::{Config, Encoder},
    tokenizer::Tokenizer,
};
use crate::CallbackError;

const CONFIG: &str = "config.json";
const TOKENIZER: &str = "tokenizer.json";
const WEIGHTS: &str = "model.safetensors";
const POOLING: &str = "1_Pooling/config.json";

/// How much of a text counts, as in sentence-transformers for all-MiniLM-L6-v2.
const TOKENS: usize = 256;

/// Spares the tokenizer the far end of a long text.
const TEXT_BYTES: usize = 16 << 10;

#[derive(Deserialize)]
struct Pooling {
    pooling_mode_mean_tokens: bool,
}

pub(super) struct Bert {
    encoder: Encoder,
    tokenizer: Tokenizer,
    tokens: usize,
}

fn fault_in(file: &Path, cause: impl Display) -> CallbackError {
    format!("{}: {cause}", file.display()).into()
}

fn json<T: DeserializeOwned>(file: &Path) -> Result<T, CallbackError> {
    let bytes = fs::read(file).map_err(|error| fault_in(file, error))?;
    serde_json::from_slice(&bytes).map_err(|error| fault_in(file, error))
}

impl Bert {
    /// The model in `folder`, or else the hub's of this name.
    pub fn load(name: &str, folder: Option<&Path>) -> Result<Self, CallbackError> {
        let folder = match folder {
            Some(folder) => folder.into(),
            None => hub::fetch(name, &[CONFIG, TOKENIZER, POOLING, WEIGHTS])?,
        };
        let config: Config = json(&folder.join(CONFIG))?;
        config.check().map_err(|cause| fault_in(&folder.join(CONFIG), cause))?;
        // A folder with the three main files alone is taken for a model like the default one.
        let pooling = folder.join(POOLING);
        if pooling.exists() && !json::<Pooling>(&pooling)?.pooling_mode_mean_tokens {
            return Err(fault_in(&pooling, "only models with mean pooling are built in"));
        }
        let (tokenizer, weights) = (json(&folder.join(TOKENIZER))?, folder.join(WEIGHTS));
        let encoder =
            Encoder::load(&weights, &config).map_err(|error| fault_in(&weights, error))?;
        Ok(Self { encoder, tokenizer, tokens: TOKENS.min(config.max_position_embeddings) })
    }

    /// The mean of a text's token vectors.
    pub fn embed(&self, text: &str) -> Result<Vec<f32>, CallbackError> {
        let text = text.get(..text.floor_char_boundary(TEXT_BYTES)).unwrap_or(text);
        self.encoder.mean(&self.tokenizer.encode(text, self.tokens))
    }
}
