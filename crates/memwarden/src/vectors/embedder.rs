//! Making vectors from text.

use std::sync::Arc;

use memwarden_core::refuse;
use memwarden_policy::RecallSettings;

use super::unit;
use crate::{Error, ErrorCode, Result};

/// How many texts a callback gets at a time.
const BATCH: usize = 64;

/// Why a host's callback failed.
pub type CallbackError = Box<dyn std::error::Error + Send + Sync>;

type Embed = dyn Fn(&[&str]) -> Result<Vec<Vec<f32>>, CallbackError> + Send + Sync;

/// Makes the vector of each memory and query that comes without one.
#[derive(Clone)]
pub struct Embedder {
    model: Arc<str>,
    embed: Arc<Embed>,
}

impl std::fmt::Debug for Embedder {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Embedder").field("model", &self.model).finish_non_exhaustive()
    }
}

impl Embedder {
    /// The host's own model. `embed` gives one vector for each of up to 64 texts, and is called with
    /// no lock held.
    pub fn new(
        model: &str,
        embed: impl Fn(&[&str]) -> Result<Vec<Vec<f32>>, CallbackError> + Send + Sync + 'static,
    ) -> Self {
        Self { model: model.into(), embed: Arc::new(embed) }
    }

    #[cfg(feature = "embeddings")]
    pub(super) fn builtin(settings: &RecallSettings) -> Result<Self> {
        let name = settings.model.as_deref().unwrap_or_default();
        match super::builtin::Bert::load(name, settings.folder.as_deref()) {
            Ok(bert) => Ok(Self::new(name, move |texts| {
                texts.iter().map(|text| bert.embed(text)).collect()
            })),
            Err(error) => {
                refuse!(Model, "cannot load the model {}: {error}", memwarden_core::quoted(name))
            }
        }
    }

    #[cfg(not(feature = "embeddings"))]
    pub(super) fn builtin(_: &RecallSettings) -> Result<Self> {
        refuse!(
            Model,
            "this build has no built-in embedder; build it with the cargo feature `embeddings`"
        )
    }

    pub(super) fn model(&self) -> &str {
        &self.model
    }

    /// A vector of length 1 for each text, all of one dimension.
    pub(crate) fn embed(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>> {
        let failed = |cause: &dyn std::fmt::Display| {
            Error::new(ErrorCode::Model, format!("the embedder failed: {cause}"))
        };
        let mut all = Vec::with_capacity(texts.len());
        for some in texts.chunks(BATCH) {
            let made = (self.embed)(some).map_err(|error| failed(&error))?;
            if made.len() != some.len() {
                refuse!(Model, "the embedder gave {} vectors for {} texts", made.len(), some.len());
            }
            for vector in made {
                all.push(unit(&vector).map_err(|error| failed(&error))?);
            }
        }
        if !all.is_sorted_by(|a, b| a.len() == b.len()) {
            refuse!(Model, "the embedder gave vectors of different dimensions");
        }
        Ok(all)
    }
}
