//! A small blocking client for any endpoint that speaks OpenAI's chat completions.
//!
//! ```no_run
//! use memwarden_model_client::{Client, Settings};
//!
//! let client = Client::new(Settings::new("http://localhost:8080/v1", "local"))?;
//! let reply = client.complete("Answer in one word.", "What colour is the sky?")?;
//! # Ok::<(), memwarden_model_client::Error>(())
//! ```

mod limiter;
mod reply;

use std::fmt;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant, SystemTime};

use serde_json::json;
use ureq::config::ConfigBuilder;
use ureq::http::{HeaderValue, Response, Uri};
use ureq::tls::{RootCerts, TlsConfig};
use ureq::typestate::AgentScope;

use limiter::Limiter;

const MAX_REPLY_BYTES: u64 = 1 << 20;
const FIRST_BACKOFF: Duration = Duration::from_millis(250);
/// Bounds every wait, so that one wrong `Retry-After` cannot silence a client for good.
const LONGEST_WAIT: Duration = Duration::from_secs(3600);

/// Where the model is, and how hard it may be asked.
#[derive(Clone)]
#[non_exhaustive]
pub struct Settings {
    /// The base URL, to which `/chat/completions` is added.
    pub url: String,
    /// The model's name.
    pub model: String,
    /// Sent as a bearer token.
    pub api_key: Option<String>,
    /// The limit for one completion, with its waits and retries. 20 seconds by default.
    pub timeout: Duration,
    /// The sustained rate of requests, retries included. 60 by default.
    pub requests_per_minute: u32,
    /// How many requests may go at once after a quiet spell. 10 by default.
    pub burst: u32,
    /// Further attempts after status 408, 429 or 5xx. 2 by default.
    pub retries: u32,
}

impl Settings {
    /// The defaults, for a model at a base URL such as `http://localhost:8080/v1`.
    pub fn new(url: impl Into<String>, model: impl Into<String>) -> Self {
        Self {
            url: url.into(),
            model: model.into(),
            api_key: None,
            timeout: Duration::from_secs(20),
            requests_per_minute: 60,
            burst: 10,
            retries: 2,
        }
    }
}

// By hand, because the key is secret and a URL may carry one.
impl fmt::Debug for Settings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Settings")
            .field("model", &self.model)
            .field("timeout", &self.timeout)
            .finish_non_exhaustive()
    }
}

/// Why there is no completion. No message repeats the key, the prompt or the endpoint's text.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A setting cannot work.
    #[error("bad model settings: {0}")]
    Settings(&'static str),
    /// The next free turn, by our limiter or the endpoint's `Retry-After`, is past the timeout.
    #[error(
        "the model is rate limited for longer than the timeout; try later, or raise the rate or the timeout"
    )]
    RateLimited,
    /// The timeout passed.
    #[error("the model did not answer within the timeout; check the endpoint or raise the timeout")]
    Timeout,
    /// The endpoint answered with a status other than success.
    #[error(
        "the model's endpoint answered with status {0}; check the URL, the model's name and the key"
    )]
    Status(u16),
    /// The connection failed.
    #[error("cannot reach the model's endpoint ({0}); check the URL and that it is running")]
    Transport(String),
    /// The endpoint's certificate was refused.
    #[error(
        "cannot trust the model's endpoint ({0}); add its authority to the system's, or name a file of authorities in SSL_CERT_FILE"
    )]
    Certificate(String),
    /// The answer is not a whole chat completion.
    #[error("the model's reply is unusable: {0}")]
    Reply(&'static str),
}

/// How memwarden calls a service that the operator names. It trusts the system's certificate
/// authorities. It follows no redirect, which would send users' text to a host that nobody named.
pub fn http() -> ConfigBuilder<AgentScope> {
    let tls = TlsConfig::builder()
        .unversioned_rustls_crypto_provider(rustls::crypto::aws_lc_rs::default_provider().into())
        .root_certs(RootCerts::PlatformVerifier);
    ureq::Agent::config_builder().max_redirects(0).tls_config(tls.build())
}

/// A client. Threads that share one share its rate limit.
pub struct Client {
    settings: Settings,
    endpoint: Uri,
    authorization: Option<HeaderValue>,
    agent: ureq::Agent,
    limiter: Limiter,
    /// Reasoning models refuse the parameter, and only their refusal says which they are.
    takes_temperature: AtomicBool,
}

impl fmt::Debug for Client {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Client").field("settings", &self.settings).finish_non_exhaustive()
    }
}

impl Client {
    /// Checks the settings. Nothing is sent until the first completion.
    pub fn new(settings: Settings) -> Result<Self, Error> {
        if settings.requests_per_minute == 0 || settings.burst == 0 {
            return Err(Error::Settings("`requests_per_minute` and `burst` must be at least 1"));
        }
        if settings.timeout.is_zero() || settings.timeout > LONGEST_WAIT {
            return Err(Error::Settings("`timeout` must be above zero and at most an hour"));
        }
        let authorization = settings.api_key.as_deref().map(bearer).transpose()?;
        let agent = http().http_status_as_error(false).build().into();
        let limiter = Limiter::new(settings.requests_per_minute, settings.burst);
        let (endpoint, takes_temperature) = (endpoint(&settings.url)?, true.into());
        Ok(Self { endpoint, authorization, agent, limiter, takes_temperature, settings })
    }

    /// Sends one system and one user message, and returns the model's answer without its reasoning.
    /// The temperature is 0, unless the endpoint refuses that.
    pub fn complete(&self, system: &str, user: &str) -> Result<String, Error> {
        let deadline = Instant::now() + self.settings.timeout;
        let mut attempt = 0;
        loop {
            self.limiter.wait(deadline)?;
            let with_temperature = self.takes_temperature.load(Ordering::Relaxed);
            let mut response = self.send(&self.body(system, user, with_temperature), deadline)?;
            let status = response.status();
            if status.is_success() {
                return reply::answer(&read(&mut response)?, user);
            }
            if with_temperature
                && matches!(status.as_u16(), 400 | 422)
                && read(&mut response).is_ok_and(|body| reply::blames_temperature(&body))
            {
                self.takes_temperature.store(false, Ordering::Relaxed);
                continue;
            }
            let passing = status.is_server_error() || matches!(status.as_u16(), 408 | 429);
            if passing {
                let backoff = FIRST_BACKOFF * (1 << attempt.min(6));
                self.limiter.pause(retry_after(&response).unwrap_or(backoff).min(LONGEST_WAIT));
            }
            if !passing || attempt == self.settings.retries {
                return Err(Error::Status(status.as_u16()));
            }
            attempt += 1;
        }
    }

    fn body(&self, system: &str, user: &str, with_temperature: bool) -> String {
        let messages =
            json!([{"role": "system", "content": system}, {"role": "user", "content": user}]);
        let model = &self.settings.model;
        if with_temperature {
            json!({"model": model, "messages": messages, "temperature": 0.0}).to_string()
        } else {
            json!({"model": model, "messages": messages}).to_string()
        }
    }

    fn send(&self, body: &str, deadline: Instant) -> Result<Response<ureq::Body>, Error> {
        let left = deadline.checked_duration_since(Instant::now()).ok_or(Error::Timeout)?;
        let mut request = self.agent.post(&self.endpoint).content_type("application/json");
        if let Some(value) = &self.authorization {
            request = request.header("authorization", value);
        }
        request.config().timeout_global(Some(left)).build().send(body).map_err(transport)
    }
}

fn endpoint(url: &str) -> Result<Uri, Error> {
    let (base, query) = url.split_at(url.find('?').unwrap_or(url.len()));
    let base = base.trim_end_matches('/').trim_end_matches("/chat/completions");
    format!("{base}/chat/completions{query}")
        .parse::<Uri>()
        .ok()
        .filter(|uri| matches!(uri.scheme_str(), Some("http" | "https")))
        .ok_or(Error::Settings(
            "`url` must be an http:// or https:// address, such as http://localhost:8080/v1",
        ))
}

fn bearer(key: &str) -> Result<HeaderValue, Error> {
    let mut value = HeaderValue::try_from(format!("Bearer {}", key.trim()))
        .map_err(|_| Error::Settings("the API key holds a control character"))?;
    value.set_sensitive(true);
    Ok(value)
}

fn retry_after(response: &Response<ureq::Body>) -> Option<Duration> {
    let value = response.headers().get("retry-after")?.to_str().ok()?.trim();
    match value.parse() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds).ok(),
        Err(_) => Some(
            httpdate::parse_http_date(value)
                .ok()?
                .duration_since(SystemTime::now())
                .unwrap_or_default(),
        ),
    }
}

fn read(response: &mut Response<ureq::Body>) -> Result<Vec<u8>, Error> {
    response.body_mut().with_config().limit(MAX_REPLY_BYTES).read_to_vec().map_err(transport)
}

fn transport(error: ureq::Error) -> Error {
    match error {
        ureq::Error::Timeout(_) => Error::Timeout,
        ureq::Error::BodyExceedsLimit(_) => Error::Reply("it is over 1 MiB"),
        other if other.to_string().contains("certificate") => Error::Certificate(other.to_string()),
        other => Error::Transport(other.to_string()),
    }
}
