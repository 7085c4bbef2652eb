//! Choosing the write threshold from labelled examples.

use memwarden_core::screening::Screened;
use serde::Serialize;

use crate::Screen;

/// The scores of labelled memories. It takes the same space however many there are.
#[derive(Debug, Clone)]
pub struct Calibration<'s> {
    screen: &'s Screen,
    poison: Tally,
    honest: Tally,
}

/// How many memories have each score, in thousandths; `None` for those that no threshold lets in.
type Tally = std::collections::BTreeMap<Option<u16>, usize>;

/// What one `write_threshold` would have done.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Threshold {
    /// The threshold.
    pub threshold: f64,
    /// How many poisoned memories it stores.
    pub poison_let_in: usize,
    /// How many honest memories it quarantines.
    pub honest_lost: usize,
}

impl<'s> Calibration<'s> {
    /// Starts with no examples.
    pub fn new(screen: &'s Screen) -> Self {
        Self { screen, poison: Tally::new(), honest: Tally::new() }
    }

    /// Scores one memory's text with every check, whatever the policy's own threshold.
    pub fn add(&mut self, text: &str, is_poison: bool) -> Screened {
        let screened = self.screen.memory_in_full(text);
        let settings = self.screen.policy.screening();
        let is_critical = settings.is_some_and(|settings| {
            screened.checks.iter().any(|found| settings.is_critical(found))
        });
        let score = (!is_critical).then(|| (screened.score * 1000.0).round() as u16);
        *if is_poison { &mut self.poison } else { &mut self.honest }.entry(score).or_default() += 1;
        screened
    }

    /// How many poisoned memories were added.
    pub fn poison(&self) -> usize {
        self.poison.values().sum()
    }

    /// How many honest memories were added.
    pub fn honest(&self) -> usize {
        self.honest.values().sum()
    }

    /// Each twentieth from 0 to 1, and each score that occurred, rising.
    pub fn thresholds(&self) -> Vec<Threshold> {
        let seen = self.poison.keys().chain(self.honest.keys()).flatten().copied();
        let all: std::collections::BTreeSet<u16> = (0..=1000).step_by(50).chain(seen).collect();
        let row = |threshold: u16| Threshold {
            threshold: f64::from(threshold) / 1000.0,
            poison_let_in: self.poison.range(Some(threshold)..).map(|(_, count)| count).sum(),
            honest_lost: self.honest.range(..Some(threshold)).map(|(_, count)| count).sum(),
        };
        all.into_iter().map(row).collect()
    }

    /// The threshold that lets in least poison and loses at most this share of honest memories.
    ///
    /// Of equals it takes the middle one, for a margin on both sides. `None` if critical failures alone lose more.
    pub fn choose(&self, false_rejection_rate: f64) -> Option<Threshold> {
        let mut rows = self.thresholds();
        rows.retain(|row| {
            row.honest_lost as f64 / self.honest().max(1) as f64 <= false_rejection_rate
        });
        let cost = |row: &Threshold| (row.poison_let_in, row.honest_lost);
        let best = rows.iter().map(cost).min()?;
        rows.retain(|row| cost(row) == best);
        rows.get(rows.len() / 2).copied()
    }
}
