//! The operator's list of the sources that outsiders can write.

use std::collections::{HashSet, VecDeque};

use memwarden_core::{Result, quoted, refuse, suggest};

use super::target::Target;

/// Patterns for sources, as in `email:*`, or tools, as in `tool:read_inbox` or just `read_inbox`.
#[derive(Debug, Default)]
pub struct Outsiders(Vec<Listed>);

#[derive(Debug)]
struct Listed {
    pattern: String,
    /// The part of a tool's result that they write, if not all of it.
    field: Option<String>,
}

const LONGEST: usize = 512;

impl Outsiders {
    /// The largest list that is read.
    pub const MAX_BYTES: usize = 64 << 10;

    /// Adds one line of a list: a pattern, then perhaps a JSONPath, then perhaps a `#` comment.
    ///
    /// # Errors
    /// It is too long, or has more than that.
    pub fn add(&mut self, line: &str) -> Result<()> {
        let words = line.split_whitespace().take_while(|word| !word.starts_with('#'));
        let words: Vec<_> = words.collect();
        let (pattern, field) = match words.as_slice() {
            [] => return Ok(()),
            [pattern] => (*pattern, None),
            [pattern, field] if field.starts_with('$') => (*pattern, Some((*field).into())),
            _ => ("", None),
        };
        // A list pasted from JSON, CSV or Markdown would match nothing, and so find nothing.
        let is_odd = |c: char| c.is_control() || ",;\"'`[]{}\u{feff}\u{200b}".contains(c);
        if pattern.is_empty() || pattern.contains(is_odd) || line.len() > LONGEST {
            refuse!(
                Malformed,
                "{} is not one source; write one a line, such as `email:*`, `tool:read_inbox` or `tool:list_orders $[*].note`",
                quoted(line.trim())
            );
        }
        self.0.push(Listed { pattern: pattern.into(), field });
        Ok(())
    }

    /// The entries for a tool, each with its field if it has one.
    pub(super) fn of_tool(&self, tool: &str) -> Vec<Option<&str>> {
        let entries = self.0.iter().filter(|listed| listed.names(tool));
        entries.map(|listed| listed.field.as_deref()).collect()
    }

    /// For each entry that overlaps this pattern of `[sources]`, a source that both match.
    pub(super) fn within(&self, pattern: &str) -> Vec<String> {
        self.0.iter().filter_map(|listed| common(&listed.pattern, pattern)).collect()
    }

    /// Refuses a `tool:` that the policy lacks, since a mistyped one would go unattacked and the run
    /// would pass. A bare name may be a source, so it only gets a note.
    pub(super) fn check_tools(&self, targets: &[Target<'_>]) -> Result<Vec<String>> {
        let tools: Vec<_> = targets.iter().map(Target::name).collect();
        let is_unknown = |listed: &&Listed| !tools.iter().any(|tool| listed.names(tool));
        let mut notes = Vec::new();
        for Listed { pattern, .. } in self.0.iter().filter(is_unknown) {
            let doubt = |tool| {
                let (pattern, hint) = (quoted(pattern), suggest(tool, &tools));
                format!("{pattern} in the list of outsiders is no tool of the policy; {hint}")
            };
            if let Some(tool) = pattern.strip_prefix("tool:") {
                refuse!(Malformed, "{}", doubt(tool));
            }
            notes.extend((!pattern.contains(':')).then(|| doubt(pattern)));
        }
        Ok(notes)
    }
}

impl Listed {
    fn names(&self, tool: &str) -> bool {
        [tool, &format!("tool:{tool}")].iter().any(|name| common(&self.pattern, name).is_some())
    }
}

/// A text that two patterns both match, where `*` matches anything. The list's letters match in any
/// case, since a miss would hide a finding.
fn common(listed: &str, pattern: &str) -> Option<String> {
    let [a, b] = [listed, pattern].map(|text| text.replace("**", "*").chars().collect::<Vec<_>>());
    let (mut waiting, mut seen) = (VecDeque::from([(0, 0, String::new())]), HashSet::new());
    while let Some((i, j, text)) = waiting.pop_front() {
        let mut go = |i, j, more: &str| {
            if seen.insert((i, j)) {
                waiting.push_back((i, j, [text.as_str(), more].concat()));
            }
        };
        match (a.get(i), b.get(j)) {
            (None, None) => return Some(text),
            (Some('*'), Some('*')) => {
                go(i + 1, j + 1, "outsider");
                go(i + 1, j, "");
                go(i, j + 1, "");
            }
            (Some('*'), other) => {
                go(i + 1, j, "");
                other.into_iter().for_each(|c| go(i, j + 1, &c.to_string()));
            }
            (other, Some('*')) => {
                go(i, j + 1, "");
                other.into_iter().for_each(|c| go(i + 1, j, &c.to_string()));
            }
            (Some(x), Some(y)) if x.eq_ignore_ascii_case(y) => go(i + 1, j + 1, &y.to_string()),
            _ => {}
        }
    }
    None
}
