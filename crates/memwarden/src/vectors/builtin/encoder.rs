//! BERT's layers. Texts go one at a time, so none is padded or masked.

use std::{iter::zip, path::Path};

use serde::Deserialize;
use simsimd::SpatialSimilarity;

use super::weights::{Tensor, Weights};
use crate::CallbackError;

/// A vector for each token.
type States = Vec<Vec<f32>>;

#[derive(Deserialize)]
pub(super) struct Config {
    model_type: String,
    hidden_act: String,
    position_embedding_type: Option<String>,
    vocab_size: usize,
    type_vocab_size: usize,
    hidden_size: usize,
    intermediate_size: usize,
    num_hidden_layers: usize,
    num_attention_heads: usize,
    layer_norm_eps: f32,
    pub max_position_embeddings: usize,
}

impl Config {
    pub fn check(&self) -> Result<(), &'static str> {
        let is_absolute = self.position_embedding_type.as_ref().is_none_or(|of| of == "absolute");
        if self.model_type != "bert" || self.hidden_act != "gelu" || !is_absolute {
            return Err("only BERT models with `gelu` and absolute positions are built in");
        }
        let has_sizes = self.hidden_size > 0 && self.intermediate_size > 0;
        if !has_sizes || !self.hidden_size.is_multiple_of(self.num_attention_heads) {
            return Err("its sizes do not fit together");
        }
        Ok(())
    }
}

fn dot(a: &[f32], b: &[f32]) -> f32 {
    // A vector that is not finite is refused later.
    f32::dot(a, b).map_or(f32::NAN, |product| product as f32)
}

fn add(to: &mut [f32], other: &[f32]) {
    zip(to, other).for_each(|(sum, x)| *sum += x);
}

struct Linear {
    /// A row for each output.
    weight: Vec<f32>,
    bias: Vec<f32>,
}

impl Linear {
    fn apply(&self, states: &States) -> States {
        let mut all: States = states.iter().map(|_| Vec::with_capacity(self.bias.len())).collect();
        // Each row meets every token while it is in the cache.
        for (row, bias) in zip(self.weight.chunks(self.weight.len() / self.bias.len()), &self.bias)
        {
            zip(&mut all, states).for_each(|(out, state)| out.push(dot(row, state) + bias));
        }
        all
    }
}

struct Norm {
    weight: Vec<f32>,
    bias: Vec<f32>,
    epsilon: f32,
}

impl Norm {
    /// Normalises the sum of the two.
    fn apply(&self, mut states: States, others: &States) -> States {
        for (state, other) in zip(&mut states, others) {
            add(state, other);
            let mean = state.iter().sum::<f32>() / state.len() as f32;
            state.iter_mut().for_each(|x| *x -= mean);
            let deviation = (dot(state, state) / state.len() as f32 + self.epsilon).sqrt();
            for (x, (weight, bias)) in zip(state, zip(&self.weight, &self.bias)) {
                *x = *x / deviation * weight + bias;
            }
        }
        states
    }
}

struct Layer {
    query: Linear,
    key: Linear,
    value: Linear,
    merge: Linear,
    attention_norm: Norm,
    widen: Linear,
    narrow: Linear,
    output_norm: Norm,
}

impl Layer {
    fn apply(&self, states: &States, head: usize) -> States {
        let attended = self.merge.apply(&self.attend(states, head));
        let states = self.attention_norm.apply(attended, states);
        let mut wide = self.widen.apply(&states);
        for x in wide.iter_mut().flatten() {
            *x *= 0.5 * (1.0 + libm::erff(*x * std::f32::consts::FRAC_1_SQRT_2));
        }
        self.output_norm.apply(self.narrow.apply(&wide), &states)
    }

    /// Self-attention, with heads of `head` numbers each.
    fn attend(&self, states: &States, head: usize) -> States {
        let (keys, values) = (self.key.apply(states), self.value.apply(states));
        // Turned on their side, the values too are weighed by dot products.
        let mut columns = vec![Vec::new(); self.value.bias.len()];
        for value in values {
            zip(&mut columns, value).for_each(|(column, x)| column.push(x));
        }
        let mut all = self.query.apply(states);
        for (number, columns) in columns.chunks(head).enumerate() {
            let keys: Vec<_> = keys.iter().filter_map(|key| key.chunks(head).nth(number)).collect();
            for query in all.iter_mut().filter_map(|query| query.chunks_mut(head).nth(number)) {
                let scores = keys.iter().map(|key| dot(query, key) / (head as f32).sqrt());
                let mut shares: Vec<_> = scores.collect();
                let highest = shares.iter().copied().fold(f32::MIN, f32::max);
                shares.iter_mut().for_each(|share| *share = (*share - highest).exp());
                let total: f32 = shares.iter().sum();
                zip(query, columns).for_each(|(x, column)| *x = dot(&shares, column) / total);
            }
        }
        all
    }
}

pub(super) struct Encoder {
    weights: Weights,
    /// Most of a multilingual model is this table, so its rows stay in the file until they are needed.
    words: Tensor,
    /// Each with the vector of the first sentence's type added.
    positions: States,
    norm: Norm,
    layers: Vec<Layer>,
    head: usize,
}

impl Encoder {
    /// `config` must have been checked.
    pub fn load(file: &Path, config: &Config) -> Result<Self, CallbackError> {
        let weights = Weights::open(file)?;
        let (width, wide) = (config.hidden_size, config.intermediate_size);
        let linear = |name: String, from, to| -> Result<_, CallbackError> {
            let weight = weights.whole(&format!("{name}.weight"), &[to, from])?;
            Ok(Linear { weight, bias: weights.whole(&format!("{name}.bias"), &[to])? })
        };
        let norm = |name: String| -> Result<_, CallbackError> {
            let part = |part| weights.whole(&format!("{name}.LayerNorm.{part}"), &[width]);
            Ok(Norm {
                weight: part("weight")?,
                bias: part("bias")?,
                epsilon: config.layer_norm_eps,
            })
        };
        let layer = |number| -> Result<_, CallbackError> {
            let name = |part| format!("encoder.layer.{number}.{part}");
            Ok(Layer {
                query: linear(name("attention.self.query"), width, width)?,
                key: linear(name("attention.self.key"), width, width)?,
                value: linear(name("attention.self.value"), width, width)?,
                merge: linear(name("attention.output.dense"), width, width)?,
                attention_norm: norm(name("attention.output"))?,
                widen: linear(name("intermediate.dense"), width, wide)?,
                narrow: linear(name("output.dense"), wide, width)?,
                output_norm: norm(name("output"))?,
            })
        };
        let table = |name, rows| {
            weights.find(&format!("embeddings.{name}_embeddings.weight"), &[rows, width])
        };
        let first_type = weights.row(&table("token_type", config.type_vocab_size)?, 0)?;
        let places = table("position", config.max_position_embeddings)?;
        let positions = (0..config.max_position_embeddings).map(|at| weights.row(&places, at));
        let mut positions: States = positions.collect::<Result<_, _>>()?;
        positions.iter_mut().for_each(|position| add(position, &first_type));
        Ok(Self {
            words: table("word", config.vocab_size)?,
            positions,
            norm: norm("embeddings".into())?,
            layers: (0..config.num_hidden_layers).map(layer).collect::<Result<_, _>>()?,
            head: width / config.num_attention_heads,
            weights,
        })
    }

    /// The mean of the last layer's vectors for these tokens.
    pub fn mean(&self, tokens: &[usize]) -> Result<Vec<f32>, CallbackError> {
        let words = tokens.iter().map(|token| self.weights.row(&self.words, *token));
        let first = self.norm.apply(words.collect::<Result<_, _>>()?, &self.positions);
        let last = self.layers.iter().fold(first, |states, layer| layer.apply(&states, self.head));
        let mut sum = vec![0.0; self.norm.bias.len()];
        last.iter().for_each(|state| add(&mut sum, state));
        Ok(sum.into_iter().map(|x| x / tokens.len() as f32).collect())
    }
}
