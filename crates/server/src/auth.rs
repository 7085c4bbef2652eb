//! Who is asking, and which tenants and users they reach.

use std::{
    collections::{HashMap, HashSet},
    ops::Deref,
    sync::Arc,
};

use axum::http::{HeaderMap, StatusCode, header::AUTHORIZATION};
use memwarden::{ErrorCode, EventId, QuestionLink, SessionId, TenantId, UserId, Warden};
use memwarden_core::{quoted, session::unknown_session};
use parking_lot::RwLock;
use tokio::sync::{Semaphore, SemaphorePermit};

use crate::{
    local::Local,
    metrics::Metrics,
    problem::Problem,
    tokens::{self, Grant, Role, Token, Tokens},
};

/// How many tokens are kept in mind.
const KNOWN: usize = 20_000;
/// How many requests one agent, or the holder of one link, may have in progress.
const AGENT_REQUESTS: usize = 16;

/// Tokens that the store has had, by their hashes. Being here admits a request to a queue and no
/// further: its job asks the store again, so a revocation counts at once in every replica.
pub(crate) struct Callers {
    known: RwLock<HashMap<String, Arc<Caller>>>,
    local: Option<Local>,
}

pub(crate) struct Caller {
    pub token: Token,
    /// Set if it has shown a link, and so reaches that one question and nothing else.
    pub link: Option<QuestionLink>,
    proof: Proof,
    requests: Semaphore,
}

/// What is checked again for each job.
enum Proof {
    Token { sha256: String },
    Link { secret: String },
    Local,
}

fn open_link(warden: &Warden, secret: &str) -> Result<QuestionLink, Problem> {
    warden.open_link(secret).map_err(|error| match error.code() {
        _ if error.is_fault() => error.into(),
        ErrorCode::Closed => Problem::unauthenticated("expired", error.to_string()),
        _ => Problem::unauthenticated("unknown", error.to_string()),
    })
}

/// The token that a request shows.
pub(crate) fn bearer(headers: &HeaderMap) -> Result<&str, Problem> {
    let header = headers.get(AUTHORIZATION).and_then(|value| value.to_str().ok());
    match header.and_then(|header| header.split_once(' ')) {
        Some((scheme, secret)) if scheme.eq_ignore_ascii_case("bearer") => Ok(secret.trim()),
        _ => Err(Problem::unauthenticated(
            "missing",
            "send a token, as `Authorization: Bearer TOKEN`",
        )),
    }
}

impl Callers {
    pub fn new(local: Option<Local>) -> Self {
        Self { known: RwLock::default(), local }
    }

    pub fn known(&self, secret: &str) -> Option<Arc<Caller>> {
        self.known.read().get(&tokens::hash(secret)).cloned()
    }

    pub fn look_up(&self, warden: &Warden, secret: &str) -> Result<Arc<Caller>, Problem> {
        let sha256 = tokens::hash(secret);
        let unstored = |id: &str, grant, expires| Token {
            id: id.into(),
            grant,
            created: warden.now(),
            expires,
        };
        let (token, link, proof) = match &self.local {
            _ if secret.starts_with(QuestionLink::PREFIX) => {
                let link = open_link(warden, secret)?;
                let QuestionLink { user, tenant, session, expires, .. } = link.clone();
                let (user, tenant, session) = (Some(user), Some(tenant), Some(session));
                let grant = Grant { role: Role::Approver, user, tenant, session };
                (
                    unstored("link", grant, Some(expires)),
                    Some(link),
                    Proof::Link { secret: secret.into() },
                )
            }
            Some(local) if tokens::hash(&local.secret) == sha256 => {
                let grant = Grant {
                    role: Role::Operator,
                    user: local.user.clone(),
                    tenant: None,
                    session: None,
                };
                (unstored("local", grant, None), None, Proof::Local)
            }
            Some(local) if local.is_alone => {
                let detail = "a local console takes no token; open the link that `memwarden console` printed last";
                return Err(Problem::unauthenticated("unknown", detail));
            }
            _ => {
                let token = Tokens::of(warden).find(tokens::id_of(secret), &sha256)?;
                (token, None, Proof::Token { sha256: sha256.clone() })
            }
        };
        let is_guest = token.grant.role == Role::Agent || link.is_some();
        let requests =
            Semaphore::new(if is_guest { AGENT_REQUESTS } else { Semaphore::MAX_PERMITS });
        let mut known = self.known.write();
        if known.len() >= KNOWN {
            known.retain(|_, caller| Arc::strong_count(caller) > 1);
        }
        Ok(known.entry(sha256).or_insert(Caller { token, link, proof, requests }.into()).clone())
    }

    pub fn recheck(&self, warden: &Warden, caller: &Caller) -> Result<(), Problem> {
        let (sha256, checked) = match &caller.proof {
            Proof::Token { sha256 } => {
                (sha256.clone(), Tokens::of(warden).find(Some(&caller.token.id), sha256).map(drop))
            }
            Proof::Link { secret } => (tokens::hash(secret), open_link(warden, secret).map(drop)),
            Proof::Local => return Ok(()),
        };
        if checked.as_ref().is_err_and(|problem| !problem.is_passing()) {
            self.known.write().remove(&sha256);
        }
        checked
    }
}

impl Deref for Caller {
    type Target = Grant;

    fn deref(&self) -> &Grant {
        &self.token.grant
    }
}

impl Caller {
    /// Counts a request as in progress.
    pub fn begin(&self, metrics: &Metrics) -> Result<SemaphorePermit<'_>, Problem> {
        self.requests.try_acquire().map_err(|_| {
            metrics.shed("agent_requests");
            let detail =
                format!("an agent or a link may have {AGENT_REQUESTS} requests in progress");
            Problem::new(StatusCode::TOO_MANY_REQUESTS, "overloaded", detail)
        })
    }

    /// Whether it can answer and confirm in anyone's name.
    pub fn speaks_for_people(&self) -> bool {
        self.user.is_some() || self.role == Role::Relay || matches!(self.proof, Proof::Local)
    }

    /// In whose name it acts, if it says `by`. `None` is for the user whose question or memory it is.
    pub fn person(&self, by: Option<UserId>) -> Result<Option<UserId>, Problem> {
        match (&self.user, by) {
            _ if !self.speaks_for_people() => {
                Err(Problem::forbidden("this token acts in nobody's name; make one with --user"))
            }
            (Some(own), Some(by)) if *own != by => {
                let detail = format!("this token answers only as {}; leave out `by`", quoted(own));
                Err(Problem::forbidden(detail).field("by"))
            }
            (own, by) => Ok(own.clone().or(by)),
        }
    }

    /// A curator sees everyone's memories, but removes only their own.
    pub fn may_remove(&self, author: &UserId) -> bool {
        match self.role {
            Role::Approver => self.user.as_ref() == Some(author),
            role => matches!(role, Role::Relay | Role::Operator),
        }
    }

    /// The first of these calls that its link does not reach, if it has shown a link.
    pub fn beyond_link<'c>(
        &self,
        warden: &Warden,
        calls: impl IntoIterator<Item = &'c EventId>,
    ) -> memwarden::Result<Option<&'c EventId>> {
        let Some(link) = &self.link else { return Ok(None) };
        let own: HashSet<_> = warden.linked_calls(link)?.into_iter().collect();
        Ok(calls.into_iter().find(|call| !own.contains(*call)))
    }
}

impl Grant {
    /// The tenant of a listing; `None` for all of them.
    pub(crate) fn tenants(&self, asked: Option<TenantId>) -> Result<Option<TenantId>, Problem> {
        match (&self.tenant, asked) {
            (Some(own), Some(asked)) if *own != asked => {
                let detail = format!("this token reaches only the tenant {}", quoted(own));
                Err(Problem::forbidden(detail).field("tenant"))
            }
            (own, asked) => Ok(asked.or_else(|| own.clone())),
        }
    }

    /// The same, but it tells a person if there is no such tenant. A program may ask before its first session.
    pub(crate) fn known_tenants(
        &self,
        warden: &Warden,
        asked: Option<TenantId>,
    ) -> Result<Option<TenantId>, Problem> {
        let tenant = self.tenants(asked)?;
        if let (Role::Approver | Role::Operator, None, Some(tenant)) =
            (self.role, &self.tenant, &tenant)
        {
            warden.check_tenant(tenant, self.confined_to(warden))?;
        }
        Ok(tenant)
    }

    /// The tenant of one thing.
    pub(crate) fn one_tenant(&self, asked: Option<TenantId>) -> Result<TenantId, Problem> {
        Ok(self.tenants(asked)?.unwrap_or_default())
    }

    /// Refuses a tenant's token, for what concerns the whole server.
    pub(crate) fn spans_tenants(&self) -> Result<(), Problem> {
        match self.tenant {
            Some(_) => Err(Problem::forbidden("this needs a token that is bound to no tenant")),
            None => Ok(()),
        }
    }

    /// The one user whose things it sees: an approver's own, unless they are a curator.
    pub(crate) fn confined_to(&self, warden: &Warden) -> Option<&UserId> {
        let is_confined =
            |user: &&UserId| self.role == Role::Approver && !warden.policy().is_curator(user);
        self.user.as_ref().filter(is_confined)
    }

    /// The user of a listing; `None` for all of them. `field` is the parameter that asked.
    pub(crate) fn users(
        &self,
        warden: &Warden,
        field: &str,
        asked: Option<UserId>,
    ) -> Result<Option<UserId>, Problem> {
        match (self.confined_to(warden), asked) {
            (Some(own), Some(asked)) if *own != asked => {
                Err(Problem::forbidden("only a curator sees what is another user's").field(field))
            }
            (own, asked) => Ok(asked.or_else(|| own.cloned())),
        }
    }

    pub(crate) fn sees(&self, warden: &Warden, user: &UserId) -> bool {
        self.confined_to(warden).is_none_or(|own| own == user)
    }

    /// The store's id for a session. Another tenant's, or one whose user it does not see, is refused just as one
    /// that does not exist.
    pub(crate) fn look_into(
        &self,
        warden: &Warden,
        session: &SessionId,
    ) -> memwarden::Result<SessionId> {
        let stored = match &self.tenant {
            Some(own) => warden.session_in(own, session)?.0,
            None => session.clone(),
        };
        let is_own = self.session.as_ref().is_none_or(|own| *own == stored);
        match warden.owner(&stored)? {
            Some((_, user)) if is_own && self.sees(warden, &user) => Ok(stored),
            _ => Err(unknown_session(session)),
        }
    }
}
