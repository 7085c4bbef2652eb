//! What a session reads: messages, observations and results.

use std::collections::HashSet;

use serde_json::Value;

use super::{
    CallState, Change, Context, Entry, Ledger, Seen, SeenKind, Session, Step, Trusted,
    senders::as_sent,
};
use crate::{
    Authority, EventId, Label, Result, Risk, Source, TenantId, ToolName, UserId,
    derivation::Node,
    event::{Message, Observe, Outcome, Speaker, ToolResult},
    quoted, refuse,
};
use memwarden_policy::Returns;
use memwarden_text::json::{Digest, Digester};

pub(super) fn message_digest(text: &str, tools: Option<&[ToolName]>) -> Digest {
    Digester::new("user").text(text).list(tools).finish()
}

pub(super) fn resend_digest(id: &EventId, text: &str) -> Digest {
    Digester::new("resend").text(id).text(text).finish()
}

pub(super) fn observation_digest(text: &str, origin: &Node) -> Digest {
    match origin {
        Node::Session(session, _) => Digester::new("reply").text(session).text(text).finish(),
        Node::Source(source) => Digester::new("observe").text(source).text(text).finish(),
        _ => Digest::default(),
    }
}

pub(super) fn result_digest(outcome: &Outcome) -> Digest {
    Digester::new(if matches!(outcome, Outcome::Value(_)) { "value" } else { "error" })
        .value(outcome.json())
        .finish()
}

/// What the model of a session can vouch for at one instant.
#[derive(Debug, Clone)]
pub struct Voice {
    tenant: TenantId,
    user: UserId,
    floor: Label,
    node: Node,
}

impl<'f> Context<'f> {
    /// Plans a user's message.
    pub fn hear(self, event: Message) -> Result<Step<()>> {
        let Message { id, text, tools, time, .. } = event;
        self.policy().limits.check_bytes(text.len())?;
        if self.repeated(id.as_ref(), || message_digest(&text, tools.as_deref()))?.is_some() {
            return Ok(Step::unchanged(()));
        }
        let resent = id.as_ref().is_some_and(|id| {
            self.family.gaps.messages.contains(id)
                || self.family.requests.resendable.contains(&resend_digest(id, &text))
        });
        self.step((), Change::Said { id, text, tools, resent, written: time, screened: None }, [])
    }

    /// The label and origin of whatever this session's model writes now.
    pub fn voice(self) -> Voice {
        let (tenant, user) = (self.family.tenant().clone(), self.family.user().clone());
        Voice { tenant, user, floor: self.floor(), node: self.node() }
    }

    /// Plans an observation. For a reply, `voice` is that of the session that wrote it.
    pub fn observe(
        self,
        event: Observe,
        voice: Option<Voice>,
        ledger: &mut dyn Ledger,
    ) -> Result<Step<Authority>> {
        let (mut origins, mut requests, mut is_secret) = (Vec::new(), false, false);
        let Observe { id, text, speaker, .. } = event;
        self.policy().limits.check_bytes(text.len())?;
        let (origin, label) = match (speaker, voice) {
            (Speaker::Source(source), _) => {
                source.check()?;
                let (declared, marked) = (
                    self.policy().authority_of(&source),
                    self.marked(&source, ledger, &mut origins)?,
                );
                is_secret = marked.is_secret;
                requests = marked.label.at(Risk::High) >= Authority::Trusted
                    && self.is_named_sender(&source, ledger, &mut None)?;
                let label =
                    Label::of(if requests { declared.max(Authority::Trusted) } else { declared })
                        .join(marked.label);
                (Node::Source(source), label)
            }
            // The model has replied, so it has read the results of its calls. A sub-agent replies while its
            // caller's are still to come.
            (Speaker::Session(from), _) if from == *self.id() && !self.session.owed.is_empty() => {
                (self.node(), Label::of(Authority::External).join(self.floor()))
            }
            (Speaker::Session(_), Some(voice)) if voice.tenant == *self.family.tenant() => {
                (voice.node, self.family.reader.hears(self.policy(), &voice.user, voice.floor))
            }
            (Speaker::Session(from), _) => return Err(super::unknown_session(&from)),
        };
        // Once the first is erased, nothing shows that a weaker text is not another.
        let is_same =
            |seen: &&Seen| seen.digest.is_some() || self.floor().join(label) == self.floor();
        let repeated = self.repeated(id.as_ref(), || observation_digest(&text, &origin))?;
        if let Some(seen) = repeated.filter(is_same) {
            let answer = if let SeenKind::Text { answer, .. } = seen.kind {
                answer
            } else {
                Authority::External
            };
            return Ok(Step::unchanged(answer));
        }
        origins.push(origin.clone());
        self.step(
            label.authority(),
            Change::Observed { id, text, origin, label, requests, is_secret },
            origins,
        )
    }

    /// Plans the record of something that the host wrote for the model. It supports no value, and has
    /// the floor of this moment.
    pub fn note(self, id: EventId) -> Result<Step<()>> {
        let (id, text, origin, label) = (Some(id), String::new(), self.node(), self.floor());
        let change =
            Change::Observed { id, text, origin, label, requests: false, is_secret: false };
        self.step((), change, [])
    }

    /// The call with this id, in this session or an ancestor.
    pub(super) fn find_call(self, id: &EventId) -> Option<(&'f Session, &'f Seen, &'f CallState)> {
        self.family.lineage(self.session).find_map(|session| match session.events.get(id)? {
            seen @ Seen { kind: SeenKind::Call(state), .. } => Some((session, seen, state)),
            _ => None,
        })
    }

    /// Whether this text is the error that a call ended in.
    pub fn has_failed_with(self, call: &EventId, text: &str) -> bool {
        let result = self.find_call(call).and_then(|(.., state)| state.result?.0);
        result.is_some_and(|digest| digest == result_digest(&Outcome::Error(text.into())))
    }

    /// Plans a tool's result.
    pub fn result(self, event: ToolResult, ledger: &mut dyn Ledger) -> Result<Step<Authority>> {
        let ToolResult { call, outcome, .. } = event;
        self.policy().limits.check_values([outcome.json()].into_iter(), 1)?;
        let Some((owner, seen, state)) = self.find_call(&call) else {
            refuse!(
                NotFound,
                "the session {} has no call {}; report the call first",
                quoted(self.id()),
                quoted(&call)
            );
        };
        let source = state.source();
        if let Some((digest, authority)) = state.result {
            if digest.is_some_and(|digest| digest != result_digest(&outcome)) {
                refuse!(IdReused, "the call {} already has another result", quoted(&call));
            }
            // A child that was opened without this result is reading it for the first time.
            let is_it = |kind: &super::PieceKind| matches!(kind, super::PieceKind::Result { call_at, .. } if *call_at == seen.at);
            if owner.id == *self.id()
                || self.pieces(|session| &session.reads).any(|(_, piece)| is_it(&piece.kind))
            {
                return Ok(Step::unchanged(authority));
            }
        }
        let tool = state.tool.as_ref().and_then(|tool| self.policy().tools.get(tool));
        let returns = tool.map(|tool| &tool.returns);
        let trusted = match (&outcome, returns.filter(|_| state.lookup.is_some())) {
            (Outcome::Value(_), Some(Returns::Trusted)) => Trusted::Whole,
            (Outcome::Value(value), Some(Returns::TrustedFields(paths))) => {
                trusted_fields(value, paths)
            }
            _ => Trusted::Nothing,
        };
        let mut origins = vec![Node::Source(source)];
        let (trusted, sources) = match tool.filter(|tool| tool.sources.names_results()) {
            Some(tool) => self.sourced((tool, state), &outcome, trusted, ledger, &mut origins)?,
            None => (trusted, Vec::new()),
        };
        // The model has also read what a trusted sender quotes.
        let has_quotes = || *as_sent(outcome.json(), &sources) != *outcome.json();
        let trusted = match trusted {
            Trusted::Whole if has_quotes() => Trusted::Fields(vec![String::new()]),
            trusted => trusted,
        };
        if owner.id != *self.id() && trusted != Trusted::Nothing {
            origins.push(Node::Session(owner.id.clone(), seen.at));
        }
        self.step(
            trusted.authority(),
            Change::Returned { call, outcome, trusted, sources },
            origins,
        )
    }

    /// The entry for a read that was refused, unless the floor is as low as it goes.
    pub fn refuse_read(self) -> Option<Entry> {
        self.floor().is_strong().then(|| self.entry(Change::Refused))
    }

    /// The same for words in the user's role. They also end whatever is requested.
    pub fn refuse_message(self) -> Option<Entry> {
        let is_new = self.family.unheard.is_none_or(|at| at < self.family.last_word);
        if is_new { Some(self.entry(Change::Unheard)) } else { self.refuse_read() }
    }
}

impl CallState {
    pub(super) fn source(&self) -> Source {
        Source::tool(self.tool.as_ref().unwrap_or(&"forget".into()))
    }
}

impl Trusted {
    pub(super) fn of_fields(pointers: Vec<String>) -> Self {
        if pointers.is_empty() { Self::Nothing } else { Self::Fields(pointers) }
    }

    /// The authority of the result as a whole.
    pub(super) fn authority(&self) -> Authority {
        if *self == Self::Whole { Authority::Trusted } else { Authority::External }
    }
}

fn trusted_fields(value: &Value, paths: &[serde_json_path::JsonPath]) -> Trusted {
    let selected: HashSet<String> = paths
        .iter()
        .flat_map(|path| path.query_located(value))
        .map(|node| node.location().to_json_pointer())
        .collect();
    Trusted::of_fields(outermost(selected))
}

/// Those of these JSON pointers that are inside no other, sorted.
pub(super) fn outermost(selected: HashSet<String>) -> Vec<String> {
    let is_inside_another = |pointer: &str| {
        pointer
            .match_indices('/')
            .any(|(at, _)| pointer.get(..at).is_some_and(|outer| selected.contains(outer)))
    };
    let mut pointers: Vec<_> =
        selected.iter().filter(|pointer| !is_inside_another(pointer)).cloned().collect();
    pointers.sort_unstable();
    pointers
}
