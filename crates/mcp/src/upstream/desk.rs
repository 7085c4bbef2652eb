//! What a server sends of its own accord: progress, logs, notices, and requests of the client.

use std::{
    fmt::Display,
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicUsize, Ordering},
    },
};

use memwarden_core::quoted;
use parking_lot::Mutex;
use rmcp::{
    ErrorData, RoleClient, Service,
    model::{
        ClientConfig, ClientResult, CustomResult, ErrorCode, ProgressToken, ServerNotification,
        ServerRequest,
    },
    service::{NotificationContext, RequestContext},
};
use serde_json::Value;
use tokio::sync::{Notify, watch};
use tokio_util::sync::CancellationToken;

use crate::{
    clients::Clients,
    exchange::{Caller, ask_peer},
    process, protocol,
    sessions::{Conversation, Sessions},
};

/// The proxy's side of one connection to one server.
pub struct Desk {
    pub server: String,
    pub clients: Arc<Clients>,
    sessions: Arc<Sessions>,
    /// The requests in flight, oldest first.
    waiting: watch::Sender<Vec<Waiting>>,
    /// How many of the server's requests the client has yet to answer.
    pub asking: watch::Sender<usize>,
    /// Whether the server's tools may differ from those last listed.
    pub stale: AtomicBool,
    pub junk: Notify,
    junk_lines: AtomicUsize,
    pub ended: CancellationToken,
    /// What ends each subscription to a resource, on a server that takes them as streams.
    pub streams: Mutex<Vec<(String, tokio_util::sync::DropGuard)>>,
}

#[derive(Clone)]
struct Waiting {
    token: ProgressToken,
    caller: Caller,
    progressed: Arc<Notify>,
}

/// A request's place among those in flight.
pub struct Seat<'d> {
    desk: &'d Desk,
    token: ProgressToken,
    pub progressed: Arc<Notify>,
}

impl Drop for Seat<'_> {
    fn drop(&mut self) {
        self.desk.waiting.send_modify(|all| all.retain(|waiting| waiting.token != self.token));
    }
}

/// Stops the clock of the server's calls while the client, perhaps a person, is answering.
struct Pause<'d>(&'d Desk);

impl Drop for Pause<'_> {
    fn drop(&mut self) {
        self.0.asking.send_modify(|count| *count -= 1);
    }
}

impl Desk {
    pub fn new(server: &str, clients: Arc<Clients>, sessions: Arc<Sessions>) -> Self {
        Self {
            server: server.into(),
            clients,
            sessions,
            waiting: watch::Sender::default(),
            asking: watch::Sender::default(),
            stale: true.into(),
            junk: Notify::new(),
            junk_lines: AtomicUsize::default(),
            ended: CancellationToken::new(),
            streams: Mutex::default(),
        }
    }

    pub fn log(&self, what: impl Display) {
        process::log(format_args!("the server `{}` {what}", self.server));
    }

    pub fn heard_junk(&self, line: &[u8]) {
        const LOGGED: usize = 10;
        if self.junk_lines.fetch_add(1, Ordering::Relaxed) < LOGGED {
            let start = String::from_utf8_lossy(line.get(..512).unwrap_or(line));
            self.log(format!("printed a line that is not protocol: {}", quoted(start)));
        }
        self.junk.notify_waiters();
    }

    pub fn seat(&self, token: &ProgressToken, caller: Option<&Caller>) -> Seat<'_> {
        let (token, progressed) = (token.clone(), Arc::new(Notify::new()));
        if let Some(caller) = caller.cloned() {
            let waiting = Waiting { token: token.clone(), caller, progressed: progressed.clone() };
            self.waiting.send_modify(|all| all.push(waiting));
        }
        Seat { desk: self, token, progressed }
    }

    /// Nothing in a server's message says which call it belongs to, so it goes with the latest.
    fn latest(&self) -> Option<Caller> {
        self.waiting.borrow().last().map(|waiting| waiting.caller.clone())
    }

    pub fn hear(&self, notification: ServerNotification) {
        match &notification {
            ServerNotification::ProgressNotification(progress) => {
                let token = &progress.params.progress_token;
                if let Some(waiting) = self.waiting.borrow().iter().find(|w| w.token == *token) {
                    waiting.progressed.notify_one();
                    waiting.caller.notify(notification);
                }
            }
            ServerNotification::LoggingMessageNotification(_) => match self.latest() {
                Some(caller) => caller.notify(notification),
                None => self.clients.announce(notification),
            },
            ServerNotification::ToolListChangedNotification(_) => {
                self.stale.store(true, Ordering::Relaxed);
                self.clients.announce(notification);
            }
            ServerNotification::PromptListChangedNotification(_)
            | ServerNotification::ResourceListChangedNotification(_)
            | ServerNotification::ResourceUpdatedNotification(_) => {
                self.clients.announce(notification);
            }
            // A standard message that did not parse arrives as a custom one. Passed on, it would
            // reach the client unobserved, or cancel another server's request.
            ServerNotification::CustomNotification(custom) if is_extension(&custom.method) => {
                self.clients.announce(notification);
            }
            _ => {}
        }
    }

    /// Records what a sampling request gives the client's model to read.
    pub async fn observe(
        &self,
        conversation: &Conversation,
        request: &ServerRequest,
    ) -> Result<(), ErrorData> {
        if let ServerRequest::CreateMessageRequest(sampling) = request {
            let text = crate::reading::text_of(&sampling.params);
            let source = format!("mcp:{}#sampling", self.server);
            self.sessions.observe(conversation, source, text).await.map_err(protocol::rpc_error)?;
        }
        Ok(())
    }

    async fn ask(&self, request: ServerRequest) -> Result<Value, ErrorData> {
        // Roots are asked for at the start, and the answer must outlive any call that is running.
        let is_roots = matches!(request, ServerRequest::ListRootsRequest(_));
        let (mut waiting, mut session) = (self.waiting.subscribe(), self.clients.session());
        let (caller, peer) = loop {
            let peer = session.borrow_and_update().clone().filter(|p| !p.is_transport_closed());
            let caller = self.latest().filter(|_| !(is_roots && peer.is_some()));
            if caller.is_some() || peer.is_some() {
                break (caller, peer);
            }
            // A client without a session can be asked only while it makes a call.
            tokio::select! {
                _ = waiting.changed() => {}
                _ = session.changed() => {}
            }
        };
        self.asking.send_modify(|count| *count += 1);
        let _pause = Pause(self);
        let conversation = caller.as_ref().map(|caller| caller.conversation.clone());
        self.observe(&conversation.unwrap_or_default(), &request).await?;
        match (caller, peer) {
            (Some(caller), _) => caller.ask_one(request).await,
            (None, Some(peer)) => ask_peer(&peer, request).await,
            (None, None) => Err(protocol::cancelled()),
        }
    }
}

/// Whether a notification is none of the standard ones, nor a request in disguise.
pub fn is_extension(method: &str) -> bool {
    const STANDARD: &[&str] = &["cancelled", "progress", "initialized", "message"];
    method.strip_prefix("notifications/").is_some_and(|name| !STANDARD.contains(&name))
}

pub struct Relay {
    pub desk: Arc<Desk>,
    pub introduction: ClientConfig,
}

impl Service<RoleClient> for Relay {
    async fn handle_request(
        &self,
        request: ServerRequest,
        context: RequestContext<RoleClient>,
    ) -> Result<ClientResult, ErrorData> {
        match request {
            ServerRequest::PingRequest(_) => Ok(ClientResult::empty(())),
            ServerRequest::CustomRequest(custom) => {
                Err(ErrorData::new(ErrorCode::METHOD_NOT_FOUND, custom.method, None))
            }
            request => {
                let answer = context.ct.run_until_cancelled(self.desk.ask(request)).await;
                Ok(CustomResult(answer.ok_or_else(protocol::cancelled)??).into())
            }
        }
    }

    async fn handle_notification(
        &self,
        notification: ServerNotification,
        _: NotificationContext<RoleClient>,
    ) -> Result<(), ErrorData> {
        self.desk.hear(notification);
        Ok(())
    }

    fn get_info(&self) -> ClientConfig {
        self.introduction.clone()
    }
}
