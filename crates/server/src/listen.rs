//! Connections: accepting them, bounding them, and ending them gracefully.

use std::{
    collections::BTreeMap,
    future::poll_fn,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    task::Poll,
    time::Duration,
};

use axum::{
    Extension, Router,
    body::{Body, HttpBody},
    extract::Request,
    http::{HeaderValue, header::CONNECTION},
    middleware::{Next, from_fn},
    response::Response,
};
use http_body_util::BodyExt;
use hyper::server::conn::http1;
use hyper_util::{
    rt::{TokioIo, TokioTimer},
    server::graceful::{GracefulShutdown, Watcher},
    service::TowerToHyperService,
};
use parking_lot::Mutex;
use tokio::{
    io::{AsyncRead, AsyncWrite},
    net::{TcpListener, TcpStream},
    sync::{OwnedSemaphorePermit, Semaphore},
    task::AbortHandle,
    time::{sleep, timeout},
};
use tower_layer::Layer;

use crate::app::App;

/// How long a connection may take to send a request's head, or stay idle between requests.
const HEAD_TIME: Duration = Duration::from_secs(30);
const HEAD_BYTES: usize = 64 << 10;
const HANDSHAKE_TIME: Duration = Duration::from_secs(10);
/// How long requests in progress get to finish after a signal to stop.
const GRACE: Duration = Duration::from_secs(20);
/// File descriptors that are kept for the store.
const RESERVED_FILES: u64 = 128;

/// Connections that have not shown a host's token, oldest first. They give way when the server is full,
/// so that neither a stranger nor a sandboxed agent can keep a host out by holding sockets open.
type Guests = Arc<Mutex<BTreeMap<u64, AbortHandle>>>;

/// The connection that a request came on.
#[derive(Clone)]
pub(crate) struct Connection(Arc<Seat>);

struct Seat {
    number: u64,
    guests: Guests,
    kept: AtomicBool,
    is_local: bool,
    /// Whether a request ends when its client hangs up.
    cancels: bool,
    _place: OwnedSemaphorePermit,
}

impl Connection {
    /// Whether it comes from this machine.
    pub fn is_local(&self) -> bool {
        self.0.is_local
    }

    /// Stops this connection from giving way to newer ones.
    pub fn keep(&self) {
        self.0.leave_guests();
    }
}

impl Seat {
    fn leave_guests(&self) {
        if !self.kept.swap(true, Ordering::Relaxed) {
            self.guests.lock().remove(&self.number);
        }
    }
}

impl Drop for Seat {
    fn drop(&mut self) {
        self.leave_guests();
    }
}

/// Serves until the app is told to stop, then lets the requests in progress finish. With `forwards`, each
/// connection may have another to an upstream.
pub(crate) async fn serve(app: &Arc<App>, listener: TcpListener, router: Router, forwards: bool) {
    let (wanted, each) = (app.connections as u64, 1 + u64::from(forwards));
    let files = rlimit::increase_nofile_limit(wanted * each + RESERVED_FILES).unwrap_or(u64::MAX);
    let most = wanted.min(files.saturating_sub(RESERVED_FILES) / each).max(1);
    let places = Arc::new(Semaphore::new(most as usize));
    let router = router.layer(from_fn(close_if_unread));
    let (guests, graceful) = (Guests::default(), GracefulShutdown::new());
    for number in 0.. {
        let accepted = tokio::select! {
            accepted = listener.accept() => accepted,
            () = app.stopped() => break,
        };
        let (stream, is_local) = match accepted {
            Ok((stream, peer)) => (stream, peer.ip().to_canonical().is_loopback()),
            Err(error) => {
                tracing::warn!(%error, "cannot accept a connection");
                sleep(Duration::from_millis(20)).await;
                continue;
            }
        };
        let Some(place) = find_place(&places, &guests).await else {
            app.metrics.shed("connections");
            turn_away(app, stream);
            continue;
        };
        let seat = Seat {
            number,
            guests: guests.clone(),
            kept: false.into(),
            is_local,
            cancels: forwards,
            _place: place,
        };
        let task = open(app.clone(), stream, router.clone(), seat, graceful.watcher());
        // The lock is held across the spawn, so that the task cannot leave the list before it is on it.
        let mut guests = guests.lock();
        guests.insert(number, tokio::spawn(task).abort_handle());
    }
    drop(listener);
    if timeout(GRACE, graceful.shutdown()).await.is_err() {
        tracing::warn!("stopping with requests unanswered");
    }
}

async fn find_place(places: &Arc<Semaphore>, guests: &Guests) -> Option<OwnedSemaphorePermit> {
    if let Ok(place) = places.clone().try_acquire_owned() {
        return Some(place);
    }
    let (_, oldest) = guests.lock().pop_first()?;
    oldest.abort();
    timeout(Duration::from_millis(100), places.clone().acquire_owned()).await.ok()?.ok()
}

/// Answers 503 without waiting for the request. Over TLS that would cost a handshake, so it only closes.
fn turn_away(app: &App, stream: TcpStream) {
    use std::io::{Read, Write};
    const BODY: &str = r#"{"type":"about:blank","title":"Service Unavailable","status":503,"code":"overloaded","detail":"the server has too many connections; try again"}"#;
    if let (None, Ok(mut stream)) = (&app.tls, stream.into_std()) {
        // The socket does not block. Unread bytes would turn the close into a reset.
        let _ = stream.read(&mut [0; 8192]);
        let answer = format!(
            "HTTP/1.1 503 Service Unavailable\r\ncontent-type: application/problem+json\r\n\
             retry-after: 1\r\nconnection: close\r\ncontent-length: {}\r\n\r\n{BODY}",
            BODY.len()
        );
        let _ = stream.write_all(answer.as_bytes());
    }
}

async fn open(app: Arc<App>, stream: TcpStream, router: Router, seat: Seat, watcher: Watcher) {
    let _open = app.metrics.connection();
    let _ = stream.set_nodelay(true);
    let Some(tls) = &app.tls else { return talk(stream, router, seat, watcher).await };
    let handshake = tokio::select! {
        // Boxed, or every plain connection would carry the space for it.
        handshake = Box::pin(timeout(HANDSHAKE_TIME, tls.acceptor().accept(stream))) => handshake,
        () = app.stopped() => return,
    };
    if let Ok(Ok(stream)) = handshake {
        Box::pin(talk(stream, router, seat, watcher)).await;
    }
}

/// hyper closes a connection whose request was not read to its end, and may not say so in the answer. The
/// client would then lose its next request on that connection.
async fn close_if_unread(request: Request, next: Next) -> Response {
    let is_read = Arc::new(AtomicBool::new(request.body().is_end_stream()));
    let request = request.map(|body| {
        if body.is_end_stream() {
            return body;
        }
        let is_read = is_read.clone();
        Body::new(body.with_trailers(poll_fn(move |_| {
            is_read.store(true, Ordering::Relaxed);
            Poll::Ready(None)
        })))
    });
    let mut response = next.run(request).await;
    if !response.status().is_success() && !is_read.load(Ordering::Relaxed) {
        response.headers_mut().insert(CONNECTION, HeaderValue::from_static("close"));
    }
    response
}

async fn talk<S>(stream: S, router: Router, seat: Seat, watcher: Watcher)
where
    S: AsyncRead + AsyncWrite + Unpin + Send + 'static,
{
    let cancels = seat.cancels;
    let service = TowerToHyperService::new(Extension(Connection(Arc::new(seat))).layer(router));
    let connection = http1::Builder::new()
        .timer(TokioTimer::new())
        .header_read_timeout(HEAD_TIME)
        .max_buf_size(HEAD_BYTES)
        // A client that hangs up must not cancel its request: a read that was cut off still has to
        // lower its session's floor. But one that is forwarded must end at the upstream too.
        .half_close(!cancels)
        .serve_connection(TokioIo::new(stream), service);
    if let Err(error) = watcher.watch(connection).await {
        tracing::debug!(%error, "a connection ended badly");
    }
}
