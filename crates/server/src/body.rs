//! Receiving a request's body within bounds of size, time and memory.

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use axum::{
    body::{Body, Bytes, HttpBody},
    http::StatusCode,
};
use http_body_util::BodyExt;
use memwarden::{SessionId, trace::Scanner};
use tokio::{
    sync::{OwnedSemaphorePermit, Semaphore},
    time::{Instant, timeout_at},
};

use crate::{Role, app::App, problem::Problem};

/// A body up to this size needs no share of a budget, and does not queue behind larger ones.
pub(crate) const ORDINARY: usize = 64 << 10;
/// The bytes that larger bodies may take between them.
const BUDGET: usize = 64 << 20;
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

pub(crate) struct Received {
    pub bytes: Bytes,
    _shares: Vec<OwnedSemaphorePermit>,
}

/// A body that was not kept, and the sessions whose reads it may have reported.
pub(crate) struct Refused {
    pub problem: Problem,
    pub readers: BTreeSet<SessionId>,
}

pub(crate) async fn receive(app: &App, role: Role, mut body: Body) -> Result<Received, Refused> {
    let limit = app.warden.policy().limits().event_bytes;
    let too_large = || {
        let name = "`limits.event_bytes` in the policy";
        Problem::too_large(format!("the request is past the limit of {limit} bytes ({name})"))
            .field("limits.event_bytes")
    };
    let budget = if role == Role::Agent { &app.budgets.agents } else { &app.budgets.others };
    let deadline = Instant::now() + WHOLE_TIME;
    let (mut bytes, mut shares) = (Vec::new(), Vec::new());
    let problem = loop {
        if bytes.len() as u64 + body.size_hint().lower() > limit as u64 {
            break too_large();
        }
        let piece = match next(&mut body, deadline, PAUSE).await {
            Ok(Some(piece)) => piece,
            Ok(None) => return Ok(Received { bytes: bytes.into(), _shares: shares }),
            Err(problem) => break problem,
        };
        bytes.extend_from_slice(&piece);
        // A limit above the budget lets one body have all of it.
        if (ORDINARY + 1..=BUDGET.min(limit)).contains(&bytes.len()) {
            let size = u32::try_from(piece.len()).unwrap_or(u32::MAX);
            match budget.clone().try_acquire_many_owned(size) {
                Ok(share) => shares.push(share),
                Err(_) => break app.overloaded("memory"),
            }
        }
    };
    // The session may be named at the very end, and a client reads no answer until it has sent it all.
    let mut scanner = Scanner::default();
    scan(&mut scanner, &bytes).await;
    drop((bytes, shares));
    while let Ok(Some(piece)) = next(&mut body, deadline, PAUSE_WHEN_REFUSED).await {
        scan(&mut scanner, &piece).await;
    }
    Err(Refused {
        problem,
        readers: scanner.finish().into_iter().map(|read| read.session).collect(),
    })
}

/// Lets other requests run in between.
pub(crate) async fn scan(scanner: &mut Scanner, bytes: &[u8]) {
    for piece in bytes.chunks(16 << 10) {
        scanner.feed(piece);
        tokio::task::yield_now().await;
    }
}

async fn next(
    body: &mut Body,
    deadline: Instant,
    pause: Duration,
) -> Result<Option<Bytes>, Problem> {
    let now = Instant::now();
    match timeout_at(deadline.min(now + pause), body.frame()).await {
        Ok(None) => Ok(None),
        Ok(Some(Ok(frame))) if now < deadline => Ok(Some(frame.into_data().unwrap_or_default())),
        Ok(Some(Err(_))) => Err(Problem::malformed("the request was cut off")),
        _ => {
            Err(Problem::new(StatusCode::REQUEST_TIMEOUT, "timeout", "the request came too slowly"))
        }
    }
}
