//! Who is asking, and which tenants and users they reach.

use std::{collections::HashMap, ops::Deref, sync::Arc};

use axum::http::{HeaderMap, StatusCode, header::AUTHORIZATION};
use memwarden::{SessionId, TenantId, UserId, Warden};
use memwarden_core::{quoted, session::unknown_session};
use parking_lot::RwLock;
use tokio::sync::{Semaphore, SemaphorePermit};

use crate::{
    metrics::Metrics,
    problem::Problem,
    tokens::{self, Grant, Role, Token, Tokens},
};

/// How many tokens are kept in mind.
const KNOWN: usize = 20_000;
/// How many requests one agent may have in progress.
const AGENT_REQUESTS: usize = 16;

/// Tokens that the store has had, by their hashes. Being here admits a request to a queue and no
/// further: its job asks the store again, so a revocation counts at once in every replica.
#[derive(Default)]
pub(crate) struct Callers(RwLock<HashMap<String, Arc<Caller>>>);

pub(crate) struct Caller {
    pub token: Token,
    sha256: String,
    requests: Semaphore,
}

fn unknown_token() -> Problem {
    Problem::unauthenticated("this token is not known, or has been revoked")
}

/// The token that a request shows.
pub(crate) fn bearer(headers: &HeaderMap) -> Result<&str, Problem> {
    let header = headers.get(AUTHORIZATION).and_then(|value| value.to_str().ok());
    match header.and_then(|header| header.split_once(' ')) {
        Some((scheme, secret)) if scheme.eq_ignore_ascii_case("bearer") => Ok(secret.trim()),
        _ => Err(Problem::unauthenticated("send a token, as `Authorization: Bearer TOKEN`")),
    }
}

impl Callers {
    pub fn known(&self, secret: &str) -> Option<Arc<Caller>> {
        self.0.read().get(&tokens::hash(secret)).cloned()
    }

    pub fn look_up(&self, warden: &Warden, secret: &str) -> Result<Arc<Caller>, Problem> {
        let token = Tokens::of(warden).find(secret)?.ok_or_else(unknown_token)?;
        let most =
            if token.grant.role == Role::Agent { AGENT_REQUESTS } else { Semaphore::MAX_PERMITS };
        let sha256 = tokens::hash(secret);
        let caller = Caller { token, sha256: sha256.clone(), requests: Semaphore::new(most) };
        let mut known = self.0.write();
        if known.len() >= KNOWN {
            known.retain(|_, caller| Arc::strong_count(caller) > 1);
        }
        Ok(known.entry(sha256).or_insert(caller.into()).clone())
    }

    pub fn recheck(&self, warden: &Warden, caller: &Caller) -> Result<(), Problem> {
        if Tokens::of(warden).find_hashed(&caller.token.id, &caller.sha256)?.is_none() {
            self.0.write().remove(&caller.sha256);
            return Err(unknown_token());
        }
        Ok(())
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
            let detail = format!("an agent may have {AGENT_REQUESTS} requests in progress");
            Problem::new(StatusCode::TOO_MANY_REQUESTS, "overloaded", detail)
        })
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

    /// Refuses another tenant's session just as one that does not exist.
    pub(crate) fn reach(&self, warden: &Warden, session: &SessionId) -> memwarden::Result<()> {
        let Some(own) = &self.tenant else { return Ok(()) };
        match warden.owner(session)? {
            Some((tenant, _)) if tenant == *own => Ok(()),
            _ => Err(unknown_session(session)),
        }
    }

    /// The same, and also a session whose user it does not see.
    pub(crate) fn look_into(&self, warden: &Warden, session: &SessionId) -> memwarden::Result<()> {
        self.reach(warden, session)?;
        match warden.owner(session)? {
            Some((_, user)) if self.sees(warden, &user) => Ok(()),
            _ => Err(unknown_session(session)),
        }
    }
}
