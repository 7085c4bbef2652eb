//! Code that has been read, with what its readers found.

use memwarden_core::screening::{Check, CheckOutcome, Finding};
use memwarden_text::sql::Statement;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Language {
    Python,
    Sql,
}

/// Code that has been read.
pub(crate) struct Code {
    pub language: Language,
    /// Exactly what was parsed, and so what may be run.
    pub source: String,
    pub findings: [Finding; 6],
    /// Its strings and numbers, and nothing from its comments.
    pub(super) literals: Vec<String>,
    /// The SQL that it is, or holds in strings.
    pub(super) statements: Vec<Statement>,
}

impl Code {
    pub(super) fn new(language: Language, source: &str) -> Self {
        use Check::{DynamicExecution, FileAccess, Network, Subprocess, Syntax, Writes};
        let findings =
            [Syntax, DynamicExecution, Subprocess, Network, FileAccess, Writes].map(Finding::pass);
        Self {
            language,
            source: source.into(),
            findings,
            literals: Vec::new(),
            statements: Vec::new(),
        }
    }

    pub(super) fn parses(&self) -> bool {
        self.findings.iter().all(|finding| finding.check != Check::Syntax || finding.passed())
    }

    pub(super) fn note(
        &mut self,
        check: Check,
        result: CheckOutcome,
        reason: impl Into<std::borrow::Cow<'static, str>>,
    ) {
        if let Some(finding) = self.findings.iter_mut().find(|finding| finding.check == check) {
            finding.worsen(result, reason);
        }
    }
}
