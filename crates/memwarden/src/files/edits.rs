//! Taking a revoked block out of its file, and putting it back.

use std::{
    collections::{BTreeMap, HashMap},
    fs,
    io::{self, Write},
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};

use super::{
    File,
    blocks::{PREFIX, id_of},
    labels::{Tracked, key},
    settings,
};
use crate::{Error, ErrorCode, Memory, MemoryId, Result, TenantId, Warden};

/// For each file, the blocks that go and those that come back.
type Edits = BTreeMap<PathBuf, [HashMap<MemoryId, Memory>; 2]>;

/// Where a block stood. It has none of the block's text, which may have to be erased.
#[derive(Serialize, Deserialize)]
pub(super) struct Taken {
    id: MemoryId,
    /// For text: its place, a name for all that came before it, and the white space at its end.
    place: Option<(usize, MemoryId, String)>,
    #[serde(default)]
    lead: usize,
}

/// Replaces a file's text at one stroke. It keeps its permissions, and a link to it stays a link.
pub fn save(path: &Path, text: &str) -> io::Result<()> {
    let path = path.canonicalize().unwrap_or_else(|_| path.into());
    let folder = path.parent().unwrap_or(&path);
    fs::create_dir_all(folder)?;
    let mut new = tempfile::NamedTempFile::new_in(folder)?;
    new.write_all(text.as_bytes())?;
    if let Ok(old) = fs::metadata(&path) {
        new.as_file().set_permissions(old.permissions())?;
    }
    new.as_file().sync_all()?;
    new.persist(path).map(drop).map_err(|error| error.error)
}

impl Tracked {
    fn take_out(&mut self, file: &mut File, memories: &HashMap<MemoryId, Memory>) -> Result<()> {
        let blocks = file.blocks(|id| self.blocks.contains(id));
        // From the end, so that the places of the others hold.
        for block in blocks.into_iter().rev().filter(|block| memories.contains_key(&block.id)) {
            let place = match block.place {
                Some(mut place) => {
                    // The blank line after a list's last item also ends the item before it.
                    let (front, own) = file.text.split_at(place.start);
                    let own = own.get(..place.len()).unwrap_or_default();
                    let is_joined = front
                        .lines()
                        .next_back()
                        .is_some_and(|line| line.contains(char::is_alphanumeric));
                    let end = own.match_indices('\n').find(|(at, _)| *at >= own.trim_end().len());
                    if let Some((at, _)) = end.filter(|_| is_joined && place.end < file.text.len())
                    {
                        place.end = place.start + at + 1;
                    }
                    let gone: String = file.text.drain(place.clone()).collect();
                    let before = id_of(&file.path, file.text.split_at(place.start).0);
                    Some((place.start, before, gone.split_at(gone.trim_end().len()).1.into()))
                }
                None => {
                    let part = serde_json::from_str(&block.text).unwrap_or_default();
                    file.text = settings::edited(&file.text, &[part], &[])?;
                    None
                }
            };
            self.taken.push(Taken { id: block.id, place, lead: block.lead });
        }
        Ok(())
    }

    fn put_back(&mut self, file: &mut File, memories: &HashMap<MemoryId, Memory>) -> Result<()> {
        let there = file.blocks(|id| self.blocks.contains(id) || memories.contains_key(id));
        let taken: Vec<_> =
            self.taken.extract_if(.., |own| memories.contains_key(&own.id)).collect();
        for Taken { id, place, lead } in taken.into_iter().rev() {
            let memory = memories.get(&id).filter(|_| there.iter().all(|block| block.id != id));
            let Some(Memory { text, .. }) = memory else { continue };
            self.blocks.insert(id);
            let Some((at, before, space)) = place else {
                let part = serde_json::from_str(text).unwrap_or_default();
                file.text = settings::edited(&file.text, &[], &[part])?;
                continue;
            };
            let end =
                if space.contains('\r') || file.text.contains("\r\n") { "\r\n" } else { "\n" };
            let text = text.get(lead..).unwrap_or_default().replace('\n', end);
            match file.text.get(..at).filter(|text| id_of(&file.path, text) == before) {
                Some(_) if at == file.text.len() || space.contains('\n') => {
                    file.text.insert_str(at, &(text + &space));
                }
                _ => {
                    file.text += &format!(
                        "{end}{}{text}{end}",
                        if file.text.ends_with('\n') { "" } else { end }
                    )
                }
            }
        }
        Ok(())
    }
}

impl Warden {
    /// Has the files follow these memories: a block that is revoked goes, and one that counts again comes back.
    pub(crate) fn follow_in_files<'i>(
        &self,
        tenant: &TenantId,
        ids: impl IntoIterator<Item = &'i MemoryId>,
    ) -> Result<()> {
        self.edit_files(tenant, &self.in_files(tenant, ids, false)?)
    }

    /// Those of these memories that are blocks. With `all_go`, none counts as live.
    pub(crate) fn in_files<'i>(
        &self,
        tenant: &TenantId,
        ids: impl IntoIterator<Item = &'i MemoryId>,
        all_go: bool,
    ) -> Result<Edits> {
        let ids: Vec<_> =
            ids.into_iter().filter(|id| id.as_str().starts_with(PREFIX)).cloned().collect();
        let mut files = Edits::new();
        if ids.is_empty() {
            return Ok(files);
        }
        self.reading(|read| {
            for memory in read.memories(tenant, &ids)? {
                let Some(path) = memory.metadata.get("file").and_then(|path| path.as_str()) else {
                    continue;
                };
                let [revoked, live] = files.entry(path.into()).or_default();
                if memory.is_active() && !all_go {
                    live.insert(memory.id.clone(), memory);
                } else if all_go || read.is_revoked(&memory)? {
                    revoked.insert(memory.id.clone(), memory);
                }
            }
            Ok(())
        })?;
        Ok(files)
    }

    pub(crate) fn edit_files(&self, tenant: &TenantId, files: &Edits) -> Result<()> {
        // One that cannot be edited must not keep the poison in the others.
        let outcomes =
            files.iter().map(|(path, [revoked, live])| self.edit(tenant, path, revoked, live));
        outcomes.collect::<Vec<_>>().into_iter().collect()
    }

    fn edit(
        &self,
        tenant: &TenantId,
        path: &Path,
        revoked: &HashMap<MemoryId, Memory>,
        live: &HashMap<MemoryId, Memory>,
    ) -> Result<()> {
        let failed = |cause: &dyn std::fmt::Display| {
            let path = path.display();
            Error::new(
                ErrorCode::NotPermitted,
                format!(
                    "the store has the change, but {path} has not, so edit it yourself: {cause}"
                ),
            )
        };
        self.in_step(tenant, |work| {
            let Some(mut tracked) = work.read().record::<Tracked>(&key(tenant, path))? else {
                return Ok(());
            };
            // A path that has become a link leads to a file that these blocks were never in.
            let Some(mut file) = File::read(path, tracked.kind).filter(|file| file.path == path)
            else {
                return Ok(());
            };
            let old = file.text.clone();
            tracked.take_out(&mut file, revoked).map_err(|error| failed(&error))?;
            tracked.put_back(&mut file, live).map_err(|error| failed(&error))?;
            if file.text != old {
                if fs::read(path).map_err(|error| failed(&error))? != old.as_bytes() {
                    return Err(failed(&"it is too large, is not UTF-8, or has just changed"));
                }
                save(path, &file.text).map_err(|error| failed(&error))?;
            }
            work.put(key(tenant, path), "", "", &tracked)
        })
    }
}
