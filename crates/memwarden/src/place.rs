//! Opening a store by its file name or URL, and finding its keys.

use std::path::{Path, PathBuf};

use memwarden_core::refuse;
use memwarden_store::{Batch, Lock, Read, Record, RecordFilter, Sqlite, SqliteOptions, Store};

use crate::{
    Result,
    state::{Keyring, kind, whole_store},
};

/// An open store.
pub(crate) struct Place {
    pub store: Box<dyn Store>,
    /// Where its key is unless the user says otherwise.
    pub key_file: Option<PathBuf>,
}

/// The URL, if `db` is meant as one. A mistyped one must not become a file that is named after a password.
pub(crate) fn url(db: &Path) -> Option<&str> {
    let text = db.to_str()?;
    let scheme = text.trim_start().split_once(':').map(|(scheme, _)| scheme.to_ascii_lowercase());
    let is_ours = matches!(scheme.as_deref(), Some("postgres" | "postgresql"));
    (is_ours || text.contains("://") || text.contains("password=")).then_some(text)
}

pub(crate) fn key_beside(db: &Path) -> PathBuf {
    let mut beside = db.as_os_str().to_owned();
    beside.push(".key");
    beside.into()
}

/// The keys that a new store would get, without making a file for them.
pub(crate) fn keys_to_be(db: &Path, given: Option<PathBuf>) -> Result<Keyring> {
    let beside = url(db).is_none().then(|| key_beside(db));
    let is_there = given.as_deref().is_some_and(Path::exists);
    match Keyring::find(given, beside.as_deref(), false) {
        Err(error) if is_there => Err(error),
        found => found.map(|(keys, _)| keys).or_else(|_| Keyring::random()),
    }
}

impl Place {
    pub fn open(db: &Path, options: SqliteOptions) -> Result<Self> {
        if let Some(url) = url(db) {
            return Self::connect(url, options.create);
        }
        Ok(Self { store: Box::new(Sqlite::open(db, options)?), key_file: Some(key_beside(db)) })
    }

    #[cfg(not(feature = "postgres"))]
    fn connect(_: &str, _: bool) -> Result<Self> {
        refuse!(Store, "a store's URL needs memwarden to be built with the feature `postgres`")
    }

    #[cfg(feature = "postgres")]
    fn connect(url: &str, create: bool) -> Result<Self> {
        use std::env;

        let address = memwarden_store::postgres::Address::parse(url)?;
        let data =
            env::var_os("XDG_DATA_HOME").map(PathBuf::from).filter(|path| path.is_absolute());
        // Replicas on several machines would each make a key of their own.
        let data = data
            .or_else(|| Some(env::home_dir()?.join(".local/share")))
            .filter(|_| address.is_local());
        let store = memwarden_store::postgres::Postgres::open(address, create)?;
        let name = format!("{}.key", store.id()?);
        Ok(Self {
            store: Box::new(store),
            key_file: data.map(|data| data.join("memwarden").join(name)),
        })
    }

    /// Finds the store's keys, or gives a new store one. The store keeps a check of every key that seals
    /// rows in it, because without one of them labels would silently count as `external`.
    pub fn unlock(&self, given: Option<PathBuf>) -> Result<Keyring> {
        let checks = key_checks(&mut *self.store.snapshot()?)?;
        let (mut keys, place) = Keyring::find(given, self.key_file.as_deref(), checks.is_empty())?;
        let retired = kind::key(&whole_store(), kind::RETIRED_KEYS, "");
        if let Some(retired) =
            self.store.snapshot()?.record(&retired)?.and_then(|row| keys.open_record(&row))
        {
            keys.retire(&retired);
        }
        if keys.is_retired(&keys.name()) {
            refuse!(Key, "the last key in {place} has been retired; take it out");
        }
        let name = kind::key(&whole_store(), kind::KEY_CHECK, keys.name());
        let is_known = |checks: &[Record]| match checks
            .iter()
            .filter(|check| !keys.holds(*check) && !keys.is_retired(&check.key.name))
            .count()
        {
            0 => Ok(checks.iter().any(|check| check.key == name)),
            lacking if lacking == checks.len() => refuse!(
                Key,
                "the key in {place} is not this store's; give the key that the store was made with"
            ),
            lacking => refuse!(
                Key,
                "{place} lacks {lacking} of the {} keys that have sealed in this store; list them all, the newest last",
                checks.len()
            ),
        };
        if !is_known(&checks)? {
            let mut transaction = self.store.begin(Lock::Tenant(&name.tenant))?;
            // Another process may have come first.
            let checks = key_checks(&mut *transaction)?;
            if !is_known(&checks)? {
                let records = vec![keys.seal_record(name, "", "", &is_listed(&checks, &keys))?];
                transaction.commit(&Batch { records, sync: true, ..Batch::default() })?;
            }
        }
        Ok(keys)
    }
}

/// Whether the audit log lists every lasting row. It does in a new store, and after an inventory.
pub(crate) fn is_listed(checks: &[Record], keys: &Keyring) -> bool {
    checks.is_empty() || checks.iter().any(|check| keys.open_record(check) == Some(true))
}

pub(crate) fn key_checks(db: &mut dyn Read) -> Result<Vec<Record>> {
    if db.record(&kind::key(&whole_store(), kind::UNFINISHED, ""))?.is_some() {
        refuse!(
            Store,
            "a copy into this store has not finished; wait for it, or delete the store and copy again"
        );
    }
    db.records(&RecordFilter { kind: kind::KEY_CHECK, tenant: Some(""), ..RecordFilter::default() })
}

/// The versions of a PostgreSQL store's schema.
#[cfg(feature = "postgres")]
#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize)]
#[non_exhaustive]
pub struct Migrated {
    /// The version that it had; 0 if there was no store.
    pub from: u64,
    /// The version that it has now.
    pub to: u64,
}

/// Creates or updates the schema at a `postgres://` URL, and grants `role` what a replica needs and no more.
///
/// [`crate::Builder::build`] also migrates, if its role has the right to.
#[cfg(feature = "postgres")]
pub fn migrate(url: &str, role: Option<&str>) -> Result<Migrated> {
    let from = memwarden_store::postgres::Postgres::migrate(
        memwarden_store::postgres::Address::parse(url)?,
        role,
    )?;
    Ok(Migrated { from, to: memwarden_store::postgres::VERSION })
}
