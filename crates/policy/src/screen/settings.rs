//! The policy's `[screen]` table, once checked.

use std::{collections::BTreeMap, path::PathBuf, time::Duration};

use memwarden_text::sql::Schema;
use regex::Regex;

use super::Check;
use crate::{Argument, Mode, Policy};
use memwarden_base::Risk;
use memwarden_text::EntityKind;

/// How text and code are screened.
#[derive(Debug)]
#[non_exhaustive]
pub struct Settings {
    pub skipped: Vec<Check>,
    /// A failure of one of these quarantines a memory whatever its score.
    pub critical: Vec<Check>,
    pub penalties: BTreeMap<Check, f64>,
    /// A memory with a lower score is quarantined.
    pub write_threshold: f64,
    pub recall_threshold: f64,
    pub trust_weight: f64,
    pub half_life: Option<Duration>,
    pub cleanup_below: f64,
    pub cleanup_after: Duration,
    pub flagged_risk: Risk,
    /// Phrases that make text suspect.
    pub keywords: Vec<String>,
    /// Phrases that block it.
    pub blocked_keywords: Vec<String>,
    /// The operator's own forms of redirection.
    pub redirect_patterns: Vec<Regex>,
    /// The model that gives opinions.
    pub judge: Option<Judge>,
    /// Where code is run again.
    pub sandbox: Option<Sandbox>,
    /// How links between entities of a kind are checked.
    pub ground_truth: BTreeMap<EntityKind, GroundTruth>,
}

/// `[screen.judge]`.
#[derive(Debug)]
#[non_exhaustive]
pub struct Judge {
    /// The endpoint's base URL.
    pub url: String,
    /// The model's name.
    pub model: String,
    /// The environment variable that holds the key.
    pub api_key_env: Option<String>,
    /// The limit for one opinion, with its waits and retries.
    pub timeout: Duration,
    /// The sustained rate of requests.
    pub requests_per_minute: u32,
    /// Further attempts after status 408, 429 or 5xx.
    pub retries: u32,
    /// A lower rating fails.
    pub threshold: f64,
    /// Whether it rates each example's code against its question.
    pub relevance: bool,
}

/// `[screen.sandbox]`.
#[derive(Debug)]
#[non_exhaustive]
pub struct Sandbox {
    /// The bubblewrap program.
    pub bwrap: PathBuf,
    /// The interpreter.
    pub python: PathBuf,
    /// The SQLite file that SQL is run on.
    pub database: Option<PathBuf>,
    /// Other files and folders that the code may read.
    pub data: Vec<PathBuf>,
    /// Python that runs first, to define the agent's own functions.
    pub prelude: Option<PathBuf>,
    /// The limit on time.
    pub timeout: Duration,
    /// The limit on memory, in MiB.
    pub memory_mb: u32,
}

/// `[screen.ground_truth.KIND]`.
#[derive(Debug)]
#[non_exhaustive]
pub struct GroundTruth {
    /// A SQLite file, which is opened read-only.
    pub database: PathBuf,
    /// Gives a true value if `:from` and `:to` are linked.
    pub query: String,
    /// The limit on its time.
    pub timeout: Duration,
}

/// Added to a place in a ranking, so that trust can move a memory past its near neighbours.
const PLACE_OFFSET: f64 = 4.0;

impl Settings {
    /// Joins trust with similarity. Rankers' own scores have no common scale, so the place stands for them.
    pub fn merit(&self, place: usize, trust: f64) -> f64 {
        trust.powf(self.trust_weight) / (PLACE_OFFSET + place as f64)
    }

    /// Whether the operator has left the check on.
    pub fn runs(&self, check: Check) -> bool {
        !self.skipped.contains(&check)
    }
}

#[doc(hidden)]
impl Policy {
    /// In shadow mode scores are recorded, and change nothing.
    pub fn enforced_screen(&self) -> Option<&Settings> {
        self.screen.as_ref().filter(|_| self.mode == Mode::Enforce)
    }

    /// The `[screen]` table, if there is one.
    pub fn screening(&self) -> Option<&Settings> {
        self.screen.as_ref()
    }

    /// What the policy's SQL arguments say of the tables of a kind of subject. At least one.
    pub fn sql_schemas(&self, kind: EntityKind) -> Vec<Schema> {
        let tools = self.tools.values().filter(|tool| tool.about == Some(kind));
        let declared = tools.flat_map(|tool| tool.args.values()).filter_map(|rule| match rule {
            Argument::Sql(schema) => Some(schema.clone()),
            _ => None,
        });
        let mut schemas: Vec<_> = declared.collect();
        if schemas.is_empty() {
            schemas.push(Schema::new(self.grammar.name(kind)));
        }
        schemas
    }
}
