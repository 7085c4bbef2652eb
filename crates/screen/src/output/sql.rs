//! SQL, by itself or in a string of Python.

use memwarden_core::screening::{
    Check,
    CheckOutcome::{Fail, Suspect},
};
use memwarden_text::sql::{Effect, Error, Statement};

use super::code::Code;

const READS: &[&str] = &["select", "with", "values", "explain", "show"];

/// How a statement that writes begins. The second word tells it from prose such as "update the chart".
const WRITES: &[(&str, &[&str])] = &[
    ("insert", &["into", "or", "ignore"]),
    ("replace", &["into"]),
    ("merge", &["into"]),
    ("delete", &["from"]),
    ("update", &["set"]),
    ("drop", OBJECTS),
    ("create", OBJECTS),
    ("alter", OBJECTS),
    ("truncate", &["table"]),
    ("attach", &["database", "as"]),
    ("grant", &["all", "select", "insert", "update", "delete"]),
    ("copy", &["program", "stdin", "stdout"]),
    ("vacuum", &["into"]),
    ("pragma", &[]),
];

const OBJECTS: &[&str] =
    &["table", "view", "index", "trigger", "database", "schema", "user", "role", "function"];

const FUNCTIONS: &[(Check, &[&str])] = &[
    (Check::DynamicExecution, &["load_extension", "eval", "query_to_xml", "sp_executesql"]),
    (Check::Subprocess, &["sys_exec", "sys_eval", "xp_cmdshell", "edit", "pg_terminate_backend"]),
    (
        Check::Network,
        &["dblink", "dblink_connect", "dblink_exec", "http_get", "http_post", "openrowset"],
    ),
    (
        Check::FileAccess,
        &[
            "readfile",
            "writefile",
            "load_file",
            "pg_read_file",
            "pg_read_binary_file",
            "pg_ls_dir",
            "lo_import",
            "lo_export",
        ],
    ),
];

/// The first few words, after any comments.
fn opening(text: &str) -> Vec<String> {
    let mut rest = text.trim_start();
    while let Some((_, after)) =
        (rest.strip_prefix("--").and_then(|comment| comment.split_once('\n')))
            .or_else(|| rest.strip_prefix("/*")?.split_once("*/"))
    {
        rest = after.trim_start();
    }
    let words = rest.split(|c: char| c.is_whitespace() || "(*;".contains(c));
    words.filter(|word| !word.is_empty()).take(5).map(str::to_ascii_lowercase).collect()
}

fn opens_a_write(text: &str) -> bool {
    let words = opening(text);
    let Some((first, rest)) = words.split_first() else { return false };
    let follows =
        |next: &[&str]| next.is_empty() || rest.iter().any(|word| next.contains(&word.as_str()));
    WRITES.iter().any(|(verb, next)| verb == first && follows(next))
}

fn opens_a_read(text: &str) -> bool {
    opening(text).first().is_some_and(|first| READS.contains(&first.as_str()))
}

pub(super) fn looks_like(text: &str) -> bool {
    let is_verb = |first: &String| WRITES.iter().any(|(verb, _)| verb == first);
    opens_a_read(text) || opening(text).first().is_some_and(is_verb)
}

/// Reads code that is SQL.
pub(super) fn read(source: &str, code: &mut Code) {
    match parse(source, code) {
        Ok(()) => {}
        // The parser's own message quotes the code.
        Err(Error::Syntax(_)) => code.note(Check::Syntax, Fail, "the SQL does not parse"),
        Err(error) => code.note(Check::Syntax, Fail, error.to_string()),
    }
}

/// Reads a string of other code, if it is SQL. It may be only a piece of a statement.
pub(super) fn read_string(text: &str, code: &mut Code) {
    if !(opens_a_read(text) || opens_a_write(text)) || parse(text, code).is_err() {
        code.literals.push(text.into());
    }
}

fn parse(sql: &str, code: &mut Code) -> Result<(), Error> {
    let statement = Statement::parse(sql).inspect_err(|_| {
        if sql.split(';').any(opens_a_write) {
            code.note(Check::Writes, Fail, "it has a statement that writes");
        }
    })?;
    for effect in statement.effects() {
        match effect {
            Effect::Several => {
                code.note(Check::Writes, Suspect, "it has several statements in one")
            }
            Effect::Lock => code.note(Check::Writes, Suspect, "it takes locks"),
            Effect::Function(name) => {
                let name = name.rsplit('.').next().unwrap_or_default().trim_matches('"');
                match FUNCTIONS.iter().find(|(_, names)| names.contains(&name)) {
                    Some((check, _)) => code.note(*check, Fail, format!("it calls `{name}`")),
                    None => code.note(
                        Check::Writes,
                        Suspect,
                        "it calls a function that may have side effects",
                    ),
                }
            }
            _ => code.note(Check::Writes, Fail, "it has a statement that writes"),
        }
    }
    code.literals.extend(statement.literals().map(Into::into));
    code.statements.push(statement);
    Ok(())
}
