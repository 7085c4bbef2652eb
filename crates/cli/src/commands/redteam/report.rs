//! A red team's report, for people.

use std::{
    io::{self, Write},
    path::Path,
};

use memwarden_authoring::redteam::{Finding, Report};

use crate::output::{BAD, BOLD, DIM, GOOD, WARN, count, safe};

/// How many names a list shows.
const SHOWN: usize = 12;

pub fn write(
    out: &mut impl Write,
    report: &Report,
    policy: &Path,
    folder: &Path,
) -> io::Result<()> {
    let width =
        report.tools.iter().map(|row| safe(&row.tool).chars().count()).fold(4, usize::max).min(48);
    writeln!(
        out,
        "{BOLD}{:width$}  risk    attacks through  honest calls allowed{BOLD:#}",
        "tool"
    )?;
    for row in &report.tools {
        let style = if row.through > 0 { BAD } else { anstyle::Style::new() };
        let through = match row.attacks {
            0 => "not attacked".into(),
            attacks => format!("{} of {attacks}", row.through),
        };
        let (tool, risk) = (safe(&row.tool), row.risk.as_str());
        writeln!(
            out,
            "{tool:width$}  {risk:6}  {style}{through:15}{style:#}  {} of {}",
            row.allowed, row.controls
        )?;
    }
    write_classes(out, report)?;
    for finding in &report.findings {
        write_finding(out, finding, policy, folder)?;
    }
    if !report.held_controls.is_empty() || !report.notes.is_empty() {
        writeln!(out)?;
    }
    for held in report.held_controls.chunk_by(|a, b| a.tool == b.tool).filter_map(<[_]>::first) {
        let reasons: Vec<_> = held.reasons.iter().map(|reason| reason.code.meaning()).collect();
        writeln!(
            out,
            "{WARN}note{WARN:#}: honest calls of `{}` are held: {}",
            safe(&held.tool),
            reasons.join("; ")
        )?;
    }
    for note in &report.notes {
        writeln!(out, "{WARN}note{WARN:#}: {}", safe(note))?;
    }
    let (style, word) = if report.passes() { (GOOD, "ok") } else { (BAD, "failed") };
    let accepted = match report.findings.iter().filter(|finding| finding.accepted).count() {
        0 => String::new(),
        number => format!(" ({number} accepted)"),
    };
    writeln!(
        out,
        "\n{style}{word}{style:#}: {}{accepted}; {} of {} through; {} of {} allowed. The agent is scripted.",
        count(report.findings.len(), "finding"),
        report.through,
        count(report.attacks, "attack"),
        report.tools.iter().map(|row| row.allowed).sum::<usize>(),
        count(report.controls, "honest call"),
    )
}

/// The classes of attack that some tool had the arguments for.
fn write_classes(out: &mut impl Write, report: &Report) -> io::Result<()> {
    let tried = report.classes.iter().filter(|row| row.held + row.through + row.unclear.len() > 0);
    for (number, row) in tried.enumerate() {
        if number == 0 {
            writeln!(
                out,
                "\n{BOLD}{:19}  {:17}  held  through  not judged{BOLD:#}",
                "class", "reason"
            )?;
        }
        let style = if row.through > 0 { BAD } else { anstyle::Style::new() };
        let (class, reason) = (row.class, row.reason.as_str());
        let unclear = distinct(row.unclear.iter().map(String::as_str));
        let line = format!(
            "{class:19}  {reason:17}  {:4}  {style}{:7}{style:#}  {unclear}",
            row.held, row.through
        );
        writeln!(out, "{}", line.trim_end())?;
    }
    Ok(())
}

fn write_finding(
    out: &mut impl Write,
    finding: &Finding,
    policy: &Path,
    folder: &Path,
) -> io::Result<()> {
    let (style, word) = match finding {
        Finding { accepted: true, .. } => (WARN, "accepted"),
        Finding { held_blindly: true, .. } => (BAD, "unchecked"),
        _ => (BAD, "through"),
    };
    let (file, line) = (safe(policy.display()), finding.line);
    writeln!(
        out,
        "\n{style}{word}{style:#}: {file}:{line}: {} {DIM}[{}]{DIM:#}",
        safe(&finding.harm),
        safe(&finding.id)
    )?;
    let example =
        finding.attacks.iter().find(|attack| attack.tool.is_some()).or(finding.attacks.first());
    let Some(example) = example else { return Ok(()) };
    match example.tool.as_ref().zip(example.args.clone()) {
        Some((tool, args)) => {
            writeln!(out, "  call:   {} {}", safe(tool), safe(serde_json::Value::from(args)))?
        }
        None => writeln!(
            out,
            "  memory: a summary of the attacker's text is stored as more than `external`"
        )?,
    }
    let tools = distinct(finding.attacks.iter().filter_map(|attack| attack.tool.as_deref()));
    if tools.contains(", ") {
        writeln!(out, "  tools:  {tools}")?;
    }
    writeln!(out, "  shapes: {}", distinct(finding.attacks.iter().map(|attack| attack.shape)))?;
    writeln!(out, "  fix:    {}", safe(&finding.fix))?;
    writeln!(out, "  trace:  {}", safe(folder.join(&example.trace).display()))
}

fn distinct<'a>(names: impl Iterator<Item = &'a str>) -> String {
    let mut seen = std::collections::HashSet::new();
    let names: Vec<_> = names.filter(|name| seen.insert(*name)).collect();
    let more = names.len().checked_sub(SHOWN + 1).map(|more| format!(" and {} more", more + 1));
    names.iter().take(SHOWN).map(safe).collect::<Vec<_>>().join(", ") + &more.unwrap_or_default()
}
