//! A family's one record of what the user wrote and what was allowed. The gate reads requests from it.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap, HashSet, VecDeque},
    sync::OnceLock,
};

use super::{Context, Written, interjections::Gist};
use crate::{EventId, Fields, Policy, SessionId, Timestamp, ToolName, event::Call};
use memwarden_policy::Argument;
use memwarden_text::{
    Entity, EntityKind, Haystack,
    json::{self, Digest},
    kinds::Setting,
    normalise,
    prose::{Author, Prose},
};

/// How many of the user's latest messages are kept.
const MESSAGES: usize = 10;
/// How many calls of a tool are kept, beyond its `per_request`.
pub(crate) const CALLS: usize = 64;
/// How much of the end of a reply is kept. A proposal comes last.
const REPLY_BYTES: usize = 4096;

#[derive(Debug, Default)]
pub(crate) struct Requests {
    /// How many messages the user has written.
    pub messages: u64,
    /// The text of the latest.
    pub latest: String,
    /// The messages that have ids, in any session of the family.
    pub(super) resendable: HashSet<Digest>,
    /// The latest messages, the oldest first.
    pub heard: VecDeque<Heard>,
    /// What the model has last said since then.
    reply: Option<Reply>,
    /// The whole of the next message, if repeats are being cut out of it.
    pub(super) uncut: Option<Gist>,
    /// For each kind, the index keys of the entities in the latest message that has any.
    subjects: BTreeMap<EntityKind, BTreeSet<String>>,
    /// The latest allowed calls of each tool that has a `per_request`, the latest first.
    allowed: HashMap<ToolName, VecDeque<Allowed>>,
    /// What a person has rejected since the latest message, and when.
    pub(super) rejected: HashMap<Digest, Timestamp>,
}

/// A message of the user's.
#[derive(Debug)]
pub(crate) struct Heard {
    /// The first is 1.
    pub number: u64,
    /// When it was written.
    pub time: Timestamp,
    /// The tools that the host says it requests.
    pub tools: Option<Vec<ToolName>>,
    /// The calls that a person rejected after it: each one's tool and [`targets`].
    pub rejected: Vec<(ToolName, BTreeSet<String>)>,
    /// When words that may be the user's last took back all that was requested up to here.
    pub voided: Option<Timestamp>,
    piece: usize,
    /// What it answers.
    reply: Option<Reply>,
}

#[derive(Debug)]
struct Reply {
    text: String,
    at: u64,
    read: OnceLock<Box<(Haystack, Prose)>>,
}

#[derive(Debug)]
pub(crate) struct Allowed {
    /// The call, with only its checked arguments.
    pub call: Call,
    pub time: Timestamp,
    /// How many messages came before it.
    pub after: u64,
}

/// The index keys of the entities in a call's checked arguments.
pub(crate) fn targets(policy: &Policy, tool: &ToolName, args: &Fields) -> BTreeSet<String> {
    let rule = |arg: &str| policy.tools.get(tool)?.args.get(arg);
    let checked = args.iter().filter(|(arg, _)| matches!(rule(arg), Some(Argument::Checked(_))));
    let mut keys = BTreeSet::new();
    for (_, value) in checked {
        json::leaves(value, &mut |leaf| {
            keys.extend(
                policy.grammar.entities(&normalise(&leaf.text())).iter().map(Entity::index_key),
            );
        });
    }
    keys
}

impl Heard {
    /// Its text, unless that is erased, revoked or a stranger's.
    pub fn text<'f>(&self, context: Context<'f>) -> Option<Written<'f>> {
        let piece = context.family.pieces.get(self.piece)?;
        piece.written(context.policy()).filter(|text| !text.text.is_empty())
    }

    pub(super) fn reply_text(&self) -> &str {
        self.reply.as_ref().map_or("", |reply| &reply.text)
    }

    /// The reply that it answers. That may be weak, so it supports nothing.
    pub fn reply<'f>(&'f self, context: Context<'f>) -> Option<Written<'f>> {
        let (reply, policy) = (self.reply.as_ref()?, context.policy());
        let (text, prose) = &**reply.read.get_or_init(|| {
            let setting = Setting { is_request: true, ..context.family.setting(self.time) };
            let text = Haystack::of_text(&reply.text).set_in(setting);
            let hits = |lower: &str| policy.asking.hits(lower);
            let prose = Prose::read(&text, &policy.grammar, Author::Agent, hits);
            (text, prose).into()
        });
        Some(Written { text, prose, at: reply.at })
    }
}

impl Requests {
    pub(super) fn hear(
        &mut self,
        policy: &Policy,
        text: &str,
        tools: Option<&[ToolName]>,
        piece: usize,
        time: Timestamp,
    ) {
        self.messages += 1;
        self.rejected.clear();
        text.clone_into(&mut self.latest);
        if self.heard.len() == MESSAGES {
            self.heard.pop_front();
        }
        let (number, tools, reply) = (self.messages, tools.map(<[_]>::to_vec), self.reply.take());
        let is_void = self
            .uncut
            .take()
            .is_some_and(|whole| whole.is_reversed_in(&Gist::of(policy, text, false)));
        self.heard.push_back(Heard {
            number,
            time,
            tools,
            rejected: Vec::new(),
            voided: is_void.then_some(time),
            piece,
            reply,
        });
        if policy.tools.values().any(|tool| tool.about.is_some()) {
            let mut named: BTreeMap<_, BTreeSet<_>> = BTreeMap::new();
            for entity in policy.grammar.entities(&normalise(text)) {
                named.entry(entity.kind).or_default().insert(entity.index_key());
            }
            self.subjects.append(&mut named);
        }
    }

    /// Words that may be the user's have taken back all that was requested.
    pub(super) fn void(&mut self, time: Timestamp) {
        if let Some(last) = self.heard.back_mut() {
            last.voided = Some(time);
        }
    }

    /// A session's own model has answered the user.
    pub(super) fn replied(&mut self, text: &str, at: u64) {
        let start = text.floor_char_boundary(text.len().saturating_sub(REPLY_BYTES));
        let text = text.get(start..).unwrap_or_default().into();
        self.reply = Some(Reply { text, at, read: OnceLock::new() });
    }

    /// The user has been revoked, so nothing that they wrote requests anything.
    pub(super) fn disown(&mut self) {
        self.heard.clear();
    }

    /// A person has rejected a call of this tool.
    pub(super) fn reject(&mut self, policy: &Policy, tool: ToolName, args: &Fields) {
        if let Some(heard) = self.heard.back_mut() {
            let targets = targets(policy, &tool, args);
            heard.rejected.push((tool, targets));
        }
    }

    pub(super) fn allow(
        &mut self,
        policy: &Policy,
        name: &ToolName,
        args: &Fields,
        (session, id): (SessionId, EventId),
        time: Timestamp,
    ) {
        let Some(tool) = policy.tools.get(name) else { return };
        let Some(most) = tool.demands.per_request else { return };
        let is_checked = |arg: &str| matches!(tool.args.get(arg), Some(Argument::Checked(_)));
        let args = args.iter().filter(|(arg, _)| is_checked(arg));
        let args: Fields = args.map(|(arg, value)| (arg.clone(), value.clone())).collect();
        let call = Call { session, id, tool: name.clone(), args: args.into() };
        let allowed = self.allowed.entry(name.clone()).or_default();
        allowed.retain(|earlier| !earlier.is((&call.session, &call.id)));
        allowed.push_front(Allowed { call, time, after: self.messages });
        allowed.truncate(most.saturating_add(CALLS));
    }

    /// A call has ended in an error, so it does not count.
    pub(super) fn fail(&mut self, call: (&SessionId, &EventId)) {
        self.allowed.values_mut().for_each(|all| all.retain(|earlier| !earlier.is(call)));
    }

    /// The latest allowed calls of a tool, the latest first, and whether earlier ones may be missing.
    pub fn allowed(&self, tool: &ToolName, most: usize) -> (impl Iterator<Item = &Allowed>, bool) {
        let all = self.allowed.get(tool);
        (all.into_iter().flatten(), all.is_some_and(|all| all.len() >= most.saturating_add(CALLS)))
    }

    pub fn subject(&self, kind: EntityKind) -> Option<&BTreeSet<String>> {
        self.subjects.get(&kind)
    }
}

impl Allowed {
    pub fn is(&self, call: (&SessionId, &EventId)) -> bool {
        (&self.call.session, &self.call.id) == call
    }
}
