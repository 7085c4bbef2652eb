//! Whose request it is.

use std::net::IpAddr;

use axum::http::{
    HeaderMap, HeaderName, HeaderValue, StatusCode,
    header::{AUTHORIZATION, HOST},
    request::Parts,
    uri::Authority,
};
use memwarden::{UserId, host::Thread};
use memwarden_server::Mount;

use crate::{
    Gateway, Result,
    dialect::{bad_request, refusal},
};

/// Where clients name a conversation: ours, Claude Code's, Codex's, and the common ones.
const SESSIONS: [&str; 6] = [
    "memwarden-session",
    "x-claude-code-session-id",
    "session_id",
    "session-id",
    "x-session-id",
    "x-litellm-session-id",
];

fn header<'h>(headers: &'h HeaderMap, name: &str) -> Result<Option<&'h str>> {
    let mut values = headers.get_all(name).iter().map(|value| str::from_utf8(value.as_bytes()));
    match (values.next().transpose(), values.next()) {
        (Ok(value), None) => Ok(value),
        _ => Err(bad_request(format!("the header {name} must come once, in UTF-8"))),
    }
}

/// The client's name for the conversation.
pub fn session(headers: &HeaderMap) -> Result<Option<String>> {
    let named =
        |name: &&str| header(headers, name).map(|id| id.filter(|id| !id.is_empty())).transpose();
    Ok(SESSIONS.iter().find_map(named).transpose()?.map(Into::into))
}

/// Whether a program on this machine sent it. A web page can reach a loopback port too, also under a name
/// of its own, and so can whoever is behind a proxy here.
fn is_from_program_here(request: &Parts) -> bool {
    let host = request.headers.get(HOST).and_then(|host| Authority::try_from(host.as_bytes()).ok());
    let is_loopback = |host: Authority| {
        let address = host.host().trim_matches(['[', ']']).parse::<IpAddr>();
        host.host().eq_ignore_ascii_case("localhost")
            || address.is_ok_and(|address| address.is_loopback() || address.is_unspecified())
    };
    let signs = ["origin", "sec-fetch-site", "forwarded", "x-forwarded-for"];
    Mount::is_local(request)
        && host.is_some_and(is_loopback)
        && !signs.iter().any(|sign| request.headers.contains_key(*sign))
}

/// The caller's thread, without its id.
pub async fn thread(gateway: &Gateway, request: &Parts) -> Result<Thread> {
    let (headers, options) = (&request.headers, &gateway.options);
    let (token, user) = (header(headers, "memwarden-token")?, header(headers, "memwarden-user")?);
    let unknown = |why: &str| refusal(StatusCode::UNAUTHORIZED, "unauthenticated", why);
    let is_ours = |(name, key): (&HeaderName, &HeaderValue)| {
        (name == "authorization" || name.as_str().contains("key"))
            && key.to_str().is_ok_and(|key| key.split(' ').any(|word| word.starts_with("mw_")))
    };
    if headers.iter().any(is_ours) {
        return Err(unknown("the API key goes to the provider; send our token as Memwarden-Token"));
    }
    let mut thread = options.thread.clone();
    match token {
        Some(token) => {
            let bearer = HeaderValue::try_from(format!("Bearer {token}")).map_err(bad_request)?;
            let tenant =
                gateway.server.host(&HeaderMap::from_iter([(AUTHORIZATION, bearer)])).await?;
            thread.tenant = tenant.unwrap_or(thread.tenant);
        }
        None if user.is_some() || options.user.is_none() => {
            return Err(unknown(
                "only a host may name the user: send its token as Memwarden-Token",
            ));
        }
        None if !is_from_program_here(request) => {
            let why = "a web page or another machine must send a host's token as Memwarden-Token";
            return Err(refusal(StatusCode::FORBIDDEN, "not_permitted", why));
        }
        None => {}
    }
    let user = user.map(UserId::from).or_else(|| options.user.clone());
    thread.user = user.ok_or_else(|| bad_request("name the user in the header Memwarden-User"))?;
    thread.user.check()?;
    Mount::keep(request);
    Ok(thread)
}
