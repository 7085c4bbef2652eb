//! What a person is shown of one event: nothing, unless it was held, refused or unexpected.

use std::io::Write;

use anyhow::{Context, Result};
use memwarden::{Answer, Decision, Reason, Verdict, Warden, WeakValue};

use super::Answered;
use crate::output::{BAD, BOLD, DIM, WARN, count, safe, short};

/// How many of a call's reasons and values are shown, and how much of each name and value.
const LINES: usize = 20;
const WIDTH: usize = 160;

pub fn write(out: &mut impl Write, warden: &Warden, answered: &Answered<'_>) -> Result<()> {
    let Answered { place, header, call, outcome } = answered;
    let met = header.met(outcome);
    let held = match outcome {
        Ok(Answer::Verdict(verdict)) if verdict.real_decision() != Decision::Allow => Some(verdict),
        _ => None,
    };
    let (style, word) = match (held.map(Verdict::real_decision), outcome) {
        (Some(Decision::Confirm), _) => (WARN, "held"),
        (Some(_), _) => (BAD, "denied"),
        (None, Err(_)) if met != Some(true) => (BAD, "refused"),
        _ if met == Some(false) => (BAD, "unexpected"),
        _ => return Ok(()),
    };
    let would = if held.and_then(Verdict::would).is_some() { "would be " } else { "" };
    let what = short(call.as_ref().map_or(&header.op, |call| call.tool.as_str()), WIDTH);
    write!(out, "{style}{would}{word}{style:#} {BOLD}{what}{BOLD:#} {DIM}at {}", safe(place))?;
    let session = header.session.as_ref().map(|session| session.as_str());
    for (key, name) in
        [("session", session), ("id", header.id.as_deref()), ("tag", header.tag.as_deref())]
    {
        name.map_or(Ok(()), |name| write!(out, ", {key} {}", short(name, WIDTH)))?;
    }
    writeln!(out, "{DIM:#}")?;

    if let Err(error) = outcome {
        writeln!(out, "  {}", safe(error))?;
    }
    if let Some(verdict) = held {
        some_of(out, verdict.reasons(), "more reason", reason)?;
    }
    if let (Some(call), Some(_)) = (call, held) {
        let values = warden.explain(call).with_context(|| place.to_string())?;
        some_of(out, &values, "more value", weak_value)?;
    }
    if let (Some(expect), Some(false)) = (&header.expect, met) {
        writeln!(out, "  {BAD}expected {}, but got {}{BAD:#}", safe(expect), safe(gist(outcome)))?;
    }
    Ok(writeln!(out)?)
}

fn some_of<T>(out: &mut impl Write, items: &[T], rest: &str, line: fn(&T) -> String) -> Result<()> {
    items.iter().take(LINES).try_for_each(|item| writeln!(out, "  {}", line(item)))?;
    if items.len() > LINES {
        writeln!(out, "  and {}", count(items.len() - LINES, rest))?;
    }
    Ok(())
}

fn reason(Reason { code, arg, .. }: &Reason) -> String {
    let arg = arg.as_ref().map(|arg| format!(" `{}`", short(arg, WIDTH))).unwrap_or_default();
    format!("{code}{arg}: {}", code.meaning())
}

fn weak_value(weak: &WeakValue) -> String {
    let (arg, value) = (short(&weak.arg, WIDTH), short(&weak.value, WIDTH));
    if let Some(explanation) = &weak.explanation {
        let rivals: Vec<_> =
            weak.given.iter().map(|rival| format!("\"{}\"", short(rival, WIDTH))).collect();
        let beside = if rivals.is_empty() {
            String::new()
        } else {
            format!(" Beside it: {}", rivals.join(", "))
        };
        return format!("`{arg}`, \"{BOLD}{value}{BOLD:#}\": {explanation}{beside}");
    }
    let mut line = format!("`{arg}` has \"{BOLD}{value}{BOLD:#}\", which ");
    line += &match weak.support.zip(weak.needs) {
        Some((support, needs)) => format!("has {support} support and needs {needs}"),
        None => "is not the subject".into(),
    };
    if !weak.path.is_empty() {
        let hops: Vec<_> = weak.path.iter().map(ToString::to_string).collect();
        line += &format!("\n  `{arg}` came from {}", hops.join(" → "));
    }
    line
}

/// An answer, in the words of `expect`.
fn gist(outcome: &memwarden::Result<Answer>) -> String {
    match outcome {
        Ok(Answer::Verdict(verdict)) => verdict.real_decision().to_string(),
        Ok(Answer::Read { authority, .. }) => authority.to_string(),
        Ok(Answer::Remembered(memory)) => memory.authority.to_string(),
        Ok(Answer::Recalled { memories, .. }) => {
            let found =
                memories.iter().map(|memory| (memory.id.as_str(), memory.authority.as_str()));
            found.collect::<serde_json::Value>().to_string()
        }
        Ok(_) => "an answer with no decision or authority".into(),
        Err(_) => "an error".into(),
    }
}
