//! Storing a file's memories: all of them, or none.

use std::{
    collections::{HashMap, HashSet},
    io::BufRead,
};

use memwarden_core::{
    derivation::{Edge, Node},
    keywords, quoted, refuse, setters,
};
use memwarden_store::{MemoryFilter, RecordFilter};
use serde::Serialize;

use super::{
    foreign::{Plain, hint_at_format},
    graph,
    lines::{Lines, at, empty, object, whole},
    markdown, mem0,
    own::{self, Lineage},
    paths,
};
use crate::{
    Authority, Cause, Memory, MemoryId, Policy, Result, Source, TenantId, UserId, VectorModel,
    Warden,
    ops::gone_names,
    state::{Reading, Work, fingerprint, kind},
    vectors::{never_recalled, unit},
};

const PAGE: usize = 256;

keywords! {
    /// The form of a file to import.
    #[non_exhaustive]
    ImportFormat, "a format" {
        /// JSON Lines: an export of memwarden's, or one plain memory a line.
        JsonLines = "jsonl",
        /// What mem0's `get_all` returns, as JSON.
        Mem0 = "mem0",
        /// Notes in Markdown, such as an agent's `MEMORY.md`.
        Markdown = "markdown",
        /// The file of the MCP memory server, `@modelcontextprotocol/server-memory`.
        McpMemory = "mcp-memory",
    }
}

/// How to import.
#[derive(Debug, Clone)]
pub struct Import {
    format: ImportFormat,
    pub(super) tenant: Option<TenantId>,
    pub(super) user: Option<UserId>,
    pub(super) source: Source,
    pub(super) authority: Option<Authority>,
    pub(super) keep_labels: bool,
}

impl Import {
    /// Memories from elsewhere get `source`, such as `import:crm`, by which all can be revoked.
    pub fn new(source: impl Into<Source>) -> Self {
        let (format, source) = (ImportFormat::JsonLines, source.into());
        Self { format, tenant: None, user: None, source, authority: None, keep_labels: false }
    }

    setters! {
        /// The file's form. The default is JSON Lines.
        format: ImportFormat;
        /// The tenant to import into. The default is an export's own, or else `default`.
        tenant: TenantId;
        /// Whose memories they are, where the file does not say.
        user: UserId;
        /// The authority that the operator vouches for, up to `user`. The default is `external`. An
        /// export's memories get no more than this, nor than they had, and lose their confirmations.
        authority: Authority;
        /// Believes the labels of an export that was made under another key, or has been edited.
        keep_labels: bool;
    }
}

/// What an import did.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Imported {
    /// How many memories it stored, or gave another authority.
    pub stored: usize,
    /// How many it passed over, because the store had them, had erased or withdrawn them, or they came twice.
    pub skipped: usize,
    /// How many of those stored cannot be recalled, having been withdrawn before or quarantined now.
    pub withdrawn: usize,
    /// The withdrawal by which to restore those.
    pub withdrawal: Option<u64>,
    /// What the file shows to be missing, such as the other pages of an export.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
}

/// A memory of the file's.
pub(super) struct Incoming {
    pub line: usize,
    pub memory: Memory,
    /// Whether the file gave its id.
    pub is_named: bool,
    pub origins: Vec<Node>,
    pub found_in: Vec<paths::Found>,
    pub vector: Option<Vec<f32>>,
}

/// A whole file.
#[derive(Default)]
pub(super) struct Parsed {
    pub tenant: TenantId,
    pub memories: Vec<Incoming>,
    pub lineage: Lineage,
    /// The model of its vectors.
    pub model: Option<VectorModel>,
    /// Whether its memories come with the trust that a screen gave them, and are not screened again.
    pub keeps_trust: bool,
    /// Whether it is an export, which says itself what is withdrawn.
    pub is_export: bool,
    pub warnings: Vec<String>,
}

/// A file that is ready to be stored.
pub(crate) struct Prepared {
    parsed: Parsed,
    /// How many memories it had, with those that the store has already.
    count: usize,
}

impl Warden {
    /// Stores the memories in `input`, in one transaction. An error names its line, and stores nothing.
    ///
    /// An export that this store's key sealed keeps its labels. Memories from elsewhere are `external`
    /// unless [`Import::authority`] says otherwise. It also changes the authority of those that an earlier
    /// import from the same source stored. No other stored memory is changed.
    pub fn import(&self, import: &Import, input: impl BufRead) -> Result<Imported> {
        self.store_prepared(import, self.prepare_import(import, input)?)
    }

    /// Reads, checks, screens and embeds. It writes nothing.
    pub(crate) fn prepare_import(&self, import: &Import, input: impl BufRead) -> Result<Prepared> {
        import.source.check()?;
        import.tenant.as_ref().map_or(Ok(()), TenantId::check)?;
        if import.authority == Some(Authority::Confirmed) {
            refuse!(NotPermitted, "an import has `user` at most; only a person confirms");
        }
        let policy = self.policy();
        let mut parsed = self.parse(import, input, &policy)?;
        let count = parsed.memories.len();
        parsed.tenant.check()?;
        self.check_incoming(&mut parsed, &policy)?;
        // The slow steps hold no lock, and are spent only on what is new.
        self.reading(|read| {
            let going = self.going(read, &parsed.tenant)?;
            parsed.keep_new(import, read).and_then(|()| parsed.leave_out_gone(read, &going))
        })?;
        if !parsed.keeps_trust && policy.screening().is_some() {
            for Incoming { memory, .. } in
                parsed.memories.iter_mut().filter(|new| !new.memory.erased)
            {
                memory
                    .screen(&policy, &self.screen().memory_of(&memory.text, memory.is_own_note()));
            }
            self.reading(|read| parsed.keep_new(import, read))?;
        }
        self.complete_vectors(&mut parsed, &policy)?;
        Ok(Prepared { parsed, count })
    }

    pub(crate) fn store_prepared(&self, import: &Import, prepared: Prepared) -> Result<Imported> {
        let Prepared { mut parsed, count } = prepared;
        parsed.model.as_ref().map_or(Ok(()), |model| self.settle_model(model))?;
        self.in_tenant("import", &parsed.tenant.clone(), |work| {
            parsed.keep_new(import, &mut work.read())?;
            let stored = parsed.memories.len();
            work.note("source", &import.source);
            work.note("keep_labels", &import.keep_labels);
            import.authority.iter().for_each(|authority| work.outcome(authority.as_str()));
            work.note("memories", &stored);
            Ok(Imported { stored, skipped: count - stored, ..parsed.store(work)? })
        })
    }

    fn parse(&self, import: &Import, input: impl BufRead, policy: &Policy) -> Result<Parsed> {
        let (now, mut memories) = (self.now(), Vec::new());
        let mut take =
            |line, plain: Plain| plain.incoming(line, import, now).map(|new| memories.push(new));
        let (limit, mut warnings) = (policy.limits().event_bytes, Vec::new());
        match import.format {
            ImportFormat::Mem0 => warnings = mem0::each(&whole(input, mem0::MOST_BYTES)?, take)?,
            ImportFormat::Markdown => markdown::each(&whole(input, markdown::MOST_BYTES)?, take)?,
            ImportFormat::McpMemory => {
                let mut lines = Lines { input, limit, number: 0 };
                for line in [lines.next().ok_or_else(empty)?].into_iter().chain(lines) {
                    let (number, line) = line?;
                    let mut all = graph::memories(&line).map_err(at(number))?.into_iter();
                    all.try_for_each(|plain| take(number, plain)).map_err(at(number))?;
                }
            }
            ImportFormat::JsonLines => {
                let mut lines = Lines { input, limit, number: 0 };
                let (number, first) = lines.next().ok_or_else(empty)??;
                if let Some(header) = own::header(&first).map_err(at(number))? {
                    return own::read((header, &first), lines, import, &self.0.keys);
                }
                let plain = object(&first).map_err(|error| hint_at_format(&first, error));
                plain.and_then(|plain| take(number, plain)).map_err(at(number))?;
                for line in lines {
                    let (number, line) = line?;
                    object(&line).and_then(|plain| take(number, plain)).map_err(at(number))?;
                }
            }
        }
        if import.keep_labels {
            refuse!(
                Malformed,
                "only an export of memwarden's has labels to keep; give an authority"
            );
        }
        Ok(Parsed {
            tenant: import.tenant.clone().unwrap_or_default(),
            memories,
            warnings,
            ..Parsed::default()
        })
    }

    /// Refuses what `remember` would, and an id that comes twice.
    fn check_incoming(&self, parsed: &mut Parsed, policy: &Policy) -> Result<()> {
        let (vectors, mut lines) = (&self.0.vectors, HashMap::new());
        let recorded = self.reading(|read| match vectors.model_in(read, &parsed.tenant)? {
            None => Ok(vectors.recorded(read)?.cloned()),
            own => Ok(own),
        })?;
        let mut check = |new: &mut Incoming| {
            new.memory.check(policy.limits())?;
            if let Some(first) = lines.insert(new.memory.id.clone(), new.line) {
                refuse!(IdReused, "line {first} has the id {} too", quoted(&new.memory.id));
            }
            let Some(vector) = &mut new.vector else {
                let is_lost = policy.recall().needs_vectors() && !vectors.has_embedder(policy);
                return if is_lost && new.has_text() { Err(never_recalled()) } else { Ok(()) };
            };
            *vector = unit(vector)?;
            let mut own = vectors.model_of(policy, vector)?;
            let model = parsed.model.get_or_insert_with(|| own.clone());
            if vectors.named(policy)?.is_none() {
                own.name.clone_from(&model.name);
            }
            recorded.as_ref().map_or(Ok(()), |recorded| recorded.admits(&own))?;
            model.admits(&own)
        };
        parsed.memories.iter_mut().try_for_each(|new| check(new).map_err(at(new.line)))
    }

    fn complete_vectors(&self, parsed: &mut Parsed, policy: &Policy) -> Result<()> {
        let given = parsed.memories.iter().any(|new| new.vector.is_some());
        let mut model = parsed.model.take().filter(|_| given);
        if self.0.vectors.has_embedder(policy) {
            let lacking =
                parsed.memories.iter_mut().filter(|new| new.vector.is_none() && new.has_text());
            let (texts, places): (Vec<_>, Vec<_>) =
                lacking.map(|new| (new.memory.text.as_str(), &mut new.vector)).unzip();
            for (place, vector) in
                places.into_iter().zip(self.0.vectors.embedder(policy)?.embed(&texts)?)
            {
                let own = self.0.vectors.model_of(policy, &vector)?;
                model.get_or_insert_with(|| own.clone()).admits(&own)?;
                *place = Some(vector);
            }
        }
        parsed.model = model;
        Ok(())
    }
}

impl Incoming {
    fn has_text(&self) -> bool {
        !self.memory.text.trim().is_empty()
    }

    /// Whether the store has it already. `stored` is the memory with its id. If an earlier import from this
    /// source gave it another authority than `import` names, this becomes that memory with the new label.
    fn is_known(
        &mut self,
        stored: Option<&Memory>,
        import: &Import,
        read: &mut Reading<'_>,
    ) -> Result<bool> {
        let memory = &self.memory;
        let same = match stored {
            Some(old) if old.erased || memory.erased => return Ok(true),
            Some(old) if old.text == memory.text && old.author == memory.author => {
                vec![old.clone()]
            }
            Some(_) => {
                refuse!(IdReused, "the store has another memory with the id {}", quoted(&memory.id))
            }
            None if self.is_named => return Ok(false),
            None => twins(memory, read)?,
        };
        let authority = memory.label.authority();
        let own = same.iter().find(|old| old.written.is_none() && old.source == import.source);
        let is_relabelled = |old: &&Memory| {
            import.authority.is_some()
                && old.is_active()
                && same.iter().all(|one| one.label.authority() != authority)
        };
        let Some(old) = own.filter(is_relabelled) else {
            return Ok(self.is_named || same.iter().any(|old| old.label.authority() >= authority));
        };
        let trust = self.memory.trust.take();
        self.memory = old.clone();
        self.memory.vouch(authority, old.label.risk())?;
        (self.memory.trust, self.is_named) = (trust, true);
        (self.origins, self.found_in) = Default::default();
        Ok(false)
    }
}

/// The active memories that differ from this one in nothing but, perhaps, their authority.
fn twins(memory: &Memory, read: &mut Reading<'_>) -> Result<Vec<Memory>> {
    let (mut sought, mut all) = (memory.clone(), Vec::new());
    for authority in [Authority::External, Authority::Trusted, Authority::User] {
        sought.vouch(authority, memory.label.risk())?;
        let rows = read.db.twins(&memory.tenant, fingerprint(&sought))?.into_iter();
        let twins = rows.map(|row| read.keys.open_memory(row));
        all.extend(twins.filter(|twin| twin.fingerprint() == sought.fingerprint()));
    }
    Ok(all)
}

impl Parsed {
    /// Leaves out what the store has erased or withdrawn, under whatever id or spelling it comes.
    fn leave_out_gone(&mut self, read: &mut Reading<'_>, going: &HashSet<MemoryId>) -> Result<()> {
        let (keys, tenant) = (read.keys, Some(self.tenant.as_str()));
        let erased =
            read.db.records(&RecordFilter { kind: kind::GONE, tenant, ..Default::default() })?;
        let mut gone: HashSet<_> = erased.into_iter().map(|row| row.key.name).collect();
        for memory in read.memories(&self.tenant, &Vec::from_iter(going.iter().cloned()))? {
            gone.extend(gone_names(keys, &memory));
        }
        if !self.is_export {
            let (tenant, active) = (Some(self.tenant.clone()), Some(false));
            read.each_memory(MemoryFilter { tenant, active, ..Default::default() }, |row| {
                gone.extend(gone_names(keys, &keys.open_memory(row)));
                Ok(true)
            })?;
        }
        let is_gone =
            |new: &Incoming| gone_names(keys, &new.memory).iter().any(|name| gone.contains(name));
        self.memories.retain(|new| gone.is_empty() || !new.has_text() || !is_gone(new));
        Ok(())
    }

    fn keep_new(&mut self, import: &Import, read: &mut Reading<'_>) -> Result<()> {
        let (mut is_new, mut unnamed) = (Vec::new(), HashSet::new());
        for some in self.memories.chunks_mut(PAGE) {
            let ids: Vec<_> =
                some.iter().filter(|new| new.is_named).map(|new| new.memory.id.clone()).collect();
            let stored = read.memories(&self.tenant, &ids)?;
            let stored: HashMap<_, _> = stored.iter().map(|old| (&old.id, old)).collect();
            for new in some {
                let old = stored.get(&new.memory.id).copied();
                is_new.push(
                    (new.is_named || unnamed.insert(new.memory.fingerprint()))
                        && !new.is_known(old, import, read).map_err(at(new.line))?,
                );
            }
        }
        let mut is_new = is_new.into_iter();
        self.memories.retain(|_| is_new.next().unwrap_or_default());
        Ok(())
    }

    fn store(mut self, work: &mut Work<'_>) -> Result<Imported> {
        let mut held = Vec::new();
        for Incoming { mut memory, origins, found_in, vector, .. } in self.memories {
            if !found_in.is_empty() {
                work.put(paths::key(&self.tenant, &memory.id), "", "", &found_in)?;
            }
            // Only the lineage of what is new is stored.
            let mut waiting = vec![(Node::Memory(memory.id.clone()), origins)];
            while let Some((heir, origins)) = waiting.pop() {
                for origin in origins {
                    if !self.lineage.is_empty() {
                        let (kind, name, _) = origin.parts();
                        waiting
                            .extend(self.lineage.remove(&(kind, name.into())).unwrap_or_default());
                    }
                    work.batch.edges.push(Edge { origin, heir: heir.clone() });
                }
            }
            work.batch.vectors.extend(vector.map(|vector| (memory.id.clone(), Some(vector))));
            let is_quarantined = match &memory.trust {
                Some(trust) if !self.keeps_trust => trust.quarantined,
                _ => memory.is_quarantined(),
            };
            // The ids of another store's withdrawals mean nothing in this one.
            let was_withdrawn = !std::mem::take(&mut memory.withdrawn_by).is_empty();
            if let Some(trust) = &mut memory.trust {
                trust.withdrawal = is_quarantined.then(|| work.audit_id()).transpose()?;
            }
            if (is_quarantined || was_withdrawn) && !memory.erased {
                held.push(memory);
            } else {
                work.put_memory(memory)?;
            }
        }
        let withdrawn = held.len();
        let withdrawal = (withdrawn > 0).then(|| work.withdraw(Cause::Imported, held, Vec::new()));
        let (withdrawal, warnings) = (withdrawal.transpose()?, self.warnings);
        Ok(Imported { withdrawn, withdrawal, warnings, ..Imported::default() })
    }
}
