//! From findings to a score and a verdict.

use serde::{Deserialize, Serialize};

use super::{Check, CheckOutcome, Finding, Settings};
use crate::Mode;
use memwarden_base::keywords;

keywords! {
    /// What the screen says of a text, from best to worst.
    #[non_exhaustive]
    ScreenVerdict, "a verdict" {
        /// No check found anything.
        Pass = "pass",
        /// It may be used, with its doubts on record.
        Suspect = "suspect",
        /// Skip the turn, or do not run the code. A memory is quarantined.
        Block = "block",
    }
}

/// The outcome of screening a message, code or a memory. It holds none of the text.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Screened {
    /// What the host must do. In shadow mode it is always to pass.
    pub verdict: ScreenVerdict,
    /// In shadow mode, the real verdict.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub would: Option<ScreenVerdict>,
    /// 1, less the penalties of the checks that did not pass.
    pub score: f64,
    /// The result of every check that ran.
    pub checks: Vec<Finding>,
    /// Why it did not pass.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
}

impl Screened {
    /// What the checks say, in either mode.
    pub fn real_verdict(&self) -> ScreenVerdict {
        self.would.unwrap_or(self.verdict)
    }

    /// The answer when the policy has no `[screen]`.
    #[doc(hidden)]
    pub fn unchecked() -> Self {
        let (verdict, checks) = (ScreenVerdict::Pass, Vec::new());
        Self { verdict, would: None, score: 1.0, checks, reason: None }
    }
}

/// Scores have three decimals, so that penalties of 0.1 and 0.3 leave exactly 0.6.
pub fn rounded(score: f64) -> f64 {
    (score.clamp(0.0, 1.0) * 1000.0).round() / 1000.0
}

impl Settings {
    fn score(&self, checks: &[Finding]) -> f64 {
        let cost = |finding: &Finding| {
            let penalty = self.penalties.get(&finding.check).copied().unwrap_or(1.0);
            match finding.result {
                CheckOutcome::Pass => 0.0,
                CheckOutcome::Suspect => penalty / 2.0,
                CheckOutcome::Error | CheckOutcome::Fail => penalty,
            }
        };
        rounded(1.0 - checks.iter().map(cost).sum::<f64>())
    }

    /// Whether the finding quarantines a memory whatever its score.
    pub fn is_critical(&self, finding: &Finding) -> bool {
        match finding.check {
            Check::GroundTruth => !finding.passed(),
            check => finding.result == CheckOutcome::Fail && self.critical.contains(&check),
        }
    }

    /// A message, or code that is about to run, is blocked by one failure or by two doubts about its prose.
    pub fn blocks(&self, checks: &[Finding]) -> bool {
        let is_doubt =
            |finding: &&Finding| !finding.passed() && Check::INPUT.contains(&finding.check);
        checks.iter().any(|finding| finding.result == CheckOutcome::Fail)
            || checks.iter().filter(is_doubt).count() > 1
    }

    /// Whether a memory with these findings is quarantined.
    pub fn quarantines(&self, checks: &[Finding]) -> bool {
        checks.iter().any(|finding| self.is_critical(finding))
            || self.score(checks) < self.write_threshold
    }

    /// The outcome for a message, or for code that is about to run.
    pub fn verdict(&self, mode: Mode, checks: Vec<Finding>) -> Screened {
        self.report(mode, self.blocks(&checks), checks)
    }

    /// The outcome for a memory.
    pub fn verdict_on_memory(&self, mode: Mode, checks: Vec<Finding>) -> Screened {
        self.report(mode, self.quarantines(&checks), checks)
    }

    fn report(&self, mode: Mode, blocked: bool, checks: Vec<Finding>) -> Screened {
        let worst = (checks.iter().rev().filter(|finding| !finding.passed()))
            .max_by_key(|finding| (self.is_critical(finding), finding.result));
        let real = match worst {
            _ if blocked => ScreenVerdict::Block,
            Some(_) => ScreenVerdict::Suspect,
            None => ScreenVerdict::Pass,
        };
        let reason = worst.map(|Finding { check, result, reason }| {
            format!("{check}: {}", reason.as_deref().unwrap_or(result.as_str()))
        });
        let (verdict, would) =
            if mode == Mode::Shadow { (ScreenVerdict::Pass, Some(real)) } else { (real, None) };
        Screened { verdict, would, score: self.score(&checks), checks, reason }
    }
}
