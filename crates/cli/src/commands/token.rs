//! `memwarden token`.

use std::{io::Write, time::SystemTime};

use anyhow::{Result, ensure};
use memwarden::{Policy, Timestamp, Warden};
use memwarden_server::{Grant, Role, Token, Tokens};

use crate::{
    Status,
    args::{StoreArgs, time},
    output::{self, json_line, safe},
};

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Make a token and print it; it cannot be shown again
    #[command(mut_arg("db", |db| db.required(true)))]
    Create {
        #[command(flatten)]
        store: StoreArgs,
        /// host, agent, approver, relay or operator
        #[arg(long)]
        role: Role,
        /// The person in whose name an approver or an operator answers
        #[arg(long, value_name = "NAME")]
        user: Option<String>,
        /// The only tenant that it reaches [default: all]
        #[arg(long, value_name = "NAME")]
        tenant: Option<String>,
        /// The only session that an agent reaches
        #[arg(long, value_name = "ID")]
        session: Option<String>,
        /// When it stops working: after a span such as 30d, or at a time or the start of a day in UTC [default: never]
        #[arg(long, value_name = "WHEN", value_parser = future)]
        expires: Option<Timestamp>,
    },
    /// List the tokens, without their secrets
    #[command(mut_arg("db", |db| db.required(true)))]
    List {
        #[command(flatten)]
        store: StoreArgs,
        /// Print JSON, one object a line
        #[arg(long)]
        json: bool,
    },
    /// Revoke a token; every server refuses its next request
    #[command(mut_arg("db", |db| db.required(true)))]
    Revoke {
        #[command(flatten)]
        store: StoreArgs,
        /// Its id, or the whole token
        token: String,
    },
}

fn future(text: &str) -> Result<Timestamp> {
    let now = Timestamp::from(SystemTime::now());
    let time =
        humantime::parse_duration(text).map_or_else(|_| time(text), |span| Ok(now.after(span)))?;
    ensure!(time > now, "that is not in the future");
    Ok(time)
}

fn open(store: &StoreArgs, create: bool) -> Result<Warden> {
    Ok(store.builder(Policy::parse("")?).create(create).build()?)
}

fn line(Token { id, grant, created, expires }: &Token) -> String {
    let bindings = [
        grant.user.as_ref().map(|user| format!("  user {}", safe(user))),
        grant.tenant.as_ref().map(|tenant| format!("  tenant {}", safe(tenant))),
        grant.session.as_ref().map(|session| format!("  session {}", safe(session))),
        expires.map(|expires| format!("  until {expires}")),
    ];
    format!("{id}  {created}  {}{}", grant.role, bindings.into_iter().flatten().collect::<String>())
}

impl Args {
    pub fn run(self) -> Result<Status> {
        let mut out = output::stdout();
        match self.command {
            Command::Create { store, role, user, tenant, session, expires } => {
                let (user, tenant) = (user.map(Into::into), tenant.map(Into::into));
                let grant = Grant { role, user, tenant, session: session.map(Into::into) };
                // Before the store is opened, so that a mistake leaves no new file behind.
                grant.check()?;
                writeln!(out, "{}", Tokens::of(&open(&store, true)?).create(grant, expires)?)?;
            }
            Command::List { store, json } => {
                for token in Tokens::of(&open(&store, false)?).list()? {
                    if json {
                        json_line(&mut out, &token)?
                    } else {
                        writeln!(out, "{}", line(&token))?
                    }
                }
            }
            Command::Revoke { store, token } => {
                let token = Tokens::of(&open(&store, false)?).revoke(&token)?;
                writeln!(out, "revoked {}", line(&token))?;
            }
        }
        Ok(Status::Done)
    }
}
