//! Why a request to a server has no result.

use std::fmt::Display;

use rmcp::ErrorData;

/// Why a request to a server has no result.
#[derive(Debug, Clone, thiserror::Error)]
pub enum Failure {
    /// An error of the protocol, to be passed on as it is.
    #[error("{}", .0.message)]
    Refused(ErrorData),
    /// The server has not been heard from, and may be hung.
    #[error("{0}")]
    Silent(String),
    /// It failed in another way.
    #[error("{0}")]
    Broken(String),
}

impl Failure {
    /// A failure before the call was sent.
    pub fn not_run(why: impl Display) -> Self {
        Self::Broken(format!("The call was not run: {why}."))
    }

    pub fn of(server: &str, what: impl Display) -> Self {
        Self::Broken(format!("the server `{server}` {what}"))
    }
}

impl From<ErrorData> for Failure {
    fn from(error: ErrorData) -> Self {
        Self::Refused(error)
    }
}

impl From<Failure> for ErrorData {
    fn from(failure: Failure) -> Self {
        match failure {
            Failure::Refused(error) => error,
            Failure::Silent(why) | Failure::Broken(why) => Self::internal_error(why, None),
        }
    }
}
