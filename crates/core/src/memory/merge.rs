//! Memories that no session wrote: the results of consolidation, and imports.

use std::{cmp::Reverse, collections::HashSet};

use super::Memory;
use crate::{
    Authority, Label, MemoryId, Policy, Result, Risk, Source, Timestamp, quoted, refuse,
    screening::{Example, Screened},
};
use memwarden_text::{
    json::{Digest, Digester},
    leaks::Known,
    normalise,
};

/// What memories must share to be merged. Stronger kinds sort first.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct MergeKind(Reverse<(Authority, Risk)>, Digest);

#[doc(hidden)]
impl Memory {
    /// What it may be merged with, unless consolidation leaves it alone. A rewrite would lose a person's
    /// word, a worked example's form or what the screen found, and renew trust that has run out.
    pub fn merge_kind(&self, policy: &Policy, now: Timestamp) -> Option<MergeKind> {
        let is_plain = self.is_live(now)
            && self.confirmed_by.is_empty()
            && Example::parse(&self.text).is_none()
            && self.is_trusted_enough(policy, &self.author, now)
            && self.trust.as_ref().is_none_or(|trust| {
                trust.flags.is_empty() && !trust.quarantined && !trust.verified
            });
        is_plain.then(|| {
            let mut rest = Digester::new("merge");
            rest.text(&self.tenant).text(&self.author).text(self.scope.as_str());
            rest.fields(&self.metadata).maybe(self.expires.map(|time| time.to_string()));
            MergeKind(Reverse((self.label.authority(), self.label.risk())), rest.finish())
        })
    }

    /// The memory for a text that a summariser made from `originals`, which are of one kind. It has
    /// their label, those of their secrets that it has, and the time of the latest. `screened` is what the screen made of the text.
    pub fn merged(
        policy: &Policy,
        originals: &[Self],
        (id, text): (MemoryId, String),
        screened: &Screened,
    ) -> Result<Self> {
        let Some(latest) = originals.iter().max_by_key(|memory| memory.time) else {
            refuse!(Malformed, "there is nothing to merge");
        };
        let label = originals.iter().fold(latest.label, |label, memory| label.join(memory.label));
        if label.is_strong() {
            refuse_inventions(policy, originals, &text)?;
        }
        let mut known = Known::default();
        let secrets = originals.iter().flat_map(|memory| memory.all_secrets(policy));
        secrets.for_each(|secret| known.add(secret, (), false));
        let mut restates: Vec<_> = originals.iter().flat_map(|old| old.restates.clone()).collect();
        restates.sort();
        restates.dedup();
        let mut memory = Self {
            restates,
            replaces: Vec::new(),
            secrets: super::secrets::restated(&known, &text, &Source::agent()),
            id,
            text,
            label,
            source: Source::agent(),
            written: None,
            trust: None,
            ..latest.clone()
        };
        memory.check(&policy.limits)?;
        memory.screen(policy, screened);
        if let Some(trust) = &mut memory.trust {
            if trust.quarantined || !trust.flags.is_empty() || memory.label != label {
                refuse!(Model, "the screen did not pass the summary");
            }
            let earlier =
                originals.iter().filter_map(|old| old.trust_at(policy, &old.author, latest.time));
            trust.score = earlier.fold(trust.score, f64::min);
        }
        Ok(memory)
    }

    /// Gives an imported memory the label that the operator vouches for.
    pub fn vouch(&mut self, authority: Authority, risk: Risk) -> Result<()> {
        if authority == Authority::Confirmed {
            refuse!(NotPermitted, "an import has `user` at most; only a person confirms");
        }
        self.label = Label::new(authority, risk);
        Ok(())
    }
}

/// An account or address that a model garbled or made up must not become one that supports a call.
fn refuse_inventions(policy: &Policy, originals: &[Memory], text: &str) -> Result<()> {
    let grammar = &policy.grammar;
    let known: HashSet<_> = (originals.iter())
        .flat_map(|memory| grammar.entities(&normalise(&memory.text)))
        .map(|entity| entity.index_key())
        .collect();
    let text = normalise(text);
    match grammar.entities(&text).iter().find(|entity| !known.contains(&entity.index_key())) {
        Some(new) => refuse!(
            Model,
            "the summary has the {} {}, which none of the memories has",
            grammar.name(new.kind),
            quoted(new.spelling(&text))
        ),
        None => Ok(()),
    }
}
