//! What derives from what, and how far a revocation reaches.
//!
//! Only direct edges are kept. A memory points at the session that wrote it, as it stood then, and the
//! session at each thing that it read, so the graph grows in line with the events.

use std::collections::{BTreeMap, BTreeSet, HashMap, VecDeque};

use serde::{Deserialize, Serialize};

use crate::{MemoryId, Result, SessionId, Source, UserId};

/// Something that text can come from or go into.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Node {
    /// A person.
    User(UserId),
    /// A source.
    Source(Source),
    /// A memory.
    Memory(MemoryId),
    /// A session and a place in its journal. As an origin it is all that the session read before
    /// that place; as an heir, the session from that place on.
    Session(SessionId, u64),
    /// A standing approval.
    Standing(String),
}

impl Node {
    /// The stored kind of a source.
    pub const SOURCE: u8 = 1;

    /// Its kind, name and place, as a store keeps them.
    pub fn parts(&self) -> (u8, &str, u64) {
        match self {
            Self::User(user) => (0, user.as_str(), 0),
            Self::Source(source) => (Self::SOURCE, source.as_str(), 0),
            Self::Memory(memory) => (2, memory.as_str(), 0),
            Self::Session(session, at) => (3, session.as_str(), *at),
            Self::Standing(standing) => (4, standing, 0),
        }
    }

    /// The node with these [`Node::parts`].
    pub fn from_parts(kind: u8, name: &str, at: u64) -> Option<Self> {
        Some(match kind {
            0 => Self::User(name.into()),
            Self::SOURCE => Self::Source(name.into()),
            2 => Self::Memory(name.into()),
            3 => Self::Session(name.into(), at),
            4 => Self::Standing(name.into()),
            _ => return None,
        })
    }
}

/// `heir` derives from `origin`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Edge {
    /// Where it came from.
    pub origin: Node,
    /// What it went into.
    pub heir: Node,
}

/// Everything that derives from some origins.
#[derive(Debug, Default)]
pub struct Reach {
    /// Each memory, with the number of rewrites between it and the origins.
    pub memories: BTreeMap<MemoryId, usize>,
    /// The ids of the standing approvals.
    pub standing: BTreeSet<String>,
    /// Each session, with the places at which it read something of this, and what it read.
    pub sessions: BTreeMap<SessionId, Vec<(u64, Node)>>,
}

/// Follows edges from `origins`, through at most `depth` memories beyond them.
///
/// `heirs(node, until)` gives what derives directly from a node. For a session that is whatever
/// derives from it at a place after the node's own, up to and including `until`.
pub fn reach(
    origins: impl IntoIterator<Item = Node>,
    depth: Option<usize>,
    mut heirs: impl FnMut(&Node, u64) -> Result<Vec<Node>>,
) -> Result<Reach> {
    let mut reach = Reach::default();
    let mut followed_from: HashMap<SessionId, u64> = HashMap::new();
    // Sessions add no depth and go to the front, so each memory is first met at its least depth.
    let mut queue: VecDeque<_> = origins.into_iter().map(|node| (node, 0)).collect();
    while let Some((node, generation)) = queue.pop_front() {
        let mut until = u64::MAX;
        match &node {
            Node::Memory(id) if reach.memories.contains_key(id) => continue,
            Node::Memory(id) => drop(reach.memories.insert(id.clone(), generation)),
            Node::Session(id, at) => {
                let followed = followed_from.entry(id.clone()).or_insert(u64::MAX);
                if *followed <= *at {
                    continue;
                }
                until = std::mem::replace(followed, *at);
            }
            Node::User(_) | Node::Source(_) | Node::Standing(_) => {}
        }
        for heir in heirs(&node, until)? {
            match heir {
                Node::Session(ref id, at) => {
                    reach.sessions.entry(id.clone()).or_default().push((at, node.clone()));
                    queue.push_front((heir, generation));
                }
                Node::Memory(_) if depth.is_none_or(|depth| generation < depth) => {
                    queue.push_back((heir, generation + 1));
                }
                Node::Standing(id) => drop(reach.standing.insert(id)),
                Node::Memory(_) | Node::User(_) | Node::Source(_) => {}
            }
        }
    }
    Ok(reach)
}

pub(crate) fn mail_scheme(source: &str) -> Option<&'static str> {
    ["email:", "mail:"].into_iter().find(|scheme| source.starts_with(scheme))
}

/// How every source that matches a pattern starts.
pub fn fixed_start(pattern: &str) -> &str {
    mail_scheme(pattern).or(pattern.split('*').next()).unwrap_or_default()
}

/// Whether a source matches the pattern of a revocation, in which `*` matches anything. A sender
/// chooses the letter case of their address, so that does not count.
pub fn source_matches(pattern: &str, source: &Source) -> bool {
    let is_mail = mail_scheme(source.as_str()).is_some();
    let [pattern, source] = [pattern, source.as_str()].map(|text| {
        if is_mail { text.to_lowercase().into() } else { std::borrow::Cow::from(text) }
    });
    let mut parts = pattern.split('*');
    let Some(rest) = source.strip_prefix(parts.next().unwrap_or_default()) else {
        return false;
    };
    let Some(last) = parts.next_back() else { return rest.is_empty() };
    parts
        .try_fold(rest, |rest, part| rest.split_once(part).map(|(_, after)| after))
        .is_some_and(|rest| rest.ends_with(last))
}
