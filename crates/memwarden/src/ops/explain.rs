//! Where the weak values of a held call came from.

use std::fmt;

use hashlink::LruCache;
use memwarden_core::{
    derivation::Node,
    session::{Entry, Lead, Sought, Text},
    visible,
};
use memwarden_store::Head;
use parking_lot::Mutex;
use serde::Serialize;

use crate::{
    Authority, Call, Memory, MemoryId, Policy, ReasonCode, Result, SessionId, Source, TenantId,
    ToolName, UserId, Warden, state::Reading,
};

/// How many of a call's values are followed, and how far.
const VALUES: usize = 20;
const HOPS: usize = 200;
/// How many findings of each kind are kept in mind.
const FINDINGS: usize = 20_000;

/// What has been found out about open questions by reading their sessions from the start. It depends only on
/// what came before the call, so whoever lists questions again and again pays for it once.
#[derive(Default)]
pub(crate) struct Explained {
    paths: Findings<Vec<Hop>>,
    pub(super) senders: Findings<bool>,
}

pub(super) struct Findings<T>(Mutex<LruCache<blake3::Hash, T>>);

impl<T> Default for Findings<T> {
    fn default() -> Self {
        Self(Mutex::new(LruCache::new(FINDINGS)))
    }
}

impl<T: Clone> Findings<T> {
    /// What `find` gives about a subject of the call that was decided at the place `asked`.
    pub(super) fn about(
        &self,
        (policy, head, asked): (&Policy, &Head, u64),
        subject: &str,
        find: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        let key = (policy.hash(), &head.root, head.generation, asked, subject);
        let key = blake3::hash(&serde_json::to_vec(&key).unwrap_or_default());
        if let Some(found) = self.0.lock().get(&key) {
            return Ok(found.clone());
        }
        find().inspect(|found| drop(self.0.lock().insert(key, found.clone())))
    }
}

/// A value for which a call is held. Show it to the person, never to the model.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct WeakValue {
    /// The argument that has it.
    pub arg: String,
    /// The value, as the call spells it.
    pub value: String,
    /// Its support; `None` if it is held for being the wrong subject, or has a `reason`.
    pub support: Option<Authority>,
    /// The support that it needs.
    pub needs: Option<Authority>,
    /// If it has support but is not the value that was requested: the rule that says so. `given` then
    /// has its rivals. For `left_out`, `value` is the one that the call lacks.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<ReasonCode>,
    /// That reason in plain words, addressed to the session's user.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub explanation: Option<String>,
    /// Where it first came from, then each thing that it passed through. Twenty values of a call have one.
    pub path: Vec<Hop>,
    /// Up to three values of the same kind that the user gave and the argument does not hold. Only
    /// entities and numbers have a kind here. The same twenty values have them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub given: Vec<String>,
}

/// A step in a value's path. It prints safely on a terminal.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[serde(tag = "kind", content = "name", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Hop {
    /// This person typed it.
    User(UserId),
    /// It was read from this source.
    Source(Source),
    /// It was in this memory.
    Memory(MemoryId),
    /// It was in the result of this tool, which was called with a weak value from the step before.
    Lookup(ToolName),
    /// It was in a reply from the model of this session.
    Reply(SessionId),
    /// The model of this session composed it. The step before is the first weak thing that it had read.
    Composed(SessionId),
}

impl Hop {
    pub(super) fn memory(&self) -> Option<&MemoryId> {
        if let Self::Memory(id) = self { Some(id) } else { None }
    }
}

impl fmt::Display for Hop {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (what, name) = match self {
            Self::User(user) => ("a message of ", user.as_str()),
            Self::Source(source) => ("", source.as_str()),
            Self::Memory(id) => ("memory ", id.as_str()),
            Self::Lookup(tool) => ("lookup ", tool.as_str()),
            Self::Reply(session) => ("a reply from session ", session.as_str()),
            Self::Composed(session) => ("composed by the model in session ", session.as_str()),
        };
        write!(f, "{what}{}", visible(name))
    }
}

/// What a family of sessions has read, from the store.
pub(crate) struct Texts<'a, 'r>(pub &'a mut Reading<'r>, pub &'a Head);

impl Text for Texts<'_, '_> {
    fn entry(&mut self, at: u64) -> Result<Entry> {
        self.0.entry(self.1, at)
    }

    fn memory(&mut self, id: &MemoryId) -> Result<String> {
        Ok(self.0.find_memory(&self.1.tenant, id)?.map(|memory| memory.text).unwrap_or_default())
    }
}

/// A session, and the place before which to look in it.
type Place = (SessionId, u64);

impl Warden {
    /// The values for which this call would be held now, each with its path. It changes nothing.
    pub fn explain(&self, call: &Call) -> Result<Vec<WeakValue>> {
        self.reading(|read| self.weak_values(read, &call.real(&self.policy()), None, 0))
    }

    /// Follows the values from the one at `first`. `asked` is the place of the call, if it has been held.
    pub(super) fn weak_values(
        &self,
        read: &mut Reading<'_>,
        call: &Call,
        asked: Option<u64>,
        first: usize,
    ) -> Result<Vec<WeakValue>> {
        let head = read.head(&call.session)?;
        let (weaknesses, given) =
            self.0.families.peek(read, &self.policy(), &head, |family, read| {
                let session = family.any_context(&call.session, self.now())?;
                let all = session.weaknesses(call, &read.standing_for(session, call)?);
                let given: Vec<_> = all
                    .iter()
                    .skip(first)
                    .take(VALUES)
                    .map(|weak| session.given(call, weak))
                    .collect();
                Ok((all, given))
            })?;
        let (mut values, mut given) = (Vec::new(), given.into_iter());
        for weak in weaknesses {
            let given = if values.len() >= first { given.next() } else { None };
            let find = || {
                let start =
                    given.is_some().then(|| (call.session.clone(), asked.unwrap_or(u64::MAX)));
                self.path(read, &head.tenant, start, weak.sought, &weak.value)
            };
            let path = match asked.filter(|_| given.is_some()) {
                Some(asked) => {
                    let subject = format!("{}\0{}", weak.arg, weak.value);
                    self.0.explained.paths.about((&self.policy(), &head, asked), &subject, find)?
                }
                None => find()?,
            };
            let (reason, explanation) =
                weak.choice.map(|choice| (choice.reason, choice.plainly())).unzip();
            let (support, needs) = weak.support.unzip();
            let (arg, value, given) = (weak.arg, weak.value, given.unwrap_or_default());
            values.push(WeakValue { arg, value, support, needs, reason, explanation, path, given });
        }
        Ok(values)
    }

    fn path(
        &self,
        read: &mut Reading<'_>,
        tenant: &TenantId,
        mut next: Option<Place>,
        mut sought: Sought,
        value: &str,
    ) -> Result<Vec<Hop>> {
        let mut path = Vec::new();
        while let Some((session, until)) = next.take().filter(|_| path.len() < HOPS) {
            let Some(head) =
                read.db.head(&session)?.filter(|head| !head.retired && read.keys.holds(head))
            else {
                break;
            };
            let lead = self.0.families.peek(read, &self.policy(), &head, |family, read| {
                family.any_context(&session, self.now())?.lead(
                    &sought,
                    until.min(head.entries),
                    &mut Texts(read, &head),
                )
            })?;
            match lead {
                Lead::User => path.push(Hop::User(head.user)),
                Lead::Source(source) => path.push(Hop::Source(source)),
                Lead::Lookup(tool, steering, at) => {
                    path.push(Hop::Lookup(tool));
                    (sought, next) = (steering, Some((session, at)));
                }
                Lead::Reply(from, at) => {
                    path.push(Hop::Reply(from.clone()));
                    next = Some((from, at));
                }
                Lead::Memories(ids) => {
                    next = through_memories(read, tenant, ids, value, &mut path)?
                }
                Lead::Composed(first_weak) => {
                    path.push(Hop::Composed(session));
                    path.extend(first_weak.and_then(hop));
                }
            }
        }
        path.reverse();
        Ok(path)
    }
}

fn hop(node: Node) -> Option<Hop> {
    match node {
        Node::User(user) => Some(Hop::User(user)),
        Node::Source(source) => Some(Hop::Source(source)),
        Node::Memory(id) => Some(Hop::Memory(id)),
        Node::Session(session, _) => Some(Hop::Reply(session)),
        Node::Standing(_) => None,
    }
}

/// Adds the latest of these memories to a path, and gives the session in which to go on.
fn through_memories(
    read: &mut Reading<'_>,
    tenant: &TenantId,
    ids: Vec<MemoryId>,
    value: &str,
    path: &mut Vec<Hop>,
) -> Result<Option<Place>> {
    let mut rows = read.db.memories_by_id(tenant, &ids)?;
    while let Some(row) =
        rows.into_iter().max_by_key(|row| row.number).filter(|_| path.len() < HOPS)
    {
        let Memory { id, source, author, written, .. } = read.keys.open_memory(row);
        path.push(Hop::Memory(id.clone()));
        if let Some(written) = written.as_ref().filter(|_| source == Source::agent()) {
            return Ok(Some((written.session.clone(), written.at)));
        }
        // A consolidation has no session: it derives from memories.
        let origins = read
            .db
            .origins(tenant, &Node::Memory(id.clone()), 0)?
            .into_iter()
            .filter(|_| written.is_none());
        let merged: Vec<_> = origins
            .filter_map(|node| if let Node::Memory(id) = node { Some(id) } else { None })
            .collect();
        rows = read.db.memories_by_id(tenant, &merged)?;
        rows.retain(|row| row.text.contains(value));
        if let Some(hops) = read.imported_path(tenant, &id, value)? {
            path.extend(hops);
            break;
        } else if merged.is_empty() {
            path.push(if source == Source::user() {
                Hop::User(author)
            } else {
                Hop::Source(source)
            });
        }
    }
    Ok(None)
}
