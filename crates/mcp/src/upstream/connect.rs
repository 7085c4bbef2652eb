//! Reaching a server, and agreeing on a revision with it.

use std::sync::Arc;

use reqwest::{
    Url,
    header::HeaderMap,
    redirect::{Attempt, Policy},
};
use rmcp::{
    RoleClient,
    model::{ClientConfig, ProtocolVersion},
    service::{ClientInitializeError, ClientLifecycleMode, ClientServiceExt, RunningService},
    transport::{
        StreamableHttpClientTransport, streamable_http_client::StreamableHttpClientTransportConfig,
    },
};

use super::{
    child::Child,
    desk::{Desk, Relay},
    link::Link,
};
use crate::{protocol::MAX_MESSAGE_BYTES, servers::Address};

enum Failure {
    /// Nothing was said to the server, so another opening would fare no better.
    Unreachable(String),
    Handshake(Box<ClientInitializeError>),
}

/// Opens as the client did, so that the server behaves as it would without the proxy. A server that
/// refuses that opening, or dies of it, is tried once more with the other kind.
pub async fn connect(
    address: &Address,
    mut introduction: ClientConfig,
    new_desk: impl Fn() -> Arc<Desk>,
) -> Result<Link, String> {
    let preferred_versions = vec![ProtocolVersion::LATEST];
    let openings = if introduction.protocol_version.has_initialize() {
        [ClientLifecycleMode::Initialize, ClientLifecycleMode::Discover { preferred_versions }]
    } else {
        introduction.protocol_version = ProtocolVersion::LATEST_WITH_INITIALIZE;
        let either = ClientLifecycleMode::Auto { preferred_versions, legacy_version: None };
        [either, ClientLifecycleMode::Initialize]
    };
    let mut first = None;
    for opening in openings {
        let desk = new_desk();
        let relay = Relay { desk: desk.clone(), introduction: introduction.clone() };
        match open(address, relay, opening).await {
            Ok(service) => return Link::new(service, desk),
            Err(Failure::Unreachable(why)) => return Err(why),
            Err(Failure::Handshake(error)) => first = first.or(Some(error)),
        }
    }
    Err(first.map(|error| describe(&error)).unwrap_or_default())
}

async fn open(
    address: &Address,
    relay: Relay,
    opening: ClientLifecycleMode,
) -> Result<RunningService<RoleClient, Relay>, Failure> {
    let opened = match address {
        Address::Stdio(launch) => {
            let child = Child::spawn(launch, relay.desk.clone()).map_err(|error| {
                let program = memwarden_core::quoted(&launch.program);
                Failure::Unreachable(format!("could not be started: {program}: {error}"))
            })?;
            relay.serve_with_lifecycle(child, opening).await
        }
        Address::Http(url, headers) => {
            let transport = http(url, headers)
                .map_err(|error| Failure::Unreachable(format!("cannot be reached: {error}")))?;
            relay.serve_with_lifecycle(transport, opening).await
        }
    };
    opened.map_err(|error| Failure::Handshake(Box::new(error)))
}

fn http(
    url: &Url,
    headers: &HeaderMap,
) -> reqwest::Result<StreamableHttpClientTransport<reqwest::Client>> {
    // It fails only if the program has chosen a provider already.
    let _ = rustls::crypto::aws_lc_rs::default_provider().install_default();
    // The headers hold credentials, which must not follow a redirect to another host.
    let origin = url.origin();
    let redirect = move |attempt: Attempt<'_>| {
        let keeps_body = matches!(attempt.status().as_u16(), 307 | 308);
        if keeps_body && attempt.url().origin() == origin && attempt.previous().len() < 5 {
            attempt.follow()
        } else {
            attempt.stop()
        }
    };
    let client = reqwest::Client::builder()
        .default_headers(headers.clone())
        .redirect(Policy::custom(redirect))
        // The SDK leaves the end of a stream unread, and reusing that connection stalls for 40 ms.
        .pool_max_idle_per_host(0)
        .build()?;
    let config = StreamableHttpClientTransportConfig::with_uri(url.as_str())
        .max_sse_event_size(MAX_MESSAGE_BYTES)
        .max_json_response_size(MAX_MESSAGE_BYTES);
    Ok(StreamableHttpClientTransport::with_client(client, config))
}

/// The model may read this, so it has neither the server's words nor its address.
fn describe(error: &ClientInitializeError) -> String {
    use ClientInitializeError as E;
    match error {
        _ if error.is_authorization_required() || error.auth_challenge().is_some() => {
            "wants credentials; give it an `Authorization` header".into()
        }
        E::LegacyFallbackFailed { fallback, .. } => describe(fallback),
        E::ConnectionClosed(_) => "stopped before it answered".into(),
        E::TransportError { .. } => "cannot be reached, or stopped before it answered".into(),
        E::NoCompatibleProtocolVersion { .. } => "speaks no revision that the proxy does".into(),
        E::JsonRpcError(error) => format!("refused to start, with the code {}", error.code.0),
        _ => "does not answer as an MCP server".into(),
    }
}
