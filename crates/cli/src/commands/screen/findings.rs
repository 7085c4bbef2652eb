//! Showing what the screen's checks found.

use std::io::Write;

use memwarden::{CheckOutcome, Finding};

use crate::output::safe;

/// Writes the findings that did not pass.
pub fn write(out: &mut impl Write, all: &[Finding]) -> std::io::Result<()> {
    all.iter().filter(|finding| finding.result != CheckOutcome::Pass).try_for_each(|finding| {
        let reason = safe(finding.reason.as_deref().unwrap_or_default());
        writeln!(out, "    {} ({}): {reason}", finding.check, finding.result)
    })
}
