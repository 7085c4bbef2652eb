//! What each seal covers, and the JSON inside rows. All of it is part of the stored format.

use memwarden_core::{
    memory::{Memory, Written},
    session::Entry,
};
use memwarden_store::{AuditRow, Head, JournalRow, MemoryRow, Record, RecordKey, Seal, shelf_name};
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use super::{Keyring, keys::random};
use crate::{Error, ErrorCode, Result};

/// A row with a seal.
pub(crate) trait Sealable {
    /// Gives its kind and then each field that its seal covers.
    fn fields(&self, to: &mut Sealer);
    fn seal(&self) -> &Seal;
}

/// Fields as bytes, each after its length so that none can run into the next.
pub(crate) struct Sealer(Vec<u8>);

impl Sealer {
    pub fn bytes(row: &impl Sealable) -> Vec<u8> {
        let mut sealer = Self(Vec::with_capacity(512));
        row.fields(&mut sealer);
        sealer.0
    }

    pub fn number(&mut self, number: u64) -> &mut Self {
        self.0.extend(number.to_le_bytes());
        self
    }

    pub fn raw(&mut self, bytes: &[u8]) -> &mut Self {
        self.number(bytes.len() as u64).0.extend(bytes);
        self
    }

    pub fn text(&mut self, text: impl AsRef<str>) -> &mut Self {
        self.raw(text.as_ref().as_bytes())
    }
}

impl Sealable for Head {
    fn fields(&self, to: &mut Sealer) {
        to.text("head")
            .text(&self.root)
            .text(&self.tenant)
            .text(&self.user)
            .number(self.entries)
            .number(self.generation);
        to.number(self.open)
            .number(self.retired.into())
            .number(self.touched.millis())
            .number(self.audit_seq)
            .raw(&self.audit_hash);
    }

    fn seal(&self) -> &Seal {
        &self.seal
    }
}

impl Sealable for JournalRow {
    fn fields(&self, to: &mut Sealer) {
        to.text("entry")
            .text(&self.tenant)
            .text(&self.root)
            .number(self.seq)
            .raw(&self.salt)
            .text(&self.body);
    }

    fn seal(&self) -> &Seal {
        &self.seal
    }
}

impl Sealable for MemoryRow {
    fn fields(&self, to: &mut Sealer) {
        to.text("memory")
            .text(&self.tenant)
            .text(&self.id)
            .text(&self.author)
            .text(&self.source)
            .number(self.time.millis());
        to.number(self.active.into()).raw(&self.salt).text(&self.label).text(&self.text);
    }

    fn seal(&self) -> &Seal {
        &self.seal
    }
}

impl Sealable for Record {
    fn fields(&self, to: &mut Sealer) {
        to.text("record").text(&self.key.tenant).text(&self.key.kind).text(&self.key.name);
        to.text(&self.user).text(&self.topic).text(&self.body);
    }

    fn seal(&self) -> &Seal {
        &self.seal
    }
}

/// An audit record, after the one with this hash.
pub(crate) struct Link<'a>(pub &'a Seal, pub &'a AuditRow);

impl Sealable for Link<'_> {
    fn fields(&self, to: &mut Sealer) {
        let Self(previous, row) = self;
        to.text("audit")
            .raw(*previous)
            .number(row.id)
            .text(&row.tenant)
            .text(&row.root)
            .number(row.seq)
            .number(row.time.millis());
        to.text(&row.session)
            .text(&row.user)
            .text(&row.op)
            .text(&row.tool)
            .text(&row.outcome)
            .text(&row.policy)
            .text(&row.detail);
    }

    fn seal(&self) -> &Seal {
        &self.1.hash
    }
}

/// A memory without its text.
#[derive(Serialize, Deserialize)]
struct MemoryLabel {
    memory: Memory,
    written: Option<Written>,
}

fn json(value: &impl Serialize) -> Result<String> {
    serde_json::to_string(value)
        .map_err(|error| Error::new(ErrorCode::Store, format!("cannot write a row: {error}")))
}

/// The part of a memory's fingerprint by which the store finds its twins.
pub(crate) fn fingerprint(memory: &Memory) -> i64 {
    memory.fingerprint().first_chunk().map_or(0, |start| i64::from_le_bytes(*start))
}

impl Keyring {
    pub fn seal_head(&self, head: Head) -> Head {
        Head { seal: self.seal(&head), ..head }
    }

    pub fn seal_entry(&self, head: &Head, seq: u64, entry: &Entry) -> Result<JournalRow> {
        let (tenant, root) = (head.tenant.clone(), head.root.clone());
        let row = JournalRow {
            tenant,
            root,
            seq,
            body: json(entry)?,
            salt: random()?,
            seal: Seal::default(),
        };
        Ok(JournalRow { seal: self.seal(&row), ..row })
    }

    pub fn open_entry(&self, row: &JournalRow) -> Option<Entry> {
        self.holds(row).then(|| serde_json::from_str(&row.body).ok())?
    }

    pub fn seal_memory(&self, mut memory: Memory) -> Result<MemoryRow> {
        let row = MemoryRow {
            tenant: memory.tenant.clone(),
            id: memory.id.clone(),
            salt: random()?,
            seal: Seal::default(),
            number: 0,
            author: memory.author.clone(),
            source: memory.source.clone(),
            time: memory.time,
            active: memory.is_active(),
            fingerprint: fingerprint(&memory),
            shelves: memory.shelves().iter().map(shelf_name).collect(),
            text: std::mem::take(&mut memory.text),
            label: json(&MemoryLabel { written: memory.written.take(), memory })?,
        };
        Ok(MemoryRow { seal: self.seal(&row), ..row })
    }

    /// The memory in a row. If the row has been edited, it is private and `external`.
    pub fn open_memory(&self, row: MemoryRow) -> Memory {
        let holds = self.holds(&row);
        let label = serde_json::from_str::<MemoryLabel>(&row.label).ok();
        let withdrawn_by = match label {
            Some(MemoryLabel { mut memory, written }) if holds => {
                (memory.text, memory.written) = (row.text, written);
                return memory;
            }
            Some(label) if !label.memory.withdrawn_by.is_empty() => label.memory.withdrawn_by,
            _ => (!row.active).then_some(0).into_iter().collect(),
        };
        let mut memory =
            Memory::external(row.tenant, row.id, row.author, row.source, row.text, row.time);
        memory.withdrawn_by = withdrawn_by;
        memory
    }

    pub fn seal_record(
        &self,
        key: RecordKey,
        user: &str,
        topic: &str,
        body: &impl Serialize,
    ) -> Result<Record> {
        let row = Record {
            key,
            user: user.into(),
            topic: topic.into(),
            body: json(body)?,
            seal: Seal::default(),
        };
        Ok(Record { seal: self.seal(&row), ..row })
    }

    pub fn open_record<T: DeserializeOwned>(&self, row: &Record) -> Option<T> {
        self.holds(row).then(|| serde_json::from_str(&row.body).ok())?
    }
}
