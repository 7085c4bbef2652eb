//! Sending an event again, when its first answer was lost, with no second effect.
//!
//! An event with an id is repeatable as it is. A read without one gets an id from the key. The others leave
//! a receipt in their own transaction, and look for it under their lock.

use std::{
    sync::{Arc, OnceLock},
    time::Duration,
};

use memwarden_core::refuse;
use memwarden_store::{AuditRow, RecordFilter};
use serde::{Deserialize, Serialize};

use crate::{
    Answer, Error, ErrorCode, Event, MemoryId, Message, Observe, Recall, Result, SessionId,
    TenantId, Timestamp, Warden,
    state::{Missed, Work, kind},
};

const KEY_BYTES: usize = 255;

/// How long pruning leaves a receipt alone.
const KEPT: Duration = Duration::from_secs(24 * 3600);

/// An event that is to leave a receipt, unless it finds one.
pub(crate) struct Once {
    pub op: &'static str,
    name: String,
    digest: String,
    found: OnceLock<(TenantId, Receipt)>,
}

#[derive(Serialize, Deserialize)]
struct Receipt {
    time: Timestamp,
    /// Of the event with its key. The key is not stored, so this tells nothing of text that is later erased.
    digest: String,
    answer: Answered,
}

/// As much of an audit record's detail as gives the answer again.
#[derive(Default, Serialize, Deserialize)]
struct Answered {
    memory: Option<MemoryId>,
    revoked: Option<usize>,
}

fn digest(parts: &impl Serialize) -> Result<String> {
    let mut hasher = blake3::Hasher::new_derive_key("memwarden retry");
    serde_json::to_writer(&mut hasher, parts).map_err(|error| {
        Error::new(ErrorCode::Malformed, format!("the event is not valid: {error}"))
    })?;
    Ok(hasher.finalize().as_bytes().first_chunk::<16>().map(hex::encode).unwrap_or_default())
}

impl Warden {
    /// Answers an event that may have been sent before, through any replica, with the same `key`. If it was
    /// recorded then, it gets its first answer and has no effect now.
    ///
    /// Give each event a random key of its own, of at most 255 bytes. An event that has an id is repeatable
    /// by that id, and its key is not used.
    pub fn apply_once(&self, key: &str, event: impl Into<Event>) -> Result<Answer> {
        let mut event = event.into();
        if !(1..=KEY_BYTES).contains(&key.len()) {
            if let Some(session) = reader(&event).filter(|session| session.check().is_ok()) {
                let is_message = matches!(event, Event::Message(_));
                self.miss(session, if is_message { Missed::Message(None) } else { Missed::Text })?;
            }
            refuse!(Malformed, "an idempotency key must have from 1 to {KEY_BYTES} bytes");
        }
        let session = match &mut event {
            Event::Message(Message { id: id @ None, .. })
            | Event::Observe(Observe { id: id @ None, .. })
            | Event::Recall(Recall { id: id @ None, .. }) => {
                *id = Some(format!("key-{}", digest(&[key])?).into());
                return self.apply(event);
            }
            Event::Remember(event) if event.id.is_none() => Some(event.session.clone()),
            Event::Approve(event) => Some(event.session.clone()),
            Event::Reject(event) => Some(event.session.clone()),
            Event::Close(event) => Some(event.session.clone()),
            Event::Confirm(_) | Event::Revoke(_) => None,
            _ => return self.apply(event),
        };
        let (op, name, digest) = (event.op(), digest(&(session, key))?, digest(&(key, &event))?);
        let once = Arc::new(Once { op, name, digest, found: OnceLock::new() });
        let outcome =
            Self(self.0.clone(), Some(once.clone()), self.2.clone(), self.3.clone()).apply(event);
        let Some((tenant, receipt)) =
            once.found.get().filter(|(_, found)| found.digest == once.digest)
        else {
            return outcome;
        };
        Ok(match &receipt.answer {
            Answered { memory: Some(id), .. } if op == "remember" => {
                self.reading(|read| read.memory(tenant, id))?.remembered().into()
            }
            Answered { revoked: Some(revoked), .. } => Answer::revoked(*revoked),
            _ => Answer::Done,
        })
    }
}

/// The session, if the event reports what its model read.
fn reader(event: &Event) -> Option<&SessionId> {
    match event {
        Event::Message(event) => Some(&event.session),
        Event::Observe(event) => Some(&event.session),
        Event::Recall(event) => Some(&event.session),
        Event::ToolResult(event) => Some(&event.session),
        _ => None,
    }
}

impl Work<'_> {
    /// Ends the transaction, with nothing written, if the event's key has a receipt.
    pub(crate) fn unless_done(&mut self, tenant: &TenantId) -> Result<()> {
        let Some(once) = self.once else { return Ok(()) };
        if let Some(receipt) = self.read().record(&kind::key(tenant, kind::RECEIPT, &once.name))? {
            once.found.get_or_init(|| (tenant.clone(), receipt));
            refuse!(
                IdReused,
                "this idempotency key belongs to another event; give each event its own"
            );
        }
        Ok(())
    }

    pub(crate) fn leave_receipt(&mut self, record: &AuditRow) -> Result<()> {
        let Some(once) = self.once else { return Ok(()) };
        let answer = serde_json::from_str(&record.detail).unwrap_or_default();
        let receipt = Receipt { time: self.now, digest: once.digest.clone(), answer };
        self.put(kind::key(&self.batch.tenant, kind::RECEIPT, &once.name), "", "", &receipt)
    }

    pub(crate) fn sweep_receipts(&mut self) -> Result<()> {
        let tenant = self.batch.tenant.clone();
        let filter = RecordFilter {
            kind: kind::RECEIPT,
            tenant: Some(tenant.as_str()),
            ..RecordFilter::default()
        };
        for row in self.read().db.records(&filter)? {
            if self
                .keys
                .open_record(&row)
                .is_some_and(|receipt: Receipt| self.now.since(receipt.time) >= KEPT)
            {
                self.batch.deleted.push(row.key);
            }
        }
        Ok(())
    }
}
