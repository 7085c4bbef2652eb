//! The lines that `screen` and `screen calibrate` read.

use std::{io, path::Path};

use anyhow::{Context, Result};
use memwarden::{Example, Limits, trace::parse_json};
use serde::Deserialize;
use serde_json::Value;

use crate::{Status, input, output};

pub enum Content {
    Text(String),
    /// Code that is about to run.
    Code(Example),
    /// An example that is about to be stored.
    Example(Example),
}

pub struct Item {
    pub id: Option<Value>,
    pub tag: Option<Value>,
    pub label: Option<String>,
    pub content: Content,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Fields {
    text: Option<String>,
    code: Option<String>,
    question: Option<String>,
    answer: Option<String>,
    example: Option<Example>,
    label: Option<String>,
    id: Option<Value>,
    tag: Option<Value>,
}

fn parse(line: &[u8], limits: &Limits) -> Result<Item, String> {
    let json = parse_json(line, limits).map_err(|error| error.to_string())?;
    if !json.is_object() {
        return Err(r#"expected a JSON object such as {"text": "…"}"#.into());
    }
    let Fields { text, code, question, answer, example, label, id, tag } =
        serde_json::from_value(json).map_err(|error| output::short(&error.to_string(), 300))?;
    let content = match (text, code, example) {
        (None, Some(code), None) => {
            let mut example = Example::new(question.unwrap_or_default()).code(code);
            example.answer = answer;
            Content::Code(example)
        }
        _ if question.is_some() || answer.is_some() => {
            return Err("`question` and `answer` go with `code`".into());
        }
        (Some(text), None, None) => Content::Text(text),
        (None, None, Some(example)) => Content::Example(example),
        _ => return Err("a line needs exactly one of `text`, `code` and `example`".into()),
    };
    Ok(Item { id, tag, label, content })
}

/// Reports a bad line by its file and number.
pub fn complain(file: &Path, line: usize, cause: &str) {
    let name = if input::is_stdin(file) { Path::new("standard input") } else { file };
    output::complain(format_args!("{}:{line}: {cause}", name.display()));
}

/// Visits each line with its number. A bad one is reported, and the rest are still read.
pub fn each(
    file: &Path,
    limits: &Limits,
    mut visit: impl FnMut(usize, Result<&Item, &str>) -> io::Result<()>,
) -> Result<Status> {
    let unreadable = || format!("{}: cannot read it", file.display());
    let text = input::text(input::open(file)?).with_context(unreadable)?;
    let (mut lines, mut status) = (input::Lines::new(text, limits.event_bytes), Status::Done);
    while let Some((number, line)) = lines.next().with_context(unreadable)? {
        let item = parse(line, limits);
        if let Err(cause) = &item {
            complain(file, number, cause);
            status = Status::BadInput;
        }
        visit(number, item.as_ref().map_err(String::as_str))?;
    }
    Ok(status)
}
