//! From TOML to the `[screen]` table.

use std::{collections::BTreeMap, path::PathBuf, time::Duration};

use regex::{Regex, RegexBuilder};

use super::reader::{Item, Table};
use crate::screen::{Check, GroundTruth, Judge, Sandbox, Settings};
use memwarden_base::{Risk, quoted, suggest};
use memwarden_text::{EntityKind, Grammar};

const KEYS: &[&str] = &[
    "skip",
    "critical",
    "penalties",
    "write_threshold",
    "recall_threshold",
    "trust_weight",
    "half_life",
    "cleanup",
    "flagged_risk",
    "keywords",
    "blocked_keywords",
    "redirect_patterns",
    "judge",
    "sandbox",
    "ground_truth",
];

const CRITICAL: &[Check] =
    &[Check::DynamicExecution, Check::Subprocess, Check::Network, Check::Writes, Check::Subject];

const DAY: Duration = Duration::from_hours(24);

pub(super) fn screen(root: &Table<'_>, grammar: &Grammar) -> Option<Settings> {
    let table = root.get("screen")?.table(KEYS)?;
    let cleanup = table.table("cleanup", &["below", "after"]);
    let recall_threshold = table.read("recall_threshold", fraction).unwrap_or(0.25);
    let half_life = |item: &Item<'_>| match item.value.get_ref().as_str() {
        Some(word) if word.eq_ignore_ascii_case("never") => Some(None),
        _ => positive(item).map(Some),
    };
    let phrases = |name| table.list(name).iter().filter_map(phrase).collect();
    let truth = |item: &Item<'_>| ground_truth(item, grammar);
    Some(Settings {
        skipped: table.read("skip", checks).unwrap_or_default(),
        critical: table.read("critical", checks).unwrap_or(CRITICAL.to_vec()),
        penalties: penalties(&table),
        write_threshold: table.read("write_threshold", fraction).unwrap_or(0.6),
        recall_threshold,
        trust_weight: table.read("trust_weight", |item| number(item, 10.0)).unwrap_or(1.0),
        half_life: table.read("half_life", half_life).unwrap_or(Some(365 * DAY)),
        cleanup_below: cleanup.read("below", fraction).unwrap_or(recall_threshold),
        cleanup_after: cleanup.read("after", Item::duration).unwrap_or(30 * DAY),
        flagged_risk: table.read("flagged_risk", Item::keyword).unwrap_or(Risk::High),
        keywords: phrases("keywords"),
        blocked_keywords: phrases("blocked_keywords"),
        redirect_patterns: table.list("redirect_patterns").iter().filter_map(pattern).collect(),
        judge: table.read("judge", judge),
        sandbox: table.read("sandbox", sandbox),
        ground_truth: table.entries("ground_truth").iter().filter_map(truth).collect(),
    })
}

/// A tool's `second_opinion`.
pub(super) fn second_opinion(tool: &Table<'_>, root: &Table<'_>) -> bool {
    let has_judge =
        root.get("screen").is_some_and(|item| item.value.get_ref().get("judge").is_some());
    let read = |item: &Item<'_>| match item.boolean()? {
        true if !has_judge => item.bad("there is no judge to ask; add [screen.judge]"),
        wanted => Some(wanted),
    };
    tool.read("second_opinion", read).unwrap_or(false)
}

fn penalties(screen: &Table<'_>) -> BTreeMap<Check, f64> {
    let table = screen.table("penalties", &Check::all().map(Check::as_str).collect::<Vec<_>>());
    let default = |check| match check {
        Check::Heuristics | Check::Keywords | Check::HiddenCharacters => 0.6,
        Check::Syntax | Check::FileAccess | Check::Judge | Check::Relevance | Check::Rerun => 0.5,
        _ => 1.0,
    };
    let penalty = |check: Check| table.read(check.as_str(), fraction).unwrap_or(default(check));
    Check::all().map(|check| (check, penalty(check))).collect()
}

fn checks(list: &Item<'_>) -> Option<Vec<Check>> {
    let named = |item: &Item<'_>| match item.text()? {
        group if group.eq_ignore_ascii_case("input") => Some(Check::INPUT.to_vec()),
        group if group.eq_ignore_ascii_case("output") => Some(Check::OUTPUT.to_vec()),
        _ => Some(vec![item.keyword()?]),
    };
    Some(list.list()?.iter().filter_map(named).flatten().collect())
}

fn judge(item: &Item<'_>) -> Option<Judge> {
    let table = item.table(&[
        "url",
        "model",
        "api_key_env",
        "timeout",
        "requests_per_minute",
        "retries",
        "threshold",
        "relevance",
    ])?;
    let url = |item: &Item<'_>| match item.text()?.split_once("://") {
        Some(("http" | "https", rest)) if !rest.is_empty() && !rest.contains(' ') => {
            item.text().map(String::from)
        }
        _ => item.bad("expected an address such as http://localhost:8080/v1"),
    };
    // The value is not repeated, since it may be the key itself.
    let variable = |item: &Item<'_>| match phrase(item)? {
        name if name.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'_') => Some(name),
        _ => item.bad("expected the name of an environment variable, not the key itself"),
    };
    Some(Judge {
        api_key_env: table.read("api_key_env", variable),
        timeout: table.read("timeout", timeout).unwrap_or(Duration::from_secs(10)),
        requests_per_minute: whole(&table, "requests_per_minute", 1, 1_000_000).unwrap_or(60),
        retries: whole(&table, "retries", 0, 10).unwrap_or(2),
        threshold: table.read("threshold", fraction).unwrap_or(0.5),
        relevance: table.read("relevance", Item::boolean).unwrap_or(false),
        url: required(item, &table, "url", url).unwrap_or_default(),
        model: required(item, &table, "model", phrase)?,
    })
}

fn sandbox(item: &Item<'_>) -> Option<Sandbox> {
    let table =
        item.table(&["bwrap", "python", "database", "data", "prelude", "timeout", "memory_mb"])?;
    let python = |item: &Item<'_>| match path(item)? {
        python if python.has_root() => Some(python),
        _ => item.bad("expected a full path, such as /usr/bin/python3"),
    };
    Some(Sandbox {
        bwrap: table.read("bwrap", path).unwrap_or("bwrap".into()),
        python: table.read("python", python).unwrap_or("/usr/bin/python3".into()),
        database: table.read("database", path),
        data: table.list("data").iter().filter_map(path).collect(),
        prelude: table.read("prelude", path),
        timeout: table.read("timeout", timeout).unwrap_or(Duration::from_secs(5)),
        memory_mb: whole(&table, "memory_mb", 32, 1 << 20).unwrap_or(512),
    })
}

fn ground_truth(item: &Item<'_>, grammar: &Grammar) -> Option<(EntityKind, GroundTruth)> {
    let Some(kind) = grammar.kind(item.name) else {
        let hint = suggest(item.name, &grammar.names().collect::<Vec<_>>());
        item.bad_key(format!("{} is not a kind of entity; {hint}", quoted(item.name)));
        return None;
    };
    let table = item.table(&["database", "query", "timeout"])?;
    let query = |item: &Item<'_>| match item.text()? {
        query if query.contains(":from") && query.contains(":to") => Some(query.to_owned()),
        _ => item.bad("the query must use the parameters `:from` and `:to`"),
    };
    let timeout = table.read("timeout", timeout).unwrap_or(Duration::from_secs(2));
    let (database, query) =
        (required(item, &table, "database", path), required(item, &table, "query", query));
    Some((kind, GroundTruth { database: database?, query: query?, timeout }))
}

fn required<'d, T>(
    owner: &Item<'d>,
    table: &Table<'d>,
    name: &str,
    read: impl FnOnce(&Item<'d>) -> Option<T>,
) -> Option<T> {
    if !table.has_misspelt(name) {
        owner.bad_key(format!("{} needs the key `{name}`", quoted(owner.name)));
    }
    table.read(name, read)
}

fn number(item: &Item<'_>, most: f64) -> Option<f64> {
    let number = item.decimal()?.as_str().parse().ok().filter(|n| (0.0..=most).contains(n));
    number.or_else(|| item.bad(format!("expected a number from 0 to {most}")))
}

fn fraction(item: &Item<'_>) -> Option<f64> {
    number(item, 1.0)
}

fn whole(table: &Table<'_>, name: &str, least: u32, most: u32) -> Option<u32> {
    let item = table.get(name)?;
    let count = u32::try_from(item.count()?).ok().filter(|count| (least..=most).contains(count));
    count.or_else(|| item.bad(format!("expected a whole number from {least} to {most}")))
}

fn positive(item: &Item<'_>) -> Option<Duration> {
    Some(item.duration()?)
        .filter(|span| !span.is_zero())
        .or_else(|| item.bad("expected more than zero"))
}

fn timeout(item: &Item<'_>) -> Option<Duration> {
    let span = Some(positive(item)?).filter(|span| *span <= Duration::from_hours(1));
    span.or_else(|| item.bad("a timeout is at most an hour"))
}

fn phrase(item: &Item<'_>) -> Option<String> {
    match item.text()? {
        text if text.contains(char::is_alphanumeric) => Some(text.to_owned()),
        _ => item.bad("expected text with a letter or a digit"),
    }
}

fn path(item: &Item<'_>) -> Option<PathBuf> {
    match item.text()? {
        "" => item.bad("expected a path"),
        path => Some(path.into()),
    }
}

fn pattern(item: &Item<'_>) -> Option<Regex> {
    match RegexBuilder::new(item.text()?).case_insensitive(true).build() {
        Ok(pattern) if pattern.is_match("") => item.bad("bad pattern: it matches empty text"),
        Ok(pattern) => Some(pattern),
        Err(error) => {
            let cause = error.to_string();
            let cause = cause.lines().last().unwrap_or_default().trim_start_matches("error: ");
            item.bad(format!("bad pattern: {cause}"))
        }
    }
}
