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

use std::fmt;
use std::time::{Duration, Instant, SystemTime};

use serde_json::{Value, json};
use ureq::http::{HeaderValue, Response, Uri};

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
    /// The longest reply to ask for. By default the endpoint decides.
    pub max_tokens: Option<u32>,
    /// 0 by default. `None` leaves it out, for models that refuse the parameter.
    pub temperature: Option<f64>,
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
            max_tokens: None,
            temperature: Some(0.0),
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
    /// The answer is not a whole chat completion.
    #[error("the model's reply is unusable: {0}")]
    Reply(&'static str),
}

/// A client. Threads that share one share its rate limit.
pub struct Client {
    settings: Settings,
    endpoint: Uri,
    authorization: Option<HeaderValue>,
    agent: ureq::Agent,
    limiter: Limiter,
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
        let crypto = rustls::crypto::aws_lc_rs::default_provider().into();
        let tls = ureq::tls::TlsConfig::builder().unversioned_rustls_crypto_provider(crypto);
        // A redirect would send users' text to a host that the operator never named.
        let agent = ureq::Agent::config_builder()
            .http_status_as_error(false)
            .max_redirects(0)
            .tls_config(tls.build())
            .build()
            .into();
        let limiter = Limiter::new(settings.requests_per_minute, settings.burst);
        Ok(Self { endpoint: endpoint(&settings.url)?, authorization, agent, limiter, settings })
    }

    /// Sends one system and one user message, and returns the model's text.
    pub fn complete(&self, system: &str, user: &str) -> Result<String, Error> {
        let deadline = Instant::now() + self.settings.timeout;
        let body = self.body(system, user);
        let mut attempt = 0;
        loop {
            self.limiter.wait(deadline)?;
            let response = self.send(&body, deadline)?;
            let status = response.status();
            if status.is_success() {
                return content(response);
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

    fn body(&self, system: &str, user: &str) -> String {
        let messages =
            json!([{"role": "system", "content": system}, {"role": "user", "content": user}]);
        let fields = [
            ("model", json!(self.settings.model)),
            ("messages", messages),
            ("max_tokens", json!(self.settings.max_tokens)),
            ("temperature", json!(self.settings.temperature)),
        ];
        fields.into_iter().filter(|(_, value)| !value.is_null()).collect::<Value>().to_string()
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

fn content(mut response: Response<ureq::Body>) -> Result<String, Error> {
    let bytes = response
        .body_mut()
        .with_config()
        .limit(MAX_REPLY_BYTES)
        .read_to_vec()
        .map_err(transport)?;
    let reply: Value = serde_json::from_slice(&bytes)
        .map_err(|_| Error::Reply("it is not JSON; check the URL"))?;
    let field = |path| reply.pointer(path).and_then(Value::as_str);
    if matches!(field("/choices/0/finish_reason"), Some("length" | "content_filter")) {
        return Err(Error::Reply("it was cut short by `max_tokens` or the endpoint's filter"));
    }
    field("/choices/0/message/content")
        .map(str::to_owned)
        .ok_or(Error::Reply("it has no message; check the URL"))
}

fn transport(error: ureq::Error) -> Error {
    match error {
        ureq::Error::Timeout(_) => Error::Timeout,
        ureq::Error::BodyExceedsLimit(_) => Error::Reply("it is over 1 MiB; set `max_tokens`"),
        other => Error::Transport(other.to_string()),
    }
}
