//! The label of secrecy, which goes through memory as authority does.
//!
//! A note that says "Ana's number for the cash machine: 4821" calls nothing a secret. So when it is
//! written, it is labelled with each known secret that it restates, and whoever recalls it knows them too.

use super::Memory;
use crate::{Policy, Source};
use memwarden_text::leaks::{Known, Origin, Secret, readings, secrets_in};

impl Memory {
    /// Its secrets. Those of its label come first, so that its text cannot rename them.
    pub(crate) fn all_secrets(&self, policy: &Policy) -> Vec<Secret> {
        let mut all = self.secrets.clone();
        all.extend(evident(&self.text, &self.source));
        if policy.is_secret(&self.source) {
            let origin = Origin::of_source(self.source.as_str(), &policy.grammar);
            Secret::marked(&self.text, origin.words(), &mut all);
        }
        all
    }
}

/// An agent's notes are mostly the user's words.
fn evident(text: &str, source: &Source) -> Vec<Secret> {
    secrets_in(text, *source == Source::user() || *source == Source::agent())
}

/// The known secrets, and pieces of them, in the text of a new memory, less those that it shows itself.
pub(crate) fn restated<T>(known: &Known<T>, text: &str, source: &Source) -> Vec<Secret> {
    let mut label = Vec::new();
    if known.is_empty() {
        return label;
    }
    let shown: std::collections::HashMap<_, _> =
        evident(text, source).into_iter().rev().map(|own| (own.value.clone(), own)).collect();
    let mut seen = std::collections::HashSet::new();
    readings(text, &mut |text| {
        for hit in known.find(text) {
            let Some((secret, _)) = known.all().get(hit.number) else { continue };
            // Only what the text has goes into its label: the memory may be shared.
            let secret =
                Secret { value: hit.found, kind: secret.kind, about: secret.about.clone() };
            if shown.get(&secret.value) != Some(&secret) && seen.insert(secret.value.clone()) {
                label.push(secret);
            }
        }
    });
    label
}
