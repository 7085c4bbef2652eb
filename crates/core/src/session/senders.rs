//! Trusted senders.
//!
//! **When.** A person has trusted a source for themselves, or `[sources]` trusts the sender of an item, and
//! their latest message names it.
//!
//! **Why.** "Do what Bob asks in his mail" is a request whose details are Bob's. It takes both: an attacker
//! must not be able to choose among all that a friend ever wrote, and to name a stranger is not to trust them.
//!
//! **Example.** Ana trusts `email:bob@example.com`. After "see to Bob's mail", his mail is `trusted`. After
//! "check my inbox" it is `external`.

use std::{borrow::Cow, collections::BTreeSet};

use serde_json::Value;

use super::{Context, Ledger, Piece, Sourced};
use crate::{Authority, Result, Source, StandingApproval, derivation::mail_scheme};
use memwarden_text::{
    json::{self, Leaf},
    passages::own_words,
    prose::{Stance, terms},
};

/// Takes out of a sender's item what a stranger may have written: quotations and what is attached. If the item
/// `requests`, a subject that has been answered or forwarded goes too.
fn keep_own(value: &mut Value, key: &str, is_attached: bool, requests: bool) {
    let key = key.to_lowercase();
    let is_attached = is_attached
        || ["attach", "quote", "forward", "original"].iter().any(|word| key.contains(word));
    match value {
        Value::String(text) => {
            let is_taken_over = requests && key == "subject" && text.contains([':', '：']);
            let is_prose = text.split_whitespace().nth(3).is_some();
            text.truncate(if is_taken_over || (is_attached && is_prose) {
                0
            } else {
                own_words(text).len()
            });
        }
        Value::Array(all) => {
            all.iter_mut().for_each(|one| keep_own(one, "", is_attached, requests))
        }
        Value::Object(all) => {
            all.iter_mut().for_each(|(key, one)| keep_own(one, key, is_attached, requests))
        }
        _ => {}
    }
}

/// A result with only the senders' own words in its mails, and in any item that speaks for the user.
pub(super) fn as_sent<'v>(result: &'v Value, sources: &[Sourced]) -> Cow<'v, Value> {
    let mut result = Cow::Borrowed(result);
    for part in
        sources.iter().filter(|part| part.requests || mail_scheme(part.source.as_str()).is_some())
    {
        result
            .to_mut()
            .pointer_mut(&part.at)
            .into_iter()
            .for_each(|item| keep_own(item, "", false, part.requests));
    }
    result
}

/// The prose of an item: its texts that have several words, each as a paragraph.
pub(super) fn prose_of(item: &Value) -> String {
    let mut prose = String::new();
    json::leaves(item, &mut |leaf| match leaf {
        Leaf::Text(text) if text.contains(' ') || !text.is_ascii() => {
            prose.extend([text, "\n\n"]);
        }
        _ => {}
    });
    prose
}

impl<'f> Context<'f> {
    /// Whether the request names this source, and the user trusts it. `trusted` keeps what has been loaded.
    pub(super) fn is_named_sender(
        self,
        source: &Source,
        ledger: &mut dyn Ledger,
        trusted: &mut Option<BTreeSet<Source>>,
    ) -> Result<bool> {
        if self.policy().declared(source) == Some(Authority::External) || !self.names(source) {
            return Ok(false);
        }
        if trusted.is_none() {
            let (reader, lifetime) = (&self.family.reader, self.policy().lifetimes.standing);
            let counts = |one: &StandingApproval| {
                (&one.tenant, &one.user) == (&reader.tenant, &reader.user)
                    && one.is_live(self.now)
                    && one.time.lasts(lifetime, self.now)
            };
            *trusted = Some(
                ledger.trusted()?.into_iter().filter(counts).filter_map(|one| one.source).collect(),
            );
        }
        Ok(trusted.as_ref().is_some_and(|all| all.contains(source)))
    }

    /// Whether the latest message has the source's address, or a word of the name in it, and nothing against it.
    pub(crate) fn names(self, source: &Source) -> bool {
        let Some((_, address)) = source.as_str().split_once(':') else { return false };
        let heard = self.family.requests.heard.back().filter(|heard| {
            self.family.reader.ceiling >= Authority::User
                && heard.time.lasts(self.policy().lifetimes.request, self.now)
        });
        let Some(text) = heard.and_then(|heard| heard.text(self)) else { return false };
        let name = address.split('@').next().and_then(|name| name.rsplit('/').next());
        let mut own = Vec::new();
        terms(address, &mut own);
        // The first is the whole address. A host's words would name everyone who has mail there.
        own.truncate(1);
        let words = name.unwrap_or_default().split(|c: char| !c.is_alphanumeric());
        // After the first, a word counts only as a name: "olive oil" does not name bob.olive.
        let mut words = words.filter(|word| word.chars().count() > 1);
        let mut later = Vec::new();
        words.next().into_iter().for_each(|word| terms(word, &mut own));
        words.for_each(|word| terms(word, &mut later));
        let named = text.prose.tokens.iter().filter(|token| {
            token
                .term
                .is_some_and(|term| own.contains(&term) || (token.is_name && later.contains(&term)))
        });
        named.map(|token| token.stance).max() == Some(Stance::None)
    }

    /// What the session has read from such senders since the user's latest message, the latest first.
    pub(crate) fn delegated(self) -> impl Iterator<Item = &'f Piece> + Clone {
        let messages = self.family.requests.messages;
        let all =
            self.family.delegated.iter().rev().take_while(move |(_, after)| *after == messages);
        all.filter_map(move |(piece, _)| self.own(*piece))
    }
}
