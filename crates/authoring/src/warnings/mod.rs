//! What is legal in a policy, but unsafe or useless.

mod drift;
mod passes;
mod tools;
mod trust;

use memwarden_core::{Policy, Result, keywords};
use memwarden_policy::ToolOutline;
use serde::Serialize;

pub(crate) use self::passes::attackers_value;
use crate::{Definitions, document::Source};

keywords! {
    /// What a warning is about.
    WarningCode, "a warning" {
        /// A `pass` lets an attacker choose the value.
        OpenPass = "open_pass",
        /// No message can ask for the tool.
        NeverAsked = "never_asked",
        /// The tool has no checked argument, so every call after a weak read is held.
        AlwaysHeld = "always_held",
        /// The model can write to what a trusted result returns.
        WritableTrust = "writable_trust",
        /// Outsiders seem able to write to a trusted result or source.
        OutsideTrust = "outside_trust",
        /// The tool seems to act, and is never held.
        UnguardedAction = "unguarded_action",
        /// A free argument seems to say where or how much.
        FreeTarget = "free_target",
        /// A tool that sends text may follow a page's links.
        LinkedUpload = "linked_upload",
        /// The rule has no effect.
        IdleRule = "idle_rule",
        /// The policy lacks a defined tool or argument.
        MissingName = "missing_name",
        /// The definitions lack a tool, argument or value of the policy.
        StaleName = "stale_name",
    }
}

/// One thing to look at in a valid policy.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Warning {
    /// Its line, from 1.
    pub line: usize,
    /// What it is about.
    pub code: WarningCode,
    /// What is wrong, and what to do.
    pub message: String,
}

struct Review<'a> {
    policy: &'a Policy,
    source: &'a Source<'a>,
    tools: &'a [ToolOutline<'a>],
    found: Vec<Warning>,
}

impl Review<'_> {
    fn warn(&mut self, code: WarningCode, path: &[&str], message: String) {
        self.found.push(Warning { line: self.source.line(path), code, message });
    }
}

/// The warnings about a policy and its text, by line. With `definitions`, also names that have drifted.
///
/// # Errors
/// The text is not TOML.
pub fn warnings(
    policy: &Policy,
    text: &str,
    definitions: Option<&Definitions>,
) -> Result<Vec<Warning>> {
    let (source, tools) = (Source::parse(text)?, policy.outline());
    let mut review = Review { policy, source: &source, tools: &tools, found: Vec::new() };
    for tool in &tools {
        review.passes(tool);
        review.tool(tool);
    }
    review.trust();
    definitions.into_iter().for_each(|definitions| review.drift(definitions));
    review.found.sort();
    Ok(review.found)
}
