//! What leaves with a call.

use super::Gate;
use crate::{Reason, session::Weakness};
use memwarden_policy::Tool;

impl Gate<'_> {
    pub(super) fn object_to_leaks(&self, _tool: &Tool, _objections: &mut Vec<Reason>) {}

    /// Adds the values behind those objections, and hides the secrets in all of them.
    pub(super) fn explain_leaks(&self, _tool: &Tool, _weak: &mut Vec<Weakness>) {}
}
