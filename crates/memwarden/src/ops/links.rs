//! Links to one question. Nothing of a link is stored: the store's key signs it, so any process can make or check one.

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use memwarden_core::{
    quoted, refuse,
    session::{Change, Request},
};
use memwarden_store::{Head, Seal};
use serde::{Deserialize, Serialize};

use crate::{
    EventId, Result, SessionId, TenantId, Timestamp, UserId, Warden,
    state::{Reading, Sealable, Sealer, nonce},
};

/// The names of the notes that say where a console is. The first that there is counts.
const PUBLIC: &str = "public";
const LOCAL: &str = "local";

/// Where a console is.
#[derive(Serialize, Deserialize)]
struct Console {
    url: String,
    /// Names one run of a local console. Whoever takes its port afterwards can collect links, so they end with it.
    run: Option<String>,
}

/// What a link's secret says: the session, the call, the place where it was held, the expiry, and the run.
type Claims = (SessionId, EventId, u64, u64, Option<String>);

struct Signed(Vec<u8>, Seal);

impl Sealable for Signed {
    fn fields(&self, to: &mut Sealer) {
        to.text("question link").raw(&self.0);
    }

    fn seal(&self) -> &Seal {
        &self.1
    }
}

/// What a link lets its holder see and answer.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct QuestionLink {
    /// The question's session.
    pub session: SessionId,
    /// The call that it was made for.
    pub call: EventId,
    /// The session's tenant.
    pub tenant: TenantId,
    /// The session's user, in whose name it answers.
    pub user: UserId,
    /// When it stops working.
    pub expires: Timestamp,
    asked: u64,
}

impl QuestionLink {
    /// How a link's secret starts.
    pub const PREFIX: &str = "mwq_";
}

fn base(url: &str) -> Result<&str> {
    let rest = url.strip_prefix("https://").or_else(|| url.strip_prefix("http://"));
    let is_odd = |c: char| !c.is_ascii_graphic() || "#?@\"<>\\".contains(c);
    if rest.is_none_or(|rest| rest.is_empty() || rest.starts_with('/') || rest.contains(is_odd)) {
        refuse!(
            Malformed,
            "{} is not a console's address, such as https://warden.example.com",
            quoted(url)
        );
    }
    Ok(url.trim_end_matches('/'))
}

impl Warden {
    /// Tells every process on this store the address at which people reach its console.
    pub fn set_console(&self, url: &str) -> Result<()> {
        let (url, notes) = (base(url)?.to_owned(), self.notes("console", None));
        match notes.get::<Console>(PUBLIC)? {
            Some(known) if known.url == url => Ok(()),
            _ => notes.put("console", PUBLIC, Console { url, run: None }),
        }
    }

    /// The same for a console on this machine, when it starts and when it stops.
    #[doc(hidden)]
    pub fn set_local_console(&self, url: &str, is_running: bool) -> Result<()> {
        let own = Console { url: base(url)?.into(), run: Some(nonce()?) };
        self.notes("console", None).update("console", LOCAL, |known: Option<Console>| {
            if is_running { Some(own) } else { known.filter(|other| other.url != own.url) }
        })
    }

    /// A link that opens this call's question in the console, until the question lapses. Whoever has it answers
    /// in the user's name, so keep it from the model and out of logs. `None` if the question is not open, or
    /// the store knows no console.
    pub fn link(
        &self,
        session: impl Into<SessionId>,
        call: impl Into<EventId>,
    ) -> Result<Option<String>> {
        let notes = self.notes("console", None);
        let known = [PUBLIC, LOCAL].into_iter().find_map(|name| notes.get(name).transpose());
        known.map_or(Ok(None), |console| self.sign(console?, session.into(), call.into()))
    }

    /// The same link, to a console at this address.
    pub fn link_at(
        &self,
        url: &str,
        session: impl Into<SessionId>,
        call: impl Into<EventId>,
    ) -> Result<Option<String>> {
        self.sign(Console { url: base(url)?.into(), run: None }, session.into(), call.into())
    }

    fn sign(&self, console: Console, session: SessionId, call: EventId) -> Result<Option<String>> {
        session.check()?;
        let open = self.look(&session, |context, _, _| {
            let open = context.questions().find(|open| open.call == call);
            Ok(open.map(|open| open.expires).zip(context.decided_at(&call)))
        })?;
        Ok(open.and_then(|(expires, asked)| {
            let claims: Claims = (session, call, asked, expires.millis(), console.run);
            let claims = Signed(serde_json::to_vec(&claims).ok()?, Seal::default());
            let secret =
                URL_SAFE_NO_PAD.encode([&self.0.keys.seal(&claims)[..], &claims.0].concat());
            Some(format!("{}/#link={}{secret}", console.url, QuestionLink::PREFIX))
        }))
    }

    /// Checks the secret of a link, which is what follows `#link=`.
    pub fn open_link(&self, secret: &str) -> Result<QuestionLink> {
        let claims = || {
            let bytes = URL_SAFE_NO_PAD.decode(secret.strip_prefix(QuestionLink::PREFIX)?).ok()?;
            let (seal, claims) = bytes.split_first_chunk()?;
            let is_ours = self.0.keys.holds(&Signed(claims.into(), *seal));
            is_ours.then(|| serde_json::from_slice::<Claims>(claims).ok())?
        };
        let Some((session, call, asked, expires, run)) = claims() else {
            refuse!(NotPermitted, "this link is cut short, or is for another store; copy it again");
        };
        let expires = Timestamp::from_millis(expires);
        if self.now() >= expires {
            refuse!(Closed, "this link expired at {expires}; have the agent try again");
        }
        if run.is_some()
            && self.notes("console", None).get::<Console>(LOCAL)?.and_then(|one| one.run) != run
        {
            refuse!(Closed, "this link's console has stopped; open the question in the new one");
        }
        let Head { tenant, user, .. } = self.reading(|read| read.head(&session))?;
        Ok(QuestionLink { session, call, tenant, user, expires, asked })
    }

    /// The open calls that a link can answer: those of its question. One that is like them, but was held after
    /// the link's own call had its answer, is another question.
    pub fn linked_calls(&self, link: &QuestionLink) -> Result<Vec<EventId>> {
        // The calls are listed first, so that an answer in between can only shorten the list.
        let mut alike = self.look(&link.session, |context, head, read| {
            let Some(own) = request_at(read, head, link.asked)? else { return Ok(Vec::new()) };
            let alike = context.questions().filter(|open| context.are_alike(&own, &open.request));
            Ok(alike.map(|open| (context.decided_at(&open.call), open.call.clone())).collect())
        })?;
        let end = self.end_of(link)?;
        alike.retain(|(asked, _)| asked.is_some_and(|asked| asked < end));
        Ok(alike.into_iter().map(|(_, call)| call).collect())
    }

    /// What became of one of a link's calls. `None` if it was never one of them.
    pub fn linked_fate(&self, link: &QuestionLink, call: &EventId) -> Result<Option<super::Fate>> {
        let Some(fate) = self.fate_of(&link.session, call, self.end_of(link)?)? else {
            return Ok(None);
        };
        let is_alike = self.look(&link.session, |context, head, read| {
            let both = request_at(read, head, link.asked)?.zip(request_at(read, head, fate.asked)?);
            Ok(both.is_some_and(|(own, other)| context.are_alike(&own, &other)))
        })?;
        Ok((is_alike && fate.ended.is_none_or(|ended| ended > link.asked)).then_some(fate))
    }

    /// The place in the journal at which a link's own call stopped waiting.
    fn end_of(&self, link: &QuestionLink) -> Result<u64> {
        let fate = self.fate_of(&link.session, &link.call, link.asked)?;
        Ok(fate.map_or(0, |fate| fate.ended.unwrap_or(u64::MAX)))
    }
}

fn request_at(read: &mut Reading<'_>, head: &Head, at: u64) -> Result<Option<Request>> {
    let entry = read.entry(head, at)?;
    Ok(match entry.change {
        Change::Decided { request, .. } if !entry.erased => Some(request),
        _ => None,
    })
}
