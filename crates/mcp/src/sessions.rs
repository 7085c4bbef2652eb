//! The session that each conversation's events go to.
//!
//! It outlives the process, and proxies that share a store and a user share it. When it is full or has
//! been closed, a new one follows it.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use memwarden::{
    Authority, Close, Error, ErrorCode, EventId, Observe, Open, Project, Result, SessionId,
    TenantId, UserId, View, Warden,
};
use parking_lot::Mutex;
use rmcp::model::RequestMetaObject;

/// The keys of `_meta` in which clients name a conversation: ours, VS Code's, ChatGPT's and Codex's.
const CONVERSATION_KEYS: &[&str] =
    &["memwarden/conversation", "vscode.conversationId", "openai/session", "threadId"];
const MOST_CACHED: usize = 1024;
const SOURCE_BYTES: usize = 1024;

/// The id that the client gave, if any.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub struct Conversation(Option<blake3::Hash>);

impl Conversation {
    pub fn of(meta: &RequestMetaObject) -> Self {
        let mut ids = CONVERSATION_KEYS.iter().filter_map(|key| meta.get(*key));
        let id = ids.find(|id| id.is_number() || id.as_str().is_some_and(|id| !id.is_empty()));
        Self(id.map(|id| blake3::hash(id.to_string().as_bytes())))
    }
}

/// A conversation's present session.
pub struct Session {
    pub id: SessionId,
    number: u64,
    /// What it is known to have been told, of what it needs to be told only once.
    told: Mutex<HashSet<EventId>>,
}

impl Session {
    fn tell_once(&self, warden: &Warden, id: &EventId, source: &str, text: &str) -> Result<()> {
        if !self.told.lock().contains(id) {
            warden.observe(Observe::new(&self.id, source, text).id(id))?;
            self.told.lock().insert(id.clone());
        }
        Ok(())
    }

    /// Makes all that follows derive from a server, so that it can be revoked as a whole.
    pub fn hear_from(&self, warden: &Warden, server_source: &str) -> Result<()> {
        self.tell_once(warden, &server_source.into(), server_source, "")
    }
}

struct Descriptions {
    id: EventId,
    source: String,
    text: String,
}

pub struct Sessions {
    pub warden: Warden,
    pub tenant: TenantId,
    pub user: UserId,
    /// It has only the files that no call may touch.
    project: Project,
    open: Mutex<HashMap<Conversation, Arc<Session>>>,
    /// What each server says of itself and its tools, which the model of every conversation reads.
    descriptions: Mutex<Vec<Arc<Descriptions>>>,
}

impl Sessions {
    pub fn new(warden: Warden, tenant: TenantId, user: UserId, project: Project) -> Self {
        Self {
            warden,
            tenant,
            user,
            project,
            open: Mutex::default(),
            descriptions: Mutex::default(),
        }
    }

    /// Runs work that waits for the store off the thread that carries the messages.
    pub async fn blocking<T: Send + 'static>(
        self: &Arc<Self>,
        work: impl FnOnce(&Self) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let sessions = self.clone();
        (tokio::task::spawn_blocking(move || work(&sessions)).await)
            .unwrap_or_else(|error| Err(Error::new(ErrorCode::Store, error.to_string())))
    }

    /// Runs `work` in the conversation's session; and again in the next, if that one has ended.
    pub fn with<T>(
        &self,
        conversation: &Conversation,
        mut work: impl FnMut(&Arc<Session>) -> Result<T>,
    ) -> Result<T> {
        let mut attempt = |session: &Arc<Session>| {
            let all = self.descriptions.lock().clone();
            for Descriptions { id, source, text } in all.iter().map(Arc::as_ref) {
                session.tell_once(&self.warden, id, source, text)?;
            }
            work(session)
        };
        let session = self.session(conversation, None)?;
        match attempt(&session) {
            Err(error) if has_ended(&error) => {
                attempt(&self.session(conversation, Some(session.number))?)
            }
            outcome => outcome,
        }
    }

    /// The conversation's session, which comes after the one numbered `ended`.
    fn session(&self, conversation: &Conversation, ended: Option<u64>) -> Result<Arc<Session>> {
        let (mut open, least) = (self.open.lock(), ended.map_or(1, |ended| ended + 1));
        if let Some(session) = open.get(conversation).filter(|session| session.number >= least) {
            return Ok(session.clone());
        }
        let (name, warden) = (self.name(conversation), &self.warden);
        let id = |number: u64| SessionId::from(format!("{name}-{number}"));
        let start = |number| {
            let open = Open::new(id(number), &self.user).tenant(&self.tenant);
            warden.open(open.view(View::Partial).project(self.project.clone()))
        };
        let notes = warden.notes("mcp-session", Some(&self.tenant));
        let noted = notes.get(&name)?.unwrap_or(1);
        let mut number = least.max(noted);
        while let Err(error) = start(number) {
            number += if error.code() == ErrorCode::Closed { 1 } else { return Err(error) };
        }
        if number > noted {
            // The model may still have the earlier session's reads in mind, so a revocation must
            // reach across. Closing it ends questions that no retry could make use of.
            let link = Observe::reply(id(number), id(number - 1), "").id("earlier");
            unless_gone(warden.observe(link).map(drop))?;
            notes.update("mcp_session", &name, |noted: Option<u64>| noted.max(Some(number)))?;
            unless_gone(warden.close(Close::new(id(number - 1))))?;
        }
        if open.len() >= MOST_CACHED {
            open.clear();
        }
        let session = Arc::new(Session { id: id(number), number, told: Mutex::default() });
        open.insert(conversation.clone(), session.clone());
        Ok(session)
    }

    fn name(&self, Conversation(id): &Conversation) -> String {
        let id = id.map(|id| id.to_string());
        let owner = serde_json::json!([self.tenant, self.user, id]).to_string();
        format!("mcp-{:.16}", blake3::hash(owner.as_bytes()).to_hex().as_str())
    }

    /// How much of a text one event can take, without filling a session by itself.
    fn room(&self) -> usize {
        let policy = self.warden.policy();
        policy.limits().event_bytes.min(policy.limits().session_bytes / 2)
    }

    /// No wildcard of `[sources]` matches a `#`, so a source that has one stays `external`.
    pub fn describe(&self, server: &str, mut text: String) {
        text.truncate(text.floor_char_boundary(self.room() / 16));
        let source = format!("mcp:{server}#descriptions");
        let id = format!("{source}-{:.16}", blake3::hash(text.as_bytes()).to_hex().as_str()).into();
        let mut all = self.descriptions.lock();
        all.retain(|earlier| earlier.source != source);
        all.push(Arc::new(Descriptions { id, source, text }));
    }

    /// Records text from a source that starts with `mcp:SERVER`, and gives its authority.
    pub async fn observe(
        self: &Arc<Self>,
        conversation: &Conversation,
        source: String,
        text: String,
    ) -> Result<Authority> {
        let conversation = conversation.clone();
        self.blocking(move |sessions| sessions.observe_now(&conversation, source, text)).await
    }

    /// Of a text or source that is too long, the start is recorded, as `external`.
    pub fn observe_now(
        &self,
        conversation: &Conversation,
        mut source: String,
        mut text: String,
    ) -> Result<Authority> {
        if text.len() > self.room() || source.len() > SOURCE_BYTES || source.contains('\0') {
            text.truncate(text.floor_char_boundary(self.room()));
            source.truncate(source.floor_char_boundary(SOURCE_BYTES));
            source = source.replace('\0', "") + "#start";
        }
        let server = source.split(['/', '#']).next().unwrap_or_default();
        self.with(conversation, |session| {
            session.hear_from(&self.warden, server)?;
            self.warden.observe(Observe::new(&session.id, &*source, &*text))
        })
    }
}

fn has_ended(error: &Error) -> bool {
    error.code() == ErrorCode::Closed || error.limit() == Some("session_bytes")
}

fn unless_gone(outcome: Result<()>) -> Result<()> {
    outcome.or_else(|error| if error.is_fault() { Err(error) } else { Ok(()) })
}

/// An id that no other call has, since an approval covers an id for as long as it lasts.
pub fn fresh_id() -> EventId {
    let random = blake3::hash(uuid::Uuid::new_v4().as_bytes()).to_hex();
    format!("{:.12}", random.as_str()).into()
}
