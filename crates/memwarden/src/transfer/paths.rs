//! Where the values of a weak memory came from. An export has no journals, so it notes that for each value.

use memwarden_core::{
    derivation::Node,
    session::{Lead, Sought},
};
use memwarden_store::RecordKey;
use memwarden_text::normalise;

use crate::{
    Hop, Memory, MemoryId, Result, Source, TenantId, Warden,
    ops::{Texts, letters},
    state::{Reading, kind},
};

/// How many of a memory's values are followed, and through how many memories.
const VALUES: usize = 16;
const HOPS: usize = 100;

/// The start and end of a value in the memory's normalised text, and where its session first read it.
pub(super) type Found = (usize, usize, Node);

pub(super) fn key(tenant: &TenantId, id: &MemoryId) -> RecordKey {
    kind::key(tenant, kind::FOUND_IN, blake3::hash(id.as_str().as_bytes()).to_hex().as_str())
}

impl Warden {
    /// What an export notes about a memory.
    pub(super) fn found_in(&self, read: &mut Reading<'_>, memory: &Memory) -> Result<Vec<Found>> {
        if memory.source != Source::agent() || memory.label.authority() > crate::Authority::External
        {
            return Ok(Vec::new());
        }
        let Some(written) = &memory.written else {
            return Ok(read.record(&key(&memory.tenant, &memory.id))?.unwrap_or_default());
        };
        let (policy, text) = (self.policy(), normalise(&memory.text));
        let mut places: Vec<_> =
            policy.grammar.entities(&text).iter().map(|entity| entity.place.clone()).collect();
        let mut start = 0;
        for word in text.split(' ') {
            let own = word.trim_end_matches(|c: char| !c.is_alphanumeric());
            let is_value = own.contains(|c: char| c.is_ascii_digit() || matches!(c, '/' | '.'));
            if is_value && places.len() < VALUES && !places.iter().any(|one| one.contains(&start)) {
                places.push(start..start + own.len());
            }
            start += word.len() + 1;
        }
        places.truncate(VALUES);
        let head = read.db.head(&written.session)?.filter(|head| read.keys.holds(head));
        let Some(head) = head.filter(|head| !head.retired && !places.is_empty()) else {
            return Ok(Vec::new());
        };
        let found = self.0.families.peek(read, &policy, &head, |family, read| {
            let (session, mut found) =
                (family.any_context(&written.session, self.now())?, Vec::new());
            for place in places {
                let sought = Sought::of(text.get(place.clone()).unwrap_or_default(), &policy);
                let origin = match session.lead(&sought, written.at, &mut Texts(read, &head))? {
                    Lead::Source(source) => Some(Node::Source(source)),
                    Lead::Lookup(tool, ..) => Some(Node::Source(Source::tool(&tool))),
                    Lead::Memories(mut ids) => ids.pop().map(Node::Memory),
                    Lead::User => Some(Node::User(head.user.clone())),
                    Lead::Reply(..) | Lead::Composed(_) => None,
                };
                found.extend(origin.map(|origin| (place.start, place.end, origin)));
            }
            Ok(found)
        });
        // A journal that has been altered must not stop an export.
        found.or_else(|error| if error.is_fault() { Err(error) } else { Ok(Vec::new()) })
    }
}

impl Reading<'_> {
    /// The steps by which a value came into an imported memory, the latest first, if its export said.
    pub(crate) fn imported_path(
        &mut self,
        tenant: &TenantId,
        id: &MemoryId,
        value: &str,
    ) -> Result<Option<Vec<Hop>>> {
        let (value, mut id, mut path) = (letters(value), id.clone(), Vec::new());
        while path.len() < HOPS
            && let Some(memory) = self.find_memory(tenant, &id)?
        {
            let (text, all) = (normalise(&memory.text), self.record(&key(tenant, &id))?);
            let is_it = |(start, end, _): &Found| {
                text.get(*start..*end).map(letters).as_ref() == Some(&value)
            };
            let all: Vec<Found> = all.unwrap_or_default();
            let end = match all.into_iter().find(is_it).map(|(.., origin)| origin) {
                Some(Node::Memory(earlier)) => {
                    path.push(Hop::Memory(earlier.clone()));
                    id = earlier;
                    continue;
                }
                Some(Node::Source(source)) => Hop::Source(source),
                Some(Node::User(user)) => Hop::User(user),
                _ if path.is_empty() => break,
                _ if memory.source == Source::user() => Hop::User(memory.author.clone()),
                _ => Hop::Source(memory.source.clone()),
            };
            path.push(end);
            break;
        }
        Ok((!path.is_empty()).then_some(path))
    }
}
