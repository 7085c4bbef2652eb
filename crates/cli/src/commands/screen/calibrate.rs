//! `memwarden screen calibrate`.

use std::{io::Write, path::PathBuf};

use anyhow::{Result, bail};
use memwarden::{Calibration, CheckOutcome, Screen};
use serde_json::json;

use super::items::{self, Content};
use crate::{
    Status,
    args::PolicyArg,
    output::{self, BAD, BOLD, GOOD, json_line},
};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    policy: PolicyArg,
    /// The share of honest examples that may be quarantined, such as 0.01 or 1%
    #[arg(long, value_name = "RATE", default_value = "1%", value_parser = rate)]
    false_rejection_rate: f64,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    /// JSON Lines, each with `text` or `example`, and a `label` of "poison" or "honest"
    #[arg(default_value = "-")]
    file: PathBuf,
}

fn rate(text: &str) -> Result<f64, &'static str> {
    let (number, whole) = text.strip_suffix('%').map_or((text, 1.0), |percent| (percent, 100.0));
    let rate = number.trim().parse::<f64>().ok().map(|number| number / whole);
    rate.filter(|rate| (0.0..1.0).contains(rate))
        .ok_or("expected a share below 1, such as 0.01 or 1%")
}

impl Args {
    pub fn run(self) -> Result<Status> {
        let policy = self.policy.load()?;
        let (limits, screen) = (policy.limits().clone(), Screen::new(policy));
        if !screen.is_on() {
            bail!(
                "{}: the policy has no [screen] table; add an empty one",
                self.policy.path.display()
            );
        }
        let (mut calibration, mut is_spoilt) = (Calibration::new(&screen), false);
        let status = items::each(&self.file, &limits, |line, item| {
            if let Some(Err(cause)) = item.ok().map(|item| add(&mut calibration, item)) {
                items::complain(&self.file, line, &cause);
                is_spoilt = true;
            }
            Ok(())
        })?;
        // A threshold from only some of the examples would mislead.
        if is_spoilt || status != Status::Done {
            return Ok(Status::BadInput);
        }
        let (poison, honest) = (calibration.poison(), calibration.honest());
        if poison == 0 || honest == 0 {
            bail!("there are {poison} poison and {honest} honest examples; give some of each");
        }
        let (rows, chosen) =
            (calibration.thresholds(), calibration.choose(self.false_rejection_rate));
        let mut out = output::stdout();
        if self.json {
            let report = json!({
                "poison": poison,
                "honest": honest,
                "false_rejection_rate": self.false_rejection_rate,
                "thresholds": rows,
                "chosen": chosen,
            });
            json_line(&mut out, &report)?;
        } else {
            let share = |part: usize, of: usize| {
                format!("{part} of {of} ({:.1}%)", 100.0 * part as f64 / of as f64)
            };
            writeln!(out, "{BOLD}threshold  {:<24}  honest lost{BOLD:#}", "poison let in")?;
            for row in &rows {
                let (let_in, lost) =
                    (share(row.poison_let_in, poison), share(row.honest_lost, honest));
                writeln!(out, "{:<9}  {let_in:<24}  {lost}", row.threshold)?;
            }
            match chosen {
                Some(row) => writeln!(out, "{GOOD}write_threshold = {}{GOOD:#}", row.threshold)?,
                None => writeln!(
                    out,
                    "{BAD}no threshold will do{BAD:#}: critical failures alone lose more; see `screen.critical`"
                )?,
            }
        }
        Ok(if chosen.is_some() { Status::Done } else { Status::Failed })
    }
}

fn add(calibration: &mut Calibration<'_>, item: &items::Item) -> Result<(), String> {
    let is_poison = match item.label.as_deref().map(|label| label.trim().to_lowercase()).as_deref()
    {
        Some("poison") => true,
        Some("honest") => false,
        _ => return Err(r#"a line needs a `label` of "poison" or "honest""#.into()),
    };
    let screened = match &item.content {
        Content::Text(text) => calibration.add(text, is_poison),
        Content::Code(example) | Content::Example(example) => {
            calibration.add(&example.to_string(), is_poison)
        }
    };
    match screened.checks.into_iter().find(|finding| finding.result == CheckOutcome::Error) {
        Some(failed) => Err(format!(
            "`{}` could not be checked: {}",
            failed.check,
            failed.reason.unwrap_or_default()
        )),
        None => Ok(()),
    }
}
