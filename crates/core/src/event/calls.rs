use std::{borrow::Cow, sync::Arc};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{EventId, Fields, Policy, SessionId, ToolName};

/// A call that the model wants to make. Run it only if its verdict has a permit.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each field is described at its setter")]
pub struct Call {
    pub session: SessionId,
    pub id: EventId,
    pub tool: ToolName,
    pub args: Arc<Fields>,
}

impl Call {
    /// A call of `tool`, so far without arguments. Name the real tool, or a wrapper in the policy's
    /// `[wrappers]`.
    pub fn new(
        session: impl Into<SessionId>,
        id: impl Into<EventId>,
        tool: impl Into<ToolName>,
    ) -> Self {
        Self { session: session.into(), id: id.into(), tool: tool.into(), args: Arc::default() }
    }

    /// Sets all the arguments.
    #[must_use]
    pub fn args(self, args: Fields) -> Self {
        Self { args: Arc::new(args), ..self }
    }

    /// The call that the gate decides: this one, or the one inside it if its tool is a wrapper.
    pub fn real(&self, policy: &Policy) -> Cow<'_, Self> {
        match policy.unwrapped(&self.tool, &self.args) {
            Some((tool, args)) => Cow::Owned(Self::new(&self.session, &self.id, tool).args(args)),
            None => Cow::Borrowed(self),
        }
    }

    /// Sets one argument.
    #[must_use]
    pub fn arg(mut self, name: impl Into<String>, value: impl Into<Value>) -> Self {
        Arc::make_mut(&mut self.args).insert(name.into(), value.into());
        self
    }
}

/// What a tool gave back.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Outcome {
    /// Its result.
    Value(Value),
    /// Its error, which is always `external`.
    Error(Value),
}

impl Outcome {
    pub(crate) fn json(&self) -> &Value {
        let (Self::Value(json) | Self::Error(json)) = self;
        json
    }
}

/// What the model read from a tool. Report it after all of the step's calls have been gated.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each field is described at its setter")]
pub struct ToolResult {
    pub session: SessionId,
    pub call: EventId,
    #[serde(flatten)]
    pub outcome: Outcome,
}

impl ToolResult {
    /// The call with this id returned `value`.
    pub fn value(
        session: impl Into<SessionId>,
        call: impl Into<EventId>,
        value: impl Into<Value>,
    ) -> Self {
        Self { session: session.into(), call: call.into(), outcome: Outcome::Value(value.into()) }
    }

    /// The call with this id failed.
    pub fn error(
        session: impl Into<SessionId>,
        call: impl Into<EventId>,
        error: impl Into<Value>,
    ) -> Self {
        Self { session: session.into(), call: call.into(), outcome: Outcome::Error(error.into()) }
    }
}
