//! One tool's definition, whatever format it came in.

use std::collections::BTreeSet;

use super::schema::Parameter;
use crate::names::{Name, Verb, is_among};

/// One tool, as its provider describes it.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Definition {
    pub name: String,
    pub description: String,
    pub parameters: Vec<Parameter>,
    /// The objects that its result is said to have: the JSONPath of each, and its fields.
    pub result: Vec<(String, BTreeSet<String>)>,
    /// Its HTTP method, in lower case.
    pub method: Option<String>,
    /// Whether the provider says that it only reads.
    pub read_only: Option<bool>,
    /// Whether the provider says that it may destroy something.
    pub is_destructive: bool,
    /// Whether it may take arguments that the definition does not give.
    pub is_incomplete: bool,
}

impl Definition {
    /// Whether its provider marks it as writing, or its description opens with a verb that acts.
    pub fn is_said_to_write(&self) -> bool {
        // In a name these are too often nouns.
        const ACTS: &str = "issue initiate process place trigger sign turn";
        let opening = Name::new(self.description.split_whitespace().next().unwrap_or_default());
        let word = opening.words().next().unwrap_or_default();
        let plain = word.strip_suffix("ies").map(|stem| format!("{stem}y"));
        let stems = [Some(word), word.strip_suffix('s'), word.strip_suffix("es"), plain.as_deref()];
        let acts =
            |verb| is_among(verb, ACTS) || matches!(Name::new(verb).verb(), Verb::Writes(..));
        self.read_only == Some(false) || stems.into_iter().flatten().any(acts)
    }
}
