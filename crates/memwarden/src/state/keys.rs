//! The keys that authenticate rows. They are kept outside the database.

use std::{
    env,
    io::{self, Write},
    path::{Path, PathBuf},
};

use memwarden_core::refuse;
use memwarden_store::Seal;
use serde::{Deserialize, Serialize};

use super::{Sealable, Sealer};
use crate::{Error, ErrorCode, Result};

type Key = [u8; 32];

/// The key that seals, and earlier ones whose seals still hold.
pub(crate) struct Keyring {
    current: Key,
    earlier: Vec<Key>,
    /// Whoever has one of these can forge nothing. They are kept for the hashes that were made with them.
    retired: Vec<Key>,
    /// Whether the user said where they are, as opposed to their being in the store's default place.
    pub is_given: bool,
}

/// Keys that have been retired, each with a salt. Its JSON is part of the stored format.
#[derive(Serialize, Deserialize)]
pub(crate) struct Retired {
    /// The name of the key that hides them.
    under: String,
    keys: Vec<(Key, Key)>,
}

/// A name for a key, which tells nothing about it.
fn name_of(key: &Key) -> String {
    blake3::derive_key("memwarden key name", key)
        .first_chunk::<8>()
        .map(hex::encode)
        .unwrap_or_default()
}

/// Hides a key under another, or shows one that is hidden.
fn mask(under: &Key, salt: &Key, key: &Key) -> Key {
    let mut pad = blake3::derive_key("memwarden retired key", &[*under, *salt].concat());
    pad.iter_mut().zip(key).for_each(|(pad, byte)| *pad ^= byte);
    pad
}

pub(super) fn random<const N: usize>() -> Result<[u8; N]> {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes).map_err(|error| {
        Error::new(ErrorCode::Key, format!("the system gives no random numbers: {error}"))
    })?;
    Ok(bytes)
}

/// A new random key, as a line of a key file.
pub fn new_key() -> Result<String> {
    random().map(|key: Key| hex::encode(key))
}

impl Keyring {
    pub fn random() -> Result<Self> {
        Ok(Self { current: random()?, earlier: Vec::new(), retired: Vec::new(), is_given: false })
    }

    /// The keys, and where they came from. A missing file is made if the store `is_new`.
    pub fn find(
        given: Option<PathBuf>,
        fallback: Option<&Path>,
        is_new: bool,
    ) -> Result<(Self, String)> {
        let variable = |name| env::var_os(name).filter(|value| !value.is_empty());
        if let (None, Some(keys)) = (&given, variable("MEMWARDEN_KEY")) {
            return Ok((
                Self::parse(&keys.to_string_lossy(), "MEMWARDEN_KEY")?,
                "MEMWARDEN_KEY".into(),
            ));
        }
        let given = given.or_else(|| variable("MEMWARDEN_KEY_FILE").map(PathBuf::from));
        let Some(path) = given.as_deref().or(fallback) else {
            refuse!(
                Key,
                "this store has no default place for its key; name a key file, or set MEMWARDEN_KEY or MEMWARDEN_KEY_FILE (`memwarden store key` makes a key)"
            );
        };
        let place = path.display().to_string();
        if is_new && !path.exists() {
            Self::random()?.write(path)?;
        }
        Ok((Self { is_given: given.is_some(), ..Self::read(path)? }, place))
    }

    fn read(path: &Path) -> Result<Self> {
        let place = path.display().to_string();
        match std::fs::read_to_string(path) {
            Ok(text) => Self::parse(&text, &place),
            Err(error) => refuse!(
                Key,
                "cannot read the store's key file {place}: {error}; restore it, or say where it is"
            ),
        }
    }

    fn write(&self, path: &Path) -> Result<()> {
        create(path, self.earlier.iter().chain([&self.current])).map_err(|error| {
            Error::new(
                ErrorCode::Key,
                format!("cannot make the key file {}: {error}", path.display()),
            )
        })
    }

    /// Sees to it that this file has these keys, without writing over any other.
    pub fn save(&self, path: &Path) -> Result<()> {
        self.write(path)?;
        let saved = Self::read(path)?;
        if (saved.current, &saved.earlier) != (self.current, &self.earlier) {
            refuse!(Key, "{} holds another key; move it away first", path.display());
        }
        Ok(())
    }

    /// The name of the key that seals.
    pub fn name(&self) -> String {
        name_of(&self.current)
    }

    /// Whether the key with this name has been retired.
    pub fn is_retired(&self, name: &str) -> bool {
        self.retired.iter().any(|key| name_of(key) == name)
    }

    /// Every key but the one that seals, hidden under that one.
    pub fn retiring(&self) -> Result<Retired> {
        let hide = |key: &Key| random().map(|salt| (salt, mask(&self.current, &salt, key)));
        let others = self.retired.iter().chain(&self.earlier).filter(|key| **key != self.current);
        Ok(Retired { under: self.name(), keys: others.map(hide).collect::<Result<_>>()? })
    }

    /// Takes these keys out of use, even if they are still listed.
    pub fn retire(&mut self, Retired { under, keys }: &Retired) {
        let under = self.earlier.iter().chain([&self.current]).find(|key| name_of(key) == *under);
        let Some(under) = under else { return };
        self.retired = keys.iter().map(|(salt, key)| mask(under, salt, key)).collect();
        self.earlier.retain(|key| !self.retired.contains(key));
    }

    /// A name for these bytes under each key, the one that seals first. Without a key it tells nothing.
    pub fn names_of(&self, bytes: &[u8]) -> impl Iterator<Item = String> {
        let digest = blake3::derive_key("memwarden name", bytes);
        let keys = [&self.current].into_iter().chain(&self.earlier).chain(&self.retired);
        keys.map(move |key| format!("{:.32}", blake3::keyed_hash(key, &digest).to_hex().as_str()))
    }

    /// Keys in hexadecimal, apart by white space or commas. The last one seals.
    fn parse(text: &str, place: &str) -> Result<Self> {
        let words = text
            .split(|c: char| c.is_whitespace() || c == ',' || c == '\u{feff}')
            .filter(|word| !word.is_empty());
        let mut earlier: Vec<Key> =
            words.map(hex::FromHex::from_hex).collect::<Result<_, _>>().unwrap_or_default();
        let Some(current) = earlier.pop() else {
            refuse!(
                Key,
                "{place} must hold a key of 64 hexadecimal digits, or several on a line each"
            )
        };
        Ok(Self { current, earlier, retired: Vec::new(), is_given: true })
    }

    /// The seal for a row.
    pub fn seal(&self, row: &impl Sealable) -> Seal {
        blake3::keyed_hash(&self.current, &Sealer::bytes(row)).into()
    }

    /// Whether a row is as it was sealed.
    pub fn holds(&self, row: &impl Sealable) -> bool {
        let bytes = Sealer::bytes(row);
        // A `Hash` compares in constant time.
        [&self.current]
            .into_iter()
            .chain(self.earlier.iter().rev())
            .any(|key| blake3::keyed_hash(key, &bytes) == *row.seal())
    }

    /// The same, under a retired key too. That is enough for a link of a chain whose end [`Self::holds`]: even
    /// with its key, nobody can find other bytes with the same hash.
    pub fn held(&self, row: &impl Sealable) -> bool {
        let is_by = |key| blake3::keyed_hash(key, &Sealer::bytes(row)) == *row.seal();
        self.holds(row) || self.retired.iter().any(is_by)
    }

    /// The seal that a row should get, if it holds under an earlier key.
    pub fn reseal(&self, row: &impl Sealable) -> Option<Seal> {
        Some(self.seal(row)).filter(|seal| seal != row.seal() && self.holds(row))
    }
}

/// Writes a key file whole or not at all, and never over one that another process has just made.
fn create<'k>(path: &Path, mut keys: impl Iterator<Item = &'k Key>) -> io::Result<()> {
    let folder =
        path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    std::fs::create_dir_all(folder)?;
    // A temporary file is readable by its owner alone.
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    keys.try_for_each(|key| writeln!(file, "{}", hex::encode(key)))?;
    file.as_file().sync_all()?;
    match file.persist_noclobber(path) {
        Err(failed) if failed.error.kind() != io::ErrorKind::AlreadyExists => Err(failed.error),
        _ if cfg!(unix) => std::fs::File::open(folder)?.sync_all(),
        _ => Ok(()),
    }
}
