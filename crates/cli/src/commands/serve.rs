//! `memwarden serve`.

use std::{io::Write, path::PathBuf};

use anyhow::{Result, bail};
use memwarden::Warden;
use memwarden_server::{Level, Settings, Webhook};

use crate::{
    Status,
    args::{PolicyArg, StoreArgs, load_policy},
    input, output,
};

#[derive(clap::Args)]
#[command(mut_arg("db", |db| db.required(true)))]
pub struct Args {
    #[command(flatten)]
    policy: PolicyArg,
    #[command(flatten)]
    store: StoreArgs,
    /// The host and port; port 0 takes a free one
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:7411")]
    listen: String,
    /// Where people reach the console. The store keeps it, and every process's links to questions lead there
    #[arg(long, value_name = "URL")]
    public_url: Option<String>,
    /// Serve HTTPS with this certificate chain, in PEM
    #[arg(long, value_name = "FILE", requires = "tls_key")]
    tls_cert: Option<PathBuf>,
    /// The certificate's private key, in PEM
    #[arg(long, value_name = "FILE", requires = "tls_cert")]
    tls_key: Option<PathBuf>,
    /// Post a signed notice here when a question opens
    #[arg(long, value_name = "URL", requires = "webhook_secret_file")]
    webhook: Option<String>,
    /// The secret that signs those notices: 24 or more bytes in base64
    #[arg(long, value_name = "FILE", requires = "webhook")]
    webhook_secret_file: Option<PathBuf>,
    /// How many connections may be open
    #[arg(long, value_name = "N", default_value_t = Settings::CONNECTIONS as u32, value_parser = clap::value_parser!(u32).range(1..))]
    max_connections: u32,
    /// How many requests with events may wait for a worker before the answer is 503
    #[arg(long, value_name = "N", default_value_t = Settings::QUEUE)]
    max_queue: usize,
    /// error, warn, info, or debug, which logs every request
    #[arg(long, value_name = "LEVEL", default_value = "info")]
    log_level: Level,
}

impl Args {
    pub fn run(self) -> Result<Status> {
        let (warden, settings) = self.open()?;
        memwarden_server::serve(warden, settings, |url| {
            writeln!(output::stdout(), "listening on {url}")
        })?;
        Ok(Status::Done)
    }

    pub fn open(self) -> Result<(Warden, Settings)> {
        let path = self.policy.path.clone();
        let policy = self.policy.load()?;
        let webhook = match self.webhook.zip(self.webhook_secret_file) {
            Some((url, file)) => {
                Some(Webhook::new(&url, &input::read_text(&file, "the secret", 4096)?)?)
            }
            None => None,
        };
        let reload = move || {
            // A pipe has been read, and a file is empty for a moment while an editor saves it.
            if input::size(&path)?.unwrap_or(0) == 0 {
                bail!("{}: it is empty, or not a file that can be read again", path.display());
            }
            load_policy(&path)
        };
        let settings = Settings {
            tls: self.tls_cert.zip(self.tls_key),
            webhook,
            connections: self.max_connections as usize,
            queue: self.max_queue,
            log: self.log_level,
            ..Settings::new(
                self.listen,
                Box::new(move || reload().map_err(|error| format!("{error:#}"))),
            )
        };
        let warden = self.store.builder(policy).build()?;
        self.public_url.iter().try_for_each(|url| warden.set_console(url))?;
        Ok((warden, settings))
    }
}
