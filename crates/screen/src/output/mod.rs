//! The checks of generated code, on its syntax tree. They see what code says it does; the sandbox
//! is what holds code that hides it.

mod code;
mod python;
mod python_names;
mod sql;
pub(crate) mod subject;

pub(crate) use code::{Code, Language};
use memwarden_core::screening::{Check, CheckOutcome};

/// The longest code that is parsed.
const MAX_BYTES: usize = memwarden_text::sql::MAX_BYTES;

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
