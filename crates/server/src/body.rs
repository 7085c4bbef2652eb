//! Receiving a request's body within bounds of size, time and memory.

use std::{collections::BTreeSet, io::Write, sync::Arc, time::Duration};

use axum::{
    body::{Body, Bytes, HttpBody},
    http::{HeaderMap, StatusCode, header::CONTENT_ENCODING},
};
use flate2::write::{MultiGzDecoder, ZlibDecoder};
use http_body_util::BodyExt;
use memwarden::{
    Limits,
    trace::{RefusedRead, Scanner},
};
use tokio::{
    sync::{OwnedSemaphorePermit, Semaphore},
    task::yield_now,
    time::{Instant, timeout_at},
};

use crate::{problem::Problem, tokens::Role};

/// A body up to this size needs no share of a budget, and does not queue behind larger ones.
pub(crate) const ORDINARY: usize = 64 << 10;
/// The bytes that larger bodies may take between them.
const BUDGET: usize = 64 << 20;
/// How many times the limit a compressed body is decoded to, in search of its reads.
const INFLATION: usize = 4;
const WHOLE_TIME: Duration = Duration::from_secs(30);
const PAUSE: Duration = Duration::from_secs(10);
/// The pause that is borne once the request is known to be refused.
const PAUSE_WHEN_REFUSED: Duration = Duration::from_millis(500);

/// Agents have their own, so that none can use up the hosts'.
pub(crate) struct Budgets {
    agents: Arc<Semaphore>,
    others: Arc<Semaphore>,
}

impl Default for Budgets {
    fn default() -> Self {
        Self { agents: Semaphore::new(BUDGET).into(), others: Semaphore::new(BUDGET).into() }
    }
}

impl Budgets {
    pub fn of(&self, role: Role) -> &Arc<Semaphore> {
        if role == Role::Agent { &self.agents } else { &self.others }
    }
}

/// How many bytes a body may have once it is decoded, and which of the policy's limits says so.
#[derive(Clone, Copy)]
pub(crate) struct Limit(usize, &'static str);

impl Limit {
    pub fn event(limits: &Limits) -> Self {
        Self(limits.event_bytes, "limits.event_bytes")
    }

    /// A transcript has images and old turns beside what its session holds, so a policy only raises this.
    pub fn transcript(limits: &Limits) -> Self {
        Self(limits.session_bytes.max(Limits::default().session_bytes), "limits.session_bytes")
    }

    fn passed(self) -> Problem {
        let Self(bytes, name) = self;
        let detail =
            format!("the request is past the limit of {bytes} bytes (`{name}` in the policy)");
        Problem::too_large(detail).field(name)
    }
}

pub(crate) struct Received {
    pub bytes: Bytes,
    _shares: Vec<OwnedSemaphorePermit>,
}

/// A body that was not kept, and the reads that it may have reported.
pub(crate) struct Refused {
    pub problem: Problem,
    pub reads: BTreeSet<RefusedRead>,
}

pub(crate) async fn receive(
    headers: &HeaderMap,
    body: Body,
    limit: Limit,
    budget: &Arc<Semaphore>,
) -> Result<Received, Refused> {
    let (mut pieces, most) = (Pieces::new(headers, body, limit), limit.0);
    let (mut bytes, mut shares) = (Vec::new(), Vec::new());
    let problem = loop {
        if bytes.len() as u64 + pieces.body.size_hint().lower() > most as u64 {
            break limit.passed();
        }
        let piece = match pieces.next(PAUSE).await {
            Ok(Some(piece)) => piece,
            Ok(None) => return Ok(Received { bytes: bytes.into(), _shares: shares }),
            Err(problem) => break problem,
        };
        bytes.extend_from_slice(&piece);
        // A limit above the budget lets one body have all of it.
        if (ORDINARY + 1..=BUDGET.min(most)).contains(&bytes.len()) {
            let size = u32::try_from(piece.len()).unwrap_or(u32::MAX);
            match budget.clone().try_acquire_many_owned(size) {
                Ok(share) => shares.push(share),
                Err(_) => break Problem::overloaded(),
            }
        }
    };
    // The session may be named at the very end, and a client reads no answer until it has sent it all.
    let mut scanner = Scanner::default();
    scan(&mut scanner, &bytes).await;
    drop((bytes, shares));
    while let Ok(Some(piece)) = pieces.next(PAUSE_WHEN_REFUSED).await {
        scan(&mut scanner, &piece).await;
    }
    Err(Refused { problem, reads: scanner.finish() })
}

impl Received {
    /// The reads in a body that arrived whole, and is refused all the same.
    pub async fn reads(&self) -> BTreeSet<RefusedRead> {
        let mut scanner = Scanner::default();
        scan(&mut scanner, &self.bytes).await;
        scanner.finish()
    }
}

/// Lets other requests run in between.
async fn scan(scanner: &mut Scanner, bytes: &[u8]) {
    for piece in bytes.chunks(16 << 10) {
        scanner.feed(piece);
        yield_now().await;
    }
}

pub(crate) fn without_bom(bytes: &[u8]) -> &[u8] {
    bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes)
}

/// A body's bytes, decoded. After a fault in its encoding, the rest comes as it was sent.
struct Pieces {
    body: Body,
    deadline: Instant,
    /// The encoding that the request declares, until the body's first byte has been seen.
    declared: Option<String>,
    decoder: Option<Decoder>,
    undecoded: Bytes,
    /// How many more bytes the decoder may give.
    room: usize,
}

enum Decoder {
    Gzip(MultiGzDecoder<Vec<u8>>),
    Zlib(ZlibDecoder<Vec<u8>>),
}

impl Pieces {
    fn new(headers: &HeaderMap, body: Body, limit: Limit) -> Self {
        let declared = headers.get(CONTENT_ENCODING).map(|name| name.to_str().unwrap_or("?"));
        Self {
            body,
            deadline: Instant::now() + WHOLE_TIME,
            declared: Some(declared.unwrap_or_default().to_ascii_lowercase()),
            decoder: None,
            undecoded: Bytes::new(),
            room: limit.0.saturating_mul(INFLATION),
        }
    }

    async fn next(&mut self, pause: Duration) -> Result<Option<Bytes>, Problem> {
        while self.undecoded.is_empty() {
            let Some(frame) = self.frame(pause).await? else {
                let is_whole = self.decoder.take().is_none_or(Decoder::finish);
                return if is_whole { Ok(None) } else { Err(undecodable()) };
            };
            self.undecoded = frame;
        }
        if let Some(declared) = self.declared.take() {
            self.decoder = Decoder::of(&declared, &self.undecoded)?;
        }
        let Some(decoder) = &mut self.decoder else {
            return Ok(Some(std::mem::take(&mut self.undecoded)));
        };
        yield_now().await;
        // A byte decodes to a thousand at most.
        let input = self.undecoded.slice(..self.undecoded.len().min(256));
        let (decoded, is_sound) = decoder.decode(&input);
        self.room = self.room.saturating_sub(decoded.len());
        if is_sound {
            self.undecoded = self.undecoded.slice(input.len()..);
        } else {
            self.undecoded = [&decoded[..], &self.undecoded].concat().into();
        }
        if !is_sound || self.room == 0 {
            self.decoder = None;
        }
        if is_sound { Ok(Some(decoded.into())) } else { Err(undecodable()) }
    }

    async fn frame(&mut self, pause: Duration) -> Result<Option<Bytes>, Problem> {
        let now = Instant::now();
        match timeout_at(self.deadline.min(now + pause), self.body.frame()).await {
            Ok(None) => Ok(None),
            Ok(Some(Ok(frame))) if now < self.deadline => {
                Ok(Some(frame.into_data().unwrap_or_default()))
            }
            Ok(Some(Err(_))) => Err(Problem::malformed("the request was cut off")),
            _ => {
                let detail = "the request came too slowly";
                Err(Problem::new(StatusCode::REQUEST_TIMEOUT, "timeout", detail))
            }
        }
    }
}

fn undecodable() -> Problem {
    Problem::invalid("Content-Encoding", "the compressed body is damaged or cut off")
}

impl Decoder {
    /// No JSON starts as gzip or zlib does, so the first byte settles it, whatever a proxy did to the header.
    fn of(declared: &str, start: &[u8]) -> Result<Option<Self>, Problem> {
        Ok(match (start.first(), declared) {
            (Some(0x1f), _) => Some(Self::Gzip(MultiGzDecoder::new(Vec::new()))),
            (Some(first), "deflate") if first & 0x0f == 8 => {
                Some(Self::Zlib(ZlibDecoder::new(Vec::new())))
            }
            (Some(b'{' | b'['), _) | (_, "" | "identity" | "gzip") => None,
            _ => {
                let detail = "a body may be plain, gzip, or deflate with its zlib header";
                let problem = Problem::new(StatusCode::UNSUPPORTED_MEDIA_TYPE, "malformed", detail);
                return Err(problem.field("Content-Encoding"));
            }
        })
    }

    /// What `input` decodes to, and whether all of it did.
    fn decode(&mut self, input: &[u8]) -> (Vec<u8>, bool) {
        let write = |to: &mut dyn Write| {
            let written = to.write_all(input);
            to.flush().and(written).is_ok()
        };
        let (is_sound, decoded) = match self {
            Self::Gzip(decoder) => (write(decoder), decoder.get_mut()),
            Self::Zlib(decoder) => (write(decoder), decoder.get_mut()),
        };
        (std::mem::take(decoded), is_sound)
    }

    /// Whether the body ended where its encoding does, with nothing held back.
    fn finish(self) -> bool {
        let rest = match self {
            Self::Gzip(decoder) => decoder.finish(),
            Self::Zlib(decoder) => decoder.finish(),
        };
        rest.is_ok_and(|rest| rest.is_empty())
    }
}
