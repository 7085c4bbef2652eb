//! One request of a client, and all that passes between them until it is answered.
//!
//! The work runs as a task of its own and asks the client through a [`Caller`]. A client with a
//! session is sent each question as a request. One without gets it as the result `input_required`,
//! and the work is parked until the client makes its request again with the answer. So the proxy's
//! own questions, and those of a server of any revision, reach a client of any revision.

use std::{collections::HashMap, sync::Arc, time::Duration};

use futures::{StreamExt, stream::FuturesUnordered};
use parking_lot::Mutex;
use rmcp::{
    ErrorData, Peer, RoleServer, ServiceError,
    model::{
        ClientCapabilities, ElicitRequestParams, ErrorCode, InputRequest, InputRequiredResult,
        InputResponses, RequestMetaObject, ServerNotification, ServerRequest, ServerResult,
    },
    service::{PeerRequestOptions, RequestContext, RequestHandle, ServiceRole},
};
use serde::Serialize;
use serde_json::Value;
use tokio::{
    sync::{mpsc, oneshot},
    task::JoinHandle,
    time::Instant,
};
use tokio_util::sync::{CancellationToken, DropGuard};

use crate::{process, protocol, sessions::Conversation};

/// How long parked work waits for the client to come back.
const PARKED_FOR: Duration = Duration::from_hours(1);
const MOST_PARKED: usize = 256;

type Answers = Result<Vec<Value>, ErrorData>;

enum Message {
    Notify(Box<ServerNotification>),
    Ask(Vec<ServerRequest>, oneshot::Sender<Answers>),
}

/// The client that made a request, as the work sees it.
#[derive(Clone)]
pub struct Caller {
    messages: mpsc::Sender<Message>,
    pub cancelled: CancellationToken,
    pub conversation: Conversation,
    pub capabilities: ClientCapabilities,
    pub meta: RequestMetaObject,
}

impl Caller {
    /// Progress and logs are dropped when the client is far behind.
    pub fn notify(&self, notification: ServerNotification) {
        let _ = self.messages.try_send(Message::Notify(Box::new(notification)));
    }

    pub fn has_forms(&self) -> bool {
        // An empty capability means forms: it is from before there was another mode.
        (self.capabilities.elicitation.as_ref())
            .is_some_and(|modes| modes.form.is_some() || modes.url.is_none())
    }

    pub fn has_urls(&self) -> bool {
        self.capabilities.elicitation.as_ref().is_some_and(|modes| modes.url.is_some())
    }

    fn can_answer(&self, request: &ServerRequest) -> bool {
        let can = &self.capabilities;
        match request {
            ServerRequest::CreateMessageRequest(_) => can.sampling.is_some(),
            ServerRequest::ListRootsRequest(_) => can.roots.is_some(),
            ServerRequest::ElicitRequest(elicit) => match elicit.params {
                ElicitRequestParams::FormElicitationParams { .. } => self.has_forms(),
                _ => self.has_urls(),
            },
            _ => false,
        }
    }

    pub async fn ask(&self, requests: Vec<ServerRequest>) -> Answers {
        if let Some(request) = requests.iter().find(|request| !self.can_answer(request)) {
            let message = format!("the client does not offer `{}`", request.method());
            return Err(ErrorData::new(ErrorCode::METHOD_NOT_FOUND, message, None));
        }
        let (reply, answers) = oneshot::channel();
        self.messages
            .send(Message::Ask(requests, reply))
            .await
            .map_err(|_| protocol::cancelled())?;
        answers.await.map_err(|_| protocol::cancelled())?
    }

    pub async fn ask_one(&self, request: ServerRequest) -> Result<Value, ErrorData> {
        self.ask(vec![request]).await?.pop().ok_or_else(protocol::cancelled)
    }
}

/// A request that has been sent. Dropped before its answer, it is cancelled at the other end.
pub struct Sent<R: ServiceRole>(Option<RequestHandle<R>>);

impl<R: ServiceRole> Sent<R> {
    pub fn new(handle: RequestHandle<R>) -> Self {
        Self(Some(handle))
    }

    pub async fn answer(&mut self) -> Result<R::PeerResp, ServiceError> {
        let handle = self.0.as_mut().ok_or(ServiceError::TransportClosed)?;
        let answer = (&mut handle.rx).await;
        self.0 = None;
        answer.unwrap_or(Err(ServiceError::TransportClosed))
    }
}

impl<R: ServiceRole> Drop for Sent<R> {
    fn drop(&mut self) {
        if let Some(handle) = self.0.take() {
            process::spawn(async move { drop(handle.cancel(None).await) });
        }
    }
}

/// Sends a request to a client that has a session.
pub async fn ask_peer(peer: &Peer<RoleServer>, request: ServerRequest) -> Result<Value, ErrorData> {
    let answer = async {
        let handle = peer.send_request_with_option(request, PeerRequestOptions::no_options());
        Sent::new(handle.await?).answer().await
    };
    match answer.await {
        Ok(answer) => serde_json::to_value(answer).map_err(protocol::rpc_error),
        Err(ServiceError::McpError(error)) => Err(error),
        Err(error) => Err(protocol::rpc_error(error)),
    }
}

/// Dropping it cancels the work.
struct Work {
    task: JoinHandle<Result<ServerResult, ErrorData>>,
    messages: mpsc::Receiver<Message>,
    _cancel: DropGuard,
}

struct Parked {
    work: Work,
    request: blake3::Hash,
    since: Instant,
    questions: usize,
    reply: oneshot::Sender<Answers>,
}

/// The parts of a request that say whether it goes on from an earlier one.
pub struct Round {
    /// What was requested, which must be the same in each round.
    request: blake3::Hash,
    state: Option<String>,
    responses: InputResponses,
}

impl Round {
    /// Responses without a state answer no question of the proxy's, and are dropped.
    pub fn new(
        request: impl Serialize,
        state: Option<String>,
        responses: Option<InputResponses>,
    ) -> Result<Self, ErrorData> {
        let request = blake3::hash(&serde_json::to_vec(&request).map_err(protocol::rpc_error)?);
        Ok(Self { request, state, responses: responses.unwrap_or_default() })
    }
}

/// The parked work, by its `requestState`: a random name that is good once.
#[derive(Default, Clone)]
pub struct Exchanges(Arc<Mutex<HashMap<String, Parked>>>);

impl Exchanges {
    /// Starts `work`, or goes on with it, until it ends or needs a client that has no session.
    pub async fn run<F>(
        &self,
        context: &RequestContext<RoleServer>,
        capabilities: ClientCapabilities,
        mut round: Round,
        work: impl FnOnce(Caller) -> F,
    ) -> Result<ServerResult, ErrorData>
    where
        F: Future<Output = Result<ServerResult, ErrorData>> + Send + 'static,
    {
        let mut work = if let Some(state) = round.state.take() {
            self.resume(&state, &mut round)?
        } else {
            let ((sender, messages), cancelled) = (mpsc::channel(1024), CancellationToken::new());
            let task = tokio::spawn(work(Caller {
                messages: sender,
                cancelled: cancelled.clone(),
                conversation: Conversation::of(&context.meta),
                capabilities,
                meta: context.meta.clone(),
            }));
            Work { task, messages, _cancel: cancelled.drop_guard() }
        };
        let has_session = context.protocol_version().is_none_or(|version| version.has_initialize());
        let mut asking = FuturesUnordered::new();
        loop {
            tokio::select! {
                biased;
                () = context.ct.cancelled() => return Err(protocol::cancelled()),
                Some(message) = work.messages.recv() => match message {
                    Message::Notify(notification) => pass(*notification, context, has_session).await,
                    Message::Ask(requests, reply) if has_session => {
                        asking.push(ask_in_session(&context.peer, requests, reply));
                    }
                    Message::Ask(requests, reply) => {
                        return Ok(self.park(work, round.request, requests, reply).into());
                    }
                },
                Some(()) = asking.next() => {}
                result = &mut work.task => return result.map_err(protocol::rpc_error)?,
            }
        }
    }

    fn park(
        &self,
        work: Work,
        request: blake3::Hash,
        requests: Vec<ServerRequest>,
        reply: oneshot::Sender<Answers>,
    ) -> InputRequiredResult {
        let input = |(number, request): (usize, ServerRequest)| {
            let input = match request {
                ServerRequest::CreateMessageRequest(asked) => InputRequest::CreateMessage(asked),
                ServerRequest::ElicitRequest(asked) => InputRequest::Elicitation(asked),
                ServerRequest::ListRootsRequest(asked) => InputRequest::ListRoots(asked),
                _ => return None,
            };
            Some((number.to_string(), input))
        };
        let (state, questions) = (uuid::Uuid::new_v4().simple().to_string(), requests.len());
        let mut all = self.0.lock();
        if all.len() >= MOST_PARKED
            && let Some(oldest) = all.values().map(|parked| parked.since).min()
        {
            all.retain(|_, parked| parked.since > oldest);
        }
        all.insert(
            state.clone(),
            Parked { work, request, since: Instant::now(), questions, reply },
        );
        let (exchanges, expiring) = (self.clone(), state.clone());
        tokio::spawn(async move {
            tokio::time::sleep(PARKED_FOR).await;
            exchanges.0.lock().remove(&expiring);
        });
        let inputs = requests.into_iter().enumerate().filter_map(input).collect();
        InputRequiredResult::new(Some(inputs), Some(state))
    }

    fn resume(&self, state: &str, round: &mut Round) -> Result<Work, ErrorData> {
        let mut all = self.0.lock();
        let is_its = all.get(state).is_some_and(|parked| parked.request == round.request);
        let Some(parked) = is_its.then(|| all.remove(state)).flatten() else {
            let message = "`requestState` is unknown, used, expired or another request's; make the request anew";
            return Err(ErrorData::invalid_params(message, None));
        };
        let answer = |number: usize| {
            (round.responses.remove(&number.to_string()))
                .ok_or_else(|| ErrorData::invalid_params("the client gave no answer", None))
        };
        // It fails only if the work has stopped waiting, and its result then says why.
        let _ = parked.reply.send((0..parked.questions).map(answer).collect());
        Ok(parked.work)
    }
}

async fn ask_in_session(
    peer: &Peer<RoleServer>,
    requests: Vec<ServerRequest>,
    mut reply: oneshot::Sender<Answers>,
) {
    let asking = requests.into_iter().map(|request| ask_peer(peer, request));
    tokio::select! {
        answers = futures::future::try_join_all(asking) => drop(reply.send(answers)),
        () = reply.closed() => {}
    }
}

/// Passes on progress and logs, if this request asked for them.
async fn pass(
    mut notification: ServerNotification,
    context: &RequestContext<RoleServer>,
    has_session: bool,
) {
    let is_wanted = match &mut notification {
        ServerNotification::ProgressNotification(progress) => {
            let token = context.meta.get_progress_token();
            token.map(|token| progress.params.progress_token = token).is_some()
        }
        ServerNotification::LoggingMessageNotification(log) => {
            let is_enough = |least| log.params.level as u8 >= least as u8;
            has_session || context.meta.log_level().is_some_and(is_enough)
        }
        _ => false,
    };
    if is_wanted {
        // A client that has gone will not read the result either.
        let _ = context.peer.send_notification(notification).await;
    }
}
