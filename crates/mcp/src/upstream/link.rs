//! One connection to one server, and the requests that go over it.

use std::{sync::Arc, time::Duration};

use rmcp::{
    ErrorData, Peer, RoleClient, ServiceError,
    model::{
        ClientRequest, GetMeta, InputRequest, InputRequiredResult, InputResponses,
        RequestMetaObject, ServerCapabilities, ServerPeerInfo, ServerRequest, ServerResult,
        SubscribeRequest, SubscribeRequestParams, SubscriptionFilter, UnsubscribeRequest,
        UnsubscribeRequestParams,
    },
    service::{PeerRequestOptions, RunningService},
};
use tokio::time::{Instant, sleep};
use tokio_util::sync::CancellationToken;

use super::{
    desk::{Desk, Relay},
    failure::Failure,
};
use crate::{
    exchange::{Caller, Sent},
    protocol,
};

/// How long a call may go on after its server has printed junk, which may be all the answer it gets.
const AFTER_JUNK: Duration = Duration::from_secs(3);
/// How many times a server may ask for more input in one call.
const ROUNDS: usize = 32;

pub struct Link {
    peer: Peer<RoleClient>,
    pub info: Arc<ServerPeerInfo>,
    pub desk: Arc<Desk>,
    /// Cancelled once the server's process is gone.
    gone: CancellationToken,
}

impl Drop for Link {
    fn drop(&mut self) {
        self.desk.ended.cancel();
    }
}

impl Link {
    pub fn new(
        service: RunningService<RoleClient, Relay>,
        desk: Arc<Desk>,
    ) -> Result<Self, String> {
        let (peer, gone) = (service.peer().clone(), CancellationToken::new());
        let info = peer.peer_info().ok_or("does not answer as an MCP server")?;
        let (ended, going) = (desk.ended.clone(), gone.clone().drop_guard());
        tokio::spawn(async move {
            ended.cancelled().await;
            let _ = service.cancel().await;
            drop(going);
        });
        Ok(Self { peer, info, desk, gone })
    }

    pub fn is_open(&self) -> bool {
        !self.desk.ended.is_cancelled() && !self.peer.is_transport_closed()
    }

    pub async fn close(&self) {
        self.desk.ended.cancel();
        self.gone.cancelled().await;
    }

    pub fn can(&self) -> &ServerCapabilities {
        &self.info.capabilities
    }

    pub fn has_session(&self) -> bool {
        self.info.protocol_version.has_initialize()
    }

    pub fn peer(&self) -> &Peer<RoleClient> {
        &self.peer
    }

    fn fault(&self, what: impl std::fmt::Display) -> Failure {
        Failure::of(&self.desk.server, what)
    }

    /// Makes a request, and gets from the caller whatever input the server needs to finish it.
    pub async fn request(
        &self,
        mut request: ClientRequest,
        caller: Option<&Caller>,
        timeout: Duration,
    ) -> Result<ServerResult, Failure> {
        for _ in 0..ROUNDS {
            let needs = match self.round(request.clone(), caller, timeout).await? {
                ServerResult::InputRequiredResult(needs) => needs,
                result => return Ok(result),
            };
            let InputRequiredResult { input_requests, request_state, .. } = needs;
            let responses = match input_requests.filter(|requests| !requests.is_empty()).zip(caller)
            {
                Some((requests, caller)) => Some(self.gather(requests, caller).await?),
                None => {
                    sleep(Duration::from_millis(100)).await;
                    None
                }
            };
            let (input, state) = match &mut request {
                ClientRequest::CallToolRequest(r) => {
                    (&mut r.params.input_responses, &mut r.params.request_state)
                }
                ClientRequest::GetPromptRequest(r) => {
                    (&mut r.params.input_responses, &mut r.params.request_state)
                }
                ClientRequest::ReadResourceRequest(r) => {
                    (&mut r.params.input_responses, &mut r.params.request_state)
                }
                _ => return Err(self.unexpected()),
            };
            (*input, *state) = (responses, request_state);
        }
        Err(self.fault(format!("asked for more input {ROUNDS} times in one call")))
    }

    pub fn unexpected(&self) -> Failure {
        self.fault("gave an answer that is not of the protocol's form")
    }

    async fn gather(
        &self,
        requests: impl IntoIterator<Item = (String, InputRequest)>,
        caller: &Caller,
    ) -> Result<InputResponses, Failure> {
        let (mut keys, mut asked) = (Vec::new(), Vec::new());
        for (key, request) in requests {
            let request: ServerRequest = match request {
                InputRequest::CreateMessage(request) => request.into(),
                InputRequest::Elicitation(request) => request.into(),
                InputRequest::ListRoots(request) => request.into(),
                _ => return Err(self.unexpected()),
            };
            self.desk.observe(&caller.conversation, &request).await?;
            keys.push(key);
            asked.push(request);
        }
        Ok(keys.into_iter().zip(caller.ask(asked).await?).collect())
    }

    async fn round(
        &self,
        mut request: ClientRequest,
        caller: Option<&Caller>,
        timeout: Duration,
    ) -> Result<ServerResult, Failure> {
        let cancelled = caller.map(|caller| caller.cancelled.clone()).unwrap_or_default();
        if cancelled.is_cancelled() {
            return Err(protocol::cancelled().into());
        }
        *request.get_meta_mut() = RequestMetaObject::new();
        let options = PeerRequestOptions::no_options().with_meta(self.meta(caller));
        let junk = self.desk.junk.notified();
        let handle = self.peer.send_request_with_option(request, options).await;
        let handle = handle.map_err(|error| self.failure(error))?;
        let seat = self.desk.seat(&handle.progress_token, caller);
        let (mut sent, mut asking) = (Sent::new(handle), self.desk.asking.subscribe());
        let (deadline, mut heard_junk) = (sleep(timeout), false);
        tokio::pin!(deadline, junk);
        loop {
            let is_paused = *asking.borrow_and_update() > 0;
            let wait = tokio::select! {
                biased;
                answer = sent.answer() => return answer.map_err(|error| self.failure(error)),
                () = cancelled.cancelled() => return Err(protocol::cancelled().into()),
                () = seat.progressed.notified() => timeout,
                _ = asking.changed() => timeout,
                () = &mut junk, if !heard_junk => {
                    heard_junk = true;
                    AFTER_JUNK.min(timeout)
                }
                () = &mut deadline, if !is_paused => break,
            };
            deadline.as_mut().reset(Instant::now() + wait);
        }
        if heard_junk {
            return Err(self.fault("printed something that is not protocol, and gave no answer"));
        }
        let silence = format!("gave no answer for {} s", timeout.as_secs_f32());
        Err(Failure::Silent(self.fault(silence).to_string()))
    }

    /// The client's `_meta`, less what describes its own connection to the proxy.
    fn meta(&self, caller: Option<&Caller>) -> RequestMetaObject {
        let mut meta = caller.map(|caller| caller.meta.clone()).unwrap_or_default();
        let level = meta.log_level().or_else(|| self.desk.clients.log_level());
        meta.retain(|key, _| {
            let is_ours = key == "progressToken" || key.starts_with("memwarden/");
            !is_ours && !key.starts_with("io.modelcontextprotocol/")
        });
        if let Some(caller) = caller.filter(|_| !self.has_session()) {
            meta.set_client_capabilities(caller.capabilities.clone());
            level.into_iter().for_each(|level| meta.set_log_level(level));
        }
        meta
    }

    fn failure(&self, error: ServiceError) -> Failure {
        match error {
            ServiceError::McpError(error) => Failure::Refused(error),
            ServiceError::TransportClosed => self.fault("stopped before it answered"),
            ServiceError::TransportSend(_) => {
                Failure::Silent(self.fault("cannot be reached").to_string())
            }
            _ => self.unexpected(),
        }
    }

    /// Passes on what the server sends on a stream of notifications, until `stop` or the end.
    pub async fn listen(
        &self,
        filter: SubscriptionFilter,
        stop: CancellationToken,
    ) -> Result<(), ErrorData> {
        let mut stream = self.peer.listen(filter).await.map_err(|error| self.failure(error))?;
        let desk = self.desk.clone();
        tokio::spawn(stop.run_until_cancelled_owned(async move {
            while let Ok(Some(mut notification)) = stream.next().await {
                notification.get_meta_mut().clear();
                desk.hear(notification);
            }
        }));
        Ok(())
    }

    pub async fn subscribe(&self, uri: &str, timeout: Duration) -> Result<(), ErrorData> {
        if self.has_session() {
            let request = SubscribeRequest::new(SubscribeRequestParams::new(uri));
            self.request(request.into(), None, timeout).await?;
            return Ok(());
        }
        let (mut filter, stop) = (SubscriptionFilter::default(), self.desk.ended.child_token());
        filter.resource_subscriptions = Some(vec![uri.into()]);
        let listening = tokio::time::timeout(timeout, self.listen(filter, stop.clone()));
        listening.await.map_err(|_| self.fault("gave no answer"))??;
        self.desk.streams.lock().push((uri.into(), stop.drop_guard()));
        Ok(())
    }

    pub async fn unsubscribe(&self, uri: &str, timeout: Duration) {
        self.desk.streams.lock().retain(|(streamed, _)| streamed != uri);
        if self.has_session() {
            let request = UnsubscribeRequest::new(UnsubscribeRequestParams::new(uri));
            // If it fails, updates still come, and no client is sent them.
            let _ = self.request(request.into(), None, timeout).await;
        }
    }
}
