//! A family's one record of what the user asked and what was allowed.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet, VecDeque};

use crate::{Authority, EventId, Policy, SessionId, Timestamp, ToolName};
use memwarden_text::{EntityKind, json::Digest, normalise};

/// How many of the user's latest messages can ask for a tool.
const WINDOW: u64 = 5;

#[derive(Debug, Default)]
pub(crate) struct Requests {
    /// How many messages the user has written.
    messages: u64,
    /// The text of the latest.
    pub latest: String,
    /// The messages that have ids, in any session of the family.
    pub(super) resendable: HashSet<Digest>,
    /// For each tool, the number and time of the latest message that asks for it.
    asks: HashMap<ToolName, (u64, Timestamp)>,
    /// For each kind, the index keys of the entities in the latest message that has any.
    subjects: BTreeMap<EntityKind, BTreeSet<String>>,
    /// The latest allowed calls of each tool that has a `per_request`.
    allowed: HashMap<ToolName, VecDeque<Allowed>>,
    /// What a person has rejected since the latest message, and when.
    pub(super) rejected: HashMap<Digest, Timestamp>,
}

#[derive(Debug)]
struct Allowed {
    call: (SessionId, EventId),
    time: Timestamp,
    /// How many messages came before it.
    after: u64,
}

impl Requests {
    pub(super) fn hear(
        &mut self,
        policy: &Policy,
        text: &str,
        tools: Option<&[ToolName]>,
        by: Authority,
        time: Timestamp,
    ) {
        self.messages += 1;
        self.rejected.clear();
        text.clone_into(&mut self.latest);
        let asked = match tools {
            Some(tools) => {
                self.asks.clear();
                tools.iter().filter(|tool| policy.tools.contains_key(*tool)).cloned().collect()
            }
            None => {
                let mut tools = policy.asking.tools(text);
                let needs = |tool: &ToolName| {
                    policy.tools.get(tool).map(|tool| tool.demands.needs.min(Authority::User))
                };
                tools.retain(|tool| needs(tool).is_some_and(|needs| needs <= by));
                tools
            }
        };
        self.asks.extend(asked.into_iter().map(|tool| (tool, (self.messages, time))));
        if policy.tools.values().any(|tool| tool.about.is_some()) {
            let mut named: BTreeMap<_, BTreeSet<_>> = BTreeMap::new();
            for entity in policy.grammar.entities(&normalise(text)) {
                named.entry(entity.kind).or_default().insert(entity.index_key());
            }
            self.subjects.append(&mut named);
        }
    }

    /// The user has been revoked, so nothing that they wrote asks for anything.
    pub(super) fn disown(&mut self) {
        self.asks.clear();
    }

    pub(super) fn allow(
        &mut self,
        policy: &Policy,
        tool: &ToolName,
        call: (SessionId, EventId),
        time: Timestamp,
    ) {
        let Some(most) = policy.tools.get(tool).and_then(|tool| tool.demands.per_request) else {
            return;
        };
        let allowed = self.allowed.entry(tool.clone()).or_default();
        allowed.retain(|earlier| earlier.call != call);
        allowed.push_front(Allowed { call, time, after: self.messages });
        // One more than the limit, since a call that is decided afresh does not count itself.
        allowed.truncate(most.saturating_add(1));
    }

    /// Whether one of the latest messages asks for the tool, within the request lifetime.
    pub fn asks_for(&self, policy: &Policy, tool: &ToolName, now: Timestamp) -> bool {
        let recent = |(number, time): &(u64, Timestamp)| {
            self.messages - number < WINDOW && time.lasts(policy.lifetimes.request, now)
        };
        self.asks.get(tool).is_some_and(recent)
    }

    /// How many other calls of the tool were allowed for the current request.
    pub fn others_allowed(
        &self,
        policy: &Policy,
        tool: &ToolName,
        (session, id): (&SessionId, &EventId),
        needs_asking: bool,
        now: Timestamp,
    ) -> usize {
        let since = if needs_asking {
            self.asks.get(tool).map_or(0, |(number, _)| *number)
        } else {
            self.messages
        };
        (self.allowed.get(tool).into_iter().flatten())
            .filter(|other| other.after >= since && other.time.lasts(policy.lifetimes.request, now))
            .filter(|other| (&other.call.0, &other.call.1) != (session, id))
            .count()
    }

    pub fn subject(&self, kind: EntityKind) -> Option<&BTreeSet<String>> {
        self.subjects.get(&kind)
    }
}
