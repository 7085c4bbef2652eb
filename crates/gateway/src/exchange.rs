//! One request for a reply: report the prompt, ask the provider, and release what `host` allows.

use std::{sync::Arc, time::Duration};

use axum::{
    body::{Body, Bytes},
    http::{
        StatusCode,
        header::{CONTENT_ENCODING, CONTENT_LENGTH, CONTENT_TYPE},
        request::Parts,
    },
    response::Response,
};
use futures::{
    FutureExt,
    future::{BoxFuture, Shared},
};
use memwarden::{
    Decision,
    host::{Found, Release, Released, Reply, Thread, Ticket},
};
use serde_json::Value;
use tokio::{sync::mpsc, time::Instant};

use crate::{
    Gateway, Result, caller,
    dialect::{Dialect, Json, bad_reply, check_numbers, parse, refusal},
    reply::Written,
    request::Request,
    stream, upstream,
};

/// A larger request is not parsed on a thread that serves connections.
const SMALL: usize = 1 << 20;
/// How often a wait looks in the store, for an answer that another process recorded.
const POLL: Duration = Duration::from_millis(400);

/// The way to the client. It closes when the client has gone.
pub type Client = mpsc::Sender<Bytes>;

/// A prompt that is on record.
pub struct Reported {
    found: Found,
    step: String,
}

pub struct Exchange {
    gateway: Arc<Gateway>,
    pub dialect: Dialect,
    reported: Shared<BoxFuture<'static, Result<Arc<Reported>>>>,
    conversation: Option<String>,
    stores: bool,
}

pub async fn run(
    gateway: Arc<Gateway>,
    dialect: Dialect,
    thread: Thread,
    mut head: Parts,
    body: Body,
) -> Result<Response> {
    let server = &gateway.server;
    let (name, body) =
        (caller::session(&head.headers)?, server.receive(&head.headers, body).await?);
    let request = Arc::new(match body.len() {
        ..SMALL => Request::new(dialect, body)?,
        _ => server.work(move || Request::new(dialect, body)).await?,
    });
    let is_early =
        server.warden().host(thread.clone()).only_reads(&request.beside)? && request.kept.is_none();
    let (streams, conversation, stores) =
        (request.streams, request.conversation.clone(), request.stores);
    let early = is_early.then(|| request.outgoing(&[], &[])).transpose()?;

    let own = gateway.clone();
    let report = move || {
        let found = own.server.warden().find(thread, &request.clues(name)?)?;
        let prepared = own.report(&request, &found)?;
        if prepared.begun.blocked.is_some() {
            let why = "the screen has blocked the last message; keep it out of the history";
            return Err(refusal(StatusCode::BAD_REQUEST, "blocked", why));
        }
        let body =
            (!is_early).then(|| request.outgoing(&found.calls, &prepared.memories)).transpose()?;
        Ok((Arc::new(Reported { found, step: prepared.step }), body))
    };
    let own = gateway.clone();
    let report = async move { own.server.work(report).await };
    let (reported, body) = match early {
        Some(body) => {
            let report = tokio::spawn(report);
            (async { Ok(report.await??.0) }.boxed(), Some(body))
        }
        None => report.await.map(|(reported, body)| (async { Ok(reported) }.boxed(), body))?,
    };
    let exchange = Exchange {
        gateway: gateway.clone(),
        dialect,
        reported: reported.shared(),
        conversation,
        stores,
    };

    head.headers.remove(CONTENT_LENGTH);
    head.headers.remove(CONTENT_ENCODING);
    let (mut reply, body) =
        exchange.unless_failed(gateway.options.upstream.send(&head, body.map(Into::into))).await?;
    if !reply.status.is_success() {
        return Ok(Response::from_parts(reply, Body::new(body)));
    }
    let kind =
        reply.headers.get(CONTENT_TYPE).and_then(|kind| kind.to_str().ok()).unwrap_or_default();
    let (client, mut receiver) = mpsc::channel(8);
    if kind.contains("event-stream") || (streams && !kind.contains("json")) {
        reply.headers.remove(CONTENT_LENGTH);
        tokio::spawn(stream::relay(exchange, body, client));
        let pieces = futures::stream::poll_fn(move |task| {
            receiver.poll_recv(task).map(|piece| piece.map(Ok::<_, std::convert::Infallible>))
        });
        return Ok(Response::from_parts(reply, Body::from_stream(pieces)));
    }
    let bytes = exchange.unless_failed(upstream::whole(&mut reply, body)).await?;
    let written = parse(&bytes).map_err(|_| bad_reply("is not plain JSON"))?;
    // In a task of its own, which tidies up if the client goes and takes `receiver` with it.
    let settled = tokio::spawn(async move {
        let delivered = exchange.settle(written.clone(), &client).await?;
        if delivered == written {
            return Ok(bytes);
        }
        // The numbers of a call that is left out do not matter.
        let kept = delivered.to_string();
        check_numbers(&bytes, &kept).map(|()| Bytes::from(kept))
    });
    Ok(Response::from_parts(reply, settled.await??.into()))
}

pub fn gone() -> memwarden_server::Refusal {
    refusal(StatusCode::REQUEST_TIMEOUT, "cancelled", "the client has gone")
}

impl Exchange {
    /// Waits for the provider, but not once the prompt has failed to go on record.
    pub async fn unless_failed<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        tokio::select! {
            biased;
            Err(refusal) = self.reported.clone() => Err(refusal),
            done = work => done,
        }
    }

    /// The reply that the client may have, once its held calls are answered or the wait is over.
    pub async fn settle(&self, body: Value, client: &Client) -> Result<Value> {
        let (reported, wait) = (self.reported.clone().await?, self.gateway.options.wait);
        let id = body.text("id");
        let own = (self.stores && !id.is_empty()).then(|| id.to_owned());
        let kept = own.into_iter().chain(self.conversation.clone()).collect();
        let (written, messages) = Written::new(self.dialect, body)?;
        let release = Release {
            reply: Reply::new(&reported.step, messages),
            kept,
            is_patient: !wait.is_zero(),
        };

        let (mut release, mut released) = self.release(&reported, (written, release), true).await?;
        let deadline = Instant::now() + wait;
        loop {
            if let Some(reply) = released.reply {
                return Ok(reply.body);
            }
            let asked = held(&released);
            tokio::select! {
                answered = self.answered(asked, deadline) => answered?,
                () = client.closed() => {}
            }
            if client.is_closed() {
                // An approval is then left for the next attempt.
                let (own, thread) = (self.gateway.clone(), reported.found.thread.clone());
                let abandon =
                    move || Ok(own.server.steps(thread, |host| host.abandon(&released.calls))?);
                return self.gateway.server.work(abandon).await.and(Err(gone()));
            }
            release.1.is_patient = false;
            (release, released) = self.release(&reported, release, false).await?;
        }
    }

    async fn release(
        &self,
        reported: &Arc<Reported>,
        (written, release): (Written, Release),
        is_first: bool,
    ) -> Result<((Written, Release), Released<Written>)> {
        let (own, reported) = (self.gateway.clone(), reported.clone());
        let job = move || {
            let released = own.server.steps(reported.found.thread.clone(), |host| {
                host.release(&reported.found, &release, |notices| {
                    let delivered = written.without(notices);
                    let messages = delivered.messages();
                    (delivered, messages)
                })
            })?;
            if is_first {
                released.warnings.iter().for_each(|warning| tracing::warn!(warning));
                for call in held(&released) {
                    // Never in the reply: whoever has the link can approve, and replies return to the model.
                    let link = own.server.link(&call).ok().flatten();
                    let (session, call) = (call.session.as_str(), call.call.as_str());
                    tracing::warn!(session, call, link, "a call is held");
                }
            }
            Ok(((written, release), released))
        };
        self.gateway.server.work(job).await
    }

    /// Ends once none of these calls has an open question, or at the deadline.
    async fn answered(&self, asked: Vec<Ticket>, deadline: Instant) -> Result<()> {
        let server = &self.gateway.server;
        let Some(session) = asked.first().map(|call| call.session.clone()) else { return Ok(()) };
        while let Some(left) = deadline.checked_duration_since(Instant::now())
            && server.pause(&session, left.min(POLL)).await
        {
            let (warden, session) = (server.warden().clone(), session.clone());
            let open = server.work(move || Ok(warden.waiting(&session)?)).await?;
            if !open.iter().any(|open| asked.iter().any(|call| call.call == open.call)) {
                break;
            }
        }
        Ok(())
    }
}

fn held<T>(released: &Released<T>) -> Vec<Ticket> {
    let verdicts = released.calls.iter().filter_map(|call| call.verdict.as_ref());
    verdicts.filter(|one| one.decision == Decision::Confirm).map(|one| one.event.clone()).collect()
}
