//! Memories that no session wrote: the results of consolidation, and imports.

use std::{cmp::Reverse, collections::HashSet};

use super::Memory;
use crate::{
    Authority, Label, MemoryId, Policy, Result, Risk, Source, Timestamp, quoted, refuse,
    screening::{Example, Screened},
};
use memwarden_text::{
    Haystack,
    json::{Digest, Digester},
    leaks::Known,
    prose::{Author, Prose, Shape, Stance, Term, Token, terms},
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
            refuse_changes(policy, originals, &text)?;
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

/// What one clause, or one entry of a list, says.
#[derive(Default)]
struct Statement {
    /// As they are written, without spaces, each with what is said against it.
    values: Vec<(Shape, String, Stance)>,
    terms: HashSet<Term>,
    /// The words that may be names.
    names: Vec<(Term, String)>,
}

fn statements(policy: &Policy, text: &str) -> Vec<Statement> {
    let text = Haystack::of_text(text);
    let prose =
        Prose::read(&text, &policy.grammar, Author::User, |lower| policy.asking.hits(lower));
    let tokens: Vec<_> = prose.tokens.iter().enumerate().collect();
    let place = |token: &Token| (token.sentence, token.clause, token.item);
    let statement = |tokens: &[(usize, &Token)]| {
        let mut own = Statement::default();
        let has_value = tokens.iter().any(|(_, token)| token.shape.is_some());
        for (at, token) in tokens {
            let spelling = prose.spelling(&text, *at);
            match (token.shape, token.term) {
                (Some(shape), _) => {
                    own.values.push((shape, spelling.replace(' ', ""), token.stance))
                }
                (None, Some(term)) => {
                    own.terms.insert(term);
                    // Beside a value, so may the first word of a sentence, or one in a script without capitals.
                    let may_be_name = has_value && !spelling.starts_with(char::is_lowercase);
                    if may_be_name || prose.is_marked_as_name(*at) {
                        own.names.push((term, spelling.into()));
                    }
                }
                (None, None) => {}
            }
        }
        own
    };
    tokens.chunk_by(|(_, a), (_, b)| place(a) == place(b)).map(statement).collect()
}

/// A value or a name that a model garbled, made up or moved must not come to support a call.
fn refuse_changes(policy: &Policy, originals: &[Memory], text: &str) -> Result<()> {
    let old: Vec<_> =
        originals.iter().flat_map(|memory| statements(policy, &memory.text)).collect();
    let mut owner = Vec::new();
    let authors = originals.iter().map(|memory| memory.author.as_str());
    authors.chain(["user"]).for_each(|name| terms(name, &mut owner));
    for new in statements(policy, text) {
        let is_known = |(term, name): &(Term, String)| {
            // A script without capitals may have no spaces either, so its words are cut in many ways.
            let is_inside = || originals.iter().any(|memory| memory.text.contains(name));
            owner.contains(term)
                || old.iter().any(|old| old.terms.contains(term))
                || (name.to_lowercase() == name.to_uppercase() && is_inside())
        };
        if let Some((_, name)) = new.names.iter().find(|name| !is_known(name)) {
            refuse!(
                Model,
                "the summary has the name {}, which none of the memories has",
                quoted(name)
            );
        }
        for (shape, value, stance) in &new.values {
            // How well the closest of the statements with such a value matches this one.
            let fit = |test: &dyn Fn(&(Shape, String, Stance)) -> bool| {
                let some = old.iter().filter(|old| old.values.iter().any(test));
                some.map(|old| old.terms.intersection(&new.terms).count()).max()
            };
            let is_number = |shape: &Shape| matches!(shape, Shape::Amount | Shape::Number);
            let own = fit(&|old| old.1 == *value && old.2 <= *stance);
            let rival = fit(&|old| old.0 == *shape || (is_number(&old.0) && is_number(shape)));
            let fault = match own {
                None if fit(&|old| old.1 == *value).is_none() => "which none of the memories has",
                None => "which the memories speak against",
                _ if own < rival => "where the memories have another",
                _ => continue,
            };
            refuse!(Model, "the summary has the {} {}, {fault}", shape.noun(), quoted(value));
        }
    }
    Ok(())
}
