//! Vectors: who makes them, and seeing that all in a store come from one model.

mod backfill;
#[cfg(feature = "embeddings")]
mod builtin;
mod embedder;

use std::sync::OnceLock;

pub use embedder::{CallbackError, Embedder};
use memwarden_core::{quoted, refuse};
use memwarden_policy::{Ranker, RecallSettings};
use memwarden_store::{Batch, Lock};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use crate::{
    Error, ErrorCode, Policy, Result, TenantId, Warden,
    state::{Reading, Work, kind, whole_store},
};

const LARGEST_DIMENSION: usize = 8192;

/// The model of vectors that a host gives without naming one.
const UNNAMED: &str = "unnamed";

/// The store's dimension for that model. Its hosts may use different ones, so each tenant has its own.
const BY_TENANT: usize = 0;

/// The model that a store's vectors come from. The first vector settles it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct VectorModel {
    /// Its name.
    pub name: String,
    /// How many numbers each vector has.
    pub dimension: usize,
}

pub(crate) struct Vectors {
    host: Option<Embedder>,
    /// With the settings that it was loaded for.
    builtin: Mutex<Option<(RecallSettings, Embedder)>>,
    /// It never changes once it is stored.
    recorded: OnceLock<VectorModel>,
}

impl Vectors {
    pub fn new(host: Option<Embedder>) -> Self {
        Self { host, builtin: Mutex::default(), recorded: OnceLock::new() }
    }

    pub fn has_embedder(&self, policy: &Policy) -> bool {
        self.host.is_some() || policy.recall().builtin
    }

    /// It may load a model, so call it with no lock held.
    pub fn embedder(&self, policy: &Policy) -> Result<Embedder> {
        let settings = policy.recall();
        if let Some(host) = &self.host {
            return Ok(host.clone());
        }
        if !settings.builtin {
            refuse!(Model, r#"there is no embedder; set `embedder = "builtin"` under [recall]"#);
        }
        let mut loaded = self.builtin.lock();
        let is_same =
            |old: &RecallSettings| old.model == settings.model && old.folder == settings.folder;
        if let Some((_, embedder)) = loaded.as_ref().filter(|(old, _)| is_same(old)) {
            return Ok(embedder.clone());
        }
        Ok(loaded.insert((settings.clone(), Embedder::builtin(settings)?)).1.clone())
    }

    /// The model that is configured, if one is.
    pub fn named<'a>(&'a self, policy: &'a Policy) -> Result<Option<&'a str>> {
        match (self.host.as_ref().map(Embedder::model), policy.recall().model.as_deref()) {
            (Some(host), Some(named)) if host != named => refuse!(
                Model,
                "the embedder's model is {}, but the policy's is {}",
                quoted(host),
                quoted(named)
            ),
            (host, named) => Ok(host.or(named)),
        }
    }

    /// The model of a vector that the host or the embedder gives.
    pub fn model_of(&self, policy: &Policy, vector: &[f32]) -> Result<VectorModel> {
        let name = self.named(policy)?.unwrap_or(UNNAMED).into();
        Ok(VectorModel { name, dimension: vector.len() })
    }

    pub fn recorded(&self, read: &mut Reading<'_>) -> Result<Option<&VectorModel>> {
        if self.recorded.get().is_none()
            && let Some(model) = stored_model(read, &whole_store())?
        {
            self.recorded.get_or_init(|| model);
        }
        Ok(self.recorded.get())
    }

    /// The model of a tenant's vectors, once that is settled.
    pub fn model_in(
        &self,
        read: &mut Reading<'_>,
        tenant: &TenantId,
    ) -> Result<Option<VectorModel>> {
        match self.recorded(read)? {
            Some(model) if model.dimension == BY_TENANT => stored_model(read, tenant),
            model => Ok(model.cloned()),
        }
    }

    /// Refuses a model that is not the store's. Gives whether the store has one yet.
    pub fn admits(&self, read: &mut Reading<'_>, model: &VectorModel) -> Result<bool> {
        Ok(self.recorded(read)?.map(|recorded| recorded.admits(model)).transpose()?.is_some())
    }
}

impl Work<'_> {
    /// Refuses vectors to be stored that are not of the tenant's dimension. The first settles it.
    pub(crate) fn check_dimension(&mut self) -> Result<()> {
        let first = self.batch.vectors.iter().find_map(|(_, vector)| vector.as_ref());
        let Some(dimension) = first.map(Vec::len) else { return Ok(()) };
        let (vectors, tenant) = (&self.shared.vectors, self.batch.tenant.clone());
        match vectors.model_in(&mut self.read(), &tenant)? {
            Some(model) => model.admits(&VectorModel { dimension, ..model.clone() }),
            None => {
                let model = VectorModel { name: UNNAMED.into(), dimension };
                self.put(kind::key(&tenant, kind::VECTOR_MODEL, ""), "", "", &model)
            }
        }
    }
}

fn stored_model(read: &mut Reading<'_>, tenant: &TenantId) -> Result<Option<VectorModel>> {
    let Some(row) = read.db.record(&kind::key(tenant, kind::VECTOR_MODEL, ""))? else {
        return Ok(None);
    };
    match read.keys.open_record(&row) {
        None => refuse!(Damaged, "the store's record of its embedding model has been altered"),
        model => Ok(model),
    }
}

impl VectorModel {
    fn admits_name(&self, name: &str) -> Result<()> {
        if name != self.name {
            refuse!(
                Model,
                "the store's vectors come from the model {}, not {}; name that one as `model` under \
                 [recall], or export without vectors and import into a new store",
                quoted(&self.name),
                quoted(name)
            );
        }
        Ok(())
    }

    pub(crate) fn admits(&self, other: &Self) -> Result<()> {
        self.admits_name(&other.name)?;
        if ![other.dimension, BY_TENANT].contains(&self.dimension) {
            refuse!(
                Malformed,
                "the vector has {} dimensions, but those of the model {} have {}",
                other.dimension,
                quoted(&self.name),
                self.dimension
            );
        }
        Ok(())
    }
}

/// The vector with this direction and a length of 1, so that a dot product is a cosine.
pub(crate) fn unit(vector: &[f32]) -> Result<Vec<f32>> {
    if vector.len() > LARGEST_DIMENSION {
        refuse!(
            Limit,
            "the vector has {} dimensions; the limit is {LARGEST_DIMENSION}",
            vector.len()
        );
    }
    let length = vector.iter().map(|x| f64::from(*x).powi(2)).sum::<f64>().sqrt();
    if !length.is_normal() {
        refuse!(Malformed, "a vector must have finite numbers, and one that is not zero");
    }
    Ok(vector.iter().map(|x| (f64::from(*x) / length) as f32).collect())
}

pub(crate) fn never_recalled() -> Error {
    let message = "the ranker `vector` would never recall a memory without one; give its `vector`, \
                   or an embedder under [recall]";
    Error::new(ErrorCode::Malformed, message)
}

impl Warden {
    /// The model that the default tenant's vectors come from, once that is settled.
    pub fn vector_model(&self) -> Result<Option<VectorModel>> {
        self.reading(|read| self.0.vectors.model_in(read, &TenantId::default()))
    }

    /// Refuses a query's vector that is to be used, and is not of the tenant's dimension.
    pub(crate) fn check_query(
        &self,
        read: &mut Reading<'_>,
        tenant: &TenantId,
        vector: &[f32],
    ) -> Result<()> {
        let (policy, vectors) = (self.policy(), &self.0.vectors);
        let ranker = policy.recall().ranker(true, vectors.has_embedder(&policy));
        match vectors.model_in(read, tenant)? {
            Some(model) if matches!(ranker, Ranker::Vector | Ranker::Hybrid) => {
                model.admits(&VectorModel { dimension: vector.len(), ..model.clone() })
            }
            _ => Ok(()),
        }
    }

    /// Refuses, as the store is opened, a model that is not its own. None is loaded until it is needed.
    pub(crate) fn check_vectors(&self) -> Result<()> {
        let (policy, vectors) = (self.policy(), &self.0.vectors);
        if let Some(name) = vectors.named(&policy)?
            && let Some(recorded) = self.reading(|read| vectors.recorded(read))?
        {
            recorded.admits_name(name)?;
        }
        Ok(())
    }

    /// Makes this the store's model, unless it has one. It takes a transaction of its own.
    pub(crate) fn settle_model(&self, model: &VectorModel) -> Result<()> {
        let (vectors, keys) = (&self.0.vectors, &self.0.keys);
        if self.reading(|read| vectors.admits(read, model))? {
            return Ok(());
        }
        let key = kind::key(&whole_store(), kind::VECTOR_MODEL, "");
        let mut transaction = self.0.store.begin(Lock::Tenant(&key.tenant))?;
        // Another writer may have come first.
        if vectors.admits(&mut Reading { db: &mut *transaction, keys }, model)? {
            return Ok(());
        }
        let dimension = if model.name == UNNAMED { BY_TENANT } else { model.dimension };
        let model = VectorModel { dimension, ..model.clone() };
        let records = vec![keys.seal_record(key, "", "", &model)?];
        transaction.commit(&Batch { records, ..Batch::default() })
    }

    /// The embedder's vectors for texts that are about to be stored. Call it with no lock held.
    pub(crate) fn embed_for_store(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>> {
        let policy = self.policy();
        let made = self.0.vectors.embedder(&policy)?.embed(texts)?;
        if let Some(first) = made.first() {
            self.settle_model(&self.0.vectors.model_of(&policy, first)?)?;
        }
        Ok(made)
    }
}
