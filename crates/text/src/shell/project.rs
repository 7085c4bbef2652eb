//! The project that a session works on.

use serde::{Deserialize, Serialize};

/// Where a coding agent works, as it was when the session started. Paths are absolute.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Project {
    /// Its top folder. A relative path starts here, unless the call has a `cwd`.
    pub root: String,
    /// The user's home folder, for `~` and `$HOME`.
    pub home: String,
    /// More folders that count as the project, such as its other work trees.
    pub folders: Vec<String>,
    /// The addresses of its repositories, as git spells them. `*` stands for one part.
    pub remotes: Vec<String>,
    /// The addresses or hosts of its package registries, beside the public ones.
    pub registries: Vec<String>,
    /// The firewall's own files and folders, which no call may change: its policy, hooks and command.
    pub protected: Vec<String>,
    /// Those that no call may read either: its store and key.
    pub private: Vec<String>,
}
