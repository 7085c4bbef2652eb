//! `memwarden install` and `uninstall`.

use std::{env, fmt::Write as _, io::Write};

use anyhow::{Context, Result, ensure};
use memwarden::{
    files::{File, Kind, Reach, Standing, save, settings},
    host::agents::Agent,
};
use serde_json::Value;

use crate::{
    Status,
    agents::{self, Folder, Settings, resident},
    operator::ask,
    output::{self, BOLD, count, safe},
};

#[derive(clap::Args)]
pub struct Args {
    /// The agent
    #[arg(value_parser = agents::agent())]
    agent: Agent,
    /// Show the change, and make none
    #[arg(long, conflicts_with = "yes")]
    dry_run: bool,
    /// Do not ask first
    #[arg(long, short)]
    yes: bool,
}

/// The settings with exactly these hooks of ours, and the change in words.
fn change(old: &Settings, hooks: &[Value]) -> Result<(String, String)> {
    let (added, path) = ([hooks, &old.beside].concat(), safe(old.path.display()));
    let start = if old.text.trim().is_empty() { "{\n}\n" } else { &old.text };
    let text = settings::edited(start, &old.ours, &added)
        .with_context(|| format!("cannot change {path}"))?;
    let mut shown = format!("{BOLD}{path}{BOLD:#}");
    for (sign, parts, others) in [('-', &*old.ours, &*added), ('+', &added, &old.ours)] {
        for part in parts.iter().filter(|part| !others.contains(part)) {
            write!(shown, "\n{sign} {}", safe(part))?;
        }
    }
    Ok((text, shown + if has_just(old, hooks) { " has the hooks already." } else { "" }))
}

fn has_just(old: &Settings, hooks: &[Value]) -> bool {
    old.ours.len() == hooks.len() && hooks.iter().all(|hook| old.ours.contains(hook))
}

impl Args {
    /// Shows what is about to be done, and tells whether to do it.
    fn agreed(&self, preview: &str, question: &str) -> Result<bool> {
        if self.yes || self.dry_run {
            writeln!(output::stdout(), "{preview}")?;
            return Ok(self.yes);
        }
        ask(preview, question).map(|()| true)
    }

    fn save(&self, old: &Settings, text: &str) -> Result<()> {
        let (now, path) = (Settings::read(&agents::homes()?, self.agent)?, old.path.display());
        ensure!(now.text == old.text, "{path} has changed meanwhile; run this again");
        (text != old.text)
            .then(|| save(&old.path, text))
            .transpose()
            .with_context(|| format!("cannot write {path}"))?;
        Ok(())
    }

    pub fn install(self) -> Result<Status> {
        let (homes, folder, user) = (agents::homes()?, Folder::find()?, agents::user());
        let (old, hooks) = (Settings::read(&homes, self.agent)?, folder.hooks(self.agent)?);
        let (text, mut preview) = change(&old, &hooks)?;
        let mut files = homes.files(&env::current_dir()?, Reach::All, &[]);
        // Installing again must not turn what has appeared since into the person's own.
        if folder.db().exists() {
            files.clear();
            preview += "\n\nThe files keep their labels; `memwarden notes` shows what you have not confirmed.";
        } else {
            preview += "\n\nThese files are taken as yours, as they are today:";
            for file in files.iter().filter(|file| file.size() > 0) {
                write!(
                    preview,
                    "\n  {} ({})",
                    safe(file.path.display()),
                    count(file.size(), "block")
                )?;
            }
            preview += if files.iter().all(|file| file.size() == 0) { " none." } else { "" };
        }
        write!(preview, "\n\nThe store is in {}.", safe(folder.0.display()))?;
        if !self.agreed(&preview, "Install?")? {
            return Ok(Status::Done);
        }
        let warden = folder.create()?;
        warden.adopt_files(&user, &files)?;
        self.save(&old, &text)?;
        let mut own =
            warden.label_files(&user, File::read(&old.path, Kind::Settings).as_slice())?;
        let is_hook =
            |text: &str| serde_json::from_str(text).is_ok_and(|part| hooks.contains(&part));
        own.retain(|note| note.standing != Standing::Yours && is_hook(&note.text));
        warden.confirm_notes(&user, &own)?;
        let next = match self.agent {
            Agent::Codex => {
                "Codex skips hooks until you trust them: start it, and do so with /hooks. Then"
            }
            _ => "It guards the sessions that start from now on. To prove that,",
        };
        writeln!(output::stdout(), "{BOLD}Installed.{BOLD:#} {next} run `memwarden status`.")?;
        Ok(Status::Done)
    }

    pub fn uninstall(self) -> Result<Status> {
        let (old, folder) = (Settings::read(&agents::homes()?, self.agent)?, Folder::find()?);
        let mut out = output::stdout();
        if old.ours.is_empty() {
            writeln!(out, "{} has no hooks of memwarden's.", safe(old.path.display()))?;
            return Ok(Status::Done);
        }
        Folder::of_person()?;
        let (text, preview) = change(&old, &[])?;
        if self.agreed(&preview, "Uninstall?")? {
            self.save(&old, &text)?;
            resident::dismiss(&folder);
            let store = safe(folder.0.display());
            writeln!(
                out,
                "{BOLD}Uninstalled.{BOLD:#} The store stays in {store} until you delete it."
            )?;
        }
        Ok(Status::Done)
    }
}
