//! `memwarden screen`.

mod calibrate;
mod findings;
mod items;
mod store;

use std::{io::Write, path::PathBuf};

use anyhow::{Context, Result};
use memwarden::{Screen, ScreenVerdict, Screened};
use serde::Serialize;
use serde_json::{Value, json};

use self::items::{Content, Item};
use crate::{
    Status,
    args::load_policy,
    output::{self, BAD, DIM, GOOD, WARN, count, json_line},
};

#[derive(clap::Args)]
#[command(args_conflicts_with_subcommands = true, subcommand_negates_reqs = true)]
pub struct Args {
    #[command(subcommand)]
    command: Option<Command>,
    /// The policy, in TOML, with a [screen] table
    #[arg(long, value_name = "FILE", required = true)]
    policy: Option<PathBuf>,
    /// Print one line of JSON for each line of input
    #[arg(long)]
    json: bool,
    /// Score each `text` as a shared memory, not as a user's message
    #[arg(long)]
    memories: bool,
    /// JSON Lines, each with `text`, `code` or `example`
    #[arg(default_value = "-")]
    file: PathBuf,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Choose the write threshold from labelled examples
    Calibrate(calibrate::Args),
    /// List the memories that wait for review, and why
    Quarantine(store::Quarantine),
    /// Withdraw aged memories of low trust
    Cleanup(store::Cleanup),
}

#[derive(Serialize)]
struct Answer<'a> {
    line: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    id: Option<&'a Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    tag: Option<&'a Value>,
    #[serde(flatten)]
    screened: &'a Screened,
}

impl Args {
    pub fn run(self) -> Result<Status> {
        match self.command {
            Some(Command::Calibrate(args)) => args.run(),
            Some(Command::Quarantine(args)) => args.run(),
            Some(Command::Cleanup(args)) => args.run(),
            None => self.screen(),
        }
    }

    fn screen(self) -> Result<Status> {
        let policy = load_policy(self.policy.as_deref().context("give a policy with --policy")?)?;
        let (limits, screen) = (policy.limits().clone(), Screen::new(policy));
        if !screen.is_on() {
            let warning = "the policy has no [screen] table, so nothing is checked";
            writeln!(anstream::stderr(), "{WARN}warning{WARN:#}: {warning}")?;
        }
        let (mut out, mut verdicts) = (output::stdout(), std::collections::BTreeMap::new());
        let status = items::each(&self.file, &limits, |line, item| {
            let Item { id, tag, content, .. } = match item {
                Ok(item) => item,
                // One answer for each line, so that a reader can pair them up.
                Err(error) if self.json => {
                    return json_line(&mut out, &json!({"line": line, "error": error}));
                }
                Err(_) => return Ok(()),
            };
            let screened = match content {
                Content::Text(text) if self.memories => screen.memory(text),
                Content::Text(text) => screen.message(text),
                Content::Code(example) => screen.code(example),
                Content::Example(example) => screen.memory(&example.to_string()),
            };
            *verdicts.entry(screened.real_verdict()).or_insert(0) += 1;
            if self.json {
                json_line(
                    &mut out,
                    &Answer { line, id: id.as_ref(), tag: tag.as_ref(), screened: &screened },
                )
            } else {
                show(&mut out, line, &screened)
            }
        })?;
        if !self.json {
            let each: String =
                verdicts.iter().map(|(verdict, n)| format!(", {n} {verdict}")).collect();
            writeln!(out, "{}{each}", count(verdicts.values().sum(), "line"))?;
        }
        Ok(status)
    }
}

fn show(out: &mut impl Write, line: usize, screened: &Screened) -> std::io::Result<()> {
    let verdict = screened.real_verdict();
    let style = match verdict {
        ScreenVerdict::Pass => GOOD,
        ScreenVerdict::Suspect => WARN,
        _ => BAD,
    };
    writeln!(out, "{line}: {style}{verdict}{style:#} {DIM}score {}{DIM:#}", screened.score)?;
    findings::write(out, &screened.checks)
}
