//! What a family no longer knows, because it has been erased.
//!
//! Erased text supports nothing, but it may also have been an objection: a ban, a rival, a patient's number,
//! a payment that was made. No digest of it stays, so the gate is told where the gaps are.

use std::collections::{BTreeSet, HashMap, HashSet};

use crate::{EventId, Policy, ToolName};
use memwarden_text::{
    EntityKind,
    json::{Digest, Digester},
    normalise,
};

#[derive(Debug, Default)]
pub(crate) struct Gaps {
    /// The place of the latest erased text that a decision could have read.
    pub(super) text: Option<u64>,
    /// The place of each tool's latest allowed call whose arguments are erased.
    pub(super) calls: HashMap<ToolName, u64>,
    /// The kinds of subject that the user has not named since an erased message.
    pub subjects: BTreeSet<EntityKind>,
    /// The ids of the erased messages. One that is sent again is not a new request.
    pub(super) messages: HashSet<EventId>,
}

/// Stands for any call of a tool, among the rejected ones.
pub(super) fn any_call_of(tool: &ToolName) -> Digest {
    Digester::new("erased").text(tool).finish()
}

impl Gaps {
    /// The latest gap that may bear on a call of this tool.
    pub fn latest(&self, tool: &ToolName) -> Option<u64> {
        self.text.max(self.calls.get(tool).copied())
    }

    /// Takes in a message that is erased, or has the id of one that is.
    pub(super) fn lose_message(&mut self, policy: &Policy, at: u64, id: Option<&EventId>) {
        self.text = Some(at);
        self.messages.extend(id.cloned());
        self.subjects.extend(policy.tools.values().filter_map(|tool| tool.about));
    }

    pub(super) fn hear(&mut self, policy: &Policy, text: &str) {
        if !self.subjects.is_empty() {
            for entity in policy.grammar.entities(&normalise(text)) {
                self.subjects.remove(&entity.kind);
            }
        }
    }
}
