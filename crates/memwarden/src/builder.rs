//! Choosing a store, and finding its key.

use std::{
    io::BufRead,
    path::{Path, PathBuf},
    sync::Arc,
};

use memwarden_core::{refuse, setters};
use memwarden_store::{Sqlite, SqliteOptions, Store};

use crate::{
    Clock, Embedder, ErrorCode, Import, Imported, Policy, Result, Shared, Warden,
    place::{Place, key_beside, keys_to_be, url},
    state::Keyring,
    vectors::Vectors,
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
    embedder: Option<Embedder>,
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
            embedder: None,
        }
    }

    setters! {
        /// Keeps everything in this file, which several processes may share. With the feature `postgres`
        /// it may be a `postgres://` URL, which several machines may share.
        db: PathBuf;
        /// The file with the key that authenticates labels and the audit log. Without it the key is
        /// `MEMWARDEN_KEY`, or in the file `MEMWARDEN_KEY_FILE`, or beside the store with `.key` added to its
        /// name. A key file is made with a new store, readable by its owner alone. A PostgreSQL store on
        /// this machine has its key in `~/.local/share/memwarden`; any other must be given one.
        key_file: PathBuf;
        /// Where the time of each event comes from.
        clock: Clock;
        /// Whether to make the store if there is none. The default is to.
        create: bool;
        /// Waits for the disk after every event. By default only approvals, confirmations, revocations and
        /// allowed high-risk calls wait; the others survive the process's death but perhaps not a power cut.
        sync_all: bool;
        /// Makes the vector of each memory and query that comes without one.
        embedder: Embedder;
    }

    /// Opens the store.
    pub fn build(self) -> Result<Warden> {
        // SQLite's users mean no file by this name.
        let db = self.db.as_ref().filter(|db| db.as_os_str() != ":memory:" || db.exists());
        let (store, keys): (Box<dyn Store>, _) = match db {
            None => (Box::new(Sqlite::in_memory()?), Keyring::random()?),
            Some(db) => {
                let place = Place::open(
                    db,
                    SqliteOptions { create: self.create, sync_all: self.sync_all },
                )?;
                let keys = place.unlock(self.key_file.clone())?;
                (place.store, keys)
            }
        };
        self.with(store, keys)
    }

    /// Opens the store and imports into it, as [`Warden::import`] does. A store that is not there is made
    /// only once the whole file has been found good.
    pub fn import(self, import: &Import, input: impl BufRead) -> Result<(Warden, Imported)> {
        let (warden, prepared) = match (self.clone().create(false).build(), &self.db) {
            (Err(error), Some(db)) if self.create && error.code() == ErrorCode::Store => {
                let keys = keys_to_be(db, self.key_file.clone())?;
                let stand_in = self.clone().with(Box::new(Sqlite::in_memory()?), keys)?;
                let prepared = stand_in.prepare_import(import, input)?;
                (self.build()?, prepared)
            }
            (opened, _) => {
                let warden = opened?;
                let prepared = warden.prepare_import(import, input)?;
                (warden, prepared)
            }
        };
        let imported = warden.store_prepared(import, prepared)?;
        Ok((warden, imported))
    }

    /// Puts a backup in the place of the store's file, and ends what the store cannot know to be over: see
    /// [`Warden::recover`]. The old files are moved to a folder beside it, whose path this gives. Nothing may
    /// have the store open.
    pub fn restore(self, backup: impl AsRef<Path>) -> Result<Option<PathBuf>> {
        let (backup, given) = (backup.as_ref(), self.key_file.clone());
        let Some(db) = self.db.clone().filter(|db| url(db).or(url(backup)).is_none()) else {
            refuse!(
                Store,
                "only a file is restored over a file; bring the backup in with `pg_restore` or `memwarden store copy`, and then restore without naming it"
            );
        };
        Sqlite::replace(&db, backup, |copy| {
            let key_file = [&db, backup].map(key_beside).into_iter().find(|file| file.exists());
            let store = Box::new(Sqlite::open(copy, SqliteOptions::default())?);
            let place = Place { store, key_file: key_file.or_else(|| Some(key_beside(&db))) };
            let keys = place.unlock(given)?;
            if !keys.is_given && !key_beside(&db).exists() {
                keys.save(&key_beside(&db))?;
            }
            let warden = self.idle(place.store, keys)?;
            warden.finish_pending()?;
            warden.recover().map(drop)
        })
    }

    fn with(self, store: Box<dyn Store>, keys: Keyring) -> Result<Warden> {
        let warden = self.idle(store, keys)?;
        warden.0.store.after_power_cut(&|| warden.recover().map(drop))?;
        warden.resume().map(|()| warden)
    }

    /// With no thread that goes on with long work.
    fn idle(self, store: Box<dyn Store>, keys: Keyring) -> Result<Warden> {
        let (policy, clock) = (self.policy.into(), self.clock);
        let warden = Warden(
            Arc::new(Shared {
                store,
                keys,
                policy,
                clock,
                families: Default::default(),
                explained: Default::default(),
                grants: Default::default(),
                kept_policies: Default::default(),
                chores: Default::default(),
                screen: Default::default(),
                vectors: Vectors::new(self.embedder),
                unrecorded: Default::default(),
            }),
            None,
            None,
            None,
        );
        warden.check_vectors()?;
        warden.take_inventory()?;
        Ok(warden)
    }
}
