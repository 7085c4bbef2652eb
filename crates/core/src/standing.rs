//! Standing approvals.

use serde::{Deserialize, Serialize};

use crate::{Fields, SessionId, TenantId, Timestamp, ToolName, UserId};

/// For one user and tool, these arguments with these values, together, need no support.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct StandingApproval {
    /// Its id, unique in the tenant.
    pub id: String,
    /// Its tenant.
    pub tenant: TenantId,
    /// The user whose calls it covers.
    pub user: UserId,
    /// The tool whose calls it covers.
    pub tool: ToolName,
    /// The arguments that it covers.
    pub args: Fields,
    /// Who gave it.
    pub by: UserId,
    /// The session in which it was given.
    pub session: SessionId,
    /// When it was given.
    pub time: Timestamp,
    /// When it lapses. It lapses sooner if the policy's lifetime is shortened.
    pub expires: Timestamp,
    /// The withdrawals that apply to it. It counts only while there are none.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub withdrawn_by: Vec<u64>,
}

impl StandingApproval {
    /// Whether it counts at `now`.
    pub fn is_live(&self, now: Timestamp) -> bool {
        self.withdrawn_by.is_empty() && now < self.expires
    }
}
