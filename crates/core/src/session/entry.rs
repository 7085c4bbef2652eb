//! The entries of a family's journal. Their JSON is part of the stored format.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{
    EVENT_OVERHEAD, Sourced,
    disclosure::{self, Carried},
};
use crate::{
    Authority, Decision, EventId, Fields, Label, MemoryId, Reason, SessionId, Source, TenantId,
    Timestamp, ToolName, UserId,
    derivation::Node,
    event::{Outcome, View},
};
use memwarden_text::json::{self, Digest, Digester, Leaf};

/// One change to one session.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Entry {
    /// When it happened.
    pub time: Timestamp,
    /// The session that it happened to.
    pub session: SessionId,
    /// What happened.
    pub change: Change,
    /// Whether its text has been erased.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub erased: bool,
}

/// What an entry records: an event, with what was decided about it.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[allow(missing_docs, reason = "the fields are those of the events")]
pub enum Change {
    Opened {
        user: UserId,
        tenant: TenantId,
        view: View,
        user_authority: Authority,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        time_zone: Option<String>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        project: Option<Box<crate::Project>>,
    },
    Forked {
        parent: SessionId,
        keep: Option<Vec<EventId>>,
    },
    /// A user's message. It is `resent` if another session of the family has had it.
    Said {
        id: Option<EventId>,
        text: String,
        tools: Option<Vec<ToolName>>,
        resent: bool,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        written: Option<Timestamp>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        screened: Option<crate::screening::Screened>,
    },
    Observed {
        id: Option<EventId>,
        text: String,
        origin: Node,
        label: Label,
        /// It is from a trusted sender whom the request names.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        requests: bool,
        /// A secret has been put in its source.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        is_secret: bool,
    },
    /// A verdict. `lookup` says that the result may be trusted, `asked` that a question was opened,
    /// and `owes` that a result must come before the next message or reply.
    Decided {
        id: EventId,
        request: Request,
        decision: Decision,
        reasons: Vec<Reason>,
        lookup: bool,
        asked: bool,
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        owes: bool,
    },
    /// A host took the ticket for a call.
    Started {
        call: EventId,
    },
    /// It gave the ticket back, with no result.
    Stopped {
        call: EventId,
    },
    /// These calls have run, and their results were refused.
    Lost {
        calls: Vec<EventId>,
    },
    /// The conversation goes on as the sub-agent of this call, while that runs.
    Serves {
        session: SessionId,
        call: EventId,
    },
    Returned {
        call: EventId,
        outcome: Outcome,
        trusted: Trusted,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        sources: Vec<Sourced>,
    },
    /// `asked_as` tells whether a recall that comes again is the same.
    Recalled {
        id: Option<EventId>,
        asked_as: Option<Digest>,
        memories: Vec<Recalled>,
    },
    Answered {
        call: EventId,
        by: UserId,
        approved: bool,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        also: Vec<EventId>,
    },
    /// A read was refused, but the model may have read it all the same.
    Refused,
    /// The same for words in the user's role, which may have taken a request back.
    Unheard,
    /// What the session read at these places, from these origins, has been revoked.
    Tainted {
        reads: Vec<(u64, Node)>,
    },
    /// A standing approval that was given here has been revoked, so its values are no longer accepted.
    Ungranted,
    /// The clock has gone back, to this entry's time.
    Rewound,
    /// The store has been restored from a backup, so what the family did after this place is lost.
    Restored,
    Closed,
}

/// What the gate was asked.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Request {
    /// To call a tool with these arguments.
    Call(ToolName, Arc<Fields>),
    /// To withdraw a memory.
    Forget(MemoryId),
}

/// How much of a tool's result is trusted.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Trusted {
    /// None of it.
    Nothing,
    /// What lies at these JSON pointers.
    Fields(Vec<String>),
    /// All of it.
    Whole,
}

/// A memory as one session read it. The journal holds no copy of its text, unless it has a secret.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Recalled {
    /// The memory.
    pub id: MemoryId,
    /// Its label for the reader.
    pub label: Label,
    /// Its source.
    pub source: Source,
    /// Whether its author or a curator had confirmed it.
    pub confirmed: bool,
    /// The size of its text.
    pub bytes: usize,
    /// When it was stored, and its place in the journal of the session that stored it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub age: Option<(Timestamp, u64)>,
    /// Its text, which whoever loads the entry fills in from the memory. Without it, it supports nothing.
    #[serde(skip)]
    pub text: Option<String>,
    /// Its secrets, if it has any.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub secrets: Option<Carried>,
}

impl Request {
    pub(super) fn digest(&self) -> Digest {
        match self {
            Self::Call(tool, args) => Digester::new("call").text(tool).fields(args).finish(),
            Self::Forget(memory) => Digester::new("forget").text(memory).finish(),
        }
    }
}

impl Entry {
    /// What the entry adds to its family's size. Entries that only lower or end a session add nothing,
    /// so that a full session still takes them.
    pub(super) fn bytes(&self) -> usize {
        let id_bytes = |id: &Option<EventId>| id.as_ref().map_or(0, |id| id.as_str().len());
        let content = match &self.change {
            Change::Opened { .. } | Change::Started { .. } | Change::Serves { .. } => 0,
            Change::Forked { keep, .. } => (keep.as_ref().map_or(0, Vec::len) + 2) * EVENT_OVERHEAD,
            Change::Said { id, text, .. } | Change::Observed { id, text, .. } => {
                id_bytes(id) + text.len()
            }
            Change::Decided { id, request: Request::Call(_, args), .. } => {
                id.as_str().len() + json::fields_size(args)
            }
            Change::Decided { id, .. } => id.as_str().len(),
            Change::Returned { outcome, sources, .. } => {
                let size = |part: &Sourced| part.at.len() + part.source.as_str().len();
                json::size(outcome.json()) + sources.iter().map(size).sum::<usize>()
            }
            Change::Recalled { id, memories, .. } => {
                id_bytes(id)
                    + memories.iter().map(|memory| memory.bytes + EVENT_OVERHEAD).sum::<usize>()
            }
            Change::Answered { .. }
            | Change::Stopped { .. }
            | Change::Lost { .. }
            | Change::Refused
            | Change::Unheard
            | Change::Tainted { .. }
            | Change::Ungranted
            | Change::Rewound
            | Change::Restored
            | Change::Closed => {
                return 0;
            }
        };
        content + EVENT_OVERHEAD
    }

    /// The part of [`Entry::bytes`] that no decision reads, so that it stays in the store.
    pub(super) fn weak_bytes(&self) -> usize {
        match &self.change {
            Change::Observed { text, label, .. } if !label.is_strong() => text.len(),
            Change::Returned { outcome, trusted: Trusted::Nothing, .. } => {
                json::size(outcome.json())
            }
            Change::Decided {
                request: Request::Call(_, args),
                lookup: false,
                asked: false,
                ..
            } => json::fields_size(args),
            Change::Recalled { memories, .. } => {
                let weak = memories.iter().filter(|memory| !memory.label.is_strong());
                weak.filter(|memory| memory.secrets.is_none()).map(|memory| memory.bytes).sum()
            }
            _ => 0,
        }
    }

    /// The recalled memories whose text a decision may need.
    pub fn strong_memories(&mut self) -> impl Iterator<Item = &mut Recalled> {
        let memories = match &mut self.change {
            Change::Recalled { memories, .. } => memories.as_mut_slice(),
            _ => &mut [],
        };
        memories.iter_mut().filter(|memory| memory.label.is_strong())
    }

    /// Whether any text of the entry passes `test`.
    pub fn has_text(&self, test: impl Fn(&str) -> bool) -> bool {
        let mut found = false;
        self.texts(|text| found = found || test(text));
        found |= disclosure::carried(self).any(|carried| test(&carried.text));
        found
    }

    /// All its texts, a line each, so that a copy is found even if a list has it in pieces.
    pub fn whole_text(&self) -> String {
        let mut whole = String::new();
        self.texts(|text| whole.extend([text, "\n"]));
        disclosure::carried(self).for_each(|carried| whole.extend([&carried.text, "\n"]));
        whole
    }

    /// Visits each value in the arguments of a call. The names of fields are the tool's, not the model's.
    pub fn values(&self, mut visit: impl FnMut(&str)) {
        if let Change::Decided { request: Request::Call(_, args), .. } = &self.change {
            json::field_leaves(args, &mut |leaf| match leaf {
                Leaf::Text(_) | Leaf::Number(_) => visit(&leaf.text()),
                Leaf::Key(_) | Leaf::Bool(_) => {}
            });
        }
    }

    /// Visits each text of the entry.
    pub fn texts(&self, mut visit: impl FnMut(&str)) {
        let mut look = |leaf: Leaf<'_>| visit(&leaf.text());
        match &self.change {
            Change::Said { text, .. } | Change::Observed { text, .. } => look(Leaf::Text(text)),
            Change::Decided { request: Request::Call(_, args), .. } => {
                json::field_leaves(args, &mut look)
            }
            Change::Returned { outcome, .. } => json::leaves(outcome.json(), &mut look),
            _ => {}
        }
    }

    /// Removes the entry's text and values. What they did to the floor stays, and they support nothing.
    pub fn erase(&mut self) {
        let mark = disclosure::mark_of(self);
        match &mut self.change {
            Change::Said { text, .. } | Change::Observed { text, .. } => {
                *text = mark.unwrap_or_default().into()
            }
            Change::Decided { request: Request::Call(_, args), reasons, lookup, asked, .. } => {
                (*args, *lookup, *asked) = (Arc::default(), false, false);
                reasons.iter_mut().for_each(|reason| reason.arg = None);
            }
            Change::Returned { outcome, trusted, sources, .. } => {
                // The names stay, as they do in what derives from them, since one may be secret.
                sources
                    .iter_mut()
                    .for_each(|part| (part.at, part.requests) = (String::new(), false));
                *outcome = Outcome::Value(mark.map_or(Value::Null, Value::from));
                if let Trusted::Fields(_) = trusted {
                    *trusted = Trusted::Nothing;
                }
            }
            Change::Recalled { asked_as, memories, .. } => {
                *asked_as = None;
                memories.iter_mut().flat_map(|memory| &mut memory.secrets).for_each(Carried::erase);
            }
            _ => return,
        }
        self.erased = true;
    }
}
