//! The server that a client talks to.

use std::{collections::HashMap, sync::Arc};

use futures::future::join_all;
use parking_lot::Mutex;
use rmcp::{
    ErrorData, RoleServer, ServerHandler,
    model::{
        CallToolRequestParams, CallToolResponse, ClientNotification, CompleteRequest,
        CompleteRequestParams, CompleteResult, CustomNotification, DiscoverResult,
        GetPromptRequestParams, GetPromptResponse, InitializeRequestParams, InitializeResult,
        ListPromptsResult, ListResourceTemplatesResult, ListResourcesResult, ListToolsResult,
        PaginatedRequestParams, ProtocolVersion, ReadResourceRequestParams, ReadResourceResponse,
        Reference, RootsListChangedNotification, ServerConfig, ServerNotification, ServerResult,
        SetLevelRequestParams, SubscribeRequestParams, SubscriptionFilter, Tool,
        UnsubscribeRequestParams,
    },
    service::{NotificationContext, RequestContext, SubscriptionContext},
};
use tokio_util::sync::CancellationToken;

use crate::{
    exchange::{Caller, Round},
    hub::Hub,
    protocol,
    upstream::{Subscription, is_extension},
};

type Context = RequestContext<RoleServer>;
type Answer<T> = Result<T, ErrorData>;

/// One client's connection, or one request of a client that has no session.
pub struct Handler {
    hub: Arc<Hub>,
    subscriptions: Arc<Mutex<HashMap<String, Subscription>>>,
    gone: CancellationToken,
}

impl Drop for Handler {
    fn drop(&mut self) {
        self.gone.cancel();
    }
}

macro_rules! page {
    ($result:ident, $page:expr) => {{
        let (items, next_cursor) = $page;
        Ok($result { next_cursor, ..$result::with_all_items(items) })
    }};
}

/// Runs a request that may take several rounds, and gives its result the method's own type.
macro_rules! exchange {
    ($self:ident, $part:expr, $method:ident($params:ident, $context:ident) -> $response:ident($result:ident)) => {{
        let (state, responses) = ($params.request_state.take(), $params.input_responses.take());
        let round = Round::new((stringify!($method), &$params), state, responses)?;
        let part = $part.clone();
        match $self.exchange(&$context, round, |caller| part.$method($params, caller)).await? {
            ServerResult::$result(result) => Ok($response::Complete(result)),
            ServerResult::InputRequiredResult(result) => Ok($response::InputRequired(result)),
            _ => Err(protocol::rpc_error("the result is that of another method")),
        }
    }};
}

fn cursor(params: Option<&PaginatedRequestParams>) -> Option<&str> {
    params?.cursor.as_deref()
}

impl Handler {
    pub fn new(hub: Arc<Hub>) -> Self {
        Self { hub, subscriptions: Arc::default(), gone: CancellationToken::new() }
    }

    /// Without sessions, any request may be a client's first.
    fn met(&self, context: &Context) -> &Arc<Hub> {
        let version = context.protocol_version().unwrap_or(ProtocolVersion::LATEST_WITH_INITIALIZE);
        self.hub.clients.meet(version, context.client_capabilities().unwrap_or_default());
        &self.hub
    }

    async fn exchange<F>(
        &self,
        context: &Context,
        round: Round,
        work: impl FnOnce(Caller) -> F,
    ) -> Answer<ServerResult>
    where
        F: Future<Output = Answer<ServerResult>> + Send + 'static,
    {
        let hub = self.met(context);
        let capabilities = hub.clients.lent(context.client_capabilities().unwrap_or_default());
        hub.exchanges.run(context, capabilities, round, work).await
    }

    async fn tell_servers(&self, notification: ClientNotification) {
        let links: Vec<_> = self.hub.upstreams.iter().filter_map(|up| up.current()).collect();
        let with_sessions = links.iter().filter(|link| link.has_session());
        join_all(with_sessions.map(|link| link.peer().send_notification(notification.clone())))
            .await;
    }
}

impl ServerHandler for Handler {
    fn get_info(&self) -> ServerConfig {
        self.hub.greeting()
    }

    async fn initialize(
        &self,
        request: InitializeRequestParams,
        context: Context,
    ) -> Answer<InitializeResult> {
        let version = self.negotiate_initialize(&request)?.protocol_version;
        self.hub.clients.meet(version, request.capabilities.clone());
        context.peer.set_peer_info(request.clone());
        self.hub.start().await;
        self.negotiate_initialize(&request)
    }

    async fn discover(&self, context: Context) -> Answer<DiscoverResult> {
        self.met(&context).start().await;
        let versions = self.supported_protocol_versions().into_owned();
        Ok(DiscoverResult::from_server_info(versions, self.get_info()))
    }

    async fn on_initialized(&self, context: NotificationContext<RoleServer>) {
        self.hub.clients.set_session(context.peer.clone());
        let (mut notices, subscriptions) = (self.hub.clients.notices(), self.subscriptions.clone());
        let can = self.hub.greeting().capabilities;
        tokio::spawn(self.gone.clone().run_until_cancelled_owned(async move {
            while let Some(notice) = notices.next().await {
                let is_wanted = match &notice {
                    ServerNotification::ResourceUpdatedNotification(update) => {
                        // A server may report a change to a part of what was subscribed to.
                        subscriptions.lock().keys().any(|uri| update.params.uri.starts_with(uri))
                    }
                    ServerNotification::PromptListChangedNotification(_) => can.prompts.is_some(),
                    ServerNotification::ResourceListChangedNotification(_) => {
                        can.resources.is_some()
                    }
                    _ => true,
                };
                if is_wanted {
                    let _ = context.peer.send_notification(notice).await;
                }
            }
        }));
    }

    async fn list_tools(
        &self,
        params: Option<PaginatedRequestParams>,
        context: Context,
    ) -> Answer<ListToolsResult> {
        page!(ListToolsResult, self.met(&context).tools.list(cursor(params.as_ref())).await?)
    }

    fn get_tool(&self, name: &str) -> Option<Tool> {
        self.hub.tools.find(name).map(|offered| offered.shown.clone())
    }

    async fn call_tool(
        &self,
        mut params: CallToolRequestParams,
        context: Context,
    ) -> Answer<CallToolResponse> {
        exchange!(self, self.hub, call_tool(params, context) -> CallToolResponse(CallToolResult))
    }

    async fn list_prompts(
        &self,
        params: Option<PaginatedRequestParams>,
        context: Context,
    ) -> Answer<ListPromptsResult> {
        page!(ListPromptsResult, self.met(&context).prompts.list(cursor(params.as_ref())).await?)
    }

    async fn get_prompt(
        &self,
        mut params: GetPromptRequestParams,
        context: Context,
    ) -> Answer<GetPromptResponse> {
        exchange!(self, self.hub.prompts, get_prompt(params, context) -> GetPromptResponse(GetPromptResult))
    }

    async fn list_resources(
        &self,
        params: Option<PaginatedRequestParams>,
        context: Context,
    ) -> Answer<ListResourcesResult> {
        page!(
            ListResourcesResult,
            self.met(&context).resources.merged(cursor(params.as_ref())).await?
        )
    }

    async fn list_resource_templates(
        &self,
        params: Option<PaginatedRequestParams>,
        context: Context,
    ) -> Answer<ListResourceTemplatesResult> {
        let templates = self.met(&context).resources.merged(cursor(params.as_ref())).await?;
        page!(ListResourceTemplatesResult, templates)
    }

    async fn read_resource(
        &self,
        mut params: ReadResourceRequestParams,
        context: Context,
    ) -> Answer<ReadResourceResponse> {
        exchange!(self, self.hub.resources, read_resource(params, context) -> ReadResourceResponse(ReadResourceResult))
    }

    async fn complete(
        &self,
        mut params: CompleteRequestParams,
        context: Context,
    ) -> Answer<CompleteResult> {
        let hub = self.met(&context);
        let upstream = match &mut params.r#ref {
            Reference::Prompt(prompt) => {
                let (upstream, own_name) = hub.prompts.owner(&prompt.name).await?;
                prompt.name = own_name;
                upstream
            }
            Reference::Resource(template) => hub.resources.owner(&template.uri).await?,
            _ => return Ok(CompleteResult::default()),
        };
        let link = upstream.link().await?;
        if link.can().completions.is_none() {
            return Ok(CompleteResult::default());
        }
        let request = upstream.request(&link, CompleteRequest::new(params), None);
        match context.ct.run_until_cancelled(request).await.ok_or_else(protocol::cancelled)?? {
            ServerResult::CompleteResult(result) => Ok(result),
            _ => Err(link.unexpected().into()),
        }
    }

    async fn set_level(&self, params: SetLevelRequestParams, _: Context) -> Answer<()> {
        self.hub.clients.set_log_level(params.level);
        let setting = self.hub.upstreams.iter().map(|upstream| async {
            if let Some(link) = upstream.current() {
                upstream.set_level(&link, params.level).await;
            }
        });
        join_all(setting).await;
        Ok(())
    }

    async fn subscribe(&self, params: SubscribeRequestParams, _: Context) -> Answer<()> {
        let upstream = self.hub.resources.owner(&params.uri).await?;
        let subscription = upstream.subscribe(&params.uri).await?;
        self.subscriptions.lock().insert(params.uri, subscription);
        Ok(())
    }

    async fn unsubscribe(&self, params: UnsubscribeRequestParams, _: Context) -> Answer<()> {
        self.subscriptions.lock().remove(&params.uri);
        Ok(())
    }

    fn accepted_subscription_filter(
        &self,
        asked: &SubscriptionFilter,
    ) -> Option<SubscriptionFilter> {
        Some(asked.clone())
    }

    async fn listen(&self, context: SubscriptionContext) -> Answer<()> {
        let hub = self.met(context.request_context());
        let mut notices = hub.clients.notices();
        let passing = async {
            let mut subscriptions = Vec::new();
            for uri in context.accepted().resource_subscriptions.iter().flatten() {
                // A resource that no server has is never updated.
                if let Ok(upstream) = hub.resources.owner(uri).await {
                    subscriptions.extend(upstream.subscribe(uri).await);
                }
            }
            while let Some(notice) = notices.next().await {
                // The sink refuses what this client did not ask for.
                let _ = context.sink().send(notice).await;
            }
        };
        context.request_context().ct.run_until_cancelled(passing).await;
        Ok(())
    }

    async fn on_roots_list_changed(&self, _: NotificationContext<RoleServer>) {
        self.tell_servers(RootsListChangedNotification::default().into()).await;
    }

    async fn on_custom_notification(
        &self,
        notification: CustomNotification,
        _: NotificationContext<RoleServer>,
    ) {
        // A `tools/call` without an id is a notification too, and a careless server would run it.
        if is_extension(&notification.method) {
            self.tell_servers(notification.into()).await;
        }
    }
}
