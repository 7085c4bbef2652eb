//! `list`, `search`, `show`, `why` and `confirm`.

use anyhow::Result;
use memwarden::{
    Authority, Fields, Memory, MemoryQuery, MemoryState, Recall, Scope, TenantId, Warden,
};
use serde::Serialize;
use serde_json::Value;

use crate::{
    Status,
    operator::{Operator, Optional, ask, when},
    output::{BOLD, DIM, GOOD, WARN, safe, short},
};

/// A memory with its state, and its authority as confirmations have left it.
#[derive(Serialize)]
struct Shown(Fields);

impl Shown {
    fn of(memory: &Memory, warden: &Warden) -> Self {
        let Ok(Value::Object(mut fields)) = serde_json::to_value(memory) else {
            return Self(Fields::new());
        };
        fields.insert("authority".into(), warden.authority_of(memory).as_str().into());
        fields.insert("state".into(), MemoryState::of(memory, warden.now()).as_str().into());
        Self(fields)
    }

    fn text(&self, key: &str) -> &str {
        self.0.get(key).and_then(Value::as_str).unwrap_or_default()
    }

    fn line(&self) -> String {
        let (authority, state) = (self.text("authority"), self.text("state"));
        let colour = if authority == "external" { WARN } else { GOOD };
        let state =
            if ["live", ""].contains(&state) { String::new() } else { format!(" ({state})") };
        format!(
            "{BOLD}{}{BOLD:#}{state}  {colour}{authority}{colour:#}  {DIM}{}, from {}, {}{DIM:#}\n  {}",
            safe(self.text("id")),
            safe(self.text("author")),
            short(self.text("source"), 60),
            self.text("time").parse().map(when).unwrap_or_default(),
            short(self.text("text"), 160)
        )
    }

    fn in_full(&self) -> String {
        let first = ["id", "state", "authority", "risk", "author", "source", "scope", "time"];
        let rest =
            self.0.keys().map(String::as_str).filter(|key| *key != "text" && !first.contains(key));
        let field = |key: &str| {
            let value = self
                .0
                .get(key)
                .filter(|value| !value.is_string())
                .map_or_else(|| safe(self.text(key)), safe);
            format!("{DIM}{key:<13}{DIM:#}{value}\n")
        };
        // Each line of the text is marked, so that none can pass for a field.
        let text = self.text("text").lines().map(|line| format!("\n{DIM}│{DIM:#} {}", safe(line)));
        first.into_iter().chain(rest).map(field).chain(text).collect()
    }
}

#[derive(clap::Args)]
struct Filters {
    /// Only this user's own memories
    #[arg(long, visible_alias = "author", value_name = "NAME")]
    user: Option<String>,
    /// Only those that quote or derive from a source that matches; `*` matches anything
    #[arg(long, value_name = "PATTERN")]
    source: Option<String>,
    /// Only those that are external, trusted, user or confirmed
    #[arg(long)]
    authority: Option<Authority>,
    /// Only those that are private or shared
    #[arg(long)]
    scope: Option<Scope>,
    /// Only those whose metadata has this field; the value is JSON, or else text
    #[arg(long, value_name = "KEY=VALUE", value_parser = field)]
    metadata: Vec<(String, Value)>,
}

fn field(given: &str) -> Result<(String, Value), &'static str> {
    let (key, value) = given.split_once('=').ok_or("expected KEY=VALUE")?;
    Ok((key.into(), serde_json::from_str(value).unwrap_or_else(|_| value.into())))
}

impl Filters {
    fn query(self, tenant: &TenantId) -> MemoryQuery {
        (MemoryQuery::default().tenant(tenant).metadata(Fields::from_iter(self.metadata)))
            .maybe(self.user, MemoryQuery::author)
            .maybe(self.source, MemoryQuery::source)
            .maybe(self.authority, MemoryQuery::authority)
            .maybe(self.scope, MemoryQuery::scope)
    }
}

#[derive(clap::Args)]
pub struct List {
    #[command(flatten)]
    filters: Filters,
    /// Only those that are live, withdrawn, quarantined, expired or erased
    #[arg(long, default_value = "live")]
    state: MemoryState,
    /// Those in any state
    #[arg(long, conflicts_with = "state")]
    all: bool,
    /// The latest first
    #[arg(long)]
    newest: bool,
    /// How many at most
    #[arg(long, value_name = "N")]
    limit: Option<usize>,
}

impl List {
    pub fn run(self, operator: &Operator, tenant: &TenantId) -> Result<Status> {
        let query = self
            .filters
            .query(tenant)
            .newest_first(self.newest)
            .maybe((!self.all).then_some(self.state), MemoryQuery::state);
        let page = |after| {
            let page = operator.warden.memories(&query.clone().maybe(after, MemoryQuery::after))?;
            Ok(page.map(|memory| Shown::of(&memory, &operator.warden)))
        };
        operator.print_pages(self.limit, page, Shown::line)
    }
}

#[derive(clap::Args)]
pub struct Search {
    /// The words to look for
    #[arg(required = true)]
    words: Vec<String>,
    #[command(flatten)]
    filters: Filters,
    /// Show what this user would recall, labelled for them, under the policy's ranker and sharing
    #[arg(long = "as", value_name = "USER", conflicts_with_all = ["user", "source", "authority", "scope"])]
    reader: Option<String>,
    /// How many at most
    #[arg(long, value_name = "N", default_value_t = 10)]
    limit: usize,
}

impl Search {
    pub fn run(self, operator: &Operator, tenant: &TenantId) -> Result<Status> {
        let (warden, words) = (&operator.warden, self.words.join(" "));
        let found: Vec<Shown> = match self.reader {
            Some(reader) => {
                let recall = Recall::new("")
                    .query(words)
                    .limit(self.limit)
                    .metadata(Fields::from_iter(self.filters.metadata));
                let recalled =
                    serde_json::to_value(warden.preview_recall(tenant, reader, &recall)?)?;
                serde_json::from_value::<Vec<Fields>>(recalled)?.into_iter().map(Shown).collect()
            }
            None => {
                let found = warden.search(&words, &self.filters.query(tenant).limit(self.limit))?;
                found.iter().map(|memory| Shown::of(memory, warden)).collect()
            }
        };
        let mut found = Some(found);
        operator.print_pages(
            Some(self.limit),
            |_| Ok(found.take().unwrap_or_default().into()),
            Shown::line,
        )
    }
}

#[derive(clap::Args)]
pub struct Show {
    /// The memory's id
    id: String,
}

impl Show {
    pub fn run(self, operator: &Operator, tenant: &TenantId) -> Result<Status> {
        let (warden, id) = (&operator.warden, self.id.as_str());
        let mut shown = Shown::of(&warden.memory(tenant, id)?, warden);
        let mut text = shown.in_full();
        let history = warden.history(tenant, id)?;
        if history.len() > 1 {
            let versions: Vec<_> = history.iter().map(|one| Shown::of(one, warden)).collect();
            text += "\n\nHistory, the newest first:";
            text.extend(versions.iter().map(|version| format!("\n{}", version.line())));
            text += "\n`memwarden memory restore ID` brings an older one back.";
            shown.0.insert("history".into(), serde_json::to_value(versions)?);
        }
        operator.print(&shown, text)
    }
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Drawing {
    Tree,
    Mermaid,
    Dot,
}

#[derive(clap::Args)]
pub struct Why {
    /// The memory's id
    id: String,
    /// How to draw it
    #[arg(long, value_enum, ignore_case = true, default_value = "tree")]
    format: Drawing,
}

impl Why {
    pub fn run(self, operator: &Operator, tenant: &TenantId) -> Result<Status> {
        let lineage = operator.warden.why(tenant, self.id)?;
        let drawing = match self.format {
            Drawing::Tree => lineage.to_string(),
            Drawing::Mermaid => lineage.to_mermaid(),
            Drawing::Dot => lineage.to_dot(),
        };
        operator.print(&lineage, drawing.trim_end())
    }
}

#[derive(clap::Args)]
pub struct Confirm {
    /// The memory's id
    id: String,
    /// Who vouches for it: its author or, with --policy, a curator
    #[arg(long, value_name = "NAME")]
    by: String,
    /// Do not show it and ask first
    #[arg(long, short)]
    yes: bool,
}

impl Confirm {
    pub fn run(self, operator: &Operator, tenant: &TenantId) -> Result<Status> {
        let (warden, id) = (&operator.warden, self.id.as_str());
        if !self.yes {
            let shown = Shown::of(&warden.memory(tenant, id)?, warden);
            ask(
                format!("{}\n\n{}", shown.in_full(), warden.why(tenant, id)?),
                "Vouch for every word of it?",
            )?;
        }
        warden.confirm(memwarden::Confirm::new(id, self.by.as_str()).tenant(tenant))?;
        let shown = Shown::of(&warden.memory(tenant, id)?, warden);
        operator.print(&shown, format!("{} has confirmed {}.", safe(&self.by), safe(id)))
    }
}
