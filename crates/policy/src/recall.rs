//! The `[recall]` table: how memories are ranked.

use std::path::PathBuf;

use super::{
    Policy,
    reader::{Item, Table},
};
use memwarden_base::keywords;

keywords! {
    /// What a recall ranks memories by.
    #[non_exhaustive]
    Ranker, "a ranker" {
        /// The words that they share with the query, rare ones counting most.
        Bm25 = "bm25",
        /// The fewest edits to the query. Every memory matches.
        Levenshtein = "levenshtein",
        /// The cosine of their vectors with the query's. Every memory with a vector matches.
        Vector = "vector",
        /// Their places by BM25 and by vector, together.
        Hybrid = "hybrid",
    }
}

keywords! {
    /// Who makes vectors.
    Maker, "an embedder" {
        /// The host, with each event or through a callback.
        Host = "host",
        /// A model that runs in the process.
        Builtin = "builtin",
    }
}

const BUILTIN_MODEL: &str = "sentence-transformers/all-MiniLM-L6-v2";

/// What `model = "multilingual"` stands for.
const MULTILINGUAL_MODEL: &str = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2";

/// The `[recall]` table.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct RecallSettings {
    ranker: Option<Ranker>,
    pub strong_places: bool,
    /// The name of the model that vectors come from.
    pub model: Option<String>,
    /// Whether the built-in embedder runs that model.
    pub builtin: bool,
    /// Where its files are, if not on the hub.
    pub folder: Option<PathBuf>,
}

impl RecallSettings {
    pub(super) fn load(root: &Table<'_>) -> Self {
        let table =
            root.table("recall", &["ranker", "strong_places", "model", "embedder", "folder"]);
        let builtin = table.read("embedder", Item::keyword) == Some(Maker::Builtin);
        let name = |item: &Item<'_>| match item.text()?.trim() {
            "" => item.bad("expected a name"),
            name => Some(name.to_owned()),
        };
        let folder = |item: &Item<'_>| match name(item)? {
            _ if !builtin => item.bad(r#"a folder needs `embedder = "builtin"`"#),
            folder => Some(PathBuf::from(folder)),
        };
        let folder = table.read("folder", folder);
        let model = match table.read("model", name) {
            None if builtin => Some(BUILTIN_MODEL.into()),
            // With a folder, a store may already know its vectors by this very name.
            Some(name) if builtin && folder.is_none() && name == "multilingual" => {
                Some(MULTILINGUAL_MODEL.into())
            }
            model => model,
        };
        Self {
            ranker: table.read("ranker", Item::keyword),
            strong_places: table.read("strong_places", Item::boolean).unwrap_or(true),
            model,
            folder,
            builtin,
        }
    }

    /// The ranker for a query. Unless the policy names one, it depends on where a vector can come from.
    pub fn ranker(&self, has_vector: bool, has_embedder: bool) -> Ranker {
        self.ranker.unwrap_or(match (has_vector, has_embedder) {
            (_, true) => Ranker::Hybrid,
            (true, false) => Ranker::Vector,
            (false, false) => Ranker::Bm25,
        })
    }

    /// Whether a memory without a vector would never be recalled.
    pub fn needs_vectors(&self) -> bool {
        self.ranker == Some(Ranker::Vector)
    }
}

impl Policy {
    /// This policy, ranking by words in place of the built-in model, for trials that must need no network.
    #[doc(hidden)]
    #[must_use]
    pub fn without_embedder(mut self) -> Self {
        if std::mem::take(&mut self.recall.builtin) {
            (self.recall.ranker, self.recall.folder) = (None, None);
        }
        self
    }

    #[doc(hidden)]
    pub fn recall(&self) -> &RecallSettings {
        &self.recall
    }
}
