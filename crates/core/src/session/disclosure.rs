//! What a family has read that must not leave unasked, and what its user has said may.
//!
//! It is the family's, not one session's: what a sub-agent read can come back to its parent.

use std::collections::{HashMap, HashSet, VecDeque};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Change, Entry, Request};
use crate::{
    Authority, EventId, Policy, SessionId, Source, Timestamp, ToolName,
    derivation::Node,
    memory::{Memory, secrets::restated},
};
use memwarden_policy::Tool;
use memwarden_text::{
    json::{self, Leaf},
    leaks::{Known, Origin, Secret, Wishes, items, secrets_in, secrets_in_json},
    passages::{Excerpts, may_have_passage},
};

/// How many of the user's latest messages a request can span.
const WINDOW: usize = 5;
/// How many of a call's values may name its result, and how long each may be.
const NAMES: usize = 4;
const NAME_BYTES: usize = 200;
/// What an erased text leaves in the journal if it had a secret, or else if it had a passage. A digest
/// would give a PIN away, so nothing else stays. Being only punctuation, these support no value.
const HAD_SECRET: &str = "••••";
const HAD_PASSAGE: &str = "…";
/// The owner of the passages that the user or the model wrote.
const NOBODY: u32 = u32::MAX;

#[derive(Debug, Default)]
pub(crate) struct Disclosure {
    pub secrets: Known<ReadIn>,
    pub passages: Excerpts,
    /// Whether a text that had a secret has been erased, or a secret source's result refused.
    pub has_lost_secret: bool,
    /// The places whose passages have been erased.
    pub lost_passages: Vec<u32>,
    places: Vec<Place>,
    /// The place of the result in each entry of the journal that has one.
    results: HashMap<u64, u32>,
    /// The user's latest messages, the latest last.
    messages: VecDeque<(Timestamp, Wishes)>,
    /// The tool of each call, and its shortest values.
    calls: HashMap<SessionId, HashMap<EventId, (ToolName, Vec<String>)>>,
    parents: HashMap<SessionId, SessionId>,
    bytes: usize,
}

/// Where a secret was read.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum ReadIn {
    Message,
    /// The operator's text.
    System,
    Memory,
    Reply,
    /// A result or an observation, by the number of its place.
    Place(u32),
}

/// A result, an observation, or one record of a result.
#[derive(Debug)]
pub(crate) struct Place {
    pub origin: Origin,
    /// For a record, the number of its result.
    pub within: Option<u32>,
    /// Whether the host gave it to the model, which the user may then call "this".
    pub is_observed: bool,
    /// For a page, the address that it was fetched from.
    pub address: Option<String>,
}

/// The secrets of a recalled memory.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Carried {
    /// The memory's text, by which erasing the memory finds these.
    pub(super) text: String,
    secrets: Vec<Secret>,
}

impl Carried {
    pub(super) fn of(policy: &Policy, memory: &Memory) -> Option<Self> {
        let secrets = memory.all_secrets(policy);
        (!secrets.is_empty()).then(|| Self { text: memory.text.clone(), secrets })
    }

    pub(super) fn erase(&mut self) {
        *self = Self::default();
    }
}

pub(super) fn carried(entry: &Entry) -> impl Iterator<Item = &Carried> {
    let memories = match &entry.change {
        Change::Recalled { memories, .. } => memories.as_slice(),
        _ => &[],
    };
    memories.iter().flat_map(|memory| &memory.secrets)
}

/// What must stay of an entry's text when it is erased.
pub(super) fn mark_of(entry: &Entry) -> Option<&'static str> {
    let mut secrets = Vec::new();
    match &entry.change {
        Change::Said { text, .. } | Change::Observed { text, .. } => {
            secrets = secrets_in(text, true)
        }
        Change::Returned { outcome, .. } => secrets_in_json(outcome.json(), &mut secrets),
        _ => return None,
    }
    if !secrets.is_empty() || entry.has_text(|text| text == HAD_SECRET) {
        return Some(HAD_SECRET);
    }
    let is_read = !matches!(entry.change, Change::Said { .. });
    (is_read && entry.has_text(|text| text == HAD_PASSAGE || may_have_passage(text)))
        .then_some(HAD_PASSAGE)
}

impl Disclosure {
    /// Takes in the journal's entry at this place.
    pub(super) fn apply(&mut self, policy: &Policy, at: u64, entry: &Entry) {
        self.has_lost_secret |= entry.erased
            && (entry.has_text(|text| text == HAD_SECRET) || carried(entry).next().is_some());
        match &entry.change {
            Change::Forked { parent, .. } => {
                self.parents.insert(entry.session.clone(), parent.clone());
            }
            Change::Said { resent: true, .. } => {}
            Change::Said { text, .. } => self.hear(text, entry),
            Change::Observed { text, origin: Node::Source(source), label, is_secret, .. } => {
                // It may take back what the user let leave.
                if source.as_str() == super::INTERJECTION {
                    self.messages.clear();
                }
                let origin = Origin::of_source(source.as_str(), &policy.grammar);
                let is_secret = *is_secret || policy.is_secret(source);
                if label.authority() >= Authority::User && !is_secret {
                    self.learn(secrets_in(text, true), ReadIn::System);
                    return self.passages.add(NOBODY, text, false);
                }
                let place =
                    self.place(Place { origin, within: None, is_observed: true, address: None });
                self.read(policy, is_secret, place, &Value::String(text.clone()), entry.erased);
            }
            Change::Observed { text, .. } => self.learn(secrets_in(text, false), ReadIn::Reply),
            Change::Decided { id, request: Request::Call(tool, args), .. } => {
                let mut names = Vec::new();
                // The model could add an argument of its own, with a word of the request in it.
                let listed = policy.tools.get(tool).map(|tool| &tool.args);
                let listed = listed.filter(|listed| !listed.is_empty());
                args.iter().for_each(|(arg, value)| {
                    let is_listed = listed.is_none_or(|listed| listed.contains_key(arg));
                    json::leaves(value, &mut |leaf| {
                        let Leaf::Text(text) = leaf else { return };
                        names.extend(
                            (is_listed && names.len() < NAMES && text.len() <= NAME_BYTES)
                                .then(|| text.to_owned()),
                        );
                        // A result that repeats its call has nothing of its own.
                        if may_have_passage(text) {
                            self.passages.add(NOBODY, text, false);
                        }
                    });
                });
                self.bytes += 100 + names.iter().map(String::len).sum::<usize>();
                let calls = self.calls.entry(entry.session.clone()).or_default();
                calls.insert(id.clone(), (tool.clone(), names));
            }
            Change::Returned { call, outcome, sources, .. } => {
                let mut sessions =
                    std::iter::successors(Some(&entry.session), |id| self.parents.get(*id));
                let Some((tool, names)) = sessions.find_map(|id| self.calls.get(id)?.get(call))
                else {
                    return;
                };
                let origin = match sources.iter().any(|part| part.is_moved) {
                    true => Origin::default(),
                    false => Origin::of_call(tool.as_str(), names.iter().map(String::as_str)),
                };
                let source = Source::tool(tool);
                let is_fetch = policy.tools.get(tool).is_some_and(Tool::follows_links);
                let address = names.first().filter(|_| is_fetch && names.len() == 1).cloned();
                let place = self.place(Place { origin, within: None, is_observed: false, address });
                self.results.insert(at, place);
                for part in
                    sources.iter().filter(|part| part.is_secret || policy.is_secret(&part.source))
                {
                    let value = outcome.json().pointer(&part.at).unwrap_or(outcome.json());
                    self.read(policy, true, place, value, entry.erased);
                }
                self.read(policy, policy.is_secret(&source), place, outcome.json(), entry.erased);
            }
            Change::Recalled { .. } => {
                carried(entry)
                    .for_each(|memory| self.learn(memory.secrets.clone(), ReadIn::Memory));
            }
            Change::Tainted { reads }
                if reads.iter().any(|(_, node)| matches!(node, Node::User(_))) =>
            {
                self.messages.clear();
            }
            Change::Unheard => self.messages.clear(),
            // What is lost may have had passages, or have taken back what the user let leave.
            Change::Restored => {
                let origin = Origin::default();
                let place =
                    self.place(Place { origin, within: None, is_observed: false, address: None });
                self.lost_passages.push(place);
                self.messages.clear();
            }
            _ => {}
        }
    }

    fn hear(&mut self, text: &str, entry: &Entry) {
        self.learn(secrets_in(text, true), ReadIn::Message);
        self.passages.add(NOBODY, text, true);
        let wishes = Wishes::read(text, self.messages.back().map(|(_, wishes)| wishes));
        // An erased message may have taken back what an earlier one allowed.
        if entry.erased {
            self.messages.clear();
        } else if self.messages.len() == WINDOW {
            self.messages.pop_front();
        }
        self.messages.push_back((entry.time, wishes));
    }

    fn learn(&mut self, secrets: Vec<Secret>, read_in: ReadIn) {
        for secret in secrets {
            self.secrets.add(secret, read_in, read_in == ReadIn::Message);
        }
    }

    fn place(&mut self, place: Place) -> u32 {
        self.bytes += 64 + place.origin.weight() + place.address.as_ref().map_or(0, String::len);
        self.places.push(place);
        u32::try_from(self.places.len() - 1).unwrap_or(NOBODY - 1)
    }

    fn read(
        &mut self,
        policy: &Policy,
        is_marked: bool,
        whole: u32,
        value: &Value,
        is_erased: bool,
    ) {
        if is_erased {
            self.has_lost_secret |= is_marked;
            let had_passage = value.as_str().is_some_and(|mark| !mark.is_empty());
            return self.lost_passages.extend(had_passage.then_some(whole));
        }
        for item in items(value) {
            let (mut secrets, mut texts) = (Vec::new(), Vec::new());
            secrets_in_json(item, &mut secrets);
            json::leaves(item, &mut |leaf| match leaf {
                Leaf::Text(text) if is_marked || may_have_passage(text) => texts.push(leaf.text()),
                Leaf::Number(_) if is_marked => texts.push(leaf.text()),
                _ => {}
            });
            if secrets.is_empty() && texts.is_empty() {
                continue;
            }
            let origin = Origin::of_record(item, &policy.grammar);
            let place = if origin.is_nameless() {
                whole
            } else {
                self.place(Place { origin, within: Some(whole), is_observed: false, address: None })
            };
            let names =
                [place, whole].map(|place| self.place_at(place).map(|place| place.origin.words()));
            let about = names
                .into_iter()
                .flatten()
                .find(|words| !words.is_empty())
                .unwrap_or_default()
                .to_vec();
            for text in texts {
                self.passages.add(place, &text, false);
                if is_marked {
                    Secret::marked(&text, &about, &mut secrets);
                }
            }
            self.learn(secrets, ReadIn::Place(place));
        }
    }

    pub fn place_at(&self, number: u32) -> Option<&Place> {
        self.places.get(number as usize)
    }

    /// The place of the result that this entry of the journal brought.
    pub fn result_at(&self, entry: u64) -> Option<u32> {
        self.results.get(&entry).copied()
    }

    /// The records of the result with this number.
    pub fn records_of(&self, whole: u32) -> impl Iterator<Item = &Place> {
        let later = self.places.iter().skip(whole as usize + 1);
        later.take_while(move |place| place.within == Some(whole))
    }

    /// The messages that are still in force, the latest first.
    pub fn messages(
        &self,
        policy: &Policy,
        now: Timestamp,
    ) -> impl Iterator<Item = &Wishes> + Clone {
        let lifetime = policy.lifetimes.request;
        let live =
            self.messages.iter().rev().take_while(move |(time, _)| time.lasts(lifetime, now));
        live.map(|(_, wishes)| wishes)
    }

    /// The latest message that sends something or forbids it, and those since, the latest first.
    pub fn request(&self, policy: &Policy, now: Timestamp) -> Vec<&Wishes> {
        let messages = self.messages(policy, now);
        let last = messages.clone().position(|wishes| wishes.sends() || wishes.forbids);
        messages.take(last.map_or(WINDOW, |last| last + 1)).collect()
    }

    /// The label of secrecy for a new memory.
    pub(super) fn label_for(&self, text: &str, source: &Source) -> Vec<Secret> {
        let mut label = restated(&self.secrets, text, source);
        if self.has_lost_secret && *source == Source::agent() {
            Secret::marked(text, &[], &mut label);
        }
        label
    }

    /// Whether a text has a known secret that a later reader of the text alone would not know for one.
    pub(super) fn has_unnamed_secret(&self, text: &str) -> bool {
        let whole =
            self.secrets.find(text).into_iter().filter(|hit| hit.is_whole && hit.within.is_none());
        let mut whole = whole.peekable();
        whole.peek().is_some() && {
            let shown: HashSet<_> =
                secrets_in(text, false).into_iter().map(|own| own.value).collect();
            whole.any(|hit| !shown.contains(&hit.found))
        }
    }

    /// About how many bytes it takes.
    pub(super) fn weight(&self) -> usize {
        let messages = self.messages.iter().map(|(_, wishes)| wishes.weight());
        self.bytes + self.secrets.weight() + self.passages.weight() + messages.sum::<usize>()
    }
}
