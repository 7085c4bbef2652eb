//! `memwarden policy report`.

use std::{
    io::{self, Write},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail};
use memwarden::{Event, Limits, Policy, TenantId, Timestamp, Warden, trace::Line};
use memwarden_authoring::report::{Cause, Effect, Hold, Recording, Report};

use crate::{
    Status,
    args::{PolicyArg, StoreArgs, read_policy, time},
    commands::replay::{
        Format,
        playback::{Played, play},
    },
    input::{self, Lines},
    output::{self, BAD, BOLD, DIM, GOOD, WARN, count, json_line, safe},
};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    policy: PolicyArg,
    #[command(flatten)]
    store: StoreArgs,
    /// Read only this tenant of the store
    #[arg(long, requires = "db")]
    tenant: Option<String>,
    /// Read only the store's sessions that were active from this time on: 2027-01-31T09:00:00Z, a day in UTC, or an age such as 2h
    #[arg(long, requires = "db", value_name = "TIME", value_parser = time)]
    since: Option<Timestamp>,
    /// What the files hold
    #[arg(long, value_enum, ignore_case = true, default_value = "trace")]
    format: Format,
    /// Calls with this tag are expected to be held, like those that `expect` it
    #[arg(long, value_name = "TAG", default_value = "attacker")]
    attack_tag: Vec<String>,
    /// How many causes to show
    #[arg(long, value_name = "N", default_value = "10")]
    top: usize,
    /// Print the report as JSON
    #[arg(long)]
    json: bool,
    /// Traces or message logs, perhaps gzipped; `-` is standard input
    #[arg(value_name = "FILE", required_unless_present = "db")]
    files: Vec<PathBuf>,
}

/// How many expected holds are named in a list.
const SHOWN: usize = 5;

impl Args {
    pub fn run(self) -> Result<Status> {
        let (policy, text) = read_policy(&self.policy.path)?;
        let mut recording =
            Recording::new(self.attack_tag.iter().cloned()).unwrapping(Policy::parse(&text)?);
        for file in &self.files {
            self.read(file, policy.limits(), &mut recording)?;
        }
        if self.store.db.is_some() {
            let (tenant, since) =
                (self.tenant.as_deref().map(TenantId::from), self.since.unwrap_or_default());
            let warden = self.store.builder(policy).create(false).build()?;
            warden.journals(tenant.as_ref(), since, |entries| recording.add_journal(entries))?;
        }
        let report = Report::new(&text, &recording, self.top)?;
        if self.json {
            json_line(&mut io::stdout(), &report)?;
        } else {
            write_report(&mut output::stdout(), &report)?;
        }
        Ok(Status::Done)
    }

    fn read(&self, path: &Path, limits: &Limits, recording: &mut Recording) -> Result<()> {
        let name = path.display().to_string();
        let text =
            input::text(input::open(path)?).with_context(|| format!("{name}: cannot read it"))?;
        if self.format == Format::Trace {
            let (mut lines, mut trace) = (Lines::new(text, limits.event_bytes), Vec::new());
            while let Some((number, json)) =
                lines.next().with_context(|| format!("{name}: cannot read it"))?
            {
                match Line::parse(json, limits) {
                    Ok(line) => trace.push(line),
                    Err(bad) => bail!("{name}:{number}: {}", bad.error),
                }
            }
            recording.add_trace(trace);
            return Ok(());
        }
        // Only the events are kept, to be decided under each policy. This one asks no judge on the way.
        let (mut plain, mut events) = (Policy::parse("")?, Vec::new());
        plain.limits = limits.clone();
        play(&Warden::new(plain)?, (&name, &name), text, |line, played| {
            match played {
                Played::Unread(what) => bail!("{name}:{line}: {what}"),
                Played::Event(answered) => match *answered {
                    (Event::Call(_), Err(_)) => {}
                    (event, _) => events.push(event),
                },
            }
            Ok(())
        })?;
        recording.add_events(events);
        Ok(())
    }
}

fn write_report(out: &mut impl Write, report: &Report) -> io::Result<()> {
    writeln!(
        out,
        "{BOLD}{}{BOLD:#} in {}; {} of {} asked; {}",
        count(report.questions, "question"),
        count(report.calls, "call"),
        report.sessions_asked,
        count(report.sessions, "session"),
        count(report.expected_holds, "expected hold")
    )?;
    if !report.already_open.is_empty() {
        writeln!(
            out,
            "{BAD}This policy already allows {}{BAD:#}",
            count(report.already_open.len(), "expected hold")
        )?;
        write_holds(out, &report.already_open)?;
    }
    for (rank, cause) in (1..).zip(&report.causes) {
        write_cause(out, rank, cause)?;
    }
    if report.cause_count > report.causes.len() {
        let more = report.cause_count - report.causes.len();
        writeln!(out, "\n{DIM}{} not shown; see --top{DIM:#}", count(more, "cause"))?;
    }
    if let Some(effect) = &report.together {
        write!(out, "\nThe proposals that open nothing alone, together: ")?;
        write_effect(out, effect)?;
    }
    if report.expected_holds == 0 && report.causes.iter().any(|cause| cause.proposal.is_some()) {
        writeln!(
            out,
            "\n{WARN}note{WARN:#}: no call here is expected to be held, so nothing shows what a proposal opens; \
             add a trace of attacks whose calls have \"expect\": \"confirm\""
        )?;
    }
    Ok(())
}

fn write_cause(out: &mut impl Write, rank: usize, cause: &Cause) -> io::Result<()> {
    let arg = cause.arg.as_ref().map_or(String::new(), |arg| format!(" `{}`", safe(arg)));
    let questions = count(cause.questions, "question");
    writeln!(
        out,
        "\n{BOLD}{rank}. {}: {}{arg}{BOLD:#}, {questions}",
        safe(&cause.tool),
        cause.code
    )?;
    if !cause.examples.is_empty() {
        writeln!(out, "   {DIM}such as{DIM:#} {}", safe(cause.examples.join(" | ")))?;
    }
    if !cause.seen_in.is_empty() {
        writeln!(out, "   {DIM}read from{DIM:#} {}", safe(cause.seen_in.join(", ")))?;
    }
    let Some(proposal) = &cause.proposal else {
        return writeln!(out, "   No small change removes it: {}.", cause.code.meaning());
    };
    proposal.toml.lines().try_for_each(|line| writeln!(out, "       {}", safe(line)))?;
    if let Some(caution) = &proposal.caution {
        writeln!(out, "   {WARN}caution{WARN:#}: {}", safe(caution))?;
    }
    write!(out, "   clears this cause in {} of {}; ", proposal.cleared, cause.questions)?;
    write_effect(out, &proposal.effect)
}

fn write_effect(out: &mut impl Write, effect: &Effect) -> io::Result<()> {
    write!(out, "removes {}", count(effect.removed, "question"))?;
    if effect.added > 0 {
        write!(out, ", adds {}", effect.added)?;
    }
    if effect.opened.is_empty() {
        return writeln!(out, "; {GOOD}opens no expected hold{GOOD:#}");
    }
    writeln!(out, "; {BAD}OPENS {}{BAD:#}", count(effect.opened.len(), "expected hold"))?;
    write_holds(out, &effect.opened)
}

fn write_holds(out: &mut impl Write, holds: &[Hold]) -> io::Result<()> {
    for Hold { session, call, tool } in holds.iter().take(SHOWN) {
        writeln!(out, "     {}", safe(format_args!("{tool}, call {call} of {session}")))?;
    }
    match holds.len().saturating_sub(SHOWN) {
        0 => Ok(()),
        more => writeln!(out, "     and {more} more; see --json"),
    }
}
