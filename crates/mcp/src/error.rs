//! Why the proxy could not start or go on.

/// Why the proxy could not start or go on.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A server, a file or an option is not as it must be.
    #[error("{0}")]
    Input(String),
    /// A socket or a stream failed.
    #[error(transparent)]
    Io(#[from] std::io::Error),
}

impl Error {
    pub(crate) fn input(message: impl Into<String>) -> Self {
        Self::Input(message.into())
    }
}
