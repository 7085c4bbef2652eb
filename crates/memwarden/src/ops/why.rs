//! Why the agent believes something: a memory's path back to its sources.

use std::collections::{BTreeSet, HashMap, HashSet};

use memwarden_core::derivation::Node;
use serde::Serialize;

use crate::{
    Authority, MemoryId, MemoryState, Result, SessionId, Source, TenantId, UserId, Warden,
    state::Reading,
};

/// How large a graph may be.
const NODES: usize = 300;
const EDGES: usize = 1500;

/// How much of a memory's text it shows.
const EXCERPT: usize = 200;

/// What a memory derives from. It prints as a tree, safely on a terminal.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Lineage {
    /// The memory, then what it derives from, nearest first.
    pub nodes: Vec<LineageNode>,
    /// Pairs of places in `nodes`: something, and what it derives from directly. They may form cycles.
    pub edges: Vec<(usize, usize)>,
    /// Whether the graph was cut off at 300 nodes or 1,500 edges.
    pub truncated: bool,
    /// Every source that the memory derives from, also beyond a cut.
    pub sources: Vec<Source>,
    /// Every person whom it derives from, also beyond a cut.
    pub users: Vec<UserId>,
}

/// Something that a memory derives from.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
#[non_exhaustive]
pub enum LineageNode {
    /// A memory.
    #[non_exhaustive]
    Memory {
        /// Its id.
        name: MemoryId,
        /// Its authority for its author.
        authority: Authority,
        /// Its state.
        state: MemoryState,
        /// The first 200 characters of its text.
        text: String,
    },
    /// A session, as it stood when it wrote something.
    #[non_exhaustive]
    Session {
        /// Its id.
        name: SessionId,
    },
    /// A source that a session read.
    #[non_exhaustive]
    Source {
        /// Its name.
        name: Source,
    },
    /// A session's user, or someone who confirmed a memory.
    #[non_exhaustive]
    User {
        /// Their name.
        name: UserId,
    },
}

impl Warden {
    /// The path from a memory, in any state, back to its sources.
    pub fn why(&self, tenant: impl Into<TenantId>, id: impl Into<MemoryId>) -> Result<Lineage> {
        let (tenant, id) = (tenant.into(), id.into());
        tenant.check().and(id.check())?;
        self.reading(|read| {
            let start = Node::Memory(read.memory(&tenant, &id)?.id);
            let (sources, users) = roots(read, &tenant, &start)?;
            let mut lineage =
                Lineage { nodes: Vec::new(), edges: Vec::new(), truncated: false, sources, users };
            let (mut order, mut places) = (vec![start.clone()], HashMap::from([(start, 0)]));
            while let Some(node) = order.get(lineage.nodes.len()).cloned() {
                let (heir, mut seen) = (lineage.nodes.len(), HashSet::new());
                let origins =
                    if lineage.truncated { Vec::new() } else { origins_of(read, &tenant, &node)? };
                for origin in origins.into_iter().filter(|origin| seen.insert(origin.clone())) {
                    lineage.truncated |= lineage.edges.len() == EDGES
                        || (order.len() == NODES && !places.contains_key(&origin));
                    if lineage.truncated {
                        break;
                    }
                    let place = *places.entry(origin.clone()).or_insert(order.len());
                    order.extend((place == order.len()).then_some(origin));
                    lineage.edges.push((heir, place));
                }
                lineage.nodes.push(self.describe(read, &tenant, node)?);
            }
            Ok(lineage)
        })
    }

    fn describe(
        &self,
        read: &mut Reading<'_>,
        tenant: &TenantId,
        node: Node,
    ) -> Result<LineageNode> {
        Ok(match node {
            Node::Memory(name) => {
                let memory = read.find_memory(tenant, &name)?;
                let authority =
                    memory.as_ref().map_or(Authority::External, |own| self.authority_of(own));
                let state = memory
                    .as_ref()
                    .map_or(MemoryState::Erased, |memory| MemoryState::of(memory, self.now()));
                let text = memory
                    .map(|memory| memory.text.chars().take(EXCERPT).collect())
                    .unwrap_or_default();
                LineageNode::Memory { name, authority, state, text }
            }
            Node::Session(name, _) => LineageNode::Session { name: thread_of(read, &name)? },
            Node::User(name) => LineageNode::User { name },
            Node::Source(name) => LineageNode::Source { name },
            Node::Standing(name) => LineageNode::Source { name: name.into() },
        })
    }
}

/// The session for which the host layer opened this one, to write a note or after a trim; or else itself.
fn thread_of(read: &mut Reading<'_>, session: &SessionId) -> Result<SessionId> {
    let split = session.as_str().rsplit_once(['+', '~']);
    let Some((base, _)) = split.filter(|(_, number)| number.parse::<u64>().is_ok()) else {
        return Ok(session.clone());
    };
    let base = SessionId::from(base);
    let heads = read.db.head(session)?.zip(read.db.head(&base)?);
    Ok(if heads.is_some_and(|(own, base)| own.root == base.root) { base } else { session.clone() })
}

/// What a node derives from directly. A thread reads its own replies, and goes on in other sessions, but to
/// a person it is one conversation.
fn origins_of(read: &mut Reading<'_>, tenant: &TenantId, node: &Node) -> Result<Vec<Node>> {
    let name = match node {
        Node::Session(name, _) => name,
        // The user's words reached a note through its session, which is shown already.
        Node::Memory(id) => {
            let restates =
                read.find_memory(tenant, id)?.map(|own| own.restates).unwrap_or_default();
            let mut all = read.db.origins(tenant, node, 0)?;
            all.retain(|origin| !matches!(origin, Node::Memory(id) if restates.contains(id)));
            return Ok(all);
        }
        _ => return read.db.origins(tenant, node, 0),
    };
    let (thread, mut all) = (thread_of(read, name)?, Vec::new());
    let (mut followed_to, mut waiting) = (HashMap::<SessionId, u64>::new(), vec![node.clone()]);
    while let Some(node) = waiting.pop() {
        match &node {
            Node::Session(id, at)
                if followed_to.contains_key(id) || thread_of(read, id)? == thread =>
            {
                let followed = followed_to.entry(id.clone()).or_default();
                if *followed < *at {
                    let since = std::mem::replace(followed, *at);
                    waiting.extend(read.db.origins(tenant, &node, since)?.into_iter().rev());
                }
            }
            _ => all.push(node),
        }
    }
    Ok(all)
}

/// The sources and people behind a node. It reads each edge once.
fn roots(
    read: &mut Reading<'_>,
    tenant: &TenantId,
    start: &Node,
) -> Result<(Vec<Source>, Vec<UserId>)> {
    let (mut sources, mut users, mut memories) = (BTreeSet::new(), BTreeSet::new(), HashSet::new());
    let mut followed_to: HashMap<SessionId, u64> = HashMap::new();
    let mut waiting = vec![start.clone()];
    while let Some(node) = waiting.pop() {
        match &node {
            Node::Source(source) => drop(sources.insert(source.clone())),
            Node::User(user) => drop(users.insert(user.clone())),
            Node::Memory(id) if memories.insert(id.clone()) => {
                waiting.extend(read.db.origins(tenant, &node, 0)?)
            }
            Node::Session(id, at) => {
                let followed = followed_to.entry(id.clone()).or_default();
                if *followed < *at {
                    waiting.extend(read.db.origins(
                        tenant,
                        &node,
                        std::mem::replace(followed, *at),
                    )?);
                }
            }
            Node::Memory(_) | Node::Standing(_) => {}
        }
    }
    Ok((sources.into_iter().collect(), users.into_iter().collect()))
}
