//! A place in the store for the small things that the server and the proxy keep, such as tokens.

use memwarden_store::RecordFilter;
use serde::{Serialize, de::DeserializeOwned};

use crate::{
    Result, TenantId, Warden,
    state::{kind, whole_store},
};

/// Sealed values of one kind, by name. One that has been edited counts as absent. Each change is audited
/// with its name, so a name must not be a secret.
#[doc(hidden)]
#[derive(Debug)]
pub struct Notes<'w> {
    warden: &'w Warden,
    tenant: TenantId,
    kind: String,
}

impl Warden {
    /// The notes of this kind that belong to a tenant, or to the whole store.
    #[doc(hidden)]
    pub fn notes(&self, kind: &str, tenant: Option<&TenantId>) -> Notes<'_> {
        Notes {
            warden: self,
            tenant: tenant.cloned().unwrap_or_else(whole_store),
            kind: format!("{}{kind}", kind::NOTE),
        }
    }
}

impl Notes<'_> {
    /// The note with this name.
    pub fn get<T: DeserializeOwned>(&self, name: &str) -> Result<Option<T>> {
        self.warden.reading(|read| read.record(&kind::key(&self.tenant, &self.kind, name)))
    }

    /// Every note with its name, in the order of those.
    pub fn list<T: DeserializeOwned>(&self) -> Result<Vec<(String, T)>> {
        let filter = RecordFilter {
            kind: &self.kind,
            tenant: Some(self.tenant.as_str()),
            ..RecordFilter::default()
        };
        let rows = self.warden.reading(|read| read.db.records(&filter))?;
        Ok(rows
            .into_iter()
            .filter_map(|row| self.warden.0.keys.open_record(&row).map(|note| (row.key.name, note)))
            .collect())
    }

    /// Stores a note. `op` names the change in the audit log.
    pub fn put<T: Serialize + DeserializeOwned>(
        &self,
        op: &str,
        name: &str,
        note: T,
    ) -> Result<()> {
        self.update(op, name, |_| Some(note))
    }

    /// Deletes these notes, with one audit record.
    pub fn delete(&self, op: &str, names: &[String]) -> Result<()> {
        self.warden.in_tenant(op, &self.tenant, |work| {
            work.note("deleted", &names.len());
            work.batch
                .deleted
                .extend(names.iter().map(|name| kind::key(&self.tenant, &self.kind, name)));
            Ok(())
        })
    }

    /// Replaces a note with what `change` makes of it, or deletes it, with no other change between.
    pub fn update<T: Serialize + DeserializeOwned>(
        &self,
        op: &str,
        name: &str,
        change: impl FnOnce(Option<T>) -> Option<T>,
    ) -> Result<()> {
        let key = kind::key(&self.tenant, &self.kind, name);
        self.warden.in_tenant(op, &self.tenant, |work| {
            work.note("name", name);
            match change(work.read().record(&key)?) {
                Some(note) => work.put(key, "", "", &note)?,
                None => work.batch.deleted.push(key),
            }
            Ok(())
        })
    }
}
