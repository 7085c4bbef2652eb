//! The lines of an export: a header, memories, what those derive through, and a seal over them all.

use memwarden_core::derivation::Node;
use memwarden_store::Seal;
use serde::{Deserialize, Serialize};

use crate::{
    Memory, TenantId, Timestamp, VectorModel,
    state::{Sealable, Sealer},
};

pub(super) const FORMAT: u32 = 1;

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Header {
    pub format: u32,
    pub tenant: TenantId,
    pub time: Timestamp,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<VectorModel>,
}

/// It has one of `export`, `memory`, `node` and `seal`.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Line {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub export: Option<Header>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub memory: Option<Memory>,
    /// A stretch of a session, or a memory that is not itself in the export.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub node: Option<Node>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub origins: Vec<Node>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub found_in: Vec<super::paths::Found>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub vector: Option<Vec<f32>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub seal: Option<String>,
}

/// The lines before the seal, whatever their line endings.
#[derive(Default)]
pub(super) struct Contents {
    hasher: blake3::Hasher,
    pub seal: Seal,
}

impl Contents {
    pub fn add(&mut self, line: &str) {
        self.hasher.update(line.as_bytes()).update(b"\n");
    }
}

impl Sealable for Contents {
    fn fields(&self, to: &mut Sealer) {
        to.text("export").raw(self.hasher.finalize().as_bytes());
    }

    fn seal(&self) -> &Seal {
        &self.seal
    }
}
