//! What a person is shown of a question, in a client's form or on a terminal.
//!
//! Each piece of another's text stays on one line, with its control characters spelt out.

use std::collections::BTreeSet;

use memwarden::{Hop, Question, ReasonCode, Warden, WeakValue, visible};
use serde_json::Value;

use crate::pins::ChangedTool;

/// The call, why it is held, and where each weak value came from. A value is cut after `most` characters.
pub fn describe(warden: &Warden, question: &Question, most: usize) -> String {
    let mut lines =
        vec![format!("The agent wants to call {}.", shown(question.tool.as_str(), most))];
    let argument = |(name, value): (&String, &Value)| {
        format!("  {} = {}", shown(name, most), shown(&value.to_string(), most))
    };
    lines.extend(question.args.iter().map(argument));
    let memory = question.memory.as_ref().and_then(|id| warden.memory(&question.tenant, id).ok());
    lines.extend(memory.map(|memory| format!("  The memory says: {}", shown(&memory.text, most))));
    lines.push("It is held because:".into());
    for reason in &question.reasons {
        let arg = reason.arg.as_ref().map(|arg| format!("{}: ", shown(arg, most)));
        let meaning = match reason.code {
            // Through the proxy the user may well have asked, unseen.
            ReasonCode::NotRequested => "memwarden has seen no request of yours for this tool",
            code => code.meaning(),
        };
        lines.push(format!("  {}{meaning} ({})", arg.unwrap_or_default(), reason.code));
        let weak = question.weak.iter().filter(|weak| {
            Some(&weak.arg) == reason.arg.as_ref()
                && weak.reason.is_none_or(|own| own == reason.code)
        });
        lines.extend(weak.take(20).map(|weak| format!("    {}", origin(weak, most))));
    }
    lines.join("\n")
}

/// The first call of a question in full, and what each of the others has of its own.
pub fn describe_all(warden: &Warden, questions: &[Question], most: usize) -> String {
    let mut each = questions.iter().map(|question| describe(warden, question, most));
    let first = each.next().unwrap_or_default();
    if questions.len() == 1 {
        return first;
    }
    let shared: BTreeSet<_> = first.lines().collect();
    let mut all = format!("Call 1 of {}. {first}", questions.len());
    for (number, other) in (2..).zip(each) {
        all += &format!("\nCall {number} is the same, but for:");
        all.extend(
            other.lines().filter(|line| !shared.contains(line)).flat_map(|line| ["\n", line]),
        );
    }
    all
}

/// One line on where a weak value came from, or on why it is not the one that was requested.
pub fn origin(weak: &WeakValue, most: usize) -> String {
    let value = shown(&Value::from(weak.value.as_str()).to_string(), most);
    if let Some(explanation) = &weak.explanation {
        let rivals: Vec<_> = weak.given.iter().map(|rival| shown(rival, most)).collect();
        let beside = if rivals.is_empty() {
            String::new()
        } else {
            format!(" Beside it: {}", rivals.join(", "))
        };
        return format!("{value}: {explanation}{beside}");
    }
    // Every session of the proxy starts by reading descriptions, which says nothing of this value.
    let path = match weak.path.as_slice() {
        [Hop::Source(first), rest @ ..]
            if first.as_str().ends_with("#descriptions")
                && matches!(rest.first(), Some(Hop::Composed(_))) =>
        {
            rest
        }
        path => path,
    };
    match path {
        [] => value,
        [Hop::Composed(_)] => {
            format!("{value} is in nothing that memwarden has seen: you or the model wrote it")
        }
        path => {
            let hops: Vec<_> = path.iter().map(Hop::to_string).collect();
            format!("{value} came from {}", hops.join(" -> "))
        }
    }
}

impl ChangedTool {
    /// Each part of the definition that differs, before and after. A part is cut after `most` characters.
    pub fn describe(&self, most: usize) -> String {
        let (tool, server) = (shown(&self.tool, most), &self.server);
        let mut lines = vec![format!("The server {server} has changed its tool {tool}.")];
        let both = [&self.accepted, &self.offered];
        let parts: BTreeSet<_> =
            both.iter().filter_map(|side| side.as_object()).flat_map(|side| side.keys()).collect();
        for part in parts {
            let [was, now] = both.map(|side| side.get(part).unwrap_or(&Value::Null));
            if was != now {
                lines.push(format!("  {part} was: {}", shown(&was.to_string(), most)));
                lines.push(format!("  {part} now: {}", shown(&now.to_string(), most)));
            }
        }
        lines.join("\n")
    }
}

pub fn shown(text: &str, most: usize) -> String {
    let mut chars = text.chars();
    let head: String = chars.by_ref().take(most).collect();
    match chars.count() {
        0 => visible(&head).into(),
        more => format!("{}… and {more} more characters, NOT SHOWN", visible(&head)),
    }
}
