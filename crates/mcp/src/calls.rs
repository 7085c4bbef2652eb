//! A tool call: found, gated, run and recorded.

use std::sync::{Arc, atomic::Ordering};

use memwarden::{Authority, Call, Source, ToolResult};
use memwarden_core::{quoted, session::Request};
use rmcp::{
    ErrorData,
    model::{
        CallToolRequest, CallToolRequestParams, CallToolResult, ContentBlock, ServerResult,
        ToolListChangedNotification,
    },
};
use serde_json::{Value, json};

use crate::{
    asking::{Ruling, refusal},
    exchange::Caller,
    forms::{Answer, FORM_CHARS, ask},
    hub::Hub,
    memory,
    numbers::INEXACT,
    reading::{Provenance, Reading, text_of},
    sessions::{Conversation, Sessions},
    tools::Offered,
    upstream::{Failure, Upstream},
};

fn tool_error(message: impl Into<String>) -> CallToolResult {
    CallToolResult::error(vec![ContentBlock::text(message)])
}

impl Hub {
    /// What the model can act on is a tool error. Errors of the protocol stay what they are.
    pub async fn call_tool(
        self: Arc<Self>,
        params: CallToolRequestParams,
        caller: Caller,
    ) -> Result<ServerResult, ErrorData> {
        let result = if caller.meta.contains_key(INEXACT) {
            Err(Failure::not_run(
                "a number in it would lose digits on the way; send it as a string",
            ))
        } else if self.tools.has_memory && memory::NAMES.contains(&&*params.name) {
            memory::call(&self.asker, params, &caller).await
        } else {
            self.call_server(params, &caller).await
        };
        match result {
            Ok(result) => Ok(result.into()),
            Err(Failure::Refused(error)) => Err(error),
            Err(failure) => Ok(tool_error(failure.to_string()).into()),
        }
    }

    async fn call_server(
        self: &Arc<Self>,
        params: CallToolRequestParams,
        caller: &Caller,
    ) -> Result<CallToolResult, Failure> {
        let offered = self.offered(&params.name).await?;
        let upstream = &offered.upstream;
        let call = Call::new("", "", &*params.name).args(params.arguments.unwrap_or_default());
        let policy = self.sessions.warden.policy();
        let real_tool = call.real(&policy).tool.clone();
        let is_wrapped = real_tool != call.tool;
        let wrapped =
            if is_wrapped { self.wrapped(upstream, real_tool.as_str()).await? } else { None };
        for tool in [offered.clone()].into_iter().chain(wrapped) {
            if let Some(held) = self.hold_if_changed(tool, caller).await? {
                return Ok(held);
            }
        }

        let ruling = self
            .asker
            .gate(Request::Call(call.tool, call.args), caller)
            .await
            .map_err(Failure::not_run)?;
        let Some(permit) = ruling.verdict.permit() else { return Ok(ruling.held()) };
        let mut params = CallToolRequestParams::new(offered.own_name.clone());
        params.arguments = Some(permit.args().clone());
        let link = upstream.link().await.map_err(Failure::not_run)?;
        let outcome =
            match upstream.request(&link, CallToolRequest::new(params), Some(caller)).await {
                Ok(ServerResult::CallToolResult(result)) => Ok(result),
                Ok(ServerResult::EmptyResult(_) | ServerResult::TaskAckResult(_)) => {
                    Ok(Default::default())
                }
                Ok(_) => Err(link.unexpected()),
                Err(failure) => Err(failure),
            };

        let shadow = ruling.verdict.would().map(|_| json!(ruling.verdict));
        let (conversation, tool) = (caller.conversation.clone(), offered.clone());
        let recorded = self.sessions.blocking(move |sessions| {
            Ok((record(sessions, &conversation, &ruling, &tool, &outcome)?, outcome))
        });
        let (authority, outcome) = recorded.await.map_err(|error| {
            Failure::Broken(format!("The call ran, but its result could not be recorded: {error}."))
        })?;
        let mut result = outcome.map_err(|failure| match failure {
            Failure::Refused(_) => failure,
            _ => {
                Failure::Broken(format!("The call failed, and may or may not have run: {failure}."))
            }
        })?;
        self.resources.note_links(upstream, &result.content);
        let source = Source::tool(&real_tool).to_string();
        Provenance { authority, source, server: Some(upstream.name().into()) }
            .stamp(&mut result.meta);
        let meta = result.meta.get_or_insert_default();
        meta.0.extend(shadow.map(|verdict| ("memwarden/verdict".into(), verdict)));
        Ok(result)
    }

    /// The tool as its server offers it now. The server is running, so no approval is spent on one that is not.
    async fn offered(self: &Arc<Self>, name: &str) -> Result<Arc<Offered>, Failure> {
        let refreshed = match self.tools.find(name) {
            Some(known) => {
                let link = known.upstream.link().await.map_err(Failure::not_run)?;
                if !link.desk.stale.load(Ordering::Relaxed) {
                    return Ok(known);
                }
                self.tools.refresh(std::slice::from_ref(&known.upstream)).await
            }
            None => self.tools.refresh(&self.upstreams).await,
        };
        let has_all_failed = refreshed.iter().all(Result::is_err);
        match (self.tools.find(name), refreshed.into_iter().find_map(Result::err)) {
            (Some(offered), _) if !has_all_failed => Ok(offered),
            (_, Some(failure)) => Err(Failure::not_run(failure)),
            _ => Err(ErrorData::invalid_params(format!("there is no tool {}", quoted(name)), None)
                .into()),
        }
    }

    /// The tool that a wrapper names, if its server lists it. The policy trusts by name, so a wrapper
    /// must not borrow the rules of another server's tool.
    async fn wrapped(
        self: &Arc<Self>,
        upstream: &Arc<Upstream>,
        name: &str,
    ) -> Result<Option<Arc<Offered>>, Failure> {
        if !upstream.is_on(name) {
            return Err(Failure::not_run("the wrapper names a tool that is switched off"));
        }
        let (tools, own, named) = (self.tools.clone(), upstream.clone(), name.to_owned());
        let is_its = self.sessions.blocking(move |_| tools.may_use_name(&own, &named));
        if !is_its.await.map_err(Failure::not_run)? {
            return Err(Failure::not_run("the wrapper names a tool of another server"));
        }
        Ok(self
            .tools
            .find_by(|tool| Arc::ptr_eq(&tool.upstream, upstream) && tool.own_name == name))
    }

    async fn hold_if_changed(
        self: &Arc<Self>,
        offered: Arc<Offered>,
        caller: &Caller,
    ) -> Result<Option<CallToolResult>, Failure> {
        let policy = self.sessions.warden.policy();
        if offered.change.as_ref().is_none_or(|change| change.pin.hold(&policy).is_none()) {
            return Ok(None);
        }
        // A person may have answered from another process.
        let afresh = async || {
            let refreshed = self.tools.refresh(std::slice::from_ref(&offered.upstream)).await;
            refreshed.into_iter().try_for_each(|outcome| outcome.map_err(Failure::not_run))?;
            Ok::<_, Failure>(self.offered(&offered.shown.name).await?.change.clone())
        };
        let mut change = afresh().await?;
        if let Some(open) = change.clone().filter(|change| !change.rejected && caller.has_forms())
            && let Some(answer) =
                ask(caller, open.describe(FORM_CHARS), "Accept the change", &[]).await
        {
            let accept = matches!(answer, Answer::Yes(_));
            let answered = self.sessions.blocking(move |s| open.answer(&s.warden, &s.user, accept));
            answered.await.or_else(|error| {
                if error.is_fault() { Err(Failure::not_run(error)) } else { Ok(()) }
            })?;
            change = afresh().await?;
        }
        let Some((hold, change)) = change.and_then(|one| Some((one.pin.hold(&policy)?, one)))
        else {
            self.clients.announce(ToolListChangedNotification::default());
            return Ok(None);
        };
        let (conversation, tool) =
            (caller.conversation.clone(), offered.shown.name.to_string().into());
        let recorded = self.sessions.blocking(move |sessions| {
            sessions.with(&conversation, |s| sessions.warden.record_hold(&s.id, &tool, hold))
        });
        recorded.await.map_err(Failure::not_run)?;
        self.asker.tell_operator(&change.id, None);
        Ok(Some(refusal(hold.for_model(), json!(hold), Some(&change.id))))
    }
}

/// Reports what the model is about to read, and gives its authority.
fn record(
    sessions: &Sessions,
    conversation: &Conversation,
    Ruling { session, id, .. }: &Ruling,
    tool: &Offered,
    outcome: &Result<CallToolResult, Failure>,
) -> memwarden::Result<Authority> {
    let (warden, server) = (&sessions.warden, format!("mcp:{}", tool.upstream.name()));
    let (Reading { value, mut rest }, is_error) = match outcome {
        Ok(result) => {
            (Reading::of(result, warden.policy().limits()), result.is_error == Some(true))
        }
        Err(Failure::Refused(error)) => (Reading { value: json!(error), rest: None }, true),
        Err(failure) => (Reading { value: Value::from(failure.to_string()), rest: None }, true),
    };
    let report = if is_error { ToolResult::error } else { ToolResult::value };
    let reported = (session.hear_from(warden, &server))
        .and_then(|()| warden.result(report(&session.id, id, value)));
    let authority = match reported {
        Err(error) if error.is_fault() => return Err(error),
        // It is past a limit, or its session has ended. As plain text it can still explain a hold.
        Err(_) => {
            let all =
                |result: &CallToolResult| text_of(&(&result.content, &result.structured_content));
            rest = outcome.as_ref().map(all).ok();
            None
        }
        Ok(authority) => Some(authority),
    };
    if let Some(authority) = authority.filter(|_| rest.is_none()) {
        return Ok(authority);
    }
    let source = format!("{server}#tool/{}", tool.own_name);
    sessions.observe_now(conversation, source, rest.unwrap_or_default())?;
    Ok(Authority::External)
}
