//! `memwarden redteam`.

mod report;

use std::{
    fs,
    io::{self, Write},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use memwarden_authoring::redteam::{self, Outsiders, Report};

use crate::{
    Status,
    args::{PolicyArg, read_policy},
    input,
    output::{self, json_line},
};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    policy: PolicyArg,
    /// A source or tool that outsiders can write, such as `email:*` or `tool:read_inbox`; repeat for several
    #[arg(long, value_name = "SOURCE")]
    outsider: Vec<String>,
    /// A file of such sources, one a line
    #[arg(long, value_name = "FILE")]
    outsiders: Option<PathBuf>,
    /// Tool definitions, which say more of what each tool does; repeat for several files
    #[arg(long, value_name = "DEFINITIONS")]
    tools: Vec<PathBuf>,
    /// Report the finding with this id, but do not fail for it; repeat for several
    #[arg(long, value_name = "ID")]
    accept: Vec<String>,
    /// Where to write the report and the traces [default: memwarden-redteam, if anything is found]
    #[arg(long, short, visible_alias = "out", value_name = "FOLDER")]
    output: Option<PathBuf>,
    /// Print the report as JSON
    #[arg(long)]
    json: bool,
}

const DEFAULT_FOLDER: &str = "memwarden-redteam";

impl Args {
    pub fn run(self) -> Result<Status> {
        let (_, text) = read_policy(&self.policy.path)?;
        let definitions = super::policy::definitions(&self.tools)?;
        let mut report = redteam::run(&text, &self.outsiders()?, &definitions)?;
        for id in &self.accept {
            if !report.accept(id) {
                report.notes.push(format!("there is no finding `{id}` to accept"));
            }
        }
        let folder = self.output.as_deref().unwrap_or(Path::new(DEFAULT_FOLDER));
        // An earlier run's report must not outlive its findings.
        if self.output.is_some() || !report.findings.is_empty() || folder.exists() {
            self.save(&report, folder)
                .with_context(|| format!("{}: cannot write to it", folder.display()))?;
        }
        let printed = match self.json {
            true => json_line(&mut io::stdout(), &report),
            false => report::write(&mut output::stdout(), &report, &self.policy.path, folder),
        };
        printed?;
        Ok(if report.passes() { Status::Done } else { Status::Failed })
    }

    fn outsiders(&self) -> Result<Outsiders> {
        let mut outsiders = Outsiders::default();
        for source in &self.outsider {
            outsiders.add(source).context("--outsider")?;
        }
        if let Some(file) = &self.outsiders {
            let text = input::read_text(file, "the list", Outsiders::MAX_BYTES)?;
            // A failed export would otherwise pass the run.
            ensure!(
                !text.trim().is_empty(),
                "{}: the list is empty; name one source a line, or leave out --outsiders",
                file.display()
            );
            for (number, line) in (1..).zip(text.lines()) {
                outsiders.add(line).with_context(|| format!("{}:{number}", file.display()))?;
            }
        }
        Ok(outsiders)
    }

    fn save(&self, report: &Report, folder: &Path) -> io::Result<()> {
        fs::create_dir_all(folder)?;
        let index = folder.join("report.json");
        for name in earlier_traces(&index) {
            fs::remove_file(folder.join(name)).or_else(|error| match error.kind() {
                io::ErrorKind::NotFound => Ok(()),
                _ => Err(error),
            })?;
        }
        let (mut json, mut text) = (Vec::new(), anstream::StripStream::new(Vec::new()));
        json_line(&mut json, report)?;
        report::write(&mut text, report, &self.policy.path, folder)?;
        text.flush()?;
        fs::write(index, json)?;
        fs::write(folder.join("report.txt"), text.into_inner())?;
        let mut attacks = report.findings.iter().flat_map(|finding| &finding.attacks);
        attacks.try_for_each(|attack| fs::write(folder.join(&attack.trace), &attack.events))
    }
}

/// The traces that the last run wrote beside its report. Nothing else in the folder is ours to remove.
fn earlier_traces(index: &Path) -> Vec<String> {
    fn items<'v>(
        value: &'v serde_json::Value,
        key: &str,
    ) -> impl Iterator<Item = &'v serde_json::Value> + use<'v> {
        value.get(key).and_then(serde_json::Value::as_array).into_iter().flatten()
    }
    let report = fs::read(index)
        .ok()
        .and_then(|json| serde_json::from_slice(&json).ok())
        .unwrap_or_default();
    let is_ours = |name: &&str| {
        name.starts_with("attack-") && name.ends_with(".jsonl") && !name.contains(['/', '\\'])
    };
    let attacks = items(&report, "findings").flat_map(|finding| items(finding, "attacks"));
    attacks
        .filter_map(|attack| attack.get("trace")?.as_str())
        .filter(is_ours)
        .map(Into::into)
        .collect()
}
