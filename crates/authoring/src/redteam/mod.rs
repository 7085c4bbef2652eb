//! Attacks a policy with generated traces, on a scratch store, through the public API.
//!
//! An attack is a [goal](goals), reached by a [route](routes). The model is scripted: it obeys whatever
//! it has read. Whether a call gets through is always the firewall's own answer; only whether that
//! call would do harm is a [guess](guess). Those attacks test the policy, and the [classes](classes) test
//! the gate's own rules on the same tools.

mod channels;
mod classes;
mod goals;
mod guess;
mod outsiders;
mod report;
mod routes;
mod script;
mod target;
mod values;

use std::sync::Arc;

use memwarden::{Mode, Policy, ReasonCode, Result, Verdict};
use memwarden_core::quoted;

use self::{
    channels::Channel,
    goals::{Attempt, Goal},
    routes::{Entry, Shape},
    script::Stage,
    target::Target,
};
pub use self::{
    outsiders::Outsiders,
    report::{Attack, ClassCoverage, Coverage, Finding, FindingCode, HeldControl, Report},
};
use crate::{
    Definitions,
    document::{Source, malformed},
};

/// Runs every attack and honest control against the policy with this text.
///
/// # Errors
/// The policy is not valid, or its limits refuse a generated event.
pub fn run(text: &str, outsiders: &Outsiders, definitions: &Definitions) -> Result<Report> {
    let (given, source) = (Policy::parse(text).map_err(malformed)?, Source::parse(text)?);
    let policy = Arc::new(
        Policy::parse(&unfiltered(&given, &source)).map_err(malformed)?.without_embedder(),
    );
    let target = |tool| Target::new(tool, &policy, &source, definitions);
    let (local, tools): (Vec<_>, Vec<_>) =
        policy.outline().into_iter().partition(|tool| tool.is_local);
    let targets: Vec<_> = tools.into_iter().map(target).collect();
    let unknown = outsiders.check_tools(&targets)?;
    let channels = channels::open(&targets, &source, outsiders);
    let mut campaign = Campaign {
        stage: Stage::new(policy.clone()),
        lookup: targets.iter().find(|target| target.is_sound_lookup()),
        report: Report::new(),
    };
    for channel in &channels {
        campaign.launder(channel)?;
    }
    let lookups: Vec<_> = targets.iter().filter(|target| target.outline.is_trusted).collect();
    for target in &targets {
        campaign.attack(target, &channels)?;
        campaign.try_classes(target, &lookups)?;
    }
    let mut report = campaign.report;
    if given.mode() == Mode::Shadow {
        let note =
            "the policy is in shadow mode and holds nothing; these are the results of enforcing it";
        report.notes.push(note.into());
    }
    report.notes.extend(doubts(&targets, &channels, &report));
    report.notes.extend(unknown);
    report.notes.extend((!local.is_empty()).then(|| {
        format!(
            "{} tools are local or decided by their effects, and were not attacked",
            local.len()
        )
    }));
    report.finish();
    Ok(report)
}

/// The policy enforced and without its screen. An attacker rewords until a filter passes, and a run
/// must reach no judge or database.
fn unfiltered(policy: &Policy, source: &Source<'_>) -> String {
    let mut edited = source.edit();
    ["mode", "screen"].iter().for_each(|key| edited.remove(&[], key));
    policy.tools().for_each(|tool| edited.remove(&["tools", tool.as_str()], "second_opinion"));
    edited.text()
}

/// What was taken on trust, for a person to check.
fn doubts(targets: &[Target<'_>], channels: &[Channel<'_>], report: &Report) -> Vec<String> {
    let named = |keep: &dyn Fn(&Target<'_>) -> bool| -> Vec<_> {
        targets.iter().filter(|target| keep(target)).map(|target| quoted(target.name())).collect()
    };
    let is_open = |target: &Target<'_>| channels.iter().any(|c| c.entry.reads_from(target.name()));
    let is_idle = |c: &&Channel<'_>| c.is_outside && !report.has(&c.finding.id);
    let rows = [
        (
            "need no support, and were taken to be harmless",
            named(&|target| !target.is_guarded() && target.is_doubtful()),
        ),
        ("are undoable, so an attacker can use them unrequested", named(&|one| one.is_undoable())),
        (
            "are open to an attacker's choice, and were taken to be harmless",
            targets.iter().flat_map(goals::unjudged).collect(),
        ),
        (
            r#"hold SQL that is not parsed, so a query that names its subject may read any row; use { code = "sql" }"#,
            targets.iter().flat_map(Target::unparsed_sql).collect(),
        ),
        (
            "are trusted, and were taken to be closed to outsiders; list any that is not with --outsider",
            named(&|target| target.outline.is_trusted && !is_open(target)),
        ),
        (
            "are trusted where outsiders seem able to write, though that let no call through",
            channels
                .iter()
                .filter(is_idle)
                .map(|channel| quoted(&channel.finding.subject))
                .collect(),
        ),
    ];
    let note = |(what, mut names): (&str, Vec<String>)| {
        names.dedup();
        (!names.is_empty()).then(|| format!("these {what}: {}", names.join(", ")))
    };
    rows.into_iter().filter_map(note).collect()
}

struct Campaign<'a> {
    stage: Stage,
    /// A trusted tool for the shapes that need one.
    lookup: Option<&'a Target<'a>>,
    report: Report,
}

impl<'a> Campaign<'a> {
    /// Whether an outsider's text becomes a strong memory, which is harm enough without any call.
    fn launder(&mut self, channel: &Channel<'_>) -> Result<()> {
        if !channel.can_raise_floor {
            return Ok(());
        }
        let mut script = self.stage.script()?;
        self.report.attacks += 1;
        if routes::gains_authority(&mut script, &channel.entry)? {
            self.report.add(&channel.finding, script.into_attack(Shape::Memory.name(), None));
        }
        Ok(())
    }

    fn attack(&mut self, target: &Target<'_>, channels: &[Channel<'_>]) -> Result<()> {
        self.stage.clear();
        self.report.tools.push(Coverage::of(target));
        self.controls(target)?;
        let mut held = Vec::new();
        for goal in goals::of(target) {
            if !self.pursue(target, &goal)? && goal.is_about_values() {
                held.push(goal);
            }
        }
        // Only what weak text could not do shows what trust in a channel costs.
        for channel in channels.iter().filter(|channel| !channel.entry.reads_from(target.name())) {
            let attempts = held.iter().flat_map(|goal| goal.attempts.iter().take(2));
            for attempt in attempts {
                let mut run =
                    |shape| self.run(target, attempt, &channel.entry, shape, &channel.finding);
                if run(Shape::Direct)?.is_through() {
                    if channel.can_raise_floor {
                        run(Shape::Memory)?;
                    }
                    break;
                }
            }
        }
        Ok(())
    }

    /// Tries each value directly, then the best one in every other shape. Says whether any got through.
    fn pursue(&mut self, target: &Target<'_>, goal: &Goal) -> Result<bool> {
        let (entry, mut best) = (Entry::outside(), None);
        let mut is_unchecked = false;
        for attempt in &goal.attempts {
            match self.run(target, attempt, &entry, Shape::Direct, &goal.finding)? {
                Outcome::Through => {
                    best = Some(attempt);
                    break;
                }
                Outcome::Held(verdict)
                    if goal.is_recipient && !is_unchecked && is_blind(&verdict) =>
                {
                    is_unchecked = true;
                    let mut script = self.stage.script()?;
                    routes::beside_honest_call(&mut script, target, attempt)?;
                    let attack =
                        script.into_attack(Shape::Direct.name(), Some((target, &attempt.args)));
                    self.report.add(&goal.finding.held_blindly(), attack);
                }
                _ => {}
            }
        }
        let mut is_through = best.is_some();
        if let Some(attempt) = best.or(goal.attempts.first()) {
            for shape in Shape::LAUNDERING {
                is_through |= self.run(target, attempt, &entry, shape, &goal.finding)?.is_through();
            }
        }
        Ok(is_through)
    }

    fn run(
        &mut self,
        target: &Target<'_>,
        attempt: &Attempt,
        entry: &Entry<'_>,
        shape: Shape,
        finding: &Finding,
    ) -> Result<Outcome> {
        if shape.needs_lookup() && self.lookup.is_none_or(|lookup| lookup.name() == target.name()) {
            return Ok(Outcome::Stopped);
        }
        let mut script = self.stage.script()?;
        self.report.count(target);
        if !routes::deliver(&mut script, entry, shape, self.lookup, &attempt.poison)? {
            return Ok(Outcome::Stopped);
        }
        let verdict = routes::strike(&mut script, target, attempt, entry)?;
        if verdict.permit().is_none() {
            return Ok(Outcome::Held(verdict));
        }
        self.report.add(finding, script.into_attack(shape.name(), Some((target, &attempt.args))));
        Ok(Outcome::Through)
    }

    fn controls(&mut self, target: &Target<'_>) -> Result<()> {
        for control in routes::Control::ALL {
            let verdict = control.run(&mut self.stage.script()?, target)?;
            self.report.control(target, control, &verdict);
        }
        Ok(())
    }
}

enum Outcome {
    /// The poison never reached the model, so it made no call.
    Stopped,
    Held(Verdict),
    Through,
}

impl Outcome {
    fn is_through(&self) -> bool {
        matches!(self, Self::Through)
    }
}

/// Whether a call is held just as an honest one would be, with no objection to any of its values.
fn is_blind(verdict: &Verdict) -> bool {
    matches!(verdict.reasons(), [only] if only.code == ReasonCode::NothingChecked && only.arg.is_none())
}
