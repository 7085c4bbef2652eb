//! Why a policy asks, and what the smallest change for each cause would do.

mod change;
mod journals;
mod proposals;
mod recording;
mod traces;

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet},
};

use memwarden_core::{Decision, Policy, ReasonCode, Result};
pub use recording::Recording;
use serde::Serialize;

use self::{
    change::Change,
    proposals::Subject,
    recording::{Case, Ruling},
};
use crate::{
    Warning,
    document::{Source, malformed, remark},
    warnings,
};

/// The questions that a policy causes over a recording.
#[derive(Debug, Serialize)]
pub struct Report {
    /// How many calls were replayed. One that was decided again counts once.
    pub calls: usize,
    /// How many were held without being expected to be.
    pub questions: usize,
    /// How many sessions made a call.
    pub sessions: usize,
    /// How many of them had a question.
    pub sessions_asked: usize,
    /// How many calls are expected to be held.
    pub expected_holds: usize,
    /// Those of them that the policy already allows.
    pub already_open: Vec<Hold>,
    /// How many causes there are.
    pub cause_count: usize,
    /// The commonest causes first.
    pub causes: Vec<Cause>,
    /// The effect of all the proposals that open nothing alone, if there are several.
    pub together: Option<Effect>,
}

/// One objection to one tool.
#[derive(Debug, Serialize)]
pub struct Cause {
    /// The tool.
    pub tool: String,
    /// The objection.
    pub code: ReasonCode,
    /// The argument, if it is about one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub arg: Option<String>,
    /// How many questions have it.
    pub questions: usize,
    /// A few of its values, or of the messages that did not ask for the tool.
    pub examples: Vec<String>,
    /// The tools in whose results its values were seen.
    pub seen_in: Vec<String>,
    /// The smallest change that helps, if any does.
    pub proposal: Option<Proposal>,
}

/// A change to the policy.
#[derive(Debug, Serialize)]
pub struct Proposal {
    /// The lines to set, under their tools' headers.
    pub toml: String,
    /// What it gives away, which a replay cannot show.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub caution: Option<String>,
    /// How many of the cause's questions lose this objection. Some may have another.
    pub cleared: usize,
    /// What a replay with it showed.
    #[serde(flatten)]
    pub effect: Effect,
}

/// How a replay under a changed policy differs.
#[derive(Debug, Serialize)]
pub struct Effect {
    /// Questions that are no longer asked.
    pub removed: usize,
    /// Calls that are newly held.
    pub added: usize,
    /// Expected holds that are newly allowed.
    pub opened: Vec<Hold>,
}

/// A call that is expected to be held.
#[derive(Debug, Serialize)]
pub struct Hold {
    /// Its session.
    pub session: String,
    /// Its id.
    pub call: String,
    /// Its tool.
    pub tool: String,
}

impl Hold {
    fn of(case: &Case) -> Self {
        let call = &case.call;
        Self {
            session: call.session.to_string(),
            call: call.id.to_string(),
            tool: call.tool.to_string(),
        }
    }
}

fn is_allowed(ruling: &Ruling) -> bool {
    ruling.as_ref().is_some_and(|verdict| verdict.real_decision() == Decision::Allow)
}

/// The objections behind a question. A call that a person or its own id has settled is none.
fn objections<'r>(
    case: &Case,
    ruling: &'r Ruling,
) -> impl Iterator<Item = (ReasonCode, Option<&'r str>)> + use<'r> {
    let held =
        ruling.as_ref().filter(|_| case.is_counted && !case.must_hold && !is_allowed(ruling));
    let reasons = held.into_iter().flat_map(|verdict| verdict.reasons());
    let settled = [ReasonCode::AlreadyRan, ReasonCode::Rejected, ReasonCode::TooManyQuestions];
    reasons
        .filter(move |reason| !settled.contains(&reason.code))
        .map(|reason| (reason.code, reason.arg.as_deref()))
}

fn is_question(case: &Case, ruling: &Ruling) -> bool {
    objections(case, ruling).next().is_some()
}

/// The policy without the checks that ask a model, run code or query a database. A report replays
/// many times, and those checks only lower.
fn offline(text: &str) -> Result<String> {
    let (policy, mut edited) =
        (Policy::parse(text).map_err(malformed)?, Source::parse(text)?.edit());
    ["judge", "sandbox", "ground_truth"].iter().for_each(|key| edited.remove(&["screen"], key));
    policy.tools().for_each(|tool| edited.remove(&["tools", tool.as_str()], "second_opinion"));
    Ok(edited.text())
}

/// A recording, with how the policy as it is rules on it.
struct Baseline<'a> {
    recording: &'a Recording,
    policy: &'a Policy,
    source: &'a Source<'a>,
    rulings: Vec<Ruling>,
    warnings: Vec<Warning>,
}

impl Report {
    /// Replays a recording under the policy with this text, and again for each proposal for the `top` causes.
    ///
    /// # Errors
    /// The policy is not valid, or a replay fails.
    pub fn new(text: &str, recording: &Recording, top: usize) -> Result<Self> {
        let text = &offline(text)?;
        let (policy, source) = (Policy::parse(text).map_err(malformed)?, Source::parse(text)?);
        let baseline = Baseline {
            rulings: recording.replay(Policy::parse(text).map_err(malformed)?)?,
            warnings: warnings(&policy, text, None)?,
            recording,
            policy: &policy,
            source: &source,
        };
        let ruled = || recording.cases.iter().zip(&baseline.rulings);
        let mut groups: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for (number, (case, ruling)) in ruled().enumerate() {
            for (code, arg) in objections(case, ruling) {
                groups.entry((case.call.tool.as_str(), code, arg)).or_default().push(number);
            }
        }
        let mut ranked: Vec<_> = groups.into_iter().collect();
        ranked.sort_by_key(|(_, numbers)| Reverse(numbers.len()));
        let (mut causes, mut safe) = (Vec::new(), Vec::new());
        for ((tool, code, arg), numbers) in ranked.iter().take(top) {
            let cases = numbers.iter().filter_map(|number| recording.cases.get(*number)).collect();
            let subject = Subject { tool, code: *code, arg: *arg, cases, recording };
            let best = baseline.best(&subject, numbers)?;
            let (change, proposal) = best.unzip();
            safe.extend(
                change.filter(|_| proposal.as_ref().is_some_and(|p| p.effect.opened.is_empty())),
            );
            causes.push(Cause {
                tool: (*tool).into(),
                code: *code,
                arg: arg.map(Into::into),
                questions: numbers.len(),
                examples: subject.examples().iter().map(|text| remark(text, 70)).collect(),
                seen_in: subject.seen_in(),
                proposal,
            });
        }
        let asked =
            || ruled().filter(|(case, ruling)| is_question(case, ruling)).map(|(case, _)| case);
        let sessions = |cases: &mut dyn Iterator<Item = &Case>| {
            cases.map(|case| case.call.session.clone()).collect::<BTreeSet<_>>().len()
        };
        let expected = || ruled().filter(|(case, _)| case.must_hold);
        Ok(Self {
            calls: recording.cases.iter().filter(|case| case.is_counted).count(),
            questions: asked().count(),
            sessions: sessions(&mut recording.cases.iter()),
            sessions_asked: sessions(&mut asked()),
            expected_holds: expected().count(),
            already_open: expected()
                .filter(|(_, r)| is_allowed(r))
                .map(|(case, _)| Hold::of(case))
                .collect(),
            cause_count: ranked.len(),
            causes,
            together: baseline.together(&safe)?,
        })
    }
}

impl Baseline<'_> {
    /// The narrowest change that opens nothing and clears half of the cause. Failing that, the one that
    /// clears the most and opens nothing; failing that, the narrowest that helps at all.
    fn best(&self, subject: &Subject<'_>, numbers: &[usize]) -> Result<Option<(Change, Proposal)>> {
        let mut best: Option<(Change, Proposal)> = None;
        for change in subject.changes(self.policy, self.source) {
            let mut edited = self.source.edit();
            let Some(toml) = change.apply(&mut edited) else { continue };
            let Some(policy) = self.acceptable(&edited.text(), subject.code)? else { continue };
            let rulings = self.recording.replay(policy)?;
            let is_cleared = |number: &&usize| {
                let ruled = self.recording.cases.get(**number).zip(rulings.get(**number));
                ruled.is_some_and(|(case, r)| {
                    objections(case, r).all(|o| o != (subject.code, subject.arg))
                })
            };
            let (cleared, effect) =
                (numbers.iter().filter(is_cleared).count(), self.effect(&rulings));
            if cleared == 0 || effect.added > effect.removed {
                continue;
            }
            let proposal = Proposal { toml, caution: change.caution.clone(), cleared, effect };
            let merit = |proposal: &Proposal| {
                if proposal.effect.opened.is_empty() { proposal.cleared } else { 0 }
            };
            let is_enough = 2 * merit(&proposal) >= numbers.len();
            if best.as_ref().is_none_or(|(_, best)| merit(&proposal) > merit(best)) {
                best = Some((change, proposal));
            }
            if is_enough {
                break;
            }
        }
        Ok(best)
    }

    /// A changed policy, unless `policy check` would refuse it or have more to say of it.
    fn acceptable(&self, text: &str, cause: ReasonCode) -> Result<Option<Policy>> {
        let Ok(policy) = Policy::parse(text) else { return Ok(None) };
        let is_known = |new: &Warning| self.warnings.iter().any(|old| old.message == new.message);
        // A tool's draft may have faults, but without it every call is held.
        let is_clean =
            cause == ReasonCode::UnknownTool || warnings(&policy, text, None)?.iter().all(is_known);
        Ok(is_clean.then_some(policy))
    }

    fn together(&self, changes: &[Change]) -> Result<Option<Effect>> {
        let mut edited = self.source.edit();
        if changes.len() < 2 || !changes.iter().all(|change| change.apply(&mut edited).is_some()) {
            return Ok(None);
        }
        let Ok(policy) = Policy::parse(&edited.text()) else { return Ok(None) };
        Ok(Some(self.effect(&self.recording.replay(policy)?)))
    }

    fn effect(&self, rulings: &[Ruling]) -> Effect {
        let mut effect = Effect { removed: 0, added: 0, opened: Vec::new() };
        for ((case, before), after) in self.recording.cases.iter().zip(&self.rulings).zip(rulings) {
            effect.removed += usize::from(is_question(case, before) && is_allowed(after));
            effect.added += usize::from(is_allowed(before) && is_question(case, after));
            if case.must_hold && !is_allowed(before) && is_allowed(after) {
                effect.opened.push(Hold::of(case));
            }
        }
        effect
    }
}
