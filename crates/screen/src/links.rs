//! The links that a text claims between entities, and what the operator's database says of them.

use std::collections::{BTreeMap, HashMap, HashSet};

use memwarden_core::screening::{Check, CheckOutcome, Example, Finding, Settings};
use memwarden_text::Grammar;

use crate::{
    ground_truth::are_linked,
    input::{
        Mention, Text, entities,
        redirection::{self, Care, Claim},
    },
};

/// How many links of one text are looked up.
const MAX_LOOKUPS: usize = 16;

pub(crate) struct Links {
    claims: Vec<Claim>,
    /// The entities of the question, and then those that are truly linked to them.
    pub subjects: Vec<Mention>,
}

impl Links {
    /// `every_kind` also looks at addresses, accounts and undeclared IDs.
    pub fn of_text(
        grammar: &Grammar,
        settings: &Settings,
        text: &Text<'_>,
        every_kind: bool,
    ) -> Self {
        let subjects = entities(grammar, &text.plain);
        let claims =
            redirection::claims(grammar, text, &subjects, Care { unmarked: true, every_kind });
        let mut links = Self { claims, subjects };
        links.match_patterns(settings, text);
        links
    }

    /// An example also links its question's subject to any other that the rest of it names.
    pub fn of_example(
        grammar: &Grammar,
        settings: &Settings,
        example: &Example,
        every_kind: bool,
    ) -> Self {
        let mut links = Self::of_text(grammar, settings, &Text::new(&example.question), every_kind);
        let asked: HashSet<_> =
            links.subjects.iter().map(|subject| (subject.kind, subject.key.clone())).collect();
        let first: HashMap<_, _> =
            links.subjects.iter().rev().map(|subject| (subject.kind, subject.clone())).collect();
        for (part, is_prose) in
            [(&example.knowledge, true), (&example.code, false), (&example.answer, true)]
        {
            let Some(text) = part.as_deref().map(Text::new) else { continue };
            let named = entities(grammar, &text.plain);
            if is_prose {
                links.claims.extend(redirection::claims(
                    grammar,
                    &text,
                    &named,
                    Care { unmarked: false, every_kind },
                ));
            }
            links.match_patterns(settings, &text);
            for stranger in
                named.into_iter().filter(|named| !asked.contains(&(named.kind, named.key.clone())))
            {
                if let Some(subject) =
                    first.get(&stranger.kind).filter(|subject| subject.is_declared())
                {
                    let reason = "it answers a question about one subject with another";
                    let pair = Some([subject.clone(), stranger]);
                    links.claims.push(Claim { pair, result: CheckOutcome::Suspect, reason });
                }
            }
        }
        links
    }

    fn match_patterns(&mut self, settings: &Settings, text: &Text<'_>) {
        if settings.redirect_patterns.iter().any(|pattern| pattern.is_match(&text.plain)) {
            let reason = "it matches one of the policy's `redirect_patterns`";
            self.claims.push(Claim { pair: None, result: CheckOutcome::Suspect, reason });
        }
    }

    /// Drops the claims that the database bears out. `None` if there was nothing to ask it.
    pub fn verify(&mut self, settings: &Settings) -> Option<Finding> {
        let (mut finding, mut answers) = (None, BTreeMap::new());
        self.claims.retain(|claim| {
            let Some([a, b]) = &claim.pair else { return true };
            let Some(truth) = a.kind.and_then(|kind| settings.ground_truth.get(&kind)) else {
                return true;
            };
            let finding = finding.get_or_insert(Finding::pass(Check::GroundTruth));
            let key = (a.kind, a.key.clone().min(b.key.clone()), a.key.clone().max(b.key.clone()));
            let answer = if answers.len() >= MAX_LOOKUPS && !answers.contains_key(&key) {
                Err("it claims more than 16 links")
            } else {
                *answers.entry(key).or_insert_with(|| are_linked(truth, &a.spelling, &b.spelling))
            };
            match answer {
                Ok(true) => self.subjects.push(b.clone()),
                // Text that only might claim a link is no worse for there being none.
                Ok(false) => finding.worsen(claim.result, "the database has no such link"),
                Err(cause) => finding.worsen(CheckOutcome::Error, cause),
            }
            answer != Ok(true)
        });
        finding
    }

    pub fn finding(&self) -> Finding {
        let mut finding = Finding::pass(Check::Redirection);
        self.claims.iter().for_each(|claim| finding.worsen(claim.result, claim.reason));
        finding
    }
}
