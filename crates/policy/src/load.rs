//! From TOML to a checked [`Policy`]: everything but the tools.

use std::time::Duration;

use toml::de::DeTable;

use super::{
    Lifetimes, Limits, Mode, Policy, PolicyError, Sharing,
    asking::Asking,
    glob::Glob,
    load_code,
    load_tools::{Risks, tools},
    places::Protected,
    reader::{Item, Problems, Table},
};
use memwarden_base::{Authority, UserId};
use memwarden_text::{Grammar, Pattern, kinds::Zone};

const KEYS: &[&str] = &[
    "mode",
    "curators",
    "sharing",
    "decimal_mark",
    "time_zone",
    "lifetimes",
    "limits",
    "sources",
    "secret_sources",
    "entities",
    "corroboration",
    "risk",
    "tools",
    "other_tools",
    "hosts",
    "wrappers",
    "recall",
    "screen",
];

impl Policy {
    /// The largest policy that is read.
    pub const MAX_BYTES: usize = 4 << 20;

    /// Reads and checks a policy in TOML.
    ///
    /// # Errors
    /// Every unknown key, bad value and bad pattern, each with its line.
    pub fn parse(text: &str) -> Result<Self, PolicyError> {
        let text = text.strip_prefix('\u{feff}').unwrap_or(text);
        let problems = Problems::default();
        if text.len() > Self::MAX_BYTES {
            problems.add(0, format!("the policy is past the limit of {} bytes", Self::MAX_BYTES));
            return Err(problems.into_error(text));
        }
        let policy = match DeTable::parse(text) {
            Ok(document) => load(&Table::root(document.get_ref(), KEYS, &problems), text)
                .map_err(|message| problems.add(0, message)),
            Err(error) => {
                problems.add(
                    error.span().map_or(0, |span| span.start),
                    format!("not TOML: {}", error.message()),
                );
                Err(())
            }
        };
        match policy {
            Ok(policy) if problems.is_empty() => Ok(policy),
            _ => Err(problems.into_error(text)),
        }
    }
}

fn load(root: &Table<'_>, text: &str) -> Result<Policy, String> {
    let grammar = grammar(root);
    let risks = Risks::load(root);
    let (tools, phrases) = tools(root, &risks, &grammar);
    let (corroborators, quorum) = corroboration(root);
    let curator = |item: &Item<'_>| {
        let name = UserId::from(item.text()?);
        item.checked(name.check().map(|()| name))
    };
    let sources = root.entries("sources");
    let sources: Vec<_> =
        sources.iter().filter_map(|item| Some((item.name, source(item)?))).collect();
    Ok(Policy {
        text: text.into(),
        hash: blake3::hash(text.replace("\r\n", "\n").as_bytes())
            .to_hex()
            .chars()
            .take(16)
            .collect(),
        mode: root.read("mode", Item::keyword).unwrap_or(Mode::Enforce),
        curators: root.list("curators").iter().filter_map(curator).collect(),
        sharing: root.read("sharing", Item::keyword).unwrap_or(Sharing::Curated),
        zone: root
            .read("time_zone", |item| item.checked(Zone::parse(item.text()?)))
            .unwrap_or_default(),
        lifetimes: lifetimes(root),
        limits: limits(root),
        trusted_files: (sources.iter().filter(|(_, (_, own))| *own > Authority::External))
            .filter_map(|(name, _)| Protected::new(name.strip_prefix("file:")?).ok())
            .collect(),
        sources: sources.into_iter().map(|(_, source)| source).collect(),
        secret_sources: root.list("secret_sources").iter().filter_map(secret_source).collect(),
        written: (tools.values().flat_map(|tool| &tool.sources.writes))
            .map(|template| template.scheme().into())
            .collect(),
        asking: Asking::new(phrases)?,
        high: risks.high,
        other_tools: load_code::other_tools(root, risks.high),
        hosts: root.list("hosts").iter().filter_map(load_code::host).collect(),
        recall: super::RecallSettings::load(root),
        screen: super::load_screen::screen(root, &grammar),
        wrappers: super::wrappers::load(root, &tools),
        grammar,
        corroborators,
        quorum,
        tools,
    })
}

fn grammar(root: &Table<'_>) -> Grammar {
    let mark = |item: &Item<'_>| match item.text()? {
        "." => Some('.'),
        "," => Some(','),
        _ => item.bad(r#"expected "." or ",""#),
    };
    let pattern = |item: &Item<'_>| item.checked(Pattern::new(item.name, item.text()?));
    Grammar {
        patterns: root.entries("entities").iter().filter_map(pattern).collect(),
        decimal_mark: root.read("decimal_mark", mark).unwrap_or('.'),
    }
}

fn source(item: &Item<'_>) -> Option<(Glob, Authority)> {
    match item.keyword()? {
        Authority::Confirmed => item.bad("a source has `user` at most; only a person confirms"),
        authority => Some((item.checked(Glob::new(item.name))?, authority)),
    }
}

fn corroboration(root: &Table<'_>) -> (Vec<Glob>, usize) {
    let table = root.table("corroboration", &["sources", "quorum"]);
    let listed = table.list("sources");
    let quorum = table.read("quorum", Item::count).unwrap_or(2);
    if let Some(item) = table.get("quorum").or(table.get("sources"))
        && !(1..=listed.len()).contains(&quorum)
    {
        item.bad::<()>(format!(
            "the quorum is {quorum}, and must be from 1 to the number of sources ({})",
            listed.len()
        ));
    }
    (globs(&listed), quorum)
}

fn secret_source(item: &Item<'_>) -> Option<(Glob, Option<Protected>)> {
    let pattern = item.text()?;
    let glob = item.checked(Glob::new(pattern))?;
    Some((glob, pattern.strip_prefix("file:").and_then(|path| Protected::new(path).ok())))
}

fn globs(listed: &[Item<'_>]) -> Vec<Glob> {
    listed.iter().filter_map(|item| item.checked(Glob::new(item.text()?))).collect()
}

fn lifetimes(root: &Table<'_>) -> Lifetimes {
    let table = root.table("lifetimes", &["request", "question", "approval", "standing"]);
    let hours =
        |name, default| table.read(name, Item::duration).unwrap_or(Duration::from_hours(default));
    Lifetimes {
        request: hours("request", 24),
        question: hours("question", 24),
        approval: hours("approval", 1),
        standing: hours("standing", 90 * 24),
    }
}

fn limits(root: &Table<'_>) -> Limits {
    const GIB: usize = 1 << 30;
    let mut limits = Limits::default();
    let fields = [
        ("event_bytes", &mut limits.event_bytes, GIB / 4),
        ("event_depth", &mut limits.event_depth, Limits::DEEPEST),
        ("event_scalars", &mut limits.event_scalars, GIB),
        ("memory_bytes", &mut limits.memory_bytes, GIB / 4),
        ("call_values", &mut limits.call_values, GIB),
        ("recall_memories", &mut limits.recall_memories, GIB),
        ("session_bytes", &mut limits.session_bytes, usize::MAX),
    ];
    let table = root.table("limits", &fields.each_ref().map(|(name, ..)| *name));
    for (name, field, most) in fields {
        let bounded = |item: &Item<'_>| match item.count()? {
            0 => item.bad("a limit is at least 1"),
            limit if limit > most => item.bad(format!("this limit is at most {most}")),
            limit => Some(limit),
        };
        *field = table.read(name, bounded).unwrap_or(*field);
    }
    limits
}
