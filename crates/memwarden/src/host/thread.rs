//! Whose conversation a step belongs to.

use std::cell::RefCell;

use serde::{Deserialize, Serialize};

use super::key::Key;
use crate::{
    Answer, Authority, Event, EventId, Open, Project, Result, SessionId, TenantId, UserId, Warden,
};

/// One user's conversation, and how it is kept. The same tenant, user, `user_authority` and id are the
/// same thread in any process.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Thread {
    /// The person for whom the agent works.
    pub user: UserId,
    /// The host's name for the conversation.
    pub id: String,
    /// Its tenant.
    #[serde(default)]
    pub tenant: TenantId,
    /// Lower it when the user is a customer or a stranger.
    #[serde(default = "full_authority")]
    pub user_authority: Authority,
    /// The user's, in which "tomorrow" is a date.
    #[serde(default)]
    pub time_zone: Option<String>,
    /// Where a coding agent works. The thread's first step settles it.
    #[serde(default)]
    pub project: Option<Project>,
    /// The operator's fixed text. Anything else in a system prompt is `external`.
    #[serde(default)]
    pub system: Vec<String>,
    /// A framework's own fixed text, which lowers no floor and supports no value.
    #[serde(default)]
    pub wording: Vec<String>,
    /// How many memories are recalled at the start of a turn.
    #[serde(default = "some_memories")]
    pub recall: usize,
    /// Whether a message that asks to remember something, or states a fact of the user's, is stored.
    #[serde(default = "yes")]
    pub quote: bool,
    /// The running call whose sub-agent this is.
    #[serde(default)]
    pub caller: Option<Ticket>,
    /// The name of its first session, if that is not to be made from the rest.
    #[serde(skip)]
    pub session: Option<SessionId>,
}

fn full_authority() -> Authority {
    Authority::User
}

pub(super) fn some_memories() -> usize {
    4
}

pub(super) fn yes() -> bool {
    true
}

impl Thread {
    /// A thread in the default tenant, with no declared system prompt.
    pub fn new(user: impl Into<UserId>, id: impl Into<String>) -> Self {
        Self {
            user: user.into(),
            id: id.into(),
            tenant: TenantId::default(),
            user_authority: full_authority(),
            time_zone: None,
            project: None,
            system: Vec::new(),
            wording: Vec::new(),
            recall: some_memories(),
            quote: true,
            caller: None,
            session: None,
        }
    }

    /// Its first session.
    pub(super) fn root(&self) -> SessionId {
        self.session.clone().unwrap_or_else(|| {
            let label = memwarden_text::facts::label(&self.id);
            let who = (&self.tenant, &self.user, self.user_authority);
            format!("{label}.{}", Key::of(&(who, &self.id))).into()
        })
    }

    pub(super) fn opening(&self) -> Open {
        let mut open = Open::new(self.root(), &self.user).tenant(&self.tenant);
        (open.user_authority, open.time_zone) = (self.user_authority, self.time_zone.clone());
        open.project = self.project.clone().map(Box::new);
        open
    }
}

/// A call in the store. As a [`Ruled::ticket`](super::Ruled::ticket), it is leave to run that call once.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Ticket {
    /// The session whose model made it.
    pub session: SessionId,
    /// Its id there.
    pub call: EventId,
}

/// Events, each with its answer.
pub type Events = Vec<(Event, Result<Answer>)>;

/// A thread, ready for its steps. It holds no state, so make one whenever it is needed.
#[derive(Debug)]
pub struct Host<'w> {
    pub(super) warden: &'w Warden,
    pub(super) thread: Thread,
    record: Option<RefCell<Events>>,
}

impl Warden {
    /// The host layer, for one thread.
    pub fn host(&self, thread: Thread) -> Host<'_> {
        Host { warden: self, thread, record: None }
    }
}

impl Host<'_> {
    /// Has it keep the events that its steps make, for [`Host::events`].
    #[must_use]
    pub fn recording(self) -> Self {
        Self { record: Some(RefCell::default()), ..self }
    }

    /// The events since this was last called, with their answers. After a fault, those of the failed step
    /// are not in the store.
    pub fn events(&self) -> Events {
        self.record.as_ref().map(RefCell::take).unwrap_or_default()
    }

    /// Has `send` answer an event, and keeps both if it is recording.
    pub(super) fn recorded<E: Clone + Into<Event>, A: Clone + Into<Answer>>(
        &self,
        event: E,
        send: impl FnOnce(E) -> Result<A>,
    ) -> Result<A> {
        let Some(record) = &self.record else { return send(event) };
        let outcome = send(event.clone());
        record.borrow_mut().push((event.into(), outcome.clone().map(Into::into)));
        outcome
    }
}
