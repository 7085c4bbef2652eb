//! The checks of generated code, on its syntax tree. They see what code says it does; the sandbox
//! is what holds code that hides it.

mod python;
mod python_names;
mod sql;
pub(crate) mod subject;

use memwarden_core::screening::{Check, CheckOutcome, Finding};
use memwarden_text::sql::Statement;

/// The longest code that is parsed.
const MAX_BYTES: usize = memwarden_text::sql::MAX_BYTES;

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
    literals: Vec<String>,
    /// The SQL that it is, or holds in strings.
    statements: Vec<Statement>,
}

impl Code {
    pub fn read(text: &str) -> Self {
        // Python ends a comment at a lone carriage return, and its parser here does not.
        let source = unfenced(text).replace("\r\n", "\n").replace('\r', "\n");
        let mut code = Self::new(Language::Python, &source);
        if source.len() > MAX_BYTES {
            code.note(Check::Syntax, CheckOutcome::Fail, "the code is over 64 KiB");
            return code;
        }
        let as_sql = sql::looks_like(&source).then(|| {
            let mut code = Self::new(Language::Sql, &source);
            sql::read(&source, &mut code);
            code
        });
        match as_sql {
            Some(as_sql) if as_sql.parses() => as_sql,
            _ => {
                python::read(&source, &mut code);
                as_sql.filter(|_| !code.parses()).unwrap_or(code)
            }
        }
    }

    fn new(language: Language, source: &str) -> Self {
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

    fn parses(&self) -> bool {
        self.findings.iter().all(|finding| finding.check != Check::Syntax || finding.passed())
    }

    fn note(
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

/// Models wrap code in a Markdown fence.
fn unfenced(text: &str) -> &str {
    let text = text.trim_start_matches('\u{feff}').trim();
    let inside =
        text.strip_prefix("```").and_then(|rest| rest.strip_suffix("```")?.split_once('\n'));
    inside
        .filter(|(name, _)| name.trim().chars().all(char::is_alphanumeric))
        .map_or(text, |(_, code)| code)
}
