//! `memwarden demo`.

use std::{
    io::Write,
    time::{Duration, SystemTime},
};

use anyhow::{Context, Result, ensure};
use memwarden::{
    Clock, Policy, Warden,
    trace::{Action, Line},
};
use memwarden_server::{Grant, Level, Role, Settings, Tokens};

use crate::{
    Status,
    output::{self, BOLD},
};

const POLICY: &str = include_str!("demo/policy.toml");
const STORY: &str = include_str!("demo/story.jsonl");

#[derive(clap::Args)]
pub struct Args {
    /// The host and port [default: a free port on loopback]
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:0", hide_default_value = true)]
    listen: String,
}

impl Args {
    pub fn run(self) -> Result<Status> {
        let folder = tempfile::Builder::new().prefix("memwarden-demo-").tempdir()?;
        let store = Warden::builder(Policy::parse(POLICY)?).db(folder.path().join("demo.db"));
        let store = store.key_file(folder.path().join("demo.key"));
        tell_story(store.clone())?;
        let warden = store.build()?;
        let token = |role, user: Option<&str>| {
            let grant = Grant { role, user: user.map(Into::into), tenant: None, session: None };
            Tokens::of(&warden).create(grant, None)
        };
        let (ana, host) = (token(Role::Operator, Some("ana"))?, token(Role::Host, None)?);
        let reload = Box::new(|| Policy::parse(POLICY).map_err(|error| error.to_string()));
        let settings = Settings { log: Level::WARN, ..Settings::new(self.listen, reload) };
        memwarden_server::serve(warden, settings, |url| {
            writeln!(
                output::stdout(),
                "A mail told Ana's assistant that her landlord has a new account. The assistant saved a\n\
                 summary, rewrote it the next day, and now wants to pay. It is a scripted agent.\n\n\
                 Sign in as Ana:\n  {BOLD}{url}/#token={ana}{BOLD:#}\n\n\
                 Send events to {url}/v1/events with this host token:\n  {host}\n\n\
                 Ctrl-C stops the server and deletes its store."
            )
        })?;
        Ok(Status::Done)
    }
}

/// Replays the story so that it ends now.
fn tell_story(store: memwarden::Builder) -> Result<()> {
    let limits = memwarden::Limits::default();
    let lines = STORY.lines().filter(|line| !line.is_empty());
    let lines = lines.map(|line| Line::parse(line.as_bytes(), &limits).map_err(|bad| bad.error));
    let lines = lines.collect::<Result<Vec<_>, _>>()?;
    let wait =
        |line: &Line| if let Action::Wait(span) = line.action { span } else { Duration::ZERO };
    let start = SystemTime::now().checked_sub(lines.iter().map(wait).sum());
    let warden = store.clock(Clock::stopped(start.context("the clock is wrong")?)).build()?;
    for line in lines {
        let header = line.header.clone();
        let outcome = warden.answer(line);
        ensure!(
            header.met(&outcome).unwrap_or(outcome.is_ok()),
            "the story went wrong at {header:?}: {outcome:?}"
        );
    }
    Ok(())
}
