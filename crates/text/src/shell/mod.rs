//! What a shell command does.

mod project;

pub use project::Project;

/// What an argument of a tool is.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Input {
    /// The folder in which the call runs.
    Folder,
    /// What is put in the file that it writes.
    Content,
    /// A command line, or a list of a program and its arguments.
    Shell,
    /// A patch in the format of Codex's `apply_patch`.
    Patch,
    Read,
    Write,
    /// An address, or a text with addresses.
    Fetch,
}
