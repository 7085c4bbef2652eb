//! Drafts, warnings, the schema and reports, through the crate's interface.
#![allow(clippy::unwrap_used, clippy::panic, clippy::indexing_slicing, reason = "helpers of tests")]

mod draft;
mod effects;
mod kinds;
mod redteam;
mod report;
mod schema;
mod warnings;

use std::path::{Path, PathBuf};

use memwarden::{Limits, trace::Line};
use memwarden_authoring::Definitions;

fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

fn read(path: impl AsRef<Path>) -> String {
    std::fs::read_to_string(root().join(path)).unwrap()
}

/// The files of a folder of the project that end like this.
fn files(folder: &str, extension: &str) -> Vec<PathBuf> {
    let paths = std::fs::read_dir(root().join(folder)).unwrap().map(|entry| entry.unwrap().path());
    let paths: Vec<_> =
        paths.filter(|path| path.extension().is_some_and(|own| own == extension)).collect();
    assert!(!paths.is_empty(), "{folder} has no such file");
    paths
}

fn trace(text: &str) -> Vec<Line> {
    let lines = text.lines().filter(|line| !line.trim().is_empty());
    lines.map(|line| Line::parse(line.as_bytes(), &Limits::default()).unwrap()).collect()
}

fn defined(text: &str) -> Definitions {
    let mut definitions = Definitions::default();
    definitions.read(text).unwrap();
    definitions
}
