//! The Streamable HTTP listener.

use std::{
    net::{SocketAddr, TcpListener},
    sync::Arc,
};

use axum::{
    Router,
    body::to_bytes,
    extract::Request,
    http::{HeaderName, HeaderValue, Method, StatusCode, header},
    middleware::{Next, from_fn},
    response::IntoResponse,
    serve::ListenerExt,
};
use rmcp::transport::{
    StreamableHttpServerConfig, StreamableHttpService,
    streamable_http_server::session::local::LocalSessionManager,
};
use tower_http::cors::{AllowHeaders, AllowOrigin, CorsLayer};

use crate::{
    error::Error, handler::Handler, hub::Hub, numbers::marked, protocol::MAX_MESSAGE_BYTES,
};

const SHORTEST_TOKEN: usize = 16;

/// A bound socket, and who may use it.
#[derive(Debug)]
pub struct Listener {
    socket: TcpListener,
    address: SocketAddr,
    /// Hashes compare in constant time.
    token: Option<blake3::Hash>,
    hosts: Vec<String>,
    origins: Vec<String>,
}

impl Listener {
    /// Listens on `address`. With a `token`, each request must bear it. A request's `Host` must be
    /// this machine's loopback or `address`, and one with an `Origin`, as from a web page, is refused.
    ///
    /// # Errors
    /// The address cannot be bound; or it is not loopback and there is no token; or the token is short.
    pub fn bind(address: SocketAddr, token: Option<&str>) -> Result<Self, Error> {
        match token {
            None if !address.ip().is_loopback() => {
                return Err(Error::input(format!(
                    "{address} can be reached from other machines, whose requests would count as the user's; give a token"
                )));
            }
            Some(token) if token.len() < SHORTEST_TOKEN => {
                let message = format!("the token must have at least {SHORTEST_TOKEN} characters");
                return Err(Error::input(message));
            }
            _ => {}
        }
        let bound = TcpListener::bind(address).and_then(|socket| {
            socket.set_nonblocking(true)?;
            Ok((socket.local_addr()?, socket))
        });
        let (address, socket) =
            bound.map_err(|error| Error::input(format!("cannot listen on {address}: {error}")))?;
        let mut hosts = Vec::from(["localhost", "127.0.0.1", "::1"].map(String::from));
        hosts.extend((!address.ip().is_unspecified()).then(|| address.ip().to_string()));
        let token = token.map(|token| blake3::hash(token.as_bytes()));
        Ok(Self { socket, address, token, hosts, origins: Vec::new() })
    }

    /// Also answers to these `Host` names.
    #[must_use]
    pub fn hosts(mut self, hosts: impl IntoIterator<Item = String>) -> Self {
        self.hosts.extend(hosts);
        self
    }

    /// Also answers pages from these origins, such as `http://localhost:6274`.
    ///
    /// # Errors
    /// One of them has no scheme, so no page could have it.
    pub fn origins(mut self, origins: impl IntoIterator<Item = String>) -> Result<Self, Error> {
        for origin in origins {
            if !origin.contains("://") && origin != "null" {
                let origin = memwarden_core::quoted(origin);
                let message = format!("{origin} is not an origin, such as http://localhost:6274");
                return Err(Error::input(message));
            }
            self.origins.push(with_port(&origin));
        }
        Ok(self)
    }

    /// The address to give to clients.
    pub fn url(&self) -> String {
        format!("http://{}/mcp", self.address)
    }

    pub(crate) async fn serve(self, hub: Arc<Hub>) -> Result<(), Error> {
        let cors = cors(self.origins.clone());
        let config = StreamableHttpServerConfig::default()
            .with_allowed_hosts(self.hosts)
            .with_allowed_origins(self.origins)
            .enforce_origin_validation()
            .with_max_request_body_bytes(MAX_MESSAGE_BYTES);
        let sessions = Arc::new(LocalSessionManager::default());
        let service =
            StreamableHttpService::new(move || Ok(Handler::new(hub.clone())), sessions, config);
        let token = self.token;
        let guard = move |request: Request, next: Next| async move {
            if token.is_none() || bearer(&request) == token {
                let (mut head, body) = request.into_parts();
                let Ok(body) = to_bytes(body, MAX_MESSAGE_BYTES).await else {
                    let why =
                        format!("the message is cut short, or has over {MAX_MESSAGE_BYTES} bytes");
                    return (StatusCode::PAYLOAD_TOO_LARGE, why).into_response();
                };
                head.headers.remove(header::CONTENT_LENGTH);
                return next.run(Request::from_parts(head, marked(body).into())).await;
            }
            let challenge = [(header::WWW_AUTHENTICATE, "Bearer")];
            (StatusCode::UNAUTHORIZED, challenge, "the bearer token is missing or wrong")
                .into_response()
        };
        let router = Router::new().route_service("/mcp", service).layer(from_fn(guard));
        // Outside the guard, since a browser sends no token with its preflight.
        let router = router.layer(cors);
        let socket = tokio::net::TcpListener::from_std(self.socket)?;
        // An answer is several small writes, and the second must not wait for an acknowledgement.
        let socket = socket.tap_io(|stream| drop(stream.set_nodelay(true)));
        Ok(axum::serve(socket, router).await?)
    }
}

/// To the SDK, an origin without a port stands for every port.
fn with_port(origin: &str) -> String {
    let url = reqwest::Url::parse(origin).ok();
    let whole = url.and_then(|url| {
        Some(format!("{}://{}:{}", url.scheme(), url.host_str()?, url.port_or_known_default()?))
    });
    whole.unwrap_or_else(|| origin.trim().trim_end_matches('/').to_lowercase())
}

/// Tells a browser that pages from these origins may send requests and read the answers.
fn cors(origins: Vec<String>) -> CorsLayer {
    let is_allowed = move |origin: &HeaderValue, _: &_| {
        let origin = with_port(origin.to_str().unwrap_or_default());
        let any_port = origin.rsplit_once(':').map(|(rest, _)| format!("{rest}:*"));
        origins.contains(&origin) || any_port.is_some_and(|any| origins.contains(&any))
    };
    CorsLayer::new()
        .allow_origin(AllowOrigin::predicate(is_allowed))
        .allow_methods([Method::GET, Method::POST, Method::DELETE])
        // A tool's arguments may be repeated in headers that are named after them.
        .allow_headers(AllowHeaders::mirror_request())
        .allow_private_network(true)
        .expose_headers([HeaderName::from_static("mcp-session-id"), header::WWW_AUTHENTICATE])
}

fn bearer(request: &Request) -> Option<blake3::Hash> {
    let (scheme, token) =
        request.headers().get(header::AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| blake3::hash(token.trim().as_bytes()))
}
