//! A streamed reply. Text passes as it comes. The pieces of a call never do: a call that is released is
//! written anew from what was decided, so that no client can put the pieces together in another way.

mod chat;
mod messages;
mod responses;

use std::{pin::pin, time::Duration};

use futures::{Stream, StreamExt};
use http_body_util::{BodyExt, Limited};
use memwarden_server::Refusal;
use memwarden_wire::providers::has_call;
use serde_json::Value;
use sse_stream::{Sse, SseStream};
use tokio::time::{Instant, timeout, timeout_at};

use crate::{
    Result,
    dialect::{Dialect, Json, bad_reply, check_numbers, parse},
    exchange::{Client, Exchange, gone},
    upstream::REPLY_BYTES,
};

/// The longest that a client hears nothing.
const QUIET: Duration = Duration::from_secs(2);
/// How long the provider gets to end its stream after the last event, so that its connection can be used again.
const LINGER: Duration = Duration::from_secs(1);

struct Event {
    name: Option<String>,
    data: String,
    json: Value,
}

enum Flow {
    More,
    /// The reply is whole.
    Done,
    /// The provider has sent an error, and the client has it.
    Failed,
}

/// Puts a reply together from its events, and passes on those that need no decision.
trait Assembler: Send {
    fn take(&mut self, event: Event, out: &mut Out) -> Result<Flow>;

    /// Whether the reply is whole although its stream has ended without saying so.
    fn is_whole(&self) -> bool {
        false
    }

    /// The reply, as it would be without a stream.
    fn written(&mut self) -> Result<Value>;

    /// Writes the rest of the stream, for the reply that the client may have.
    fn finish(&mut self, delivered: Value, out: &mut Out);
}

/// Events on their way to the client.
struct Out {
    dialect: Dialect,
    text: String,
    /// The next `sequence_number` of Responses.
    number: u64,
}

fn malformed() -> Refusal {
    bad_reply("is a malformed stream")
}

impl Event {
    /// Refuses an event with a call where its protocol has none.
    fn without_calls(self) -> Result<Self> {
        if has_call(&self.json) {
            Err(bad_reply("has a call that cannot be read"))
        } else {
            Ok(self)
        }
    }
}

impl Out {
    fn write(&mut self, name: Option<&str>, data: &str) {
        self.text.extend(name.into_iter().flat_map(|name| ["event: ", name, "\n"]));
        self.text.extend(data.split('\n').flat_map(|line| ["data: ", line, "\n"]));
        self.text.push('\n');
    }

    /// An event as it came.
    fn pass(&mut self, event: &Event) {
        self.number =
            event.json.at("sequence_number").as_u64().unwrap_or(self.number).saturating_add(1);
        self.write(event.name.as_deref(), &event.data);
    }

    /// An event that is new, changed or late.
    fn add(&mut self, mut event: Value) {
        if self.dialect == Dialect::Responses {
            event.set("sequence_number", self.number);
            self.number = self.number.saturating_add(1);
        }
        let is_name = |name: &&str| self.dialect != Dialect::Chat && !name.contains(['\r', '\n']);
        let name = event.at("type").as_str().filter(is_name);
        self.write(name, &event.to_string());
    }

    fn error(&mut self, refusal: &Refusal) {
        let mut event = self.dialect.error(refusal);
        if self.dialect == Dialect::Responses {
            // The SDKs' types have these at the top, but they raise only for `error`.
            for key in ["message", "code", "param"] {
                event.set(key, event.at("error").at(key).clone());
            }
            event.set("type", "error");
        }
        self.add(event);
    }
}

/// The client's end of a stream.
struct Line {
    client: Client,
    out: Out,
    heard: Instant,
}

impl Line {
    async fn flush(&mut self) -> Result<()> {
        if !self.out.text.is_empty() {
            self.client
                .send(std::mem::take(&mut self.out.text).into())
                .await
                .map_err(|_| gone())?;
            self.heard = Instant::now();
        }
        Ok(())
    }

    /// Keeps the stream alive until `work` is done.
    async fn during<T>(&mut self, work: impl Future<Output = Result<T>>) -> Result<T> {
        let mut work = pin!(work);
        loop {
            if let Ok(done) = timeout_at(self.heard + QUIET, &mut work).await {
                return done;
            }
            let ping = match self.out.dialect {
                Dialect::Messages => "event: ping\ndata: {\"type\": \"ping\"}\n\n",
                _ => ": keep-alive\n\n",
            };
            // A client that is behind, or has gone, needs none.
            let _ = self.client.try_send(ping.into());
            self.heard = Instant::now();
        }
    }
}

pub async fn relay(exchange: Exchange, body: reqwest::Body, client: Client) {
    let mut events =
        pin!(SseStream::new(Limited::new(body, REPLY_BYTES).map_err(std::io::Error::other)));
    let out = Out { dialect: exchange.dialect, text: String::new(), number: 0 };
    let mut line = Line { client, out, heard: Instant::now() };
    let outcome = pump(&exchange, &mut events, &mut line).await;
    if let Err(refusal) = &outcome
        && !line.client.is_closed()
    {
        line.out.error(refusal);
    }
    let flushed = line.flush().await;
    drop(line);
    if outcome.and(flushed).is_ok() {
        let _ = timeout(LINGER, events.next()).await;
    }
}

async fn pump(
    exchange: &Exchange,
    events: &mut (impl Stream<Item = std::result::Result<Sse, sse_stream::Error>> + Unpin),
    line: &mut Line,
) -> Result<()> {
    let mut reply: Box<dyn Assembler> = match exchange.dialect {
        Dialect::Chat => Box::<chat::Chat>::default(),
        Dialect::Responses => Box::<responses::Responses>::default(),
        Dialect::Messages => Box::<messages::Messages>::default(),
    };
    let client = line.client.clone();
    loop {
        let next = async {
            tokio::select! {
                event = events.next() => Ok(event),
                () = client.closed() => Err(gone()),
            }
        };
        let event = match line.during(exchange.unless_failed(next)).await? {
            Some(Ok(event)) => event,
            None if reply.is_whole() => break,
            None | Some(Err(sse_stream::Error::Body(_))) => {
                return Err(bad_reply("is cut off or too large"));
            }
            Some(Err(_)) => return Err(malformed()),
        };
        let Some(data) = event.data.filter(|data| !data.trim().is_empty()) else { continue };
        let json = match data.trim() {
            "[DONE]" if exchange.dialect == Dialect::Chat => break,
            json => parse(json.as_bytes()).ok().filter(Value::is_object).ok_or_else(malformed)?,
        };
        if has_call(&json) {
            check_numbers(data.as_bytes(), &json.to_string())?;
        }
        match reply.take(Event { name: event.event, data, json }, &mut line.out)? {
            Flow::More => line.flush().await?,
            Flow::Done => break,
            Flow::Failed => return Ok(()),
        }
    }
    let written = reply.written()?;
    let delivered = line.during(Box::pin(exchange.settle(written, &client))).await?;
    reply.finish(delivered, &mut line.out);
    Ok(())
}
