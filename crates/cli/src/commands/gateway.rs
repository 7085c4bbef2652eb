//! `memwarden gateway`.

use std::{io::Write, path::PathBuf, time::Duration};

use anyhow::{Result, ensure};
use memwarden::{Authority, TenantId, UserId, host::Thread};
use memwarden_gateway::{Options, Upstream};
use memwarden_server::Local;

use super::serve;
use crate::{
    Status, input,
    output::{self, BOLD},
};

/// The largest system prompt.
const SYSTEM_BYTES: usize = 1 << 20;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum UserMessages {
    /// The client puts in the user's role only what the person typed
    Typed,
    /// It may also put documents, mail or another agent's words there
    Untrusted,
}

#[derive(clap::Args)]
#[group(skip)]
#[command(mut_arg("listen", |listen| listen.default_value("127.0.0.1:7412")))]
pub struct Args {
    /// The provider's base URL, such as https://api.openai.com/v1 or https://api.anthropic.com
    #[arg(long, value_name = "URL")]
    upstream: String,
    /// Who writes the messages in the user's role
    #[arg(long, value_name = "WHO")]
    user_messages: UserMessages,
    /// The person whom the agent works for [default: the header Memwarden-User, beside a host's Memwarden-Token]
    #[arg(long, value_name = "NAME")]
    user: Option<String>,
    /// Their tenant, unless the token has one
    #[arg(long, value_name = "NAME", default_value = "default")]
    tenant: String,
    /// Lower it to trusted or external when the users are customers or strangers
    #[arg(long, value_name = "AUTHORITY", default_value = "user")]
    user_authority: Authority,
    /// A file with your own fixed system text; other system text is external. It may be repeated
    #[arg(long, value_name = "FILE")]
    system: Vec<PathBuf>,
    /// How long a held call waits for a person, in seconds or as 2m
    #[arg(long, value_name = "TIME", default_value = "60", value_parser = span)]
    wait: Duration,
    /// Recall memories into each prompt, and keep the facts that the user states
    #[arg(long)]
    memory: bool,
    #[command(flatten)]
    server: serve::Args,
}

fn span(text: &str) -> Result<Duration> {
    let span = match text.parse() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds)?,
        Err(_) => humantime::parse_duration(text)?,
    };
    ensure!(span <= Duration::from_secs(86_400), "a call can wait for a day at most");
    Ok(span)
}

impl Args {
    pub fn run(self) -> Result<Status> {
        let is_typed = self.user_messages == UserMessages::Typed;
        ensure!(
            is_typed || !self.memory,
            "--memory needs `--user-messages typed`: it recalls for, and keeps, only what a person typed"
        );
        let (user, upstream) = (self.user.map(UserId::from), Upstream::new(&self.upstream)?);
        let mut thread = Thread::new("", "");
        (thread.tenant, thread.user_authority) = (TenantId::from(self.tenant), self.user_authority);
        user.iter().try_for_each(UserId::check).and(thread.tenant.check())?;
        if !self.memory {
            (thread.recall, thread.quote) = (0, false);
        }
        for file in &self.system {
            let text = input::read_text(file, "the system text", SYSTEM_BYTES)?;
            // The client may have read the same file with either line ending.
            thread.system.extend(text.contains("\r\n").then(|| text.replace("\r\n", "\n")));
            thread.system.push(text);
        }
        let (warden, mut settings) = self.server.open()?;
        // A shared service's output goes to a log, so its people get tokens of their own.
        let mut local = user.is_some().then(|| Local::new(None, false)).transpose()?;
        local.iter_mut().for_each(|local| local.is_alone = false);
        settings.local.clone_from(&local);
        let options = Options { upstream, user, thread, is_typed, wait: self.wait };
        memwarden_gateway::serve(warden, settings, options, |url| {
            let mut said = format!("listening on {url}\n");
            said.extend(local.map(|local| {
                let link = format!("{BOLD}{url}/#token={}{BOLD:#}", local.secret);
                format!("Open the console, and keep this link to yourself:\n  {link}\n")
            }));
            output::stdout().write_all(said.as_bytes())
        })?;
        Ok(Status::Done)
    }
}
