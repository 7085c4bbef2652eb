//! The local console: one person on this machine, with a secret that lasts as long as the process.
//!
//! Another user of the machine can reach the port, but has no secret. A web page has none either, and is
//! turned away by its `Host` or `Origin` before any route sees it, also if its name resolves to loopback.

use axum::{
    extract::Request,
    http::{
        HeaderMap,
        header::{HOST, ORIGIN},
    },
    middleware::Next,
    response::{IntoResponse, Response},
};
use memwarden::{Result, UserId};

use crate::{problem::Problem, tokens};

/// Makes a server a local console, which takes no token of the store's.
#[derive(Clone)]
pub struct Local {
    /// What the person signs in with.
    pub secret: String,
    /// Whether nobody else is served. If not, tokens count too, and any `Host` does.
    pub is_alone: bool,
    pub(crate) user: Option<UserId>,
    /// Whether it takes the policy from the store.
    pub(crate) follows_policy: bool,
}

impl Local {
    /// Without a `user`, the person acts for each question's own user and each memory's author.
    pub fn new(user: Option<UserId>, follows_policy: bool) -> Result<Self> {
        user.iter().try_for_each(UserId::check)?;
        Ok(Self {
            secret: format!("mwl_{}", tokens::random::<32>()?),
            is_alone: true,
            user,
            follows_policy,
        })
    }
}

pub(crate) async fn guard(request: Request, next: Next) -> Response {
    let Some(field) = foreign(request.headers()) else { return next.run(request).await };
    let detail = "a local console answers only its own pages; open the link that it printed";
    Problem::forbidden(detail).field(field).into_response()
}

/// The header that shows a request to come from another site.
fn foreign(headers: &HeaderMap) -> Option<&'static str> {
    let header = |name| headers.get(name).map(|value| value.to_str().unwrap_or_default());
    let host = header(HOST).unwrap_or_default();
    let name = host.rsplit_once(':').map_or(host, |(name, _)| name);
    if name != "127.0.0.1" && !name.eq_ignore_ascii_case("localhost") {
        return Some("Host");
    }
    header(ORIGIN).filter(|origin| origin.strip_prefix("http://") != Some(host)).map(|_| "Origin")
}
