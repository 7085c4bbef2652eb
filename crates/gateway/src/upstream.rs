//! The provider: the one place that a client's key goes to.

use std::time::Duration;

use axum::{
    body::Bytes,
    http::{
        self, HeaderMap, HeaderValue, StatusCode,
        header::{ACCEPT_ENCODING, CONNECTION, CONTENT_LENGTH, CONTENT_SECURITY_POLICY},
        request, response,
    },
};
use http_body_util::{BodyExt, Limited};
use memwarden::{Error, ErrorCode};
use reqwest::{Body, Client, Url, redirect::Policy};

use crate::{
    Result,
    dialect::{bad_reply, refusal},
};

/// The most that a gated reply may have, streamed or not.
pub const REPLY_BYTES: usize = 64 << 20;
const CONNECT_TIME: Duration = Duration::from_secs(10);

/// Headers that are about one connection, or about the origin that the console shares.
#[rustfmt::skip]
const OWN: &[&str] = &[
    "connection", "keep-alive", "te", "trailer", "transfer-encoding", "upgrade", "expect", "host", "cookie",
    "set-cookie", "alt-svc", "strict-transport-security",
];
const OWN_PREFIXES: [&str; 3] = ["memwarden-", "proxy-", "access-control-"];

/// A provider's API.
pub struct Upstream {
    base: String,
    /// Whether `base` has the version, as OpenAI's base URLs do and Anthropic's do not.
    has_version: bool,
    client: Client,
}

pub fn unversioned(path: &str) -> &str {
    path.strip_prefix("/v1").filter(|rest| rest.starts_with('/')).unwrap_or(path)
}

fn passed_on(headers: &HeaderMap) -> HeaderMap {
    let listed = headers.get_all(CONNECTION).iter().filter_map(|names| names.to_str().ok());
    let listed: Vec<_> = listed.flat_map(|names| names.split(',')).map(str::trim).collect();
    let is_own = |name: &str| {
        OWN.contains(&name)
            || OWN_PREFIXES.iter().any(|prefix| name.starts_with(prefix))
            || listed.iter().any(|listed| listed.eq_ignore_ascii_case(name))
    };
    let others = headers.iter().filter(|(name, _)| !is_own(name.as_str()));
    others.map(|(name, value)| (name.clone(), value.clone())).collect()
}

impl Upstream {
    /// The provider with this base URL.
    pub fn new(url: &str) -> memwarden::Result<Self> {
        let is_bare = |url: &Url| {
            matches!(url.scheme(), "http" | "https")
                && url.username().is_empty()
                && url.password().or(url.query()).or(url.fragment()).is_none()
        };
        let url = Url::parse(url).ok().filter(is_bare).ok_or_else(|| {
            let why = "--upstream is an http:// or https:// base URL with no password and no query, \
                       such as https://api.openai.com/v1";
            Error::new(ErrorCode::Malformed, why)
        })?;
        // It fails only if the program has chosen a provider already.
        let _ = rustls::crypto::aws_lc_rs::default_provider().install_default();
        let mut client = Client::builder().redirect(Policy::none()).connect_timeout(CONNECT_TIME);
        if url.scheme() == "http" {
            // A proxy would read the key, and nothing needs the system's certificates.
            client = client.no_proxy().tls_certs_only([]);
        }
        let client = client.build().map_err(|error| {
            Error::new(
                ErrorCode::Malformed,
                format!("cannot make a client for --upstream: {error}"),
            )
        })?;
        let has_version = url
            .path()
            .split("/v")
            .skip(1)
            .any(|rest| rest.starts_with(|c: char| c.is_ascii_digit()));
        Ok(Self { base: url.as_str().trim_end_matches('/').into(), has_version, client })
    }

    /// Sends a request on, and gives the reply once its head is here. Dropping either ends the request.
    pub async fn send(
        &self,
        head: &request::Parts,
        body: Option<Body>,
    ) -> Result<(response::Parts, Body)> {
        let path = head.uri.path_and_query().map_or("/", |path| path.as_str());
        let url =
            format!("{}{}", self.base, if self.has_version { unversioned(path) } else { path });
        let mut headers = passed_on(&head.headers);
        headers.insert(ACCEPT_ENCODING, HeaderValue::from_static("identity"));
        let mut request = self.client.request(head.method.clone(), url).headers(headers);
        if let Some(body) = body {
            request = request.body(body);
        }
        let reply = request.send().await.map_err(|error| {
            // A query may have a key in it.
            tracing::warn!(error = ?error.without_url(), "cannot reach the provider");
            refusal(StatusCode::BAD_GATEWAY, "upstream", "cannot reach the provider; see the log")
        })?;
        let (mut head, body) = http::Response::<Body>::from(reply).into_parts();
        if head.status.is_redirection() {
            // The client would follow it with its key, to a reply that nobody gates.
            return Err(bad_reply("is a redirect; give --upstream the final address"));
        }
        (head.headers, head.version) = (passed_on(&head.headers), http::Version::default());
        head.headers.insert(CONTENT_SECURITY_POLICY, HeaderValue::from_static("sandbox"));
        Ok((head, body))
    }
}

/// The body of a reply that may yet be changed.
pub async fn whole(head: &mut response::Parts, body: Body) -> Result<Bytes> {
    head.headers.remove(CONTENT_LENGTH);
    let collected = Limited::new(body, REPLY_BYTES).collect().await;
    Ok(collected.map_err(|_| bad_reply("is cut off or too large"))?.to_bytes())
}
