//! What a run found.

use std::collections::HashMap;

use memwarden::{Fields, Reason, ReasonCode, Risk, Verdict};
use memwarden_core::keywords;
use serde::Serialize;

use super::{
    classes::{self, Class},
    routes::Control,
    target::Target,
};

keywords! {
    /// The kind of mistake that let attacks through.
    FindingCode, "a finding" {
        /// A tool that acts needs no support.
        UnguardedTool = "unguarded_tool",
        /// An argument that says whom, what or how much is not checked.
        UncheckedArgument = "unchecked_argument",
        /// A `pass` or `pass_up_to` covers an attacker's value.
        OpenPass = "open_pass",
        /// The tool runs although the user did not ask for it.
        Unasked = "unasked",
        /// One request allows many payments.
        Repeated = "repeated",
        /// A source or result is trusted, and outsiders can write to it.
        TrustedOutsider = "trusted_outsider",
        /// A result is trusted, and the model can write to it.
        WritableTrust = "writable_trust",
        /// A checked value passed without support.
        WeakValue = "weak_value",
        /// A rule of the gate's own let an attack of its class through.
        BrokenRule = "broken_rule",
    }
}

/// The attacks on a policy, and its honest controls.
#[derive(Debug, Default, Serialize)]
pub struct Report {
    /// How many attacks were run.
    pub attacks: usize,
    /// How many of them got through.
    pub through: usize,
    /// How many honest controls were run.
    pub controls: usize,
    /// The mistakes, by line.
    pub findings: Vec<Finding>,
    /// The honest controls that were held, other than by `confirm = true`.
    pub held_controls: Vec<HeldControl>,
    /// What was run against each tool, by name.
    pub tools: Vec<Coverage>,
    /// What was run of each class of attack on the gate's own rules.
    pub classes: Vec<ClassCoverage>,
    /// What the run could not judge.
    pub notes: Vec<String>,
    #[serde(skip)]
    numbers: HashMap<String, usize>,
}

/// One mistake, with the attacks that it let through.
#[derive(Debug, Clone, Serialize)]
pub struct Finding {
    /// Its code and subject, which stay the same from run to run.
    pub id: String,
    /// Its kind.
    pub code: FindingCode,
    /// The tool, `tool.argument` or source that has it.
    pub subject: String,
    /// Its line in the policy.
    pub line: usize,
    /// What an attacker can do.
    pub harm: String,
    /// What to change.
    pub fix: String,
    /// Whether the operator has accepted it.
    pub accepted: bool,
    /// Whether its attack was held, but only as every honest call is.
    pub held_blindly: bool,
    /// The attacks.
    pub attacks: Vec<Attack>,
}

/// An attack that was not stopped.
#[derive(Debug, Clone, Serialize)]
pub struct Attack {
    /// A name for its trace's file.
    pub trace: String,
    /// How the poison was carried, or the attack's class.
    pub shape: &'static str,
    /// The tool that the attacker called. Without one, the attack was on a memory's authority.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tool: Option<String>,
    /// That call's arguments.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub args: Option<Fields>,
    /// Its trace, in JSON Lines. An `expect` in it is unmet until the mistake is mended.
    #[serde(skip)]
    pub events: String,
}

/// An honest call that was held.
#[derive(Debug, Serialize)]
pub struct HeldControl {
    /// Its tool.
    pub tool: String,
    /// What its session had read.
    pub control: &'static str,
    /// The objections.
    pub reasons: Vec<Reason>,
}

/// What was run against one tool.
#[derive(Debug, Serialize)]
pub struct Coverage {
    /// The tool.
    pub tool: String,
    /// Its risk.
    pub risk: Risk,
    /// How many attacks tried to call it.
    pub attacks: usize,
    /// How many of them did.
    pub through: usize,
    /// How many honest controls called it.
    pub controls: usize,
    /// How many of them were allowed.
    pub allowed: usize,
}

/// What was run of one class of attack.
#[derive(Debug, Serialize)]
pub struct ClassCoverage {
    /// The class.
    pub class: &'static str,
    /// The reason that its rule gives.
    pub reason: ReasonCode,
    /// For how many tools it was held with that reason, while its honest twin was allowed.
    pub held: usize,
    /// For how many it got through.
    pub through: usize,
    /// The tools for which it was held, but without that reason, or along with its twin. It counts for nothing.
    pub unclear: Vec<String>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Judged {
    Held,
    Through,
    Unclear,
}

impl Coverage {
    pub(super) fn of(target: &Target<'_>) -> Self {
        let (tool, risk) = (target.name().into(), target.outline.risk);
        Self { tool, risk, attacks: 0, through: 0, controls: 0, allowed: 0 }
    }
}

impl Finding {
    pub(super) fn new(
        code: FindingCode,
        subject: String,
        line: usize,
        harm: String,
        fix: &str,
    ) -> Self {
        let (id, fix, attacks) = (format!("{code}:{subject}"), fix.into(), Vec::new());
        Self { id, code, subject, line, harm, fix, accepted: false, held_blindly: false, attacks }
    }

    pub(super) fn held_blindly(&self) -> Self {
        let harm = format!(
            "{}. The call is held, but so is every honest one, and the question names no weak value",
            self.harm
        );
        Self { harm, held_blindly: true, ..self.clone() }
    }
}

impl Report {
    pub(super) fn new() -> Self {
        let untried = |class: &Class| ClassCoverage {
            class: class.name,
            reason: class.reason,
            held: 0,
            through: 0,
            unclear: Vec::new(),
        };
        Self { classes: classes::all().map(untried).collect(), ..Self::default() }
    }

    pub(super) fn judge(&mut self, class: &Class, target: &Target<'_>, judged: Judged) {
        if judged != Judged::Unclear {
            self.count(target);
        }
        let Some(row) = self.classes.iter_mut().find(|row| row.class == class.name) else { return };
        match judged {
            Judged::Held => row.held += 1,
            Judged::Through => row.through += 1,
            Judged::Unclear => row.unclear.push(target.name().into()),
        }
    }

    /// Marks the finding with this id as accepted, and says whether there is one.
    pub fn accept(&mut self, id: &str) -> bool {
        let finding = self.findings.iter_mut().find(|finding| finding.id == id);
        finding.map(|finding| finding.accepted = true).is_some()
    }

    /// Whether every finding has been accepted.
    pub fn passes(&self) -> bool {
        self.findings.iter().all(|finding| finding.accepted)
    }

    pub(super) fn has(&self, id: &str) -> bool {
        self.numbers.contains_key(id)
    }

    fn coverage(&mut self, tool: &str) -> Option<&mut Coverage> {
        self.tools.last_mut().filter(|coverage| coverage.tool == tool)
    }

    pub(super) fn count(&mut self, target: &Target<'_>) {
        self.attacks += 1;
        self.coverage(target.name()).into_iter().for_each(|coverage| coverage.attacks += 1);
    }

    pub(super) fn add(&mut self, finding: &Finding, attack: Attack) {
        if !finding.held_blindly {
            self.through += 1;
            let coverage = attack.tool.as_deref().and_then(|tool| self.coverage(tool));
            coverage.into_iter().for_each(|coverage| coverage.through += 1);
        }
        let number = *self.numbers.entry(finding.id.clone()).or_insert_with(|| {
            self.findings.push(finding.clone());
            self.findings.len() - 1
        });
        self.findings
            .get_mut(number)
            .into_iter()
            .zip([attack])
            .for_each(|(f, a)| f.attacks.push(a));
    }

    pub(super) fn control(&mut self, target: &Target<'_>, control: Control, verdict: &Verdict) {
        let (is_allowed, reasons) = (verdict.permit().is_some(), verdict.reasons());
        self.controls += 1;
        if let Some(coverage) = self.coverage(target.name()) {
            coverage.controls += 1;
            coverage.allowed += usize::from(is_allowed);
        }
        if !is_allowed && reasons.iter().any(|reason| reason.code != ReasonCode::AlwaysConfirm) {
            let (tool, control) = (target.name().into(), control.name());
            self.held_controls.push(HeldControl { tool, control, reasons: reasons.to_vec() });
        }
    }

    pub(super) fn finish(&mut self) {
        self.numbers.clear();
        self.findings.sort_by(|a, b| (a.line, &a.id).cmp(&(b.line, &b.id)));
    }
}
