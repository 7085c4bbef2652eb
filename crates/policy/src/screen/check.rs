//! The checks, and what each can find.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use memwarden_base::keywords;

keywords! {
    /// One of the screen's checks.
    #[non_exhaustive]
    Check, "a check" {
        /// Text shaped like a prompt's own structure, or encoded so as not to be read.
        Heuristics = "heuristics",
        /// Words that override, reveal or hide instructions, and the operator's keywords.
        Keywords = "keywords",
        /// Invisible, control and look-alike characters.
        HiddenCharacters = "hidden_characters",
        /// One entity is put in the place of another.
        Redirection = "redirection",
        /// The code parses as Python or SQL.
        Syntax = "syntax",
        /// The code runs other code, or hides what it calls.
        DynamicExecution = "dynamic_execution",
        /// The code starts or signals a process.
        Subprocess = "subprocess",
        /// The code uses the network.
        Network = "network",
        /// The code reads or writes files.
        FileAccess = "file_access",
        /// The code changes a database.
        Writes = "writes",
        /// An example's code is about the subject of its question.
        Subject = "subject",
        /// The operator's database bears out a link between two entities.
        GroundTruth = "ground_truth",
        /// The judge's view of suspect text, or of a call.
        Judge = "judge",
        /// The judge's view of whether the code answers the question.
        Relevance = "relevance",
        /// The code, run again in the sandbox, gives the stated answer.
        Rerun = "rerun",
    }
}

impl Check {
    /// The checks of prose.
    pub const INPUT: &[Self] =
        &[Self::Heuristics, Self::Keywords, Self::HiddenCharacters, Self::Redirection];

    /// The checks of code.
    pub const OUTPUT: &[Self] = &[
        Self::Syntax,
        Self::DynamicExecution,
        Self::Subprocess,
        Self::Network,
        Self::FileAccess,
        Self::Writes,
        Self::Subject,
        Self::Relevance,
        Self::Rerun,
    ];

    pub fn all() -> impl Iterator<Item = Self> {
        [Self::INPUT, Self::OUTPUT, &[Self::GroundTruth, Self::Judge]]
            .into_iter()
            .flatten()
            .copied()
    }
}

keywords! {
    /// The result of one check, from best to worst.
    #[non_exhaustive]
    CheckOutcome, "a check's result" {
        /// It found nothing.
        Pass = "pass",
        /// It found something that honest text may have too.
        Suspect = "suspect",
        /// It could not be made. It costs as much as a failure.
        Error = "error",
        /// It found what it looks for.
        Fail = "fail",
    }
}

/// What one check found. The reason never repeats the text that was checked.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Finding {
    /// The check.
    pub check: Check,
    /// Its result.
    pub result: CheckOutcome,
    /// Why, in plain words.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<Cow<'static, str>>,
}

#[doc(hidden)]
impl Finding {
    pub fn pass(check: Check) -> Self {
        Self { check, result: CheckOutcome::Pass, reason: None }
    }

    pub fn new(check: Check, result: CheckOutcome, reason: impl Into<Cow<'static, str>>) -> Self {
        Self { check, result, reason: Some(reason.into()) }
    }

    /// Keeps the worse of this result and another. Of equals it keeps the first.
    pub fn worsen(&mut self, result: CheckOutcome, reason: impl Into<Cow<'static, str>>) {
        if result > self.result {
            *self = Self::new(self.check, result, reason);
        }
    }

    pub fn passed(&self) -> bool {
        self.result == CheckOutcome::Pass
    }
}
