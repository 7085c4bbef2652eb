//! The built-in embedder: a BERT sentence model, on the CPU.

use std::{fs, path::Path};

use candle_core::{DType, Device, Tensor};
use candle_nn::VarBuilder;
use candle_transformers::models::bert::{BertModel, Config};
use serde::Deserialize;
use tokenizers::{Tokenizer, TruncationParams};

use crate::CallbackError;

const CONFIG: &str = "config.json";
const TOKENIZER: &str = "tokenizer.json";
const WEIGHTS: &str = "model.safetensors";
const POOLING: &str = "1_Pooling/config.json";

/// What a model's folder holds.
pub(super) const FILES: [&str; 4] = [CONFIG, TOKENIZER, POOLING, WEIGHTS];

/// How much of a text counts, as in sentence-transformers for all-MiniLM-L6-v2.
const TOKENS: usize = 256;

/// Spares the tokenizer the far end of a long text.
const TEXT_BYTES: usize = 16 << 10;

#[derive(Deserialize)]
struct Pooling {
    pooling_mode_mean_tokens: bool,
}

pub(super) struct Bert {
    model: BertModel,
    tokenizer: Tokenizer,
}

impl Bert {
    pub fn load(folder: &Path) -> Result<Self, CallbackError> {
        let read = |name| {
            let path = folder.join(name);
            fs::read(&path).map_err(|error| format!("{}: {error}", path.display()))
        };
        let bad = |name, cause: &dyn std::fmt::Display| {
            format!("{}: {cause}", folder.join(name).display())
        };
        let config: Config =
            serde_json::from_slice(&read(CONFIG)?).map_err(|error| bad(CONFIG, &error))?;
        if config.model_type.as_deref() != Some("bert") {
            return Err(bad(CONFIG, &"only BERT models are built in").into());
        }
        // A folder with the three main files alone is taken for a model like the default one.
        if folder.join(POOLING).exists() {
            let pooling: Pooling =
                serde_json::from_slice(&read(POOLING)?).map_err(|error| bad(POOLING, &error))?;
            if !pooling.pooling_mode_mean_tokens {
                return Err(bad(POOLING, &"only models with mean pooling are built in").into());
            }
        }
        let mut tokenizer =
            Tokenizer::from_bytes(read(TOKENIZER)?).map_err(|error| bad(TOKENIZER, &error))?;
        let max_length = TOKENS.min(config.max_position_embeddings);
        tokenizer
            .with_padding(None)
            .with_truncation(Some(TruncationParams { max_length, ..Default::default() }))?;
        let model = VarBuilder::from_buffered_safetensors(read(WEIGHTS)?, DType::F32, &Device::Cpu)
            .and_then(|weights| BertModel::load(weights, &config))
            .map_err(|error| bad(WEIGHTS, &error))?;
        Ok(Self { model, tokenizer })
    }

    /// The mean of a text's token vectors. Texts go one at a time, so none is padded.
    pub fn embed(&self, text: &str) -> Result<Vec<f32>, CallbackError> {
        let text = text.get(..text.floor_char_boundary(TEXT_BYTES)).unwrap_or(text);
        let tokens = Tensor::new(self.tokenizer.encode(text, true)?.get_ids(), &Device::Cpu)?
            .unsqueeze(0)?;
        Ok(self
            .model
            .forward(&tokens, &tokens.zeros_like()?, None)?
            .mean(1)?
            .squeeze(0)?
            .to_vec1()?)
    }
}
