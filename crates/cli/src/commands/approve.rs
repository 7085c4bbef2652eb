//! `memwarden approve`: the open questions, and a person's answers to them.

use std::{collections::HashMap, io::Write, path::PathBuf};

use anyhow::{Context, Result, bail, ensure};
use memwarden::{Approve, Grant, Question, Reject, TenantId, UserId, UserQuery, Warden};
use memwarden_mcp::{ChangedTool, describe, origin};
use serde_json::{Value, json};

use crate::{
    Status,
    agents::Folder,
    args::{StoreArgs, load_policy},
    output::{self, BOLD, DIM, WARN, count, json_line, safe},
};

/// How much of each value the list shows.
const LISTED_CHARS: usize = 400;

#[derive(clap::Args)]
pub struct Args {
    /// The question to approve. Without one, the open questions are listed
    id: Option<String>,
    /// From now on, let these arguments have the values that they have in this call
    #[arg(long, value_name = "ARG,...", value_delimiter = ',', requires = "id", group = "act")]
    always: Vec<String>,
    /// With --always, let this argument be any number from 0 to N
    #[arg(long, value_name = "ARG=N", value_parser = pair, requires = "always")]
    up_to: Vec<(String, String)>,
    /// For an hour, let this argument be any path in a folder
    #[arg(long, value_name = "ARG=FOLDER", value_parser = pair, requires = "id", conflicts_with_all = ["reject", "show"])]
    under: Vec<(String, String)>,
    /// How long --always or --under lasts
    #[arg(long, value_name = "N", requires = "id", conflicts_with_all = ["reject", "show"])]
    seconds: Option<u64>,
    /// From now on, trust this sender, such as email:bob@example.com
    #[arg(long, value_name = "SOURCE", requires = "id", conflicts_with_all = ["reject", "show"])]
    trust: Option<String>,
    /// Give the same answer to these calls of the question
    #[arg(
        long,
        value_name = "ID,...",
        value_delimiter = ',',
        requires = "id",
        conflicts_with = "show"
    )]
    also: Vec<String>,
    /// Say no
    #[arg(long, requires = "id", group = "act")]
    reject: bool,
    /// Show the question in full, and leave it open
    #[arg(long, requires = "id", group = "act")]
    show: bool,
    /// Who answers: the question's user or a curator [default: its user]
    #[arg(long, value_name = "NAME", requires = "id")]
    by: Option<String>,
    /// Only this user's questions
    #[arg(long, value_name = "NAME")]
    user: Option<String>,
    /// Only this tenant's questions
    #[arg(long, value_name = "NAME")]
    tenant: Option<String>,
    /// Only this session's questions
    #[arg(long, value_name = "ID")]
    session: Option<String>,
    /// Print a line of JSON for each question
    #[arg(long)]
    json: bool,
    /// The policy [default: the one under which the latest question was asked]
    #[arg(long, value_name = "FILE|NAME")]
    policy: Option<PathBuf>,
    #[command(flatten)]
    store: StoreArgs,
}

fn pair(text: &str) -> Result<(String, String), &'static str> {
    let (arg, value) = text.split_once('=').ok_or("write the argument, `=` and its bound")?;
    Ok((arg.into(), value.into()))
}

/// The options that leave a grant.
fn options(Grant { always, up_to, under, .. }: &Grant) -> String {
    let always = (!always.is_empty()).then(|| format!("--always {}", always.join(",")));
    let up_to = up_to.iter().map(|(arg, most)| format!("--up-to {arg}={most}"));
    let under = under.iter().map(|(arg, folder)| format!("--under {arg}={folder}"));
    always.into_iter().chain(up_to).chain(under).collect::<Vec<_>>().join(" ")
}

/// Each question, with the later calls that are part of it.
fn grouped(open: &[Open]) -> Vec<(&Open, Vec<&Question>)> {
    let (mut groups, mut places) = (Vec::<(_, Vec<_>)>::new(), HashMap::new());
    for one in open {
        if let Open::Call(question) = one {
            let place = *places.entry((&question.session, &question.group)).or_insert(groups.len());
            if let Some((_, others)) = groups.get_mut(place) {
                others.push(question);
                continue;
            }
        }
        groups.push((one, Vec::new()));
    }
    groups
}

enum Open {
    Call(Question),
    Change(ChangedTool),
}

impl Open {
    fn id(&self) -> &str {
        match self {
            Self::Call(question) => question.call.as_str(),
            Self::Change(change) => &change.id,
        }
    }

    fn owner(&self) -> (&TenantId, &UserId) {
        match self {
            Self::Call(Question { tenant, user, .. })
            | Self::Change(ChangedTool { tenant, user, .. }) => (tenant, user),
        }
    }

    fn print(
        &self,
        to: &mut impl Write,
        warden: &Warden,
        others: &[&Question],
        most: usize,
    ) -> Result<()> {
        let (tenant, user) = self.owner();
        let (place, text) = match self {
            Self::Call(question) => {
                (format!("session {}", question.session), describe(warden, question, most))
            }
            Self::Change(change) => {
                (if change.rejected { "rejected" } else { "held" }.into(), change.describe(most))
            }
        };
        let (id, about) = (safe(self.id()), safe(format!("user {user}, tenant {tenant}, {place}")));
        writeln!(to, "{WARN}{id}{WARN:#}  {DIM}{about}{DIM:#}\n{text}")?;
        if let Self::Call(question) = self {
            for other in others {
                let targets =
                    other.args.iter().filter(|(arg, value)| question.args.get(*arg) != Some(value));
                let targets =
                    Value::from_iter(targets.map(|(arg, value)| (arg.clone(), value.clone())));
                writeln!(
                    to,
                    "And {WARN}{}{WARN:#}, with {}",
                    safe(&other.call),
                    output::short(&targets.to_string(), most)
                )?;
                for weak in other.weak.iter().take(20) {
                    writeln!(to, "    {}", origin(weak, most))?;
                }
            }
            let ids: Vec<_> = others.iter().map(|other| other.call.as_str()).collect();
            let also = (!ids.is_empty()).then(|| format!("--also {}", ids.join(",")));
            let trust = question.senders.iter().map(|sender| format!("--trust {sender}"));
            for offer in also.into_iter().chain(question.grants.iter().map(options)).chain(trust) {
                writeln!(to, "{DIM}You can add {}{DIM:#}", safe(offer))?;
            }
        }
        Ok(writeln!(to)?)
    }

    fn json(&self) -> serde_json::Value {
        let (kind, mut json) = match self {
            Self::Call(question) => ("call", json!(question)),
            Self::Change(change) => ("changed_tool", json!(change)),
        };
        if let Some(fields) = json.as_object_mut() {
            fields.extend([("id".into(), self.id().into()), ("kind".into(), kind.into())]);
        }
        json
    }
}

impl Args {
    pub fn run(self) -> Result<Status> {
        const NO_STORE: &str = "give --db FILE: the store that has the questions";
        let warden = match (&self.store.db, &self.policy) {
            (None, None) => Folder::of_person()?.context(NO_STORE)?.open()?,
            (None, Some(_)) => bail!(NO_STORE),
            (Some(_), None) => {
                let warden =
                    self.store.builder(memwarden::Policy::parse("")?).create(false).build()?;
                warden.follow_policy(&mut None)?;
                warden
            }
            (Some(_), Some(policy)) => {
                self.store.builder(load_policy(policy)?).create(false).build()?
            }
        };
        let (open, mut out) = (self.open(&warden)?, output::stdout());
        if let Some(id) = &self.id {
            ensure!(
                !open.is_empty(),
                "there is no open question `{id}`; leave out the id to list them"
            );
            ensure!(
                open.len() == 1,
                "several sessions have a question `{id}`; choose with --session"
            );
        }
        let is_list = self.id.is_none();
        let groups = grouped(&open);
        for (one, others) in &groups {
            let done = (!is_list && !self.show).then(|| self.answer(&warden, one)).transpose()?;
            if self.json {
                json_line(&mut out, &one.json())?;
                for other in others {
                    json_line(&mut out, &Open::Call((*other).clone()).json())?;
                }
            } else {
                one.print(
                    &mut out,
                    &warden,
                    others,
                    if self.show { usize::MAX } else { LISTED_CHARS },
                )?;
                done.into_iter().try_for_each(|done| writeln!(out, "{BOLD}{done}{BOLD:#}"))?;
            }
        }
        if is_list && !self.json {
            const NEXT: &str =
                " Add an id to approve it once, and --always ARG, --reject or --show if need be.";
            let next = if open.is_empty() { "" } else { NEXT };
            writeln!(out, "{}.{next}", count(groups.len(), "open question"))?;
        }
        Ok(Status::Done)
    }

    fn open(&self, warden: &Warden) -> Result<Vec<Open>> {
        let mut query = UserQuery::default();
        if let Some(tenant) = &self.tenant {
            warden.check_tenant(&tenant.as_str().into(), None)?;
            query = query.tenant(&**tenant);
        }
        if let Some(user) = &self.user {
            query = query.user(&**user);
        }
        let fits =
            |wanted: &Option<String>, given: &str| wanted.as_ref().is_none_or(|w| w == given);
        let is_wanted = |open: &Open| {
            let (tenant, user) = open.owner();
            let session =
                if let Open::Call(question) = open { question.session.as_str() } else { "" };
            fits(&self.id, open.id())
                && fits(&self.session, session)
                && fits(&self.tenant, tenant.as_str())
                && fits(&self.user, user.as_str())
        };
        let mut open = Vec::new();
        loop {
            let page = warden.questions(&query)?;
            open.extend(page.items.into_iter().map(Open::Call).filter(is_wanted));
            let Some(next) = page.next else { break };
            query = query.after(next);
        }
        open.extend(ChangedTool::all(warden)?.into_iter().map(Open::Change).filter(is_wanted));
        Ok(open)
    }

    /// Gives what to tell the person.
    fn answer(&self, warden: &Warden, open: &Open) -> Result<&'static str> {
        let by = self.by.as_deref().map_or_else(|| open.owner().1.clone(), UserId::from);
        let (is_granted, also) = (
            !self.always.is_empty() || !self.under.is_empty(),
            self.also.iter().map(|id| id.trim()),
        );
        match open {
            Open::Change(_)
                if is_granted
                    || self.seconds.is_some()
                    || self.trust.is_some()
                    || !self.also.is_empty() =>
            {
                bail!(
                    "--always is for calls, as are --under, --trust and --also; an accepted change lasts by itself"
                )
            }
            Open::Change(change) => {
                change.answer(warden, &by, !self.reject)?;
                Ok(if self.reject { "Rejected. The tool stays held." } else { "Accepted." })
            }
            Open::Call(Question { session, call, .. }) if self.reject => {
                warden.reject(Reject::new(session, call).by(by).also(also))?;
                Ok("Rejected.")
            }
            Open::Call(Question { session, call, .. }) => {
                let mut approve = Approve::new(session, call).by(by).also(also);
                if is_granted {
                    approve = approve.always(self.always.iter().map(|arg| arg.trim()));
                }
                approve.up_to.extend(
                    self.up_to.iter().map(|(arg, most)| (arg.clone(), most.as_str().into())),
                );
                approve.under.extend(
                    self.under.iter().map(|(arg, folder)| (arg.clone(), folder.as_str().into())),
                );
                (approve.seconds, approve.trust) =
                    (self.seconds, self.trust.as_deref().map(Into::into));
                warden.approve(approve)?;
                Ok(if is_granted || self.trust.is_some() {
                    "Approved, with a standing approval. Tell the agent to try again."
                } else {
                    "Approved once. Tell the agent to try again."
                })
            }
        }
    }
}
