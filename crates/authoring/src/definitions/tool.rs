//! One tool's definition, whatever format it came in.

use std::collections::BTreeSet;

use super::schema::Parameter;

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
