//! `memwarden notes`: the blocks of the coding agents' files.

use std::{env, io::Write, path::Path};

use anyhow::{Context, Result, ensure};
use memwarden::files::{Note, Reach, Standing};

use crate::{
    Status,
    agents::{self, Folder, wording},
    operator::ask,
    output::{self, count, json_line},
};

#[derive(clap::Args)]
#[command(args_conflicts_with_subcommands = true)]
pub struct Args {
    #[command(subcommand)]
    command: Option<Command>,
    /// Those that are yours too
    #[arg(long)]
    all: bool,
    /// Print JSON, one object a line
    #[arg(long)]
    json: bool,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Show blocks, and make them yours
    Confirm {
        /// Blocks or files [default: all that you have not confirmed]
        #[arg(value_name = "ID|FILE")]
        names: Vec<String>,
        /// Do not ask first
        #[arg(long, short)]
        yes: bool,
    },
}

fn is_named(note: &Note, name: &str) -> bool {
    note.id.as_str() == name || Path::new(name).canonicalize().is_ok_and(|path| path == note.file)
}

fn in_full(notes: &[Note]) -> String {
    notes.iter().map(|note| wording::note(note, usize::MAX) + "\n").collect()
}

impl Args {
    pub fn run(self) -> Result<Status> {
        let warden = Folder::of_person()?
            .context("no agent is guarded yet; run `memwarden install`")?
            .open()?;
        let files = agents::homes()?.files(&env::current_dir()?, Reach::Project, &[]);
        let (mut notes, mut out) = (warden.label_files(&agents::user(), &files)?, output::stdout());
        if let Some(Command::Confirm { names, .. }) = &self.command {
            for name in names {
                let is_known = notes.iter().any(|note| is_named(note, name));
                ensure!(
                    is_known,
                    "{name} is no block or file of this project; `memwarden notes --all` lists them"
                );
            }
            notes.retain(|note| names.is_empty() || names.iter().any(|name| is_named(note, name)));
        }
        notes.retain(|note| self.all || note.standing != Standing::Yours);
        let blocks = count(notes.len(), "block");
        match self.command {
            _ if self.json => notes.iter().try_for_each(|note| json_line(&mut out, note))?,
            _ if notes.is_empty() => writeln!(out, "There is nothing to confirm.")?,
            None if self.all => write!(out, "{}", in_full(&notes))?,
            None => writeln!(
                out,
                "{}You have not confirmed {blocks}. `memwarden notes confirm ID` makes one yours, \
                 `memwarden memory why ID` shows where it came from, and `memwarden memory revoke ID` takes it out.",
                in_full(&notes)
            )?,
            Some(Command::Confirm { yes, .. }) => {
                match yes {
                    true => write!(out, "{}", in_full(&notes))?,
                    false => ask(in_full(&notes), "Vouch for every word?")?,
                }
                warden.confirm_notes(&agents::user(), &notes)?;
                writeln!(out, "Confirmed {blocks}.")?;
            }
        }
        Ok(Status::Done)
    }
}
