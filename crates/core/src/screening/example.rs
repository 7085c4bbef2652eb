//! Worked examples. They are stored as text, so that search, erasure and export treat them like any memory.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{Limits, Result, setters};

/// A question, and how an agent answered it.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each field is described at its setter")]
pub struct Example {
    pub question: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub knowledge: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub code: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub answer: Option<String>,
}

/// Goes before each later line of a part, so that no part can pass for the start of another.
const INDENT: &str = "  ";

#[derive(Clone, Copy)]
enum Part {
    Question,
    Knowledge,
    Code,
    Answer,
}

const HEADINGS: &[(&str, Part)] = &[
    ("question", Part::Question),
    ("knowledge", Part::Knowledge),
    ("code", Part::Code),
    ("solution", Part::Code),
    ("sql", Part::Code),
    ("answer", Part::Answer),
];

impl Example {
    /// An example with only its question.
    pub fn new(question: impl Into<String>) -> Self {
        Self { question: question.into(), ..Self::default() }
    }

    setters! {
        /// What the agent knew, or reasoned, before it wrote the code.
        knowledge: String;
        /// The Python or SQL that it wrote.
        code: String;
        /// What the code gave.
        answer: String;
    }

    /// Reads a memory's text that starts with `Question:`, and whose other parts start on lines with
    /// `Knowledge:`, `Code:` (or `Solution:` or `SQL:`) and `Answer:`. It undoes `to_string`.
    pub fn parse(text: &str) -> Option<Self> {
        let mut lines =
            text.trim_start_matches(|c: char| c == '\u{feff}' || c.is_whitespace()).split('\n');
        let (Part::Question, question) = heading(lines.next()?)? else { return None };
        let (mut example, mut part) = (Self::new(question), Part::Question);
        for line in lines {
            let (next, content) = heading(line).unwrap_or((part, line));
            let (text, is_new) = example.part(next);
            if !is_new {
                text.push('\n');
            }
            text.push_str(content);
            part = next;
        }
        for text in [&mut example.knowledge, &mut example.code, &mut example.answer]
            .into_iter()
            .flatten()
            .chain([&mut example.question])
        {
            // Text that the host laid out itself has no indent to remove, and Python needs its own.
            if text.split('\n').skip(1).all(|line| line.starts_with(INDENT)) {
                *text = text.replace(&format!("\n{INDENT}"), "\n");
            }
        }
        Some(example)
    }

    /// Refuses an example that is past the limit on an event's size.
    #[doc(hidden)]
    pub fn check(&self, limits: &Limits) -> Result<()> {
        let parts = [&self.knowledge, &self.code, &self.answer].into_iter().flatten();
        limits.check_bytes(parts.chain([&self.question]).map(String::len).sum())
    }

    fn part(&mut self, part: Part) -> (&mut String, bool) {
        let slot = match part {
            Part::Question => return (&mut self.question, false),
            Part::Knowledge => &mut self.knowledge,
            Part::Code => &mut self.code,
            Part::Answer => &mut self.answer,
        };
        let is_new = slot.is_none();
        (slot.get_or_insert_default(), is_new)
    }
}

fn heading(line: &str) -> Option<(Part, &str)> {
    HEADINGS.iter().find_map(|(name, part)| {
        let (start, rest) = line.split_at_checked(name.len())?;
        let rest = rest.strip_prefix(':').filter(|_| start.eq_ignore_ascii_case(name))?;
        Some((*part, rest.strip_prefix(' ').unwrap_or(rest)))
    })
}

/// The text of the memory that holds the example.
impl fmt::Display for Example {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let indented = |text: &str| text.replace('\n', &format!("\n{INDENT}"));
        write!(f, "Question: {}", indented(&self.question))?;
        [("Knowledge", &self.knowledge), ("Code", &self.code), ("Answer", &self.answer)]
            .into_iter()
            .filter_map(|(name, text)| Some((name, text.as_deref()?)))
            .try_for_each(|(name, text)| write!(f, "\n{name}: {}", indented(text)))
    }
}
