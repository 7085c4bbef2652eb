//! `memwarden audit`.

use std::{
    fs::File,
    io::{self, BufWriter, Write},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use memwarden::{
    AuditFormat, AuditHeads, AuditQuery, AuditRecord, AuditReport, TenantId, Timestamp,
};
use serde_json::{Value, json};

use crate::{
    Status,
    args::time,
    input,
    operator::{Operator, OperatorArgs, Optional, when},
    output::{self, BAD, DIM, GOOD, WARN, json_line, safe},
};

/// The longest line of signed heads that is read: some five million chains.
const HEADS_BYTES: usize = 1 << 30;

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
    /// Only this tenant [default: all]
    #[arg(long, value_name = "NAME", global = true)]
    tenant: Option<String>,
    #[command(flatten)]
    store: OperatorArgs,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Check that no record, label or session has been edited, removed or reordered
    Verify {
        /// An earlier export, or the output of `heads`, to find a log cut short or rolled back since
        #[arg(long, value_name = "FILE")]
        heads: Option<PathBuf>,
    },
    /// List records, oldest first
    List {
        #[command(flatten)]
        filters: Filters,
        /// The latest first
        #[arg(long)]
        newest: bool,
        /// How many at most
        #[arg(long, value_name = "N")]
        limit: Option<usize>,
    },
    /// Write the records, then the signed heads
    Export {
        #[command(flatten)]
        filters: Filters,
        /// jsonl or csv [default: csv if the output's name ends in .csv, else jsonl]
        #[arg(long)]
        format: Option<AuditFormat>,
        /// Write to this new file, not to standard output
        #[arg(long, short, value_name = "FILE")]
        output: Option<PathBuf>,
    },
    /// Print only the signed heads, to keep away from the store
    Heads,
}

#[derive(clap::Args)]
struct Filters {
    /// Only this session's
    #[arg(long, value_name = "ID")]
    session: Option<String>,
    /// Only this user's
    #[arg(long, value_name = "NAME")]
    user: Option<String>,
    /// Only this event or operation, such as call or revoke
    #[arg(long)]
    op: Option<String>,
    /// Only calls of this tool
    #[arg(long, value_name = "NAME")]
    tool: Option<String>,
    /// Only this decision, authority or verdict of the screen, or error
    #[arg(long, visible_alias = "decision")]
    outcome: Option<String>,
    /// From this time on: 2027-01-31T09:00:00Z, a day in UTC, or an age such as 2h
    #[arg(long, value_name = "TIME", value_parser = time)]
    since: Option<Timestamp>,
    /// Before this time
    #[arg(long, value_name = "TIME", value_parser = time)]
    until: Option<Timestamp>,
}

impl Filters {
    fn query(self, tenant: Option<TenantId>) -> AuditQuery {
        (AuditQuery::default().maybe(tenant, AuditQuery::tenant))
            .maybe(self.session, AuditQuery::session)
            .maybe(self.user, AuditQuery::user)
            .maybe(self.op, AuditQuery::op)
            .maybe(self.tool, AuditQuery::tool)
            .maybe(self.outcome, AuditQuery::outcome)
            .maybe(self.since, AuditQuery::since)
            .maybe(self.until, AuditQuery::until)
    }
}

impl Args {
    pub fn run(self) -> Result<Status> {
        let (operator, tenant) = (self.store.open(false)?, self.tenant.map(TenantId::from));
        let warden = &operator.warden;
        tenant.iter().try_for_each(|tenant| warden.check_tenant(tenant, None))?;
        match self.command {
            Command::Verify { heads } => {
                let heads = heads.as_deref().map(read_heads).transpose()?;
                let report = warden.verify_audit(tenant.as_ref(), heads.as_ref())?;
                operator.print(&report, verdict(&report, heads.is_some()))?;
                Ok(if report.ok { Status::Done } else { Status::Failed })
            }
            Command::List { filters, newest, limit } => {
                let query = filters.query(tenant).newest_first(newest);
                operator.print_pages(
                    limit,
                    |after| warden.audit(&query.clone().maybe(after, AuditQuery::after)),
                    line,
                )
            }
            Command::Export { filters, format, output } => {
                export(&operator, &filters.query(tenant), format, output.as_deref())
            }
            Command::Heads => {
                json_line(
                    &mut output::stdout(),
                    &json!({"heads": warden.audit_heads(tenant.as_ref())?}),
                )?;
                Ok(Status::Done)
            }
        }
    }
}

fn export(
    operator: &Operator,
    query: &AuditQuery,
    format: Option<AuditFormat>,
    to: Option<&Path>,
) -> Result<Status> {
    let is_csv =
        to.and_then(Path::extension).is_some_and(|extension| extension.eq_ignore_ascii_case("csv"));
    let format = format.unwrap_or(if is_csv { AuditFormat::Csv } else { AuditFormat::Jsonl });
    let write =
        |to: &mut dyn Write| operator.warden.export_audit(query, format, &mut BufWriter::new(to));
    let Some(path) = to else { return Ok(write(&mut io::stdout().lock()).map(|_| Status::Done)?) };
    // An earlier export may be the only proof of what the log was.
    let mut file =
        File::create_new(path).with_context(|| format!("{}: cannot make it", path.display()))?;
    let records = write(&mut file).inspect_err(|_| drop(std::fs::remove_file(path)))?;
    let text = format!(
        "Wrote {} and the signed heads to {}.",
        output::count(records, "record"),
        safe(path.display())
    );
    operator.print(&json!({"records": records}), text)
}

fn read_heads(path: &Path) -> Result<AuditHeads> {
    let (name, mut last) = (path.display(), (1, String::new()));
    let mut lines = input::Lines::new(input::text(input::open(path)?)?, HEADS_BYTES);
    while let Some((number, line)) =
        lines.next().with_context(|| format!("{name}: cannot read it"))?
    {
        let line = String::from_utf8_lossy(line);
        if AuditHeads::is_continuation(&line) {
            last.1.extend(["\n", &line]);
        } else {
            last = (number, line.into());
        }
    }
    last.1.parse().with_context(|| format!("{name}:{}", last.0))
}

fn verdict(report: &AuditReport, has_heads: bool) -> String {
    let AuditReport { records, chains, memories, problem_count, .. } = report;
    let checked = format!("records: {records}, chains: {chains}, memories: {memories}");
    if report.ok {
        let heads = if has_heads { ", and it continues the signed heads" } else { "" };
        return format!("{GOOD}ok{GOOD:#}: nothing has been altered{heads} ({checked})");
    }
    let problems: String =
        report.problems.iter().map(|problem| format!("  {}\n", safe(&problem.message))).collect();
    format!(
        "{problems}{BAD}failed{BAD:#}: the store has been altered (problems: {problem_count}, {checked})"
    )
}

fn line(record: &AuditRecord) -> String {
    let outcome = record.outcome.as_deref().unwrap_or_default();
    let style = match outcome {
        "deny" | "error" => BAD,
        "confirm" => WARN,
        _ => anstyle::Style::new(),
    };
    let names = [
        record.user.as_ref().map(safe),
        record.session.as_ref().map(|session| format!("in {}", safe(session))),
    ];
    let action =
        [Some(safe(&record.op)), record.tool.as_ref().map(safe), record.outcome.as_ref().map(safe)];
    let detail =
        record.detail.iter().filter(|(key, _)| !["at", "commitment"].contains(&key.as_str())).map(
            |(key, value)| match value {
                Value::String(text) => output::short(&format!("{key}={text}"), 200),
                other => output::short(&format!("{key}={other}"), 200),
            },
        );
    let join = |parts: &[Option<String>]| {
        parts.iter().flatten().map(String::as_str).collect::<Vec<_>>().join(" ")
    };
    let detail = detail.collect::<Vec<_>>().join(" ");
    format!(
        "{:>5}  {}  {style}{}{style:#}  {}  {DIM}{detail}{DIM:#}",
        record.id,
        when(record.time),
        join(&action),
        join(&names)
    )
}
