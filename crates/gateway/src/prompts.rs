//! Each thread's latest prompt, so that only what a request adds is parsed and read. Losing it costs only time.

use std::hash::{BuildHasher, RandomState};

use hashlink::LruCache;
use memwarden::{
    TenantId, UserId,
    host::{Found, Message, Prepared, Prompt},
};
use parking_lot::Mutex;

use crate::{
    Gateway, Result,
    request::{Request, message},
};

const THREADS: usize = 2048;
/// A longer history is not kept in mind.
const ENTRIES: usize = 8192;

pub struct Prompts {
    latest: Mutex<LruCache<(TenantId, UserId, String), Latest>>,
    /// Keyed, so that no text can be made to pass for another.
    hasher: RandomState,
}

#[derive(Default)]
struct Latest {
    /// Of each entry's bytes, and of what it says: clients move their cache marks from turn to turn.
    entries: Vec<(u64, u64)>,
    beside: Option<u64>,
    prepared: Prepared,
}

impl Default for Prompts {
    fn default() -> Self {
        Self { latest: Mutex::new(LruCache::new(THREADS)), hasher: RandomState::new() }
    }
}

impl Prompts {
    fn meaning(&self, message: &Message) -> u64 {
        self.hasher.hash_one(serde_json::to_vec(&message.0).ok())
    }

    /// Whether the request has all of that prompt, and after it a reply and more.
    fn goes_on(&self, request: &Request, latest: &mut Latest) -> Result<bool> {
        if request.kept.is_some() || request.entries().count() < latest.entries.len() + 2 {
            return Ok(false);
        }
        for (entry, (bytes, meaning)) in request.entries().zip(&mut latest.entries) {
            let new = self.hasher.hash_one(entry);
            if std::mem::replace(bytes, new) != new && self.meaning(&message(entry)?) != *meaning {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

impl Gateway {
    /// Reports a request's prompt. The answer has the memories of the whole history. It blocks.
    pub fn report(&self, request: &Request, found: &Found) -> Result<Prepared> {
        let (prompts, thread) = (&self.prompts, &found.thread);
        let key = (thread.tenant.clone(), thread.user.clone(), thread.id.clone());
        let mut latest = prompts.latest.lock().remove(&key).unwrap_or_default();
        if !prompts.goes_on(request, &mut latest)? {
            latest = Latest::default();
        }
        let beside = Some(prompts.meaning(&request.beside));
        loop {
            let after = latest.beside.map(|_| latest.prepared.cursor.clone());
            let mut prompt =
                Prompt { after, whole: true, typed: self.options.is_typed, ..Prompt::default() };
            if std::mem::replace(&mut latest.beside, beside) != beside {
                prompt.beside = request.beside.clone();
            }
            for entry in request.entries().skip(latest.entries.len()) {
                let message = message(entry)?;
                latest.entries.push((prompts.hasher.hash_one(entry), prompts.meaning(&message)));
                prompt.messages.push(message);
            }
            let mut prepared =
                self.server.steps(thread.clone(), |host| host.relay(found, prompt))?;
            prepared.begun.warnings.drain(..).for_each(|warning| tracing::warn!(warning));
            if prepared.begun.resend {
                latest = Latest::default();
                continue;
            }
            prepared.memories.splice(..0, latest.prepared.memories.drain(..));
            if prepared.begun.blocked.is_none() && latest.entries.len() <= ENTRIES {
                latest.prepared = prepared.clone();
                latest.prepared.begun = Default::default();
                prompts.latest.lock().insert(key, latest);
            }
            return Ok(prepared);
        }
    }
}
