//! `memwarden console`.

use std::{io::Write, path::PathBuf};

use anyhow::{Context, Result};
use memwarden::Policy;
use memwarden_server::{Level, Local, Settings};

use crate::{
    Status,
    agents::Folder,
    args::{StoreArgs, load_policy},
    output::{self, BOLD},
};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    store: StoreArgs,
    /// The policy [default: the one under which the latest question was asked]
    #[arg(long, value_name = "FILE|NAME")]
    policy: Option<PathBuf>,
    /// Act in this person's name, as a curator must [default: each question's own user]
    #[arg(long, value_name = "NAME")]
    user: Option<String>,
    /// The port on 127.0.0.1 [default: a free one]
    #[arg(long, value_name = "N", default_value_t = 0, hide_default_value = true)]
    port: u16,
}

impl Args {
    pub fn run(self) -> Result<Status> {
        let Self { mut store, policy, user, port } = self;
        if store.db.is_none() {
            store.db = Some(Folder::of_person()?.context("say which store, with --db FILE")?.db());
        }
        let local = Local::new(user.map(Into::into), policy.is_none())?;
        let given = policy.as_deref().map_or_else(|| Ok(Policy::parse("")?), load_policy)?;
        let warden = store.builder(given).create(false).build()?;
        if policy.is_none() {
            warden.follow_policy(&mut None)?;
        }
        let reload = move || match &policy {
            Some(path) => load_policy(path).map_err(|error| format!("{error:#}")),
            None => Err("this console takes its policy from the store".into()),
        };
        let settings = Settings {
            local: Some(local.clone()),
            log: Level::WARN,
            ..Settings::new(format!("127.0.0.1:{port}"), Box::new(reload))
        };
        let address = settings.address.clone();
        let served = memwarden_server::serve(warden.clone(), settings, |url| {
            let url = address.get_or_init(|| url.into());
            warden.set_local_console(url, true).map_err(std::io::Error::other)?;
            writeln!(
                output::stdout(),
                "Open the console, and keep this link to yourself:\n  {BOLD}{url}/#token={}{BOLD:#}\n\n\
                 Until Ctrl-C stops it, each question on this store comes with a link to it.",
                local.secret
            )
        });
        let noted = address.get().map(|url| warden.set_local_console(url, false));
        served?;
        noted.transpose()?;
        Ok(Status::Done)
    }
}
