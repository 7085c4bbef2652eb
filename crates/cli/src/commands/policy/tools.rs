//! Reading files of tool definitions.

use std::path::PathBuf;

use anyhow::{Context, Result};
use memwarden_authoring::Definitions;

use crate::input;

/// The tools that these files define.
pub fn definitions(files: &[PathBuf]) -> Result<Definitions> {
    let mut definitions = Definitions::default();
    for file in files {
        let text = input::read_text(file, "the file", Definitions::MAX_BYTES)?;
        definitions.read(&text).with_context(|| file.display().to_string())?;
    }
    Ok(definitions)
}
