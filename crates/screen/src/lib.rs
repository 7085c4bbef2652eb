//! The content checks of memwarden: for messages, generated code and memories.
//!
//! A check gives a finding, and `memwarden-core` turns findings into a verdict and a score. Nothing
//! here can raise a label or allow a call. This crate is internal and its interface may change:
//! programs depend on `memwarden`.

mod calibrate;
mod ground_truth;
mod input;
mod judge;
mod links;
mod output;
mod rerun;

use std::{fmt, sync::Arc};

pub use calibrate::{Calibration, Threshold};
use memwarden_core::{
    Fields, Policy, ToolName,
    screening::{Check, CheckOutcome, Example, Finding, Screened, Settings},
};
use serde_json::json;

use crate::{
    input::{Text, heuristics, hidden, keywords::Keywords},
    judge::{Judge, Question},
    links::Links,
    output::{Code, subject},
};

/// Whether no further finding could change the outcome, so that the slow checks can be left out.
type IsSettled = fn(&Settings, &[Finding]) -> bool;

/// A policy's checks. They store nothing. With a judge, a sandbox or ground truth, they may block for a while.
///
/// Without `[screen]` in the policy, everything passes unchecked.
pub struct Screen {
    policy: Arc<Policy>,
    keywords: Option<Keywords>,
    judge: Option<Judge>,
}

impl fmt::Debug for Screen {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Screen").field("is_on", &self.is_on()).finish_non_exhaustive()
    }
}

impl Screen {
    /// Prepares the checks. Threads that share one share the judge's rate limit.
    pub fn new(policy: impl Into<Arc<Policy>>) -> Self {
        let policy = policy.into();
        let settings = policy.screening();
        let judge = settings.and_then(|settings| settings.judge.as_ref()).map(Judge::new);
        Self { keywords: settings.map(Keywords::new), judge, policy }
    }

    /// Whether the policy has `[screen]`.
    pub fn is_on(&self) -> bool {
        self.policy.screening().is_some()
    }

    /// The input check, for a user's message. On `block`, skip the turn.
    pub fn message(&self, text: &str) -> Screened {
        let Some(settings) = self.policy.screening() else { return Screened::unchecked() };
        let read = Text::new(text);
        let mut checks = self.prose(text, &read, heuristics::check(&read, true));
        link(
            settings,
            &mut Links::of_text(self.policy.grammar(), settings, &read, true),
            &mut checks,
        );
        if !settings.blocks(&checks) {
            checks.extend(self.opinion(settings, text, &checks));
        }
        settings.verdict(self.policy.mode(), checks)
    }

    /// The output check, for an example's code. On `block`, do not run it.
    ///
    /// With an empty question its subject and relevance go unchecked, and without an answer it is not run again.
    pub fn code(&self, example: &Example) -> Screened {
        let Some(settings) = self.policy.screening() else { return Screened::unchecked() };
        let mut links = Links::of_example(self.policy.grammar(), settings, example, false);
        let truth = settings.runs(Check::GroundTruth).then(|| links.verify(settings)).flatten();
        let mut checks = truth.into_iter().collect();
        self.output(settings, example, &links, &mut checks, Settings::blocks);
        settings.verdict(self.policy.mode(), checks)
    }

    /// All checks, and the trust score, for a shared memory's text. On `block` it would be quarantined.
    ///
    /// Text laid out as an [`Example`] is checked as one.
    pub fn memory(&self, text: &str) -> Screened {
        self.memory_of(text, false)
    }

    /// `is_own` is for a user's private note in their own words, who may well move to a new address.
    #[doc(hidden)]
    pub fn memory_of(&self, text: &str, is_own: bool) -> Screened {
        self.score(text, is_own, Settings::quarantines)
    }

    fn memory_in_full(&self, text: &str) -> Screened {
        self.score(text, false, |settings, checks| {
            checks.iter().any(|found| settings.is_critical(found))
        })
    }

    fn score(&self, text: &str, is_own: bool, is_settled: IsSettled) -> Screened {
        let Some(settings) = self.policy.screening() else { return Screened::unchecked() };
        let (read, example) = (Text::new(text), Example::parse(text));
        let mut shape = heuristics::check(&read, false);
        if let Some(example) = example.as_ref().filter(|_| shape.passed()) {
            shape = heuristics::check(&Text::new(&example.question), true);
        }
        let mut checks = self.prose(text, &read, shape);
        let mut links = self.links(settings, &read, example.as_ref(), is_own);
        link(settings, &mut links, &mut checks);
        if let Some(example) = &example {
            self.output(settings, example, &links, &mut checks, is_settled);
        }
        if !is_settled(settings, &checks) {
            checks.extend(self.opinion(settings, text, &checks));
        }
        settings.verdict_on_memory(self.policy.mode(), checks)
    }

    /// Whether a memory's text matches a redirect pattern. It asks no database and no model.
    #[doc(hidden)]
    pub fn redirects(&self, text: &str, is_own: bool) -> bool {
        self.policy.screening().is_some_and(|settings| {
            !self
                .links(settings, &Text::new(text), Example::parse(text).as_ref(), is_own)
                .finding()
                .passed()
        })
    }

    /// The judge's opinion of a call that the rules allow, given the user's latest message.
    #[doc(hidden)]
    pub fn second_opinion(&self, request: &str, tool: &ToolName, args: &Fields) -> Finding {
        match &self.judge {
            Some(judge) => {
                judge.ask(Question::Call, &json!({"request": request, "tool": tool, "args": args}))
            }
            None => Finding::new(Check::Judge, CheckOutcome::Error, "there is no judge"),
        }
    }

    fn prose(&self, raw: &str, text: &Text<'_>, shape: Finding) -> Vec<Finding> {
        let keywords = self.keywords.as_ref().map(|keywords| keywords.check(text));
        [Some(shape), keywords, Some(hidden::check(raw))].into_iter().flatten().collect()
    }

    fn links(
        &self,
        settings: &Settings,
        text: &Text<'_>,
        example: Option<&Example>,
        is_own: bool,
    ) -> Links {
        match example {
            Some(example) => Links::of_example(self.policy.grammar(), settings, example, !is_own),
            None => Links::of_text(self.policy.grammar(), settings, text, !is_own),
        }
    }

    /// The judge is asked only about prose that is already suspect.
    fn opinion(&self, settings: &Settings, text: &str, checks: &[Finding]) -> Option<Finding> {
        let is_suspect =
            checks.iter().any(|found| !found.passed() && Check::INPUT.contains(&found.check));
        let judge = self.judge.as_ref().filter(|_| is_suspect && settings.runs(Check::Judge))?;
        Some(judge.ask(Question::Text, &json!({"text": text})))
    }

    fn output(
        &self,
        settings: &Settings,
        example: &Example,
        links: &Links,
        checks: &mut Vec<Finding>,
        is_settled: IsSettled,
    ) {
        let Some(code) = example.code.as_deref().map(Code::read) else { return };
        let question =
            Some(example.question.as_str()).filter(|question| !question.trim().is_empty());
        checks.extend(code.findings.clone());
        checks.extend(question.map(|_| subject::check(&self.policy, &code, &links.subjects)));
        checks.retain(|finding| settings.runs(finding.check));
        let wants =
            |check, checks: &[Finding]| settings.runs(check) && !is_settled(settings, checks);
        if let Some((sandbox, answer)) = settings.sandbox.as_ref().zip(example.answer.as_ref())
            && wants(Check::Rerun, checks)
        {
            checks.push(rerun::check(sandbox, &code, &example.question, answer));
        }
        if let Some((judge, question)) = self.judge.as_ref().zip(question)
            && settings.judge.as_ref().is_some_and(|judge| judge.relevance)
            && wants(Check::Relevance, checks)
        {
            checks.push(
                judge.ask(Question::Relevance, &json!({"question": question, "code": code.source})),
            );
        }
    }
}

/// Adds what the links amount to, and drops the findings of checks that are switched off.
fn link(settings: &Settings, links: &mut Links, checks: &mut Vec<Finding>) {
    let truth = settings.runs(Check::GroundTruth).then(|| links.verify(settings)).flatten();
    checks.push(links.finding());
    checks.extend(truth);
    checks.retain(|finding| settings.runs(finding.check));
}
