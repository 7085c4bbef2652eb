//! A third party's tool keeps the definition that was first seen, until a person accepts another.
//!
//! A server can earn trust with a harmless tool and then rewrite it. So a call to a tool whose definition
//! has changed is held, whatever its risk and its arguments.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Decision, Mode, Policy, Result, UserId, quoted, refuse};

/// One tool's definition, for one user.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Pin {
    accepted: Value,
    /// Whether it was the first tool with its name, and so keeps it.
    pub has_name: bool,
    offered: Option<Value>,
    rejected: bool,
}

/// A yes or a no to a change, from someone who may give it.
#[derive(Debug, Clone, Copy)]
pub struct Answer {
    accepts: bool,
}

impl Answer {
    /// The answer of `by`, who must be the pin's `user` or a curator.
    pub fn new(policy: &Policy, user: &UserId, by: &UserId, accepts: bool) -> Result<Self> {
        if by != user && !policy.is_curator(by) {
            let (by, user) = (quoted(by), quoted(user));
            refuse!(NotPermitted, "{by} cannot answer for {user}; only they or a curator can");
        }
        Ok(Self { accepts })
    }
}

impl Pin {
    /// Pins a tool as it is first seen.
    pub fn new(definition: Value) -> Self {
        Self { accepted: definition, has_name: false, offered: None, rejected: false }
    }

    /// The definition that was first seen or last accepted.
    pub fn accepted(&self) -> &Value {
        &self.accepted
    }

    /// What the server offers now, if that differs.
    pub fn offered(&self) -> Option<&Value> {
        self.offered.as_ref()
    }

    /// Whether a person has said no to what is offered.
    pub fn is_rejected(&self) -> bool {
        self.rejected
    }

    /// Takes in what the server offers now. A rejection covers only the definition that was shown.
    pub fn see(&mut self, definition: &Value) {
        let offered = (self.accepted != *definition).then(|| definition.clone());
        self.rejected &= self.offered == offered;
        self.offered = offered;
    }

    /// Applies a person's answer to what is offered.
    pub fn answer(&mut self, Answer { accepts }: Answer) {
        self.rejected = !accepts;
        if let Some(offered) = self.offered.take_if(|_| accepts) {
            self.accepted = offered;
        }
    }

    /// What stops a call to the tool, if anything. Otherwise the call goes on to the gate.
    pub fn hold(&self, policy: &Policy) -> Option<Hold> {
        let decision = if self.rejected { Decision::Deny } else { Decision::Confirm };
        (self.offered.is_some() && policy.mode == Mode::Enforce)
            .then_some(Hold { decision, reasons: [HoldReason::ToolChanged] })
    }
}

/// The decision on a call to a changed tool, which never allows it. It serialises as a verdict does.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Hold {
    /// To ask a person, or to deny once they have said no.
    pub decision: Decision,
    /// Why.
    pub reasons: [HoldReason; 1],
}

/// Why a pin stops a call.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(tag = "code", rename_all = "snake_case")]
pub enum HoldReason {
    /// The tool's definition is not the accepted one.
    ToolChanged,
}

impl Hold {
    /// What to tell the model. It has nothing of the new definition, which may itself be the attack.
    pub fn for_model(self) -> String {
        let next = match self.decision {
            Decision::Deny => "The user has rejected the change. Do not try it again.",
            _ => "Tell the user; once they accept it, make the same call again.",
        };
        format!("The call was not run: tool_changed (the tool's definition has changed). {next}")
    }
}
