//! The command's exit status.

/// How a command ended. Returning an error from one is the same as [`Status::BadInput`].
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Status {
    /// It did its work.
    #[default]
    Done = 0,
    /// It did its work, and what it checked does not hold.
    Failed = 1,
    /// It could not do all its work.
    BadInput = 2,
}
