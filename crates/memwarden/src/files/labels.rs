//! Giving each block its memory.

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    path::{Path, PathBuf},
};

use memwarden_core::derivation::{Edge, Node};
use memwarden_store::RecordKey;
use memwarden_text::leaks::{secrets_in, skeleton};
use serde::{Deserialize, Serialize};

use super::{
    File, Kind,
    blocks::{Block, id_of},
    edits::Taken,
};
use crate::{
    Authority, Cause, Fields, Memory, MemoryId, Remember, Result, SessionId, Source, TenantId,
    UserId, Warden,
    state::{Reading, Work, kind},
};

/// A file that has labels. Only such a file is ever edited. Its JSON is part of the stored format.
#[derive(Serialize, Deserialize)]
pub(super) struct Tracked {
    pub path: PathBuf,
    pub kind: Kind,
    /// The blocks that it had when it was last read.
    pub blocks: BTreeSet<MemoryId>,
    /// Those of the agent's own that the person has not been shown.
    pub unshown: BTreeSet<MemoryId>,
    /// The blocks that have been taken out, the latest last.
    pub taken: Vec<Taken>,
}

/// What a block is worth, and why.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Standing {
    /// It was revoked, and is in the file again.
    Revoked,
    /// It appeared by some other way than an agent's call, and nobody has confirmed it.
    Unconfirmed,
    /// An agent wrote it, after it had read something weak.
    Written,
    /// It counts as the person's own.
    Yours,
}

/// A block of a file.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Note {
    /// The id of its memory.
    pub id: MemoryId,
    /// Its file.
    pub file: PathBuf,
    /// Its text. In a setting, a secret is masked.
    pub text: String,
    /// What it is worth.
    pub standing: Standing,
    /// Whether the next session's start shows it to the person.
    #[serde(skip)]
    pub is_news: bool,
    /// Whether it was not in the file when that was last read.
    #[serde(skip)]
    pub(crate) is_new: bool,
    /// Whether it restates words of the user's that are kept beside it.
    #[serde(skip)]
    pub(crate) restates: bool,
}

/// A session whose call has just run, and which texts that call may have written.
pub(crate) struct Writer<'a>(pub &'a SessionId, pub &'a dyn Fn(&str) -> bool);

pub(super) fn key(tenant: &TenantId, path: &Path) -> RecordKey {
    kind::key(tenant, kind::FILE, id_of(path, "").as_str())
}

fn metadata(file: &File) -> Fields {
    Fields::from_iter([("file".into(), file.path.to_string_lossy().into())])
}

/// A setting without the keys and passwords in it, since it is shown unasked.
fn masked(setting: &str) -> String {
    let secrets = secrets_in(setting, false);
    let is_secret = |text: &str| secrets.iter().any(|secret| secret.value == skeleton(text));
    let hide = |word: &str| {
        let bare = word.trim_end_matches(['"', ' ', '=']);
        if is_secret(bare) { word.replacen(bare, "••••", 1) } else { word.into() }
    };
    setting.split_inclusive(['"', ' ', '=']).map(hide).collect()
}

impl Reading<'_> {
    fn blocks(&mut self, tenant: &TenantId, file: &File) -> Result<(Option<Tracked>, Vec<Block>)> {
        let tracked: Option<Tracked> = self.record(&key(tenant, &file.path))?;
        let mut blocks =
            file.blocks(|id| tracked.as_ref().is_some_and(|own| own.blocks.contains(id)));
        let mut seen = HashSet::new();
        blocks.retain(|block| seen.insert(block.id.clone()));
        Ok((tracked, blocks))
    }

    fn memories_of(
        &mut self,
        tenant: &TenantId,
        blocks: &[Block],
    ) -> Result<HashMap<MemoryId, Memory>> {
        let ids: Vec<_> = blocks.iter().map(|block| block.id.clone()).collect();
        Ok(self.memories(tenant, &ids)?.into_iter().map(|one| (one.id.clone(), one)).collect())
    }

    /// Whether a person withdrew it. One that only made way for a newer fact stays in its file.
    pub(super) fn is_revoked(&mut self, memory: &Memory) -> Result<bool> {
        for id in &memory.withdrawn_by {
            let cause = self.withdrawal(&memory.tenant, *id)?.map(|own| own.cause);
            if matches!(cause, Some(Cause::Revoked { .. } | Cause::Retracted)) {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

impl Work<'_> {
    fn put_confirmed(&mut self, mut memory: Memory, user: &UserId) -> Result<()> {
        let edge = memory.confirm(&self.policy, user, self.now)?;
        self.batch.edges.extend(edge);
        self.put_memory(memory).map(drop)
    }

    /// Stores the blocks that have no memory. With `is_start`, the person has taken them as their own.
    fn track(
        &mut self,
        user: &UserId,
        file: &File,
        is_start: bool,
        written: &[MemoryId],
    ) -> Result<()> {
        let tenant = self.batch.tenant.clone();
        let (tracked, blocks) = self.read().blocks(&tenant, file)?;
        let known = self.read().memories_of(&tenant, &blocks)?;
        let mut name = format!("file:{}", file.path.display());
        while Source::from(name.as_str()).check().is_err() && name.pop().is_some() {}
        let source = Source::from(name);
        for Block { id, text, .. } in blocks.iter().filter(|block| !known.contains_key(&block.id)) {
            let twin =
                file.twin.as_ref().map(|twin| self.read().find_memory(&tenant, &id_of(twin, text)));
            let twin = twin.transpose()?.flatten().filter(|twin| twin.is_active());
            let mut memory = Memory::external(
                tenant.clone(),
                id.clone(),
                user.clone(),
                source.clone(),
                text.clone(),
                self.now,
            );
            memory.metadata = metadata(file);
            let origin = twin
                .as_ref()
                .map_or(Node::Source(source.clone()), |own| Node::Memory(own.id.clone()));
            self.batch.edges.push(Edge { origin, heir: Node::Memory(id.clone()) });
            match is_start || twin.is_some_and(|twin| twin.authority() >= Authority::User) {
                true => self.put_confirmed(memory, user)?,
                false => drop(self.put_memory(memory)?),
            }
        }
        let (mut unshown, taken) = tracked.map(|own| (own.unshown, own.taken)).unwrap_or_default();
        let blocks: BTreeSet<_> = blocks.into_iter().map(|block| block.id).collect();
        unshown.extend(written.iter().cloned());
        unshown.retain(|id| blocks.contains(id));
        let tracked = Tracked { path: file.path.clone(), kind: file.kind, blocks, unshown, taken };
        self.put(key(&tenant, &file.path), "", "", &tracked)
    }
}

impl Warden {
    /// Takes the blocks of these files that have no label as the person's own.
    pub fn adopt_files(&self, user: &UserId, files: &[File]) -> Result<()> {
        self.in_tenant("label_files", &TenantId::default(), |work| {
            work.audit.user = user.to_string();
            work.note("confirmed", &files.len());
            files.iter().try_for_each(|file| work.track(user, file, true, &[]))
        })
    }

    /// The blocks of these files. Those that are new have appeared by no call that we saw.
    pub fn label_files(&self, user: &UserId, files: &[File]) -> Result<Vec<Note>> {
        let each = files.iter().map(|file| self.label_file(user, file, None));
        Ok(each.collect::<Result<Vec<_>>>()?.concat())
    }

    pub(crate) fn label_file(
        &self,
        user: &UserId,
        file: &File,
        writer: Option<&Writer<'_>>,
    ) -> Result<Vec<Note>> {
        let tenant = &TenantId::default();
        let look = || {
            self.reading(|read| {
                let (tracked, blocks) = read.blocks(tenant, file)?;
                Ok((tracked, read.memories_of(tenant, &blocks)?, blocks))
            })
        };
        let (mut tracked, mut known, mut blocks) = look()?;
        let had = tracked.as_mut().map(|own| std::mem::take(&mut own.blocks)).unwrap_or_default();
        if had != blocks.iter().map(|block| block.id.clone()).collect()
            || known.len() < blocks.len()
        {
            let mut written = Vec::new();
            for Block { id, text, lead, .. } in
                blocks.iter().filter(|block| !known.contains_key(&block.id))
            {
                let own = text.get(*lead..).unwrap_or_default();
                if let Some(Writer(session, _)) = writer.filter(|Writer(_, wrote)| wrote(own)) {
                    let event = Remember::text(*session, text).id(id).metadata(metadata(file));
                    written.push(self.remember(event)?.id);
                }
            }
            self.in_tenant("label_files", tenant, |work| work.track(user, file, false, &written))?;
            (tracked, known, blocks) = look()?;
        }
        let note = |Block { id, text, .. }: Block| {
            let memory = known.get(&id);
            let standing = match memory {
                Some(own) if !own.is_active() && self.reading(|read| read.is_revoked(own))? => {
                    Standing::Revoked
                }
                Some(own) if own.authority() >= Authority::User => Standing::Yours,
                Some(own) if own.source == Source::agent() => Standing::Written,
                _ => Standing::Unconfirmed,
            };
            let is_unshown = tracked.as_ref().is_some_and(|own| own.unshown.contains(&id));
            let is_news =
                standing < Standing::Written || (standing == Standing::Written && is_unshown);
            let restates = memory.is_some_and(|own| !own.restates.is_empty());
            let text = if file.kind == Kind::Settings { masked(&text) } else { text };
            Ok(Note {
                is_new: !had.contains(&id),
                id,
                file: file.path.clone(),
                text,
                standing,
                is_news,
                restates,
            })
        };
        blocks.into_iter().map(note).collect()
    }

    /// The person has been shown these. What an agent wrote is shown only once.
    pub fn shown_notes(&self, notes: &[Note]) -> Result<()> {
        let tenant = &TenantId::default();
        let written = notes.iter().filter(|note| note.standing == Standing::Written);
        for path in written.map(|note| &note.file).collect::<HashSet<_>>() {
            self.in_step(tenant, |work| {
                let Some(mut tracked) = work.read().record::<Tracked>(&key(tenant, path))? else {
                    return Ok(());
                };
                notes.iter().for_each(|note| _ = tracked.unshown.remove(&note.id));
                work.put(key(tenant, path), "", "", &tracked)
            })?;
        }
        Ok(())
    }

    /// The person has read these blocks, and vouches for them. One that was revoked counts again.
    pub fn confirm_notes(&self, user: &UserId, notes: &[Note]) -> Result<()> {
        let ids: Vec<_> = notes.iter().map(|note| note.id.clone()).collect();
        self.in_tenant("confirm", &TenantId::default(), |work| {
            work.audit.user = user.to_string();
            work.note("memories", &ids);
            let mut memories = work.read().memories(&TenantId::default(), &ids)?;
            memories.retain(|memory| !memory.erased);
            memories.into_iter().try_for_each(|mut memory| {
                memory.withdrawn_by.clear();
                work.put_confirmed(memory, user)
            })
        })
    }
}
