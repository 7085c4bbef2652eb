//! Bearer tokens. The store has only the hash of each, sealed like any other row.

use aws_lc_rs::{digest, rand};
use memwarden::{Error, ErrorCode, Notes, Result, SessionId, TenantId, Timestamp, UserId, Warden};
use memwarden_core::{keywords, quoted, refuse};
use serde::{Deserialize, Serialize};

use crate::problem::Problem;

const PREFIX: &str = "mw_";
const ID_DIGITS: usize = 12;

keywords! {
    /// What a token may do.
    #[non_exhaustive]
    Role, "a role" {
        /// Reports events. It cannot approve, confirm or revoke.
        Host = "host",
        /// Calls, remembers text, recalls and forgets, in one session.
        Agent = "agent",
        /// One person, who answers questions and confirms memories.
        Approver = "approver",
        /// Answers for the users whom the host's own interface has authenticated.
        Relay = "relay",
        /// Revokes, restores, audits and reloads.
        Operator = "operator",
    }
}

/// What a token is bound to.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Grant {
    /// Its role.
    pub role: Role,
    /// The person in whose name it answers.
    pub user: Option<UserId>,
    /// The only tenant that it reaches.
    pub tenant: Option<TenantId>,
    /// An agent's session.
    pub session: Option<SessionId>,
}

impl Grant {
    /// Refuses bindings that do not suit the role.
    pub fn check(&self) -> Result<()> {
        self.user.iter().try_for_each(UserId::check)?;
        self.tenant.iter().try_for_each(TenantId::check)?;
        self.session.iter().try_for_each(SessionId::check)?;
        match (self.role, &self.user, &self.session) {
            (Role::Agent, _, None) => refuse!(Malformed, "an agent's token needs --session ID"),
            (Role::Approver, None, _) => {
                refuse!(Malformed, "an approver's token needs --user NAME")
            }
            (Role::Host | Role::Agent | Role::Relay, Some(_), _) => {
                refuse!(Malformed, "--user is for the roles approver and operator")
            }
            (role, _, Some(_)) if role != Role::Agent => {
                refuse!(Malformed, "--session is for the role agent")
            }
            _ => Ok(()),
        }
    }
}

/// A token, without its secret.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Token {
    /// Names it in logs and listings. It is the part between the token's underscores.
    pub id: String,
    /// What it is bound to.
    #[serde(flatten)]
    pub grant: Grant,
    /// When it was made.
    pub created: Timestamp,
    /// When it stops working.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub expires: Option<Timestamp>,
}

/// A revoked token leaves its hash, so that its holder can be told what happened.
#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum Stored {
    Live { token: Token, sha256: String },
    Revoked { revoked: Timestamp, sha256: String },
}

/// A token has 256 random bits, so a fast hash protects it, and timing a comparison of hashes tells nothing.
pub(crate) fn hash(secret: &str) -> String {
    hex::encode(digest::digest(&digest::SHA256, secret.as_bytes()))
}

pub(crate) fn id_of(secret: &str) -> Option<&str> {
    let (id, _) = secret.strip_prefix(PREFIX)?.split_once('_')?;
    (id.len() == ID_DIGITS && id.bytes().all(|byte| byte.is_ascii_hexdigit())).then_some(id)
}

pub(crate) fn random<const N: usize>() -> Result<String> {
    let mut bytes = [0; N];
    rand::SecureRandom::fill(&rand::SystemRandom::new(), &mut bytes)
        .map_err(|_| Error::new(ErrorCode::Key, "the system gives no random numbers"))?;
    Ok(hex::encode(bytes))
}

/// The tokens of a store.
#[derive(Debug)]
pub struct Tokens<'w> {
    warden: &'w Warden,
    notes: Notes<'w>,
}

impl<'w> Tokens<'w> {
    /// The tokens in this firewall's store.
    pub fn of(warden: &'w Warden) -> Self {
        Self { warden, notes: warden.notes("token", None) }
    }

    /// Makes a token. This is the only time that its secret is known.
    pub fn create(&self, grant: Grant, expires: Option<Timestamp>) -> Result<String> {
        grant.check()?;
        let id = random::<{ ID_DIGITS / 2 }>()?;
        let secret = format!("{PREFIX}{id}_{}", random::<32>()?);
        let token = Token { id: id.clone(), grant, created: self.warden.now(), expires };
        self.notes.put("token_create", &id, Stored::Live { token, sha256: hash(&secret) })?;
        Ok(secret)
    }

    /// All that have not been revoked, oldest first.
    pub fn list(&self) -> Result<Vec<Token>> {
        let live =
            |(_, stored)| if let Stored::Live { token, .. } = stored { Some(token) } else { None };
        let mut tokens: Vec<_> = self.notes.list()?.into_iter().filter_map(live).collect();
        tokens.sort_by_key(|token| token.created);
        Ok(tokens)
    }

    /// Revokes a token, given whole or by its id. Every server refuses its next request.
    pub fn revoke(&self, token: &str) -> Result<Token> {
        let id = id_of(token.trim()).unwrap_or(token.trim()).to_ascii_lowercase();
        let Some(Stored::Live { token, sha256 }) = self.notes.get(&id)? else {
            let shown: String = id.chars().take(PREFIX.len() + ID_DIGITS).collect();
            refuse!(NotFound, "there is no token {}; see `memwarden token list`", quoted(shown));
        };
        self.notes.put(
            "token_revoke",
            &id,
            Stored::Revoked { revoked: self.warden.now(), sha256 },
        )?;
        Ok(token)
    }

    /// The token with this id and hash, if it works now.
    pub(crate) fn find(&self, id: Option<&str>, hash: &str) -> std::result::Result<Token, Problem> {
        const ANOTHER: &str = "get a new one from `memwarden token create`";
        let (reason, detail) = match id.map(|id| self.notes.get(id)).transpose()?.flatten() {
            Some(Stored::Live { token, sha256 }) if sha256 == hash => {
                match token.expires.filter(|expires| *expires <= self.warden.now()) {
                    Some(expires) => {
                        ("expired", format!("this token expired at {expires}; {ANOTHER}"))
                    }
                    None => return Ok(token),
                }
            }
            Some(Stored::Revoked { revoked, sha256 }) if sha256 == hash => {
                ("revoked", format!("this token was revoked at {revoked}; {ANOTHER}"))
            }
            _ => {
                let check = "check that it is whole, and was made with this server's --db";
                ("unknown", format!("this token is not known; {check}"))
            }
        };
        Err(Problem::unauthenticated(reason, detail))
    }
}
