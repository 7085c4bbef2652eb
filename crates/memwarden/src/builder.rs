//! Choosing a store, and finding its key.

use std::{path::PathBuf, sync::Arc};

use memwarden_core::{refuse, setters};
use memwarden_store::{Batch, Lock, Sqlite, SqliteOptions, Store};

use crate::{
    Clock, Policy, Result, Shared, Warden,
    state::{Keyring, kind, whole_store},
};

/// Sets up a [`Warden`].
#[derive(Clone)]
pub struct Builder {
    policy: Arc<Policy>,
    db: Option<PathBuf>,
    key_file: Option<PathBuf>,
    clock: Clock,
    create: bool,
    sync_all: bool,
}

impl std::fmt::Debug for Builder {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Builder").finish_non_exhaustive()
    }
}

impl Builder {
    pub(crate) fn new(policy: Arc<Policy>) -> Self {
        Self {
            policy,
            db: None,
            key_file: None,
            clock: Clock::default(),
            create: true,
            sync_all: false,
        }
    }

    setters! {
        /// Keeps everything in this file, which several processes may share.
        db: PathBuf;
        /// The file with the key that authenticates labels and the audit log. Without it the key is
        /// `MEMWARDEN_KEY`, or in the file `MEMWARDEN_KEY_FILE`, or beside the store with `.key` added to its
        /// name. A key file is made with a new store, readable by its owner alone.
        key_file: PathBuf;
        /// Where the time of each event comes from.
        clock: Clock;
        /// Whether to make the store if there is none. The default is to.
        create: bool;
        /// Waits for the disk after every event. By default only approvals, confirmations, revocations and
        /// allowed high-risk calls wait; the others survive the process's death but perhaps not a power cut.
        sync_all: bool;
    }

    /// Opens the store.
    pub fn build(self) -> Result<Warden> {
        let (store, keys): (Box<dyn Store>, _) = match &self.db {
            None => (Box::new(Sqlite::in_memory()?), Keyring::random()?),
            Some(db) => {
                let store = Sqlite::open(
                    db,
                    SqliteOptions { create: self.create, sync_all: self.sync_all },
                )?;
                let mut beside = db.clone().into_os_string();
                beside.push(".key");
                let keys = unlock(&store, self.key_file, beside.into())?;
                (Box::new(store), keys)
            }
        };
        let (policy, clock) = (self.policy.into(), self.clock);
        Ok(Warden(Arc::new(Shared {
            store,
            keys,
            policy,
            clock,
            families: Default::default(),
            screen: Default::default(),
            unrecorded: Default::default(),
        })))
    }
}

/// Finds the store's key, or gives a new store one. With a wrong key every label would silently count as `external`.
fn unlock(store: &dyn Store, given: Option<PathBuf>, fallback: PathBuf) -> Result<Keyring> {
    let name = kind::key(&whole_store(), kind::KEY_CHECK, "");
    let mut check = store.snapshot()?.record(&name)?;
    let (keys, place) = Keyring::find(given, fallback, check.is_none())?;
    if check.is_none() {
        let mut transaction = store.begin(Lock::Tenant(&name.tenant))?;
        check = transaction.record(&name)?;
        if check.is_none() {
            transaction.commit(&Batch {
                records: vec![keys.seal_record(name, "", "", &())?],
                sync: true,
                ..Batch::default()
            })?;
        }
    }
    if check.is_some_and(|check| !keys.holds(&check)) {
        refuse!(
            Key,
            "the key in {place} is not this store's; give the key that the store was made with"
        );
    }
    Ok(keys)
}
