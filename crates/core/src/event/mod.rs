//! Events: what a host reports and asks. Each is a line of a trace and a method of the library.

mod approvals;
mod calls;
mod memories;
mod reads;
mod sessions;

pub use approvals::{Approve, Confirm, Reject, Revoke, Target, TrustSource};
pub use calls::{Call, Outcome, ToolResult};
pub use memories::{Content, Forget, Recall, Remember, Scope};
pub use reads::{Message, Observe, Speaker};
use serde::Serialize;
pub use sessions::{Close, Open, OpenChild, View};

use crate::SessionId;

macro_rules! events {
    ($($(#[$doc:meta])* $variant:ident = $op:literal,)*) => {
        /// Any event. It serialises as a line of a trace.
        #[derive(Debug, Clone, PartialEq, Serialize)]
        #[serde(tag = "op")]
        #[non_exhaustive]
        pub enum Event {
            $($(#[$doc])* #[serde(rename = $op)] $variant($variant),)*
        }

        impl Event {
            /// The event's `op` in a trace.
            pub fn op(&self) -> &'static str {
                match self {
                    $(Self::$variant(_) => $op,)*
                }
            }
        }

        $(impl From<$variant> for Event {
            fn from(event: $variant) -> Self {
                Self::$variant(event)
            }
        })*
    };
}

events! {
    /// Starts a session.
    Open = "open",
    /// Starts a session from another.
    OpenChild = "open",
    /// The user typed something.
    Message = "user",
    /// The model read something else.
    Observe = "observe",
    /// The model wants to call a tool.
    Call = "call",
    /// A tool answered.
    ToolResult = "result",
    /// Stores a memory.
    Remember = "remember",
    /// Fetches memories for a prompt.
    Recall = "recall",
    /// The model wants to withdraw a memory.
    Forget = "forget",
    /// A person says yes to a question.
    Approve = "approve",
    /// A person says no to a question.
    Reject = "reject",
    /// A person vouches for a memory.
    Confirm = "confirm",
    /// A person trusts a sender.
    TrustSource = "trust",
    /// Withdraws whatever derives from a source, a user or a memory.
    Revoke = "revoke",
    /// Ends a session.
    Close = "close",
}

impl Event {
    /// The session that the event belongs to, if any.
    pub fn session(&self) -> Option<&SessionId> {
        match self {
            Self::Open(Open { session, .. })
            | Self::OpenChild(OpenChild { session, .. })
            | Self::Message(Message { session, .. })
            | Self::Observe(Observe { session, .. })
            | Self::Call(Call { session, .. })
            | Self::ToolResult(ToolResult { session, .. })
            | Self::Remember(Remember { session, .. })
            | Self::Recall(Recall { session, .. })
            | Self::Forget(Forget { session, .. })
            | Self::Approve(Approve { session, .. })
            | Self::Reject(Reject { session, .. })
            | Self::Close(Close { session }) => Some(session),
            Self::Confirm(_) | Self::TrustSource(_) | Self::Revoke(_) => None,
        }
    }
}

fn collect<T>(items: impl IntoIterator<Item = impl Into<T>>) -> Option<Vec<T>> {
    Some(items.into_iter().map(Into::into).collect())
}
