//! The keys that authenticate rows. They are kept outside the database.

use std::{
    env,
    io::{self, Write},
    path::{Path, PathBuf},
};

use memwarden_core::refuse;
use memwarden_store::Seal;

use super::{Sealable, Sealer};
use crate::{Error, ErrorCode, Result};

type Key = [u8; 32];

/// The key that seals, and earlier ones whose seals still hold.
pub(crate) struct Keyring {
    current: Key,
    earlier: Vec<Key>,
}

pub(super) fn random<const N: usize>() -> Result<[u8; N]> {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes).map_err(|error| {
        Error::new(ErrorCode::Key, format!("the system gives no random numbers: {error}"))
    })?;
    Ok(bytes)
}

impl Keyring {
    pub fn random() -> Result<Self> {
        Ok(Self { current: random()?, earlier: Vec::new() })
    }

    /// The keys, and where they came from. A missing file is made if the store `is_new`.
    pub fn find(given: Option<PathBuf>, fallback: PathBuf, is_new: bool) -> Result<(Self, String)> {
        let variable = |name| env::var_os(name).filter(|value| !value.is_empty());
        if let (None, Some(keys)) = (&given, variable("MEMWARDEN_KEY")) {
            return Ok((
                Self::parse(&keys.to_string_lossy(), "MEMWARDEN_KEY")?,
                "MEMWARDEN_KEY".into(),
            ));
        }
        let path =
            given.or_else(|| variable("MEMWARDEN_KEY_FILE").map(PathBuf::from)).unwrap_or(fallback);
        let place = path.display().to_string();
        if is_new && !path.exists() {
            create(&path, random()?).map_err(|error| {
                Error::new(ErrorCode::Key, format!("cannot make the key file {place}: {error}"))
            })?;
        }
        match std::fs::read_to_string(&path) {
            Ok(text) => Ok((Self::parse(&text, &place)?, place)),
            Err(error) => refuse!(
                Key,
                "cannot read the store's key file {place}: {error}; restore it, or say where it is"
            ),
        }
    }

    /// Keys in hexadecimal, apart by white space or commas. The last one seals.
    fn parse(text: &str, place: &str) -> Result<Self> {
        let words = text
            .split(|c: char| c.is_whitespace() || c == ',' || c == '\u{feff}')
            .filter(|word| !word.is_empty());
        let mut earlier: Vec<Key> =
            words.map(hex::FromHex::from_hex).collect::<Result<_, _>>().unwrap_or_default();
        let Some(current) = earlier.pop() else {
            refuse!(Key, "{place} must hold a key of 64 hexadecimal digits")
        };
        Ok(Self { current, earlier })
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
}

/// Writes a key file whole or not at all, and never over one that another process has just made.
fn create(path: &Path, key: Key) -> io::Result<()> {
    let folder =
        path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    // A temporary file is readable by its owner alone.
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    writeln!(file, "{}", hex::encode(key))?;
    file.as_file().sync_all()?;
    match file.persist_noclobber(path) {
        Err(failed) if failed.error.kind() != io::ErrorKind::AlreadyExists => Err(failed.error),
        _ if cfg!(unix) => std::fs::File::open(folder)?.sync_all(),
        _ => Ok(()),
    }
}
